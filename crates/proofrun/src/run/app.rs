//! The user's own app, started for the runs that have no other target.

use proofrun_sandbox::App;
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
        say("Starting the app");
        let starting = App::start_directly(settings, &self.project.root, cancel);
        let app = starting.await.map_err(|error| Problem::NoApp(error.to_string()))?;
        for plan in self.plans.iter_mut().filter(|plan| plan.target.is_sandbox) {
            plan.target.move_to(app.url());
        }
        Ok(Some(app))
    }
}
