//! One attempt at a scenario, as the page shows it.

use std::sync::LazyLock;

use askama::Template;
use proofrun_spec::evidence::{Message, Part, Request, Severity, StepTrace, Trace, file_name};
use proofrun_spec::results::{ScenarioResult, Status, StepPlace, StepResult};
use proofrun_spec::{counted, shorten};

use crate::duration;

/// Of failed requests, and of console errors, beside the cause.
const MOST_CLUES: usize = 3;

static NO_TRACE: LazyLock<Trace> = LazyLock::new(Trace::default);
static NO_STEP: LazyLock<StepTrace> = LazyLock::new(StepTrace::default);

#[derive(Template)]
#[template(path = "attempt.html", blocks = ["failure", "timeline"])]
pub(super) struct Attempt<'a> {
    result: &'a ScenarioResult,
    trace: &'a Trace,
    anchor: String,
    /// From the page to the evidence folder.
    folder: String,
}

/// What went wrong on the page up to the failure, which is often the real cause.
struct Clue {
    step: usize,
    kind: &'static str,
    text: String,
}

impl<'a> Attempt<'a> {
    pub(super) fn new(
        result: &'a ScenarioResult,
        trace: Option<&'a Trace>,
        anchor: String,
        folder: String,
    ) -> Self {
        Self { result, trace: trace.unwrap_or(&NO_TRACE), anchor, folder }
    }

    /// Results may come from another machine, so a path is followed only into the evidence folder.
    fn link(&self, path: &Option<String>) -> Option<String> {
        Some(format!("{}{}", self.folder, file_name(path.as_deref()?)?))
    }

    fn steps(&self) -> impl Iterator<Item = (&StepResult, &StepTrace)> {
        self.result.steps.iter().zip(self.trace.steps.iter().chain(std::iter::repeat(&*NO_STEP)))
    }

    /// Its number, from 1. A flow's `Run` fails with the step inside it, which is the one meant.
    fn failed_step(&self) -> Option<usize> {
        let place = self.result.failed_step.as_ref()?;
        let index = self
            .result
            .steps
            .iter()
            .position(|step| step.place == *place && step.status != Status::Passed);
        index.map(|index| index + 1)
    }

    /// After the step that reads the same, or else after the last.
    pub(super) fn picture_after(&self, step: &Option<StepPlace>) -> Option<String> {
        let pictured = || self.trace.steps.iter().filter(|it| it.picture.is_some());
        let same = step.as_ref().and_then(|step| {
            let alike = || self.steps().filter(|(own, _)| own.place.text == step.text);
            let found = alike().find(|(own, _)| own.place.line == step.line).or(alike().next());
            found.map(|(_, trace)| trace).filter(|trace| trace.picture.is_some())
        });
        self.link(&same.or(pictured().next_back())?.picture)
    }

    fn clues(&self) -> Vec<Clue> {
        let steps =
            || self.trace.steps.iter().zip(1..).take(self.failed_step().unwrap_or(usize::MAX));
        let mut requests: Vec<Clue> = Vec::new();
        let mut errors: Vec<Clue> = Vec::new();
        for (trace, step) in steps() {
            let failed = trace
                .requests
                .iter()
                .filter(|request| request.has_failed() && !request.url.ends_with("/favicon.ico"));
            requests.extend(failed.map(|request| {
                let text = format!(
                    "{} {} → {}",
                    request.method,
                    shorten(&request.url, 120),
                    outcome(request)
                );
                Clue { step, kind: "Request", text }
            }));
            errors.extend(trace.console.iter().filter(|said| is_error(said)).map(|said| Clue {
                step,
                kind: "Console",
                text: shorten(said.text.lines().next().unwrap_or_default(), 200),
            }));
        }
        let latest = |mut clues: Vec<Clue>| {
            clues.dedup_by(|a, b| a.text == b.text);
            clues.split_off(clues.len().saturating_sub(MOST_CLUES))
        };
        latest(requests).into_iter().chain(latest(errors)).collect()
    }

    /// Where its bar starts and how long it is, in hundredths of the attempt.
    fn bar(&self, step: &StepResult, trace: &StepTrace) -> String {
        let share = |time: u64| 100.0 * time as f64 / self.result.duration_ms.max(1) as f64;
        format!(
            "--from: {:.1}%; --long: {:.1}%",
            share(trace.started_ms.unwrap_or(0)),
            share(step.duration_ms)
        )
    }
}

fn sign(status: &Status) -> &'static str {
    match status {
        Status::Passed => "✓",
        Status::Skipped => "·",
        _ => "✗",
    }
}

fn part_words(part: &Part) -> (&'static str, &'static str) {
    match part {
        Part::Element => ("element", "Matched"),
        Part::Obstacle => ("obstacle", "In the way"),
        Part::Place => ("place", "Looked in"),
    }
}

fn outcome(request: &Request) -> String {
    match (request.status, &request.error) {
        (Some(status), None) => status.to_string(),
        (Some(status), Some(error)) => format!("{status}, {error}"),
        (None, Some(error)) => error.clone(),
        (None, None) => Request::NO_ANSWER.to_owned(),
    }
}

fn is_error(said: &Message) -> bool {
    said.level == Severity::Error
}

fn level(said: &Message) -> &'static str {
    match said.level {
        Severity::Log => "log",
        Severity::Warning => "warning",
        Severity::Error => "error",
    }
}

/// What a step holds, to be seen while it is closed: each with whether it is a problem.
fn badges(trace: &StepTrace) -> Vec<(String, bool)> {
    let failed = trace.requests.iter().filter(|request| request.has_failed()).count();
    let errors = trace.console.iter().filter(|said| is_error(said)).count();
    let counts = [
        (failed, "failed request", true),
        (errors, "error", true),
        (trace.requests.len() - failed, "request", false),
        (trace.console.len() - errors, "message", false),
    ];
    let present = counts.into_iter().filter(|(count, ..)| *count > 0);
    present.map(|(count, noun, is_problem)| (counted(count, noun), is_problem)).collect()
}

fn time(milliseconds: &u64) -> String {
    duration(*milliseconds)
}
