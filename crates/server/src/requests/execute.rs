//! One stored run, from its files to its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use proofrun_engine::{Observer, Runner};
use proofrun_guard::Proxy;
use proofrun_spec::results::{RunResult, Status};
use tokio_util::sync::CancellationToken;

use super::assets::Assets;
use super::secrets;
use crate::Services;
use crate::ids::RunId;
use crate::jobs::Job;
use crate::store::{Lease, Project, Run};

/// Whoever cancels may be on another machine, so the database is asked.
const LOOK_FOR_CANCELLATION_EVERY: Duration = Duration::from_millis(500);

/// Progress within this time goes out as one edit, since GitHub limits how many we may make.
const PROGRESS_DELAY: Duration = Duration::from_secs(2);

/// A run that was cut off starts again from its first scenario.
pub(crate) async fn execute(services: &Services, id: &RunId, lease: &Lease) -> Result<()> {
    let store = &services.store;
    let run = store.run(id).await?;
    let (request, outline) = (store.request(&run.request).await?, &run.subject.outline);
    let (project, commission) =
        (&request.project, request.commission().context("a run has no commission")?);
    let mut change = store.begin().await?;
    if !change.start_run(id).await? {
        return Ok(());
    }
    change.enqueue_after(&Job::Publish { request: request.id.clone() }, PROGRESS_DELAY).await?;
    change.commit().await?;

    let finish = async |result| finish(services, project, &run, &result, lease).await;
    if let Some(reason) = &run.cancellation {
        return finish(outline.untested(Status::Cancelled, reason)).await;
    }
    let suite = commission.sources.suite(store, project, Some(&outline.file)).await?;
    let plan = suite.plan(outline).ok().context("the stored case is no longer valid")?;
    let secrets = match secrets::for_run(services, project, commission, &outline.aim, &plan).await?
    {
        Ok(secrets) => secrets,
        Err(cause) => return finish(outline.untested(Status::Errored, &cause)).await,
    };
    let runner = Runner {
        driver: &*services.browser(),
        secrets: &secrets,
        observer: &Archive { services, run: id },
        proxy: Some(Arc::new(Proxy::start(services.rules.addresses.clone()).await?)),
        workers: &services.workers,
        cancel: CancellationToken::new(),
        files: &Assets { services, project, commit: &commission.revision.commit },
        retries: 0,
        updates_screenshots: false,
        evidence: services.evidence_level,
    };
    let plans = [plan];
    let mut running = std::pin::pin!(runner.run(&plans));
    let result = tokio::select! {
        mut results = &mut running => results.remove(0),
        reason = until_cancelled(services, id) => {
            runner.cancel.cancel();
            let mut result = running.await.remove(0);
            let cancelled = result.scenarios.iter_mut().filter(|it| it.status == Status::Cancelled);
            cancelled.for_each(|scenario| scenario.error = Some(reason.clone()));
            result
        }
    };
    finish(result).await
}

async fn until_cancelled(services: &Services, id: &RunId) -> String {
    loop {
        tokio::time::sleep(LOOK_FOR_CANCELLATION_EVERY).await;
        // A database that is down is the lease's to notice.
        if let Ok(Some(reason)) = services.store.cancellation_of(id).await {
            return reason;
        }
    }
}

pub(crate) async fn leave_unexecuted(services: &Services, id: &RunId, lease: &Lease) -> Result<()> {
    let run = services.store.run(id).await?;
    let project = services.store.request(&run.request).await?.project;
    let cause = "The server could not finish this run in several tries. Its log has the cause.";
    finish(services, &project, &run, &run.subject.outline.untested(Status::Errored, cause), lease)
        .await
}

async fn finish(
    services: &Services,
    project: &Project,
    run: &Run,
    result: &RunResult,
    lease: &Lease,
) -> Result<()> {
    let mut change = services.store.begin().await?;
    change.require(lease).await?;
    let wait = if change.finish_run(run, result).await? { Duration::ZERO } else { PROGRESS_DELAY };
    change.note_duration(project, result).await?;
    change.enqueue_after(&Job::Publish { request: run.request.clone() }, wait).await?;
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
