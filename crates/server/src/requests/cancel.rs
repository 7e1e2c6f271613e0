//! Stopping runs, wherever they have got to.

use anyhow::Result;
use proofrun_spec::Outline;
use proofrun_spec::results::Status;

use crate::jobs::Job;
use crate::store::{Change, Request, Run, Store};

/// The runs that are to stop, each with the reason.
#[derive(Default)]
pub(crate) struct Cancellation {
    runs: Vec<(Run, String)>,
    /// What their requests were estimated at.
    pub(super) reserved_credits: f64,
}

impl Cancellation {
    pub(crate) async fn of(
        store: &Store,
        requests: Vec<Request>,
        reason: &str,
        is_meant: impl Fn(&Outline) -> bool,
    ) -> Result<Self> {
        let mut runs = Vec::new();
        for request in &requests {
            runs.extend(store.runs_of(&request.id).await?);
        }
        runs.retain(|run| run.result.is_none() && is_meant(&run.subject.outline));
        Ok(Self {
            runs: runs.into_iter().map(|run| (run, reason.to_owned())).collect(),
            reserved_credits: requests
                .iter()
                .filter_map(Request::commission)
                .map(|it| it.estimated_credits)
                .sum(),
        })
    }

    pub(crate) fn count(&self) -> usize {
        self.runs.len()
    }

    pub(crate) fn join(&mut self, other: Self) {
        self.runs.extend(other.runs);
        self.reserved_credits += other.reserved_credits;
    }

    /// A run that has begun is left to its worker, which keeps the results so far.
    pub(crate) async fn apply(mut self, change: &mut Change) -> Result<()> {
        // Runs are locked first, then requests, then jobs, and one order for all rules out a deadlock.
        self.runs.sort_by(|(a, _), (b, _)| a.id.0.cmp(&b.id.0));
        let mut ended = Vec::new();
        for (run, reason) in self.runs {
            if change.mark_cancelled(&run.id, &reason).await? {
                ended.push((run, reason));
            }
        }
        ended.sort_by(|(a, _), (b, _)| a.request.0.cmp(&b.request.0));
        for (run, reason) in &ended {
            change
                .finish_run(
                    (&run.id, &run.request),
                    &run.subject.outline.untested(Status::Cancelled, reason),
                )
                .await?;
        }
        for (run, _) in ended {
            change.enqueue(&Job::Publish { request: run.request }).await?;
        }
        Ok(())
    }
}
