//! What stands before every page: a session, a role, and proof that a form is our own.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::middleware::Next;

use super::form::Fields;
use super::visit::Visit;
use super::{Shown, cookies, layout, sign_in};
use crate::accounts::{self, Scope};
use crate::api::Problem;
use crate::api::input::MAX_BODY_BYTES;
use crate::store::Session;
use crate::{Services, ids};

pub(super) async fn admit(
    State((services, scope)): State<(Arc<Services>, Option<Scope>)>,
    request: Request,
    next: Next,
) -> Shown {
    let (mut head, body) = request.into_parts();
    let Some(session) = session_of(&services, &head.headers).await? else {
        return match head.method.is_safe() {
            true => Ok(sign_in::ask_for(&services, &head.uri)),
            false => Err(Problem::new(
                StatusCode::UNAUTHORIZED,
                "You are signed out, so nothing was changed. Sign in from another tab, and go back here to copy what you typed.",
            )),
        };
    };
    // Signing out is how a person stops a script that has their cookie.
    if head.uri.path() != "/sign-out" {
        services.call_rate.admit(&session.hash)?;
    }
    let mut visit = Visit::of(&services, session, &head.uri).await?;
    if !head.method.is_safe()
        && let Err(problem) = take_form(&mut visit, &head.headers, body).await
    {
        return layout::problem(&services, Some(&visit), &problem);
    }
    let refusal = match scope {
        Some(_) if visit.memberships.is_empty() => return sign_in::without_workspace(&visit),
        Some(scope) => visit.caller.require(scope).err(),
        None => None,
    };
    if let Some(problem) = refusal {
        return layout::problem(&services, Some(&visit), &problem);
    }
    head.extensions.insert(visit.clone());
    let response = next.run(Request::from_parts(head, Body::empty())).await;
    match response.extensions().get::<Problem>() {
        Some(problem) => layout::problem(&services, Some(&visit), problem),
        None => Ok(response),
    }
}

pub(super) async fn session_of(
    services: &Services,
    headers: &HeaderMap,
) -> Result<Option<Session>, Problem> {
    match cookies::SESSION.read(&services.public_url, headers) {
        Some(cookie) => Ok(accounts::resume(services, &cookie).await?),
        None => Ok(None),
    }
}

/// The address without the leading slash, as links under the public address have it.
pub(super) fn relative(uri: &Uri) -> &str {
    uri.path_and_query().map_or("", |it| it.as_str().trim_start_matches('/'))
}

/// A form acts on the workspace in which it was opened, even if another tab has moved on since.
async fn take_form(visit: &mut Visit, headers: &HeaderMap, body: Body) -> Result<(), Problem> {
    let body = to_bytes(body, MAX_BODY_BYTES).await;
    let body = body.map_err(|_| {
        Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "This form holds more than 256 KiB.")
    })?;
    let fields = Fields::parse(&body);
    let is_from_here =
        headers.get("sec-fetch-site").is_none_or(|site| site == "same-origin" || site == "none");
    let candidates =
        visit.memberships.iter().map(|it| Visit { caller: visit.caller_in(it), ..visit.clone() });
    // Comparing hashes takes a time that says nothing about the token.
    let is_its =
        |it: &Visit| is_from_here && ids::hash(fields.raw("token")) == ids::hash(&it.token());
    let own = [visit.clone()].into_iter().chain(candidates).find(is_its).ok_or_else(|| {
        Problem::forbidden("Nothing was changed: this form is from another site, or from an earlier sign-in. Go back, and reload its page.")
    })?;
    if own.caller.workspace != visit.caller.workspace {
        visit.services().store.choose_workspace(&visit.session, &own.caller.workspace).await?;
    }
    *visit = Visit { sent: fields, ..own };
    Ok(())
}
