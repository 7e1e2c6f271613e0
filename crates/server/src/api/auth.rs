//! The key that every route starts from.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Request, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::Next;
use axum::response::Response;

use super::problem::Problem;
use crate::accounts::{Actor, Caller, Role, Scope, Warrant};
use crate::automations::ways::runner;
use crate::store::{Executions, Workspace};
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

    pub(super) fn with_either(self, scope: Scope, other: Scope) -> Result<Caller, Problem> {
        if self.0.may(other) { Ok(self.0) } else { self.with(scope) }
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

pub(crate) fn key_in(headers: &HeaderMap) -> Option<&str> {
    let (scheme, key) = headers.get(header::AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(key.trim())
}

pub(crate) async fn caller_with_key(
    services: &Arc<Services>,
    headers: &HeaderMap,
) -> Result<Caller, Problem> {
    let given =
        key_in(headers).ok_or_else(|| refuse("Send a key, as `Authorization: Bearer KEY`."))?;
    // Comparing hashes takes a time that says nothing about the key.
    let hash = ids::hash(given);
    let caller = holder_of(services.clone(), given, &hash).await?;
    services.call_rate.admit(&hash).map(|()| caller)
}

fn refuse(error: &str) -> Problem {
    Problem::new(StatusCode::UNAUTHORIZED, error).about("Authorization")
}

async fn holder_of(services: Arc<Services>, given: &str, hash: &str) -> Result<Caller, Problem> {
    if services.admin_key_hash.as_deref() == Some(hash) {
        let actor = Actor::Key {
            name: "admin".to_owned(),
            project: None,
            is_operators: true,
            warrant: None,
        };
        return Ok(Caller {
            services,
            workspace: Workspace::first(),
            actor,
            scopes: Role::Administrator.scopes(),
        });
    }
    let Some(key) = services.store.key_with_hash(hash).await? else {
        return agent_with(services, given).await?.map_err(refuse);
    };
    services.store.note_use(&key).await?;
    let actor =
        Actor::Key { name: key.name, project: key.project, is_operators: false, warrant: None };
    Ok(Caller { services, workspace: key.workspace, actor, scopes: key.scopes })
}

/// For an execution's own key, and for a job's OIDC token. The inner error says why it is neither.
async fn agent_with(
    services: Arc<Services>,
    given: &str,
) -> Result<Result<Caller, &'static str>, Problem> {
    let store = &services.store;
    let (project, warrant) = if given.starts_with("pre_") {
        let Some(execution) = Executions::with_key(&ids::hash(given)).first(store).await? else {
            return Ok(Err(
                "This key was good for one execution, which has ended or has another agent by now.",
            ));
        };
        (store.project(execution.project).await?, Warrant::Execution(execution.id))
    } else if given.starts_with("eyJ") {
        let unfit = "This OIDC token is not that of proofrun-agent.yml on a default branch, or was not made for this server's public URL.";
        let audience = services.public_url.as_str().trim_end_matches('/');
        let Some(job) = services.github.site.job_with(given, audience).await? else {
            return Ok(Err(unfit));
        };
        let project = store
            .project(job.repository_id.parse().unwrap_or(0))
            .await?
            .filter(|it| it.is_signed_in);
        let (Some(project), Ok(run)) = (project, job.run_id.parse()) else { return Ok(Err(unfit)) };
        // Any writer can run a workflow of their own from another branch.
        let branch = services.repository(&project)?.default_branch().await?;
        if job.workflow_ref.splitn(3, '/').nth(2)
            != Some(&format!("{}@refs/heads/{branch}", runner::PATH))
        {
            return Ok(Err(unfit));
        }
        (Some(project), Warrant::ActionsRun(run))
    } else {
        return Ok(Err("This key is wrong, or has been deleted."));
    };
    let Some((id, Some(workspace))) =
        project.filter(|it| it.is_signed_in).map(|it| (it.id(), it.workspace))
    else {
        return Ok(Err("This key's account is signed out."));
    };
    let actor = Actor::Key {
        name: "agent".to_owned(),
        project: Some(id),
        is_operators: false,
        warrant: Some(warrant),
    };
    Ok(Ok(Caller { services, workspace, actor, scopes: vec![Scope::ExecutionsReport] }))
}
