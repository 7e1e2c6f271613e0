//! API keys, and the idempotency keys that their calls have used.

use anyhow::Result;
use chrono::{DateTime, Utc};

use super::{Change, Store, Workspace, now, storable, time_of};
use crate::accounts::Scope;
use crate::ids::{KeyId, RequestId};

#[derive(Clone, Debug)]
pub(crate) struct ApiKey {
    pub id: KeyId,
    pub workspace: Workspace,
    /// The only one that it reaches, if it is bound to one.
    pub project: Option<i64>,
    pub name: String,
    pub scopes: Vec<Scope>,
    pub created_at: DateTime<Utc>,
    /// To the minute.
    pub last_used_at: Option<DateTime<Utc>>,
}

type Row = (String, String, i64, String, String, i64, Option<i64>);

fn key_of((id, workspace, project, name, scopes, created_at, last_used_at): Row) -> Result<ApiKey> {
    Ok(ApiKey {
        id: KeyId(id),
        workspace: Workspace(workspace),
        project: (project != 0).then_some(project),
        name,
        scopes: serde_json::from_str(&scopes)?,
        created_at: time_of(created_at),
        last_used_at: last_used_at.map(time_of),
    })
}

macro_rules! keys_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT id, workspace_id, project_id, name, scopes, created_at, last_used_at FROM api_keys WHERE ",
            $condition
        ))
    };
}

impl Store {
    pub(crate) async fn key_with_hash(&self, hash: &str) -> Result<Option<ApiKey>> {
        keys_where!("hash = $1")
            .bind(hash)
            .fetch_optional(&self.pool)
            .await?
            .map(key_of)
            .transpose()
    }

    pub(crate) async fn keys(&self, workspace: &Workspace) -> Result<Vec<ApiKey>> {
        let rows = keys_where!("workspace_id = $1 ORDER BY created_at, id").bind(&workspace.0);
        rows.fetch_all(&self.pool).await?.into_iter().map(key_of).collect()
    }

    pub(crate) async fn note_use(&self, key: &ApiKey) -> Result<()> {
        // A write for every call would make polling costly.
        if key.last_used_at.is_none_or(|time| (Utc::now() - time).num_minutes() > 0) {
            let update = sqlx::query("UPDATE api_keys SET last_used_at = $2 WHERE id = $1");
            update.bind(&key.id.0).bind(now()).execute(&self.pool).await?;
        }
        Ok(())
    }

    /// The hash of the body that this key first came with, and the request that it made.
    pub(crate) async fn use_of_idempotency_key(
        &self,
        workspace: &Workspace,
        name: &str,
    ) -> Result<Option<(String, RequestId)>> {
        let select = sqlx::query_as(
            "SELECT body_hash, request_id FROM idempotency_keys WHERE workspace_id = $1 AND name = $2",
        );
        let row: Option<(String, String)> =
            select.bind(&workspace.0).bind(name).fetch_optional(&self.pool).await?;
        Ok(row.map(|(hash, request)| (hash, RequestId(request))))
    }
}

impl Change {
    pub(crate) async fn add_key(&mut self, key: &ApiKey, hash: &str) -> Result<()> {
        sqlx::query(
            "INSERT INTO api_keys (id, workspace_id, project_id, name, hash, scopes, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7)",
        )
        .bind(&key.id.0)
        .bind(&key.workspace.0)
        .bind(key.project.unwrap_or(0))
        .bind(storable(&key.name))
        .bind(hash)
        .bind(serde_json::to_string(&key.scopes)?)
        .bind(key.created_at.timestamp_millis())
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    pub(crate) async fn remove_key(&mut self, key: &ApiKey) -> Result<()> {
        Ok(sqlx::query("DELETE FROM api_keys WHERE id = $1")
            .bind(&key.id.0)
            .execute(&mut *self.transaction)
            .await
            .map(drop)?)
    }

    /// False if it is taken. A rival that is taking it is waited for.
    pub(crate) async fn take_idempotency_key(
        &mut self,
        workspace: &Workspace,
        name: &str,
        body_hash: &str,
        request: &RequestId,
    ) -> Result<bool> {
        let insert = sqlx::query(
            "INSERT INTO idempotency_keys (workspace_id, name, body_hash, request_id) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING",
        );
        let insert = insert.bind(&workspace.0).bind(name).bind(body_hash).bind(&request.0);
        Ok(insert.execute(&mut *self.transaction).await?.rows_affected() == 1)
    }
}
