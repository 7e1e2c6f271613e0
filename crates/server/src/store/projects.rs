//! Repositories, and the files that have been fetched from them.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use proofrun_github::{RepositoryRef, Sha};

use proofrun_spec::Defaults;

use super::Store;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Workspace(pub(super) String);

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub repository: RepositoryRef,
    pub installation: u64,
    /// `None` while its account is not signed in.
    pub workspace: Option<Workspace>,
    pub is_reachable: bool,
}

#[derive(sqlx::FromRow)]
pub(super) struct ProjectRow {
    project_id: i64,
    workspace_id: Option<String>,
    owner: String,
    name: String,
    installation_id: i64,
    is_reachable: i64,
}

impl Workspace {
    /// That of the accounts that the operator lists, and of the operator's key.
    pub(crate) fn first() -> Self {
        Self("first".to_owned())
    }
}

impl Project {
    pub(crate) fn id(&self) -> i64 {
        self.repository.id.cast_signed()
    }
}

impl From<ProjectRow> for Project {
    fn from(row: ProjectRow) -> Self {
        Self {
            repository: RepositoryRef {
                id: row.project_id.cast_unsigned(),
                owner: row.owner,
                name: row.name,
            },
            installation: row.installation_id.cast_unsigned(),
            workspace: row.workspace_id.map(Workspace),
            is_reachable: row.is_reachable != 0,
        }
    }
}

macro_rules! projects_where {
    ($condition:literal) => {
        sqlx::query_as::<_, ProjectRow>(concat!(
            "SELECT id AS project_id, workspace_id, owner, name, installation_id, is_reachable FROM projects WHERE ",
            $condition
        ))
    };
}

impl Store {
    /// Adds the project, or follows its change of name, owner or installation.
    pub(crate) async fn save_project(&self, project: &Project) -> Result<()> {
        sqlx::query(
            "INSERT INTO projects (id, workspace_id, owner, name, installation_id, is_reachable) VALUES ($1, NULLIF($2, ''), $3, $4, $5, $6)
             ON CONFLICT (id) DO UPDATE SET workspace_id = excluded.workspace_id, owner = excluded.owner,
                 name = excluded.name, installation_id = excluded.installation_id, is_reachable = excluded.is_reachable",
        )
        .bind(project.id())
        .bind(project.workspace.as_ref().map_or("", |workspace| &workspace.0))
        .bind(&project.repository.owner)
        .bind(&project.repository.name)
        .bind(project.installation.cast_signed())
        .bind(i64::from(project.is_reachable))
        .execute(&self.pool)
        .await?;
        self.unpark().await
    }

    pub(crate) async fn project(&self, id: i64) -> Result<Option<Project>> {
        Ok(projects_where!("id = $1").bind(id).fetch_optional(&self.pool).await?.map(Project::from))
    }

    /// With those that the App has lost, since it is installed again under another id.
    pub(crate) async fn projects_within_reach_of(&self, installation: u64) -> Result<Vec<Project>> {
        let rows = projects_where!("installation_id = $1 OR is_reachable = 0")
            .bind(installation.cast_signed());
        Ok(rows.fetch_all(&self.pool).await?.into_iter().map(Project::from).collect())
    }

    /// With no project, the workspace's own.
    pub(crate) async fn defaults(
        &self,
        workspace: &Workspace,
        project: Option<i64>,
    ) -> Result<Defaults> {
        let select = sqlx::query_scalar(
            "SELECT content FROM defaults WHERE workspace_id = $1 AND project_id = $2",
        );
        let content: Option<String> =
            select.bind(&workspace.0).bind(project.unwrap_or(0)).fetch_optional(&self.pool).await?;
        Ok(serde_json::from_str(content.as_deref().unwrap_or("{}"))?)
    }

    pub(crate) async fn save_defaults(
        &self,
        workspace: &Workspace,
        project: Option<i64>,
        defaults: &Defaults,
    ) -> Result<()> {
        sqlx::query(
            "INSERT INTO defaults (workspace_id, project_id, content) VALUES ($1, $2, $3)
             ON CONFLICT (workspace_id, project_id) DO UPDATE SET content = $3",
        )
        .bind(&workspace.0)
        .bind(project.unwrap_or(0))
        .bind(serde_json::to_string(defaults)?)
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
