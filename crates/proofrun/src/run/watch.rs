//! `proofrun run --watch`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofrun_spec::results::Status;
use proofrun_spec::{CONFIG_FILE, is_case_file, is_passed_over};
use tokio_util::sync::CancellationToken;
use walkdir::WalkDir;

use super::Arguments;
use super::selection::Selection;
use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::project::Project;

const POLL: Duration = Duration::from_millis(200);

/// When each file was last written, and its size.
type Stamps = BTreeMap<PathBuf, (Option<SystemTime>, u64)>;

/// Ends with the verdict that stands: each case counts with its latest run.
pub(super) async fn watch(
    arguments: &Arguments,
    cancel: &CancellationToken,
) -> Result<Exit, Problem> {
    let load = || Project::load(&arguments.selection.paths);
    // No change to a file can mend these.
    let mut places = match arguments.selection.shard().and_then(|_| load()) {
        Ok(project) => places_of(&project),
        Err(problem) => {
            return arguments.run_and_report(Err(problem), cancel).await.map(|_| Exit::BadInput);
        }
    };
    let mut verdicts = BTreeMap::new();
    // What has changed since the last run. Before the first, everything has.
    let mut changed: Option<BTreeSet<PathBuf>> = None;
    loop {
        places = load().map_or(places, |project| places_of(&project));
        let before = stamps(&places);
        let mut selection = arguments.select();
        if let (Ok(selection), Some(changed)) = (&mut selection, &changed) {
            narrow(selection, changed);
        }
        let is_rerun = selection.as_ref().is_ok_and(|selection| selection.is_rerun);
        let outcome = if selection.as_ref().is_ok_and(|selection| selection.plans.is_empty()) {
            say("What changed is not among the selected cases.");
            Ok(Vec::new())
        } else {
            arguments.clear_reports()?;
            arguments.run_and_report(selection, cancel).await
        };
        let exit = match outcome {
            Ok(runs) => {
                if !is_rerun {
                    verdicts.clear();
                }
                verdicts.extend(runs.into_iter().map(|run| (run.file, run.status)));
                changed = Some(BTreeSet::new());
                Status::of_all(verdicts.values().copied()).into()
            }
            Err(problem) => {
                eprintln!("{}", problem.render(console::colors_enabled_stderr()));
                problem.exit()
            }
        };
        if cancel.is_cancelled() {
            return Ok(exit);
        }
        // A run writes reports and baselines, which must not start another. It writes no source.
        let mut known = stamps(&places);
        known.retain(|file, _| !is_source(file));
        known.extend(before.into_iter().filter(|(file, _)| is_source(file)));
        say("\nWatching for changes. Ctrl-C stops.");
        let Some(files) = cancel.run_until_cancelled(next_change(&places, &known)).await else {
            return Ok(exit);
        };
        if let Some(changed) = &mut changed {
            changed.extend(files);
        }
    }
}

/// Keeps only the changed cases, if nothing else changed. Any case may depend on any other file.
fn narrow(selection: &mut Selection, changed: &BTreeSet<PathBuf>) {
    let Project { root, suite, .. } = &selection.project;
    let cases: BTreeSet<PathBuf> = suite.case_files().map(|(file, _)| root.join(file)).collect();
    if changed.is_subset(&cases) {
        selection.plans.retain(|plan| changed.contains(&root.join(&plan.file)));
        selection.notes = vec!["what changed".to_owned()];
        (selection.is_rerun, selection.share) = (true, None);
    }
}

fn places_of(project: &Project) -> Vec<PathBuf> {
    let tests = project.root.join(project.suite.tests_folder());
    let asked_for = project.paths.iter().map(|path| project.root.join(path));
    let outlying = asked_for.filter(|path| !path.starts_with(&tests) && !tests.starts_with(path));
    outlying.chain([project.root.join(CONFIG_FILE), tests.clone()]).collect()
}

/// Waits for the files to rest as well, since an editor may save in several writes.
async fn next_change(places: &[PathBuf], known: &Stamps) -> BTreeSet<PathBuf> {
    let mut last = stamps(places);
    loop {
        tokio::time::sleep(POLL).await;
        let now = stamps(places);
        if now == last && now != *known {
            let files = now.keys().chain(known.keys());
            return files.filter(|file| now.get(*file) != known.get(*file)).cloned().collect();
        }
        last = now;
    }
}

fn stamps(places: &[PathBuf]) -> Stamps {
    let is_watched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_editors_copy = name.ends_with(['~', '#']);
        entry.depth() == 0 || !(is_passed_over(&name) || is_editors_copy)
    };
    places
        .iter()
        .flat_map(|place| {
            WalkDir::new(place).follow_links(true).into_iter().filter_entry(is_watched)
        })
        .flatten()
        .filter_map(|entry| {
            let metadata = entry.metadata().ok().filter(|metadata| metadata.is_file())?;
            Some((entry.into_path(), (metadata.modified().ok(), metadata.len())))
        })
        .collect()
}

fn is_source(file: &Path) -> bool {
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    name == CONFIG_FILE || is_case_file(&name)
}
