//! One stored run, from its files to its result.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use async_trait::async_trait;
use proofrun_engine::{Observer, Runner};
use proofrun_github::Sha;
use proofrun_guard::Proxy;
use proofrun_sandbox::App;
use proofrun_spec::results::{RunResult, Status};
use proofrun_spec::{Outline, RunPlan, Side};
use tokio_util::sync::CancellationToken;

use super::assets::Assets;
use super::sandboxes::{NoStart, Pair};
use super::secrets;
use crate::Services;
use crate::ids::RunId;
use crate::jobs::Job;
use crate::store::{Commission, Lease, Project, Request, Run};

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
    let task = Task {
        services,
        request: &request,
        commission,
        run: &run,
        sandboxes: services.sandboxes.of(&request.id),
        cancel: CancellationToken::new(),
    };
    let mut running = Box::pin(task.perform());
    let result = tokio::select! {
        result = &mut running => result?,
        reason = until_cancelled(services, id) => {
            task.cancel.cancel();
            let mut result = running.await?;
            let cancelled = result.scenarios.iter_mut().filter(|it| it.status == Status::Cancelled);
            cancelled.for_each(|scenario| scenario.error = Some(reason.clone()));
            result
        }
    };
    finish(result).await?;
    task.release_sandboxes();
    Ok(())
}

/// A run that is under way.
pub(super) struct Task<'a> {
    pub services: &'a Services,
    pub request: &'a Request,
    pub commission: &'a Commission,
    pub run: &'a Run,
    pub sandboxes: Arc<Pair>,
    pub cancel: CancellationToken,
}

impl Task<'_> {
    async fn perform(&self) -> Result<RunResult> {
        let (store, outline) = (&self.services.store, &self.run.subject.outline);
        let suite = self
            .commission
            .sources
            .suite(store, &self.request.project, Some(&outline.file))
            .await?;
        let mut plan = suite.plan(outline).ok().context("the stored case is no longer valid")?;
        plan.side = (!outline.aim.is_production).then_some(Side::Head);
        let mut app = None;
        if outline.aim.is_sandbox {
            let starting = self.head_sandbox(suite.config().app().context("a sandbox has no app")?);
            match self.cancel.run_until_cancelled(starting).await.transpose()? {
                Some(Ok(started)) => app = Some(started),
                Some(Err(NoStart { status, cause, attribution })) => {
                    let mut result = outline.untested(*status, cause);
                    if let Some((attribution, reason)) = *attribution {
                        result
                            .scenarios
                            .iter_mut()
                            .for_each(|it| it.attribute(attribution, reason));
                    }
                    return Ok(result);
                }
                None => return Ok(outline.untested(Status::Cancelled, "")),
            }
        }
        let mut result = self.play(plan, outline, &self.commission.revision.commit, app).await?;
        self.attribute(&suite, &mut result).await;
        Ok(result)
    }

    /// `commit` has the files that the case names.
    pub(super) async fn play(
        &self,
        plan: RunPlan,
        outline: &Outline,
        commit: &Sha,
        app: Option<&App>,
    ) -> Result<RunResult> {
        let (services, project) = (self.services, &self.request.project);
        let secrets = match secrets::for_run(
            services,
            project,
            self.commission,
            &outline.aim,
            &plan,
        )
        .await?
        {
            Ok(secrets) => secrets,
            Err(cause) => return Ok(outline.untested(Status::Errored, &cause)),
        };
        let proxy = match app {
            Some(app) => app.proxy().context("a sandbox has no proxy")?,
            None => Arc::new(Proxy::start(services.rules.addresses.clone()).await?),
        };
        let runner = Runner {
            driver: &*services.browser(),
            secrets: &secrets,
            observer: &Archive { services, run: &self.run.id },
            proxy: Some(proxy),
            workers: &services.workers,
            cancel: self.cancel.clone(),
            files: &Assets { services, project, commit },
            retries: 0,
            updates_screenshots: false,
            evidence: services.evidence_level,
        };
        let mut result = runner.run(&[plan]).await.remove(0);
        if let Some(trouble) = app.and_then(App::trouble) {
            result.add_to_causes(&secrets.mask(&trouble));
        }
        Ok(result)
    }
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
