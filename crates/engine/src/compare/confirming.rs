//! From a suspicion to a case that has passed on the base and failed on the head.

use std::time::Duration;

use proofrun_spec::findings::Finding;
use proofrun_spec::results::{Attribution, BaseResult, Platform, ScenarioResult, Status};
use proofrun_spec::step::{Command, Expectation, Locator, Step};
use tokio::time::{Instant, sleep};

use super::history::split_at_look;
use super::suspicion::{Aftermath, FirstRun, Suspicion};
use super::twin::{Both, Site, script_of};
use crate::attempt::Attempt;
use crate::run::Run;

/// A base that passes within this passes within the usual limit too, and one that does not is soon known.
const BASE_LIMIT: Duration = Duration::from_secs(2);
/// For a head that is also given the usual limit once.
const REPEAT_LIMIT: Duration = Duration::from_millis(500);
/// What is random passes once by chance.
const REPEATS: usize = 2;

enum Verdict {
    Confirmed(Box<Both<ScenarioResult>>),
    Unrepeatable,
    Refuted,
}

pub(super) async fn confirm(suspicion: &Suspicion, sites: &Both<Site<'_>>) -> Option<Finding> {
    let run = sites.head.run;
    let draft = |steps: &[Step]| Draft::new(&suspicion.title, steps, run);
    let target = &sites.base.run.plan.target.label;
    let rivalry = &suspicion.rivalry;
    if let Some(Aftermath { look, way }) = &rivalry.aftermath
        && let Verdict::Confirmed(seen) =
            draft(look)?.try_once(sites, suspicion, Some(REPEAT_LIMIT)).await
    {
        let whole = draft(&[&way.as_ref()?[..], look].concat())?;
        return match whole.try_on(sites, suspicion).await {
            Verdict::Confirmed(results) => Some(whole.into_finding(*results, target)),
            Verdict::Unrepeatable => {
                let last = whole.steps.len() - 1;
                whole.into_finding_of_one_run(last, &seen.head.error?, sites)
            }
            Verdict::Refuted => None,
        };
    }
    let mut is_unrepeatable = true;
    for steps in &suspicion.cases {
        let Some(own) = draft(steps) else { continue };
        let is_stored = (rivalry.may_be_cause || !rivalry.recounts.is_empty())
            && own.holds_for_anyone(&sites.base).await;
        let needs_history = is_stored && rivalry.may_be_cause;
        is_unrepeatable &=
            !needs_history || suspicion.first_run.as_ref().is_some_and(|it| it.has_history);
        // With all that may have brought it about, the case holds whichever did.
        let history = rivalry.history.as_ref().filter(|_| is_stored);
        let whole = history.and_then(|it| draft(&it.around(steps)));
        let mut drafts = Some(own).filter(|_| !needs_history).into_iter().chain(whole);
        let chosen = if is_stored && !rivalry.recounts.is_empty() {
            is_unrepeatable = false;
            first_that_adds(drafts.collect(), sites, suspicion).await
        } else {
            drafts.next()
        };
        let Some(draft) = chosen else { continue };
        let verdict = draft.try_on(sites, suspicion).await;
        let (refuted, unrepeatable) =
            (matches!(verdict, Verdict::Refuted), matches!(verdict, Verdict::Unrepeatable));
        tracing::debug!(refuted, unrepeatable, "a case was tried:\n{}", draft.text);
        match verdict {
            Verdict::Confirmed(_) if suspicion.was_page_whole && steps.len() == 2 => return None,
            Verdict::Confirmed(results) => return Some(draft.into_finding(*results, target)),
            Verdict::Unrepeatable => {}
            Verdict::Refuted => {
                is_unrepeatable &=
                    suspicion.first_run.as_ref().is_some_and(|it| it.steps != draft.steps)
            }
        }
    }
    let FirstRun { steps, failure: (failed, cause), .. } =
        suspicion.first_run.as_ref().filter(|_| is_unrepeatable)?;
    draft(steps)?.into_finding_of_one_run(*failed, cause, sites)
}

