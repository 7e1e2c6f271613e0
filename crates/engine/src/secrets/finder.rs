//! Where in a text a secret stands, whole or in part.
//!
//! A short piece counts only where an ellipsis shows that it was cut. Otherwise masking "password123"
//! would blank out every "password", which spoils the evidence and gives the secret away.

use std::collections::BTreeMap;
use std::ops::Range;

use aho_corasick::AhoCorasick;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD, Engine};

use super::blank_out;
use super::escapes::Layer;

/// So many bytes in a row count wherever in the secret they are from.
const ANY_PIECE: usize = 12;
/// So many from its start count, unless they are a plain word or the start of any address.
const OPENING_PIECE: usize = 8;
/// And so many, if they mix digits or capitals in as no word does.
const ODD_OPENING_PIECE: usize = 4;
const PIECE_AT_A_CUT: usize = 3;
const SHORTEST_ENCODED: usize = 4;
const ELLIPSES: [&str; 2] = ["…", "..."];

pub(crate) struct Finder {
    needles: Option<AhoCorasick>,
    /// For each needle, the part of it that is the secret's and not an ellipsis.
    cores: Vec<Range<usize>>,
}

#[derive(Default)]
struct Needles(BTreeMap<Vec<u8>, Range<usize>>);

impl Finder {
    pub(super) fn of_secrets<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let mut needles = Needles::default();
        for secret in secrets {
            let as_file_name = secret.replace(|character| r#""*/:<>?\|~"#.contains(character), "_");
            let mut spellings =
                vec![secret.to_owned(), crate::view::normalize(secret), as_file_name];
            if secret.len() >= OPENING_PIECE && !is_common(secret.as_bytes()) {
                spellings.extend([secret.to_uppercase(), secret.to_lowercase()]);
            }
            for layer in spellings.iter().flat_map(|spelling| Layer::all_of(spelling)) {
                needles.add_pieces(&layer.bytes, 1.0);
                // An old form, or `escape()`, sends one byte for "é".
                let in_latin_1: Result<Vec<u8>, _> =
                    String::from_utf8_lossy(&layer.bytes).chars().map(u8::try_from).collect();
                needles.add_pieces(&in_latin_1.unwrap_or_default(), 1.0);
            }
            for (encoded, growth) in encodings(secret) {
                let layer = Layer::all_of(&encoded).next().unwrap_or_default();
                if layer.bytes.len() >= SHORTEST_ENCODED {
                    needles.add_pieces(&layer.bytes, growth);
                }
            }
        }
        needles.into_finder()
    }

    /// Finds these only where they stand whole.
    pub(crate) fn of_tokens<'a>(tokens: impl Iterator<Item = &'a str>) -> Self {
        let mut needles = Needles::default();
        tokens.flat_map(Layer::all_of).for_each(|layer| needles.add("", &layer.bytes, ""));
        needles.into_finder()
    }

    pub(crate) fn mask(&self, text: &str) -> String {
        blank_out(text, self.spans(text))
    }

    /// In order, with those that touch joined.
    pub(super) fn spans(&self, text: &str) -> Vec<Range<usize>> {
        let Some(needles) = &self.needles else { return Vec::new() };
        let mut spans = Vec::new();
        for layer in Layer::all_of(text) {
            spans.extend(needles.find_overlapping_iter(&layer.bytes).map(|found| {
                let core = &self.cores[found.pattern()];
                layer.origin_of(found.start() + core.start..found.start() + core.end)
            }));
        }
        spans.sort_by_key(|span| span.start);
        spans.dedup_by(|later, earlier| {
            let touches = later.start <= earlier.end;
            if touches {
                earlier.end = earlier.end.max(later.end);
            }
            touches
        });
        spans
    }
}

impl Needles {
    /// `growth` is how many bytes of this form stand for one of the secret.
    fn add_pieces(&mut self, form: &[u8], growth: f32) {
        let grown = |length: usize| (length as f32 * growth) as usize;
        let longest = grown(ANY_PIECE).min(form.len());
        form.windows(longest.max(1)).for_each(|piece| self.add("", piece, ""));
        for length in grown(PIECE_AT_A_CUT)..longest {
            let (start, end) = (&form[..length], &form[form.len() - length..]);
            if length >= grown(OPENING_PIECE) && !is_common(start)
                || length >= grown(ODD_OPENING_PIECE) && is_odd(start)
            {
                self.add("", start, "");
            }
            for ellipsis in ELLIPSES {
                self.add("", start, ellipsis);
                self.add(ellipsis, end, "");
            }
        }
    }

    fn add(&mut self, before: &str, core: &[u8], after: &str) {
        if !core.is_empty() {
            let needle = [before.as_bytes(), core, after.as_bytes()].concat();
            self.0.insert(needle, before.len()..before.len() + core.len());
        }
    }

    fn into_finder(self) -> Finder {
        let build =
            || AhoCorasick::new(self.0.keys()).expect("far fewer states than the limit of 2^31");
        Finder { needles: (!self.0.is_empty()).then(build), cores: self.0.into_values().collect() }
    }
}

fn is_common(start: &[u8]) -> bool {
    start.iter().all(u8::is_ascii_alphabetic) || start.starts_with(b"http") && start.contains(&b':')
}

fn is_odd(start: &[u8]) -> bool {
    start.windows(2).any(|pair| {
        pair[0].is_ascii_digit() && pair[1].is_ascii_alphabetic()
            || pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase()
    })
}

/// Hexadecimal and base64, each with how much longer it makes a text. In base64 the secret may
/// start at any of three places in a group, and its neighbours share the first and last character.
fn encodings(secret: &str) -> Vec<(String, f32)> {
    let mut all = vec![(hex::encode(secret), 2.0), (hex::encode_upper(secret), 2.0)];
    for (shift, shared) in [(0, 0), (1, 2), (2, 3)] {
        let shifted = " ".repeat(shift) + secret;
        for alphabet in [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD] {
            let own = shared..shifted.len() * 4 / 3;
            all.extend(alphabet.encode(&shifted).get(own).map(|own| (own.to_owned(), 4.0 / 3.0)));
        }
    }
    all
}
