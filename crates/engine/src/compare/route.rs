//! How a state was reached.

use proofrun_spec::step::{Action, Command, Step};

use super::moves::Occasion;
use super::scene::Scene;
use super::twin::Both;

/// The way from a fresh session to a state.
#[derive(Clone, Debug, Default)]
pub(super) struct Route {
    pub legs: Vec<Leg>,
    /// Where it ends on the base.
    pub address: String,
    /// How many records each build listed there.
    pub record_count: Both<usize>,
    /// Whether it has only followed links.
    pub is_clean: bool,
    /// What sets its basket apart from one that holds one thing.
    pub basket: Option<Occasion>,
}

#[derive(Clone, Debug)]
pub(super) struct Leg {
    pub steps: Vec<Step>,
    /// The page that it starts on, if any session can go straight there.
    pub start: Option<String>,
    pub has_written: bool,
}

impl Leg {
    pub(super) fn only_loads(&self) -> bool {
        self.steps
            .iter()
            .all(|it| matches!(it.command, Command::Act(Action::GoTo(_) | Action::Reload)))
    }
}

impl Route {
    pub(super) fn cost(&self) -> usize {
        self.legs.len()
    }

    pub(super) fn steps(&self) -> Vec<Step> {
        self.legs.iter().flat_map(|leg| leg.steps.clone()).collect()
    }

    /// A change that is made again may be refused by one build alone, as when its stock has run out.
    pub(super) fn ends_as_before(&self, scenes: &Both<Scene>) -> bool {
        let (then, now) = (self.record_count, scenes.each(|it| it.records().len()));
        !self.has_written() || !then.agree() || now.agree()
    }

    pub(super) fn has_written(&self) -> bool {
        self.legs.iter().any(|leg| leg.has_written)
    }
}
