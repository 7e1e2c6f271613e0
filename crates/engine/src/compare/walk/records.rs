//! The record that a symptom is about, and what exploring has done to it.

use proofrun_spec::step::{Bound, Command, Expectation, Step};

use super::Walk;
use crate::compare::moves::Move;
use crate::compare::symptoms::Symptom;
use crate::compare::twin::{Both, Outcome};
use crate::sight::step_of;
use crate::view::Purpose;

/// Others may go on adding the same amount until the case is tried.
const MOST_RECOUNTS: usize = 4;

/// The writes that were about a record, by their places.
pub(super) struct Changers {
    pub own: Vec<usize>,
    pub rivals: Vec<usize>,
}

impl Walk<'_> {
    /// The words in which to look for the records that the move in hand may change. Of a list, only its own row counts.
    pub(super) fn subject_of(&self, made: &Move) -> String {
        let mut words: Vec<String> = self.route.steps().iter().map(Step::to_string).collect();
        words.extend(made.record.clone());
        if let Some(scene) = self.scenes.as_ref().map(|it| &it.base) {
            let is_on_record = self.explorer.known().atlas.slugs.shape(scene.page()).contains('*');
            let pieces = scene.pieces().iter().filter(|it| {
                let is_open = !scene.view().node(it.holder).behind_modal;
                !scene.is_in_frame(it.holder)
                    && (is_on_record || is_open && scene.entry_of(it.holder).is_none())
            });
            words.extend(pieces.map(|it| it.text.clone()));
            words.extend(scene.view().snapshot.nodes.iter().filter_map(|it| it.value.clone()));
        }
        words.join("\n")
    }

    /// For what a page says of a record as it opens.
    pub(super) fn changers_of(&self, made: &Move, symptom: &Symptom) -> Option<Changers> {
        self.changers_since(0, symptom).filter(|_| made.navigates())
    }

    /// Whether a press has only had its page drawn anew, with what another walk has done to a record meanwhile.
    pub(super) fn has_only_revealed(&self, made: &Move, symptom: &Symptom) -> bool {
        let is_of_rivals =
            |first| self.changers_since(first, symptom).is_some_and(|it| it.own.is_empty());
        // A filter or a next page changes no record, and is judged by which it shows.
        !made.navigates() && !made.browses && is_of_rivals(self.writes_seen) && is_of_rivals(0)
    }

    /// `None` unless one of the writes from the `first` on was about the symptom's record.
    fn changers_since(&self, first: usize, symptom: &Symptom) -> Option<Changers> {
        let is_open = symptom.is_of_data && !self.is_of_typing(symptom);
        let expectation = symptom.expectations.first().filter(|_| is_open)?;
        let mut ending = Step { command: Command::Expect(expectation.clone()), limit: None };
        let known = self.explorer.known();
        let record = ending.texts_mut().into_iter().rfind(|it| known.atlas.is_record(it))?;
        let places = (first..known.writes.len()).filter(|&it| known.writes[it].is_about(record));
        let (own, rivals): (Vec<_>, Vec<_>) =
            places.partition(|&it| known.writes[it].walk == self.number);
        (!own.is_empty() || !rivals.is_empty()).then_some(Changers { own, rivals })
    }

    /// An order from a shared basket stays in its list, where any later run finds its amount, whatever that run has ordered.
    pub(super) fn recounts(
        &self,
        symptom: &Symptom,
        outcomes: &Both<Outcome>,
    ) -> Option<Vec<Step>> {
        let Expectation::Present(amount) = symptom.expectations.first()? else { return None };
        let scene =
            outcomes.base.scene.as_ref().filter(|_| !self.writes_near(outcomes).is_empty())?;
        let atlas = &self.explorer.known().atlas;
        let is_in_new_record = |&element: &usize| {
            let entry = scene.entry_of(element);
            let opening = scene.pieces().iter().find(|it| scene.entry_of(it.holder) == entry);
            opening.filter(|_| entry.is_some()).is_some_and(|opening| {
                !atlas.is_record(&opening.text)
                    && !atlas.had_at_first(&scene.address, |it| it == opening.text)
                    && !scene.is_own(opening)
            })
        };
        let elements = scene.view().every(amount, Purpose::PresentText).ok()?;
        let at_least = |count: usize| {
            let (elements, count) = (amount.clone(), count.to_string());
            let more = Expectation::Count { elements, bound: Bound::AtLeast, count };
            step_of(Command::Expect(more), &self.twin.unique)
        };
        let counts = (scene.sight.count(amount, Purpose::Count) + 1..).take(MOST_RECOUNTS);
        (atlas.has_untouched(&scene.address) && elements.iter().all(is_in_new_record))
            .then(|| counts.map(at_least).collect())
    }
}
