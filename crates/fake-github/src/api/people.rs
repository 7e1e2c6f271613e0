//! The routes that a person's token opens.

use serde_json::{Value, json};

use super::paging::Page;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::Permission;
use crate::payloads::{self, merged, node_id};
use crate::state::{Account, Repo, State};

pub(super) fn get(state: &mut State, _: &Request, person: &Account) -> Outcome {
    let profile = json!({
        "name": null, "company": null, "blog": null, "location": null, "email": null, "hireable": null, "bio": null,
        "public_repos": 0, "public_gists": 0, "followers": 0, "following": 0,
        "created_at": state.created_at, "updated_at": state.created_at,
    });
    Ok(Reply::ok(merged(payloads::account(state, person), profile)))
}

pub(super) fn list_installations(
    state: &mut State,
    request: &Request,
    person: &Account,
) -> Outcome {
    let ids = state.installations.keys().filter(|id| reached(state, person, **id).next().is_some());
    let all = ids.map(|id| payloads::installation(state, *id)).collect();
    Page::counted(state, request, "installations", all)
}

pub(super) fn list_repositories(state: &mut State, request: &Request, person: &Account) -> Outcome {
    let describe = |(repo, access): (&Repo, Permission)| {
        let push = !matches!(access, Permission::Read | Permission::Triage);
        let permissions =
            json!({ "pull": true, "push": push, "admin": access == Permission::Admin });
        merged(payloads::repository(state, repo), json!({ "permissions": permissions }))
    };
    let all: Vec<Value> = reached(state, person, request.number("id")?).map(describe).collect();
    if all.is_empty() {
        return Err(Reply::not_found());
    }
    Page::counted(state, request, "repositories", all)
}

pub(super) fn get_membership(state: &mut State, request: &Request, person: &Account) -> Outcome {
    let organization = state.find_account(request.parameter("org")).ok_or_else(Reply::not_found)?;
    let mut installations = state.installations.values();
    if !installations.any(|it| it.owner.id == organization.id && it.grant.contains_key("members")) {
        let refusal = Reply::error(403, "Resource not accessible by integration");
        return Err(refusal.with_header("x-accepted-github-permissions", "members=read"));
    }
    let is_inside = |repo: &Repo| {
        repo.owner.id == organization.id && state.people.access(person, repo).is_some()
    };
    if !state.repos.iter().any(is_inside) {
        return Err(Reply::not_found());
    }
    let url = format!("{}/orgs/{}", payloads::api_root(state), organization.login);
    Ok(Reply::ok(json!({
        "url": url, "organization_url": url,
        "state": "active",
        "role": if state.people.owns(person, organization) { "admin" } else { "member" },
        "user": payloads::account(state, person),
        "organization": {
            "login": organization.login, "id": organization.id, "node_id": node_id("Organization", organization.id),
            "description": null, "url": url, "repos_url": url, "events_url": url, "hooks_url": url,
            "issues_url": url, "members_url": url, "public_members_url": url, "avatar_url": url,
        },
    })))
}

fn reached<'a>(
    state: &'a State,
    person: &'a Account,
    installation: u64,
) -> impl Iterator<Item = (&'a Repo, Permission)> {
    let installed =
        state.repos.iter().filter(move |it| it.is_installed && it.installation_id == installation);
    installed.filter_map(|repo| Some((repo, state.people.access(person, repo)?)))
}
