//! One attempt at one scenario, from a fresh session to its result.

use std::collections::BTreeMap;
use std::time::Duration;

use proofrun_drivers::{SavedState, SessionOptions};
use proofrun_spec::results::{Platform, ScenarioResult, Status, StepResult};
use proofrun_spec::step::Command;
use proofrun_spec::{Instruction, RunPlan, Script, Section};
use tokio::time::{Instant, timeout};

use crate::player::{Player, Stop, shown};
use crate::schedule::Runner;
use crate::variables::Variables;

/// The longest that a scenario may take, unless its case says otherwise.
const SCENARIO_LIMIT: Duration = Duration::from_secs(600);
/// The longest that the browser may take over work of our own, such as opening a session.
const HOUSEKEEPING_LIMIT: Duration = Duration::from_secs(90);
const SCREENSHOT_LIMIT: Duration = Duration::from_secs(10);

/// What a `login` flow leaves for each scenario to start from.
#[derive(Clone)]
pub(crate) struct SignedIn {
    state: SavedState,
    remembered: BTreeMap<String, String>,
}

pub(crate) struct Attempt<'a> {
    runner: &'a Runner<'a>,
    plan: &'a RunPlan,
    script: &'a Script,
    result: ScenarioResult,
    /// The step in hand, and when it began.
    current: Option<(usize, Instant)>,
}

impl<'a> Attempt<'a> {
    pub(crate) fn new(
        runner: &'a Runner<'a>,
        plan: &'a RunPlan,
        script: &'a Script,
        platform: Platform,
    ) -> Self {
        let not_run = |instruction: &Instruction| StepResult {
            place: instruction.place.clone(),
            depth: instruction.depth,
            status: Status::Skipped,
            duration_ms: 0,
        };
        let steps = script.instructions.iter().map(not_run).collect();
        let result = ScenarioResult {
            status: Status::Passed,
            error: None,
            steps,
            ..ScenarioResult::untested(&script.name, platform, "")
        };
        Self { runner, plan, script, result, current: None }
    }

    pub(crate) async fn run_scenario(mut self, signed_in: Option<&SignedIn>) -> ScenarioResult {
        self.run(signed_in).await;
        self.result
    }

    pub(crate) async fn run_login(mut self) -> Result<SignedIn, Box<ScenarioResult>> {
        if let Some((player, variables)) = self.run(None).await {
            match in_time(player.session.save_state()).await {
                Ok(state) => return Ok(SignedIn { state, remembered: variables.set }),
                Err(stop) => self.stop(stop),
            }
        }
        Err(Box::new(self.result))
    }

    /// Gives what the scenario ended with, if it passed.
    async fn run(&mut self, signed_in: Option<&SignedIn>) -> Option<(Player, Variables<'a>)> {
        let started = Instant::now();
        let cancel = self.runner.cancel.clone();
        let ended_with = tokio::select! {
            biased;
            () = cancel.cancelled() => {
                self.end(Status::Cancelled, "The run was cancelled.".to_owned());
                None
            }
            ended_with = self.open_and_play(signed_in) => ended_with,
        };
        self.result.duration_ms = milliseconds(started);
        ended_with.filter(|_| self.result.status == Status::Passed)
    }

    async fn open_and_play(
        &mut self,
        signed_in: Option<&SignedIn>,
    ) -> Option<(Player, Variables<'a>)> {
        let (mut player, mut variables) =
            self.open(signed_in).await.map_err(|stop| self.stop(stop)).ok()?;
        let limit = self.plan.timeout.unwrap_or(SCENARIO_LIMIT);
        let after_each = self
            .script
            .instructions
            .iter()
            .take_while(|instruction| instruction.section != Section::AfterEach)
            .count();
        // `After each` cleans up after a failure too, and has time of its own for that.
        for steps in [0..after_each, after_each..self.script.instructions.len()] {
            let had_passed = self.result.status == Status::Passed;
            match timeout(limit, self.play(steps, &mut player, &mut variables)).await {
                Ok(Ok(())) => continue,
                Ok(Err(stop)) => self.stop(stop),
                Err(_) => {
                    let seconds = limit.as_secs_f32();
                    self.end(Status::TimedOut, format!("The scenario took more than {seconds} s. If it needs longer, raise `timeout` in the case's front matter."));
                }
            }
            if had_passed {
                self.keep_evidence(&player).await;
            }
            if player.is_hung || player.session.page().is_err() {
                break;
            }
        }
        Some((player, variables))
    }

