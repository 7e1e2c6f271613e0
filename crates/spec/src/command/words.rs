//! Splits a command into words, keeping addresses whole.

use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Debug, Default)]
pub(super) struct Word {
    /// In lower case.
    pub text: String,
    pub as_typed: String,
    pub is_url: bool,
    /// Which pair of quotes it stands in.
    pub quote: Option<usize>,
    /// The spaces and punctuation on either side.
    pub before: String,
    pub after: String,
}

impl Word {
    /// Its text, if it can be a keyword.
    pub(super) fn keyword(&self) -> &str {
        if self.quote.is_some() || self.is_url { "" } else { &self.text }
    }

    pub(super) fn follows_comma(&self) -> bool {
        self.before.contains([',', '，', '、'])
    }

    pub(super) fn is_before_colon(&self) -> bool {
        self.after.trim_start_matches([' ', '*']).starts_with([':', '='])
    }
}

/// Names and commands are split alike, so punctuation in a name makes no difference.
pub(super) fn split(text: &str) -> Vec<Word> {
    let text: String =
        text.nfc().filter(|it| !"\u{200b}\u{2060}\u{feff}\u{ad}\u{fe0f}".contains(*it)).collect();
    let (mut words, mut signs, mut quotes) = (Vec::<Word>::new(), String::new(), 0);
    let mut rest = text.as_str();
    while let Some(character) = rest.chars().next() {
        let follows_space = signs.ends_with(' ');
        let (typed, is_url, length) =
            if let Some(length) = picture(rest).or_else(|| emoji(rest).filter(|_| follows_space)) {
                rest = &rest[length..];
                continue;
            } else if let Some((url, length)) = link(rest).or_else(|| address(rest)) {
                (url, true, length)
            } else if character.is_alphanumeric() {
                let word = word(rest);
                (word, false, word.len())
            } else {
                quotes += usize::from("\"“”„«»".contains(character));
                signs.push(character);
                rest = &rest[character.len_utf8()..];
                continue;
            };
        words.last_mut().into_iter().for_each(|last| last.after.clone_from(&signs));
        words.push(Word {
            text: typed.to_lowercase().replace('’', "'"),
            as_typed: typed.to_owned(),
            is_url,
            quote: (quotes % 2 == 1).then_some(quotes),
            before: std::mem::take(&mut signs),
            after: String::new(),
        });
        rest = &rest[length..];
    }
    words.last_mut().into_iter().for_each(|last| last.after.clone_from(&signs));
    words
}

/// How many words the first is joined with, itself included, as in `pr-7.example.com`.
pub(super) fn compound_length(words: &[Word]) -> usize {
    let is_joined =
        |pair: &&[Word]| ["-", "_", "."].contains(&pair[0].after.as_str()) && !pair[1].is_url;
    1 + words.windows(2).take_while(is_joined).count()
}

/// The words as they were typed, with what stood between them.
pub(super) fn as_typed(words: &[Word]) -> String {
    let signs = |index: usize| if index == 0 { "" } else { words[index].before.as_str() };
    words.iter().enumerate().flat_map(|(index, word)| [signs(index), &word.as_typed]).collect()
}

fn word(text: &str) -> &str {
    let is_inside = |&(at, character): &(usize, char)| {
        let goes_on = || text[at + character.len_utf8()..].starts_with(char::is_alphabetic);
        character.is_alphanumeric() || "'’".contains(character) && goes_on()
    };
    &text[..text.char_indices().find(|it| !is_inside(it)).map_or(text.len(), |(at, _)| at)]
}

/// The length of a code like `:pray:`.
fn emoji(text: &str) -> Option<usize> {
    let (name, _) = text.strip_prefix(':')?.split_once(':')?;
    let is_name = name.chars().all(|it| it.is_ascii_alphanumeric() || "_+-".contains(it));
    is_name.then_some(name.len() + 2)
}

/// The length of a pasted picture, whose address is no target.
fn picture(text: &str) -> Option<usize> {
    let end = match text.starts_with("<img ") {
        true => text.find('>'),
        false => text.starts_with("![").then(|| text.find(')'))?,
    };
    Some(end? + 1)
}

/// A Markdown link stands for its address.
fn link(text: &str) -> Option<(&str, usize)> {
    let (label, after) = text.strip_prefix('[')?.split_once(']')?;
    let inside = after.strip_prefix('(')?;
    let mut depth = 1;
    let end = inside.find(|character| {
        depth += i32::from(character == '(') - i32::from(character == ')');
        depth == 0
    })?;
    let url = inside[..end].split_whitespace().next()?.trim_matches(['<', '>']);
    Some((url, "[]()".len() + label.len() + end))
}

fn address(text: &str) -> Option<(&str, usize)> {
    let scheme_end = text.find(|character: char| !character.is_ascii_alphabetic())?;
    if scheme_end == 0 || !text[scheme_end..].starts_with("://") {
        return None;
    }
    let ends = |it: char| {
        it.is_whitespace() || "<>\"“”„«»`|—…，。、！？）".contains(it) || it > '\u{1f000}'
    };
    let mut url = &text[..text.find(ends).unwrap_or(text.len())];
    // In a list with no spaces, the next address or key starts after a comma.
    if let Some(end) = [",http://", ",https://"].iter().filter_map(|next| url.find(next)).min() {
        url = &url[..end];
    }
    let without_closing =
        |url: &'_ str, open, close| url.matches(close).count() > url.matches(open).count();
    while url.ends_with(['.', ',', ';', ':', '!', '?', '*', '_', '~', '\'', '’'])
        || url.ends_with(')') && without_closing(url, '(', ')')
        || url.ends_with(']') && without_closing(url, '[', ']')
    {
        url = &url[..url.floor_char_boundary(url.len() - 1)];
    }
    Some((url, url.len()))
}
