//! `proofrun check`.

use std::path::PathBuf;

use proofrun_spec::{Diagnostic, counted};

use crate::exit::{Exit, Problem};
use crate::output::say;
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Cases, or folders of cases [default: the whole tests folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    model: crate::model::Arguments,
}

pub(crate) fn check(arguments: &Arguments) -> Result<Exit, Problem> {
    let has_model = arguments.model.model().map_err(Problem::BadInput)?.is_some();
    let Project { suite, paths, .. } = Project::load(&arguments.paths)?.for_model(has_model);
    let diagnostics = if paths.is_empty() { suite.check() } else { suite.check_paths(&paths) };
    if diagnostics.iter().any(Diagnostic::is_error) {
        return Err(Problem::Mistakes(diagnostics));
    }
    for warning in &diagnostics {
        eprintln!(
            "{}\n",
            crate::secrets::for_engine().mask(&warning.render(console::colors_enabled_stderr()))
        );
    }
    let files = suite.count_files(&paths).map_err(Problem::BadInput)?;
    say(&format!("No mistakes in {}.", counted(files, "file")));
    Ok(Exit::Passed)
}
