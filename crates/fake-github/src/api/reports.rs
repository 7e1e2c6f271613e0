//! Deployments, commit statuses and other Apps' check runs.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::auth::Access;
use super::paging::Page;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::payloads::{self, merged, node_id, repo_api_url};
use crate::state::{Repo, State, StoredCheckRun, StoredReport};
use crate::{CheckRun, Report};

pub(super) fn list_deployments(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let is_asked_for =
        |it: &&StoredReport| request.query.get("sha").is_none_or(|sha| *sha == it.sha);
    let firsts = repo
        .reports
        .iter()
        .rev()
        .filter(is_asked_for)
        .filter(|it| deployment_of(repo, it).is_some_and(|first| first.id == it.id));
    in_pages(state, request, firsts.map(|first| deployment(state, repo, first)).collect())
}

pub(super) fn list_deployment_statuses(
    state: &mut State,
    request: &Request,
    access: &Access,
) -> Outcome {
    let (repo, id) = (state.repo(access.repo), request.number("id")?);
    let statuses = repo
        .reports
        .iter()
        .rev()
        .filter(|it| deployment_of(repo, it).is_some_and(|first| first.id == id));
    in_pages(state, request, statuses.filter_map(|it| deployment_status(state, repo, it)).collect())
}

pub(super) fn list_statuses(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let commit = repo.git.find_commit(request.parameter("ref"))?.ok_or_else(Reply::not_found)?;
    let status = |stored: &StoredReport| {
        let Report::Status { context, state: word, url } = &stored.report else { return None };
        let fields =
            json!({ "avatar_url": null, "context": context, "state": word, "target_url": url });
        Some(merged(common(state, repo, stored), fields))
    };
    in_pages(
        state,
        request,
        repo.reports.iter().rev().filter(|it| it.sha == commit.sha).filter_map(status).collect(),
    )
}

/// The latest of each name.
pub(super) fn check_runs_of_others(state: &State, repo: &Repo, sha: &str) -> Vec<Value> {
    let mut names = HashSet::new();
    let describe = |stored: &StoredReport| {
        let Report::Check { name, conclusion, summary } = stored.report.clone() else {
            return None;
        };
        names.insert(name).then_some(())?;
        let run = CheckRun {
            id: stored.id,
            name: name.into(),
            head_sha: sha.into(),
            status: conclusion.map_or("in_progress", |_| "completed").into(),
            conclusion: conclusion.map(Into::into),
            summary: Some(summary),
            ..CheckRun::default()
        };
        let run =
            StoredCheckRun { run, text: None, started_at: stored.created_at, completed_at: None };
        let mut run = super::check_run(state, repo, &run);
        (run["app"]["id"], run["app"]["slug"]) =
            (json!(stored.creator.id), json!(stored.creator.login.trim_end_matches("[bot]")));
        Some(run)
    };
    repo.reports.iter().rev().filter(|it| it.sha == sha).filter_map(describe).collect()
}

/// The details of the webhook for a deployment's new status.
pub(crate) fn deployment_event(state: &State, repo: &Repo, stored: &StoredReport) -> Option<Value> {
    Some(json!({
        "action": "created",
        "deployment": deployment(state, repo, deployment_of(repo, stored)?),
        "deployment_status": deployment_status(state, repo, stored)?,
    }))
}

/// The reports on one commit and environment are the statuses of one deployment, which the first has made.
fn deployment_of<'a>(repo: &'a Repo, stored: &StoredReport) -> Option<&'a StoredReport> {
    let environment = environment_of(stored)?;
    repo.reports.iter().find(|it| it.sha == stored.sha && environment_of(it) == Some(environment))
}

fn environment_of(stored: &StoredReport) -> Option<&'static str> {
    match stored.report {
        Report::Deployment { environment, .. } => Some(environment),
        _ => None,
    }
}

fn deployment(state: &State, repo: &Repo, first: &StoredReport) -> Value {
    let fields = json!({
        "sha": first.sha,
        "ref": first.sha,
        "task": "deploy",
        "payload": {},
        "environment": environment_of(first),
        "original_environment": environment_of(first),
        "statuses_url": format!("{}/deployments/{}/statuses", repo_api_url(state, repo), first.id),
    });
    merged(common(state, repo, first), fields)
}

fn deployment_status(state: &State, repo: &Repo, stored: &StoredReport) -> Option<Value> {
    let Report::Deployment { environment, state: word, url } = &stored.report else { return None };
    let log = format!("https://logs.example/{environment}").replace(' ', "");
    let fields = json!({
        "state": word,
        "environment": environment,
        "environment_url": url,
        "target_url": log,
        "log_url": log,
        "deployment_url": format!("{}/deployments/{}", repo_api_url(state, repo), deployment_of(repo, stored)?.id),
    });
    Some(merged(common(state, repo, stored), fields))
}

fn common(state: &State, repo: &Repo, stored: &StoredReport) -> Value {
    json!({
        "id": stored.id,
        "node_id": node_id("Report", stored.id),
        "url": format!("{}/reports/{}", repo_api_url(state, repo), stored.id),
        "repository_url": repo_api_url(state, repo),
        "creator": payloads::account(state, &stored.creator),
        "description": "",
        "created_at": stored.created_at,
        "updated_at": stored.created_at,
    })
}

fn in_pages(state: &State, request: &Request, all: Vec<Value>) -> Outcome {
    let page = Page::of(state, request, all)?;
    Ok(page.reply(json!(page.items)))
}
