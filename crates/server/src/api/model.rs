//! The model that a workspace uses in place of the server's.

use axum::Json;
use axum::http::StatusCode;
use proofrun_pipeline::Model;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Body};
use crate::accounts::{Caller, Scope};
use crate::store::StoredModel;

const MAX_KEY_BYTES: usize = 4096;

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ModelView {
    /// The workspace's own, as `provider:name`.
    pub model: Option<String>,
    pub url: Option<String>,
    /// The one that serves where the workspace has none.
    pub server_model: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct NewModel {
    /// `anthropic:NAME`, `openai:NAME` or `gemini:NAME`.
    pub model: String,
    /// Another server in that provider's format, with its `/v1`. It is held to the same rule as a target.
    pub url: Option<String>,
    /// No route gives it back. With none, the stored one stays, unless the provider or `url` has changed.
    pub key: Option<String>,
}

/// Get the model, without its key
///
/// Needs `workspace:read`.
#[utoipa::path(get, path = "/model", tag = "model", operation_id = "getModel",
    responses((status = 200, description = "What is set", body = ModelView)))]
pub(super) async fn get(bearer: Bearer) -> Result<Json<ModelView>, Problem> {
    read(&bearer.with(Scope::WorkspaceRead)?).await.map(Json)
}

/// Set the workspace's model
///
/// Needs `workspace:write`.
#[utoipa::path(put, path = "/model", tag = "model", operation_id = "putModel", request_body = NewModel,
    responses((status = 200, description = "What is set now", body = ModelView)))]
pub(super) async fn put(bearer: Bearer, body: Body) -> Result<Json<ModelView>, Problem> {
    let caller = bearer.with(Scope::WorkspaceWrite)?;
    replace(&caller, Some(input::json(body)?)).await?;
    read(&caller).await.map(Json)
}

/// Go back to the server's model
///
/// Needs `workspace:write`.
#[utoipa::path(delete, path = "/model", tag = "model", operation_id = "deleteModel",
    responses((status = 204, description = "The model and its key are gone")))]
pub(super) async fn delete(bearer: Bearer) -> Result<StatusCode, Problem> {
    replace(&bearer.with(Scope::WorkspaceWrite)?, None).await.map(|()| StatusCode::NO_CONTENT)
}

pub(crate) async fn read(caller: &Caller) -> Result<ModelView, Problem> {
    caller.require_whole_workspace()?;
    let stored = caller.services.store.workspace(&caller.workspace).await?.model;
    Ok(ModelView {
        url: stored.as_ref().and_then(|it| it.url.clone()).map(String::from),
        model: stored.map(|it| it.name),
        server_model: caller.services.rules.model.as_ref().map(|model| model.name().to_owned()),
    })
}

pub(crate) async fn replace(caller: &Caller, new: Option<NewModel>) -> Result<(), Problem> {
    caller.require_whole_workspace()?;
    let model = match new {
        Some(new) => Some(sealed(caller, new).await?),
        None => None,
    };
    let mut change = caller.services.store.begin().await?;
    change.set_model(&caller.workspace, model.as_ref()).await?;
    let summary = model.map_or("Removed the model.".to_owned(), |it| {
        format!(
            "Set the model to {}{}.",
            it.name,
            it.url.map(|url| format!(" at {url}")).unwrap_or_default()
        )
    });
    caller.commit(change, None, "model.set", summary).await
}

async fn sealed(caller: &Caller, new: NewModel) -> Result<StoredModel, Problem> {
    let (vault, workspace) = (&caller.services.vault, &caller.workspace);
    let name = input::label("model", &new.model)?;
    Model::with_key(&name, None, "", None).map_err(|error| Problem::invalid("model", error))?;
    let url = new.url.map(|text| input::public_url(caller, "url", &text)).transpose()?;
    if url.as_ref().is_some_and(|url| url.password().is_some() || url.query().is_some()) {
        return Err(Problem::invalid(
            "url",
            "Members can read this address, so leave out its password and query.",
        ));
    }
    let mut model = StoredModel { name, url, sealed_key: String::new() };
    let (identity, earlier) =
        (model.identity(workspace), caller.services.store.workspace(workspace).await?.model);
    model.sealed_key = match (
        new.key.as_deref().map(str::trim),
        earlier.filter(|it| it.identity(workspace) == identity),
    ) {
        (Some(key), _)
            if (1..=MAX_KEY_BYTES).contains(&key.len())
                && key.chars().all(|it| it.is_ascii_graphic()) =>
        {
            vault.seal(key, &identity)?
        }
        (None, Some(earlier)) => earlier.sealed_key,
        (None, None) if model.url.is_some() => vault.seal("none", &identity)?,
        _ => return Err(Problem::invalid("key", "Give the provider's API key, on one line.")),
    };
    Ok(model)
}
