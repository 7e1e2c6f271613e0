//! API keys. None can make or delete one that reaches further than it does itself.

use axum::Json;
use axum::http::StatusCode;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::auth::{Bearer, Caller, Scope, hash};
use super::input::{self, Body, Segment};
use super::problem::Problem;
use crate::ids::{self, KeyId};
use crate::store::ApiKey;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewKey {
    /// Comments show it, as who asked.
    name: String,
    scopes: Vec<Scope>,
    /// Binds the key to this one.
    repository: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct KeyView {
    id: String,
    name: String,
    scopes: Vec<Scope>,
    repository: Option<String>,
    created_at: DateTime<Utc>,
    /// Shown once, when it is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct KeyList {
    keys: Vec<KeyView>,
}

/// Make a key
///
/// Needs `keys:write`, and every scope that the new key is to have.
#[utoipa::path(post, path = "/keys", tag = "keys", operation_id = "createKey", request_body = NewKey,
    responses((status = 201, description = "The key, which is not shown again", body = KeyView)))]
pub(super) async fn create(
    bearer: Bearer,
    body: Body,
) -> Result<(StatusCode, Json<KeyView>), Problem> {
    let (caller, new) = (bearer.with(Scope::KeysWrite)?, input::json::<NewKey>(body)?);
    if new.scopes.is_empty() {
        return Err(Problem::invalid("scopes", "A key needs a scope, such as runs:write."));
    }
    require_scopes(&caller, &new.scopes)?;
    let key = ApiKey {
        id: KeyId::new(),
        workspace: caller.key.workspace.clone(),
        name: input::label("name", &new.name)?,
        project: caller.owner(new.repository.as_deref()).await?,
        scopes: new.scopes,
        created_at: Utc::now(),
    };
    let secret = format!("prk_{}{}", ids::token(), ids::token());
    caller.services.store.add_key(&key, &hash(&secret)).await?;
    Ok((StatusCode::CREATED, Json(KeyView { key: Some(secret), ..view(&caller, key).await? })))
}

/// List keys
///
/// Needs `keys:read`.
#[utoipa::path(get, path = "/keys", tag = "keys", operation_id = "listKeys",
    responses((status = 200, description = "Those that the key reaches", body = KeyList)))]
pub(super) async fn list(bearer: Bearer) -> Result<Json<KeyList>, Problem> {
    let (caller, mut keys) = (bearer.with(Scope::KeysRead)?, Vec::new());
    for key in visible(&caller).await? {
        keys.push(view(&caller, key).await?);
    }
    Ok(Json(KeyList { keys }))
}

/// Delete a key
///
/// Needs `keys:write`, and every scope that the key has.
#[utoipa::path(delete, path = "/keys/{id}", tag = "keys", operation_id = "deleteKey", params(("id" = String, Path)),
    responses((status = 204, description = "It no longer works")))]
pub(super) async fn delete(bearer: Bearer, id: Segment) -> Result<StatusCode, Problem> {
    let (caller, id) = (bearer.with(Scope::KeysWrite)?, input::segment(id, "id")?);
    let key = visible(&caller).await?.into_iter().find(|key| key.id.0 == id);
    let key = key.ok_or_else(|| Problem::not_found("id", "There is no key with that id."))?;
    require_scopes(&caller, &key.scopes)?;
    caller.services.store.remove_key(&key).await?;
    Ok(StatusCode::NO_CONTENT)
}

fn require_scopes(caller: &Caller, scopes: &[Scope]) -> Result<(), Problem> {
    match scopes.iter().find(|scope| !caller.key.scopes.contains(scope)) {
        Some(scope) => Err(Problem::forbidden(format!(
            "This key lacks the scope {} itself.",
            serde_json::json!(scope)
        ))
        .about("scopes")),
        None => Ok(()),
    }
}

async fn visible(caller: &Caller) -> Result<Vec<ApiKey>, Problem> {
    let mut keys = caller.services.store.keys(&caller.key.workspace).await?;
    keys.retain(|key| caller.reaches(key.project));
    Ok(keys)
}

async fn view(caller: &Caller, key: ApiKey) -> Result<KeyView, Problem> {
    let repository = caller.name_of(key.project).await?;
    Ok(KeyView {
        id: key.id.0,
        name: key.name,
        scopes: key.scopes,
        repository,
        created_at: key.created_at,
        key: None,
    })
}
