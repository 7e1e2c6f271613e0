//! Where a commit stands: the latest result of every scenario, target and platform on it.

use std::collections::HashMap;

use proofrun_spec::results::{Platform, RunResult, ScenarioResult, Status};
use proofrun_spec::{Outline, RequiredCase, Requirement, list};

/// A run that has finished.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub outline: &'a Outline,
    pub result: &'a RunResult,
    /// Whether the default branch or the server vouches for its target.
    pub is_configured: bool,
}

/// One case on one target, over all of its runs.
pub struct Tally<'a> {
    pub outline: &'a Outline,
    /// The place, among the records, of its last run.
    pub last_record: usize,
    /// Each with the place of its record, and its own place in that record's result.
    pub scenarios: Vec<(usize, usize, &'a ScenarioResult)>,
}

pub struct Standing<'a> {
    records: &'a [Record<'a>],
    pub tallies: Vec<Tally<'a>>,
}

impl<'a> Standing<'a> {
    /// `records` are in the order in which they finished.
    pub fn of(records: &'a [Record<'a>]) -> Self {
        let mut tallies: Vec<Tally<'a>> = Vec::new();
        let mut tally_of = HashMap::new();
        let mut place_of: HashMap<(usize, &str, Platform), usize> = HashMap::new();
        for (number, Record { outline, result, .. }) in records.iter().enumerate() {
            let index = *tally_of.entry((&outline.file, outline.aim.key())).or_insert_with(|| {
                tallies.push(Tally { outline, last_record: number, scenarios: Vec::new() });
                tallies.len() - 1
            });
            let tally = &mut tallies[index];
            (tally.outline, tally.last_record) = (outline, number);
            for (own_place, scenario) in result.scenarios.iter().enumerate() {
                let latest = (number, own_place, scenario);
                let place = *place_of
                    .entry((index, &scenario.name, scenario.platform))
                    .or_insert_with(|| {
                        tally.scenarios.push(latest);
                        tally.scenarios.len() - 1
                    });
                // Cancelling a rerun must not make a failure go away.
                if scenario.status != Status::Cancelled
                    || tally.scenarios[place].2.status == Status::Passed
                {
                    tally.scenarios[place] = latest;
                }
            }
        }
        Self { records, tallies }
    }

    /// Why the check cannot be green yet, if it cannot.
    pub fn shortfall(&self, requirement: &Requirement) -> Option<String> {
        if let Some(obstacle) = &requirement.obstacle {
            return Some(obstacle.clone());
        }
        let lacking_on = |target: Option<String>| -> Vec<&str> {
            let has_run = |case: &RequiredCase| {
                target.iter().chain(&case.usual_target).any(|it| self.has_run_whole(case, it))
            };
            requirement
                .cases
                .iter()
                .filter(|case| !has_run(case))
                .map(|case| case.name.as_str())
                .collect()
        };
        let targets = self.tallies.iter().map(|tally| Some(tally.outline.aim.key())).chain([None]);
        let mut targets: Vec<_> = targets.collect();
        targets.sort();
        targets.dedup();
        let lacking =
            targets.into_iter().map(lacking_on).min_by_key(Vec::len).filter(|it| !it.is_empty())?;
        Some(format!(
            "What the default branch requires has not run whole on one configured target. Still to run: {}.",
            list(lacking, "and")
        ))
    }

    fn has_run_whole(&self, case: &RequiredCase, target: &str) -> bool {
        let is_meant = |tally: &&Tally<'_>| {
            tally.outline.file == case.file && tally.outline.aim.key() == target
        };
        let counted = self.tallies.iter().filter(is_meant).flat_map(|tally| &tally.scenarios);
        let counted = counted.filter(|(record, _, it)| {
            self.records[*record].is_configured && it.status != Status::Cancelled
        });
        let done: std::collections::HashSet<_> =
            counted.map(|(_, _, it)| (&it.name, it.platform)).collect();
        // A case with only API steps does the same on `web`.
        let has = |name, platform| {
            done.contains(&(name, platform))
                || platform == Platform::Api && done.contains(&(name, Platform::Web))
        };
        !done.is_empty()
            && case
                .scenarios
                .iter()
                .all(|name| case.platforms.iter().all(|&platform| has(name, platform)))
    }
}

impl Tally<'_> {
    pub fn status(&self) -> Status {
        Status::of_all(self.scenarios.iter().map(|(_, _, scenario)| scenario.status))
    }
}
