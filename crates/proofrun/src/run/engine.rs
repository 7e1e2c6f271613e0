//! Hands runs to the engine, with what it gets from this machine: a browser, secrets and files.

use std::path::Path;

use proofrun_drivers::Chromium;
use proofrun_engine::{Observer, Runner, Secrets};
use proofrun_spec::RunPlan;
use proofrun_spec::evidence::Level;
use proofrun_spec::results::RunResult;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

use crate::project::Assets;

#[derive(clap::Args)]
#[group(id = "engine")]
pub(crate) struct Arguments {
    #[command(flatten)]
    browser: crate::browser::Arguments,
    /// Try a scenario that did not pass this many more times; a pass is then reported as flaky
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u8,
    /// How much to keep: `full` adds a picture of each step, a film, and a HAR with bodies
    #[arg(long, value_name = "standard|full", default_value = "standard", value_parser = str::parse::<Level>)]
    evidence: Level,
    /// Show the browser's windows
    #[arg(long)]
    headed: bool,
    /// Write the screenshots that steps name, in place of comparing with them
    #[arg(long)]
    update_screenshots: bool,
}

impl Arguments {
    pub(super) async fn run(
        &self,
        plans: &[RunPlan],
        root: &Path,
        secrets: &Secrets,
        observer: &dyn Observer,
        cancel: CancellationToken,
    ) -> Vec<RunResult> {
        let runner = Runner {
            driver: &Chromium::new(self.browser.program()).headed(self.headed),
            secrets,
            observer,
            proxy: None,
            workers: &Semaphore::new(self.browser.workers().get()),
            cancel,
            files: &Assets(root),
            retries: self.retries,
            updates_screenshots: self.update_screenshots,
            evidence: self.evidence,
        };
        runner.run(plans).await
    }
}
