//! Expectations that could hold merely because an answer has not yet replaced what was there.

use proofrun_spec::step::{Expectation, Property, State};

use super::expecting::locators_of;
use super::{Player, Stop};
use crate::view::selectors_of;

impl Player {
    pub(super) async fn expect_presence(&mut self, expectation: &Expectation) -> Result<(), Stop> {
        let was_waiting = self.is_waiting_for_answer();
        let mut view = self.look(&locators_of(expectation)).await?;
        self.judge(expectation, &view).await?;
        if (was_waiting || self.is_waiting_for_answer())
            && self.held_before_action(expectation).await
        {
            self.wait_for_request().await;
            self.wait_for_page().await?;
            self.session.next_frame().await?;
            view = self.look(&locators_of(expectation)).await?;
            self.judge(expectation, &view).await?;
        }
        self.recognised_document = Some(self.session.page()?.document);
        // What a page shows before the server has answered says nothing of that answer.
        let is_early = self.unrest().awaited.is_some();
        self.last_acted_on = self.last_acted_on.take().filter(|_| is_early).and(Some(view));
        Ok(())
    }

    fn is_waiting_for_answer(&self) -> bool {
        let unrest = self.unrest();
        unrest.awaited.is_some() || unrest.is_reacting
    }

    /// What is new, such as "Saving", may be gone once the answer has come, and so is taken at once.
    async fn held_before_action(&mut self, expectation: &Expectation) -> bool {
        // A field mostly still holds what was typed, until the answer puts the stored value there.
        if matches!(expectation, Expectation::Element { property: Property::HasValue(_), .. }) {
            return true;
        }
        // An earlier view holds no answer to a selector, nor to what is asked of the page itself.
        let is_in_view = match expectation {
            Expectation::Element { property, .. } => {
                !matches!(property, Property::HasAttribute { .. } | Property::Is(State::Readable))
            }
            Expectation::Present(_)
            | Expectation::Exactly(_)
            | Expectation::Count { .. }
            | Expectation::Order { .. }
            | Expectation::Page { .. } => true,
            _ => false,
        } && selectors_of(&locators_of(expectation)).is_empty();
        match self.page_before_action.clone().filter(|_| is_in_view) {
            Some(earlier) => self.judge(expectation, &earlier).await.is_ok(),
            None => false,
        }
    }
}
