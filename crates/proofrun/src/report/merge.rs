//! Putting the results of several runs together. A merged pass must not rest on a missing part.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use proofrun_report::json::{Document, Share, VERSION};
use proofrun_spec::list;
use proofrun_spec::results::{AssuranceResult, RunResult, ScenarioResult, Status};

use crate::folder::RESULTS;

/// What one `proofrun run` left.
pub(super) struct Output {
    pub folder: PathBuf,
    pub results: Document<'static>,
}

impl Output {
    pub(super) fn read(folder: PathBuf) -> Result<Self, String> {
        let file = folder.join(RESULTS);
        let unreadable = |cause: &dyn std::error::Error| {
            format!("{} cannot be read ({cause}); run its tests again", file.display())
        };
        let json = std::fs::read(&file).map_err(|error| unreadable(&error))?;
        let results: Document<'static> =
            serde_json::from_slice(&json).map_err(|error| unreadable(&error))?;
        if results.version != VERSION {
            return Err(format!(
                "{} is from a later version of Proofrun; use that one",
                file.display()
            ));
        }
        match &results.error {
            Some(error) => Err(format!(
                "{} holds no results, since {error}; run its tests again",
                folder.display()
            )),
            None => Ok(Self { folder, results }),
        }
    }

    pub(super) fn lacks_evidence(&self) -> bool {
        let scenarios = self.results.runs.iter().flat_map(|run| &run.scenarios);
        let mut files =
            scenarios.flat_map(|scenario| scenario.trace.iter().chain(&scenario.screenshot));
        files.any(|file| !self.folder.join(file).is_file())
    }

    pub(super) fn is_whole(&self) -> bool {
        self.results.shard.as_ref().is_none_or(|share| share.total == 1)
    }
}

/// One run for each case and target, with shards' scenarios in the order of their files.
pub(super) fn runs(outputs: &[Output]) -> Result<Vec<RunResult>, String> {
    let shares: Vec<&Share> =
        outputs.iter().filter_map(|output| output.results.shard.as_ref()).collect();
    require_all(&shares)?;
    let mut scenarios: Vec<(usize, &RunResult, &ScenarioResult)> = Vec::new();
    for Output { results, .. } in outputs {
        let places = results
            .shard
            .iter()
            .flat_map(|share| share.places.iter().copied())
            .chain(std::iter::repeat(usize::MAX));
        let own = results
            .runs
            .iter()
            .flat_map(|run| run.scenarios.iter().map(move |scenario| (run, scenario)));
        scenarios.extend(places.zip(own).map(|(place, (run, scenario))| (place, run, scenario)));
    }
    scenarios.sort_by_key(|(place, ..)| *place);

    let (mut merged, mut places, mut seen) = (Vec::new(), HashMap::new(), HashSet::new());
    for (_, run, scenario) in scenarios {
        if !seen.insert((&run.file, &run.target, &scenario.name, scenario.platform.name())) {
            return Err(format!(
                "\"{}\" of {} is in two of the runs; name each run once",
                scenario.name, run.file
            ));
        }
        let place = *places.entry((&run.file, &run.target)).or_insert_with(|| {
            merged.push(RunResult { scenarios: Vec::new(), assurance: None, ..run.clone() });
            merged.len() - 1
        });
        merged[place].scenarios.push(scenario.clone());
    }
    for part in outputs.iter().flat_map(|output| &*output.results.runs) {
        let Some(run) = places.get(&(&part.file, &part.target)).map(|&place| &mut merged[place])
        else {
            continue;
        };
        run.status = Status::of_all(run.scenarios.iter().map(|scenario| scenario.status));
        run.duration_ms = run.duration_ms.max(part.duration_ms);
        run.assurance =
            run.assurance.take().into_iter().chain(part.assurance.clone()).reduce(joined);
    }
    Ok(merged)
}

fn require_all(shares: &[&Share]) -> Result<(), String> {
    let Some(&&Share { total, of_scenarios, .. }) = shares.first() else { return Ok(()) };
    let mut counts: BTreeMap<usize, usize> = BTreeMap::new();
    shares.iter().for_each(|share| *counts.entry(share.number).or_default() += 1);
    let other_split = "these shards are not of one selection; give each the same files and options, and the same total";
    if shares.iter().any(|share| (share.total, share.of_scenarios) != (total, of_scenarios)) {
        return Err(other_split.to_owned());
    }
    if let Some((number, _)) = counts.iter().find(|(_, count)| **count > 1) {
        return Err(format!("shard {number}/{total} is there twice; name each once"));
    }
    let missing = (1..=total.min(of_scenarios)).filter(|number| !counts.contains_key(number));
    match list(missing.map(|number| format!("{number}/{total}")), "and") {
        missing if !missing.is_empty() => {
            Err(format!("not every shard is here; add the folder of {missing}"))
        }
        _ if shares.iter().flat_map(|share| &share.places).collect::<HashSet<_>>().len()
            != of_scenarios =>
        {
            Err(other_split.to_owned())
        }
        _ => Ok(()),
    }
}

fn joined(mut all: AssuranceResult, part: AssuranceResult) -> AssuranceResult {
    all.covered
        .extend(all.not_covered.extract_if(.., |operation| part.covered.contains(operation)));
    all.violations.extend(part.violations);
    all
}
