//! Comments on issues and pull requests.

use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::auth::Access;
use super::paging::Page;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::state::{IssueKey, Level, State, StoredComment};
use crate::{payloads, webhooks};

const MOST_CHARACTERS: usize = 65_536;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    body: String,
}

/// Why GitHub would refuse this as the body of a comment.
pub(crate) fn comment_problem(body: &str) -> Option<String> {
    if body.trim().is_empty() {
        return Some("cannot be blank".into());
    }
    (body.chars().count() > MOST_CHARACTERS)
        .then(|| format!("is too long (maximum is {MOST_CHARACTERS} characters)"))
}

pub(super) fn list(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let key = named_issue(state, request, access)?;
    let since: Option<DateTime<Utc>> = request.query_value("since")?;
    let comments = state.issue(key).comments.iter();
    let comments = comments.filter(|comment| since.is_none_or(|since| comment.updated_at >= since));
    let page = Page::of(state, request, comments.collect())?;
    let items = page.items.iter();
    let items = items.map(|comment| payloads::comment(state, key, comment));
    Ok(page.reply(items.collect()))
}

pub(super) fn get(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let (key, comment) = named_comment(state, request, access)?;
    Ok(Reply::ok(payloads::comment(state, key, comment)))
}

pub(super) fn create(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let key = named_issue(state, request, access)?;
    require_write(state, access, key)?;
    let comment = state.add_comment(key, access.login(), &body(request)?);
    let webhook = webhooks::comment_created(state, key, &comment);
    Ok(Reply::created(payloads::comment(state, key, &comment)).with_webhook(webhook))
}

pub(super) fn update(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let (key, &StoredComment { id, .. }) = named_comment(state, request, access)?;
    require_write(state, access, key)?;
    let comment = state.edit_comment(key, id, &body(request)?);
    let comment = comment.ok_or_else(Reply::not_found)?;
    let editor = state.bot();
    let webhook = webhooks::comment_edited(state, key, &comment, &editor);
    let reply = Reply::ok(payloads::comment(state, key, &comment)).with_webhook(webhook);
    if comment.author.login != access.login() {
        // GitHub allows this, so a client that trusts a copied marker would overwrite people.
        let author = &comment.author.login;
        return Ok(reply.with_violation(format!("the App edited a comment by {author}")));
    }
    Ok(reply)
}

fn body(request: &Request) -> Outcome<String> {
    let Text { body } = request.json()?;
    match comment_problem(&body) {
        Some(problem) => Err(Reply::invalid("body", &problem)),
        None => Ok(body),
    }
}

/// The route admits either permission, but each writes only to its own kind of thread.
fn require_write(state: &State, access: &Access, key: IssueKey) -> Outcome<()> {
    let name = match state.issue(key).pull {
        Some(_) => "pull_requests",
        None => "issues",
    };
    access.require_one_of(state, &[(name, Level::Write)])
}

pub(super) fn named_issue(state: &State, request: &Request, access: &Access) -> Outcome<IssueKey> {
    let key = state.find_issue(access.repo, request.number("number")?);
    key.ok_or_else(Reply::not_found)
}

fn named_comment<'a>(
    state: &'a State,
    request: &Request,
    access: &Access,
) -> Outcome<(IssueKey, &'a StoredComment)> {
    let id = request.number("id")?;
    let found = state.repo(access.repo).issues.iter().find_map(|issue| {
        let comment = issue.comments.iter().find(|comment| comment.id == id)?;
        Some((state.find_issue(access.repo, issue.number)?, comment))
    });
    found.ok_or_else(Reply::not_found)
}
