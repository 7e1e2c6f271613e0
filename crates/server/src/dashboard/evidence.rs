//! The page of each run, with its files, and the one picture that a comment may show.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, header};
use axum::response::{IntoResponse, Redirect, Response};
use proofrun_report::page::{self as report, Origin, Page};
use proofrun_report::request::comment_picture;
use proofrun_spec::results::ScenarioResult;

use super::visit::Visit;
use super::{Shown, guard, sign_in};
use crate::Services;
use crate::accounts::{Caller, Scope};
use crate::api::{Problem, caller_with_key};
use crate::store::{Request, Run};

/// A link in a comment names no workspace, so a person reads in any of theirs.
pub(super) enum Reader {
    Key(Caller),
    Person(Visit),
}

impl FromRequestParts<Arc<Services>> for Reader {
    type Rejection = Response;

    async fn from_request_parts(
        parts: &mut Parts,
        services: &Arc<Services>,
    ) -> Result<Self, Response> {
        let found = async {
            if has_key(&parts.headers) {
                let caller = caller_with_key(services, &parts.headers).await?;
                return caller.require(Scope::RunsRead).map(|()| Some(Self::Key(caller)));
            }
            let Some(session) = guard::session_of(services, &parts.headers).await? else {
                return Ok(None);
            };
            services.call_rate.admit(&session.hash)?;
            Ok(Some(Self::Person(Visit::of(services, session, &parts.uri).await?)))
        };
        found
            .await
            .map_err(Problem::into_response)?
            .ok_or_else(|| sign_in::ask_for(services, &parts.uri))
    }
}

impl Reader {
    fn services(&self) -> &Services {
        match self {
            Self::Key(caller) => &caller.services,
            Self::Person(visit) => visit.services(),
        }
    }

    async fn run(&self, token: &str) -> Result<(Run, Request), Problem> {
        let store = &self.services().store;
        let run = store.run_with_page(token).await?.ok_or_else(not_found)?;
        let request = store.request(&run.request).await?;
        let sees = match self {
            Self::Key(caller) => caller.sees(&request.project),
            Self::Person(visit) => visit.caller_for(&request.project).is_some(),
        };
        sees.then_some((run, request)).ok_or_else(not_found)
    }
}

/// A proxy in front may add credentials of another kind, for itself.
pub(super) fn has_key(headers: &HeaderMap) -> bool {
    let scheme = headers.get(header::AUTHORIZATION).and_then(|value| value.as_bytes().get(..7));
    scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(b"bearer "))
}

pub(super) async fn add_slash(reader: Reader, Path(token): Path<String>) -> Shown {
    let (run, _) = reader.run(&token).await?;
    Ok(Redirect::permanent(&format!("{}/", run.page_token)).into_response())
}

pub(super) async fn page(reader: Reader, Path(token): Path<String>) -> Shown {
    render(&reader, &token, None).await
}

pub(super) async fn file(reader: Reader, Path((token, name)): Path<(String, String)>) -> Shown {
    match name.ends_with(".html") {
        true => render(&reader, &token, Some(&name)).await,
        false => stored(reader.services(), &reader.run(&token).await?.0, &name).await,
    }
}

/// GitHub fetches a comment's pictures with no credentials, so the address is the only key.
pub(super) async fn picture(
    State(services): State<Arc<Services>>,
    Path((token, name)): Path<(String, String)>,
) -> Shown {
    let run = services.store.run_with_picture(&token).await?.ok_or_else(not_found)?;
    let request = services.store.request(&run.request).await?;
    let is_in_comment = request.thread.is_some()
        && match run.subject.is_work {
            true => run.account.pictures.contains(&name),
            false => run.result.as_ref().and_then(comment_picture) == Some(&name),
        };
    match is_in_comment && request.project.shows_pictures {
        true => stored(&services, &run, &name).await,
        false => Err(not_found()),
    }
}

/// The run's own page, or that of one of its scenarios.
async fn render(reader: &Reader, token: &str, inner: Option<&str>) -> Shown {
    let (services, (mut run, request)) = (reader.services(), reader.run(token).await?);
    let commit = &request.commission().ok_or_else(not_found)?.revision.commit;
    let name = request.project.repository.to_string();
    let (number, path) = match request.thread {
        Some(number) => (format!("#{number}"), ["pull", &number.to_string()].map(str::to_owned)),
        None => (String::new(), ["commit", commit.as_str()].map(str::to_owned)),
    };
    let mut text = format!("{name}{number} · commit {} · {}", commit.short(), request.asker);
    if !run.has_evidence {
        text += " · its pictures and traces have expired";
        run.result
            .iter_mut()
            .flat_map(|it| &mut it.scenarios)
            .for_each(ScenarioResult::forget_files);
    }
    let origin = Origin {
        text,
        url: Some(services.github.page_of(&name, &[&path[0], &path[1]])),
        request_url: Some(format!("{}requests/{}", services.public_url.path(), request.id)),
    };
    let page = match (run.result.as_slice(), inner) {
        (runs, Some(name)) => Page::of_scenario(runs, &origin, name),
        ([], None) => Some(Page::unfinished(&run.subject.outline.case, run.has_started, &origin)),
        (runs, None) => Some(Page::of_runs(runs, &origin)),
    };
    let mut page = page.ok_or_else(not_found)?;
    while let Some(name) = page.wanted_trace() {
        page.add_trace(name, &services.evidence.get(&run.id, name).await?.unwrap_or_default());
    }
    Ok((headers("text/html; charset=utf-8"), page.to_string()).into_response())
}

/// A stored file may hold what the app sent, so none is served as a type that could run.
async fn stored(services: &Services, run: &Run, name: &str) -> Shown {
    let content_type = match name.rsplit('.').next() {
        Some("png") => "image/png",
        Some("gif") => "image/gif",
        Some("json" | "har") => "application/json",
        _ => return Err(not_found()),
    };
    let content = services.evidence.get(&run.id, name).await?.ok_or_else(not_found)?;
    Ok((headers(content_type), content).into_response())
}

fn headers(content_type: &'static str) -> [(HeaderName, &'static str); 4] {
    [
        (header::CONTENT_TYPE, content_type),
        (header::CONTENT_SECURITY_POLICY, report::CONTENT_SECURITY_POLICY.as_str()),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "private, no-cache"),
    ]
}

fn not_found() -> Problem {
    Problem::not_found(
        "run",
        "There is no such run, or it is in a repository or a workspace that you cannot see.",
    )
}
