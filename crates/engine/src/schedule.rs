//! Shares the scenarios of some runs out among workers.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use async_trait::async_trait;
use futures::future::join_all;
use proofrun_assurance::Contract;
use proofrun_drivers::Driver;
use proofrun_guard::Proxy;
use proofrun_spec::results::{Platform, RunResult, ScenarioResult, Status};
use proofrun_spec::{RunPlan, Script};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::attempt::{Attempt, milliseconds};
use crate::audit::{Audit, load_contract};
use crate::files::Files;
use crate::http::Http;
use crate::secrets::Secrets;
use crate::stage::SignedIn;

/// Hears of progress, and stores evidence.
#[async_trait]
pub trait Observer: Send + Sync {
    fn scenario_started(&self, _plan: &RunPlan, _name: &str) {}
    fn scenario_finished(&self, _plan: &RunPlan, _result: &ScenarioResult) {}
    /// Stores a PNG, and gives its path from the run's page.
    async fn keep_picture(&self, png: Vec<u8>) -> Option<String>;
}

pub struct Runner<'a> {
    pub driver: &'a dyn Driver,
    pub secrets: &'a Secrets,
    pub observer: &'a dyn Observer,
    /// Where there is one, the browser reaches only what it allows.
    pub proxy: Option<Arc<Proxy>>,
    /// Each scenario holds one permit while it runs.
    pub workers: &'a Semaphore,
    pub cancel: CancellationToken,
    pub files: &'a dyn Files,
    /// How many more times a scenario that did not pass is tried.
    pub retries: u8,
    /// Screenshots are written, and not compared with.
    pub updates_screenshots: bool,
}

/// What the scenarios of one run share.
pub(crate) struct Run<'a> {
    pub runner: &'a Runner<'a>,
    pub plan: &'a RunPlan,
    pub http: Http,
    pub contract: Option<Contract>,
    audit: Mutex<Audit>,
    /// When it first got a worker.
    started: OnceLock<Instant>,
}

impl Runner<'_> {
    /// Every scenario gets a result, in the order of its file, whatever happens to the others.
    pub async fn run(&self, plan: &RunPlan) -> RunResult {
        let http = Http::new(self.proxy.clone());
        let mut contract = Ok(None);
        if let Some(assurance) = &plan.assurance {
            let loaded = self
                .cancel
                .run_until_cancelled(load_contract(assurance, plan, self.files, &http))
                .await;
            contract = loaded.transpose().map_err(|stop| self.secrets.mask(&stop.into_cause()));
        }
        let obstacle = contract.as_ref().err().cloned();
        let run = Run {
            runner: self,
            plan,
            http,
            contract: contract.unwrap_or(None),
            audit: Mutex::default(),
            started: OnceLock::new(),
        };
        let mut scenarios = Vec::new();
        for &platform in &plan.platforms {
            scenarios.extend(run.run_on(platform, obstacle.as_deref()).await);
        }
        let audit = run.audit.into_inner().unwrap_or_else(PoisonError::into_inner);
        RunResult {
            case: plan.case.clone(),
            file: plan.file.clone(),
            target: plan.target.label.clone(),
            url: plan.target.public_url(),
            status: Status::of_all(scenarios.iter().map(|scenario| scenario.status)),
            duration_ms: run.started.into_inner().map_or(0, milliseconds),
            scenarios,
            assurance: plan
                .assurance
                .as_ref()
                .zip(run.contract)
                .map(|(assurance, contract)| audit.into_result(assurance, &contract)),
        }
    }
}

impl Run<'_> {
    async fn run_on(&self, platform: Platform, obstacle: Option<&str>) -> Vec<ScenarioResult> {
        let plan = self.plan;
        let signed_in = match self.prepare(platform, obstacle).await {
            Ok(signed_in) => signed_in,
            Err(shared) => {
                let result_of = |script: &Script| ScenarioResult {
                    name: script.name.clone(),
                    ..(*shared).clone()
                };
                let results: Vec<_> = plan.scenarios.iter().map(result_of).collect();
                results
                    .iter()
                    .for_each(|result| self.runner.observer.scenario_finished(plan, result));
                return results;
            }
        };
        let run = |script| self.run_scenario(script, platform, &signed_in);
        if !plan.serial {
            return join_all(plan.scenarios.iter().map(run).collect::<Vec<_>>()).await;
        }
        let mut results = Vec::new();
        for script in &plan.scenarios {
            results.push(run(script).await);
        }
        results
    }

    /// Logs in once, if the case asks for that. The error is the result that every scenario gets.
    async fn prepare(
        &self,
        platform: Platform,
        obstacle: Option<&str>,
    ) -> Result<SignedIn, Box<ScenarioResult>> {
        let no_driver = format!(
            "This version cannot test on {}. Take it out of the case's `platforms`.",
            platform.name()
        );
        if let Some(cause) =
            obstacle.or((!matches!(platform, Platform::Web | Platform::Api)).then_some(&no_driver))
        {
            return Err(Box::new(ScenarioResult::untested(&self.plan.case, platform, cause)));
        }
        let Some(login) = &self.plan.login else { return Ok(SignedIn::default()) };
        let _permit = self.runner.workers.acquire().await;
        let (mut result, signed_in) =
            self.try_until_passed(login, platform, &SignedIn::default(), true).await;
        result.error = result
            .error
            .map(|cause| format!("The login flow \"{}\" did not pass. {cause}", login.name));
        signed_in.ok_or(Box::new(result))
    }

    async fn run_scenario(
        &self,
        script: &Script,
        platform: Platform,
        signed_in: &SignedIn,
    ) -> ScenarioResult {
        let _permit = self.runner.workers.acquire().await;
        self.runner.observer.scenario_started(self.plan, &script.name);
        let (result, _) = self.try_until_passed(script, platform, signed_in, false).await;
        self.runner.observer.scenario_finished(self.plan, &result);
        result
    }

    /// With `is_login`, also gives what a passing attempt ended with.
    async fn try_until_passed(
        &self,
        script: &Script,
        platform: Platform,
        signed_in: &SignedIn,
        is_login: bool,
    ) -> (ScenarioResult, Option<SignedIn>) {
        self.started.get_or_init(Instant::now);
        let mut earlier_failures = Vec::new();
        loop {
            let mut attempt = Attempt::new(self, script, platform);
            let mut ended_with = None;
            if let Some(stage) = attempt.run(signed_in).await.filter(|_| is_login) {
                ended_with = stage.into_signed_in().await.map_err(|stop| attempt.stop(stop)).ok();
            }
            let Attempt { mut result, audit, .. } = attempt;
            let is_over = matches!(result.status, Status::Passed | Status::Cancelled)
                || earlier_failures.len() == usize::from(self.runner.retries);
            if is_over {
                self.audit.lock().unwrap_or_else(PoisonError::into_inner).merge(audit);
                result.attribution = (result.status == Status::Passed
                    && !earlier_failures.is_empty())
                .then(|| "flaky".to_owned());
                return (ScenarioResult { earlier_failures, ..result }, ended_with);
            }
            let place = result
                .failed_step
                .map(|step| format!("{}:{}: ", step.file, step.line))
                .unwrap_or_default();
            earlier_failures.push(place + &result.error.unwrap_or_default());
        }
    }
}
