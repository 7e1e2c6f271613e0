//! How long each scenario of a project took when it last ran, so that the longest can start first.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_spec::results::{RunResult, Status};

use crate::folder;

/// Milliseconds, by file and by scenario. It is only a hint, so one that is lost is not missed.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub(super) struct Durations(BTreeMap<String, BTreeMap<String, u64>>);

impl Durations {
    pub(super) fn read(root: &Path) -> Self {
        std::fs::read(path(root))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok())
            .unwrap_or_default()
    }

    pub(super) fn of(&self, file: &str, scenario: &str) -> Option<Duration> {
        self.0.get(file)?.get(scenario).copied().map(Duration::from_millis)
    }

    pub(super) fn write(&self, root: &Path, runs: &[RunResult]) {
        let mut all = self.clone();
        all.0.retain(|file, _| root.join(file).exists());
        for run in runs {
            let played = run
                .scenarios
                .iter()
                .filter(|scenario| !matches!(scenario.status, Status::Errored | Status::Cancelled));
            all.0
                .entry(run.file.clone())
                .or_default()
                .extend(played.map(|scenario| (scenario.name.clone(), scenario.duration_ms)));
        }
        let _ = serde_json::to_vec(&all).map(|json| folder::write(&path(root), &json));
    }
}

fn path(root: &Path) -> PathBuf {
    root.join(folder::OWN).join("durations.json")
}
