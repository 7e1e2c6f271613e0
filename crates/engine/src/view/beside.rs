//! `near` and `under`.

use std::ops::Range;

use proofrun_drivers::{Rect, Role};
use proofrun_spec::step::{Locator, Relation};

use super::{Edges, LetterCase, Purpose, View, Wanted};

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
        purpose: Purpose,
    ) -> Vec<usize> {
        candidates.retain(|&element| !self.subtree(element).contains(&anchor));
        let words = self.words_of(anchor, locator);
        // A loose text shares its element with what stands before and after it.
        let follows = |element: usize| {
            element > anchor
                && words.as_ref().is_none_or(|words| self.node(element).runs.start >= words.end)
        };
        match relation {
            Relation::Near => {
                let from = words
                    .clone()
                    .and_then(|words| {
                        self.snapshot.runs[words].iter().map(|run| run.rect).reduce(Rect::unite)
                    })
                    .unwrap_or(self.node(anchor).rect);
                // In a tight form, the next line's field can be a pixel closer than this line's own.
                let end = words.as_ref().map_or(self.node(anchor).runs.end, |words| words.end);
                let is_next =
                    |element: usize| follows(element) && self.node(element).runs.start == end;
                let is_on_line = |element: usize| {
                    self.node(element).rect.top < from.bottom
                        && self.node(element).rect.bottom > from.top
                };
                if candidates.iter().any(|&element| is_next(element) && is_on_line(element)) {
                    candidates.retain(|&element| is_next(element) || is_on_line(element));
                }
                let distances: Vec<f64> = candidates
                    .iter()
                    .map(|&element| self.distance(from, element, follows(element)))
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
                let start = (anchor..self.all().end)
                    .find(|&element| {
                        follows(element)
                            && (words.is_some() || !self.subtree(anchor).contains(&element))
                    })
                    .unwrap_or(self.all().end);
                let end = (start..self.all().end)
                    .find(|&element| self.starts_next_part(anchor, element, purpose))
                    .unwrap_or(self.all().end);
                candidates.retain(|element| (start..end).contains(element));
                candidates
            }
        }
    }

    /// The runs of the words that name the anchor. A label's box may span the page, and they do not.
    fn words_of(&self, anchor: usize, locator: &Locator) -> Option<Range<usize>> {
        let name =
            locator.name().filter(|_| !self.node(anchor).control && locator.kind.is_none())?;
        let found = self.occurrences(&Wanted::name(name), LetterCase::Ignored, Edges::WholeWords);
        found
            .into_iter()
            .find(|found| self.subtree(anchor).contains(&found.holder))
            .map(|found| found.runs)
    }

    fn distance(&self, from: Rect, element: usize, follows: bool) -> f64 {
        let node = self.node(element);
        let to = node.rect;
        let across = (to.left - from.right).max(from.left - to.right).max(0.0);
        let down = (to.top - from.bottom).max(from.top - to.bottom).max(0.0);
        let distance = across.hypot(down);
        let is_ahead = to.right <= from.left + TIE && down == 0.0;
        match (follows, down == 0.0) {
            // A tick box usually stands before its words, on their line.
            _ if is_ahead && node.tick.is_some() => distance,
            (true, _) => distance,
            (false, true) => distance + PRECEDING,
            (false, false) => 2.0 * (distance + PRECEDING),
        }
    }

    /// The next heading ends what is under a text, and so does the next label like it. The labels
    /// of the fields under a heading do not.
    fn starts_next_part(&self, anchor: usize, element: usize, purpose: Purpose) -> bool {
        let is_caption = |element: usize| {
            let node = self.node(element);
            matches!(node.role, Role::Heading | Role::Label)
                || matches!(node.tag.as_str(), "b" | "dt" | "strong" | "summary")
        };
        let caption = self
            .lineage(anchor)
            .take(3)
            .filter(|&outer| is_caption(outer))
            .last()
            .map(|caption| self.node(caption));
        let node = self.node(element);
        // Cards with titles of their own are under a heading too, and nothing is absent while in one.
        let is_subheading = caption.is_some_and(|caption| {
            caption.role == Role::Heading && node.tag.starts_with('h') && node.tag > caption.tag
        });
        if node.role == Role::Heading {
            return !(is_subheading
                && matches!(purpose, Purpose::Absent | Purpose::AbsentText | Purpose::Count));
        }
        caption.is_some_and(|caption| node.tag == caption.tag && !self.labels_a_tick_box(element))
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
