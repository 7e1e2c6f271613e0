//! What happens to a repository besides pushes and comments: hosts report, people press buttons,
//! the merge queue moves, and its owner renames it or shuts the App out.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::git::{AUTHOR_EMAIL, AUTHOR_NAME, DEFAULT_BRANCH};
use crate::payloads::{self, node_id, repo_api_url};
use crate::state::{Grant, Level, Repo, RepoKey, State, StoredReport, Token, now};
use crate::webhooks::{announce, seal};
use crate::{Delivery, Repository, api};

/// What a host says about a commit.
#[derive(Clone, Debug)]
pub enum Report {
    /// Adds a status to the commit's deployment to this environment, which is made if need be.
    Deployment {
        environment: &'static str,
        state: &'static str,
        url: String,
    },
    Status {
        context: &'static str,
        state: &'static str,
        url: String,
    },
    /// With no conclusion, it is in progress.
    Check {
        name: &'static str,
        conclusion: Option<&'static str>,
        summary: String,
    },
}

/// A change to what the App may reach.
#[derive(Clone, Copy, Debug)]
pub enum Access {
    Suspend,
    Unsuspend,
    RemoveRepository,
    /// The installation is replaced by one with another id.
    Reinstall,
}

impl Repository {
    /// Only a deployment is announced, so that the others must be found by looking.
    pub async fn report(&self, app: &str, sha: &str, report: Report) -> Result<()> {
        let (login, sha) = (format!("{app}[bot]"), sha.to_owned());
        self.happen(move |state, key| {
            let creator = state.user(&login);
            let stored = StoredReport {
                id: state.next_id(),
                sha,
                report,
                creator: creator.clone(),
                created_at: now(),
            };
            state.repo_mut(key).reports.push(stored);
            let repo = state.repo(key);
            let details =
                repo.reports.last().and_then(|stored| api::deployment_event(state, repo, stored));
            Ok(details.map(|details| announce(state, "deployment_status", key, &creator, details)))
        })
        .await
    }

    /// Presses the button with this label, or with none GitHub's own "Re-run".
    pub async fn press(
        &self,
        login: &str,
        check_run: u64,
        label: Option<&'static str>,
    ) -> Result<()> {
        let login = login.to_owned();
        self.happen(move |state, key| {
            let repo = state.repo(key);
            let stored = repo.check_runs.iter().find(|it| it.run.id == check_run).context("no such check run")?;
            let mut details = json!({ "action": "rerequested", "check_run": api::check_run(state, repo, stored) });
            details["check_run"]["details_url"] = json!(stored.run.details_url.as_deref().unwrap_or_default());
            if let Some(label) = label {
                let (_, identifier) = stored.run.buttons.iter().find(|(own, _)| own == label).context("no such button")?;
                details["action"] = json!("requested_action");
                details["requested_action"] = json!({ "identifier": identifier });
            }
            let sender = state.user(&login);
            Ok(Some(announce(state, "check_run", key, &sender, details)))
        })
        .await
    }

    /// "Re-run all checks".
    pub async fn rerun_suite(&self, login: &str, sha: &str) -> Result<()> {
        let (login, sha) = (login.to_owned(), sha.to_owned());
        self.happen(move |state, key| {
            let url = repo_api_url(state, state.repo(key));
            let mut app = payloads::app(state);
            // The published schema lists only the events and permissions of some years ago.
            app.as_object_mut().into_iter().for_each(|app| app.retain(|name, _| name != "events" && name != "permissions"));
            let suite = json!({
                "id": 1, "node_id": node_id("CheckSuite", 1), "url": url, "check_runs_url": url,
                "head_sha": sha, "head_branch": null, "before": null, "after": null,
                "status": "queued", "conclusion": null, "pull_requests": [], "latest_check_runs_count": 1,
                "created_at": now(), "updated_at": now(), "app": app, "head_commit": head_commit(state, key, &sha)?,
            });
            let sender = state.user(&login);
            Ok(Some(announce(state, "check_suite", key, &sender, json!({ "action": "rerequested", "check_suite": suite }))))
        })
        .await
    }

