//! Makes a request's comment and check say what the database says.
//!
//! This is the only code that writes to GitHub, and the queue gives one worker at a time a
//! request. So it can stop anywhere, and the next try still ends with one comment and one check.

use std::time::Duration;

use anyhow::Result;
use chrono::{TimeDelta, Utc};
use proofrun_github::{CheckRun, CheckState, Conclusion, Error, Repository, Sha};
use proofrun_report::reply;
use proofrun_report::request::{CHECK_NAME, Header, Progress, Row, Stage, Summary};
use proofrun_spec::results::Status;

use super::pages;
use crate::Services;
use crate::ids::RequestId;
use crate::jobs::{Job, Unconfirmed};
use crate::store::{Commission, Content, Posting, Published, Request, Run, Store};

pub(crate) async fn publish(services: &Services, id: &RequestId) -> Result<()> {
    let store = &services.store;
    let request = store.request(id).await?;
    let repository = services
        .github()?
        .app
        .repository(request.project.installation, request.project.repository.clone());
    let commission = match &request.content {
        Content::Tests(commission) => commission,
        Content::Refusal { body } | Content::Reply { body } => {
            let body = body.clone();
            return Publisher { store, repository, request }.comment(&body).await;
        }
    };

    let runs = store.runs_of(id).await?;
    let rows: Vec<Row> = runs.iter().map(|run| row(services, run)).collect();
    let summary = summarize(&request, commission, &rows);
    let has_failed = |row: &&Row| matches!(&row.progress, Progress::Finished(result) if result.status != Status::Passed);
    let details_url = rows.iter().find(has_failed).or(rows.first()).map(|row| row.page_url.clone());
    let commit = commission.commit.clone();

    // Neither waits on the other's fault: a locked thread must not leave the check unfinished.
    let mut publisher = Publisher { store, repository, request };
    let commented = publisher.comment(&summary.comment()).await;
    let checked = publisher.check(&commit, &summary, details_url).await;
    if summary.stage == Stage::Queued && checked.is_ok() {
        let mut change = store.begin().await?;
        for run in runs {
            change.hasten(&Job::Execute { run: run.id }).await?;
        }
        change.commit().await?;
    }
    commented.and(checked)
}

fn row(services: &Services, run: &Run) -> Row {
    let progress = match &run.result {
        Some(result) => Progress::Finished(Box::new(result.clone())),
        None if run.has_started => Progress::Running,
        None => Progress::Queued,
    };
    let subject = &run.subject;
    Row {
        case: subject.case.clone(),
        target: subject.target_label.clone(),
        platforms: subject.platforms.clone(),
        page_url: pages::address(services, run),
        progress,
    }
}

fn summarize(request: &Request, commission: &Commission, rows: &[Row]) -> Summary {
    let header = Header {
        command: commission.command.clone(),
        asked_by: request.asked_by.clone(),
        short_commit: commission.commit.short().to_owned(),
        note: commission.sources.config_is_unmerged.then_some(reply::UNMERGED_CONFIG),
    };
    if commission.mistakes.is_empty() {
        Summary::of_runs(&header, rows)
    } else {
        Summary::of_mistakes(&header, &commission.mistakes)
    }
}

/// Not finding what was sent proves that it did not land only once GitHub has given up on it.
fn require_certainty(posting: &Posting) -> Result<(), Unconfirmed> {
    const GITHUB_GIVES_UP_AFTER: TimeDelta = TimeDelta::seconds(11);
    let in_doubt = posting.tried_at.filter(|_| posting.id.is_none());
    match in_doubt
        .and_then(|tried_at| (tried_at + GITHUB_GIVES_UP_AFTER - Utc::now()).to_std().ok())
    {
        Some(wait) => Err(Unconfirmed(wait.min(Duration::from_secs(3)))),
        None => Ok(()),
    }
}

struct Publisher<'a> {
    store: &'a Store,
    repository: Repository,
    request: Request,
}

impl Publisher<'_> {
    async fn comment(&mut self, text: &str) -> Result<()> {
        let marker = format!("<!-- proofrun:{} -->", self.request.id);
        let body = format!("{marker}\n{text}");
        let (thread, posting) = (self.request.thread, &mut self.request.published.comment);
        if posting.shown == body {
            return Ok(());
        }
        if posting.id.is_none() && posting.tried_at.is_some() {
            posting.id = self.repository.find_own_comment(thread, &marker).await?;
            require_certainty(posting)?;
        }
        if let Some(id) = posting.id {
            match self.repository.update_comment(id, &body).await {
                // Someone has deleted it.
                Err(Error::NotFound) => posting.id = None,
                updated => updated?,
            }
        }
        if posting.id.is_none() {
            posting.tried_at = Some(Utc::now());
            self.store.save_published(&self.request).await?;
            let created = self.repository.create_comment(thread, &body).await;
            self.request.published.comment.id =
                Some(self.note_refusal(created, |published| &mut published.comment).await?);
        }
        self.request.published.comment.shown = body;
        self.store.save_published(&self.request).await
    }

    /// A write that GitHub has refused in so many words will not land later.
    async fn note_refusal(
        &mut self,
        created: Result<u64, Error>,
        posting: fn(&mut Published) -> &mut Posting,
    ) -> Result<u64> {
        if created.as_ref().is_err_and(|error| {
            !matches!(error, Error::Unavailable { .. } | Error::Malformed { .. })
        }) {
            posting(&mut self.request.published).tried_at = None;
            self.store.save_published(&self.request).await?;
        }
        Ok(created?)
    }

    /// A check goes through each of its states in turn, however quick its runs were.
    async fn check(
        &mut self,
        commit: &Sha,
        summary: &Summary,
        details_url: Option<String>,
    ) -> Result<()> {
        let external_id = self.request.id.to_string();
        let in_state = |state| CheckRun {
            external_id: external_id.clone(),
            details_url: details_url.clone(),
            state,
            title: summary.title.clone(),
            summary: summary.body.clone(),
        };
        let shown = summary.comment();
        let posting = &mut self.request.published.check;
        if posting.shown == shown {
            return Ok(());
        }
        if posting.id.is_none() && posting.tried_at.is_some() {
            posting.id = self.repository.find_check_run(commit, CHECK_NAME, &external_id).await?;
            require_certainty(posting)?;
        }
        let id = match posting.id {
            Some(id) => id,
            None => {
                posting.tried_at = Some(Utc::now());
                self.store.save_published(&self.request).await?;
                let created = self
                    .repository
                    .create_check_run(commit, CHECK_NAME, &in_state(CheckState::Queued))
                    .await;
                self.note_refusal(created, |published| &mut published.check).await?
            }
        };
        self.request.published.check.id = Some(id);

        let is_due_to_start =
            summary.stage != Stage::Queued && !self.request.published.check_has_started;
        if is_due_to_start || summary.stage == Stage::Running {
            self.repository.update_check_run(id, &in_state(CheckState::InProgress)).await?;
            // A completed check cannot be reopened, so a second try must not pass this way again.
            self.request.published.check_has_started = true;
            self.store.save_published(&self.request).await?;
        }
        if let Stage::Finished(status) = summary.stage {
            let conclusion =
                if status == Status::Passed { Conclusion::Success } else { Conclusion::Failure };
            self.repository
                .update_check_run(id, &in_state(CheckState::Completed(conclusion)))
                .await?;
        }
        self.request.published.check.shown = shown;
        self.store.save_published(&self.request).await
    }
}
