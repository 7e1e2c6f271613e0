//! `@proofrun compare`.

use anyhow::{Context, Result};
use proofrun_engine::{Build, Exploration};
use proofrun_sandbox::App;
use proofrun_spec::results::{RunResult, Status};
use proofrun_spec::{Outline, RunPlan, Side, Suite};

use super::execute::Task;

impl Task<'_> {
    /// Only a sandbox is pressed, since nothing there is anyone's data.
    pub(super) async fn compare(
        &self,
        suite: &Suite,
        plan: RunPlan,
        app: Option<&App>,
    ) -> Result<RunResult> {
        let outline = &self.run.subject.outline;
        let compared =
            self.cancel.run_until_cancelled(Box::pin(self.explore(suite, plan, app))).await;
        Ok(match compared.transpose()? {
            Some(Ok(result)) => result,
            Some(Err(cause)) if !self.cancel.is_cancelled() => {
                outline.untested(Status::Errored, &cause)
            }
            _ => outline.untested(Status::Cancelled, ""),
        })
    }

    async fn explore(
        &self,
        suite: &Suite,
        head: RunPlan,
        app: Option<&App>,
    ) -> Result<Result<RunResult, String>> {
        let (outline, commit) = (&self.run.subject.outline, &self.commission.revision.commit);
        let (mut aim, mut base_app) = (outline.aim.clone(), None);
        if aim.is_sandbox {
            match self.base_sandbox(suite.config().app().context("a sandbox has no app")?).await? {
                Ok(started) => base_app = Some(started),
                Err(error) => return Ok(Err(format!("The base could not be tested. {error}"))),
            }
        } else {
            aim = suite.base_aim().context("a comparison has no base")?;
        }
        let base_outline = Outline { aim, ..outline.clone() };
        let Ok(mut base) = suite.plan(&base_outline) else {
            return Ok(Err(
                "The login flow needs a variable that the base's environment lacks.".to_owned()
            ));
        };
        base.side = Some(Side::Base);
        let kits = (
            self.kit(&base, &base_outline.aim, commit, base_app).await?,
            self.kit(&head, &outline.aim, commit, app).await?,
        );
        let (base_kit, head_kit) = match kits {
            (Ok(base), Ok(head)) => (base, head),
            (Err(cause), _) | (_, Err(cause)) => return Ok(Err(cause)),
        };
        let _permit = self.services.workers.acquire().await;
        // Its result could not say that a model had a hand in the login.
        let [base_runner, head_runner] = [&base_kit, &head_kit]
            .map(|kit| proofrun_engine::Runner { assistant: None, ..kit.runner() });
        let exploration = Exploration {
            interacts: outline.aim.is_sandbox,
            budget: suite.config().compare_budget(),
        };
        let builds = (
            Build { runner: &base_runner, plan: &base },
            Build { runner: &head_runner, plan: &head },
        );
        let compared = proofrun_engine::compare(builds.0, builds.1, exploration).await;
        // An app that has stopped shows nothing more, and that must not read as nothing broken.
        let trouble = [app, base_app].into_iter().flatten().find_map(App::trouble);
        Ok(match (compared, trouble) {
            (Ok(comparison), Some(trouble)) if comparison.findings.is_empty() => {
                Err(head_kit.secrets.mask(&trouble))
            }
            (compared, _) => compared.map(|comparison| comparison.into_run(&head.target)),
        })
    }
}
