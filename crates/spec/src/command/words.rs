//! Splits a command into words, keeping addresses whole.

#[derive(Clone, Debug)]
pub(super) enum Piece {
    Word(Word),
    Url(String),
}

#[derive(Clone, Debug)]
pub(super) struct Word {
    /// In lower case.
    pub text: String,
    pub as_typed: String,
    pub quoted: bool,
}

/// Names and commands are split alike, so punctuation in a name makes no difference.
pub(super) fn split(text: &str) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut quoted = false;
    let mut rest = text;
    while let Some(character) = rest.chars().next() {
        let length = if let Some((url, length)) = link(rest).or_else(|| address(rest)) {
            pieces.push(Piece::Url(url.to_owned()));
            length
        } else if is_word_part(character) {
            let word = &rest[..rest.find(|next| !is_word_part(next)).unwrap_or(rest.len())];
            pieces.push(Piece::Word(Word {
                text: word.to_lowercase(),
                as_typed: word.to_owned(),
                quoted,
            }));
            word.len()
        } else {
            quoted ^= matches!(character, '"' | '“' | '”' | '`');
            character.len_utf8()
        };
        rest = &rest[length..];
    }
    pieces
}

fn is_word_part(character: char) -> bool {
    !(character.is_whitespace()
        || character.is_ascii_punctuation()
        || "“”‘’–—…".contains(character))
}

/// A Markdown link stands for its address.
fn link(text: &str) -> Option<(&str, usize)> {
    let (label, after) = text.strip_prefix('[')?.split_once(']')?;
    let (url, length) = address(after.strip_prefix('(')?)?;
    Some((url, "[](".len() + label.len() + length))
}

fn address(text: &str) -> Option<(&str, usize)> {
    let scheme_end = text.find(|character: char| !character.is_ascii_alphabetic())?;
    if scheme_end == 0 || !text[scheme_end..].starts_with("://") {
        return None;
    }
    let end =
        text.find(|character: char| character.is_whitespace() || "<>\"“”`".contains(character));
    let mut url = &text[..end.unwrap_or(text.len())];
    while let Some(shorter) =
        url.strip_suffix(['.', ',', ';', ':', '!', '?', '*', '\'', '’']).or_else(|| {
            url.strip_suffix(')').filter(|_| url.matches(')').count() > url.matches('(').count())
        })
    {
        url = shorter;
    }
    Some((url, url.len()))
}
