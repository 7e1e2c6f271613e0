//! Secrets go in, and never come out again.

use axum::Json;
use axum::http::{StatusCode, Uri};
use chrono::{DateTime, Utc};
use proofrun_spec::Origins;
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::Bearer;
use super::input::{self, Body, Segment};
use super::problem::Problem;
use crate::accounts::{Caller, Scope};
use crate::store::{SecretPlace, StoredSecret};

const MAX_VALUE_BYTES: usize = 16 * 1024;
const MOST_ORIGINS: usize = 50;

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct NewSecret {
    pub value: String,
    /// The only places that it may go to, like `https://staging.example.com` or `shop-*.example.com`.
    pub origins: Vec<String>,
    /// With none, it is for every repository of the workspace.
    pub repository: Option<String>,
    /// With none, it is for every environment.
    pub environment: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct SecretView {
    pub name: String,
    pub repository: Option<String>,
    pub environment: Option<String>,
    pub origins: Vec<String>,
    pub updated_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct SecretList {
    secrets: Vec<SecretView>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Whose {
    pub repository: Option<String>,
    pub environment: Option<String>,
}

/// List secrets, without their values
///
/// Needs `secrets:read`.
#[utoipa::path(get, path = "/secrets", tag = "secrets", operation_id = "listSecrets", params(Whose),
    responses((status = 200, description = "Those that the key reaches", body = SecretList)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<SecretList>, Problem> {
    let (caller, whose) = (bearer.with(Scope::SecretsRead)?, input::query::<Whose>(&uri)?);
    Ok(Json(SecretList { secrets: read(&caller, whose).await? }))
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
    store(&caller, &input::segment(name, "name")?, new).await.map(Json)
}

/// Delete a secret
///
/// Needs `secrets:write`.
#[utoipa::path(delete, path = "/secrets/{name}", tag = "secrets", operation_id = "deleteSecret", params(("name" = String, Path), Whose),
    responses((status = 204, description = "It is gone")))]
pub(super) async fn delete(bearer: Bearer, name: Segment, uri: Uri) -> Result<StatusCode, Problem> {
    let caller = bearer.with(Scope::SecretsWrite)?;
    remove(&caller, &input::segment(name, "name")?, input::query(&uri)?).await?;
    Ok(StatusCode::NO_CONTENT)
}

pub(crate) async fn read(caller: &Caller, whose: Whose) -> Result<Vec<SecretView>, Problem> {
    let (project, environment) = (
        caller.owner(whose.repository.as_deref()).await?,
        whose.environment.map(|it| it.to_lowercase()),
    );
    let mut secrets = Vec::new();
    for secret in caller.services.store.secrets(&caller.workspace).await? {
        let place = &secret.place;
        if caller.reaches(place.project)
            && (project.is_none() || project == place.project)
            && (environment.is_none() || environment == place.environment)
        {
            secrets.push(view(caller, secret).await?);
        }
    }
    Ok(secrets)
}

pub(crate) async fn store(
    caller: &Caller,
    name: &str,
    new: NewSecret,
) -> Result<SecretView, Problem> {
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
        place(caller, name, Whose { repository: new.repository, environment: new.environment })
            .await?;
    let sealed_value = caller.services.vault.seal(&new.value, &place.identity(&origins))?;
    let secret = StoredSecret { place, origins, sealed_value, updated_at: Utc::now() };
    let mut change = caller.services.store.begin().await?;
    change.save_secret(&secret).await?;
    let origins = Vec::<String>::from(secret.origins.clone()).join(", ");
    let summary = format!("Stored {}, which may go to {origins}.", described(&secret.place));
    caller.commit(change, secret.place.project, "secret.stored", summary).await?;
    view(caller, secret).await
}

pub(crate) async fn remove(caller: &Caller, name: &str, whose: Whose) -> Result<(), Problem> {
    let place = place(caller, name, whose).await?;
    let mut change = caller.services.store.begin().await?;
    if !change.remove_secret(&place).await? {
        let error = "There is no such secret. Give the `repository` and `environment` that it was stored with.";
        return Err(Problem::not_found("name", error));
    }
    caller
        .commit(change, place.project, "secret.deleted", format!("Deleted {}.", described(&place)))
        .await
}

fn described(place: &SecretPlace) -> String {
    format!(
        "the secret {} for {}",
        place.name,
        place.environment.as_deref().unwrap_or("every environment")
    )
}

async fn place(caller: &Caller, name: &str, whose: Whose) -> Result<SecretPlace, Problem> {
    let name = input::label("name", name)?;
    if !name.chars().all(|character| character.is_ascii_alphanumeric() || character == '_') {
        return Err(Problem::invalid(
            "name",
            "A secret's name has only letters, digits and underscores.",
        ));
    }
    Ok(SecretPlace {
        workspace: caller.workspace.clone(),
        environment: whose
            .environment
            .map(|it| input::label("environment", &it.to_lowercase()))
            .transpose()?,
        project: caller.owner_to_change(whose.repository.as_deref()).await?,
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
