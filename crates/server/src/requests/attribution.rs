//! Asks the base about the scenarios that have failed twice.

use anyhow::{Context, Result};
use proofrun_github::Sha;
use proofrun_pipeline::{ON_PRODUCTION, attribute, attribute_new, leave_unattributed};
use proofrun_sandbox::Error;
use proofrun_spec::results::RunResult;
use proofrun_spec::{Platform, Suite};

use super::execute::Task;

const NO_BASE: &str = "There is no build of the base branch to try it on. The key \"base\" in proofrun.yml names an environment that runs one.";

impl Task<'_> {
    /// The verdict stands whatever becomes of this.
    pub(super) async fn attribute(&self, suite: &Suite, result: &mut RunResult) {
        if result.suspects().is_empty() {
            return;
        }
        let reason = match self.cancel.run_until_cancelled(self.ask_base(suite, result)).await {
            Some(Ok(reason)) => reason,
            Some(Err(error)) => {
                tracing::warn!(run = %self.run.id, "the base could not be asked: {error:#}");
                "The base could not be asked. The server's log has the cause.".to_owned()
            }
            None => "The run was cancelled before the base had answered.".to_owned(),
        };
        leave_unattributed(result, &reason);
    }

    /// `None` for a commit that is itself on the base branch.
    pub(super) async fn merge_base(&self) -> Result<Option<Sha>> {
        let (head, base) = (&self.commission.revision.commit, &self.commission.sources.base);
        let Some(base) = base else { return Ok(None) };
        let found =
            self.services.repository(&self.request.project)?.merge_base(&base.tip, head).await?;
        Ok(Some(found).filter(|commit| commit != head))
    }

    /// Gives the reason for any failure that it leaves without an attribution.
    async fn ask_base(&self, suite: &Suite, result: &mut RunResult) -> Result<String> {
        let (services, project, head) =
            (self.services, &self.request.project, &self.run.subject.outline);
        if suite.touches_production(&head.aim) {
            return Ok(ON_PRODUCTION.to_owned());
        }
        let is_built_here = head.aim.is_sandbox
            || head.aim.has_only_apps()
                && result
                    .suspects()
                    .iter()
                    .all(|&it| result.scenarios[it].platform == Platform::Linux);
        // An environment runs the tip of its branch.
        let (commit, aim) = match is_built_here {
            true => (self.merge_base().await?, Some(head.aim.clone())),
            false => (
                self.commission.sources.base.as_ref().map(|base| base.tip.clone()),
                suite.base_aim().filter(|base| base.key() != head.aim.key()),
            ),
        };
        let Some(commit) = commit else {
            return Ok("The commit is on the base branch.".to_owned());
        };
        let sources =
            self.commission.sources.clone().with_cases_at(services, project, &commit).await?;
        let base_suite = sources.suite(&services.store, project, None).await?;
        let outline = base_suite.counterpart(head, aim.clone().unwrap_or(head.aim.clone()));
        attribute_new(result, outline.as_ref().map_or(&[], |it| &it.scenarios));
        let Some(outline) = outline.filter(|_| aim.is_some() && !result.suspects().is_empty())
        else {
            return Ok(NO_BASE.to_owned());
        };
        let Ok(plan) = base_suite.plan(&outline) else {
            return Ok("The case has a mistake on the base.".to_owned());
        };
        let mut app = None;
        if head.aim.is_sandbox {
            match self.base_sandbox(suite.config().app().context("a sandbox has no app")?).await? {
                Ok(started) => app = Some(started),
                Err(Error::DidNotStart(_)) => {
                    return Ok("The app does not start on the base.".to_owned());
                }
                Err(Error::Unavailable(cause)) => return Ok(cause.clone()),
            }
        }
        let mut base =
            self.play(plan.narrowed_to_suspects_of(result), &outline, &commit, app).await?;
        if is_built_here {
            base.target = format!("commit {}", commit.short());
        }
        attribute(result, &base);
        Ok("The base could not be tested.".to_owned())
    }
}
