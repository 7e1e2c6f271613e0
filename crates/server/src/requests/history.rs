//! All that has been asked and found on one commit, and what its check makes of that.

use anyhow::Result;
use proofrun_github::{Conclusion, Sha};
use proofrun_pipeline::{Record, Shortfall, Standing};
use proofrun_report::request::{Note, Progress, Row, scenario_url};
use proofrun_spec::list;
use proofrun_spec::results::{RunResult, Status};

use crate::Services;
use crate::store::{Commission, Project, Request, Run, Store};

pub(super) struct History {
    /// Oldest first.
    pub requests: Vec<Request>,
    /// In the order in which they finished, with those that have not at the end.
    pub runs: Vec<Run>,
}

/// What a check concludes, with why it is not green where the latest request alone does not show that.
pub(super) struct Verdict {
    pub conclusion: Conclusion,
    pub note: Option<Note>,
}

impl History {
    pub(super) async fn of(store: &Store, project: &Project, commit: &Sha) -> Result<Self> {
        let (requests, mut runs) = (store.requests_on(project, commit).await?, Vec::new());
        for request in &requests {
            runs.extend(store.runs_of(&request.id).await?);
        }
        runs.sort_by_key(|run| run.finished_at.unwrap_or(i64::MAX));
        Ok(Self { requests, runs })
    }

