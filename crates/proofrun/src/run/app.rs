//! The user's own app, started for the runs that have no other target.

use std::path::Path;

use proofrun_engine::{Runner, Secrets};
use proofrun_pipeline::Inquest;
use proofrun_sandbox::App;
use proofrun_spec::AppSettings;
use proofrun_spec::results::RunResult;
use tokio_util::sync::CancellationToken;

use super::Selection;
use crate::exit::Problem;
use crate::output::say;

impl Selection {
    /// Points the plans that are on the sandbox at it, if there are any.
    pub(crate) async fn start_app(
        &mut self,
        cancel: &CancellationToken,
    ) -> Result<Option<App>, Problem> {
        let is_needed = self.plans.iter().any(|plan| plan.target.is_sandbox);
        let Some(settings) = self.project.suite.config().app().filter(|_| is_needed) else {
            return Ok(None);
        };
        let app = start_app(settings, &self.project.root, cancel).await?;
        for plan in self.plans.iter_mut().filter(|plan| plan.target.is_sandbox) {
            plan.target.move_to(app.url());
        }
        Ok(Some(app))
    }

    /// For runs during which the app has stopped.
    pub(super) async fn find_culprits(&self, runner: &Runner<'_>, runs: &mut [RunResult]) {
        let Some(settings) = self.project.suite.config().app() else { return };
        let all = self
            .plans
            .iter()
            .zip(&*runs)
            .enumerate()
            .map(|(place, (plan, run))| (place, plan, run));
        let (mut inquest, mut running) =
            (Inquest::open(all.filter(|it| it.1.target.is_sandbox)), None);
        while let Some(mut plan) = inquest.next_plan() {
            let app = match running.take() {
                Some(app) => app,
                None => match start_app(settings, &self.project.root, &runner.cancel).await {
                    Ok(app) => app,
                    Err(_) => break,
                },
            };
            plan.target.move_to(app.url());
            let (mut run, has_stopped) =
                (runner.run(&[plan]).await.remove(0), app.trouble().is_some());
            if !has_stopped {
                running = Some(app);
            } else if let Some(trouble) = stop_app(Some(app), runner.secrets).await {
                run.add_to_causes(&trouble);
            }
            inquest.hear(run, has_stopped);
        }
        stop_app(running, runner.secrets).await;
        inquest.conclude(runs);
    }
}

pub(crate) async fn start_app(
    settings: &AppSettings,
    root: &Path,
    cancel: &CancellationToken,
) -> Result<App, Problem> {
    say("Starting the app");
    App::start_directly(settings, root, cancel)
        .await
        .map_err(|error| Problem::NoApp(error.to_string()))
}

/// Gives the account of its stop, if it had stopped by itself.
pub(crate) async fn stop_app(app: Option<App>, secrets: &Secrets) -> Option<String> {
    let trouble = app.as_ref()?.trouble().map(|text| secrets.mask(&text));
    app?.stop().await;
    trouble
}
