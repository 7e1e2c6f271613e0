//! One stored run, from its files to its result.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Context, Result};
use proofrun_agent::{Budget, Helper};
use proofrun_github::Sha;
use proofrun_sandbox::App;
use proofrun_spec::results::{RunResult, Status};
use proofrun_spec::{Outline, RunPlan, Side, Suite};
use tokio_util::sync::CancellationToken;

use super::model::Allowance;
use super::sandboxes::{NoStart, Pair};
use super::{Draft, credits, work};
use crate::Services;
use crate::ids::RunId;
use crate::jobs::{Job, Waiting};
use crate::store::{Account, Commission, Lease, Request, Run};

/// Whoever cancels may be on another machine, so the database is asked.
const LOOK_FOR_CANCELLATION_EVERY: Duration = Duration::from_millis(500);

/// Progress within this time goes out as one edit, since GitHub limits how many we may make.
pub(super) const PROGRESS_DELAY: Duration = Duration::from_secs(2);

/// A run's free-form steps may take as many answers as this many turns.
const TURNS_IN_A_RUN: usize = 5;

/// A run that was cut off starts again from its first scenario.
pub(crate) async fn execute(services: &Services, id: &RunId, lease: &Lease) -> Result<()> {
    let store = &services.store;
    let run = store.run(id).await?;
    run.request.tag_logs();
    let (request, outline) = (store.request(&run.request).await?, &run.subject.outline);
    let (project, commission) =
        (&request.project, request.commission().context("a run has no commission")?);
    if commission.work.is_some() && run.result.is_none() && run.cancellation.is_none() {
        work::wait_for_earlier(services, &request).await?;
    }
    let mut change = store.begin().await?;
    for device in
        run.subject.devices.iter().filter(|_| run.result.is_none() && run.cancellation.is_none())
    {
        if !change.take_device(device, lease).await? {
            return Err(Waiting("a phone", Duration::from_secs(2)).into());
        }
    }
    if !change.start_run(&run).await? {
        return Ok(());
    }
    change.enqueue_after(&Job::Publish { request: request.id.clone() }, PROGRESS_DELAY).await?;
    change.commit().await?;

    let finish = async |done: Done| finish(services, &request, &run, done, lease).await;
    // It may have been stored just after the sign-out looked for runs to cancel.
    let signed_out = (!project.is_signed_in && !request.work().is_some_and(|it| it.is_guests))
        .then_some("Cancelled, because the account is signed out.");
    if let Some(reason) = run.cancellation.as_deref().or(signed_out) {
        return finish(outline.untested(Status::Cancelled, reason).into()).await;
    }
    let allowance = Allowance::of(services, project, commission.estimated_credits).await?;
    let heals = commission.sources.config(store, project).await?.heals();
    let turn = services.policy.turn;
    let task = Task {
        services,
        request: &request,
        commission,
        run: &run,
        sandboxes: services.sandboxes.of(&request.id),
        cancel: CancellationToken::new(),
        scenarios_done: AtomicUsize::new(0),
        // An agent's runs must show what the app does, and nothing else.
        helper: allowance
            .model
            .clone()
            .filter(|_| commission.work.is_none() && commission.audit.is_none())
            .map(|model| {
                Helper::new(
                    model,
                    heals,
                    allowance
                        .limit(Budget { steps: turn.steps.saturating_mul(TURNS_IN_A_RUN), ..turn }),
                )
            }),
        allowance,
    };
    let mut running = Box::pin(async {
        match &commission.work {
            Some(work) => Box::pin(task.work(work)).await,
            None => task.test().await,
        }
    });
    let done = tokio::select! {
        done = &mut running => done?,
        reason = task.report_until_cancelled() => {
            task.cancel.cancel();
            let mut done = running.await?;
            let cancelled = done.result.scenarios.iter_mut().filter(|it| it.status == Status::Cancelled);
            cancelled.for_each(|scenario| scenario.error = Some(reason.clone()));
            done
        }
    };
    finish(done).await?;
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
    pub scenarios_done: AtomicUsize,
    pub allowance: Allowance,
    pub helper: Option<Helper>,
}

/// All that is stored when a run ends.
pub(super) struct Done {
    pub result: RunResult,
    pub account: Account,
    /// The ordinary request that a turn has asked for.
    pub sequel: Option<Draft>,
}

impl From<RunResult> for Done {
    fn from(result: RunResult) -> Self {
        Self { result, account: Account::default(), sequel: None }
    }
}

