//! The page of each run, at an address that cannot be guessed.

use std::sync::Arc;

use axum::Router;
use axum::extract::{Path, State};
use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::routing::get;
use proofrun_report::page::{self, Origin, Page};
use proofrun_spec::evidence::FOLDER;

use crate::store::Run;
use crate::{Services, Unavailable};

pub(crate) fn routes() -> Router<Arc<Services>> {
    Router::new()
        .route("/runs/{token}", get(add_slash))
        .route("/runs/{token}/", get(run_page))
        .route("/runs/{token}/index.html", get(run_page))
        .route(&format!("/runs/{{token}}/{FOLDER}/{{name}}"), get(file))
}

/// It ends in a slash, so that the page's files lie under it.
pub(crate) fn address(services: &Services, run: &Run) -> String {
    format!("{}runs/{}/", services.public_url, run.page_token)
}

async fn add_slash(
    State(services): State<Arc<Services>>,
    Path(token): Path<String>,
) -> Result<Response, Unavailable> {
    let run = services.store.run_with_page(&token).await?;
    Ok(run.map_or_else(not_found, |run| {
        Redirect::permanent(&format!("{}/", run.page_token)).into_response()
    }))
}

async fn run_page(
    State(services): State<Arc<Services>>,
    Path(token): Path<String>,
) -> Result<Response, Unavailable> {
    render(&services, &token, None).await
}

/// The run's own page, or that of one of its scenarios.
async fn render(
    services: &Services,
    token: &str,
    inner: Option<&str>,
) -> Result<Response, Unavailable> {
    let Some(run) = services.store.run_with_page(token).await? else { return Ok(not_found()) };
    let request = services.store.request(&run.request).await?;
    let Some(commission) = request.commission() else { return Ok(not_found()) };
    let (name, commit) = (&request.project.repository, &commission.revision.commit);
    let (number, path) = match request.thread {
        Some(number) => (format!("#{number}"), format!("pull/{number}")),
        None => (String::new(), format!("commit/{commit}")),
    };
    let origin = Origin {
        text: format!("{name}{number} · commit {} · {}", commit.short(), request.asker),
        url: services.github.as_ref().map(|github| {
            format!("{}/{name}/{path}", github.web_url.as_str().trim_end_matches('/'))
        }),
    };
    let page = match (run.result.as_slice(), inner) {
        (runs, Some(name)) => Page::of_scenario(runs, &origin, name),
        ([], None) => Some(Page::unfinished(&run.subject.outline.case, run.has_started, &origin)),
        (runs, None) => Some(Page::of_runs(runs, &origin)),
    };
    let Some(mut page) = page else { return Ok(not_found()) };
    while let Some(name) = page.wanted_trace() {
        page.add_trace(name, &services.evidence.get(&run.id, name).await?.unwrap_or_default());
    }
    Ok((headers("text/html; charset=utf-8"), page.to_string()).into_response())
}

/// A stored file may hold what the app sent, so none is served as a type that could run.
async fn file(
    State(services): State<Arc<Services>>,
    Path((token, name)): Path<(String, String)>,
) -> Result<Response, Unavailable> {
    let content_type = match name.rsplit('.').next() {
        Some("html") => return render(&services, &token, Some(&name)).await,
        Some("png") => "image/png",
        Some("gif") => "image/gif",
        Some("json" | "har") => "application/json",
        _ => return Ok(not_found()),
    };
    let Some(run) = services.store.run_with_page(&token).await? else { return Ok(not_found()) };
    let content = services.evidence.get(&run.id, &name).await?;
    Ok(content.map_or_else(not_found, |content| (headers(content_type), content).into_response()))
}

/// The address is the only key, so it is kept from other sites, shared caches and search engines.
fn headers(content_type: &'static str) -> [(HeaderName, &'static str); 6] {
    [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, page::CONTENT_SECURITY_POLICY.as_str()),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "private, no-cache"),
        (HeaderName::from_static("x-robots-tag"), "noindex"),
    ]
}

fn not_found() -> Response {
    (
        StatusCode::NOT_FOUND,
        "There is no such run. Follow the link in the pull request's comment.\n",
    )
        .into_response()
}
