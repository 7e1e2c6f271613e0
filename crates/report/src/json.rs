//! The JSON of a command-line run.

use std::borrow::Cow;

use proofrun_spec::results::{RunResult, Status};
use serde::{Deserialize, Serialize};

/// It changes only if a reader of the old one would be misled.
pub const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct Document<'a> {
    pub version: u32,
    pub status: Status,
    /// Why there are no runs.
    pub error: Option<Cow<'a, str>>,
    #[serde(default)]
    pub shard: Option<Share>,
    pub runs: Cow<'a, [RunResult]>,
}

/// What it takes to put shards together again, and to know that none is missing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Share {
    pub number: usize,
    pub total: usize,
    /// How many scenarios all the shards have between them.
    pub of_scenarios: usize,
    /// For each of this one's scenarios, its place among those.
    pub places: Vec<usize>,
}

impl<'a> Document<'a> {
    pub fn of_runs(runs: &'a [RunResult], shard: Option<Share>) -> Self {
        let status = Status::of_all(runs.iter().map(|run| run.status));
        Self { version: VERSION, status, error: None, shard, runs: runs.into() }
    }

    pub fn of_error(error: &'a str) -> Self {
        Self { error: Some(error.into()), ..Self::of_runs(&[], None) }
    }

    pub fn text(&self) -> String {
        serde_json::to_string_pretty(self).expect("results hold only text and numbers") + "\n"
    }
}
