//! A line for each scenario as it ends and, on a terminal, a bar below them.

use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use proofrun_engine::Observer;
use proofrun_report::terminal;
use proofrun_spec::results::ScenarioResult;
use proofrun_spec::{RunPlan, Side};

use super::durations::Durations;
use crate::folder::Folder;
use crate::output::say;

const ON_BASE: &str = " (on the base)";

pub(super) struct Progress<'a> {
    /// It draws nothing where standard output is not a terminal.
    bar: ProgressBar,
    /// The titles of the scenarios that are under way.
    running: Mutex<Vec<String>>,
    folder: &'a Folder,
    durations: &'a Durations,
}

impl<'a> Progress<'a> {
    pub(super) fn start(
        announcement: &str,
        scenarios: usize,
        folder: &'a Folder,
        durations: &'a Durations,
    ) -> Self {
        say(announcement);
        let style = ProgressStyle::with_template(
            "{spinner} {bar:20} {pos}/{len} {elapsed} {wide_msg:.dim}",
        )
        .expect("a constant template");
        let target = if crate::output::is_reserved() {
            ProgressDrawTarget::stderr()
        } else {
            ProgressDrawTarget::stdout()
        };
        let bar = ProgressBar::with_draw_target(Some(scenarios as u64), target).with_style(style);
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, running: Mutex::default(), folder, durations }
    }

    fn show_running(&self, change: impl FnOnce(&mut Vec<String>)) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut running);
        self.bar.set_message(running.join(" · "));
    }

    pub(super) fn finish(&self, summary: &str) {
        self.bar.finish_and_clear();
        say(summary);
    }
}

#[async_trait]
impl Observer for Progress<'_> {
    fn last_duration(&self, plan: &RunPlan, name: &str) -> Option<Duration> {
        self.durations.of(&plan.file, name)
    }

    fn scenario_started(&self, plan: &RunPlan, name: &str) {
        let place = if plan.side == Some(Side::Base) { ON_BASE } else { "" };
        self.show_running(|running| running.push(terminal::title(&plan.case, name) + place));
    }

    fn scenario_finished(&self, plan: &RunPlan, result: &ScenarioResult) {
        let title = terminal::title(&plan.case, &result.name);
        self.show_running(|running| {
            running.retain(|other| other.trim_end_matches(ON_BASE) != title)
        });
        if plan.side == Some(Side::Base) {
            return;
        }
        self.bar.inc(1);
        self.bar.suspend(|| say(&terminal::scenario(&plan.case, result)));
    }

    async fn keep(&self, name: &str, content: Vec<u8>) -> bool {
        let written = self.folder.write_evidence(name, &content);
        written.inspect_err(|error| self.bar.suspend(|| eprintln!("warning: {error:#}"))).is_ok()
    }
}
