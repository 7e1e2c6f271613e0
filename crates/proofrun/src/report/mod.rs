//! `proofrun report`.

mod merge;

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Context;
use merge::Output;
use proofrun_report::json::Document;
use proofrun_report::terminal;
use proofrun_spec::counted;
use proofrun_spec::evidence::FOLDER;

use crate::exit::{Exit, Problem};
use crate::folder::{Folder, PAGE, RESULTS};
use crate::output::say;
use crate::project::Project;
use crate::reports;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The --out folders of runs, or a folder of such folders; several are merged [default: the last run's]
    #[arg(value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Where the merged page goes [default: .proofrun/last-run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Only say where the page is
    #[arg(long)]
    no_open: bool,
    #[command(flatten)]
    reports: reports::Arguments,
}

/// Merging ends with the verdict, as a run does. Looking at a run is no verdict.
pub(crate) fn report(arguments: &Arguments) -> Result<Exit, Problem> {
    let root = Project::root_of_working_folder()?;
    let outputs = find_folders(&arguments.folders, &root)
        .and_then(|folders| folders.into_iter().map(Output::read).collect::<Result<Vec<_>, _>>());
    // Only now, since a report's file may be one of those that were read.
    arguments.reports.clear().map_err(|error| Problem::BadInput(format!("{error:#}")))?;
    let outcome = outputs.map_err(Problem::BadInput).and_then(|outputs| match &outputs[..] {
        [only] if arguments.out.is_none() && (arguments.folders.is_empty() || only.is_whole()) => {
            arguments.show(&only.results, &only.folder.join(PAGE), true).map(|()| Exit::Passed)
        }
        // It may be all that has come of several, so looking at it must not pass for a merge.
        [only] if arguments.out.is_none() => arguments
            .show(&only.results, &only.folder.join(PAGE), true)
            .and_then(|()| arguments.merge(&outputs, &root)),
        _ => arguments.merge(&outputs, &root),
    });
    if let Err(problem) = &outcome {
        arguments.reports.write(&Document::of_error(&problem.render(false)))?;
    }
    outcome
}

impl Arguments {
    fn merge(&self, outputs: &[Output], root: &Path) -> Result<Exit, Problem> {
        let runs = merge::runs(outputs).map_err(Problem::BadInput)?;
        for output in outputs.iter().filter(|output| output.lacks_evidence()) {
            eprintln!(
                "warning: {} lacks some of its {FOLDER} folder, so the page will too; copy the whole --out folder",
                output.folder.display()
            );
        }
        let other_folder =
            |cause: String| Problem::BadInput(format!("{cause}; name another folder with --out"));
        let out = self.out.clone().unwrap_or_else(|| Folder::usual(root)).canonicalize().ok();
        if let Some(same) =
            outputs.iter().find(|output| out.is_some() && output.folder.canonicalize().ok() == out)
        {
            return Err(other_folder(format!(
                "{} is among what is merged, and would be overwritten",
                same.folder.display()
            )));
        }
        let folder = Folder::prepare(self.out.as_deref(), root)
            .map_err(|error| other_folder(format!("{error:#}")))?;
        for file in outputs.iter().flat_map(|output| {
            output.folder.join(FOLDER).read_dir().into_iter().flatten().flatten()
        }) {
            let name = file.file_name().to_string_lossy().into_owned();
            // Pages are made anew, and a link could lead to any file of this machine.
            if file.file_type().is_ok_and(|kind| kind.is_file()) && !name.ends_with(".html") {
                let content = std::fs::read(file.path())
                    .with_context(|| format!("cannot read {}", file.path().display()))?;
                folder.write_evidence(&name, &content)?;
            }
        }
        let results = Document::of_runs(&runs, None);
        let page = folder
            .write_results(&results, &format!("merged from {}", counted(outputs.len(), "run")))?;
        self.show(&results, &page, std::io::stdout().is_terminal())?;
        Ok(results.status.into())
    }

    fn show(&self, results: &Document<'_>, page: &Path, opens: bool) -> Result<(), Problem> {
        if !page.is_file() {
            return Err(Problem::BadInput(format!(
                "{} is gone; make it anew with --out DIR",
                page.display()
            )));
        }
        self.reports.write(results)?;
        say(&format!("{}\nPage: {}", terminal::summary(&results.runs, None), page.display()));
        if opens && !self.no_open {
            // With no desktop there is nothing to open, and the path has been printed.
            let _ = page.canonicalize().and_then(open::that_detached);
        }
        Ok(())
    }
}

fn find_folders(asked: &[PathBuf], root: &Path) -> Result<Vec<PathBuf>, String> {
    let is_output = |folder: &PathBuf| folder.join(RESULTS).is_file();
    if asked.is_empty() {
        let last = Some(Folder::of_last_run(root)).filter(is_output);
        return Ok(vec![last.ok_or("no run of this project is recorded; start one with `proofrun run`, or name its --out folder")?]);
    }
    let mut folders = Vec::new();
    for path in asked {
        let is_results = path.file_name().is_some_and(|name| name == RESULTS);
        let folder = path.parent().filter(|_| is_results).unwrap_or(path).to_owned();
        let mut found: Vec<PathBuf> = match is_output(&folder) {
            true => vec![folder],
            false => folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.path())
                .filter(is_output)
                .collect(),
        };
        if found.is_empty() {
            return Err(format!(
                "{} holds no {RESULTS}; name a folder that `proofrun run --out` wrote",
                path.display()
            ));
        }
        found.sort();
        folders.extend(found);
    }
    Ok(folders)
}
