//! Check runs.

mod fields;

use serde_json::{Value, json};

use super::auth::Access;
use super::paging::Page;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::CheckRun;
use crate::git::is_full_sha;
use crate::payloads::{self, node_id, repo_api_url, repo_web_url};
use crate::state::{Repo, State, StoredCheckRun, now};
use fields::{COMPLETED, Fields, QUEUED, STATUSES, one_of};

pub(super) fn create(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let fields = Fields::read(request)?;
    if fields.name.is_none() {
        return Err(Reply::invalid("name", "is required"));
    }
    let sha = fields.head_sha.as_deref().filter(|sha| is_full_sha(sha));
    let sha = sha.ok_or_else(|| Reply::invalid("head_sha", "must be the full SHA of a commit"))?;
    let commit = state.repo(access.repo).git.find_commit(sha)?;
    let commit = commit.ok_or_else(|| Reply::breach(422, &no_commit(sha)))?;

    let mut stored = StoredCheckRun {
        run: CheckRun {
            id: state.next_id(),
            head_sha: commit.sha,
            status: QUEUED.into(),
            ..CheckRun::default()
        },
        text: None,
        started_at: now(),
        completed_at: None,
    };
    apply(&mut stored, fields);
    let reply = Reply::created(describe(state, state.repo(access.repo), &stored));
    state.repo_mut(access.repo).check_runs.push(stored);
    Ok(reply)
}

pub(super) fn update(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let id = request.number("id")?;
    let mut runs = state.repo_mut(access.repo).check_runs.iter_mut();
    let stored = runs.find(|stored| stored.run.id == id);
    let stored = stored.ok_or_else(Reply::not_found)?;
    let fields = Fields::read(request)?;
    if fields.head_sha.is_some() {
        return Err(Reply::invalid("head_sha", "cannot be changed"));
    }

    let reopens =
        stored.run.status == COMPLETED && fields.conclusion.is_none() && fields.status.is_some();
    apply(stored, fields);
    let stored = stored.clone();
    let reply = Reply::ok(describe(state, state.repo(access.repo), &stored));
    if reopens {
        // GitHub reports success here and leaves the run completed.
        return Ok(reply.with_violation("a completed check run does not reopen: create a new one"));
    }
    Ok(reply)
}

pub(super) fn list(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let name = request.parameter("ref");
    let commit = repo.git.find_commit(name)?;
    let commit = commit.ok_or_else(|| Reply::error(422, &no_commit(name)))?;

    let query = |name| request.query.get(name).map(String::as_str);
    one_of("filter", query("filter"), &["latest", "all"])?;
    one_of("status", query("status"), &STATUSES)?;
    let app_id: Option<u64> = request.query_value("app_id")?;
    let mut runs = match query("filter") {
        Some("all") => repo.check_runs_of(&commit.sha),
        _ => repo.latest_check_runs_of(&commit.sha),
    };
    runs.retain(|StoredCheckRun { run, .. }| {
        query("check_name").is_none_or(|name| name == run.name)
            && query("status").is_none_or(|status| status == run.status)
            && app_id.is_none_or(|id| id == state.app.credentials.id)
    });

    let mut items: Vec<Value> = runs.iter().map(|stored| describe(state, repo, stored)).collect();
    if app_id.is_none() && query("check_name").is_none() {
        items.extend(super::reports::check_runs_of_others(state, repo, &commit.sha));
    }
    let total = items.len();
    let page = Page::of(state, request, items)?;
    Ok(page.reply(json!({ "total_count": total, "check_runs": page.items })))
}

fn no_commit(name: &str) -> String {
    format!("No commit found for SHA: {name}")
}

fn apply(stored: &mut StoredCheckRun, fields: Fields) {
    let run = &mut stored.run;
    if let Some(name) = fields.name {
        run.name = name;
    }
    run.details_url = fields.details_url.or(run.details_url.take());
    run.external_id = fields.external_id.or(run.external_id.take());
    stored.started_at = fields.started_at.unwrap_or(stored.started_at);

    if let Some(conclusion) = fields.conclusion {
        run.conclusion = Some(conclusion);
        run.status = COMPLETED.into();
        stored.completed_at = Some(fields.completed_at.unwrap_or_else(now));
    } else if let Some(status) = fields.status
        && run.status != COMPLETED
    {
        run.status = status;
    }
    if run.statuses.last() != Some(&run.status) {
        run.statuses.push(run.status.clone());
    }

    if let Some(output) = fields.output {
        run.title = Some(output.title);
        run.summary = Some(output.summary);
        stored.text = output.text.or(stored.text.take());
        // Each update appends, so a repeated one leaves duplicates.
        run.annotations
            .extend(output.annotations.into_iter().map(|it| (it.path, it.start_line, it.message)));
    }
    if !fields.actions.is_empty() {
        run.buttons = fields.actions.into_iter().map(|it| (it.label, it.identifier)).collect();
    }
}

pub(crate) fn describe(state: &State, repo: &Repo, stored: &StoredCheckRun) -> Value {
    let run = &stored.run;
    let url = format!("{}/check-runs/{}", repo_api_url(state, repo), run.id);
    // An App has one suite on a commit, which borrows the id of its first run here.
    let siblings = repo.check_runs_of(&run.head_sha);
    let suite_id = siblings.last().map_or(run.id, |first| first.run.id);
    json!({
        "id": run.id,
        "node_id": node_id("CheckRun", run.id),
        "name": run.name,
        "head_sha": run.head_sha,
        "status": run.status,
        "conclusion": run.conclusion,
        "external_id": run.external_id.as_deref().unwrap_or_default(),
        "url": url,
        "html_url": format!("{}/runs/{}", repo_web_url(state, repo), run.id),
        "details_url": run.details_url,
        "started_at": stored.started_at,
        "completed_at": stored.completed_at,
        "output": {
            "title": run.title,
            "summary": run.summary,
            "text": stored.text,
            "annotations_count": run.annotations.len(),
            "annotations_url": format!("{url}/annotations"),
        },
        "check_suite": { "id": suite_id },
        "app": payloads::app(state),
        "pull_requests": pull_requests_at(state, repo, &run.head_sha),
    })
}

fn pull_requests_at(state: &State, repo: &Repo, sha: &str) -> Value {
    let url = repo_api_url(state, repo);
    let side = |branch: &str, sha: &str| {
        let repo = json!({ "id": repo.id, "url": url, "name": repo.name });
        json!({ "ref": branch, "sha": sha, "repo": repo })
    };
    let pulls = repo.issues.iter().filter_map(|issue| {
        let pull = issue.pull.as_ref().filter(|pull| pull.head_sha == sha && !pull.is_from_fork)?;
        Some(json!({
            "id": pull.id,
            "number": issue.number,
            "url": format!("{url}/pulls/{}", issue.number),
            "head": side(&pull.branch, &pull.head_sha),
            "base": side(&pull.base_branch, &pull.base_sha),
        }))
    });
    pulls.collect()
}
