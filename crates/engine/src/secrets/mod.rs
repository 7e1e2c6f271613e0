//! The secrets that cases may use, and keeping them out of all that a run writes.

mod escapes;
mod finder;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

pub(crate) use finder::Finder;
use proofrun_spec::Origins;
use secrecy::{ExposeSecret, SecretString};

pub(crate) const MASK: &str = "••••";

pub struct Secrets {
    values: BTreeMap<String, SecretString>,
    finder: Finder,
    cure: fn(&str) -> String,
    bindings: Vec<Arc<Binding>>,
}

/// Where one secret may go.
pub(crate) struct Binding {
    pub name: String,
    pub origins: Origins,
    pieces: Finder,
    whole: Finder,
}

impl Binding {
    pub(crate) fn is_for(&self, name: &str) -> bool {
        self.name == name.to_uppercase()
    }

    pub(crate) fn has_piece_in(&self, text: &str) -> bool {
        !self.pieces.spans(text).is_empty()
    }

    pub(crate) fn is_whole_in(&self, text: &str) -> bool {
        !self.whole.spans(text).is_empty()
    }
}

impl Secrets {
    /// Names are the same in any letter case. `cure` says how to supply one that is missing.
    pub fn new(
        values: impl IntoIterator<Item = (String, SecretString)>,
        cure: fn(&str) -> String,
    ) -> Self {
        // CI systems hand over a secret that was never set as an empty one.
        let values = values.into_iter().filter(|(_, value)| !value.expose_secret().is_empty());
        let values: BTreeMap<_, _> =
            values.map(|(name, value)| (name.to_uppercase(), value)).collect();
        let finder = Finder::of_secrets(values.values().map(ExposeSecret::expose_secret));
        Self { values, finder, cure, bindings: Vec::new() }
    }

    /// Lets the secret with this name go to these origins only.
    pub fn bind(&mut self, name: &str, origins: Origins) {
        /// A shorter one would be found by chance in the requests that a page makes to others.
        const SHORTEST_WATCHED: usize = 8;
        let name = name.to_uppercase();
        let value = self.values.get(&name).map(ExposeSecret::expose_secret);
        let pieces = Finder::of_secrets(value.into_iter());
        let whole = Finder::of_tokens(value.filter(|it| it.len() >= SHORTEST_WATCHED).into_iter());
        self.bindings.push(Arc::new(Binding { name, origins, pieces, whole }));
    }

    pub(crate) fn bindings(&self) -> &[Arc<Binding>] {
        &self.bindings
    }

    /// Masks each secret, however it is escaped or encoded, and where it is cut short.
    pub fn mask(&self, text: &str) -> String {
        self.finder.mask(text)
    }

    pub(crate) fn value(&self, name: &str) -> Result<String, String> {
        let value =
            self.values.get(&name.to_uppercase()).map(|value| value.expose_secret().to_owned());
        value.ok_or_else(|| {
            format!("The secret {name} is not set. {}", (self.cure)(&name.to_uppercase()))
        })
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    /// Each piece with its share of any secret masked, though the secret runs over several pieces.
    pub(crate) fn mask_across(&self, pieces: &[&str]) -> Vec<String> {
        let spans = self.finder.spans(&pieces.concat());
        let mut end = 0;
        let masked = |piece: &&str| {
            let start = end;
            end += piece.len();
            let touching = spans[spans.partition_point(|span| span.end <= start)..]
                .iter()
                .take_while(|span| span.start < end && start < end);
            blank_out(
                piece,
                touching.map(|span| span.start.max(start) - start..span.end.min(end) - start),
            )
        };
        pieces.iter().map(masked).collect()
    }

    /// A field may hold only the start of a secret, with no ellipsis to say so.
    pub(crate) fn is_in_value(&self, value: &str) -> bool {
        !self.finder.spans(&format!("{value}…")).is_empty()
    }
}

/// The spans are in order, and apart.
pub(crate) fn blank_out(text: &str, spans: impl IntoIterator<Item = Range<usize>>) -> String {
    let (mut masked, mut done) = (String::new(), 0);
    for span in spans {
        masked.extend([&text[done..span.start], MASK]);
        done = span.end;
    }
    masked + &text[done..]
}

#[cfg(test)]
mod tests;
