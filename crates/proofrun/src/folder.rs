//! The folder in which a run leaves its page, its results and its evidence.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proofrun_report::json::Document;
use proofrun_report::page::{Origin, Page};
use proofrun_spec::evidence::FOLDER;

pub(crate) const OWN: &str = ".proofrun";
pub(crate) const UNFINISHED: &str = "the run did not finish";
pub(crate) const PAGE: &str = "index.html";
pub(crate) const RESULTS: &str = "results.json";
pub(crate) const FINDINGS: &str = "proofrun-findings";
const USUAL: &str = "last-run";
/// Holds the path of the last run's folder.
const POINTER: &str = "last-run.txt";

pub(crate) struct Folder {
    pub path: PathBuf,
}

impl Folder {
    /// It becomes the project's last run, unless the project is read-only.
    pub(crate) fn prepare(asked: Option<&Path>, root: &Path) -> Result<Self> {
        let path = match asked {
            Some(path) => path.to_owned(),
            None => make_own(root)?.join(USUAL),
        };
        Self::clear(&path)?;
        write(&path.join(RESULTS), Document::of_error(UNFINISHED).text().as_bytes())?;
        let place = if asked.is_some() { path.canonicalize()? } else { USUAL.into() };
        let _ = make_own(root)
            .and_then(|own| write(&own.join(POINTER), place.as_os_str().as_encoded_bytes()));
        Ok(Self { path })
    }

    pub(crate) fn usual(root: &Path) -> PathBuf {
        root.join(OWN).join(USUAL)
    }

    pub(crate) fn of_last_run(root: &Path) -> PathBuf {
        let own = root.join(OWN);
        own.join(fs::read_to_string(own.join(POINTER)).unwrap_or_else(|_| USUAL.to_owned()))
    }

    /// Clears away an earlier run, and nothing else that the folder may hold.
    pub(crate) fn clear(path: &Path) -> Result<()> {
        let is_page = |bytes: &[u8]| {
            String::from_utf8_lossy(bytes).contains(proofrun_report::page::SIGNATURE)
        };
        let is_results = |bytes: &[u8]| {
            #[derive(serde::Deserialize)]
            struct Outline {
                #[serde(rename = "version")]
                _version: u32,
                #[serde(rename = "runs")]
                _runs: Vec<serde::de::IgnoredAny>,
            }
            serde_json::from_slice::<Outline>(bytes).is_ok()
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
        let _ = fs::remove_dir_all(path.join(FOLDER));
        Ok(())
    }

    pub(crate) fn write_evidence(&self, name: &str, content: &[u8]) -> Result<()> {
        write(&self.path.join(FOLDER).join(name), content)
    }

    /// Gives the page's path. `how` says how the runs came about.
    pub(crate) fn write_results(&self, results: &Document<'_>, how: &str) -> Result<PathBuf> {
        let runs = &*results.runs;
        let origin = Origin {
            text: format!("{}, {how}", proofrun_spec::counted(runs.len(), "case")),
            ..Origin::default()
        };
        write(&self.path.join(RESULTS), results.text().as_bytes())?;
        let page = self.with_traces(Page::of_runs(runs, &origin));
        for name in page.inner_pages() {
            let inner =
                Page::of_scenario(runs, &origin, &name).context("a page links to no scenario")?;
            self.write_evidence(&name, self.with_traces(inner).to_string().as_bytes())?;
        }
        write(&self.path.join(PAGE), page.to_string().as_bytes())?;
        Ok(self.path.join(PAGE))
    }

    fn with_traces<'a>(&self, mut page: Page<'a>) -> Page<'a> {
        while let Some(name) = page.wanted_trace() {
            page.add_trace(name, &fs::read(self.path.join(FOLDER).join(name)).unwrap_or_default());
        }
        page
    }
}

/// Makes the folder for what runs leave in a project, and keeps it out of git.
pub(crate) fn make_own(root: &Path) -> Result<PathBuf> {
    let own = root.join(OWN);
    write(&own.join(".gitignore"), b"*\n").map(|()| own)
}

pub(crate) fn write(file: &Path, bytes: &[u8]) -> Result<()> {
    let written =
        file.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(file, bytes));
    written.with_context(|| format!("cannot write {}", file.display()))
}
