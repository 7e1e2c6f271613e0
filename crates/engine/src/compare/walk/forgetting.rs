//! Changes that only the browser keeps. An app mostly stores them all in one way, and loses them all by one slip.

use proofrun_drivers::RequestKind;

use super::Walk;
use crate::compare::moves::{Move, Way};
use crate::compare::twin::{Both, Outcome};

impl Walk<'_> {
    /// The page, if the head has just loaded it as it first was, after changes that no server has been told of.
    pub(super) fn forgetful_page<'o>(
        &self,
        made: &Move,
        outcomes: &'o Both<Outcome>,
    ) -> Option<&'o str> {
        let page = outcomes.base.scene.as_ref()?.page();
        (!self.shows_a_change_on_head(made, outcomes)?).then_some(page)
    }

    pub(super) fn note_remembered(&self, made: &Move, outcomes: &Both<Outcome>) {
        let has_loaded = outcomes.head.requests.iter().any(|it| it.kind == RequestKind::Document);
        if has_loaded && self.shows_a_change_on_head(made, outcomes) == Some(true) {
            self.explorer.known().has_head_remembered = true;
        }
    }

    fn shows_a_change_on_head(&self, made: &Move, outcomes: &Both<Outcome>) -> Option<bool> {
        let (base, head) = (outcomes.base.scene.as_ref()?, outcomes.head.scene.as_ref()?);
        let known = self.explorer.known();
        let is_revisit =
            made.way == Way::Visit && !self.route.is_clean && !self.route.has_written();
        let first = known.atlas.page(&base.address).filter(|_| is_revisit)?;
        Some(first.has_news_on_head(head))
    }
}
