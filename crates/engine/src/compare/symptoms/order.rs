//! Lists that hold the same records in another order.

use std::collections::HashSet;

use proofrun_spec::step::{Expectation, Kind, Locator};

use super::super::moves::Way;
use super::super::scene::Scene;
use super::super::twin::Both;
use super::rows::{columns, openings};
use super::{Symptom, Trial};
use crate::sight::Piece;

impl Trial<'_> {
    /// The base puts records in another order, and the head does not put them in that one.
    pub(super) fn order(&self, after: Both<&Scene>) -> Option<Symptom> {
        let before = self
            .before
            .filter(|it| it.base.page() == after.base.page() && self.made.way != Way::Visit)?;
        let (earlier, now) =
            (before.each(|it| self.in_order(it)), after.each(|it| self.in_order(it)));
        // A list that has only come into view may have a new order of its own.
        let was_listed = now.base.iter().filter(|it| earlier.base.contains(it)).count() > 1
            || self.made.browses && !self.made.turns_page && earlier.base.len() > 1;
        // With another page size, the next page holds other rows.
        let is_cut_alike = !self.made.turns_page || before.each(|it| openings(it).len()).agree();
        let has_sorted = was_listed
            && is_cut_alike
            && earlier.agree()
            && earlier.base != now.base
            && after.each(|it| self.listed(it)).agree();
        Some(Symptom {
            title: format!("After {}, the list is in another order", self.made.name),
            expectations: vec![self.first_out_of_order(after).filter(|_| has_sorted)?],
            // An app mostly sorts all its lists with one function.
            causes: vec![self.made.family.clone(), "sorting".to_owned()],
            ..Symptom::default()
        })
    }

    /// The head's list may begin in the order that the move asks for, and be cut at another length.
    pub(super) fn is_in_new_order_already(
        &self,
        before: &Both<Scene>,
        after: Both<&Scene>,
    ) -> bool {
        let (earlier, now) =
            (before.each(|it| self.in_order(it)), after.map(|it| self.in_order(it)));
        let shared = now.base.len().min(now.head.len());
        shared > 1
            && earlier.base != now.base
            && now.base[..shared] == now.head[..shared]
            && earlier.base.iter().zip(&earlier.head).any(|(own, other)| own != other)
    }

    /// The two that are furthest apart, since neighbours may be tied.
    pub(super) fn first_out_of_order(&self, after: Both<&Scene>) -> Option<Expectation> {
        if self.differ_in_ties(after) {
            return None;
        }
        let Both { mut base, head } = after.each(|scene| self.in_order(scene));
        base.retain(|record| !self.atlas.is_revised(record));
        let place = |text: &str| head.iter().position(|it| *it == text);
        let pairs = (0..base.len().min(100))
            .flat_map(|second| (0..second).map(move |first| (first, second)));
        let swapped = pairs.filter(|&(first, second)| {
            place(base[second]).is_some_and(|it| Some(it) < place(base[first]))
        });
        let (first, second) = swapped.max_by_key(|(first, second)| second - first)?;
        let [first, second] = [first, second].map(|it| self.listing_of(after.base, base[it]));
        Some(Expectation::Order { first, second })
    }

    /// Whether the move has sorted both lists by one column, whose equal values may come in any order.
    pub(super) fn differ_in_ties(&self, after: Both<&Scene>) -> bool {
        let Some(before) = self.before.filter(|_| !self.made.turns_page) else { return false };
        let (earlier, now) = (columns(&before.base), after.map(columns));
        let rows = after.base.records().len();
        now.base.keys().any(|key| {
            let [was, own, other] = [&earlier, &now.base, &now.head].map(|all| {
                all.get(key).into_iter().flatten().map(|it| &*it.text).collect::<Vec<_>>()
            });
            let runs = own.chunk_by(|a, b| a == b).count();
            let is_grouped = runs == own.iter().collect::<HashSet<_>>().len();
            own == other
                && own != was
                && own.len() == was.len()
                && is_grouped
                && (2..rows).contains(&runs)
                && runs < own.len()
        })
    }

    /// A record's name alone may also be that of a random pick elsewhere on the page.
    fn listing_of(&self, scene: &Scene, record: &str) -> Locator {
        let first = self.atlas.page(&scene.address);
        let is_pick = |it: &Piece| first.is_some_and(|page| page.is_random(it));
        let piece = scene.pieces().iter().find(|it| it.text == record && !is_pick(it));
        let has_picks = scene.pieces().iter().any(is_pick);
        let entry = piece.filter(|_| has_picks).and_then(|it| {
            let heading = Locator { kind: Some(Kind::Heading), ..Locator::named(record) };
            scene.is_in_heading(it).then_some(heading).or_else(|| scene.entry_with(it, record))
        });
        entry.unwrap_or_else(|| Locator::named(record))
    }
}
