//! Refs, commits, trees and blobs.

use serde_json::{Value, json};

use super::auth::Access;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::app::base64_lines;
use crate::git::{AUTHOR_EMAIL, AUTHOR_NAME, Entry, is_full_sha};
use crate::payloads::{merged, node_id, repo_api_url, repo_web_url};
use crate::state::{Repo, State};

/// GitHub breaks base64 into lines, which a strict decoder refuses.
pub(super) const BASE64_LINE: usize = 60;

pub(super) fn get_ref(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let name = request.parameter("ref");
    let is_known_kind = name.starts_with("heads/") || name.starts_with("tags/");
    let object = repo.git.object(&format!("refs/{name}"))?.filter(|_| is_known_kind);
    let sha = object.ok_or_else(Reply::not_found)?.sha;
    Ok(Reply::ok(describe_ref(state, repo, name, &sha)))
}

pub(super) fn describe_ref(state: &State, repo: &Repo, name: &str, sha: &str) -> Value {
    let url = repo_api_url(state, repo);
    json!({
        "ref": format!("refs/{name}"),
        "node_id": node_id("Ref", name),
        "url": format!("{url}/git/refs/{name}"),
        "object": { "type": "commit", "sha": sha, "url": format!("{url}/git/commits/{sha}") },
    })
}

pub(super) fn get_commit(state: &mut State, request: &Request, access: &Access) -> Outcome {
    describe_commit(state, state.repo(access.repo), full_sha(request)?).map(Reply::ok)
}

pub(super) fn describe_commit(state: &State, repo: &Repo, sha: &str) -> Outcome<Value> {
    let commit = repo.git.find_commit(sha)?.ok_or_else(Reply::not_found)?;
    let url = repo_api_url(state, repo);
    let link = |sha: &String| {
        json!({
            "sha": sha,
            "url": format!("{url}/git/commits/{sha}"),
            "html_url": format!("{}/commit/{sha}", repo_web_url(state, repo)),
        })
    };
    let author = json!({ "name": AUTHOR_NAME, "email": AUTHOR_EMAIL, "date": commit.date });
    let details = json!({
        "node_id": node_id("Commit", &commit.sha),
        "author": author,
        "committer": author,
        "message": commit.message,
        "tree": { "sha": commit.tree, "url": format!("{url}/git/trees/{}", commit.tree) },
        "parents": commit.parents.iter().map(link).collect::<Vec<_>>(),
        "verification": {
            "verified": false,
            "reason": "unsigned",
            "signature": null,
            "payload": null,
            "verified_at": null,
        },
    });
    Ok(merged(link(&commit.sha), details))
}

pub(super) fn get_tree(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let name = request.parameter("ref");
    let sha = match repo.git.find_commit(name)? {
        Some(commit) => commit.tree,
        None => {
            let tree = repo.git.object(name)?.filter(|it| it.kind == "tree");
            tree.ok_or_else(Reply::not_found)?.sha
        }
    };
    // Any value switches recursion on, even `0` and `false`.
    let recursive = request.query.contains_key("recursive");
    let mut entries = repo.git.entries(&sha, recursive)?;
    let truncated = recursive && entries.len() > state.tree_limit;
    if truncated {
        entries.truncate(state.tree_limit);
    }

    let url = repo_api_url(state, repo);
    let describe = |entry: &Entry| {
        let mut fields = json!({
            "path": entry.path,
            "mode": entry.mode,
            "type": entry.kind,
            "sha": entry.sha,
            "url": object_url(&url, entry),
        });
        if let Some(size) = entry.size {
            fields["size"] = size.into();
        }
        fields
    };
    Ok(Reply::ok(json!({
        "sha": sha,
        "url": format!("{url}/git/trees/{sha}"),
        "tree": entries.iter().map(describe).collect::<Vec<_>>(),
        "truncated": truncated,
    })))
}

pub(super) fn get_blob(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let object = repo.git.object(full_sha(request)?)?;
    let blob = object.filter(|object| object.kind == "blob");
    let blob = blob.ok_or_else(Reply::not_found)?;
    if request.wants_raw() {
        return Ok(Reply::raw(blob.bytes));
    }
    Ok(Reply::ok(json!({
        "sha": blob.sha,
        "node_id": node_id("Blob", &blob.sha),
        "url": format!("{}/git/blobs/{}", repo_api_url(state, repo), blob.sha),
        "size": blob.bytes.len(),
        "content": base64_lines(&blob.bytes, BASE64_LINE),
        "encoding": "base64",
    })))
}

pub(super) fn object_url(repo_url: &str, entry: &Entry) -> String {
    format!("{repo_url}/git/{}s/{}", entry.kind, entry.sha)
}

fn full_sha(request: &Request) -> Outcome<&str> {
    Some(request.parameter("sha"))
        .filter(|sha| is_full_sha(sha))
        .ok_or_else(|| Reply::invalid("sha", "must be exactly 40 hexadecimal characters"))
}
