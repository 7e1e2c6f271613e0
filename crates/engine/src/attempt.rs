//! One attempt at one scenario, from a fresh session to its result.

use std::ops::Range;
use std::time::Duration;

use proofrun_drivers::Phase;
use proofrun_spec::results::{Platform, ScenarioResult, Status, StepResult};
use proofrun_spec::step::Command;
use proofrun_spec::{Instruction, Script, Section};
use tokio::time::{Instant, timeout};

use crate::audit::Audit;
use crate::player::{Stop, shown};
use crate::schedule::Run;
use crate::stage::{SignedIn, Stage};

/// The longest that a scenario may take, unless its case says otherwise.
const SCENARIO_LIMIT: Duration = Duration::from_secs(600);

const SCREENSHOT_LIMIT: Duration = Duration::from_secs(5);

pub(crate) struct Attempt<'a> {
    run: &'a Run<'a>,
    script: &'a Script,
    pub result: ScenarioResult,
    pub audit: Audit,
    /// The step in hand, and when it began.
    current: Option<(usize, Instant)>,
}

impl<'a> Attempt<'a> {
    pub(crate) fn new(run: &'a Run<'a>, script: &'a Script, platform: Platform) -> Self {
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
        Self { run, script, result, audit: Audit::default(), current: None }
    }

    /// Gives the stage as the scenario left it, if it passed.
    pub(crate) async fn run(&mut self, signed_in: &SignedIn) -> Option<Stage<'a>> {
        let started = Instant::now();
        let stage = tokio::select! {
            biased;
            () = self.run.runner.cancel.cancelled() => {
                self.end(Status::Cancelled, "The run was cancelled.".to_owned());
                None
            }
            stage = self.open_and_play(signed_in) => stage,
        };
        self.result.duration_ms = milliseconds(started);
        stage.filter(|_| self.result.status == Status::Passed)
    }

    async fn open_and_play(&mut self, signed_in: &SignedIn) -> Option<Stage<'a>> {
        let mut stage = Stage::open(self.run, self.script, signed_in)
            .await
            .map_err(|stop| self.stop(stop))
            .ok()?;
        let limit = self.run.plan.timeout.unwrap_or(SCENARIO_LIMIT);
        let instructions = &self.script.instructions;
        let after_each = instructions
            .iter()
            .take_while(|instruction| instruction.section != Section::AfterEach)
            .count();
        // `After each` cleans up after a failure too, and has time of its own for that.
        for steps in [0..after_each, after_each..instructions.len()] {
            let had_passed = self.result.status == Status::Passed;
            match timeout(limit, self.play(steps, &mut stage)).await {
                Ok(Ok(())) => continue,
                Ok(Err(stop)) => self.stop(stop),
                Err(_) => {
                    let seconds = limit.as_secs_f32();
                    self.end(Status::TimedOut, format!("The scenario took more than {seconds} s. If it needs longer, raise `timeout` in the case's front matter."));
                }
            }
            if had_passed {
                self.keep_evidence(&mut stage).await;
            }
            if stage
                .player
                .as_ref()
                .is_some_and(|player| player.is_hung || player.session.page().is_err())
            {
                break;
            }
        }
        self.audit = std::mem::take(&mut stage.audit);
        self.result.updated_screenshots = std::mem::take(&mut stage.updated_screenshots);
        let binding =
            self.run.plan.assurance.as_ref().filter(|assurance| !assurance.is_report_only);
        if let Some(cause) = binding.and_then(|assurance| self.audit.verdict(&assurance.document)) {
            self.end(Status::Failed, cause);
        }
        Some(stage)
    }

    async fn play(&mut self, steps: Range<usize>, stage: &mut Stage<'_>) -> Result<(), Stop> {
        for index in steps.clone() {
            let instruction = &self.script.instructions[index];
            self.current = Some((index, Instant::now()));
            stage.perform(instruction).await?;
            // An answer that is still on its way must be checked against the contract too.
            let has_more_to_come =
                matches!(instruction.step.command, Command::Act(_)) || self.run.contract.is_some();
            if index + 1 == steps.end && has_more_to_come {
                stage.finish().await?;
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

    pub(crate) fn stop(&mut self, stop: Stop) {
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
            self.result.error = Some(self.run.runner.secrets.mask(&cause));
            self.result.failed_step = step.map(|index| self.result.steps[index].place.clone());
        }
    }

    async fn keep_evidence(&mut self, stage: &mut Stage<'_>) {
        if let Some(picture) = stage.difference.take() {
            self.result.difference = self.run.runner.observer.keep_picture(picture).await;
        }
        let Some(player) = &stage.player else { return };
        let Ok(page) = player.session.page() else { return };
        self.result.page_url = Some(self.run.runner.secrets.mask(&shown(&page.url)));
        if player.is_hung || page.fault.is_some() {
            return;
        }
        let picture = timeout(SCREENSHOT_LIMIT, async {
            // Nothing can be drawn, or cleaned up, while a dialog is open.
            if page.dialog.is_some() {
                player.session.answer_dialog(false, None).await?;
            }
            if matches!(page.phase, Phase::Leaving(_)) {
                player.session.stop_loading().await?;
            }
            player.session.screenshot().await
        });
        if let Ok(Ok(picture)) = picture.await {
            self.result.screenshot = self.run.runner.observer.keep_picture(picture).await;
        }
    }
}

pub(crate) fn milliseconds(since: Instant) -> u64 {
    since.elapsed().as_millis().try_into().unwrap_or(u64::MAX)
}
