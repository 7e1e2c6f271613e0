//! The audit log.

use axum::Json;
use axum::http::Uri;
use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Paging};
use crate::accounts::{Caller, Scope};
use crate::store::{AuditEntry, Paged};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AuditView {
    pub id: String,
    /// A login, `key:NAME` or `the operator`.
    pub actor: String,
    #[schema(example = "secret.stored")]
    pub action: String,
    pub summary: String,
    pub repository: Option<String>,
    pub created_at: DateTime<Utc>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct AuditLog {
    entries: Vec<AuditView>,
    /// What asks for the next page, if there is one.
    next: Option<String>,
}

/// List who has changed what, newest first
///
/// Needs `audit:read`.
#[utoipa::path(get, path = "/audit", tag = "audit", operation_id = "listAudit", params(Paging),
    responses((status = 200, description = "One page", body = AuditLog)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<AuditLog>, Problem> {
    let Paged { items, next } = page(&bearer.with(Scope::AuditRead)?, &input::query(&uri)?).await?;
    Ok(Json(AuditLog { entries: items, next }))
}

pub(crate) async fn page(caller: &Caller, paging: &Paging) -> Result<Paged<AuditView>, Problem> {
    let mut projects = caller.project_ids(None).await?;
    projects.extend(caller.reaches(None).then_some(0));
    let entries =
        caller.services.store.audit(&caller.workspace, &projects, &paging.window()?).await?;
    Ok(entries.map(|entry| {
        let created_at = entry.created_at();
        let AuditEntry { id, actor, action, summary, repository, .. } = entry;
        AuditView { id, actor, action, summary, repository, created_at }
    }))
}
