//! How far a workspace's set-up has come.

use axum::Json;
use serde::Serialize;
use utoipa::ToSchema;

use super::auth::Bearer;
use super::{Problem, installations, projects};
use crate::accounts::installations::discover;
use crate::accounts::{Caller, Scope};
use crate::jobs::Job;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Checklist {
    pub has_app: bool,
    /// An installation is signed in, and not suspended.
    pub is_installed: bool,
    pub webhook_received: bool,
    pub permissions_granted: bool,
    pub cases_found: bool,
    pub help_answered: bool,
}

/// Get the set-up's checklist
///
/// Needs `workspace:read`.
#[utoipa::path(get, path = "/setup", tag = "setup", operation_id = "getSetup",
    responses((status = 200, description = "What is done", body = Checklist)))]
pub(super) async fn get(bearer: Bearer) -> Result<Json<Checklist>, Problem> {
    read(&bearer.with(Scope::WorkspaceRead)?).await.map(Json)
}

/// Ask GitHub for installations and repositories, and have each read again
///
/// Needs `workspace:write`.
#[utoipa::path(post, path = "/setup/refresh", tag = "setup", operation_id = "refreshSetup",
    responses((status = 200, description = "What is done. The reading of repositories goes on", body = Checklist)))]
pub(super) async fn post_refresh(bearer: Bearer) -> Result<Json<Checklist>, Problem> {
    let caller = bearer.with(Scope::WorkspaceWrite)?;
    refresh(&caller).await?;
    read(&caller).await.map(Json)
}

pub(crate) async fn read(caller: &Caller) -> Result<Checklist, Problem> {
    let (services, projects) = (&caller.services, projects::all(caller).await?);
    let (has_app, installations) =
        (services.github.credentials().is_some(), installations::read(caller).await?);
    // An App that was installed before the server first ran has sent no event about it.
    if has_app
        && (services.store.installations().await?.is_empty()
            || installations.iter().any(|it| it.lacks.is_none()))
    {
        services.store.enqueue(&Job::Discover { installation: None }).await?;
    }
    let active: Vec<_> =
        installations.iter().filter(|it| it.is_signed_in && !it.is_suspended).collect();
    Ok(Checklist {
        has_app,
        is_installed: !active.is_empty(),
        webhook_received: services.store.has_had_webhook().await?,
        permissions_granted: !active.is_empty()
            && active.iter().all(|it| it.lacks.as_ref().is_some_and(Vec::is_empty)),
        cases_found: projects.iter().any(|it| it.cases > 0),
        help_answered: projects.iter().any(|it| it.has_answered_help),
    })
}

pub(crate) async fn refresh(caller: &Caller) -> Result<(), Problem> {
    let services = &caller.services;
    let own = installations::read(caller).await?.into_iter().filter(|it| it.is_signed_in);
    if services.github.credentials().is_none() {
        return Err(Problem::conflict(
            "app",
            "There is no GitHub App yet. Create it under Settings, Integrations.",
        ));
    }
    for installation in own {
        discover(services, Some(installation.id), true).await?;
    }
    Ok(discover(services, None, false).await?)
}

impl Checklist {
    pub(crate) fn items(&self) -> [bool; 6] {
        [
            self.has_app,
            self.is_installed,
            self.webhook_received,
            self.permissions_granted,
            self.cases_found,
            self.help_answered,
        ]
    }
}
