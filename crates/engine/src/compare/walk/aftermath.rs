//! When each page last worked, which tells whose changes may have spoilt it.

use proofrun_spec::step::Command;

use super::Walk;
use crate::compare::Known;
use crate::compare::moves::Move;
use crate::compare::suspicion::Aftermath;
use crate::compare::symptoms::{Symptom, has_crashed};
use crate::compare::twin::{Both, Outcome};
use crate::sight::step_of;

/// A crash is worth a longer case than other symptoms are.
const MOST_STEPS_TO_CRASH: usize = 32;

impl Walk<'_> {
    pub(super) fn note_whole(&self, made: &Move, outcomes: &Both<Outcome>) {
        let known = &mut *self.explorer.known();
        let address = outcomes.each(|it| it.scene.as_ref().map(|scene| &scene.address));
        let is_open =
            |it: &&String| made.navigates() && address.agree() && known.atlas.has_untouched(it);
        // A page that others have parted is not judged, and so may be broken.
        if let Some(address) = address.base.filter(is_open)
            && !has_crashed(outcomes)
        {
            known.whole_at.insert(address.clone(), self.writes_before_move);
        }
    }

    /// For a page that crashes as it opens, where other walks have written since it was last whole.
    pub(super) fn aftermath(
        &self,
        made: &Move,
        symptom: &Symptom,
        outcomes: &Both<Outcome>,
    ) -> Option<Aftermath> {
        if !symptom.is_certain || symptom.is_local || symptom.obstacle.is_some() {
            return None;
        }
        let address = &outcomes.base.scene.as_ref()?.address;
        let (suspects, is_told) = {
            let Known { writes, whole_at, .. } = &mut *self.explorer.known();
            let since = whole_at.get(address).copied().filter(|_| made.navigates());
            let suspects = since.unwrap_or(writes.len())..writes.len();
            let is_told = writes[suspects.clone()].iter().any(|it| it.is_blamed);
            let has_rivals = writes[suspects.clone()].iter().any(|it| it.walk != self.number);
            writes[suspects.clone()].iter_mut().for_each(|it| it.is_blamed = true);
            writes
                .iter_mut()
                .rfind(|it| it.walk == self.number)
                .into_iter()
                .for_each(|it| it.is_blamed = true);
            (has_rivals.then(|| Vec::from_iter(suspects))?, is_told)
        };
        let ending =
            step_of(Command::Expect(symptom.expectations.first()?.clone()), &self.twin.unique);
        let way =
            if is_told { None } else { Some(self.steps_behind(&suspects, MOST_STEPS_TO_CRASH)?) };
        Some(Aftermath { look: [Move::revisit(address).steps, vec![ending]].concat(), way })
    }

    /// Those of other walks since the page that has just been opened was last alike on both builds.
    pub(super) fn writes_since_whole(
        &self,
        made: &Move,
        symptom: &Symptom,
        outcomes: &Both<Outcome>,
    ) -> Vec<usize> {
        let is_open = made.navigates() && symptom.is_of_data && !self.is_of_typing(symptom);
        let scene = outcomes.base.scene.as_ref().filter(|_| is_open);
        let whole = scene.and_then(|it| self.explorer.known().whole_at.get(&it.address).copied());
        let mut writes = self.writes_of_rivals();
        writes.retain(|it| whole.is_some_and(|whole| *it >= whole));
        writes
    }
}
