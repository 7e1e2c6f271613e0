//! Shares the scenarios of some runs out among workers.

use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use futures::future::join_all;
use proofrun_drivers::Driver;
use proofrun_guard::Proxy;
use proofrun_spec::results::{Platform, RunResult, ScenarioResult, Status};
use proofrun_spec::{RunPlan, Script};
use tokio::sync::Semaphore;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use crate::attempt::{Attempt, SignedIn, milliseconds};
use crate::secrets::Secrets;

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
}

impl Runner<'_> {
    /// Every scenario gets a result, in the order of its file, whatever happens to the others.
    pub async fn run(&self, plan: &RunPlan) -> RunResult {
        let started = OnceLock::new();
        let mut scenarios = Vec::new();
        for &platform in &plan.platforms {
            scenarios.extend(self.run_on(plan, platform, &started).await);
        }
        RunResult {
            case: plan.case.clone(),
            file: plan.file.clone(),
            target: plan.target.label.clone(),
            url: plan.target.public_url(),
            status: Status::of_all(scenarios.iter().map(|scenario| scenario.status)),
            duration_ms: started.into_inner().map_or(0, milliseconds),
            scenarios,
        }
    }

    async fn run_on(
        &self,
        plan: &RunPlan,
        platform: Platform,
        started: &OnceLock<Instant>,
    ) -> Vec<ScenarioResult> {
        let signed_in = match self.prepare(plan, platform, started).await {
            Ok(signed_in) => signed_in,
            Err(obstacle) => {
                let results: Vec<_> = plan
                    .scenarios
                    .iter()
                    .map(|script| ScenarioResult {
                        name: script.name.clone(),
                        ..(*obstacle).clone()
                    })
                    .collect();
                results.iter().for_each(|result| self.observer.scenario_finished(plan, result));
                return results;
            }
        };
        let run = |script| self.run_scenario(plan, script, platform, signed_in.as_ref(), started);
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
        plan: &RunPlan,
        platform: Platform,
        started: &OnceLock<Instant>,
    ) -> Result<Option<SignedIn>, Box<ScenarioResult>> {
        if platform != Platform::Web {
            let cause = format!(
                "This version cannot test on {}. Take it out of the case's `platforms`.",
                platform.name()
            );
            return Err(Box::new(ScenarioResult::untested(&plan.case, platform, &cause)));
        }
        let Some(login) = &plan.login else { return Ok(None) };
        let _permit = self.workers.acquire().await;
        started.get_or_init(Instant::now);
        Attempt::new(self, plan, login, platform).run_login().await.map(Some).map_err(
            |mut result| {
                result.error = result.error.map(|cause| {
                    format!("The login flow \"{}\" did not pass. {cause}", login.name)
                });
                result
            },
        )
    }

    async fn run_scenario(
        &self,
        plan: &RunPlan,
        script: &Script,
        platform: Platform,
        signed_in: Option<&SignedIn>,
        started: &OnceLock<Instant>,
    ) -> ScenarioResult {
        let _permit = self.workers.acquire().await;
        started.get_or_init(Instant::now);
        self.observer.scenario_started(plan, &script.name);
        let result = Attempt::new(self, plan, script, platform).run_scenario(signed_in).await;
        self.observer.scenario_finished(plan, &result);
        result
    }
}
