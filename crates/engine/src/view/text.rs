//! Comparing text as a person reads it.

use std::ops::Range;

use proofrun_drivers::{Gap, TextRun};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// How well a name matches, from the worst to the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Fit {
    Words,
    IgnoringCase,
    Exact,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum LetterCase {
    Kept,
    Ignored,
}

/// Where a match may begin and end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Edges {
    WholeWords,
    /// From the start of a word: "confirm" is in "confirmed", and "paid" is not in "unpaid".
    WordStarts,
    /// Anywhere but inside a number: "/orders/1" is no part of "/orders/12".
    WholeNumbers,
}

/// Removes the differences that cannot be seen, or that keyboards make on their own.
pub(crate) fn normalize(text: &str) -> String {
    plain_characters(text).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

fn plain_characters(text: &str) -> impl Iterator<Item = char> {
    let dots = |character| {
        if character == '…' {
            std::iter::repeat_n('.', 3)
        } else {
            std::iter::repeat_n(character, 1)
        }
    };
    text.nfc().flat_map(dots).filter_map(|character| match character {
        '\u{ad}'
        | '\u{200b}'..='\u{200f}'
        | '\u{202a}'..='\u{202e}'
        | '\u{2060}'..='\u{2069}'
        | '\u{fe0f}'
        | '\u{feff}' => None,
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '\u{2010}' | '\u{2011}' => Some('-'),
        other => Some(other),
    })
}

fn fold(text: &str) -> String {
    text.to_lowercase().replace('ς', "σ")
}

/// A label's `:`, and the `*` of a required field, are no part of its name.
fn without_label_marks(name: &str) -> &str {
    Some(name.trim_end_matches([':', '*', '：', '＊', ' ']).trim_start_matches(['*', '＊', ' ']))
        .filter(|rest| !rest.is_empty())
        .unwrap_or(name)
}

/// A name to look for, prepared once for many comparisons.
pub(crate) struct Wanted {
    pub text: String,
    folded: String,
}

impl Wanted {
    pub(crate) fn new(text: &str) -> Self {
        let text = normalize(text);
        Self { folded: fold(&text), text }
    }

    pub(crate) fn name(name: &str) -> Self {
        Self::new(without_label_marks(&normalize(name)))
    }

    /// `in_longer_name` says whether letter case counts where the name is only part of `name`.
    pub(crate) fn fit(&self, name: &str, in_longer_name: LetterCase) -> Option<Fit> {
        let name = normalize(name);
        self.whole_fit(&name)
            .or_else(|| self.is_in(&name, in_longer_name, Edges::WholeWords).then_some(Fit::Words))
    }

    /// `name` is already normalized.
    pub(crate) fn whole_fit(&self, name: &str) -> Option<Fit> {
        let name = without_label_marks(name);
        if name == self.text {
            return Some(Fit::Exact);
        }
        // Folding changes a length by little, and a name may be the text of a whole page.
        (name.len() <= 3 * self.text.len() && fold(name) == self.folded)
            .then_some(Fit::IgnoringCase)
    }

    pub(crate) fn is_in(&self, text: &str, case: LetterCase, edges: Edges) -> bool {
        let text = if case == LetterCase::Kept { normalize(text) } else { fold(&normalize(text)) };
        Reading { text, runs: Vec::new(), optional_gaps: Vec::new() }
            .matches(self.spelling(case), edges)
            .next()
            .is_some()
    }

    pub(super) fn spelling(&self, case: LetterCase) -> &str {
        if case == LetterCase::Kept { &self.text } else { &self.folded }
    }
}

/// All the text of a page in one string, in one of its spellings.
pub(super) struct Reading {
    text: String,
    /// Where each run lies in the string.
    runs: Vec<Range<usize>>,
    /// The places that may be read as a space or as nothing, in order.
    optional_gaps: Vec<usize>,
}

impl Reading {
    pub(super) fn as_written(runs: &[TextRun]) -> Self {
        Self::new(runs, |run| run.written.clone())
    }

    pub(super) fn as_displayed(runs: &[TextRun]) -> Self {
        Self::new(runs, |run| run.displayed.as_ref().unwrap_or(&run.written).clone())
    }

    pub(super) fn folded(runs: &[TextRun]) -> Self {
        Self::new(runs, |run| fold(&run.written))
    }

    fn new(runs: &[TextRun], spell: impl Fn(&TextRun) -> String) -> Self {
        let mut reading = Self { text: String::new(), runs: Vec::new(), optional_gaps: Vec::new() };
        let text = &mut reading.text;
        for run in runs {
            if run.gap == Gap::Optional {
                reading.optional_gaps.push(text.len());
            }
            let start = text.len();
            let spelt = spell(run);
            for character in
                (run.gap == Gap::Space).then_some(' ').into_iter().chain(plain_characters(&spelt))
            {
                if !character.is_whitespace() {
                    text.push(character);
                } else if !text.ends_with(' ') {
                    text.push(' ');
                }
            }
            reading.runs.push(start..text.len());
        }
        reading
    }

    pub(super) fn text_of(&self, runs: &Range<usize>) -> &str {
        &self.text[self.bytes_of(runs)]
    }

    /// Whether these runs, all of them, say `wanted`.
    pub(super) fn says(&self, runs: &Range<usize>, wanted: &str) -> bool {
        let bytes = self.bytes_of(runs);
        self.end_of_match(bytes.start, wanted) == Some(bytes.end)
    }

    /// For each place where `wanted` stands, the runs that it touches and how far into the first it starts.
    pub(super) fn places_of<'a>(
        &'a self,
        wanted: &'a str,
        edges: Edges,
    ) -> impl Iterator<Item = (Range<usize>, usize)> + 'a {
        let run_at = |byte: usize| self.runs.partition_point(|run| run.end <= byte);
        self.matches(wanted, edges).map(move |bytes| {
            let first = run_at(bytes.start);
            (first..run_at(bytes.end - 1) + 1, bytes.start - self.runs[first].start)
        })
    }

    fn bytes_of(&self, runs: &Range<usize>) -> Range<usize> {
        let Some(([first, ..], [.., last])) = self.runs.get(runs.clone()).map(|runs| (runs, runs))
        else {
            return 0..0;
        };
        let text = &self.text[first.start..last.end];
        let start = last.end - text.trim_start().len();
        start..start + text.trim().len()
    }

    fn matches<'a>(
        &'a self,
        wanted: &'a str,
        edges: Edges,
    ) -> impl Iterator<Item = Range<usize>> + 'a {
        let starts =
            wanted.chars().next().into_iter().flat_map(|first| self.text.match_indices(first));
        starts.filter_map(|(start, _)| Some(start..self.end_of_match(start, wanted)?)).filter(
            move |found| self.can_start(found.start, edges) && self.can_end(found.end, edges),
        )
    }

    fn end_of_match(&self, mut at: usize, wanted: &str) -> Option<usize> {
        for character in wanted.chars() {
            if self.text[at..].starts_with(character) {
                at += character.len_utf8();
            } else if character != ' ' || self.optional_gaps.binary_search(&at).is_err() {
                return None;
            }
        }
        Some(at)
    }

    fn can_start(&self, at: usize, edges: Edges) -> bool {
        let (before, after) = self.text.split_at(at);
        // "5.00" is not what "-5.00" says, though "5" is in "1-5".
        let drops_sign = before
            .strip_suffix(['-', '−'])
            .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '(']))
            && after.trim_start_matches(['$', '€', '£', '¥']).starts_with(is_digit);
        let is_joined = splits_number(before, after)
            || edges != Edges::WholeNumbers && (drops_sign || splits_word(before, after));
        !is_joined || self.optional_gaps.binary_search(&at).is_ok()
    }

    fn can_end(&self, at: usize, edges: Edges) -> bool {
        let (before, after) = self.text.split_at(at);
        // "Ada" is a word of "Ada's", but "can" is not one of "can't".
        let drops_negation = before.ends_with('n') && after.starts_with("'t");
        let is_joined = match edges {
            Edges::WholeWords => {
                splits_number(before, after) || splits_word(before, after) || drops_negation
            }
            Edges::WordStarts | Edges::WholeNumbers => {
                before.ends_with(is_digit) && after.starts_with(is_digit)
            }
        };
        !is_joined || self.optional_gaps.binary_search(&at).is_ok()
    }
}

fn is_digit(character: char) -> bool {
    character.is_ascii_digit()
}

/// "12" is no part of "112", "12.50" or "1,012".
fn splits_number(before: &str, after: &str) -> bool {
    let (whole, fraction) = (before.strip_suffix(['.', ',']), after.strip_prefix(['.', ',']));
    [(before, after), (whole.unwrap_or(""), after), (before, fraction.unwrap_or(""))]
        .iter()
        .any(|(left, right)| left.ends_with(is_digit) && right.starts_with(is_digit))
}

fn splits_word(before: &str, after: &str) -> bool {
    before.ends_with(joins_words) && after.starts_with(joins_words)
}

/// In scripts that put no spaces between words, a word may end anywhere.
fn joins_words(character: char) -> bool {
    let is_unspaced = matches!(character,
        '\u{e00}'..='\u{109f}' // Thai, Lao, Tibetan, Burmese
        | '\u{1780}'..='\u{17ff}' // Khmer
        | '\u{2e80}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{ff66}'..='\u{ff9f}' | '\u{20000}'..='\u{3ffff}' // Chinese, Japanese
    );
    (character.is_alphanumeric() || character == '_' || is_combining_mark(character))
        && !is_unspaced
}
