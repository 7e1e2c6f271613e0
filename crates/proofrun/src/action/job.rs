//! The workflow's job: what the runner says of it, and the ways to answer.

use std::io::Write;

use anyhow::{Context, Result};
use proofrun_report::annotations::Annotation;
use serde_json::Value;

use crate::output::say;

pub(super) struct Job {
    pub repository: String,
    pub workflow: String,
    pub name: String,
    pub api_url: String,
    pub pull_request: Option<u64>,
    /// A pull request's head, and not the merge that the runner checks out.
    pub commit: String,
    /// After a comment, the runner names only the default branch's commit.
    pub knows_commit: bool,
    pub branch: Option<String>,
    /// Tells this try at this step from every other.
    pub attempt: String,
}

/// Until it is dropped, the runner reads no commands from the output.
pub(super) struct Silence(String);

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_default()
}

fn unguessable() -> String {
    hex::encode(rand::random::<[u8; 16]>())
}

impl Job {
    pub(super) fn from_environment() -> Self {
        let event = std::fs::read(variable("GITHUB_EVENT_PATH")).unwrap_or_default();
        let event: Value = serde_json::from_slice(&event).unwrap_or_default();
        let pull_request = &event["pull_request"];
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let commented_on = event["issue"]["number"]
            .as_u64()
            .filter(|_| event["issue"]["pull_request"].is_object());
        Self {
            repository: variable("GITHUB_REPOSITORY"),
            workflow: variable("GITHUB_WORKFLOW"),
            name: variable("GITHUB_JOB"),
            api_url: variable("GITHUB_API_URL"),
            pull_request: pull_request["number"].as_u64().or(commented_on),
            commit: text(&pull_request["head"]["sha"]).unwrap_or_else(|| variable("GITHUB_SHA")),
            branch: text(&pull_request["head"]["ref"])
                .or_else(|| variable("GITHUB_REF").strip_prefix("refs/heads/").map(str::to_owned)),
            knows_commit: commented_on.is_none(),
            attempt: unguessable(),
        }
    }

    pub(super) fn url(&self) -> Option<String> {
        let run: u64 = variable("GITHUB_RUN_ID").parse().ok()?;
        Some(format!("{}/{}/actions/runs/{run}", variable("GITHUB_SERVER_URL"), self.repository))
    }

    pub(super) fn stop_commands(&self) -> Silence {
        let token = unguessable();
        say(&format!("::stop-commands::{token}"));
        Silence(token)
    }

    pub(super) fn annotate(
        &self,
        Annotation { file, line, title, message }: &Annotation,
        folder: &str,
    ) {
        let property = |text: &str| escaped(text).replace(':', "%3A").replace(',', "%2C");
        let (file, title) = (property(&format!("{folder}{file}")), property(title));
        say(&format!("::error file={file},line={line},title={title}::{}", escaped(message)));
    }

    pub(super) fn complain(&self, level: &str, message: &str) {
        say(&format!("::{level} title=Proofrun::{}", escaped(message)));
    }

    pub(super) fn write_outputs<'a>(
        &self,
        outputs: impl Iterator<Item = &'a (&'static str, String)>,
    ) -> Result<()> {
        let end = unguessable();
        let entry = |(name, value): &(&str, String)| match value.contains(['\n', '\r']) {
            true => format!("{name}<<{end}\n{value}\n{end}\n"),
            false => format!("{name}={value}\n"),
        };
        append("GITHUB_OUTPUT", &outputs.map(entry).collect::<String>())
    }

    pub(super) fn write_summary(&self, markdown: &str) -> Result<()> {
        append("GITHUB_STEP_SUMMARY", &format!("{markdown}\n"))
    }
}

impl Drop for Silence {
    fn drop(&mut self) {
        say(&format!("::{}::", self.0));
    }
}

fn escaped(text: &str) -> String {
    text.replace('%', "%25").replace('\r', "%0D").replace('\n', "%0A")
}

fn append(name: &str, text: &str) -> Result<()> {
    let Some(path) = std::env::var_os(name).filter(|path| !path.is_empty()) else { return Ok(()) };
    let file = std::fs::OpenOptions::new().create(true).append(true).open(path);
    file.and_then(|mut file| file.write_all(text.as_bytes()))
        .with_context(|| format!("cannot write to {name}"))
}
