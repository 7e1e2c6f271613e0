//! The folder in which a run leaves its page.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use proofrun_report::page::Origin;
use proofrun_spec::results::RunResult;

pub(super) const OWN: &str = ".proofrun";
const PAGE: &str = "index.html";
const RESULTS: &str = "results.json";

pub(super) struct Folder {
    path: PathBuf,
    pictures: AtomicUsize,
}

impl Folder {
    /// Clears away an earlier run, and nothing else that the folder may hold.
    pub(super) fn prepare(asked: Option<&Path>, root: &Path) -> Result<Self> {
        let path = match asked {
            Some(path) => path.to_owned(),
            None => make_own(root)?.join("last-run"),
        };
        let is_ours = |page: String| page.contains(proofrun_report::page::SIGNATURE);
        anyhow::ensure!(
            fs::read_to_string(path.join(PAGE)).map_or(true, is_ours),
            "{} has an {PAGE} that is no run's page",
            path.display()
        );
        write(
            &path.join(RESULTS),
            proofrun_report::json(&[], Some("the run did not finish")).as_bytes(),
        )?;
        let _ = fs::remove_file(path.join(PAGE));
        (1..)
            .take_while(|&number| fs::remove_file(path.join(picture_name(number))).is_ok())
            .for_each(drop);
        Ok(Self { path, pictures: AtomicUsize::new(0) })
    }

    /// Gives its path from the page.
    pub(super) fn write_picture(&self, png: &[u8]) -> Result<String> {
        let name = picture_name(self.pictures.fetch_add(1, Ordering::Relaxed) + 1);
        write(&self.path.join(&name), png).map(|()| name)
    }

    /// Gives the page's path.
    pub(super) fn write_results(&self, runs: &[RunResult]) -> Result<PathBuf> {
        let origin = Origin {
            text: format!(
                "{}, run on the command line",
                proofrun_spec::counted(runs.len(), "case")
            ),
            url: None,
        };
        write(&self.path.join(RESULTS), proofrun_report::json(runs, None).as_bytes())?;
        write(&self.path.join(PAGE), proofrun_report::page::finished(runs, &origin).as_bytes())?;
        Ok(self.path.join(PAGE))
    }
}

/// Makes the folder for what runs leave in a project, and keeps it out of git.
pub(super) fn make_own(root: &Path) -> Result<PathBuf> {
    let own = root.join(OWN);
    write(&own.join(".gitignore"), b"*\n").map(|()| own)
}

fn picture_name(number: usize) -> String {
    format!("pictures/failure-{number}.png")
}

pub(super) fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, bytes));
    written.with_context(|| format!("cannot write {}", file.display()))
}
