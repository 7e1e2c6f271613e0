//! The routes that the App calls as itself.

use std::time::Duration;

use serde::Deserialize;
use serde_json::json;

use super::auth::{covers, live_token, named_repo};
use super::paging::Page;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::payloads::{self, merged};
use crate::state::{Grant, Level, Repo, State, Token, now};

const TOKEN_LIFE: Duration = Duration::from_secs(3600);
const MOST_REPOSITORIES: usize = 500;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Narrowing {
    #[serde(default)]
    repositories: Vec<String>,
    #[serde(default)]
    repository_ids: Vec<u64>,
    #[serde(default)]
    permissions: Grant,
}

pub(super) fn get(state: &mut State, _: &Request) -> Outcome {
    let count = json!({ "installations_count": state.installations.len() });
    Ok(Reply::ok(merged(payloads::app(state), count)))
}

pub(super) fn convert_manifest(state: &mut State, request: &Request) -> Outcome {
    state
        .registration
        .code
        .take_if(|code| code == request.parameter("code"))
        .ok_or_else(Reply::not_found)?;
    let credentials = &state.app.credentials;
    let secrets = json!({
        "client_secret": credentials.client_secret,
        "webhook_secret": credentials.webhook_secret,
        "pem": credentials.private_key_pem,
    });
    Ok(Reply::created(merged(payloads::app(state), secrets)))
}

pub(super) fn list_installations(state: &mut State, request: &Request) -> Outcome {
    let all = state.installations.keys().map(|id| payloads::installation(state, *id)).collect();
    let page = Page::of(state, request, all)?;
    Ok(page.reply(json!(page.items)))
}

pub(super) fn list_repositories(state: &mut State, request: &Request) -> Outcome {
    let token = live_token(state, request)?;
    let all = state.repos.iter().filter(|repo| token.reaches(repo));
    Page::counted(
        state,
        request,
        "repositories",
        all.map(|it| payloads::repository(state, it)).collect(),
    )
}

pub(super) fn get_installation(state: &mut State, request: &Request) -> Outcome {
    let repo = state.repo(named_repo(state, request)?);
    let installed = repo.is_installed.then(|| payloads::installation(state, repo.installation_id));
    installed.map(Reply::ok).ok_or_else(Reply::not_found)
}

pub(super) fn create_token(state: &mut State, request: &Request) -> Outcome {
    let installation_id = request.number("id")?;
    let installation = state.installations.get(&installation_id);
    let installation = installation.ok_or_else(Reply::not_found)?;
    if installation.is_suspended {
        return Err(Reply::error(403, "This installation has been suspended"));
    }
    let narrowing: Narrowing = request.json()?;
    let repos = choose_repos(state, installation_id, &narrowing)?;
    let grant = narrow_grant(&installation.grant, narrowing.permissions)?;

    // Far longer than the 40 characters that tokens once had, and with more kinds of them.
    let random = || hex::encode(rand::random::<[u8; 32]>());
    let app_id = state.app.credentials.id;
    let secret = format!("ghs_{app_id}_{}.{}-{}", random(), random(), random());
    let mut reply = json!({
        "token": secret,
        "expires_at": now() + TOKEN_LIFE,
        "permissions": grant,
        "repository_selection": if repos.is_empty() { "all" } else { "selected" },
    });
    if !repos.is_empty() {
        let described = repos.iter().map(|repo| payloads::repository(state, repo));
        reply["repositories"] = described.collect();
    }
    let token = Token {
        login: state.app.bot_login(),
        installation_id,
        repository_ids: (!repos.is_empty()).then(|| repos.iter().map(|repo| repo.id).collect()),
        grant,
        expires_at: state.clock.now() + TOKEN_LIFE,
    };
    state.tokens.insert(secret, token);
    Ok(Reply::created(reply))
}

fn choose_repos<'a>(
    state: &'a State,
    installation_id: u64,
    narrowing: &Narrowing,
) -> Outcome<Vec<&'a Repo>> {
    let (names, ids) = (&narrowing.repositories, &narrowing.repository_ids);
    if names.len() + ids.len() > MOST_REPOSITORIES {
        let problem = format!("may name at most {MOST_REPOSITORIES}");
        return Err(Reply::invalid("repositories", &problem));
    }
    if names.iter().any(|name| name.contains('/')) {
        return Err(Reply::invalid("repositories", "takes names without owners"));
    }
    let installed = || {
        (state.repos.iter())
            .filter(|repo| repo.is_installed && repo.installation_id == installation_id)
    };
    let by_name =
        names.iter().map(|name| installed().find(|repo| repo.name.eq_ignore_ascii_case(name)));
    let by_id = ids.iter().map(|id| installed().find(|repo| repo.id == *id));
    by_name.chain(by_id).collect::<Option<_>>().ok_or_else(|| {
        let message = "There is at least one repository that does not exist \
                       or is not accessible to the parent installation.";
        Reply::error(422, message)
    })
}

fn narrow_grant(granted: &Grant, mut asked: Grant) -> Outcome<Grant> {
    if asked.is_empty() {
        return Ok(granted.clone());
    }
    if !asked.iter().all(|(name, it)| covers(granted, name, *it)) {
        let message = "The permissions requested are not granted to this installation.";
        return Err(Reply::error(422, message));
    }
    // Every token can read metadata, whether it asks to or not.
    asked.insert("metadata".into(), Level::Read);
    Ok(asked)
}
