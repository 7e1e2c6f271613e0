//! `proofrun run`.

mod engine;
mod folder;
mod progress;

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Context;
use folder::Folder;

use progress::Progress;

use proofrun_report::terminal;
use proofrun_spec::results::{RunResult, Status};
use proofrun_spec::{Choice, Refusal, RunPlan, Selector, TargetChoice, counted, list};

use crate::exit::{Exit, Problem};
use crate::project::Project;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Cases, or folders of cases [default: the default in proofrun.yml, or else every case]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The address of the app
    #[arg(long)]
    url: Option<String>,
    /// An environment in proofrun.yml. With --url, it lends only its variables
    #[arg(long, value_name = "NAME")]
    env: Option<String>,
    /// A plan in proofrun.yml; may be repeated
    #[arg(long, value_name = "NAME")]
    plan: Vec<String>,

    /// Where the run's page goes [default: .proofrun/last-run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Also write the results to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    #[command(flatten)]
    engine: engine::Arguments,
}

pub(crate) async fn run(arguments: &Arguments) -> Result<Exit, Problem> {
    let write_json = |runs: &[RunResult], error: Option<&str>| match &arguments.json {
        Some(file) => folder::write(file, proofrun_report::json(runs, error).as_bytes()),
        None => Ok(()),
    };
    // However this ends, the file never keeps the verdict of an earlier run.
    write_json(&[], Some("the run did not finish"))
        .map_err(|error| Problem::BadInput(format!("{error:#}")))?;
    match run_cases(arguments).await {
        Ok(runs) => {
            write_json(&runs, None)?;
            Ok(Status::of_all(runs.iter().map(|run| run.status)).into())
        }
        Err(problem) => {
            write_json(&[], Some(&problem.render(false)))?;
            Err(problem)
        }
    }
}

async fn run_cases(arguments: &Arguments) -> Result<Vec<RunResult>, Problem> {
    let project = Project::load(&arguments.paths)?;
    let choice = arguments.choice(&project);
    let plans = project.suite.choose(&choice).map_err(|refusal| explain(refusal, &project))?;
    let folder = Folder::prepare(arguments.out.as_deref(), &project.root)
        .map_err(|error| Problem::BadInput(format!("{error:#}; name another folder with --out")))?;
    let files: Vec<String> = plans.iter().map(|plan| plan.file.clone()).collect();
    for warning in
        project.suite.check_paths(&files).iter().filter(|diagnostic| !diagnostic.is_error())
    {
        eprintln!("{}\n", warning.render(console::colors_enabled_stderr()));
    }
    if project.suite.check().iter().any(|diagnostic| diagnostic.is_error()) {
        eprintln!(
            "warning: there are mistakes that this run does not touch; `proofrun check` shows them"
        );
    }

    let started = Instant::now();
    let progress = Progress::start(
        &announcement(&plans, &choice),
        plans.iter().map(|plan| plan.scenarios.len() * plan.platforms.len()).sum(),
        &folder,
    );

    let cancel = crate::signals::on_interrupt().context("cannot listen for Ctrl-C")?;
    let runs = arguments.engine.run(&plans, &project.root, &progress, cancel).await;

    let page = folder.write_results(&runs)?;
    let elapsed = started.elapsed().as_millis().try_into().unwrap_or(u64::MAX);
    progress.finish(&format!("\n{}\nPage: {}", terminal::summary(&runs, elapsed), page.display()));
    Ok(runs)
}

impl Arguments {
    fn choice(&self, project: &Project) -> Choice {
        let paths = project.paths.iter().cloned().map(Selector::Path);
        let mut selectors: Vec<Selector> =
            self.plan.iter().cloned().map(Selector::Plan).chain(paths).collect();
        if selectors.is_empty() && project.suite.default_selector().is_none() {
            selectors.push(Selector::All);
        }
        let target = match (self.url.clone(), self.env.clone()) {
            (Some(url), environment) => Some(TargetChoice::Url { url, environment }),
            (None, environment) => environment.map(TargetChoice::Environment),
        };
        Choice { selectors, targets: target.into_iter().collect() }
    }
}

fn explain(refusal: Refusal, project: &Project) -> Problem {
    Problem::BadInput(match refusal {
        Refusal::Mistakes(diagnostics) => return Problem::Mistakes(diagnostics),
        Refusal::NothingSelected(reason) | Refusal::BadRequest(reason) => reason,
        Refusal::NoDefault => "name a case or a plan".to_owned(),
        Refusal::NoTarget { case } => {
            let environments = match list(project.suite.environment_names(), "or") {
                names if names.is_empty() => String::new(),
                names => format!(", or --env with {names}"),
            };
            format!(
                "the case \"{case}\" has no target; pass --url http://localhost:3000{environments}"
            )
        }
    })
}

fn announcement(plans: &[RunPlan], choice: &Choice) -> String {
    let mut targets: Vec<&str> = plans.iter().map(|plan| plan.target.label.as_str()).collect();
    targets.sort_unstable();
    targets.dedup();
    let source = if choice.selectors.is_empty() {
        " (the default in proofrun.yml; `proofrun run .` runs every case)"
    } else {
        ""
    };
    terminal::printable(&format!(
        "Running {} on {}{source}",
        counted(plans.len(), "case"),
        list(targets, "and")
    ))
}
