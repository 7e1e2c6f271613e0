//! Check runs.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Repository;
use crate::app::WithId;
use crate::error::Error;
use crate::http::Request;
use crate::sha::Sha;

/// What a check run shows.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CheckRun {
    pub name: String,
    /// The caller's own name for it, by which [`Repository::find_check_run`] finds it again.
    pub external_id: String,
    pub details_url: Option<String>,
    pub state: CheckState,
    pub title: String,
    /// Markdown, of at most 65,535 bytes.
    pub summary: String,
    /// At most 50. Each update adds to those that are there.
    pub annotations: Vec<Annotation>,
    /// At most 3.
    pub buttons: Vec<Button>,
}

/// Marks a line as failing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Annotation {
    pub path: String,
    pub line: usize,
    /// At most 255 characters.
    pub title: String,
    pub message: String,
}

/// GitHub allows 20 characters for the label and the identifier, and 40 for the description.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Button {
    pub label: &'static str,
    pub description: &'static str,
    pub identifier: &'static str,
}

/// A completed run does not go back: to start over, create another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    Queued,
    InProgress,
    Completed(Conclusion),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Success,
    Failure,
    /// Passes branch protection, as `Success` does.
    Neutral,
    Cancelled,
    TimedOut,
    ActionRequired,
}

#[derive(Deserialize)]
struct CheckRunPage {
    check_runs: Vec<ListedCheckRun>,
}

#[derive(Deserialize)]
struct ListedCheckRun {
    id: u64,
    external_id: Option<String>,
    app: Option<WithId>,
    conclusion: Option<String>,
}

/// A check run that exists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct FoundCheckRun {
    pub id: u64,
    pub is_completed: bool,
}

impl Repository {
    /// The App's newest check run on a commit with this external id.
    pub async fn find_check_run(
        &self,
        commit: &Sha,
        external_id: &str,
    ) -> Result<Option<FoundCheckRun>, Error> {
        let app_id = self.identity().await?.map_or(0, |app| app.id);
        let request = Request::get(self.url(&["commits", commit.as_str(), "check-runs"])?)
            .query("app_id", &app_id.to_string())
            // By default GitHub lists only the latest run of each name.
            .query("filter", "all");

        let mut pages = self.pages(request);
        let mut newest = None;
        while let Some(page) = pages.next::<CheckRunPage>().await? {
            let matching = page.check_runs.iter().filter(|run| {
                run.external_id.as_deref() == Some(external_id)
                    && run.app.as_ref().is_some_and(|app| app.id == app_id)
            });
            newest = newest.max(
                matching
                    .map(|run| FoundCheckRun { id: run.id, is_completed: run.conclusion.is_some() })
                    .max(),
            );
        }
        Ok(newest)
    }

    /// After [`Error::Unavailable`] the run may exist: look for it before creating it again.
    pub async fn create_check_run(&self, commit: &Sha, check: &CheckRun) -> Result<u64, Error> {
        let mut body = check.to_json();
        body["head_sha"] = json!(commit);
        let response = self.send(Request::post(self.url(&["check-runs"])?, body)).await?;
        Ok(response.json::<WithId>()?.id)
    }

    pub async fn update_check_run(&self, id: u64, check: &CheckRun) -> Result<(), Error> {
        let url = self.url(&["check-runs", &id.to_string()])?;
        self.send(Request::patch(url, check.to_json())).await?;
        Ok(())
    }

    pub async fn rename_check_run(&self, id: u64, name: &str) -> Result<(), Error> {
        let url = self.url(&["check-runs", &id.to_string()])?;
        self.send(Request::patch(url, json!({ "name": name }))).await.map(drop)
    }
}

impl CheckRun {
    /// GitHub refuses `null`, so what is unset is left out.
    fn to_json(&self) -> Value {
        let mut body = json!({
            "name": self.name,
            "external_id": self.external_id,
            "status": match self.state {
                CheckState::Queued => "queued",
                CheckState::InProgress => "in_progress",
                CheckState::Completed(_) => "completed",
            },
            "output": { "title": self.title, "summary": self.summary },
        });
        if let CheckState::Completed(conclusion) = self.state {
            body["conclusion"] = json!(conclusion);
        }
        if !self.annotations.is_empty() {
            let annotation = |Annotation { path, line, title, message }: &Annotation| {
                json!({
                    "path": path, "start_line": line, "end_line": line,
                    "annotation_level": "failure", "title": title, "message": message,
                })
            };
            body["output"]["annotations"] = self.annotations.iter().map(annotation).collect();
        }
        if !self.buttons.is_empty() {
            body["actions"] = json!(self.buttons);
        }
        if let Some(details_url) = &self.details_url {
            body["details_url"] = json!(details_url);
        }
        body
    }
}
