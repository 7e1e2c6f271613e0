//! Whether scenarios can fail. These types are the JSON of `proofrun prove`.

use serde::Serialize;

use crate::results::StepPlace;

#[derive(Clone, Debug, Serialize)]
pub struct Proof {
    pub case: String,
    pub file: String,
    pub scenario: String,
    pub status: Strength,
    /// Why it is unproved.
    pub reason: Option<String>,
    /// How many faults it was run with.
    pub faults: usize,
    pub gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Strength {
    /// It noticed every fault.
    Proved,
    Weak,
    Unproved,
}

/// A fault with which a scenario still passed.
#[derive(Clone, Debug, Serialize)]
pub struct Gap {
    pub step: StepPlace,
    pub fault: Fault,
    /// As a sentence.
    pub description: String,
    pub suggestion: Option<Suggestion>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    LeftOut,
    RequestFailed,
    Blanked,
}

/// With this step the scenario has passed as it is, and failed with the fault.
#[derive(Clone, Debug, Serialize)]
pub struct Suggestion {
    pub text: String,
    pub after: StepPlace,
}
