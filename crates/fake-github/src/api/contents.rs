//! Files, folders and symbolic links by path.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::auth::Access;
use super::git_data::{BASE64_LINE, object_url};
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::app::base64_lines;
use crate::git::{DEFAULT_BRANCH, Entry, Git};
use crate::payloads::{merged, repo_api_url, repo_web_url};
use crate::state::{Repo, State};

const MOST_INLINE_BYTES: usize = 1 << 20;
const MOST_FOLDER_ENTRIES: usize = 1000;

pub(super) fn get(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let repo = state.repo(access.repo);
    let name = request.query.get("ref").map_or(DEFAULT_BRANCH, |it| it);
    let commit = repo.git.find_commit(name)?;
    let commit =
        commit.ok_or_else(|| Reply::error(404, &format!("No commit found for the ref {name}")))?;
    let entries = repo.git.entries(&commit.tree, true)?;
    let find = |path: &str| entries.iter().find(|entry| entry.path == path);
    let describe = |entry| describe(state, repo, &commit.sha, entry);

    let path = request.parameter("path").trim_end_matches('/');
    if path.is_empty() || find(path).is_some_and(|entry| entry.kind == "tree") {
        let children = entries.iter().filter(|it| split(&it.path).0 == path);
        let listed = children.take(MOST_FOLDER_ENTRIES).map(describe);
        return Ok(Reply::ok(listed.collect()));
    }

    let mut entry = find(path).ok_or_else(Reply::not_found)?;
    if entry.is_symlink() {
        // GitHub follows a link to a file of the repository, and describes any other link.
        let target = String::from_utf8_lossy(&read(&repo.git, entry)?).into_owned();
        match resolve(path, &target).and_then(|path| find(&path)) {
            Some(file) if file.is_file() => entry = file,
            _ => {
                let link = merged(describe(entry), json!({ "target": target }));
                return Ok(Reply::ok(link));
            }
        }
    }

    let bytes = read(&repo.git, entry)?;
    if request.wants_raw() {
        return Ok(Reply::raw(bytes));
    }
    let content = if bytes.len() <= MOST_INLINE_BYTES {
        json!({ "encoding": "base64", "content": base64_lines(&bytes, BASE64_LINE) })
    } else {
        json!({ "encoding": "none", "content": "" })
    };
    Ok(Reply::ok(merged(describe(entry), content)))
}

fn describe(state: &State, repo: &Repo, commit: &str, entry: &Entry) -> Value {
    let (kind, page) = if entry.is_file() {
        ("file", "blob")
    } else if entry.is_symlink() {
        ("symlink", "blob")
    } else {
        ("dir", "tree")
    };
    let path = &entry.path;
    let repo_url = repo_api_url(state, repo);
    let url = format!("{repo_url}/contents/{path}?ref={commit}");
    let git_url = object_url(&repo_url, entry);
    let html_url = format!("{}/{page}/{commit}/{path}", repo_web_url(state, repo));
    json!({
        "type": kind,
        "name": split(path).1,
        "path": path,
        "sha": entry.sha,
        "size": entry.size.unwrap_or(0),
        "url": url,
        "git_url": git_url,
        "html_url": html_url,
        "download_url": null,
        "_links": { "self": url, "git": git_url, "html": html_url },
    })
}

fn read(git: &Git, entry: &Entry) -> Result<Vec<u8>> {
    let blob = git.object(&entry.sha)?;
    Ok(blob.context("a tree names a missing blob")?.bytes)
}

/// The folder and the name.
fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// Where a link points, unless that is outside the repository.
fn resolve(link: &str, target: &str) -> Option<String> {
    if target.starts_with('/') {
        return None;
    }
    let mut parts = Vec::new();
    for part in split(link).0.split('/').chain(target.split('/')) {
        match part {
            "" | "." => {}
            ".." => {
                parts.pop()?;
            }
            name => parts.push(name),
        }
    }
    Some(parts.join("/"))
}
