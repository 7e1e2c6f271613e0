//! A whole review. The model makes claims, and only runs that are made here can turn one into `observed`.

use std::sync::Arc;

use proofrun_agent::{Claim, Host, Meter, Model, NoApp, Place, Subject, Workshop, read_change};
use proofrun_engine::{Build, Exploration, compare, is_about_naming};
use proofrun_spec::results::{Attribution, Platform, RunResult, ScenarioResult, Status};
use proofrun_spec::review::{FileChange, Observed, Review, Suspected};
use proofrun_spec::step::Step;
use proofrun_spec::{Outline, Side, Suite, shorten};

use crate::attribution::attribute;

pub struct Reviewer<'a> {
    pub host: &'a dyn Host,
    pub suite: Arc<Suite>,
    pub model: Option<&'a Model>,
    pub meter: &'a Meter,
    pub title: &'a str,
    pub description: &'a str,
    /// How long comparing may explore.
    pub exploration: Exploration,
}

impl Reviewer<'_> {
    pub async fn review(&self, changes: Vec<FileChange>) -> Review {
        let mut review = Review::default();
        let (has_app, has_base) = Box::pin(self.compare(&mut review)).await;
        let Some(model) = self.model else { return review };
        let mut workshop = Workshop::new(self.host, self.suite.clone(), changes);
        // Exploring has changed the data of both.
        workshop.reset().await;
        let known = review.observed.iter().map(|it| it.title.as_str()).collect();
        let subject =
            Subject { title: self.title, description: self.description, known, has_app, has_base };
        let reading = Box::pin(read_change(model, self.meter, &mut workshop, &subject)).await;
        review.passed = reading.passed;
        let claims = match reading.claims {
            Ok(claims) => claims,
            Err(cause) => {
                review.gaps.push(cause);
                return review;
            }
        };
        (review.was_read, review.unread) = (true, reading.unread);
        for Claim { title, explanation, file, line, case } in claims {
            let (title, explanation) = (self.host.mask(title), self.host.mask(explanation));
            let shown = match case {
                Some(path) => Box::pin(confirm(&mut workshop, &path)).await.map_err(Some),
                None => Err(None),
            };
            match shown {
                Ok(result)
                    if review.observed.iter().any(|it| {
                        (&it.result.source, &it.result.name) == (&result.source, &result.name)
                    }) => {}
                Ok(result) => review.observed.push(Observed { title, explanation, result }),
                Err(doubt) => {
                    review.suspected.push(Suspected { title, explanation, file, line, doubt })
                }
            }
        }
        review
    }

    /// Says whether the head runs, and whether the base does.
    async fn compare(&self, review: &mut Review) -> (bool, bool) {
        let (head, base) = match self.start().await {
            Ok(places) => places,
            Err(Ok(finding)) => {
                review.observed.push(*finding);
                review.gaps.push("Nothing else could be run.".to_owned());
                return (false, false);
            }
            Err(Err(cause)) => {
                review.not_run = Some(cause);
                return (false, false);
            }
        };
        let base = match base {
            Ok(base) => base,
            Err(no_app) => {
                review.gaps.push(format!(
                    "There was no base to compare with. {}",
                    first_line(no_app.cause())
                ));
                return (true, false);
            }
        };
        self.host.tell("Comparing the head with the base").await;
        match self.explore(&base, &head).await {
            Ok(comparison) => {
                let observed = comparison.findings.into_iter().map(|it| Observed {
                    title: it.title,
                    explanation: String::new(),
                    result: ScenarioResult { source: Some(it.case), ..it.result },
                });
                review.observed.extend(observed);
                review.explored = Some(comparison.coverage);
            }
            Err(cause) => review
                .gaps
                .push(format!("The two builds could not be compared. {}", first_line(&cause))),
        }
        (true, true)
    }

    /// The error is a finding, or why there is no app.
    async fn start(
        &self,
    ) -> Result<(Place<'_>, Result<Place<'_>, NoApp>), Result<Box<Observed>, String>> {
        match self.host.app(Side::Head).await {
            Ok(head) => return Ok((head, self.host.app(Side::Base).await)),
            Err(NoApp::Unavailable(cause)) => return Err(Err(cause)),
            Err(NoApp::DidNotStart(cause)) if self.host.app(Side::Base).await.is_err() => {
                return Err(Err(format!(
                    "The app starts neither here nor on the base. Mend `app` in proofrun.yml. {}",
                    first_line(&cause)
                )));
            }
            // A registry that was down for a moment is no finding.
            Err(NoApp::DidNotStart(_)) => self.host.reset().await,
        }
        match self.host.app(Side::Head).await {
            Ok(head) => Ok((head, self.host.app(Side::Base).await)),
            Err(NoApp::Unavailable(cause)) => Err(Err(cause)),
            Err(NoApp::DidNotStart(cause)) => {
                let title = "The app does not start";
                let mut result = ScenarioResult {
                    status: Status::Failed,
                    ..ScenarioResult::untested(title, Platform::Web, &cause)
                };
                result.attribute(
                    Attribution::Regression,
                    "The app starts on the base, and has twice failed to on this commit.",
                );
                Err(Ok(Box::new(Observed {
                    title: title.to_owned(),
                    explanation: String::new(),
                    result,
                })))
            }
        }
    }

    async fn explore(
        &self,
        base: &Place<'_>,
        head: &Place<'_>,
    ) -> Result<proofrun_spec::findings::Comparison, String> {
        let plan = |place: &Place<'_>| {
            self.suite.exploring_plan(&place.aim, None).map_err(|_| {
                "The login flow has a mistake, which `proofrun check` shows.".to_owned()
            })
        };
        let (mut base_plan, head_plan) = (plan(base)?, plan(head)?);
        base_plan.side = Some(Side::Base);
        let (base_runner, head_runner) = (base.rig.runner(), head.rig.runner());
        let _permit = head_runner.workers.acquire().await;
        let builds = (
            Build { runner: &base_runner, plan: &base_plan },
            Build { runner: &head_runner, plan: &head_plan },
        );
        let comparison = compare(builds.0, builds.1, self.exploration).await?;
        // An app that has stopped shows nothing more, and that must not read as nothing broken.
        head.rig
            .trouble()
            .or(base.rig.trouble())
            .filter(|_| comparison.findings.is_empty())
            .map_or(Ok(comparison), Err)
    }
}

