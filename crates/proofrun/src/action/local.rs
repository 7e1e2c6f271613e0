//! Runs the plan on the job's own runner.

use std::path::Path;

use proofrun_report::annotations::Annotation;
use proofrun_report::request::Row;
use proofrun_spec::command::restate;
use proofrun_spec::{Choice, Refusal, Selector, Situation, TargetChoice};
use tokio_util::sync::CancellationToken;

use super::{Arguments, Findings, Job};
use crate::exit::Problem;
use crate::folder::{Folder, RESULTS};
use crate::project::Project;
use crate::run::{Selection, explain};
use crate::settings::given;

pub(super) async fn run(
    arguments: &Arguments,
    job: &Job,
    cancel: &CancellationToken,
) -> Result<Findings, Problem> {
    let (project, secrets) = (Project::load(&[])?, crate::secrets::for_engine());
    let suite = &project.suite;
    let selector = match given(&arguments.plan) {
        Some(name) => suite.selector_named(name).unwrap_or_else(|| Selector::Plan(name.to_owned())),
        None => suite.default_selector().unwrap_or(Selector::All),
    };
    let target = match (given(&arguments.url), given(&arguments.environment).map(str::to_owned)) {
        (Some(url), environment) => {
            Some(TargetChoice::Url { url: url.trim().to_owned(), environment })
        }
        (None, environment) => environment.map(TargetChoice::Environment),
    };
    let mut findings = Findings {
        // The table shows the target, without any password that it holds.
        command: restate(&Choice { selectors: vec![selector.clone()], ..Choice::default() }),
        folder: folder_in_repository(&project.root),
        ..Findings::default()
    };
    let choice = Choice {
        selectors: vec![selector],
        targets: target.into_iter().collect(),
        ..Choice::default()
    };
    let plans = match suite
        .choose_in(&choice, &Situation { branch: job.branch.clone(), ..Situation::default() })
    {
        Ok(plans) => plans,
        Err(Refusal::Mistakes(mistakes)) => {
            for mistake in mistakes {
                let ((file, line), message) =
                    (mistake.file_and_line(), secrets.mask(&mistake.to_string()));
                let title = "A mistake in the tests".to_owned();
                findings.annotations.push(Annotation {
                    file: file.to_owned(),
                    line,
                    title,
                    message: message.clone(),
                });
                findings.mistakes.push(message);
            }
            return Ok(findings);
        }
        Err(Refusal::NoTarget { case }) => {
            return Err(Problem::BadInput(format!(
                "the case \"{case}\" has no target; give the action a `url` or an `environment`"
            )));
        }
        Err(refusal) => return Err(explain(refusal, &project)),
    };
    let out = Folder::usual(&project.root);
    let mut selection =
        Selection { project, plans, notes: Vec::new(), is_rerun: false, share: None };
    findings.rows = selection
        .run(&arguments.engine, None, None, cancel)
        .await?
        .iter()
        .map(Row::of_result)
        .collect();
    findings.outputs = vec![
        ("evidence", out.display().to_string()),
        ("results", out.join(RESULTS).display().to_string()),
    ];
    Ok(findings)
}

fn folder_in_repository(root: &Path) -> String {
    let top = root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
    let top = top.or_else(|| Path::new(&std::env::var_os("GITHUB_WORKSPACE")?).canonicalize().ok());
    let inner = top.and_then(|top| Some(root.strip_prefix(top).ok()?.display().to_string()));
    inner.filter(|inner| !inner.is_empty()).map(|inner| inner + "/").unwrap_or_default()
}
