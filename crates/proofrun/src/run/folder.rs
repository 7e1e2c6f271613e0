//! The folder in which a run leaves its page.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result};
use proofrun_report::page::Origin;
use proofrun_spec::results::RunResult;

pub(super) const OWN: &str = ".proofrun";
pub(super) const UNFINISHED: &str = "the run did not finish";
const PAGE: &str = "index.html";
const RESULTS: &str = "results.json";

pub(super) struct Folder {
    path: PathBuf,
    pictures: AtomicUsize,
}

impl Folder {
    pub(super) fn prepare(asked: Option<&Path>, root: &Path) -> Result<Self> {
        let path = match asked {
            Some(path) => path.to_owned(),
            None => make_own(root)?.join("last-run"),
        };
        Self::clear(&path)?;
        write(&path.join(RESULTS), proofrun_report::json(&[], Some(UNFINISHED)).as_bytes())?;
        Ok(Self { path, pictures: AtomicUsize::new(0) })
    }

    /// Clears away an earlier run, and nothing else that the folder may hold.
    pub(super) fn clear(path: &Path) -> Result<()> {
        let is_page = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).contains(proofrun_report::page::SIGNATURE)
        };
        let is_results = |bytes: &[u8]| {
            serde_json::from_slice::<serde_json::Value>(bytes)
                .is_ok_and(|json| json["version"].is_u64() && json["runs"].is_array())
        };
        for (name, is_ours) in [(PAGE, &is_page as &dyn Fn(&[u8]) -> bool), (RESULTS, &is_results)]
        {
            anyhow::ensure!(
                fs::read(path.join(name)).map_or(true, |bytes| bytes.is_empty() || is_ours(&bytes)),
                "{} is not from a run, and would be overwritten",
                path.join(name).display()
            );
        }
        let _ = [PAGE, RESULTS].map(|name| fs::remove_file(path.join(name)));
        (1..)
            .take_while(|&number| fs::remove_file(path.join(picture_name(number))).is_ok())
            .for_each(drop);
        Ok(())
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
