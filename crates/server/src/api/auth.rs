//! The key that every route starts from.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::problem::Problem;
use crate::accounts::{Actor, Caller, Role, Scope};
use crate::store::Workspace;
use crate::{Services, ids};

/// A known key. It gives up nothing until a scope has been asked of it.
#[derive(Clone)]
pub(super) struct Bearer(Caller);

impl<S: Sync> FromRequestParts<S> for Bearer {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.extensions.remove().ok_or(StatusCode::UNAUTHORIZED)
    }
}

impl Bearer {
    pub(super) fn with(self, scope: Scope) -> Result<Caller, Problem> {
        self.0.require(scope).map(|()| self.0)
    }
}

/// Nothing of a request is looked at before its key, not even whether its route exists.
pub(super) async fn require_key(
    State(services): State<Arc<Services>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Problem> {
    let caller = caller_with_key(&services, request.headers()).await?;
    request.extensions_mut().insert(Bearer(caller));
    Ok(next.run(request).await)
}

pub(crate) async fn caller_with_key(
    services: &Arc<Services>,
    headers: &HeaderMap,
) -> Result<Caller, Problem> {
    let refuse = |error| Problem::new(StatusCode::UNAUTHORIZED, error).about("Authorization");
    let header =
        headers.get(header::AUTHORIZATION).and_then(|value| value.to_str().ok()?.split_once(' '));
    let (_, given) = header
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
        .ok_or_else(|| refuse("Send a key, as `Authorization: Bearer KEY`."))?;
    // Comparing hashes takes a time that says nothing about the key.
    let (hash, services) = (ids::hash(given.trim()), services.clone());
    if services.admin_key_hash.as_ref() == Some(&hash) {
        let actor = Actor::Key { name: "admin".to_owned(), project: None, is_operators: true };
        return Ok(Caller {
            services,
            workspace: Workspace::first(),
            actor,
            scopes: Role::Administrator.scopes(),
        });
    }
    let key = services.store.key_with_hash(&hash).await?;
    let key = key.ok_or_else(|| refuse("This key is wrong, or has been deleted."))?;
    services.store.note_use(&key).await?;
    let actor = Actor::Key { name: key.name, project: key.project, is_operators: false };
    Ok(Caller { services, workspace: key.workspace, actor, scopes: key.scopes })
}
