//! A workspace's people, and their roles.

use axum::Json;
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Body, Segment};
use crate::accounts::{Actor, Caller, Role, Scope};
use crate::store::Member;

const LONGEST_LOGIN: usize = 39;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct MemberView {
    pub login: String,
    pub role: Role,
    /// Until they have, the role goes to whoever has that login on GitHub.
    pub has_signed_in: bool,
}

#[derive(Serialize, ToSchema)]
pub(super) struct MemberList {
    members: Vec<MemberView>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(super) struct NewRole {
    role: Role,
}

/// List members
///
/// Needs `workspace:read`.
#[utoipa::path(get, path = "/members", tag = "members", operation_id = "listMembers",
    responses((status = 200, description = "All of them", body = MemberList)))]
pub(super) async fn list(bearer: Bearer) -> Result<Json<MemberList>, Problem> {
    Ok(Json(MemberList { members: read(&bearer.with(Scope::WorkspaceRead)?).await? }))
}

/// Invite someone, or change their role
///
/// Needs `workspace:write`, and every scope of their old and new role.
#[utoipa::path(put, path = "/members/{login}", tag = "members", operation_id = "putMember", params(("login" = String, Path)), request_body = NewRole,
    responses((status = 204, description = "They have that role")))]
pub(super) async fn put(bearer: Bearer, login: Segment, body: Body) -> Result<StatusCode, Problem> {
    let (caller, new) = (bearer.with(Scope::WorkspaceWrite)?, input::json::<NewRole>(body)?);
    set_role(&caller, &input::segment(login, "login")?, Some(new.role))
        .await
        .map(|()| StatusCode::NO_CONTENT)
}

/// Remove someone
///
/// Needs `workspace:write`, and every scope of their role.
#[utoipa::path(delete, path = "/members/{login}", tag = "members", operation_id = "deleteMember", params(("login" = String, Path)),
    responses((status = 204, description = "They can come back only by invitation")))]
pub(super) async fn delete(bearer: Bearer, login: Segment) -> Result<StatusCode, Problem> {
    let caller = bearer.with(Scope::WorkspaceWrite)?;
    set_role(&caller, &input::segment(login, "login")?, None).await.map(|()| StatusCode::NO_CONTENT)
}

pub(crate) async fn read(caller: &Caller) -> Result<Vec<MemberView>, Problem> {
    caller.require_whole_workspace()?;
    let members = caller.services.store.members(&caller.workspace).await?.into_iter();
    Ok(members
        .map(|it| MemberView { login: it.login, role: it.role, has_signed_in: it.person != 0 })
        .collect())
}

/// With no role, it removes them.
pub(crate) async fn set_role(
    caller: &Caller,
    typed: &str,
    role: Option<Role>,
) -> Result<(), Problem> {
    caller.require_whole_workspace()?;
    let (login, mut change) = (login("login", typed)?, caller.services.store.begin().await?);
    let members = change.lock_members(&caller.workspace).await?;
    let present = members.iter().find(|member| member.login == login);
    if present.is_none() && role.is_none() {
        return Err(Problem::not_found(
            "login",
            format!("{login} is no member of this workspace."),
        ));
    }
    for role in present.map(|member| member.role).into_iter().chain(role) {
        caller.require_each(&role.scopes(), "role")?;
    }
    let can_administer = |it: &Member| it.role == Role::Administrator && it.person != 0;
    if present.is_some_and(can_administer)
        && role != Some(Role::Administrator)
        && members.iter().filter(|it| can_administer(it)).count() == 1
    {
        return Err(Problem::conflict(
            "role",
            format!("{login} is the only administrator who has signed in. Make another one first."),
        ));
    }
    change.set_role(&caller.workspace, &login, id_if_own(caller, &login), role).await?;
    match role {
        Some(role) => {
            caller
                .commit(
                    change,
                    None,
                    "member.set",
                    format!("Gave {login} the role {}.", role.name()),
                )
                .await
        }
        None => caller.commit(change, None, "member.removed", format!("Removed {login}.")).await,
    }
}

/// In lower case, and with no `@`.
pub(crate) fn login(field: &str, typed: &str) -> Result<String, Problem> {
    let login = typed.trim().trim_start_matches('@').to_lowercase();
    match (1..=LONGEST_LOGIN).contains(&login.len())
        && login.chars().all(|it| it.is_ascii_alphanumeric() || "-_".contains(it))
    {
        true => Ok(login),
        false => Err(Problem::invalid(
            field,
            "Give a name as GitHub has it in addresses, such as octocat: letters, digits and hyphens.",
        )),
    }
}

/// 0 for anyone but the caller, whose id alone is known.
pub(super) fn id_if_own(caller: &Caller, login: &str) -> u64 {
    match &caller.actor {
        Actor::Person(session) if session.login.eq_ignore_ascii_case(login) => session.person,
        _ => 0,
    }
}
