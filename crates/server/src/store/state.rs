//! How far a request or a run has come.

use anyhow::{Context, Result};
use proofrun_spec::results::Status;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Only `queued` and `running` will change. A comment that asked for no run is `answered` or `rejected`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub(crate) enum State {
    Queued,
    Running,
    Passed,
    Failed,
    Errored,
    TimedOut,
    Cancelled,
    Skipped,
    Answered,
    Rejected,
}

const NAMES: [(State, &str, Option<Status>); 10] = [
    (State::Queued, "queued", None),
    (State::Running, "running", None),
    (State::Passed, "passed", Some(Status::Passed)),
    (State::Failed, "failed", Some(Status::Failed)),
    (State::Errored, "errored", Some(Status::Errored)),
    (State::TimedOut, "timed_out", Some(Status::TimedOut)),
    (State::Cancelled, "cancelled", Some(Status::Cancelled)),
    (State::Skipped, "skipped", Some(Status::Skipped)),
    (State::Answered, "answered", None),
    (State::Rejected, "rejected", None),
];

impl State {
    /// As it is stored.
    pub(crate) fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    pub(super) fn named(name: &str) -> Result<Self> {
        let known = NAMES.iter().find(|(_, own, _)| *own == name);
        known
            .map(|(state, ..)| *state)
            .with_context(|| format!("the store has an unknown status, {name}"))
    }

    pub(crate) fn verdict(self) -> Option<Status> {
        NAMES[self as usize].2
    }

    pub(crate) fn is_unfinished(self) -> bool {
        matches!(self, Self::Queued | Self::Running)
    }

    /// That of a request, from those of its runs.
    pub(crate) fn of_all(runs: &[Self]) -> Self {
        match runs.iter().map(|run| run.verdict()).collect::<Option<Vec<_>>>() {
            Some(verdicts) => Status::of_all(verdicts).into(),
            None if runs == [Self::Answered] => Self::Answered,
            None if runs.iter().all(|run| *run == Self::Queued) => Self::Queued,
            None => Self::Running,
        }
    }
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        let known = NAMES.iter().find(|(.., own)| *own == Some(status));
        known.map_or(Self::Errored, |(state, ..)| *state)
    }
}