    /// Each has the place of its run.
    pub(super) fn records(&self) -> Vec<Record<'_>> {
        let finished = self.runs.iter().map_while(|run| Some((&run.subject, run.result.as_ref()?)));
        finished
            .map(|(subject, result)| Record {
                outline: &subject.outline,
                result,
                is_configured: subject.is_configured,
                excuses_already_broken: subject.excuses_already_broken,
            })
            .collect()
    }

    /// A mistake in the files stands until the same cases have run, or the settings have changed.
    pub(super) fn standing_mistakes(&self) -> Option<&Commission> {
        let commissions: Vec<&Commission> =
            self.requests.iter().filter_map(Request::commission).collect();
        let is_mended = |broken: &Commission, later: &Commission| {
            let [asked, again] = [broken, later]
                .map(|it| (&it.choice.selectors, &it.choice.tags, it.choice.compares));
            // A rerun names nothing, and nor does a trigger that could not be read.
            let is_same = asked == again && (!asked.0.is_empty() || !asked.1.is_empty() || asked.2);
            !later.sources.has_settings_of(&broken.sources) || is_same && later.mistakes.is_empty()
        };
        let stands = |(place, it): &(usize, &&Commission)| {
            !it.mistakes.is_empty()
                && !commissions[place + 1..].iter().any(|later| is_mended(it, later))
        };
        commissions.iter().enumerate().rfind(stands).map(|(_, commission)| *commission)
    }

    /// `None` while anything is unfinished.
    pub(super) fn verdict(&self, handle: &str, most_runs: usize) -> Option<Verdict> {
        let records = self.records();
        if records.len() < self.runs.len() {
            return None;
        }
        let standing = Standing::of(&records);
        let held_back = |conclusion, reason: String, words: Option<String>| {
            let command = words.map(|words| format!("@{handle} {words}"));
            Some(Verdict { conclusion, note: Some(Note::CheckHeldBack { reason, command }) })
        };
        if let Some(broken) = self.standing_mistakes() {
            let reason = format!(
                "The files have mistakes, which an earlier command has met: {}.",
                broken.command
            );
            return held_back(Conclusion::Failure, reason, None);
        }
        let scenarios = || standing.tallies.iter().flat_map(|it| &it.scenarios);
        let statuses: Vec<Status> = scenarios().map(|it| standing.counted_status(it)).collect();
        let conclusion = match Status::of_all(statuses.iter().copied()) {
            Status::Passed => Conclusion::Success,
            Status::Cancelled => Conclusion::Cancelled,
            Status::TimedOut if !statuses.contains(&Status::Errored) => Conclusion::TimedOut,
            _ => Conclusion::Failure,
        };
        if conclusion != Conclusion::Success {
            let unpassed = standing.tallies.iter().filter(|tally| tally.status() != Status::Passed);
            let names = unpassed.map(|it| {
                format!("{} on {} ({})", it.outline.case, it.outline.aim.label, it.status())
            });
            let reason = format!("These have not passed on this commit: {}.", list(names, "and"));
            return held_back(conclusion, reason, Some("rerun failed".to_owned()));
        }
        let gate = self.requests.last()?.commission()?.gate.as_ref()?;
        let assisted = scenarios()
            .map(|(_, _, it)| it)
            .filter(|it| !it.assistance.is_empty() && !gate.allows_model_help);
        let names: Vec<&str> = assisted.map(|it| it.name.as_str()).take(10).collect();
        if !names.is_empty() {
            let reason = format!(
                "A model has judged, healed or carried out a step in {}. Commit plain steps in its place, or set check.allow_model_help in proofrun.yml.",
                list(names, "and")
            );
            return held_back(Conclusion::ActionRequired, reason, None);
        }
        let requirement = gate.requirement.as_ref();
        match requirement.and_then(|it| standing.shortfall(it, most_runs)) {
            Some(Shortfall { reason, command }) => {
                held_back(Conclusion::ActionRequired, reason, command)
            }
            None => {
                let excused = scenarios().filter(|(_, _, it)| it.status != Status::Passed).count();
                Some(Verdict { conclusion, note: (excused > 0).then_some(Note::Excused(excused)) })
            }
        }
    }

    /// One for each case and target, with the latest result of each of its scenarios.
    pub(super) fn rows(&self, services: &Services) -> Vec<Row> {
        let records = self.records();
        let unfinished = &self.runs[records.len()..];
        let mut rows = Vec::new();
        for tally in Standing::of(&records).tallies {
            let is_again = |run: &Run| {
                let outline = &run.subject.outline;
                outline.file == tally.outline.file
                    && outline.aim.place() == tally.outline.aim.place()
            };
            if unfinished.iter().any(is_again) {
                continue;
            }
            let page = |record: usize| services.evidence_link(&self.runs[record].page_token);
            let telling = tally.scenarios.iter().find(|(_, _, it)| it.status != Status::Passed);
            let result = RunResult {
                status: tally.status(),
                scenarios: tally
                    .scenarios
                    .iter()
                    .map(|&(_, _, scenario)| scenario.clone())
                    .collect(),
                ..records[tally.last_record].result.clone()
            };
            rows.push(Row {
                found_at: row(services, &self.runs[tally.last_record]).found_at,
                page_url: Some(page(telling.map_or(tally.last_record, |(record, ..)| *record))),
                scenario_urls: tally
                    .scenarios
                    .iter()
                    .map(|&(record, place, _)| scenario_url(&page(record), place))
                    .collect(),
                ..Row::of_result(&result)
            });
        }
        rows.extend(unfinished.iter().map(|run| row(services, run)));
        rows.sort_by(|a, b| (&a.case, &a.target).cmp(&(&b.case, &b.target)));
        rows
    }
}

pub(super) fn row(services: &Services, run: &Run) -> Row {
    let outline = &run.subject.outline;
    let progress = match &run.result {
        Some(result) => Progress::Finished(Box::new(result.clone())),
        None if run.has_started => Progress::Running,
        None if outline.aim.url.is_none() => Progress::AwaitingPreview,
        None => Progress::Queued,
    };
    let is_preview = outline
        .aim
        .environment()
        .is_some_and(|name| proofrun_spec::same_name(name, proofrun_spec::PREVIEW));
    Row {
        case: outline.case.clone(),
        target: outline.aim.label.clone(),
        found_at: outline.aim.url.clone().filter(|_| is_preview),
        platforms: outline.platforms.clone(),
        page_url: Some(services.evidence_link(&run.page_token)),
        scenario_urls: Vec::new(),
        pictures_url: None,
        progress,
    }
}
