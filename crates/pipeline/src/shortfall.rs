//! What the required plan still lacks on a commit, and the command that would supply it.

use std::collections::{BTreeSet, HashSet};

use proofrun_spec::command::restate;
use proofrun_spec::results::{Platform, Status};
use proofrun_spec::{Aim, Choice, RequiredCase, Requirement, Selector, TargetChoice, list};

use crate::standing::{Standing, Tally};

/// Why the check cannot be green yet.
pub struct Shortfall {
    pub reason: String,
    /// With no mention.
    pub command: Option<String>,
}

impl Standing<'_> {
    /// The command stays within `most_runs`.
    pub fn shortfall(&self, requirement: &Requirement, most_runs: usize) -> Option<Shortfall> {
        if let Some(obstacle) = &requirement.obstacle {
            return Some(Shortfall { reason: obstacle.clone(), command: None });
        }
        let mut aims: Vec<&Aim> = self.tallies.iter().map(|tally| &tally.outline.aim).collect();
        aims.sort_by_key(|aim| aim.place());
        aims.dedup_by_key(|aim| aim.place());
        let lacking_on = |aim: Option<&Aim>| -> Vec<&RequiredCase> {
            let has_run = |case: &RequiredCase| {
                let usual = case.usual_target.clone().map(|key| (key, None));
                aim.map(Aim::place)
                    .into_iter()
                    .chain(usual)
                    .any(|place| self.has_run_whole(case, &place))
            };
            requirement.cases.iter().filter(|case| !has_run(case)).collect()
        };
        let candidates = [None].into_iter().chain(aims.into_iter().map(Some));
        let (best, lacking) =
            candidates.map(|aim| (aim, lacking_on(aim))).min_by_key(|(_, it)| it.len())?;
        if lacking.is_empty() {
            return None;
        }

        // Production is never put into anyone's mouth.
        let begun_on = best
            .filter(|aim| !aim.is_production)
            .and_then(|aim| aim.host.as_deref().or(aim.environment()));
        let environment = begun_on.or(requirement.environment.as_deref());
        let selectors = match requirement.cases.len() <= most_runs {
            true => Vec::from_iter(requirement.selector.clone()),
            false => lacking
                .iter()
                .take(most_runs)
                .map(|case| Selector::Case(case.name.clone()))
                .collect(),
        };
        let targets =
            Vec::from_iter(environment.map(|name| TargetChoice::Environment(name.to_owned())));
        Some(Shortfall {
            reason: format!(
                "What the default branch requires has not run whole on one configured target.{} Still to run: {}.",
                self.uncounted_environments().unwrap_or_default(),
                list(lacking.iter().map(|case| &case.name), "and")
            ),
            command: Some(restate(&Choice { selectors, targets, ..Choice::default() })),
        })
    }

    fn uncounted_environments(&self) -> Option<String> {
        let uncounted = self.records.iter().filter(|record| !record.is_configured);
        let names: BTreeSet<&str> =
            uncounted.filter_map(|record| record.outline.aim.environment()).collect();
        (!names.is_empty()).then(|| format!(
            " Runs on {} count once the base branch has the default branch's settings for them.", list(names, "and")
        ))
    }

    fn has_run_whole(&self, case: &RequiredCase, place: &(String, Option<&str>)) -> bool {
        let is_meant = |tally: &&Tally<'_>| {
            tally.outline.file == case.file && tally.outline.aim.place() == *place
        };
        let counted = self.tallies.iter().filter(is_meant).flat_map(|tally| &tally.scenarios);
        let counted = counted.filter(|(record, _, it)| {
            self.records[*record].is_configured && it.status != Status::Cancelled
        });
        let done: HashSet<_> = counted.map(|(_, _, it)| (&it.name, it.platform)).collect();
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
