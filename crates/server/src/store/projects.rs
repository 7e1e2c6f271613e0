//! Repositories, and the files that have been fetched from them.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use proofrun_github::{RepositoryRef, Sha};

use super::Store;

/// The workspace of the accounts that the operator lists.
const FIRST_WORKSPACE: &str = "first";

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub repository: RepositoryRef,
    pub installation: u64,
}

impl Project {
    pub(super) fn id(&self) -> i64 {
        self.repository.id.cast_signed()
    }
}

impl Store {
    /// Adds the project, or follows its change of name or installation.
    pub(crate) async fn save_project(&self, project: &Project, is_signed_in: bool) -> Result<()> {
        sqlx::query(
            "INSERT INTO projects (id, workspace_id, owner, name, installation_id) VALUES ($1, NULLIF($2, ''), $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET workspace_id = COALESCE(projects.workspace_id, excluded.workspace_id),
                 owner = excluded.owner, name = excluded.name, installation_id = excluded.installation_id",
        )
        .bind(project.id())
        .bind(if is_signed_in { FIRST_WORKSPACE } else { "" })
        .bind(&project.repository.owner)
        .bind(&project.repository.name)
        .bind(project.installation.cast_signed())
        .execute(&self.pool)
        .await?;
        Ok(())
    }

    pub(crate) async fn blob(&self, project: &Project, sha: &Sha) -> Result<Option<Vec<u8>>> {
        let select =
            sqlx::query_scalar("SELECT content FROM blobs WHERE project_id = $1 AND sha = $2");
        let content: Option<String> =
            select.bind(project.id()).bind(sha.as_str()).fetch_optional(&self.pool).await?;
        Ok(content.map(|content| BASE64_STANDARD.decode(content)).transpose()?)
    }

    pub(crate) async fn save_blob(
        &self,
        project: &Project,
        sha: &Sha,
        content: &[u8],
    ) -> Result<()> {
        let insert = sqlx::query(
            "INSERT INTO blobs (project_id, sha, content) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING",
        );
        insert
            .bind(project.id())
            .bind(sha.as_str())
            .bind(BASE64_STANDARD.encode(content))
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