/// The first whose run adds a record with the amount that it expects, on the base alone.
async fn first_that_adds(
    drafts: Vec<Draft>,
    sites: &Both<Site<'_>>,
    suspicion: &Suspicion,
) -> Option<Draft> {
    for draft in drafts {
        for recount in &suspicion.rivalry.recounts {
            let counting = draft.with_ending(recount, sites.head.run)?;
            if counting.holds_for_anyone(&sites.base).await {
                continue;
            }
            match counting.try_once(sites, suspicion, Some(REPEAT_LIMIT)).await {
                Verdict::Confirmed(_) => return Some(draft),
                Verdict::Unrepeatable | Verdict::Refuted => break,
            }
        }
    }
    None
}

/// Runs a finding's case once on each build. An error says why that shows nothing.
pub(super) async fn run_again(
    finding: &Finding,
    sites: &Both<Site<'_>>,
) -> Result<Option<Finding>, String> {
    let steps = finding.result.steps.iter().map(|it| Step::parse(&it.place.text).ok());
    let steps: Option<Vec<Step>> = steps.collect();
    let draft = steps
        .and_then(|steps| Draft::new(&finding.title, &steps, sites.head.run))
        .ok_or("A finding's case cannot be read.")?;
    let (base, head) = tokio::join!(draft.run(&sites.base, None), draft.run(&sites.head, None));
    let is_untested = |it: &&ScenarioResult| it.status != Status::Passed && !it.status.is_failure();
    if let Some(untested) = [&base, &head].into_iter().find(is_untested) {
        return Err(format!("A finding could not be run again. {}", untested.located_cause()));
    }
    let holds = base.status == Status::Passed && head.status.is_failure();
    let target = &sites.base.run.plan.target.label;
    Ok(holds.then(|| draft.into_finding(Both { base, head }, target)))
}

/// A login that passes on the base and fails on the head leaves nothing else to find.
pub(super) fn failed_login(result: ScenarioResult, run: &Run<'_>) -> Result<Finding, String> {
    let untested = || format!("The head could not be tested. {}", result.located_cause());
    let body = Locator {
        naming: Some(proofrun_spec::step::Naming::Css("body".to_owned())),
        ..Locator::default()
    };
    let steps = [Step { command: Command::Expect(Expectation::Present(body)), limit: None }];
    let draft = Draft::new("Logging in no longer works", &steps, run)
        .filter(|_| result.status.is_failure())
        .ok_or_else(untested)?;
    let mut result = ScenarioResult { name: draft.title.clone(), ..result };
    result.attribute(Attribution::Regression, "The login flow passes on the base.");
    Ok(Finding { title: draft.title, case: draft.text, result, may_rest_on_data: false })
}

struct Draft {
    title: String,
    text: String,
    steps: Vec<Step>,
    first_line: usize,
}

impl Draft {
    /// `None` unless the text says just what will be run, and holds no secret.
    fn new(title: &str, steps: &[Step], run: &Run<'_>) -> Option<Self> {
        let secrets = run.runner.secrets;
        let title =
            proofrun_spec::shorten(&secrets.mask(&title.replace(char::is_control, " ")), 140);
        let login = run
            .plan
            .login
            .as_ref()
            .map(|flow| format!("---\nlogin: {}\n---\n", serde_json::json!(flow.name)));
        let heading = format!("{}# {title}\n\n", login.unwrap_or_default());
        let lines: String = steps.iter().map(|step| format!("- {step}\n")).collect();
        let is_faithful =
            steps.iter().all(|step| Step::parse(&step.to_string()).is_ok_and(|read| read == *step));
        let first_line = heading.lines().count() + 1;
        (is_faithful && secrets.mask(&lines) == lines).then(|| Self {
            title,
            text: heading + &lines,
            steps: steps.to_vec(),
            first_line,
        })
    }

    /// The head gets its whole limit last, when exploring no longer has to wait for the case.
    async fn try_on(&self, sites: &Both<Site<'_>>, suspicion: &Suspicion) -> Verdict {
        let mut time_for_steps = Duration::ZERO;
        for _ in 0..if suspicion.is_certain { 1 } else { REPEATS } {
            let started = Instant::now();
            let verdict = self.try_once(sites, suspicion, Some(REPEAT_LIMIT)).await;
            if !matches!(verdict, Verdict::Confirmed(_)) {
                return verdict;
            }
            time_for_steps = time_for_steps.max(started.elapsed());
        }
        let release = async {
            sleep(time_for_steps + REPEAT_LIMIT).await;
            suspicion.hold.cancel();
            std::future::pending().await
        };
        tokio::select! {
            verdict = self.try_once(sites, suspicion, None) => verdict,
            never = release => never,
        }
    }

