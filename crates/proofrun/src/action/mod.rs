//! `proofrun action`: the work of `action.yml`, which hands over its inputs as variables.

mod job;
mod local;
mod remote;

use anyhow::Context;
use job::Job;
use proofrun_github::{Repository, RepositoryRef};
use proofrun_report::annotations::{self, Annotation};
use proofrun_report::request::{Asker, Header, Row, Stage, Summary};
use proofrun_spec::results::Status;
use sha2::{Digest, Sha256};

use crate::exit::{Exit, Problem};
use crate::settings::{given, web_url};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[arg(long, env = "PROOFRUN_ACTION_PLAN")]
    plan: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_ENVIRONMENT")]
    environment: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_URL")]
    url: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_SERVER")]
    server: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_KEY", hide_env_values = true)]
    key: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_TIMEOUT")]
    timeout: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_COMMENT")]
    comment: Option<String>,
    #[arg(long, env = "PROOFRUN_ACTION_TOKEN", hide_env_values = true)]
    token: Option<String>,
    #[command(flatten)]
    engine: crate::run::engine::Arguments,
}

/// What was found, here or on a server.
#[derive(Default)]
struct Findings {
    command: String,
    rows: Vec<Row>,
    /// Why there are no rows.
    mistakes: Vec<String>,
    /// For the mistakes.
    annotations: Vec<Annotation>,
    /// Where the project is in the repository, with a slash after it.
    folder: String,
    outputs: Vec<(&'static str, String)>,
}

pub(crate) async fn action(arguments: &Arguments) -> Result<Exit, Problem> {
    let job = Job::from_environment();
    let cancel = crate::signals::on_interrupt().context("cannot listen for signals")?;
    let is_remote = given(&arguments.server).is_some() || given(&arguments.key).is_some();
    // The app's own words are printed, and the runner must not take them for commands.
    let silence = job.stop_commands();
    let outcome = match is_remote {
        true => remote::run(arguments, &job, &cancel).await,
        false => local::run(arguments, &job, &cancel).await,
    };
    let (findings, exit) = match outcome {
        Ok(findings) => (findings, None),
        Err(problem) => (Findings::of(&problem, arguments), Some(problem.exit())),
    };
    drop(silence);

    let header = Header {
        command: findings.command.clone(),
        asker: Asker::Workflow(job.workflow.clone()),
        short_commit: job.commit.chars().take(7).collect(),
        notes: Vec::new(),
        credits: None,
    };
    let summary = match findings.mistakes.is_empty() {
        true => Summary::of_runs(&header, &findings.rows),
        false => Summary::of_mistakes(&header, &findings.mistakes),
    };
    let Stage::Finished(status) = summary.stage else { unreachable!("every row has its result") };
    let results = || findings.rows.iter().filter_map(Row::result);
    for annotation in annotations::of_runs(results()).iter().chain(&findings.annotations) {
        job.annotate(annotation, &findings.folder);
    }
    if status != Status::Passed {
        job.complain("error", findings.mistakes.first().unwrap_or(&summary.title));
    }
    let scenarios = || results().flat_map(|run| &run.scenarios);
    let passed = scenarios().filter(|scenario| scenario.status == Status::Passed).count();
    let outputs = [
        ("status", serde_json::json!(status).as_str().unwrap_or_default().to_owned()),
        ("passed", passed.to_string()),
        ("failed", (scenarios().count() - passed).to_string()),
    ];
    job.write_outputs(outputs.iter().chain(&findings.outputs))?;
    job.write_summary(&summary.comment())?;
    // A server writes the comment itself.
    if !is_remote && let Err(error) = comment(arguments, &job, &summary).await {
        let cure = "The job needs `pull-requests: write`, which a fork's pull request never has.";
        job.complain("warning", &format!("The comment could not be written. {error:#} {cure}"));
    }
    Ok(exit.unwrap_or(if findings.mistakes.is_empty() { status.into() } else { Exit::BadInput }))
}

impl Findings {
    fn of(problem: &Problem, arguments: &Arguments) -> Self {
        let command = format!("test {}", given(&arguments.plan).unwrap_or("the default"));
        Self { command, mistakes: vec![problem.render(false)], ..Self::default() }
    }
}

/// Each later run of the same step edits the one comment.
async fn comment(arguments: &Arguments, job: &Job, summary: &Summary) -> anyhow::Result<()> {
    let label = given(&arguments.comment).unwrap_or("true");
    let (Some(number), Some(token), false) =
        (job.pull_request, given(&arguments.token), label.eq_ignore_ascii_case("false"))
    else {
        return Ok(());
    };
    let (owner, name) = job.repository.split_once('/').context("GITHUB_REPOSITORY is not set.")?;
    let reference = RepositoryRef { id: 0, owner: owner.to_owned(), name: name.to_owned() };
    let api_url = web_url("GITHUB_API_URL", &job.api_url).map_err(anyhow::Error::msg)?;
    let repository = Repository::with_token(api_url, token.into(), reference)?;
    let step = serde_json::json!([
        job.workflow,
        job.name,
        given(&arguments.plan),
        given(&arguments.environment),
        label
    ]);
    let marker = format!(
        "<!-- proofrun:action:{} -->",
        &hex::encode(Sha256::digest(step.to_string()))[..16]
    );
    let link = job.url().map(|url| format!("\n[The workflow's run]({url})\n")).unwrap_or_default();
    let body = format!("{marker}\n{}{link}", summary.comment());
    Ok(match repository.find_own_comment(number, &marker).await? {
        Some(id) => repository.update_comment(id, &body).await,
        None => repository.create_comment(number, &body).await.map(drop),
    }?)
}