    async fn open(&self, signed_in: Option<&SignedIn>) -> Result<(Player, Variables<'a>), Stop> {
        let Runner { driver, secrets, proxy, .. } = self.runner;
        let remembered =
            signed_in.map(|signed_in| signed_in.remembered.clone()).unwrap_or_default();
        let variables = Variables::new(self.script, &self.plan.target, secrets, remembered)
            .map_err(Stop::Errored)?;
        let options = SessionOptions {
            proxy: proxy.as_ref().map(|proxy| proxy.url()),
            signed_in: signed_in.map(|signed_in| signed_in.state.clone()),
        };
        let session = in_time(driver.open(&options)).await?;
        Ok((Player::new(session, self.plan.target.url.clone(), proxy.clone()), variables))
    }

    async fn play(
        &mut self,
        steps: std::ops::Range<usize>,
        player: &mut Player,
        variables: &mut Variables<'_>,
    ) -> Result<(), Stop> {
        for index in steps.clone() {
            let instruction = &self.script.instructions[index];
            self.current = Some((index, Instant::now()));
            let step =
                variables.fill(&instruction.step, instruction.depth).map_err(Stop::Errored)?;
            match (player.play(&step).await?, &step.command) {
                (Some(value), Command::Remember { name, .. }) => variables.remember(name, value),
                (_, Command::Run { arguments, .. }) => variables.enter_flow(arguments),
                (_, Command::Act(_)) if index + 1 == steps.end => player.finish().await?,
                _ => {}
            }
            self.close_step(Status::Passed);
        }
        Ok(())
    }

    /// Gives the step in hand its status, and the flows that it is part of too.
    fn close_step(&mut self, status: Status) -> Option<usize> {
        let (index, started) = self.current.take()?;
        let elapsed = milliseconds(started);
        let mut depth = self.result.steps[index].depth + 1;
        for step in self.result.steps[..=index].iter_mut().rev() {
            if step.depth < depth {
                depth = step.depth;
                step.status = status;
                step.duration_ms += elapsed;
            }
        }
        Some(index)
    }

    fn stop(&mut self, stop: Stop) {
        match stop {
            Stop::NotYet(cause) | Stop::Failed(cause) => self.end(Status::Failed, cause),
            Stop::Errored(cause) => self.end(Status::Errored, cause),
        }
    }

    /// The first cause stands. What goes wrong in cleaning up after it is only marked on its step.
    fn end(&mut self, status: Status, cause: String) {
        let step = self.close_step(status);
        if self.result.status == Status::Passed {
            self.result.status = status;
            self.result.error = Some(self.runner.secrets.mask(&cause));
            self.result.failed_step = step.map(|index| self.result.steps[index].place.clone());
        }
    }

    async fn keep_evidence(&mut self, player: &Player) {
        let Ok(page) = player.session.page() else { return };
        self.result.page_url = Some(self.runner.secrets.mask(&shown(&page.url)));
        if player.is_hung || page.fault.is_some() {
            return;
        }
        let picture = timeout(SCREENSHOT_LIMIT, async {
            // Nothing can be drawn, or cleaned up, while a dialog is open.
            if page.dialog.is_some() {
                player.session.answer_dialog(false, None).await?;
            }
            player.session.screenshot().await
        });
        if let Ok(Ok(picture)) = picture.await {
            self.result.screenshot = self.runner.observer.keep_picture(picture).await;
        }
    }
}

/// Whatever goes wrong with our own work is no fault of the app's.
async fn in_time<T>(
    work: impl Future<Output = Result<T, proofrun_drivers::Error>>,
) -> Result<T, Stop> {
    match timeout(HOUSEKEEPING_LIMIT, work).await.map(|outcome| outcome.map_err(Stop::from)) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(Stop::NotYet(cause) | Stop::Failed(cause) | Stop::Errored(cause))) => {
            Err(Stop::Errored(cause))
        }
        Err(_) => Err(Stop::Errored(
            "The browser stopped answering. Use fewer workers, or give it more memory.".to_owned(),
        )),
    }
}

pub(crate) fn milliseconds(since: Instant) -> u64 {
    since.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}
