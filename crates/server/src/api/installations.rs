//! Signing installations in to a workspace, and out of it.

use axum::Json;
use axum::http::StatusCode;
use proofrun_github::Error;
use serde::Serialize;
use utoipa::ToSchema;

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Segment};
use crate::accounts::installations::{SignOut, discover};
use crate::accounts::{Actor, Caller, Scope, person_of};
use crate::store::{Deed, Installation};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct InstallationView {
    pub id: u64,
    pub account: String,
    /// To this workspace.
    pub is_signed_in: bool,
    /// Signing it in here then moves it.
    pub is_signed_in_elsewhere: bool,
    pub is_suspended: bool,
    /// The permissions that its owner has yet to accept. Null until GitHub has been asked.
    pub lacks: Option<Vec<String>>,
    /// Its page on GitHub, where an owner chooses repositories.
    pub url: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct InstallationList {
    installations: Vec<InstallationView>,
}

/// List the workspace's installations
///
/// Needs `workspace:read`.
#[utoipa::path(get, path = "/installations", tag = "installations", operation_id = "listInstallations",
    responses((status = 200, description = "With those that are signed out", body = InstallationList)))]
pub(super) async fn list(bearer: Bearer) -> Result<Json<InstallationList>, Problem> {
    Ok(Json(InstallationList { installations: read(&bearer.with(Scope::WorkspaceRead)?).await? }))
}

/// Sign an installation in again
///
/// Needs `workspace:write`. A key can do this only for an account in `PROOFRUN_GITHUB_ACCOUNTS`.
#[utoipa::path(put, path = "/installations/{id}", tag = "installations", operation_id = "signInstallationIn", params(("id" = String, Path)),
    responses((status = 204, description = "It is signed in")))]
pub(super) async fn put(bearer: Bearer, id: Segment) -> Result<StatusCode, Problem> {
    sign_in(&bearer.with(Scope::WorkspaceWrite)?, &input::segment(id, "id")?)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Sign an installation out
///
/// Needs `workspace:write`.
#[utoipa::path(delete, path = "/installations/{id}", tag = "installations", operation_id = "signInstallationOut", params(("id" = String, Path)),
    responses((status = 204, description = "Its runs are cancelled, and its history is kept")))]
pub(super) async fn delete(bearer: Bearer, id: Segment) -> Result<StatusCode, Problem> {
    sign_out(&bearer.with(Scope::WorkspaceWrite)?, &input::segment(id, "id")?)
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

pub(crate) async fn read(caller: &Caller) -> Result<Vec<InstallationView>, Problem> {
    let view = |it: Installation| InstallationView {
        is_signed_in: is_own(caller, &it),
        is_signed_in_elsewhere: it.is_signed_in && !is_own(caller, &it),
        id: it.id,
        account: it.account,
        is_suspended: it.details.as_ref().is_some_and(|it| it.is_suspended),
        url: it
            .details
            .as_ref()
            .map(|it| it.page_url.clone())
            .filter(|url| url.starts_with("http")),
        lacks: it.details.map(|it| it.lacks),
    };
    Ok(visible(caller).await?.into_iter().map(view).collect())
}

/// An id proves nothing, since anyone can put one in an address. GitHub must say whose it is.
pub(crate) async fn sign_in(caller: &Caller, id: &str) -> Result<(), Problem> {
    let (services, installation) = (&caller.services, find(caller, id).await?);
    if is_own(caller, &installation) {
        return Ok(discover(services, Some(installation.id), false).await?);
    }
    let is_operators = caller.workspace.is_first()
        && !installation.is_signed_in
        && services.github.lists(&installation.account);
    if !is_operators {
        require_ownership(caller, &installation).await?;
    }
    let (account, mut change) = (&installation.account, services.store.begin().await?);
    change.sign_in(installation.id, &caller.workspace).await?;
    if let Some(former) = installation.workspace.filter(|it| *it != caller.workspace) {
        let deed = Deed {
            project: None,
            action: "installation.moved",
            summary: format!("Moved {account} to another workspace."),
        };
        change.record(&former, &caller.actor.name(), &deed).await?;
    }
    caller.commit(change, None, "installation.signed_in", format!("Signed {account} in.")).await?;
    Ok(discover(services, Some(installation.id), true).await?)
}

pub(crate) async fn sign_out(caller: &Caller, id: &str) -> Result<(), Problem> {
    let (services, installation) = (&caller.services, find(caller, id).await?);
    if is_own(caller, &installation) {
        let sign_out = SignOut::of(
            services,
            (installation.id, &installation.account),
            &caller.workspace,
            &caller.actor.name(),
        )
        .await?;
        let mut change = services.store.begin().await?;
        sign_out.apply(&mut change).await?;
        change.commit().await?;
    }
    Ok(())
}

fn is_own(caller: &Caller, installation: &Installation) -> bool {
    installation.is_signed_in && installation.workspace.as_ref() == Some(&caller.workspace)
}

/// The workspace's own, and those that GitHub shows the person.
async fn visible(caller: &Caller) -> Result<Vec<Installation>, Problem> {
    caller.require_whole_workspace()?;
    let is_shown = |id| matches!(&caller.actor, Actor::Person(session) if session.sight.installations.contains_key(&id));
    let mut all = caller.services.store.installations().await?;
    all.retain(|it| {
        (it.workspace.as_ref() == Some(&caller.workspace) || is_shown(it.id))
            && !it.details.as_ref().is_some_and(|it| it.is_removed)
    });
    Ok(all)
}

async fn find(caller: &Caller, id: &str) -> Result<Installation, Problem> {
    let found = visible(caller).await?.into_iter().find(|it| it.id.to_string() == id);
    found.ok_or_else(|| Problem::not_found("id", "GitHub shows you no installation with that id."))
}

async fn require_ownership(caller: &Caller, installation: &Installation) -> Result<(), Problem> {
    let account = &installation.account;
    let refuse = |cure: &str| {
        Problem::forbidden(format!("Only an owner of {account} can sign it in. {cure}"))
    };
    let person = match &caller.actor {
        Actor::Person(session) if !session.is_operator() => person_of(&caller.services, session)?,
        _ => {
            return Err(refuse(
                "Sign in to the dashboard with GitHub, so that it can confirm that.",
            ));
        }
    };
    let shown = person.installations().await?.into_iter().find(|it| it.id == installation.id);
    match person
        .administers(&shown.ok_or_else(|| refuse("GitHub does not show it to you."))?.account)
        .await
    {
        Ok(true) => Ok(()),
        Ok(false) => {
            Err(refuse("GitHub says that you are not one. Invite an owner as an administrator."))
        }
        Err(Error::Forbidden { .. }) => Err(refuse(
            "GitHub confirms that once the App has the organization's Members permission.",
        )),
        Err(error) => Err(error.into()),
    }
}
