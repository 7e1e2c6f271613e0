//! Secrets, which reach the database only sealed.

use anyhow::Result;
use chrono::{DateTime, Utc};
use proofrun_spec::Origins;

use super::{Change, Store, Workspace, time_of};

/// Whose a secret is. With no project or environment, it is for all of them.
#[derive(Clone, Debug)]
pub(crate) struct SecretPlace {
    pub workspace: Workspace,
    pub project: Option<i64>,
    /// In lower case.
    pub environment: Option<String>,
    /// In capitals.
    pub name: String,
}

#[derive(Clone, Debug)]
pub(crate) struct StoredSecret {
    pub place: SecretPlace,
    pub origins: Origins,
    pub sealed_value: String,
    pub updated_at: DateTime<Utc>,
}

impl SecretPlace {
    /// What a value is sealed together with. This is a stored format.
    pub(crate) fn identity(&self, origins: &Origins) -> Vec<u8> {
        let Self { workspace, project, environment, name } = self;
        serde_json::json!([workspace.0, project, environment, name, origins])
            .to_string()
            .into_bytes()
    }

    fn query(
        &self,
        sql: &'static str,
    ) -> sqlx::query::Query<'_, sqlx::Any, sqlx::any::AnyArguments> {
        let query = sqlx::query(sql).bind(&self.workspace.0).bind(self.project.unwrap_or(0));
        query.bind(self.environment.as_deref().unwrap_or_default()).bind(&self.name)
    }
}

impl Store {
    /// The workspace's own first, and within those of one owner, those for any environment first.
    pub(crate) async fn secrets(&self, workspace: &Workspace) -> Result<Vec<StoredSecret>> {
        let select = sqlx::query_as(
            "SELECT project_id, environment, name, origins, sealed_value, updated_at FROM secrets
             WHERE workspace_id = $1 ORDER BY project_id, environment, name",
        );
        let rows: Vec<(i64, String, String, String, String, i64)> =
            select.bind(&workspace.0).fetch_all(&self.pool).await?;
        let mut secrets = Vec::new();
        for (project, environment, name, origins, sealed_value, updated_at) in rows {
            let place = SecretPlace {
                workspace: workspace.clone(),
                project: (project != 0).then_some(project),
                environment: Some(environment).filter(|name| !name.is_empty()),
                name,
            };
            secrets.push(StoredSecret {
                place,
                origins: serde_json::from_str(&origins)?,
                sealed_value,
                updated_at: time_of(updated_at),
            });
        }
        Ok(secrets)
    }
}

impl Change {
    pub(crate) async fn save_secret(&mut self, secret: &StoredSecret) -> Result<()> {
        let upsert = secret.place.query(
            "INSERT INTO secrets (workspace_id, project_id, environment, name, origins, sealed_value, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7)
             ON CONFLICT (workspace_id, project_id, environment, name) DO UPDATE SET origins = $5, sealed_value = $6, updated_at = $7",
        );
        let upsert =
            upsert.bind(serde_json::to_string(&secret.origins)?).bind(&secret.sealed_value);
        Ok(upsert
            .bind(secret.updated_at.timestamp_millis())
            .execute(&mut *self.transaction)
            .await
            .map(drop)?)
    }

    /// False if there was none.
    pub(crate) async fn remove_secret(&mut self, place: &SecretPlace) -> Result<bool> {
        let delete = place.query("DELETE FROM secrets WHERE workspace_id = $1 AND project_id = $2 AND environment = $3 AND name = $4");
        Ok(delete.execute(&mut *self.transaction).await?.rows_affected() == 1)
    }
}
