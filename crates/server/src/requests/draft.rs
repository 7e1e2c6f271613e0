//! A request that has yet to be stored.

use std::time::Duration;

use anyhow::Result;
use proofrun_spec::results::Status;

use super::credits;
use crate::jobs::Job;
use crate::store::{Change, Charge, Request, Subject};

/// Runs wait for their comment and check to appear, but no longer than this.
const HEAD_START: Duration = Duration::from_secs(10);

pub(crate) struct Draft {
    pub request: Request,
    pub runs: Vec<Subject>,
    /// Why the budget has refused it, if it has.
    pub shortage: Option<String>,
}

impl From<Request> for Draft {
    fn from(request: Request) -> Self {
        Self { request, runs: Vec::new(), shortage: None }
    }
}

impl Draft {
    /// Stores it with the jobs that it needs. False if `origin` has asked before.
    pub(crate) async fn submit(&self, change: &mut Change, origin: &str) -> Result<bool> {
        let request = &self.request.id;
        if !change.add_request(&self.request, origin).await? {
            return Ok(false);
        }
        let wait =
            if self.request.checked_commit().is_some() { HEAD_START } else { Duration::ZERO };
        for (position, subject) in self.runs.iter().enumerate() {
            let run = change.add_run(&self.request, position, subject).await?;
            if let Some(reason) = &self.shortage {
                change
                    .finish_run((&run, request), &subject.outline.untested(Status::Errored, reason))
                    .await?;
                continue;
            }
            match subject.outline.aim.url {
                Some(_) => change.enqueue_after(&subject.job(run), wait).await?,
                None => change.enqueue(&Job::FindPreview { request: request.clone() }).await?,
            }
        }
        if let Some(commission) = self.request.commission() {
            let charge = Charge { kind: credits::MODEL, credits: commission.model_credits };
            change.charge(&self.request, &request.0, &charge).await?;
        }
        change.enqueue(&Job::Publish { request: request.clone() }).await?;
        Ok(true)
    }
}
