//! The values that the templates show.

use anyhow::{Context, Result};
use askama::Template;
use chrono::{DateTime, Utc};

use super::diff::{self, FileDiff};
use super::markdown;
use crate::CheckRun;
use crate::git::DEFAULT_BRANCH;
use crate::payloads::page_url;
use crate::state::{Account, AccountKind, IssueKey, State};

#[derive(Template)]
#[template(path = "pull_request.html")]
pub(super) struct Page {
    path: String,
    owner: String,
    repo: String,
    number: u64,
    title: String,
    is_open: bool,
    author: Person,
    visitor: Person,
    base: &'static str,
    branch: String,
    commits: u64,
    additions: u64,
    deletions: u64,
    files: Vec<FileDiff>,
    timeline: Timeline,
}

/// The part of the page that changes while it is open.
#[derive(Template)]
#[template(path = "timeline.html")]
pub(super) struct Timeline {
    posts: Vec<Post>,
    short_sha: String,
    checks: Vec<Check>,
}

struct Person {
    name: String,
    initial: String,
    is_bot: bool,
}

struct Post {
    anchor: String,
    author: Person,
    verb: &'static str,
    at: DateTime<Utc>,
    edited: bool,
    html: String,
}

struct Check {
    name: String,
    /// The conclusion, or the status until there is one.
    state: String,
    title: Option<String>,
    details_url: Option<String>,
}

impl Page {
    pub(super) fn new(state: &State, key: IssueKey, visitor: Option<String>) -> Result<Self> {
        let (repo, issue) = (state.repo(key.repo), state.issue(key));
        let pull = issue.pull.as_ref().context("not a pull request")?;
        Ok(Self {
            path: page_url(state, key).path().into(),
            owner: repo.owner.login.clone(),
            repo: repo.name.clone(),
            number: issue.number,
            title: issue.title.clone(),
            is_open: pull.is_open,
            author: Person::new(&issue.author),
            visitor: Person::new(
                visitor.and_then(|it| state.find_account(&it)).unwrap_or(&issue.author),
            ),
            base: DEFAULT_BRANCH,
            branch: pull.branch.clone(),
            commits: pull.stat.commits,
            additions: pull.stat.additions,
            deletions: pull.stat.deletions,
            files: diff::parse(&repo.git.diff(&pull.base_sha, &pull.head_sha)?),
            timeline: Timeline::new(state, key),
        })
    }
}

impl Timeline {
    pub(super) fn new(state: &State, key: IssueKey) -> Self {
        let issue = state.issue(key);
        let description = Post {
            anchor: "description".into(),
            author: Person::new(&issue.author),
            verb: "opened this",
            at: issue.created_at,
            edited: false,
            html: markdown::render(match issue.body.trim() {
                "" => "*No description provided.*",
                _ => &issue.body,
            }),
        };
        let comments = issue.comments.iter().map(|comment| Post {
            anchor: format!("issuecomment-{}", comment.id),
            author: Person::new(&comment.author),
            verb: "commented",
            at: comment.created_at,
            edited: !comment.earlier_bodies.is_empty(),
            html: markdown::render(&comment.body),
        });
        let reviews = issue.pull.iter().flat_map(|pull| {
            pull.reviews.iter().map(|review| Post {
                anchor: format!("pullrequestreview-{}", review.id),
                author: Person {
                    name: state.app.credentials.slug.clone(),
                    initial: "P".into(),
                    is_bot: true,
                },
                verb: "reviewed the commit pushed",
                at: pull.pushed_at,
                edited: false,
                html: markdown::render(&review.body),
            })
        });
        let head_sha = issue.pull.as_ref().map_or("", |pull| &pull.head_sha);
        let runs = state.repo(key.repo).latest_check_runs_of(head_sha);
        Self {
            posts: [description].into_iter().chain(comments).chain(reviews).collect(),
            short_sha: head_sha.chars().take(7).collect(),
            checks: runs.iter().map(|stored| Check::new(&stored.run)).collect(),
        }
    }
}

impl Person {
    fn new(account: &Account) -> Self {
        let name = account.login.trim_end_matches("[bot]");
        Self {
            name: name.into(),
            initial: name.chars().take(1).collect(),
            is_bot: account.kind == AccountKind::Bot,
        }
    }
}

impl Check {
    fn new(run: &CheckRun) -> Self {
        Self {
            name: run.name.clone(),
            state: run.conclusion.as_ref().unwrap_or(&run.status).clone(),
            title: run.title.clone(),
            details_url: run.details_url.clone(),
        }
    }
}