/// Runs a claim's case on fresh builds, since a case may change the data that it rests on. The error says why that shows nothing.
async fn confirm(workshop: &mut Workshop<'_>, path: &str) -> Result<ScenarioResult, &'static str> {
    let mut head = run_afresh(workshop, path).await?;
    if head.suspects().is_empty() {
        return Err(if head.status == Status::Passed {
            "Its case passes."
        } else {
            "Its case could not be run again."
        });
    }
    let again = run_afresh(workshop, path).await?;
    for (first, second) in head.scenarios.iter_mut().zip(again.scenarios) {
        first.second_attempt = Some(Box::new(second));
    }
    let base = workshop
        .run(path, Side::Base)
        .await
        .map_err(|_| "Its case fails, but could not be tried on the base.")?;
    let suspects = head.suspects();
    attribute(&mut head, &base);
    let mut judged = suspects.into_iter().map(|place| judge(head.scenarios[place].clone()));
    judged
        .clone()
        .find(Result::is_ok)
        .or(judged.next())
        .unwrap_or(Err("Its case did not fail twice."))
}

async fn run_afresh(workshop: &mut Workshop<'_>, path: &str) -> Result<RunResult, &'static str> {
    workshop.reset().await;
    workshop.run(path, Side::Head).await.map_err(|_| "Its case could not be run again.")
}

fn judge(mut scenario: ScenarioResult) -> Result<ScenarioResult, &'static str> {
    let step = scenario.failed_step.as_ref().and_then(|it| Step::parse(&it.text).ok());
    let is_expectation = step.is_some_and(|it| it.is_expectation());
    let lacks_element = scenario.error.as_deref().is_some_and(is_about_naming);
    if scenario.status != Status::Failed
        || scenario.second_attempt.as_ref().is_none_or(|it| it.failed_step != scenario.failed_step)
    {
        return Err("Its case did not fail twice at one step.");
    }
    // A case that also covers what is new may fail on the base only after that step.
    let on_base = scenario.base.as_ref().map(|base| &base.scenario.steps);
    let place = scenario.steps.iter().rposition(|it| {
        Some(&it.place) == scenario.failed_step.as_ref() && it.status == Status::Failed
    });
    let passes_on_base =
        place.and_then(|place| on_base?.get(place)).is_some_and(|it| it.status == Status::Passed);
    let is_same_cause = scenario
        .base
        .as_ref()
        .is_some_and(|base| !base.scenario.error.as_deref().is_some_and(is_about_naming))
        || lacks_element;
    match scenario.attribution {
        Some(Attribution::Regression | Attribution::AlreadyBroken)
            if lacks_element && !(is_expectation && passes_on_base) =>
        {
            Err("Its case cannot find an element, which may be the case's own fault.")
        }
        Some(Attribution::Regression) => Ok(scenario),
        Some(Attribution::AlreadyBroken) if scenario.fails_as_on_base() && is_same_cause => {
            Err("Its case fails the same way on the base.")
        }
        Some(Attribution::AlreadyBroken) if passes_on_base => {
            scenario.attribute(
                Attribution::Regression,
                "It keeps failing here, and that step passes on the base.",
            );
            Ok(scenario)
        }
        Some(Attribution::AlreadyBroken) if is_expectation => {
            scenario.attribute(Attribution::New, "It keeps failing here. On the base it stops earlier, or does not find that element.");
            Ok(scenario)
        }
        _ => Err("Its case fails, but the base does not show whose fault that is."),
    }
}

/// Scenarios as a run, so that they are stored and shown like any other.
pub fn evidence_of(outline: &Outline, status: Status, scenarios: Vec<ScenarioResult>) -> RunResult {
    let duration_ms =
        scenarios.iter().flat_map(ScenarioResult::attempts).map(|it| it.duration_ms).sum();
    RunResult { scenarios, duration_ms, ..outline.untested(status, "") }
}

fn first_line(cause: &str) -> String {
    shorten(cause.lines().next().unwrap_or_default(), 300)
}
