//! A repository, its collaborators and its pull requests.

use serde_json::json;

use super::auth::Access;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::Permission;
use crate::payloads::{self, merged};
use crate::state::State;

pub(super) fn get(state: &mut State, _: &Request, access: &Access) -> Outcome {
    let repository = payloads::repository(state, state.repo(access.repo));
    let counts = json!({ "network_count": 0, "subscribers_count": 0 });
    Ok(Reply::ok(merged(repository, counts)))
}

pub(super) fn get_permission(state: &mut State, request: &Request, access: &Access) -> Outcome {
    let login = request.parameter("login");
    let user = state.find_account(login);
    let user = user.ok_or_else(|| Reply::error(404, &format!("{login} is not a user")))?;
    let (permission, role) = match state.repo(access.repo).collaborators.get(&user.id) {
        // Anyone can read a public repository.
        None | Some(Permission::Read) => ("read", "read"),
        Some(Permission::Triage) => ("read", "triage"),
        Some(Permission::Write) => ("write", "write"),
        Some(Permission::Maintain) => ("write", "maintain"),
        Some(Permission::Admin) => ("admin", "admin"),
    };
    Ok(Reply::ok(json!({
        "permission": permission,
        "role_name": role,
        "user": merged(payloads::account(state, user), json!({ "role_name": role })),
    })))
}

pub(super) fn get_pull_request(state: &mut State, request: &Request, access: &Access) -> Outcome {
    state
        .find_issue(access.repo, request.number("number")?)
        .and_then(|key| payloads::pull_request(state, key))
        .map(Reply::ok)
        .ok_or_else(Reply::not_found)
}
