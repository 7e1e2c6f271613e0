//! The files that `--json` and `--junit` name.

use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proofrun_report::json::Document;

use serde_json::{Value, json};

use crate::exit::{Exit, Problem};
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

/// The `--json` of a command that has no other report.
#[derive(clap::Args)]
#[group(id = "json-report")]
pub(crate) struct Json {
    /// Also write the results to this file; `-` is standard output
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Json {
    /// Runs `work` for its status and its list. The file never keeps an earlier verdict.
    pub(crate) async fn around(
        &self,
        list: &str,
        work: impl Future<Output = Result<(Exit, Value), Problem>>,
    ) -> Result<Exit, Problem> {
        let of_error = |error: &str| json!({ "error": error, list: [] });
        match self.json.as_deref() {
            Some(file) if is_standard_output(file) => crate::output::reserve(),
            Some(file) if file.is_file() || file.is_dir() || !file.exists() => self
                .write(Exit::NotTested, of_error(folder::UNFINISHED))
                .map_err(|error| Problem::BadInput(format!("{error:#}")))?,
            _ => {}
        }
        let outcome = work.await;
        match &outcome {
            Ok((exit, fields)) => self.write(*exit, fields.clone())?,
            Err(problem) => self.write(problem.exit(), of_error(&problem.render(false)))?,
        }
        outcome.map(|(exit, _)| exit)
    }

    fn write(&self, exit: Exit, fields: Value) -> Result<()> {
        let status = match exit {
            Exit::Passed => "passed",
            Exit::Failed => "failed",
            Exit::BadInput | Exit::NotTested => "errored",
        };
        let mut document =
            json!({ "version": proofrun_report::json::VERSION, "status": status, "error": null });
        for (name, value) in fields.as_object().into_iter().flatten() {
            document[name] = value.clone();
        }
        let text = format!("{document:#}\n");
        match self.json.as_deref() {
            Some(file) if is_standard_output(file) => {
                Ok(std::io::stdout().write_all(text.as_bytes())?)
            }
            Some(file) => folder::write(file, text.as_bytes()),
            None => Ok(()),
        }
    }
}
