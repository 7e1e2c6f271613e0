//! The stand-in's pages. On that of a pull request, the demo's user reads and writes comments.

mod apps;
mod diff;
mod markdown;
mod view;

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{self, Form, Path, Request};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use serde::Deserialize;
use url::Url;

use crate::Thread;
use crate::api::comment_problem;
use crate::hub::Hub;
use crate::state::IssueKey;
use view::{Page, Timeline};

type Shared = extract::State<Arc<Hub>>;
type PullPath = Path<(String, String, u64)>;
type Refusal = (StatusCode, String);

/// Table alignment needs inline styles. Nothing may come from another origin, and forms lead on to the App's.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; \
    connect-src 'self'; img-src data:; frame-ancestors 'none'";
const STYLE: &str = include_str!("../../assets/page.css");
const SCRIPT: &str = include_str!("../../assets/live.js");

#[derive(Deserialize)]
struct NewComment {
    body: String,
}

pub(crate) fn router() -> Router<Arc<Hub>> {
    let asset = |kind, text| get(move || async move { ([(header::CONTENT_TYPE, kind)], text) });
    Router::new()
        .route("/{owner}/{repo}/pull/{number}", get(page))
        .route("/{owner}/{repo}/pull/{number}/timeline", get(timeline))
        .route("/{owner}/{repo}/pull/{number}/comments", post(comment))
        .route("/{owner}/{repo}/pull/{number}/merge", post(merge))
        .merge(apps::router())
        .route("/assets/page.css", asset("text/css", STYLE))
        .route("/assets/live.js", asset("text/javascript", SCRIPT))
        .route_layer(middleware::from_fn(guard))
}

pub(crate) fn is_web_url(text: &str) -> bool {
    // A browser reads `http:path` as a relative link, so the slashes are required.
    Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
        && text.split_once(':').is_some_and(|(_, it)| it.starts_with("//"))
}

async fn page(
    extract::State(hub): Shared,
    path: PullPath,
    headers: HeaderMap,
) -> Result<Html<String>, Refusal> {
    let key = find_pull(&hub, path)?;
    let page =
        hub.change_blocking(move |state| Page::new(state, key, apps::visitor(&headers))).await;
    render(&page.flatten().map_err(failure)?)
}

async fn timeline(extract::State(hub): Shared, path: PullPath) -> Result<Html<String>, Refusal> {
    let key = find_pull(&hub, path)?;
    render(&hub.read(|state| Timeline::new(state, key)))
}

async fn comment(
    extract::State(hub): Shared,
    path: PullPath,
    headers: HeaderMap,
    Form(NewComment { body }): Form<NewComment>,
) -> Result<Redirect, Refusal> {
    let key = find_pull(&hub, path)?;
    if let Some(problem) = comment_problem(&body) {
        let message = format!("The comment {problem}.");
        return Err((StatusCode::UNPROCESSABLE_ENTITY, message));
    }
    let author = apps::visitor(&headers)
        .unwrap_or_else(|| hub.read(|state| state.issue(key).author.login.clone()));
    let thread = Thread::new(hub, key);
    thread.comment(&author, &body).await.map_err(failure)?;
    Ok(Redirect::to(&format!("{}#reply", thread.url().path())))
}

async fn merge(extract::State(hub): Shared, path: PullPath) -> Result<Redirect, Refusal> {
    let thread = Thread::new(hub.clone(), find_pull(&hub, path)?);
    thread.merge().await.map_err(|error| (StatusCode::CONFLICT, format!("{error}.")))?;
    Ok(Redirect::to(thread.url().path()))
}

/// No password is asked for here, so other sites open in the user's browser must be kept out.
async fn guard(request: Request, next: Next) -> Response {
    let headers = request.headers();
    if !is_own_host(headers) {
        let message = "This page answers only as 127.0.0.1 or localhost.";
        return (StatusCode::FORBIDDEN, message).into_response();
    }
    // A manifest comes from the App's own site.
    let is_manifest = request.uri().path().ends_with("/settings/apps/new");
    if request.method() == Method::POST && is_cross_site(headers) && !is_manifest {
        let message = "Comments can be posted only from this page.";
        return (StatusCode::FORBIDDEN, message).into_response();
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        let value = HeaderValue::from_static(value);
        response.headers_mut().insert(name, value);
    }
    response
}

/// A foreign name means DNS rebinding. Any port will do, so that a forwarded one works.
fn is_own_host(headers: &HeaderMap) -> bool {
    let host = text(headers, "host").unwrap_or_default();
    let name = host.rsplit_once(':').map_or(host, |(name, _port)| name);
    matches!(name, "127.0.0.1" | "localhost")
}

/// Browsers name the origin of every post. A script that names none acts for its own user.
fn is_cross_site(headers: &HeaderMap) -> bool {
    let own_origin = format!("http://{}", text(headers, "host").unwrap_or_default());
    headers.get("origin").is_some_and(|it| *it != own_origin)
        || text(headers, "sec-fetch-site").is_some_and(|site| site != "same-origin")
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn find_pull(hub: &Hub, Path((owner, repo, number)): PullPath) -> Result<IssueKey, Refusal> {
    let key = hub.read(|state| {
        let key = state.find_issue(state.find_repo(&owner, &repo)?, number)?;
        state.issue(key).pull.is_some().then_some(key)
    });
    key.ok_or((StatusCode::NOT_FOUND, "No such pull request.".into()))
}

fn render(template: &impl Template) -> Result<Html<String>, Refusal> {
    template.render().map(Html).map_err(failure)
}

fn failure(error: impl Into<anyhow::Error>) -> Refusal {
    let message = format!("The stand-in failed: {:#}", error.into());
    (StatusCode::INTERNAL_SERVER_ERROR, message)
}
