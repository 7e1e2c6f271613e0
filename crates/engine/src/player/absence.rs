//! Expectations that could hold merely because an answer has not come yet, or has come and gone.

use proofrun_drivers::RequestKind;
use proofrun_spec::step::{Expectation, Locator};

use super::expecting::{locators_of, require};
use super::{Player, Stop, shown};
use crate::settling::Unrest;
use crate::view::{Purpose, View, selectors_of};

impl Player {
    pub(super) async fn expect_absence(&mut self, expectation: &Expectation) -> Result<(), Stop> {
        self.wait_for_page().await?;
        let before = self.unrest();
        self.session.next_frame().await?;
        let view = self.look(&locators_of(expectation)).await?;
        let is_answered = before.is_answered;
        let settled = self
            .require_settled(before, &view)
            .and_then(|()| self.require_settled(self.unrest(), &view));
        let judged = self.judge(expectation, &view).await;
        // A message's own timer keeps the page unsettled for as long as it shows.
        if let (Expectation::Absent(unwanted), Err(_)) = (expectation, &judged)
            && (is_answered || settled.is_ok())
        {
            self.note_if_brought(unwanted, &view);
        }
        judged.and(settled)?;
        // With a request since, its going is the page's progress and not a message timing out.
        if let Some((name, _)) =
            self.brought.take().filter(|(_, latest)| *latest == self.latest_request())
        {
            return Err(Stop::Failed(format!(
                "The answer to the last action brought {name}, which then went by itself. If that is meant, expect it first."
            )));
        }
        // Nearly everything is absent from a server's error page.
        let page = self.session.page()?;
        let is_error_page = page.status.is_some_and(|status| status >= 500)
            && self.recognised_document != Some(page.document);
        require(!is_error_page, || {
            "Absence proves nothing on an error page. If that page is meant, first expect something on it.".to_owned()
        })
    }

    pub(super) fn require_settled(&self, unrest: Unrest, view: &View) -> Result<(), Stop> {
        if let Some(request) = unrest.awaited {
            return Err(Stop::NotYet(format!(
                "The page did not settle: {} {} has no answer yet, and absence cannot be judged before it has. If it is only slow, end the step like \"within 30 seconds\".",
                request.method,
                shown(&request.url)
            )));
        }
        let may_change = unrest.is_reacting
            || unrest.has_patience && (unrest.is_busy || view.snapshot.changing)
            || unrest.is_tracking
            || unrest.may_be_repeated && view.snapshot.biding;
        require(!may_change || self.clock.has_run_out(), || "The page did not settle.".to_owned())
    }

    /// An error that dismisses itself has been shown all the same. A sign of progress is meant to go.
    fn note_if_brought(&mut self, unwanted: &Locator, view: &View) {
        let (Some(earlier), Some(action)) = (&self.last_acted_on, self.actions.last()) else {
            return;
        };
        let Some(&element) = view.every(unwanted, Purpose::AbsentText).unwrap_or_default().first()
        else {
            return;
        };
        let mut requests = self.session.requests();
        requests.retain(|request| request.started >= action.start);
        let has = |kind| requests.iter().any(|request| request.kind == kind);
        // The earlier view was not asked about this step's selectors.
        let is_new = match selectors_of(&[unwanted]).is_empty() {
            true => earlier.every(unwanted, Purpose::AbsentText).unwrap_or_default().is_empty(),
            false => earlier.index_of(view.node(element).handle).is_none(),
        };
        if is_new
            && has(RequestKind::Data)
            && !has(RequestKind::Document)
            && !self.clock.is_extended()
            && !tells_of_progress(view.name_of(element))
        {
            self.brought = Some((view.describe(element), self.latest_request()));
        }
    }

    fn latest_request(&self) -> Option<u64> {
        self.session
            .requests()
            .iter()
            .rfind(|request| request.kind == RequestKind::Data)
            .map(|request| request.number)
    }
}

/// "Saving", "Please wait…", or a spinner with no words.
fn tells_of_progress(text: &str) -> bool {
    let first_word = text.split([' ', '.']).next().unwrap_or_default().to_lowercase();
    let is_verb = first_word.ends_with("ing")
        && !["something", "nothing", "warning", "missing"].contains(&first_word.as_str());
    text.is_empty() || is_verb || text.contains("...") || text.contains('…')
}
