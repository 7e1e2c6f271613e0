//! What a review has found, and what a turn of a conversation has come to.

use serde::{Deserialize, Serialize};

use crate::findings::Coverage;
use crate::proof::Proof;
use crate::results::ScenarioResult;

/// One file of a diff. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileChange {
    pub path: String,
    /// Such as `added`, `modified`, `removed` or `renamed`.
    pub status: String,
    /// Its hunks. A binary or a huge file has none.
    pub patch: Option<String>,
}

#[derive(Default)]
pub struct Review {
    /// Each has failed in a run, which it holds, with its case and its result on the base.
    pub observed: Vec<Observed>,
    pub suspected: Vec<Suspected>,
    /// The scenarios that were written for the change, and passed.
    pub passed: Vec<ScenarioResult>,
    /// Those that did not pass, and prove nothing.
    pub failed: Vec<ScenarioResult>,
    pub explored: Option<Coverage>,
    /// Whether a model has read the change, and finished.
    pub was_read: bool,
    pub unread: Vec<String>,
    /// Lock files, generated files, and those that were only formatted.
    pub passed_over: Vec<String>,
    /// Why the app was not run, and what would let it.
    pub not_run: Option<String>,
    /// Why it is incomplete, as sentences.
    pub gaps: Vec<String>,
}

pub struct Observed {
    pub title: String,
    /// A model's. What comparing has found has none.
    pub explanation: String,
    pub result: ScenarioResult,
}

pub struct Suspected {
    pub title: String,
    pub explanation: String,
    pub file: String,
    pub line: usize,
    /// Why its case proves nothing, if it had one.
    pub doubt: Option<&'static str>,
}

#[derive(Default)]
pub struct Turn {
    pub ending: Ending,
    pub proposal: Option<Proposal>,
    /// Why its last offer was not taken, if none was.
    pub refusal: Option<String>,
    /// The last result of each scenario that it ran, with its case as `source`.
    pub trials: Vec<ScenarioResult>,
    /// Files in the evidence folder.
    pub pictures: Vec<String>,
}

#[derive(Debug, Default, PartialEq)]
pub enum Ending {
    /// It has nothing to do with testing, and nobody has addressed us.
    #[default]
    Silent,
    /// It asks for what Proofrun does not do.
    Declined,
    /// A model's words.
    Reply(String),
    /// The words of a command, which have yet to pass the usual guards.
    Run(String),
    /// Why it did not finish.
    Halted(String),
}

/// Files that have been checked, and may be saved.
pub struct Proposal {
    pub title: String,
    /// Each a path and a text.
    pub files: Vec<(String, String)>,
    /// How many times each case was run, with one outcome.
    pub runs: usize,
    /// How its cases fail, where they reproduce a bug.
    pub failures: Vec<ScenarioResult>,
    pub proofs: Vec<Proof>,
}

impl Review {
    /// In the order of the evidence page.
    pub fn scenarios(&self) -> Vec<ScenarioResult> {
        self.observed
            .iter()
            .map(|it| &it.result)
            .chain(&self.failed)
            .chain(&self.passed)
            .cloned()
            .collect()
    }
}
