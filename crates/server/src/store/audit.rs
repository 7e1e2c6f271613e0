//! Who has changed what in a workspace.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::select::Select;
use super::{Change, Paged, Store, Window, Workspace, now, storable, time_of};
use crate::ids;

pub(crate) struct Deed {
    pub project: Option<i64>,
    /// Such as `secret.stored`.
    pub action: &'static str,
    /// A sentence, which holds no secret.
    pub summary: String,
}

#[derive(sqlx::FromRow)]
pub(crate) struct AuditEntry {
    pub id: String,
    pub repository: Option<String>,
    pub actor: String,
    pub action: String,
    pub summary: String,
    created_at: i64,
}

impl AuditEntry {
    pub(crate) fn created_at(&self) -> DateTime<Utc> {
        time_of(self.created_at)
    }
}

impl Store {
    /// Project 0 stands for the whole workspace.
    pub(crate) async fn audit(
        &self,
        workspace: &Workspace,
        projects: &[i64],
        window: &Window,
    ) -> Result<Paged<AuditEntry>> {
        Select::from(
            "SELECT audit.id, owner || '/' || name AS repository, actor, action, summary, created_at
             FROM audit LEFT JOIN projects ON projects.id = project_id",
        )
        .and("workspace_id = ?", Some(workspace.id()))
        .among("project_id", projects)
        .page(self, ("audit", "created_at"), window, |it: &AuditEntry| &it.id)
        .await
    }
}

impl Change {
    pub(crate) async fn record(
        &mut self,
        workspace: &Workspace,
        actor: &str,
        deed: &Deed,
    ) -> Result<()> {
        sqlx::query("INSERT INTO audit (id, workspace_id, project_id, actor, action, summary, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)")
            .bind(ids::prefixed("aud"))
            .bind(&workspace.0)
            .bind(deed.project.unwrap_or(0))
            .bind(storable(actor))
            .bind(deed.action)
            .bind(storable(&deed.summary))
            .bind(now())
            .execute(&mut *self.transaction)
            .await?;
        Ok(())
    }
}