impl Task<'_> {
    async fn test(&self) -> Result<Done> {
        let (result, mut proof) = (self.perform().await?, None);
        if result.status == Status::Passed
            && self.commission.audit.as_ref().is_some_and(|it| !it.expects_failure)
        {
            proof = Box::pin(self.prove()).await?;
        }
        let model_credits = self.helper.as_ref().map_or(0.0, |it| self.services.meter(it.usage()));
        Ok(Done {
            account: Account { model_credits, proof, ..Account::default() },
            ..result.into()
        })
    }

    pub(super) async fn plan(&self) -> Result<(Suite, RunPlan)> {
        let (store, outline) = (&self.services.store, &self.run.subject.outline);
        let mut suite = self
            .commission
            .sources
            .suite(store, &self.request.project, Some(&outline.file))
            .await?;
        // It had a model when it was asked for. If that has gone since, such a step is `errored`.
        suite.allow_free_steps();
        let plan = suite.plan(outline).ok().context("the stored case is no longer valid")?;
        Ok((suite, plan))
    }

    async fn perform(&self) -> Result<RunResult> {
        let (outline, (suite, mut plan)) = (&self.run.subject.outline, self.plan().await?);
        plan.side = (!suite.touches_production(&outline.aim)).then_some(Side::Head);
        let own;
        let mut app = None;
        if outline.aim.is_sandbox {
            let settings = suite.config().app().context("a sandbox has no app")?;
            let starting = self.head_sandbox(settings);
            match self.cancel.run_until_cancelled(starting).await.transpose()? {
                Some(Ok(started)) if started.trouble().is_none() => app = Some(started),
                // Another run of the request has stopped it.
                Some(Ok(stopped)) => {
                    stopped.stop().await;
                    own = self.start_afresh(settings).await?;
                    app = own.as_ref().or(Some(stopped));
                }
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
        if outline.is_comparison() {
            return self.compare(&suite, plan, app).await;
        }
        let mut result =
            self.play(plan.clone(), outline, &self.commission.revision.commit, app).await?;
        if let Some((app, settings)) =
            app.filter(|app| app.trouble().is_some()).zip(suite.config().app())
        {
            app.stop().await;
            Box::pin(self.find_culprits(&plan, settings, &mut result)).await?;
        }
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
        let kit = match self.kit(&plan, &outline.aim, commit, app).await? {
            Ok(kit) => kit,
            Err(cause) => return Ok(outline.untested(Status::Errored, &cause)),
        };
        let mut result = kit.runner().run(&[plan]).await.remove(0);
        if let Some(trouble) = app.and_then(App::trouble) {
            result.add_to_causes(&kit.secrets.mask(&trouble));
        }
        Ok(result)
    }

    /// Keeps the store up to date with how far the run has come. Gives the reason for a cancellation.
    async fn report_until_cancelled(&self) -> String {
        let (store, id, mut reported) = (&self.services.store, &self.run.id, 0);
        loop {
            tokio::time::sleep(LOOK_FOR_CANCELLATION_EVERY).await;
            let done = self.scenarios_done.load(Ordering::Relaxed);
            // A database that is down is the lease's to notice.
            if done != reported && store.note_scenarios_done(id, done).await.is_ok() {
                reported = done;
            }
            if let Ok(Some(reason)) = store.cancellation_of(id).await {
                return reason;
            }
        }
    }
}

pub(crate) async fn leave_unexecuted(
    services: &Services,
    id: &RunId,
    lease: &Lease,
    cause: &str,
) -> Result<()> {
    let run = services.store.run(id).await?;
    let request = services.store.request(&run.request).await?;
    finish(
        services,
        &request,
        &run,
        run.subject.outline.untested(Status::Errored, cause).into(),
        lease,
    )
    .await
}

async fn finish(
    services: &Services,
    request: &Request,
    run: &Run,
    done: Done,
    lease: &Lease,
) -> Result<()> {
    let (Done { result, account, sequel }, mut change) = (&done, services.store.begin().await?);
    change.require(lease).await?;
    change.close_account(run, account).await?;
    let is_last = change.finish_run((&run.id, &run.request), result).await?;
    let wait = if is_last { Duration::ZERO } else { PROGRESS_DELAY };
    change.note_outcome(&request.project, result).await?;
    if run.subject.is_work {
        change.note_answered(run).await?;
    }
    if let Some(draft) = sequel {
        draft.submit(&mut change, &format!("turn:{}", request.id)).await?;
    }
    for charge in credits::of_run(&run.subject, result, account) {
        change.charge(request, &run.id.0, &charge).await?;
    }
    change.enqueue_after(&Job::Publish { request: run.request.clone() }, wait).await?;
    if is_last {
        change.enqueue(&Job::ConsiderRequest { request: run.request.clone() }).await?;
    }
    change.commit().await?;
    services.metrics.note_run(&run.subject, result);
    tracing::info!(request = %run.request, run = %run.id, "a run has {}", result.status);
    Ok(())
}
