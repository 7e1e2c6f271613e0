//! Whether a model's case shows a bug. Each error says why it does not.

use std::collections::HashSet;

use proofrun_agent::Workshop;
use proofrun_engine::may_be_a_guess;
use proofrun_spec::Side;
use proofrun_spec::results::{Attribution, ScenarioResult, Status};
use proofrun_spec::step::Step;

use crate::attribution::attribute;

pub(crate) struct Confirming<'w, 'a> {
    workshop: &'w mut Workshop<'a>,
    /// The model has changed the data of one build, and that cannot be undone.
    is_spoilt: bool,
    /// Each a path and a scenario. One failure shows one finding.
    used: HashSet<(String, String)>,
}

impl<'w, 'a> Confirming<'w, 'a> {
    pub(crate) fn new(workshop: &'w mut Workshop<'a>, is_spoilt: bool) -> Self {
        Self { workshop, is_spoilt, used: HashSet::new() }
    }

    pub(crate) async fn confirm(&mut self, path: &str) -> Result<ScenarioResult, &'static str> {
        let failed = self.workshop.failures_of(path);
        if failed.is_empty() {
            return Err("Its case passes.");
        }
        if self.is_spoilt {
            return Err("Its case fails, but trying the app has changed the data of one build.");
        }
        let unused =
            failed.into_iter().find(|name| self.used.insert((path.to_owned(), name.clone())));
        let name = unused.ok_or("Its case is that of another finding.")?;
        let first = self.try_both(path, &name).await?;
        let is_alike = |it: &ScenarioResult| {
            (&it.failed_step, it.attribution) == (&first.failed_step, first.attribution)
        };
        let second = self
            .try_both(path, &name)
            .await
            .ok()
            .filter(is_alike)
            .ok_or("Its case does not end the same way each time.")?;
        let second =
            ScenarioResult { base: None, attribution: None, attribution_reason: None, ..second };
        Ok(ScenarioResult { second_attempt: Some(Box::new(second)), ..first })
    }

    /// Alone and on fresh builds, since a scenario may change the data that it or another rests on.
    async fn try_both(&mut self, path: &str, name: &str) -> Result<ScenarioResult, &'static str> {
        const NOT_RUN: &str = "Its case could not be run again.";
        self.workshop.reset().await;
        let mut head =
            self.workshop.run_part(path, Some(name), Side::Head).await.map_err(|_| NOT_RUN)?;
        let unfailed = if head.status == Status::Passed {
            "Its case passes when it is run again."
        } else {
            NOT_RUN
        };
        let place = *head.suspects().first().ok_or(unfailed)?;
        let base = self.workshop.run_part(path, Some(name), Side::Base).await;
        attribute(
            &mut head,
            &base.map_err(|_| "Its case fails, but could not be tried on the base.")?,
        );
        judge(head.scenarios.swap_remove(place))
    }
}

fn judge(mut head: ScenarioResult) -> Result<ScenarioResult, &'static str> {
    const UNCLEAR: &str = "Its case fails, but the base does not show whose fault that is.";
    let base =
        &head.base.as_ref().filter(|_| head.status == Status::Failed).ok_or(UNCLEAR)?.scenario;
    let step = head.failed_step.as_ref().and_then(|it| Step::parse(&it.text).ok());
    let is_expectation = step.is_some_and(|it| it.is_expectation());
    // A side whose login has failed has the login's steps.
    let has_same_steps =
        base.steps.iter().map(|it| &it.place).eq(head.steps.iter().map(|it| &it.place));
    let place = head.steps.iter().position(|it| it.status == Status::Failed);
    // A case that also covers what is new may fail on the base only after that step.
    let passes_on_base = base.status == Status::Passed
        || has_same_steps && place.is_some_and(|place| base.steps[place].status == Status::Passed);
    let (attribution, reason) = match head.attribution {
        Some(Attribution::Regression | Attribution::AlreadyBroken)
            if may_be_a_guess(&head) && !(is_expectation && passes_on_base) =>
        {
            return Err("Its case does not find what it names, which may be the case's own fault.");
        }
        Some(Attribution::Regression) => return Ok(head),
        Some(Attribution::AlreadyBroken) if passes_on_base => {
            (Attribution::Regression, "It keeps failing here, and that step passes on the base.")
        }
        Some(Attribution::AlreadyBroken) if head.fails_as_on_base() && !may_be_a_guess(base) => {
            return Err("Its case fails at the same step on the base.");
        }
        Some(Attribution::AlreadyBroken)
            if is_expectation && has_same_steps && may_be_a_guess(base) =>
        {
            (Attribution::New, "It keeps failing here. The base does not have what it tests.")
        }
        _ => return Err(UNCLEAR),
    };
    head.attribute(attribution, reason);
    Ok(head)
}
