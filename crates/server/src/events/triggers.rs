//! Runs that nobody asks for in words: on a push, and in the merge queue.

use std::time::Duration;

use anyhow::Result;
use proofrun_github::{PullRequest, Sha};
use proofrun_report::reply;
use proofrun_report::request::Asker;

use super::{Occasion, Outcome};
use crate::jobs::Waiting;
use crate::requests::{Cancellation, Desk, OWN_BRANCHES, Sources, is_lasting};
use crate::store::{Content, Project, Request, Revision};

impl Occasion<'_> {
    pub(super) async fn new_head(&self, announced: &PullRequest) -> Result<Outcome> {
        if announced.from_fork {
            return Ok(Outcome::ignored("a fork's pull request waits for a writer's comment"));
        }
        self.wait_for_turn().await?;
        let (project, repository) = self.project().await?;
        let revision = Revision::from(announced);
        if !self.is_asked_for(&project, &revision, &Asker::Push).await? {
            return Ok(Outcome::ignored(
                "`on.pull_request.run` is not set on the base branch, or the account is not signed in",
            ));
        }
        if announced.head_branch.starts_with(OWN_BRANCHES) {
            let at = async |commit| Sources::settings_at(self.services, &project, &commit).await;
            let base = at(repository.branch_head(&announced.base_branch).await?).await?;
            if !at(announced.head_sha.clone()).await?.has_settings_of(&base) {
                return Ok(Outcome::ignored(
                    "a model may have written its proofrun.yml, so it waits for a writer's comment",
                ));
            }
        }
        // Deliveries come in any order, and some come days late.
        let present = repository.pull_request(announced.number).await?;
        let has_moved = !present.open || present.head_sha != announced.head_sha;
        if has_moved && present.updated_at < announced.updated_at && self.is_recent() {
            return Err(Waiting(
                "GitHub's API to catch up with its webhook",
                Duration::from_secs(1),
            )
            .into());
        }
        if has_moved {
            return Ok(Outcome::ignored("the pull request has moved on"));
        }
        let (number, head) = (present.number, &present.head_sha);
        let is_older = |request: &Request| {
            request.asker == Asker::Push
                && request.thread == Some(number)
                && request.checked_commit() != Some(head)
        };
        let cancellation = self
            .cancellation(&format!("Cancelled by a newer push, of {}.", head.short()), is_older)
            .await?;
        let origin = format!("push:{number}:{head}:{}", announced.updated_at.timestamp());
        self.start(&project, revision, (Some(number), Asker::Push), origin, cancellation).await
    }

    pub(super) async fn closing(&self, closed: &PullRequest) -> Result<Outcome> {
        self.wait_for_turn().await?;
        let is_its = |request: &Request| {
            (request.asker == Asker::Push || request.work().is_some_and(|work| work.turn.is_none()))
                && request.thread == Some(closed.number)
        };
        let cancellation =
            self.cancellation("Cancelled, because the pull request was closed.", is_its).await?;
        if cancellation.count() > 0 {
            let present = self.project().await?.1.pull_request(closed.number).await?;
            if present.open && present.updated_at >= closed.updated_at {
                return Ok(Outcome::ignored("the pull request has been reopened"));
            }
        }
        Ok(Outcome { cancellation, ..Outcome::noted("the pull request is closed") })
    }

    pub(super) async fn merge_group(&self, commit: Sha, base_branch: String) -> Result<Outcome> {
        let (project, _) = self.project().await?;
        let origin = format!("merge-queue:{commit}");
        let revision =
            Revision { commit, branch: None, base_branch: Some(base_branch), is_from_fork: false };
        if !self.is_asked_for(&project, &revision, &Asker::MergeQueue).await? {
            return Ok(Outcome::ignored(
                "neither `required` nor `on.pull_request.run` is set on the base branch, or the account is not signed in",
            ));
        }
        self.start(&project, revision, (None, Asker::MergeQueue), origin, Cancellation::default())
            .await
    }

    pub(super) async fn end_of_merge_group(&self, commit: &Sha) -> Result<Outcome> {
        self.wait_for_turn().await?;
        let is_its = |request: &Request| {
            request.checked_commit() == Some(commit) && request.thread.is_none()
        };
        let cancellation =
            self.cancellation("Cancelled, because it has left the merge queue.", is_its).await?;
        Ok(Outcome { cancellation, ..Outcome::noted("it has left the merge queue") })
    }

    /// Most repositories have no trigger, and this finds that out without fetching their cases.
    async fn is_asked_for(
        &self,
        project: &Project,
        revision: &Revision,
        asker: &Asker,
    ) -> Result<bool> {
        let Some(base) = revision.base_branch.as_ref().filter(|_| project.is_signed_in) else {
            return Ok(false);
        };
        let base = match self.services.repository(project)?.branch_head(base).await {
            Err(proofrun_github::Error::NotFound) => return Ok(false),
            head => head?,
        };
        let config = Sources::settings_at(self.services, project, &base)
            .await?
            .config(&self.services.store, project)
            .await?;
        Ok(config.runs_on_push() || *asker == Asker::MergeQueue && config.requires_a_plan())
    }

    async fn start(
        &self,
        project: &Project,
        revision: Revision,
        (thread, asker): (Option<u64>, Asker),
        origin: String,
        cancellation: Cancellation,
    ) -> Result<Outcome> {
        let Some(origin) = self.unanswered(origin, thread).await? else {
            return Ok(Outcome::ignored("it has been answered"));
        };
        let commit = Some(revision.commit.clone());
        let drafting = async {
            let desk = Desk::open(self.services, project, revision, thread, asker.clone())
                .await?
                .for_trigger()
                .in_place_of(&cancellation);
            desk.commission(desk.reader.trigger(asker == Asker::MergeQueue).await).await
        };
        let draft = match drafting.await {
            Err(error) if is_lasting(&error) => {
                let body = reply::could_not_read(&format!("{error:#}"));
                Request::new(
                    project,
                    thread,
                    asker,
                    Content::Rejection { body, commit, is_refusal: false },
                )
                .into()
            }
            draft => draft?,
        };
        Ok(Outcome { cancellation, ..Outcome::answered(draft, origin) })
    }

    pub(super) async fn cancellation(
        &self,
        reason: &str,
        is_meant: impl Fn(&Request) -> bool,
    ) -> Result<Cancellation> {
        let store = &self.services.store;
        let mut requests =
            store.unfinished_requests(self.source.repository.id.cast_signed()).await?;
        requests.retain(is_meant);
        Cancellation::of(store, requests, reason, |_| true).await
    }
}
