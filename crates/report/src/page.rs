//! The page of a run: its steps and, for a failure, the cause and a picture.
//!
//! It is one file with no script, so that it opens from a disk and is safe to serve.

use askama::Template;
use proofrun_spec::results::{RunResult, ScenarioResult, Status, StepResult};

use crate::{duration, tally};

/// What the page may load. A server sends it as a header, and the page holds it too.
pub const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data: file:; base-uri 'none'; form-action 'none'";

/// Stands in every such page, so that one can be told from a page that must not be overwritten.
pub const SIGNATURE: &str = r#"<meta name="generator" content="Proofrun">"#;

/// Where the runs come from, such as a pull request and its commit.
pub struct Origin {
    pub text: String,
    pub url: Option<String>,
}

pub fn finished(runs: &[RunResult], origin: &Origin) -> String {
    let scenarios = runs.iter().enumerate().flat_map(|(number, run)| {
        run.scenarios.iter().enumerate().map(move |(index, result)| Scenario {
            run,
            result,
            anchor: anchor(number, index),
        })
    });
    let (passed, others): (Vec<_>, Vec<_>) =
        scenarios.partition(|scenario| scenario.result.status == Status::Passed);
    let statuses = || others.iter().chain(&passed).map(|scenario| scenario.result.status);
    let page = Page {
        heading: if let [run] = runs { &run.case } else { "Proofrun" },
        status: Status::of_all(statuses()).to_string(),
        summary: format!("Scenarios: {}", tally(statuses(), others.len() + passed.len())),
        origin,
        refreshes: false,
        runs,
        scenarios: others.iter().chain(&passed).collect(),
    };
    page.to_string()
}

/// Stands in until the run has ended, and reloads itself.
pub fn unfinished(case: &str, is_running: bool, origin: &Origin) -> String {
    let status = if is_running { "running" } else { "queued" }.to_owned();
    let summary = "This page shows the result when the run has ended.".to_owned();
    Page {
        heading: case,
        status,
        summary,
        origin,
        refreshes: true,
        runs: &[],
        scenarios: Vec::new(),
    }
    .to_string()
}

pub(crate) fn anchor(run: usize, scenario: usize) -> String {
    format!("scenario-{}-{}", run + 1, scenario + 1)
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    heading: &'a str,
    status: String,
    summary: String,
    origin: &'a Origin,
    refreshes: bool,
    runs: &'a [RunResult],
    /// Those that did not pass come first.
    scenarios: Vec<&'a Scenario<'a>>,
}

struct Scenario<'a> {
    run: &'a RunResult,
    result: &'a ScenarioResult,
    anchor: String,
}

impl Scenario<'_> {
    fn time(&self) -> String {
        duration(self.result.duration_ms)
    }

    fn time_of(&self, step: &StepResult) -> String {
        if step.status == Status::Skipped {
            "not run".to_owned()
        } else {
            duration(step.duration_ms)
        }
    }

    fn sign_of(&self, step: &StepResult) -> &'static str {
        match step.status {
            Status::Passed => "✓",
            Status::Skipped => "·",
            _ => "✗",
        }
    }
}
