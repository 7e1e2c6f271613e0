//! One stored run, from its files to its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use proofrun_engine::{Observer, Runner, Secrets};
use proofrun_guard::Proxy;
use proofrun_spec::results::{RunResult, ScenarioResult, Status};
use proofrun_spec::{Choice, Selector};
use tokio_util::sync::CancellationToken;

use super::assets::Assets;
use crate::Services;
use crate::ids::RunId;
use crate::jobs::Job;
use crate::store::{Content, Lease, Run};

/// Progress within this time goes out as one edit, since GitHub limits how many we may make.
const PROGRESS_DELAY: Duration = Duration::from_secs(2);

/// A run that was cut off starts again from its first scenario.
pub(crate) async fn execute(services: &Services, id: &RunId, lease: &Lease) -> Result<()> {
    let store = &services.store;
    let run = store.run(id).await?;
    if run.result.is_some() {
        return Ok(());
    }
    let request = store.request(&run.request).await?;
    let Content::Tests(commission) = &request.content else { bail!("{} has no runs", request.id) };
    let suite = commission.sources.suite(store, &request.project, Some(&run.subject.file)).await?;
    let choice = Choice {
        selectors: vec![Selector::Path(run.subject.file.clone())],
        targets: vec![run.subject.target.clone()],
    };
    let plan = suite
        .choose(&choice)
        .ok()
        .and_then(|mut plans| plans.pop())
        .context("the stored case is no longer valid")?;

    let mut change = store.begin().await?;
    change.start_run(id).await?;
    change.enqueue_after(&Job::Publish { request: request.id.clone() }, PROGRESS_DELAY).await?;
    change.commit().await?;

    let runner = Runner {
        driver: &*services.browser(),
        // The server's own environment is never a source: any pull request could read it.
        secrets: &Secrets::new([], |_| {
            "A server hands no secrets to a case, so run this one on the command line.".to_owned()
        }),
        observer: &Archive { services, run: id },
        proxy: Some(Arc::new(Proxy::start(services.allowed_targets.clone()).await?)),
        workers: &services.workers,
        cancel: CancellationToken::new(),
        files: &Assets { services, project: &request.project, commit: &commission.commit },
        retries: 0,
        updates_screenshots: false,
        evidence: services.evidence_level,
    };
    finish(services, &run, &runner.run(&[plan]).await[0], lease).await
}

pub(crate) async fn leave_unexecuted(services: &Services, id: &RunId, lease: &Lease) -> Result<()> {
    let run = services.store.run(id).await?;
    let subject = &run.subject;
    let cause = "The server could not finish this run in several tries. Its log has the cause.";
    let scenarios = subject
        .platforms
        .iter()
        .map(|&platform| ScenarioResult::untested(&subject.case, platform, cause))
        .collect();
    let result = RunResult {
        case: subject.case.clone(),
        file: subject.file.clone(),
        target: subject.target_label.clone(),
        url: String::new(),
        environment: None,
        status: Status::Errored,
        duration_ms: 0,
        scenarios,
        assurance: None,
    };
    finish(services, &run, &result, lease).await
}

async fn finish(services: &Services, run: &Run, result: &RunResult, lease: &Lease) -> Result<()> {
    let mut change = services.store.begin().await?;
    change.require(lease).await?;
    let is_last = change.finish_run(run, result).await?;
    change
        .enqueue_after(
            &Job::Publish { request: run.request.clone() },
            if is_last { Duration::ZERO } else { PROGRESS_DELAY },
        )
        .await?;
    change.commit().await?;
    tracing::info!(request = %run.request, run = %run.id, "a run has {}", result.status);
    Ok(())
}

struct Archive<'a> {
    services: &'a Services,
    run: &'a RunId,
}

#[async_trait]
impl Observer for Archive<'_> {
    async fn keep(&self, name: &str, content: Vec<u8>) -> bool {
        let stored = self.services.evidence.put(self.run, name, content).await;
        // The verdict stands without its evidence.
        stored
            .inspect_err(
                |error| tracing::error!(run = %self.run, "cannot store evidence: {error:#}"),
            )
            .is_ok()
    }
}
