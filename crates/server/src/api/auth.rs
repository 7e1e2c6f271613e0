//! Who is calling, and what they may reach. Every route starts here.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use proofrun_github::Error;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use utoipa::ToSchema;

use super::problem::Problem;
use crate::Services;
use crate::ids::KeyId;
use crate::store::{ApiKey, Project, Workspace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub(crate) enum Scope {
    #[serde(rename = "runs:read")]
    RunsRead,
    #[serde(rename = "runs:write")]
    RunsWrite,
    #[serde(rename = "secrets:read")]
    SecretsRead,
    #[serde(rename = "secrets:write")]
    SecretsWrite,
    #[serde(rename = "keys:read")]
    KeysRead,
    #[serde(rename = "keys:write")]
    KeysWrite,
    #[serde(rename = "defaults:read")]
    DefaultsRead,
    #[serde(rename = "defaults:write")]
    DefaultsWrite,
}

const ALL_SCOPES: [Scope; 8] = {
    use Scope::*;
    [
        RunsRead,
        RunsWrite,
        SecretsRead,
        SecretsWrite,
        KeysRead,
        KeysWrite,
        DefaultsRead,
        DefaultsWrite,
    ]
};

/// A known key. It gives up nothing until a scope has been asked of it.
pub(super) struct Bearer(Caller);

pub(super) struct Caller {
    pub services: Arc<Services>,
    pub key: ApiKey,
}

pub(crate) fn hash(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}

impl FromRequestParts<Arc<Services>> for Bearer {
    type Rejection = Problem;

    async fn from_request_parts(
        parts: &mut Parts,
        services: &Arc<Services>,
    ) -> Result<Self, Problem> {
        let refuse = |error| Problem::new(StatusCode::UNAUTHORIZED, error).about("Authorization");
        let header = parts
            .headers
            .get(header::AUTHORIZATION)
            .and_then(|value| value.to_str().ok()?.split_once(' '));
        let (_, given) = header
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or_else(|| refuse("Send a key, as `Authorization: Bearer KEY`."))?;
        // Comparing hashes takes a time that says nothing about the key.
        let hash = hash(given.trim());
        let key = match services.admin_key_hash.as_ref() == Some(&hash) {
            true => ApiKey {
                id: KeyId("admin".to_owned()),
                workspace: Workspace::first(),
                project: None,
                name: "admin".to_owned(),
                scopes: ALL_SCOPES.to_vec(),
                created_at: Default::default(),
            },
            false => services
                .store
                .key_with_hash(&hash)
                .await?
                .ok_or_else(|| refuse("This key is wrong, or has been deleted."))?,
        };
        Ok(Self(Caller { services: services.clone(), key }))
    }
}

impl Bearer {
    pub(super) fn with(self, scope: Scope) -> Result<Caller, Problem> {
        match self.0.key.scopes.contains(&scope) {
            true => Ok(self.0),
            false => Err(Problem::forbidden(format!(
                "This key lacks the scope {}.",
                serde_json::json!(scope)
            ))
            .about("Authorization")),
        }
    }
}

impl Caller {
    /// With `None`, it asks about what belongs to the whole workspace.
    pub(super) fn reaches(&self, project: Option<i64>) -> bool {
        self.key.project.is_none() || self.key.project == project
    }

    /// GitHub is asked each time, since a name can pass from one repository to another.
    pub(super) async fn project(&self, name: &str) -> Result<Project, Problem> {
        let is_name = |part: &str| {
            (1..=100).contains(&part.len())
                && part.chars().all(|it| it.is_ascii_alphanumeric() || "-_.".contains(it))
        };
        let (owner, repository) = name
            .split_once('/')
            .filter(|(owner, repository)| is_name(owner) && is_name(repository))
            .ok_or_else(|| {
                Problem::invalid("repository", "`repository` must look like owner/name.")
            })?;
        let unknown = || {
            Problem::not_found(
                "repository",
                format!(
                    "This workspace has no repository {name}. Install the App on it, and list its account in PROOFRUN_GITHUB_ACCOUNTS."
                ),
            )
        };
        let github = self.services.github.as_ref().ok_or_else(unknown)?;
        let (installation, found) = match github.app.find_repository(owner, repository).await {
            Err(Error::NotFound | Error::Forbidden { .. }) => return Err(unknown()),
            found => found?,
        };
        let project = self.services.admit(found, installation).await?;
        if project.workspace.as_ref() != Some(&self.key.workspace) {
            return Err(unknown());
        }
        match self.reaches(Some(project.id())) {
            true => Ok(project),
            false => {
                Err(Problem::forbidden("This key is bound to another repository.")
                    .about("repository"))
            }
        }
    }

    /// The project that is named, or else the one that the key is bound to, or else none.
    pub(super) async fn owner(&self, name: Option<&str>) -> Result<Option<i64>, Problem> {
        match name {
            Some(name) => Ok(Some(self.project(name).await?.id())),
            None => Ok(self.key.project),
        }
    }

    pub(super) async fn name_of(&self, project: Option<i64>) -> Result<Option<String>, Problem> {
        let Some(id) = project else { return Ok(None) };
        Ok(self.services.store.project(id).await?.map(|project| project.repository.to_string()))
    }
}
