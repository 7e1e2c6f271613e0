//! Undoing the escapes of URLs, HTML and JSON, while keeping track of where each byte came from.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

/// JSON inside a URL inside HTML is three deep.
const DEEPEST: usize = 4;

static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
    let kinds = [
        // What is left of an escape that an ellipsis has cut through.
        r"(?:%[[:xdigit:]]?|&#?[[:alnum:]]{0,8}|\\(?:u[[:xdigit:]]{0,3})?)…",
        r"%[[:xdigit:]]{2}",
        r"&#?[[:alnum:]]{1,31};",
        r"(?:[%\\]u[[:xdigit:]]{4})+",
        r"\\x[[:xdigit:]]{2}",
        r"\\[[:punct:]nrt]",
        // A search result's highlight, which the reader does not see.
        r"</?(?:b|em|i|mark|span|strong|wbr)>",
    ];
    Regex::new(&kinds.join("|")).expect("a constant pattern")
});

/// A text at some depth of unescaping. It has no white space, and no `+`, which forms put for a
/// space, so that no wrapping or encoding of those makes a difference.
#[derive(Default)]
pub(super) struct Layer {
    pub bytes: Vec<u8>,
    /// For each byte, the part of the original that it stands for.
    origins: Vec<Range<usize>>,
}

impl Layer {
    /// The text as it is, and then with each round of escapes undone.
    pub(super) fn all_of(text: &str) -> impl Iterator<Item = Self> {
        let mut first = Self::default();
        for (at, character) in text.char_indices() {
            first.push(character, at..at + character.len_utf8());
        }
        std::iter::successors(Some(first), Self::unescaped).take(DEEPEST + 1)
    }

    pub(super) fn origin_of(&self, bytes: Range<usize>) -> Range<usize> {
        self.origins[bytes.start].start..self.origins[bytes.end - 1].end
    }

    fn unescaped(&self) -> Option<Self> {
        // Most texts have none, and most runs then need not compile the pattern.
        if !self.bytes.iter().any(|byte| b"%&<\\".contains(byte)) {
            return None;
        }
        let (mut next, mut done) = (Self::default(), 0);
        for found in ESCAPE.find_iter(&self.bytes) {
            next.copy(self, done..found.start());
            done = found.end();
            let (escape, origin) =
                (String::from_utf8_lossy(found.as_bytes()), self.origin_of(found.range()));
            match escape.strip_prefix('%').and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
                Some(byte @ 0x80..) => {
                    next.bytes.push(byte);
                    next.origins.push(origin);
                }
                Some(byte) => next.push(byte.into(), origin),
                None => meaning(&escape)
                    .chars()
                    .for_each(|character| next.push(character, origin.clone())),
            }
        }
        next.copy(self, done..self.bytes.len());
        (next.bytes != self.bytes).then_some(next)
    }

    fn push(&mut self, character: char, origin: Range<usize>) {
        if !(character.is_whitespace() || matches!(character, '+' | '\u{ad}' | '\u{200b}')) {
            self.bytes.extend(character.encode_utf8(&mut [0; 4]).bytes());
            self.origins.resize(self.bytes.len(), origin);
        }
    }

    fn copy(&mut self, other: &Self, part: Range<usize>) {
        self.bytes.extend(&other.bytes[part.clone()]);
        self.origins.extend_from_slice(&other.origins[part]);
    }
}

fn meaning(escape: &str) -> String {
    match escape.get(..2) {
        _ if escape.ends_with('…') => "…".to_owned(),
        _ if escape.starts_with('<') => String::new(),
        _ if escape.starts_with('&') => html_escape::decode_html_entities(escape).into_owned(),
        Some("%u" | "\\u" | "\\x") => {
            let units = escape
                .split(['%', '\\'])
                .filter_map(|unit| u16::from_str_radix(unit.get(1..)?, 16).ok());
            String::from_utf16_lossy(&units.collect::<Vec<_>>())
        }
        Some("\\n" | "\\r" | "\\t") => String::new(),
        _ => escape[1..].to_owned(),
    }
}