    async fn try_once(
        &self,
        sites: &Both<Site<'_>>,
        suspicion: &Suspicion,
        limit: Option<Duration>,
    ) -> Verdict {
        let on_base = async {
            let base = Box::pin(self.run(&sites.base, Some(BASE_LIMIT))).await;
            if base.status == Status::Passed { Ok(base) } else { Err(Verdict::Unrepeatable) }
        };
        let on_head = async { Ok(Box::pin(self.run(&sites.head, limit)).await) };
        let (base, head) = match tokio::try_join!(on_base, on_head) {
            Ok(results) => results,
            Err(verdict) => return verdict,
        };
        let has_come_to_end = head.failed_step.as_ref() == head.steps.last().map(|it| &it.place);
        match head.status.is_failure() {
            false => Verdict::Refuted,
            // A step on the way may fail because exploring has left the two with different data.
            true if !suspicion.is_obstacle && !has_come_to_end => Verdict::Unrepeatable,
            true => Verdict::Confirmed(Box::new(Both { base, head })),
        }
    }

    fn with_ending(&self, ending: &Step, run: &Run<'_>) -> Option<Self> {
        let steps = [&self.steps[..self.steps.len() - 1], std::slice::from_ref(ending)].concat();
        Self::new(&self.title, &steps, run)
    }

    /// Whether a new visitor to its last page finds what it expects. Then its runs cannot show that its own steps bring that about.
    async fn holds_for_anyone(&self, site: &Site<'_>) -> bool {
        let look = split_at_look(&self.steps).filter(|(own, _)| !own.is_empty());
        match look.and_then(|(_, look)| Self::new(&self.title, look, site.run)) {
            Some(look) => look.run(site, Some(REPEAT_LIMIT)).await.status == Status::Passed,
            None => false,
        }
    }

    /// `limit` is for the expectation.
    async fn run(&self, site: &Site<'_>, limit: Option<Duration>) -> ScenarioResult {
        let mut steps = self.steps.clone();
        steps.last_mut().into_iter().for_each(|step| step.limit = limit);
        let script = script_of(&self.title, &steps, self.first_line);
        let mut attempt = Attempt::new(site.run, &script, Platform::Web.into());
        Box::pin(attempt.run(site.signed_in)).await;
        attempt.result
    }

    /// `failed` is the step at which it failed on the head while exploring.
    fn into_finding_of_one_run(
        self,
        failed: usize,
        cause: &str,
        sites: &Both<Site<'_>>,
    ) -> Option<Finding> {
        let run = sites.head.run;
        let script = script_of(&self.title, &self.steps, self.first_line);
        let mut base = Attempt::new(run, &script, Platform::Web.into()).result;
        base.steps.iter_mut().for_each(|step| step.status = Status::Passed);
        let mut head = ScenarioResult {
            status: Status::Failed,
            error: Some(run.runner.secrets.mask(cause)),
            ..base.clone()
        };
        head.steps.iter_mut().skip(failed).for_each(|step| step.status = Status::Skipped);
        head.steps.get_mut(failed)?.status = Status::Failed;
        head.failed_step = Some(head.steps[failed].place.clone());
        let mut finding = self.into_finding(Both { base, head }, &sites.base.run.plan.target.label);
        finding.result.attribution_reason =
            Some("It ran once, while exploring: the same data does not allow it twice.".to_owned());
        Some(finding)
    }

    fn into_finding(self, Both { base, head }: Both<ScenarioResult>, target: &str) -> Finding {
        let base = Some(Box::new(BaseResult { target: target.to_owned(), scenario: base }));
        let mut result = ScenarioResult { base, ..head };
        result.attribute(Attribution::Regression, "This case passes on the base.");
        Finding { title: self.title, case: self.text, result, may_rest_on_data: false }
    }
}
