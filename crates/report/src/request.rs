//! The comment and the check of a request.

use proofrun_spec::counted;
use proofrun_spec::results::{Platform, RunResult, ScenarioResult, Status};

use crate::markdown::{MAX_BYTES, append_within, block, code, code_in_cell, text};
use crate::tally;

/// Branch protection knows a check by its name, so this never changes.
pub const CHECK_NAME: &str = "Proofrun QA";

/// The table leaves most of the comment to the causes of failures.
const MAX_TABLE_BYTES: usize = 20_000;

/// Who asked for what, on which commit.
#[derive(Clone, Debug)]
pub struct Header {
    /// The command as it was understood, with the mention.
    pub command: String,
    pub asked_by: String,
    pub short_commit: String,
    /// Markdown of our own, on how the request was read.
    pub note: Option<&'static str>,
}

#[derive(Clone, Debug)]
pub struct Row {
    pub case: String,
    pub target: String,
    pub platforms: Vec<Platform>,
    pub page_url: String,
    pub progress: Progress,
}

#[derive(Clone, Debug)]
pub enum Progress {
    Queued,
    Running,
    Finished(Box<RunResult>),
}

/// How far a whole request has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    Queued,
    Running,
    Finished(Status),
}

/// What the comment and the check say. The check's summary is the comment's body.
#[derive(Clone, Debug)]
pub struct Summary {
    pub stage: Stage,
    pub title: String,
    pub body: String,
}

impl Summary {
    pub fn of_runs(header: &Header, rows: &[Row]) -> Self {
        let statuses: Vec<Status> =
            rows.iter().filter_map(|row| Some(row.result()?.status)).collect();
        let (stage, title) = if statuses.len() == rows.len() {
            (Stage::Finished(Status::of_all(statuses.iter().copied())), tally(statuses, rows.len()))
        } else if rows.iter().all(|row| matches!(row.progress, Progress::Queued)) {
            (Stage::Queued, format!("{} queued", counted(rows.len(), "run")))
        } else {
            (Stage::Running, format!("Running: {}", tally(statuses, rows.len())))
        };

        let mut body = header.render();
        body.push_str("\n| Case | Target | Platforms | Status |\n|---|---|---|---|\n");
        let mut rows: Vec<&Row> = rows.iter().collect();
        if rows.iter().map(|row| row.render().len()).sum::<usize>() + body.len() > MAX_TABLE_BYTES {
            rows.sort_by_key(|row| {
                row.result().is_none_or(|result| result.status == Status::Passed)
            });
        }
        append_within(MAX_TABLE_BYTES, &mut body, rows.iter().map(|row| row.render()), |rest| {
            format!("\nAnd {rest} more, counted in the title.\n")
        });
        let assurance = rows.iter().filter_map(|row| {
            Some(format!(
                "\n{}: {}\n",
                text(&row.case),
                text(&crate::assurance::summary(row.result()?.assurance.as_ref()?))
            ))
        });
        let failures: Vec<String> =
            rows.iter().flat_map(|row| row.failures()).chain(assurance).collect();
        append_within(MAX_BYTES, &mut body, failures.into_iter(), |rest| {
            format!("\nAnd {rest} more on the runs' pages.\n")
        });
        Self { stage, title, body }
    }

    /// For a request that could not start because of the files. Each of `problems` is rendered already.
    pub fn of_mistakes(header: &Header, problems: &[String]) -> Self {
        let mut body = header.render();
        let blocks = problems.iter().map(|problem| format!("\n{}", block(problem)));
        append_within(MAX_BYTES, &mut body, blocks, |rest| format!("\nAnd {rest} more.\n"));
        body.push_str("\n`proofrun check` finds these before a push.\n");
        let title = format!("Nothing ran: {} to mend", counted(problems.len(), "mistake"));
        Self { stage: Stage::Finished(Status::Errored), title, body }
    }

    pub fn comment(&self) -> String {
        let sign = match self.stage {
            Stage::Queued | Stage::Running => "⏳",
            Stage::Finished(status) => sign(status),
        };
        format!("### {sign} {CHECK_NAME} · {}\n\n{}", self.title, self.body)
    }
}

impl Header {
    fn render(&self) -> String {
        let login: String = self
            .asked_by
            .chars()
            .filter(|character| character.is_ascii_alphanumeric() || "-_".contains(*character))
            .collect();
        let line = format!(
            "{} · asked by @{login} · commit {}\n",
            code(&self.command),
            code(&self.short_commit)
        );
        self.note.map_or(line.clone(), |note| crate::reply::with_note(&line, note))
    }
}

impl Row {
    fn result(&self) -> Option<&RunResult> {
        match &self.progress {
            Progress::Finished(result) => Some(&**result),
            Progress::Queued | Progress::Running => None,
        }
    }

    fn render(&self) -> String {
        let status = match &self.progress {
            Progress::Queued => "⏳ queued".to_owned(),
            Progress::Running => "🔄 running".to_owned(),
            Progress::Finished(result) => {
                let RunResult { status, scenarios, .. } = &**result;
                let alike = scenarios.iter().filter(|scenario| scenario.status == *status).count();
                let share =
                    if alike == scenarios.len() { String::new() } else { format!("{alike} of ") };
                format!(
                    "{} {status} ({share}{})",
                    sign(*status),
                    counted(scenarios.len(), "scenario")
                )
            }
        };
        let target = if self.target.contains("://") {
            code_in_cell(&self.target)
        } else {
            text(&self.target)
        };
        let platforms: Vec<&str> = self.platforms.iter().map(|platform| platform.name()).collect();
        format!(
            "| [{}]({}) | {target} | {} | {status} |\n",
            text(&self.case),
            self.page_url,
            platforms.join(", ")
        )
    }

    /// One cause, such as a target that is down, is told once however many scenarios it stopped.
    fn failures(&self) -> Vec<String> {
        let scenarios = self.result().map_or(&[][..], |result| &result.scenarios);
        let failed: Vec<(usize, &ScenarioResult)> = scenarios
            .iter()
            .enumerate()
            .filter(|(_, scenario)| scenario.status != Status::Passed)
            .collect();
        let render = |alike: &[(usize, &ScenarioResult)]| {
            let (index, scenario) = alike[0];
            let others = if alike.len() > 1 {
                format!(" and {} more", alike.len() - 1)
            } else {
                String::new()
            };
            let step = scenario.failed_step.as_ref();
            let place = step
                .map(|step| format!(" at {}", code(&format!("{}:{}", step.file, step.line))))
                .unwrap_or_default();
            let step = step
                .map(|step| format!("{}\n\n", proofrun_spec::shorten(&step.text, 500)))
                .unwrap_or_default();
            format!(
                "\n**[{} › {}]({}#{})**{others} {}{place}\n\n{}",
                text(&self.case),
                text(&scenario.name),
                self.page_url,
                crate::page::anchor(0, index),
                scenario.status,
                block(&format!("{step}{}", scenario.error.as_deref().unwrap_or_default())),
            )
        };
        failed
            .chunk_by(|(_, a), (_, b)| a.error == b.error && a.failed_step == b.failed_step)
            .map(render)
            .collect()
    }
}

fn sign(status: Status) -> &'static str {
    match status {
        Status::Passed => "✅",
        Status::Failed | Status::TimedOut => "❌",
        Status::Errored | Status::Cancelled | Status::Skipped => "⚠️",
    }
}
