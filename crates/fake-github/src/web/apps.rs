//! The pages on which someone registers the App, installs it, and signs in through it.

use std::collections::HashMap;
use std::sync::Arc;

use askama::Template;
use axum::extract::{self, Form, Query};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Refusal, Shared, render, text};
use crate::app::CLIENT_ID;
use crate::hub::Hub;
use crate::people::random_code;
use crate::registration::Manifest;
use crate::state::State;
use crate::{payloads, webhooks};

const COOKIE: &str = "stand_in_user";

type Fields = HashMap<String, String>;

#[derive(Default, Template)]
#[template(path = "question.html")]
struct Question {
    title: String,
    carried: Vec<(&'static str, String)>,
    /// A label and a value.
    field: Option<(&'static str, String)>,
    choices: Vec<String>,
    button: &'static str,
}

#[derive(Deserialize)]
struct Authorization {
    client_id: String,
    redirect_uri: Url,
    state: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Trade {
    client_id: String,
    client_secret: String,
    redirect_uri: Url,
    code: String,
}

pub(super) fn router() -> Router<Arc<Hub>> {
    Router::new()
        .route("/settings/apps/new", post(register))
        .route("/organizations/{org}/settings/apps/new", post(register))
        .route("/github-apps/{slug}/installations/new", get(ask_to_install).post(install))
        .route("/login/oauth/authorize", get(ask_to_authorize).post(authorize))
        .route("/login/oauth/access_token", post(issue_token))
}

/// Who has last signed in with this browser.
pub(super) fn visitor(headers: &HeaderMap) -> Option<String> {
    let mut cookies = text(headers, "cookie")?.split("; ");
    cookies.find_map(|it| it.strip_prefix(COOKIE)?.strip_prefix('=')).map(str::to_owned)
}

async fn register(
    extract::State(hub): Shared,
    Query(query): Query<Fields>,
    Form(form): Form<Fields>,
) -> Result<Response, Refusal> {
    let json = form.get("manifest").cloned().unwrap_or_default();
    let manifest = Manifest::parse(&json)
        .map_err(|error| violation(&hub, format!("the manifest: {error}")))?;
    if !form.contains_key("answer") {
        return Ok(render(&Question {
            title: "Register a new GitHub App".into(),
            carried: vec![("manifest", json)],
            field: Some(("GitHub App name", manifest.name)),
            button: "Create GitHub App",
            ..Question::default()
        })?
        .into_response());
    }
    let (code, mut back) = (random_code(), manifest.redirect_url.clone());
    back.query_pairs_mut().append_pair("code", &code).extend_pairs(query.get_key_value("state"));
    hub.change(|state| {
        let hook = &manifest.hook_attributes;
        state.webhook_url = hook.active.then(|| hook.url.clone());
        state.registration = manifest.into_registration(code);
    });
    hub.deliver(hub.change(webhooks::ping)).await;
    Ok(Redirect::to(back.as_str()).into_response())
}

async fn ask_to_install(
    extract::State(hub): Shared,
    headers: HeaderMap,
) -> Result<Html<String>, Refusal> {
    render(&Question {
        title: "Install the App on these repositories".into(),
        choices: hub.read(|state| {
            owned_by(state, &headers).map(|it| state.repos[it].full_name()).collect()
        }),
        button: "Install",
        ..Question::default()
    })
}

async fn install(
    extract::State(hub): Shared,
    headers: HeaderMap,
    Query(query): Query<Fields>,
    Form(chosen): Form<Vec<(String, String)>>,
) -> Result<Redirect, Refusal> {
    let add = move |state: &mut State| {
        let is_chosen =
            |&it: &usize| chosen.iter().any(|(_, name)| *name == state.repos[it].full_name());
        let places: Vec<usize> = owned_by(state, &headers).filter(is_chosen).collect();
        let owner = state.repos[*places.first()?].owner.clone();
        let id = state.install_app(&owner);
        for place in places {
            let repo = &mut state.repos[place];
            if repo.owner.id == owner.id {
                (repo.installation_id, repo.is_installed) = (id, true);
            }
        }
        let payload = json!({ "action": "created", "installation": payloads::installation(state, id), "sender": payloads::account(state, &owner) });
        Some((
            id,
            webhooks::seal(state, "installation", &payload),
            state.registration.setup_url.clone()?,
        ))
    };
    let installed = hub.change_blocking(add).await.ok().flatten();
    let (id, delivery, mut back) = installed
        .ok_or((StatusCode::UNPROCESSABLE_ENTITY, "Choose a repository that you own.".into()))?;
    hub.deliver(delivery).await;
    back.query_pairs_mut()
        .append_pair("installation_id", &id.to_string())
        .append_pair("setup_action", "install")
        .extend_pairs(query.get_key_value("state"));
    Ok(Redirect::to(back.as_str()))
}

fn owned_by<'a>(state: &'a State, headers: &HeaderMap) -> impl Iterator<Item = usize> + use<'a> {
    let person = visitor(headers).and_then(|login| state.find_account(&login));
    (0..state.repos.len()).filter(move |&it| {
        person.is_some_and(|person| state.people.owns(person, &state.repos[it].owner))
    })
}

async fn ask_to_authorize(headers: HeaderMap) -> Result<Html<String>, Refusal> {
    render(&Question {
        title: "Sign in to continue to the App".into(),
        field: Some(("Username", visitor(&headers).unwrap_or_else(|| "you".into()))),
        button: "Authorize",
        ..Question::default()
    })
}

async fn authorize(
    extract::State(hub): Shared,
    Query(asked): Query<Authorization>,
    Form(form): Form<Fields>,
) -> Result<Response, Refusal> {
    let Authorization { client_id, mut redirect_uri, state: nonce } = asked;
    if client_id != CLIENT_ID
        || !hub.read(|state| state.registration.callback_urls.contains(&redirect_uri))
    {
        return Err(violation(&hub, "the client id or the redirect_uri is not this App's".into()));
    }
    let is_login = |it: &&String| it.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let login = form
        .get("answer")
        .filter(is_login)
        .ok_or((StatusCode::UNPROCESSABLE_ENTITY, "That is no username.".into()))?;
    let code = random_code();
    hub.change(|state| {
        let person = state.user(login);
        state.people.codes.insert(code.clone(), (person, redirect_uri.clone()));
    });
    redirect_uri.query_pairs_mut().append_pair("code", &code).append_pair("state", &nonce);
    let cookie =
        [(header::SET_COOKIE, format!("{COOKIE}={login}; Path=/; HttpOnly; SameSite=Lax"))];
    Ok((cookie, Redirect::to(redirect_uri.as_str())).into_response())
}

async fn issue_token(
    extract::State(hub): Shared,
    headers: HeaderMap,
    Json(trade): Json<Trade>,
) -> Result<Json<Value>, Refusal> {
    if text(&headers, "accept") != Some("application/json") {
        return Err(violation(&hub, "a token comes as a form unless JSON is asked for".into()));
    }
    Ok(Json(hub.change(|state| {
        let is_client = trade.client_id == CLIENT_ID && trade.client_secret == state.app.credentials.client_secret;
        match state.people.codes.remove(&trade.code) {
            _ if !is_client => json!({ "error": "incorrect_client_credentials" }),
            Some((person, callback)) if callback == trade.redirect_uri => {
                let token = format!("ghu_{}", random_code());
                state.people.tokens.insert(token.clone(), Some(person));
                json!({ "access_token": token, "expires_in": 28_800, "token_type": "bearer", "scope": "" })
            }
            _ => json!({ "error": "bad_verification_code", "error_description": "The code passed is incorrect or expired." }),
        }
    })))
}

fn violation(hub: &Hub, text: String) -> Refusal {
    hub.change(|state| state.violations.push(text.clone()));
    (StatusCode::UNPROCESSABLE_ENTITY, text)
}
