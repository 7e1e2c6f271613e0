//! Coming in, by the one-time link or with GitHub, and leaving.

use std::sync::Arc;
use std::time::Duration;

use askama::Template;
use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Redirect, Response};
use proofrun_github::{Client, Error};
use url::Url;

use super::form::Fields;
use super::visit::Visit;
use super::{Shown, cookies, guard, integrations, layout};
use crate::accounts::manifest::CALLBACK_PATH;
use crate::accounts::{self, SignedIn};
use crate::api::Problem;
use crate::{Services, ids};

const TIME_TO_SIGN_IN: Duration = Duration::from_secs(3600);

#[derive(Template)]
#[template(path = "sign_in.html")]
struct Page<'a> {
    /// `None` where nobody can sign in with GitHub.
    start: Option<String>,
    has_app: bool,
    error: Option<&'a str>,
}

#[derive(Template)]
#[template(path = "no_workspace.html")]
struct Outside<'a> {
    visit: &'a Visit,
}

/// Sends a stranger to sign in, and from there to where they were going.
pub(super) fn ask_for(services: &Services, uri: &Uri) -> Response {
    let next = Fields::default().with("next", guard::relative(uri)).trimmed();
    Redirect::to(&next.after(&format!("{}sign-in", services.public_url.path()))).into_response()
}

pub(super) async fn page(
    State(services): State<Arc<Services>>,
    RawQuery(query): RawQuery,
) -> Shown {
    show(&services, StatusCode::OK, parse(query).raw("next"), None)
}

pub(super) fn without_workspace(visit: &Visit) -> Shown {
    layout::page(visit.services(), None, StatusCode::FORBIDDEN, "No workspace", &Outside { visit })
}

pub(super) async fn by_setup_link(
    State(services): State<Arc<Services>>,
    Path(link): Path<String>,
    method: Method,
    headers: HeaderMap,
) -> Shown {
    // Whatever only checks that a link is alive must not use it up.
    if method == Method::HEAD {
        return Ok(StatusCode::OK.into_response());
    }
    let root = services.public_url.path();
    match accounts::enter_by_setup_link(&services, &link).await? {
        Some(signed_in) => {
            let is_set_up = integrations::has_installation(&services).await?;
            Ok(enter(
                &services,
                &signed_in,
                &format!("{root}{}", if is_set_up { "requests" } else { integrations::PATH }),
            ))
        }
        None if guard::session_of(&services, &headers).await?.is_some() => {
            Ok(Redirect::to(root).into_response())
        }
        None => {
            let error = "This link has been used, or is more than a day old. For a new one, start the server with --new-setup-link.";
            show(&services, StatusCode::NOT_FOUND, "", Some(error))
        }
    }
}

pub(super) async fn begin(
    State(services): State<Arc<Services>>,
    RawQuery(query): RawQuery,
) -> Shown {
    let state = ids::token();
    let page = services.github.site.sign_in_page(
        client(&services)?,
        &services.link(CALLBACK_PATH),
        &state,
    );
    let kept = Fields::default().with("state", &state).with("next", parse(query).raw("next"));
    let cookie = cookies::SIGN_IN.write(&services.public_url, &kept.encoded(), TIME_TO_SIGN_IN);
    Ok(([cookie], Redirect::to(page.as_str())).into_response())
}

pub(super) async fn finish(
    State(services): State<Arc<Services>>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Shown {
    let (query, kept) =
        (parse(query), parse(cookies::SIGN_IN.read(&services.public_url, &headers)));
    let refuse =
        |error: &str| show(&services, StatusCode::FORBIDDEN, kept.raw("next"), Some(error));
    if kept.given("state").is_none_or(|state| ids::hash(&state) != ids::hash(query.raw("state"))) {
        return refuse(
            "That sign-in did not begin in this browser, or began too long ago. Try again.",
        );
    }
    let Some(code) = query.given("code") else {
        return refuse("The sign-in was cancelled on GitHub.");
    };
    // An earlier session that GitHub cannot vouch for must not stand in the way of a new one.
    let earlier = guard::session_of(&services, &headers).await.unwrap_or_default();
    let callback = services.link(CALLBACK_PATH);
    match accounts::enter_with_github(
        &services,
        (client(&services)?, &callback),
        &code,
        earlier.as_ref(),
    )
    .await
    {
        Ok(signed_in) => Ok(enter(
            &services,
            &signed_in,
            own_page(&services.public_url, kept.raw("next")).as_str(),
        )),
        Err(error) => match error.downcast_ref::<Error>() {
            Some(of_github) => refuse(&format!("{of_github} Try again.")),
            None => Err(error.into()),
        },
    }
}

pub(super) async fn sign_out(visit: Visit) -> Shown {
    let services = visit.services();
    services.store.end_session(&visit.session.hash).await?;
    Ok(([cookies::SESSION.clear(&services.public_url)], visit.go("sign-in")?).into_response())
}

pub(super) async fn change_workspace(visit: Visit) -> Shown {
    let chosen =
        visit.memberships.iter().find(|it| it.workspace.id() == visit.sent.raw("workspace"));
    let chosen =
        chosen.ok_or_else(|| Problem::not_found("workspace", "You are in no such workspace."))?;
    visit.services().store.choose_workspace(&visit.session, &chosen.workspace).await?;
    visit.go("")
}

fn show(services: &Services, status: StatusCode, next: &str, error: Option<&str>) -> Shown {
    let start = services
        .github
        .client()
        .map(|_| Fields::default().with("next", next).after("sign-in/github"));
    let page = Page { start, has_app: services.github.credentials().is_some(), error };
    layout::page(services, None, status, "Sign in", &page)
}

fn enter(services: &Services, SignedIn { token, life }: &SignedIn, address: &str) -> Response {
    let site = &services.public_url;
    let cookies = [cookies::SESSION.write(site, token, *life), cookies::SIGN_IN.clear(site)];
    (AppendHeaders(cookies), Redirect::to(address)).into_response()
}

fn client(services: &Services) -> Result<&Client, Problem> {
    services.github.client().ok_or_else(|| {
        Problem::not_found("app", "This server is not set up for signing in with GitHub.")
    })
}

fn parse(query: Option<String>) -> Fields {
    Fields::parse(query.unwrap_or_default().as_bytes())
}

/// Anyone can write `next`, so one that leads away from us leads to the first page.
fn own_page(site: &Url, next: &str) -> Url {
    site.join(next)
        .ok()
        .filter(|url| url.as_str().starts_with(site.as_str()))
        .unwrap_or_else(|| site.clone())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_sign_in_leads_only_to_our_own_pages() {
        let site = "https://qa.example/proofrun/".parse().unwrap();
        for away in [
            "//other.example",
            "\\\\other.example",
            "https://qa.example.other.example/",
            "../x",
            "/x",
            "javascript:1",
        ] {
            assert_eq!(super::own_page(&site, away), site, "{away}");
        }
        assert_eq!(
            super::own_page(&site, "runs?status=failed#a").as_str(),
            "https://qa.example/proofrun/runs?status=failed#a"
        );
    }
}
