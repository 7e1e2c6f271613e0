//! `near` and `under`.

use proofrun_drivers::{Rect, Role};
use proofrun_spec::step::{Locator, Relation};

use super::{Edges, LetterCase, View, Wanted};

/// Distances that differ by less than this are equal, and so are ambiguous.
const TIE: f64 = 1.0;
/// What it costs to stand before the anchor and not after it.
const PRECEDING: f64 = 12.0;

impl View {
    /// Those of `candidates` that stand in this relation to `anchor`, which `locator` found.
    pub(super) fn beside(
        &self,
        mut candidates: Vec<usize>,
        relation: Relation,
        locator: &Locator,
        anchor: usize,
    ) -> Vec<usize> {
        candidates.retain(|&element| !self.subtree(element).contains(&anchor));
        match relation {
            Relation::Near => {
                let from = self.ink_of(anchor, locator);
                let distances: Vec<f64> = candidates
                    .iter()
                    .map(|&element| self.distance(anchor, from, element))
                    .collect();
                let least = distances.iter().copied().fold(f64::INFINITY, f64::min);
                candidates
                    .into_iter()
                    .zip(distances)
                    .filter(|(_, distance)| *distance < least + TIE)
                    .map(|(element, _)| element)
                    .collect()
            }
            Relation::Under => {
                let start = self.subtree(anchor).end;
                let end = (start..self.all().end)
                    .find(|&element| self.starts_next_part(anchor, element))
                    .unwrap_or(self.all().end);
                candidates.retain(|element| (start..end).contains(element));
                candidates
            }
        }
    }

    /// A label's box may span the page, so distances are taken from its words.
    fn ink_of(&self, anchor: usize, locator: &Locator) -> Rect {
        let node = self.node(anchor);
        let words = locator.name().filter(|_| !node.control).and_then(|name| {
            let found =
                self.occurrences(&Wanted::name(name), LetterCase::Ignored, Edges::WholeWords);
            found.into_iter().find(|found| self.subtree(anchor).contains(&found.holder))
        });
        let unite = |a: Rect, b: Rect| Rect {
            left: a.left.min(b.left),
            top: a.top.min(b.top),
            right: a.right.max(b.right),
            bottom: a.bottom.max(b.bottom),
        };
        words
            .and_then(|words| {
                self.snapshot.runs[words.runs].iter().map(|run| run.rect).reduce(unite)
            })
            .unwrap_or(node.rect)
    }

    fn distance(&self, anchor: usize, from: Rect, element: usize) -> f64 {
        let node = self.node(element);
        let to = node.rect;
        let across = (to.left - from.right).max(from.left - to.right).max(0.0);
        let down = (to.top - from.bottom).max(from.top - to.bottom).max(0.0);
        let distance = across.hypot(down);
        let is_ahead = to.right <= from.left + TIE && down == 0.0;
        match (element > anchor, down == 0.0) {
            // A tick box usually stands before its words, on their line.
            _ if is_ahead && node.tick.is_some() => distance,
            (true, _) => distance,
            (false, true) => distance + PRECEDING,
            (false, false) => 2.0 * (distance + PRECEDING),
        }
    }

    /// The next heading ends what is under a text, and so does the next label like it. The labels
    /// of the fields under a heading do not.
    fn starts_next_part(&self, anchor: usize, element: usize) -> bool {
        let is_caption = |element: usize| {
            matches!(self.node(element).role, Role::Heading | Role::Label)
                || matches!(self.node(element).tag.as_str(), "summary" | "dt")
        };
        let node = self.node(element);
        let is_peer = match self.lineage(anchor).take(3).find(|&outer| is_caption(outer)) {
            Some(caption) => node.tag == self.node(caption).tag && !self.labels_a_tick_box(element),
            None => {
                let own = self.node(anchor);
                node.tag == own.tag
                    && !node.control
                    && self.lineage(element).count() == self.lineage(anchor).count()
                    && self.subtree(element).len() == self.subtree(anchor).len()
                    && !node.runs.is_empty()
            }
        };
        node.role == Role::Heading || is_peer
    }

    /// The label of one choice in a group is no label of a next group.
    fn labels_a_tick_box(&self, label: usize) -> bool {
        let wanted = Wanted::name(self.text(label));
        let is_its_box = |element: usize| {
            self.node(element).tick.is_some()
                && self.node(element).names.iter().any(|name| wanted.whole_fit(name).is_some())
        };
        (label.saturating_sub(2)..(self.subtree(label).end + 2).min(self.all().end)).any(is_its_box)
    }
}
