//! Reading back what an action has done.

use std::time::Duration;

use proofrun_drivers::{Details, Error, Phase, Request};
use proofrun_spec::step::Locator;

use super::{Player, Stop, Tries};
use crate::view::{Purpose, View};

/// How long a timer that the change set off is given to undo it.
const UNDO_PATIENCE: Duration = Duration::from_millis(150);
/// How many pieces of the text before an element say which one it is.
const CONTEXT_RUNS: usize = 12;

/// An element that was acted on, and how it was found.
#[derive(Clone, Copy)]
pub(super) struct Subject<'a> {
    pub locator: &'a Locator,
    pub purpose: Purpose,
    pub view: &'a View,
    pub element: usize,
}

impl Player {
    /// The state of the element, or of the one drawn in its place.
    ///
    /// `None` means that the page has answered by taking it away, as a list of open tasks does
    /// with a checked one, or by asking a question.
    pub(super) async fn read_back(
        &mut self,
        subject: Subject<'_>,
    ) -> Result<Option<Details>, Stop> {
        // A framework that refuses a change undoes it when it next draws.
        if self.session.catch_up().await? {
            self.wait_for_timers(UNDO_PATIENCE).await?;
        }
        if matches!(self.session.page()?.phase, Phase::Leaving(_)) {
            return Ok(None);
        }
        match self.session.inspect(subject.view.node(subject.element).handle).await {
            Err(Error::Stale) => self.read_in_same_place(subject).await,
            Err(Error::DialogOpen) => Ok(None),
            details => Ok(Some(details?)),
        }
    }

    /// Waits until `check` finds no fault with the element, and looks once more if the server was
    /// asked meanwhile: a page often shows a choice at once, and takes it back when it is refused.
    pub(super) async fn confirm_choice(
        &mut self,
        subject: Subject<'_>,
        check: impl Fn(&Details) -> Result<(), String>,
    ) -> Result<(), Stop> {
        let mut tries = Tries::new(self);
        let (mut has_been_answered, mut may_have_moved_on) = (false, false);
        loop {
            let details = if has_been_answered || may_have_moved_on {
                self.read_in_same_place(subject).await
            } else {
                self.read_back(subject).await
            };
            let outcome = details.and_then(|details| {
                details.map_or(Ok(()), |details| check(&details).map_err(Stop::NotYet))
            });
            if tries.judge(outcome).await?.is_none() {
                // A quick answer may have brought the next question before the first look.
                let began = self.actions.last().map(|action| action.start);
                let is_answer = |it: &Request| Some(it.started) >= began && it.finished.is_some();
                may_have_moved_on |= self.session.requests().iter().any(is_answer);
                continue;
            }
            // A dropdown that leads to another page starts afresh there.
            let is_leaving = matches!(self.session.page()?.phase, Phase::Leaving(_));
            let is_jump = is_leaving && subject.purpose == Purpose::Choose;
            let began = self.actions.last().map(|action| action.start);
            let has_asked = is_leaving
                || self.session.requests().iter().any(|request| Some(request.started) >= began);
            if has_been_answered || is_jump || !has_asked {
                return Ok(());
            }
            self.wait_for_request().await;
            has_been_answered = true;
        }
    }

    /// The next question of a form, or the next task of a list, says nothing about this one.
    async fn read_in_same_place(&mut self, subject: Subject<'_>) -> Result<Option<Details>, Stop> {
        if self.session.page()?.dialog.is_some() {
            return Ok(None);
        }
        self.session.catch_up().await?;
        let now = self.look(&[subject.locator]).await?;
        let is_same =
            |other: &usize| context(&now, *other) == context(subject.view, subject.element);
        match now.one(subject.locator, subject.purpose).ok().filter(is_same) {
            Some(element) => Ok(Some(self.session.inspect(now.node(element).handle).await?)),
            None => Ok(None),
        }
    }
}

/// An element's names, and the text that leads up to it and directly follows it.
fn context(view: &View, element: usize) -> Vec<&str> {
    let node = view.node(element);
    let before = &view.snapshot.runs[node.runs.start.saturating_sub(CONTEXT_RUNS)..node.runs.start];
    let after = view.snapshot.runs.get(node.runs.end).filter(|_| node.names.is_empty());
    before
        .iter()
        .chain(after)
        .map(|run| run.written.as_str())
        .chain(node.names.iter().map(String::as_str))
        .collect()
}
