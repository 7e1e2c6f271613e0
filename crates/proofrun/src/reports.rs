//! The files that `--json` and `--junit` name.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proofrun_report::json::Document;

use crate::folder;

type Format = fn(&Document<'_>) -> String;

#[derive(clap::Args)]
#[group(id = "reports")]
pub(crate) struct Arguments {
    /// Also write the results to this file; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Also write the results to this file, as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

impl Arguments {
    /// However a run ends, its files never keep the verdict of an earlier one.
    pub(crate) fn clear(&self) -> Result<()> {
        if self.each().any(|(file, _)| is_standard_output(file)) {
            crate::output::reserve();
        }
        // A pipe or a device keeps nothing, and its reader expects one document.
        let keeps = |file: &Path| {
            !is_standard_output(file) && (file.is_file() || file.is_dir() || !file.exists())
        };
        self.write_those(keeps, &Document::of_error(folder::UNFINISHED))
    }

    pub(crate) fn write(&self, results: &Document<'_>) -> Result<()> {
        self.write_those(|_| true, results)
    }

    fn write_those(&self, is_meant: impl Fn(&Path) -> bool, results: &Document<'_>) -> Result<()> {
        let write = |(file, format): (&Path, Format)| match is_standard_output(file) {
            true => std::io::stdout()
                .write_all(format(results).as_bytes())
                .context("cannot write to standard output"),
            false => folder::write(file, format(results).as_bytes()),
        };
        // Each is written even if the other cannot be.
        let outcomes: Vec<_> = self.each().filter(|(file, _)| is_meant(file)).map(write).collect();
        outcomes.into_iter().collect()
    }

    fn each(&self) -> impl Iterator<Item = (&Path, Format)> {
        let formats: [(_, Format); 2] = [
            (&self.json, |results| results.text()),
            (&self.junit, |results| {
                proofrun_report::junit::xml(&results.runs, results.error.as_deref())
            }),
        ];
        formats.into_iter().filter_map(|(file, format)| Some((file.as_deref()?, format)))
    }
}

fn is_standard_output(file: &Path) -> bool {
    file == Path::new("-") || file == Path::new("/dev/stdout")
}
