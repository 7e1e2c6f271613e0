//! A repository, its collaborators, its pull requests and its commits.

use serde_json::{Value, json};

use super::auth::Access;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::Permission;
use crate::payloads::{self, merged};
use crate::state::State;

pub(super) fn get(state: &mut State, _: &Request, access: &Access) -> Outcome {
    let repository = payloads::repository(state, state.repo(access.repo));
    let counts = json!({ "network_count": 0, "subscribers_count": 0 });
    Ok(Reply::ok(merged(repository, counts)))
}

pub(super) fn get_permission(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let login = request.parameter("login");
    let user = state.find_account(login);
    let user = user.ok_or_else(|| Reply::error(404, &format!("{login} is not a user")))?;
    let (permission, role) = match state.people.access(user, state.repo(access.repo)) {
        // Anyone can read a public repository.
        None | Some(Permission::Read) => ("read", "read"),
        Some(Permission::Triage) => ("read", "triage"),
        Some(Permission::Write) => ("write", "write"),
        Some(Permission::Maintain) => ("write", "maintain"),
        Some(Permission::Admin) => ("admin", "admin"),
    };
    Ok(Reply::ok(json!({
        "permission": permission,
        "role_name": role,
        "user": merged(payloads::account(state, user), json!({ "role_name": role })),
    })))
}

pub(super) fn get_pull_request(state: &mut State, request: &Request, access: &Access) -> Outcome {
    state
        .find_issue(access.repo, request.number("number")?)
        .and_then(|key| payloads::pull_request(state, key))
        .map(Reply::ok)
        .ok_or_else(Reply::not_found)
}

pub(super) fn get_commit(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let name = request.parameter("ref");
    let found = describe_commit(state, access, name)?;
    found
        .map(Reply::ok)
        .ok_or_else(|| Reply::error(422, &format!("No commit found for SHA: {name}")))
}

pub(super) fn compare(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let (base, head) = request.parameter("range").split_once("...").ok_or_else(Reply::not_found)?;
    let find = |name: &str| describe_commit(state, access, name)?.ok_or_else(Reply::not_found);
    let (base_commit, _) = (find(base)?, find(head)?);
    let (git, url) = (&state.repo(access.repo).git, &base_commit["url"]);
    let (ahead, behind) = (git.diff_stat(base, head)?.commits, git.diff_stat(head, base)?.commits);
    Ok(Reply::ok(json!({
        "url": url, "html_url": url, "permalink_url": url, "diff_url": url, "patch_url": url,
        "merge_base_commit": find(&git.merge_base(base, head)?)?,
        "base_commit": base_commit,
        "status": match (ahead, behind) { (0, 0) => "identical", (_, 0) => "ahead", (0, _) => "behind", _ => "diverged" },
        "ahead_by": ahead,
        "behind_by": behind,
        "total_commits": ahead,
        "commits": [],
    })))
}

fn describe_commit(state: &State, access: &Access, name: &str) -> Outcome<Option<Value>> {
    let repo = state.repo(access.repo);
    Ok(repo.git.find_commit(name)?.map(|commit| {
        let url = format!("{}/commits/{}", payloads::repo_api_url(state, repo), commit.sha);
        let tree = json!({ "sha": commit.tree, "url": url });
        json!({
            "sha": commit.sha,
            "node_id": payloads::node_id("Commit", &commit.sha),
            "url": url, "html_url": url, "comments_url": url,
            "author": null, "committer": null,
            "commit": { "url": url, "author": null, "committer": null, "message": commit.message, "comment_count": 0, "tree": tree },
            "parents": commit.parents.iter().map(|sha| json!({ "sha": sha, "url": url })).collect::<Value>(),
        })
    }))
}
