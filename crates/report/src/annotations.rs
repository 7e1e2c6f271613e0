//! Marks for the lines of the steps that failed.

use std::collections::HashSet;

use proofrun_spec::results::{Attribution, RunResult, Status};
use proofrun_spec::shorten;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub file: String,
    pub line: usize,
    pub title: String,
    pub message: String,
}

/// One for each line, target and cause, however many scenarios met it.
pub fn of_runs<'a>(runs: impl IntoIterator<Item = &'a RunResult>) -> Vec<Annotation> {
    let (mut seen, mut annotations) = (HashSet::new(), Vec::new());
    for run in runs {
        for scenario in run
            .scenarios
            .iter()
            .filter(|it| !matches!(it.status, Status::Passed | Status::Cancelled))
        {
            let Some(step) = scenario.failed_step.as_ref().filter(|it| !it.file.is_empty()) else {
                continue;
            };
            if seen.insert((&step.file, step.line, &run.target, &scenario.error)) {
                let title = format!(
                    "{} › {} {} on {}",
                    run.case, scenario.name, scenario.status, run.target
                );
                let mut message = shorten(scenario.error.as_deref().unwrap_or(&step.text), 2_000);
                let origin = crate::attribution_text(scenario)
                    .filter(|_| scenario.attribution != Some(Attribution::Unknown));
                message.extend(origin.map(|origin| format!("\n\n{origin}")));
                annotations.push(Annotation {
                    file: step.file.clone(),
                    line: step.line,
                    title: shorten(&title, 250),
                    message,
                });
            }
        }
    }
    annotations
}
