//! Secrets go in, and never come out again.

use axum::Json;
use axum::http::{StatusCode, Uri};
use chrono::{DateTime, Utc};
use proofrun_spec::Origins;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::{Bearer, Caller, Scope};
use super::input::{self, Body, Segment};
use super::problem::Problem;
use crate::store::{SecretPlace, StoredSecret};

const MAX_VALUE_BYTES: usize = 16 * 1024;
const MOST_ORIGINS: usize = 50;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct NewSecret {
    value: String,
    /// The only places that it may go to, like `https://staging.example.com` or `shop-*.example.com`.
    origins: Vec<String>,
    /// With none, it is for every repository of the workspace.
    repository: Option<String>,
    /// With none, it is for every environment.
    environment: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct SecretView {
    name: String,
    repository: Option<String>,
    environment: Option<String>,
    origins: Vec<String>,
    updated_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SecretList {
    secrets: Vec<SecretView>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    repository: Option<String>,
    environment: Option<String>,
}

/// List secrets, without their values
///
/// Needs `secrets:read`.
#[utoipa::path(get, path = "/secrets", tag = "secrets", operation_id = "listSecrets", params(Whose),
    responses((status = 200, description = "Those that the key reaches", body = SecretList)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<SecretList>, Problem> {
    let (caller, whose) = (bearer.with(Scope::SecretsRead)?, input::query::<Whose>(&uri)?);
    let (project, environment) = (
        caller.owner(whose.repository.as_deref()).await?,
        whose.environment.map(|it| it.to_lowercase()),
    );
    let mut secrets = Vec::new();
    for secret in caller.services.store.secrets(&caller.key.workspace).await? {
        let place = &secret.place;
        if (project.is_none() || project == place.project)
            && (environment.is_none() || environment == place.environment)
        {
            secrets.push(view(&caller, secret).await?);
        }
    }
    Ok(Json(SecretList { secrets }))
}

/// Store a secret, with the origins that it may go to
///
/// Needs `secrets:write`. Its origins cannot be changed without its value.
#[utoipa::path(put, path = "/secrets/{name}", tag = "secrets", operation_id = "putSecret", params(("name" = String, Path)),
    request_body = NewSecret, responses((status = 200, description = "It is stored", body = SecretView)))]
pub(super) async fn put(
    bearer: Bearer,
    name: Segment,
    body: Body,
) -> Result<Json<SecretView>, Problem> {
    let (caller, new) = (bearer.with(Scope::SecretsWrite)?, input::json::<NewSecret>(body)?);
    if !(1..=MAX_VALUE_BYTES).contains(&new.value.len()) {
        return Err(Problem::invalid("value", "`value` takes from 1 byte to 16 KiB."));
    }
    if !(1..=MOST_ORIGINS).contains(&new.origins.len()) {
        let error = format!(
            "`origins` lists where the secret may go: from 1 to {MOST_ORIGINS}, like https://staging.example.com."
        );
        return Err(Problem::invalid("origins", error));
    }
    let origins =
        Origins::try_from(new.origins).map_err(|error| Problem::invalid("origins", error))?;
    let place =
        place(&caller, name, Whose { repository: new.repository, environment: new.environment })
            .await?;
    let sealed_value = caller.services.vault.seal(&new.value, &place.identity(&origins))?;
    let secret = StoredSecret { place, origins, sealed_value, updated_at: Utc::now() };
    caller.services.store.save_secret(&secret).await?;
    Ok(Json(view(&caller, secret).await?))
}

/// Delete a secret
///
/// Needs `secrets:write`.
#[utoipa::path(delete, path = "/secrets/{name}", tag = "secrets", operation_id = "deleteSecret", params(("name" = String, Path), Whose),
    responses((status = 204, description = "It is gone")))]
pub(super) async fn delete(bearer: Bearer, name: Segment, uri: Uri) -> Result<StatusCode, Problem> {
    let caller = bearer.with(Scope::SecretsWrite)?;
    let place = place(&caller, name, input::query(&uri)?).await?;
    match caller.services.store.remove_secret(&place).await? {
        true => Ok(StatusCode::NO_CONTENT),
        false => Err(Problem::not_found(
            "name",
            "There is no such secret. Give the `repository` and `environment` that it was stored with.",
        )),
    }
}

async fn place(caller: &Caller, name: Segment, whose: Whose) -> Result<SecretPlace, Problem> {
    let name = input::label("name", &input::segment(name, "name")?)?;
    if !name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_') {
        return Err(Problem::invalid(
            "name",
            "A secret's name has only letters, digits and underscores.",
        ));
    }
    Ok(SecretPlace {
        workspace: caller.key.workspace.clone(),
        environment: whose
            .environment
            .map(|it| input::label("environment", &it.to_lowercase()))
            .transpose()?,
        project: caller.owner(whose.repository.as_deref()).await?,
        name: name.to_uppercase(),
    })
}

async fn view(caller: &Caller, secret: StoredSecret) -> Result<SecretView, Problem> {
    Ok(SecretView {
        repository: caller.name_of(secret.place.project).await?,
        name: secret.place.name,
        environment: secret.place.environment,
        origins: secret.origins.into(),
        updated_at: secret.updated_at,
    })
}
