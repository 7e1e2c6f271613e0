//! `proofrun review`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use proofrun_agent::{Host, Meter};
use proofrun_engine::Exploration;
use proofrun_pipeline::{Reviewer, evidence_of, has_substance};
use proofrun_report::json::Document;
use proofrun_report::review::{terminal, unlabelled};
use proofrun_spec::results::Status;
use proofrun_spec::review::Review;
use serde_json::{Value, json};

use super::{git, host};
use crate::exit::{Exit, Problem};
use crate::folder::{self, Folder};
use crate::output::say;
use crate::project::Project;
use crate::run::other_folder;
use crate::settings::given;

#[derive(clap::Args)]
#[group(id = "review-settings")]
pub(crate) struct Arguments {
    /// The branch or commit that the change is against [default: the default branch]
    #[arg(long, value_name = "REF")]
    base: Option<String>,
    /// The address of the app without the change [default: it is started from the base]
    #[arg(long, value_name = "URL", env = "PROOFRUN_BASE_URL")]
    base_url: Option<String>,
    #[command(flatten)]
    place: host::Arguments,
    /// Let comparing press controls and fill forms, which changes the data of both apps
    #[arg(long)]
    interact: bool,
    /// How long comparing explores [default: 60]
    #[arg(long, value_name = "SECONDS", value_parser = crate::compare::seconds)]
    budget: Option<Duration>,
    /// Where the page and the findings' cases go [default: .proofrun/last-run]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    json: crate::reports::Json,
    #[command(flatten)]
    model: crate::model::Arguments,
    #[command(flatten)]
    limits: crate::model::Limits,
}

pub(crate) async fn review(arguments: &Arguments) -> Result<Exit, Problem> {
    arguments.json.around("findings", arguments.review()).await
}

impl Arguments {
    async fn review(&self) -> Result<(Exit, Value), Problem> {
        let cancel = crate::signals::on_interrupt().context("cannot listen for Ctrl-C")?;
        let (model, budget) = (
            self.model.model().map_err(Problem::BadInput)?,
            self.limits.budget().map_err(Problem::BadInput)?,
        );
        let (project, secrets) = (Project::load(&[])?, crate::secrets::for_engine());
        let base =
            git::merge_base(&project.root, self.base.as_deref()).map_err(Problem::BadInput)?;
        let changes = git::changes(&project.root, &base).map_err(|cause| anyhow!(cause))?;
        if !changes.iter().any(has_substance) {
            say(
                "There is nothing to review: since the base, at most lock files, generated files and formatting have changed.",
            );
            return Ok((Exit::Passed, json!({ "findings": [] })));
        }
        let folder = Folder::prepare(self.out.as_deref(), &project.root).map_err(other_folder)?;
        let _ = std::fs::remove_dir_all(folder.path.join(folder::FINDINGS));
        let host = self.place.host(&project, (&secrets, &cancel), Some(&folder), true)?.with_base(
            &project,
            given(&self.base_url),
            &base,
        )?;
        let messages = git::messages(&project.root, &base).map_err(|cause| anyhow!(cause))?;
        let reviewer = Reviewer {
            host: &host,
            suite: Arc::new(project.suite.with_drafts(&BTreeMap::new())),
            model: model.as_ref(),
            meter: &Meter::start(budget),
            title: "The working branch",
            description: &messages,
            exploration: Exploration {
                interacts: self.interact,
                budget: self.budget.unwrap_or(project.suite.config().compare_budget()),
            },
        };
        let review = cancel.run_until_cancelled(Box::pin(reviewer.review(changes))).await;
        host.reset().await;
        let review = review.context("the review was cancelled")?;
        let told = terminal(&review).ok_or_else(|| {
            Problem::BadInput(format!("there is no model to read the change, and the app was not run. Set PROOFRUN_MODEL. {}", review.not_run.as_deref().unwrap_or_default()))
        })?;
        say(&format!("\n{told}"));
        let (exit, status) =
            match (review.observed.len() + review.suspected.len(), review.gaps.len()) {
                (0, 0) => (Exit::Passed, Status::Passed),
                (0, _) => (Exit::NotTested, Status::Errored),
                _ => (Exit::Failed, Status::Failed),
            };
        if let Some(aim) = host.head.clone() {
            let mut run = evidence_of(&super::outline("Review", aim), status, review.scenarios());
            (run.target, run.url) = (secrets.mask(&run.target), secrets.mask(&run.url));
            say(&format!(
                "Page: {}",
                folder
                    .write_results(
                        &Document::of_runs(&[run], None),
                        "reviewed on the command line"
                    )?
                    .display()
            ));
        }
        let fields = json!({ "findings": findings(&review, &folder)?, "explored": review.explored, "incomplete": review.gaps, "not_run": review.not_run, "unread": review.unread });
        Ok((exit, fields))
    }
}

/// It saves the case of each that has one.
fn findings(review: &Review, folder: &Folder) -> anyhow::Result<Vec<Value>> {
    let mut all = Vec::new();
    for (number, it) in (1..).zip(&review.observed) {
        let file = folder.path.join(folder::FINDINGS).join(format!("{number}.md"));
        let case = it
            .result
            .source
            .as_ref()
            .map(|text| folder::write(&file, text.as_bytes()).map(|()| file))
            .transpose()?;
        all.push(json!({ "title": unlabelled(&it.title), "label": "observed", "explanation": unlabelled(&it.explanation), "case": case, "error": it.result.error }));
    }
    let suspected = review.suspected.iter().map(|it| {
        json!({ "title": unlabelled(&it.title), "label": "suspected", "explanation": unlabelled(&it.explanation), "case": null, "file": it.file, "line": it.line })
    });
    Ok(all.into_iter().chain(suspected).collect())
}