    /// `action` is `checks_requested` or `destroyed`.
    pub async fn announce_merge_group(&self, sha: &str, action: &'static str) -> Result<()> {
        let sha = sha.to_owned();
        self.happen(move |state, key| {
            let group = json!({
                "head_sha": sha,
                "head_ref": format!("refs/heads/gh-readonly-queue/{DEFAULT_BRANCH}/pr-1-{sha}"),
                "base_sha": state.repo(key).git.branch_head(DEFAULT_BRANCH)?,
                "base_ref": format!("refs/heads/{DEFAULT_BRANCH}"),
                "head_commit": head_commit(state, key, &sha)?,
            });
            let sender = state.user("github-merge-queue[bot]");
            Ok(Some(announce(
                state,
                "merge_group",
                key,
                &sender,
                json!({ "action": action, "merge_group": group }),
            )))
        })
        .await
    }

    /// The old name redirects.
    pub async fn rename(&self, name: &'static str) -> Result<()> {
        self.happen(move |state, key| {
            let repo = state.repo_mut(key);
            repo.former_names.push(repo.full_name());
            let changes = json!({ "repository": { "name": { "from": std::mem::replace(&mut repo.name, name.into()) } } });
            let sender = repo.owner.clone();
            Ok(Some(announce(state, "repository", key, &sender, json!({ "action": "renamed", "changes": changes }))))
        })
        .await
    }

    pub async fn change_access(&self, access: Access) -> Result<()> {
        self.happen(move |state, key| {
            if matches!(access, Access::Reinstall) {
let Repo { installation_id, owner, .. } = state.repo(key);
let (old, owner) = (*installation_id, owner.clone());
state.installations.remove(&old);
state.tokens.retain(|_, token| token.installation_id != old);
state.repo_mut(key).installation_id = state.install_app(&owner);
}
let id = state.repo(key).installation_id;
let installation = state.installations.get_mut(&id).context("no such installation")?;
            installation.is_suspended = matches!(access, Access::Suspend);
            state.repo_mut(key).is_installed = !matches!(access, Access::RemoveRepository);
            let repo = state.repo(key);
            let (event, details) = match access {
                Access::Suspend => ("installation", json!({ "action": "suspend" })),
                Access::Unsuspend => ("installation", json!({ "action": "unsuspend" })),
                Access::Reinstall => ("installation", json!({ "action": "created" })),
Access::RemoveRepository => {
                    let removed = json!({ "id": repo.id, "node_id": "", "name": repo.name, "full_name": repo.full_name(), "private": false });
                    let lists = json!({ "repositories_added": [], "repositories_removed": [removed] });
                    let rest = json!({ "action": "removed", "repository_selection": "selected", "requester": null });
                    ("installation_repositories", payloads::merged(lists, rest))
                }
            };
            let envelope = json!({ "installation": payloads::installation(state, id), "sender": payloads::account(state, &repo.owner) });
            Ok(Some(seal(state, event, &payloads::merged(details, envelope))))
        })
        .await
    }

    /// A job's `GITHUB_TOKEN`. On a fork's pull request it cannot write.
    pub fn workflow_token(&self, can_write: bool) -> String {
        let secret = format!("ghs_{}", hex::encode(rand::random::<[u8; 18]>()));
        self.hub.change(|state| {
            let repo = state.repo(self.key);
            let token = Token {
                login: "github-actions[bot]".into(),
                installation_id: repo.installation_id,
                repository_ids: Some(vec![repo.id]),
                grant: Grant::from([(
                    "pull_requests".into(),
                    if can_write { Level::Write } else { Level::Read },
                )]),
                expires_at: Duration::MAX,
            };
            state.tokens.insert(secret.clone(), token);
        });
        secret
    }

    async fn happen(
        &self,
        act: impl FnOnce(&mut State, RepoKey) -> Result<Option<Delivery>> + Send + 'static,
    ) -> Result<()> {
        let key = self.key;
        if let Some(delivery) = self.hub.change_blocking(move |state| act(state, key)).await?? {
            self.hub.deliver(delivery).await;
        }
        Ok(())
    }
}

fn head_commit(state: &State, key: RepoKey, sha: &str) -> Result<Value> {
    let commit = state.repo(key).git.find_commit(sha)?.context("no such commit")?;
    let author = json!({ "name": AUTHOR_NAME, "email": AUTHOR_EMAIL });
    Ok(
        json!({ "id": sha, "tree_id": commit.tree, "message": commit.message, "timestamp": commit.date, "author": author, "committer": author }),
    )
}
