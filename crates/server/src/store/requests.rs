//! What comments have asked for. The JSON types here are a stored format: a field may be added,
//! with a default, and never changed.

use std::time::Duration;

use anyhow::Result;
use chrono::{DateTime, Utc};
use proofrun_github::{RepositoryRef, Sha};
use serde::{Deserialize, Serialize};

use super::{Change, Project, Store, now};
use crate::ids::RequestId;
use crate::requests::Sources;

#[derive(Debug)]
pub(crate) struct Request {
    pub id: RequestId,
    pub project: Project,
    /// The number of the pull request or issue.
    pub thread: u64,
    pub asked_by: String,
    pub content: Content,
    pub published: Published,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Content {
    /// The sender may not ask for runs.
    Refusal {
        body: String,
    },
    /// Help, or why the command could not be followed.
    Reply {
        body: String,
    },
    Tests(Commission),
}

/// A command that was understood, and the commit that it is about.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Commission {
    pub command: String,
    pub commit: Sha,
    pub sources: Sources,
    /// What is wrong with the files, ready to be shown. With any, there are no runs.
    pub mistakes: Vec<String>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Published {
    pub comment: Posting,
    pub check: Posting,
    /// Whether the check has been shown as in progress.
    pub check_has_started: bool,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Posting {
    /// Stored before each try at creating it, which may land without our hearing of it.
    pub tried_at: Option<DateTime<Utc>>,
    pub id: Option<u64>,
    /// What it says, so that an unchanged one is not sent again.
    pub shown: String,
}

impl Store {
    pub(crate) async fn request(&self, id: &RequestId) -> Result<Request> {
        let (project, owner, name, installation, thread, asked_by, content, published): (
            i64,
            String,
            String,
            i64,
            i64,
            String,
            String,
            String,
        ) = sqlx::query_as(
            "SELECT projects.id, owner, name, installation_id, thread, asked_by, content, published
             FROM requests JOIN projects ON projects.id = project_id WHERE requests.id = $1",
        )
        .bind(&id.0)
        .fetch_one(&self.pool)
        .await?;
        Ok(Request {
            id: id.clone(),
            project: Project {
                repository: RepositoryRef { id: project.cast_unsigned(), owner, name },
                installation: installation.cast_unsigned(),
            },
            thread: thread.cast_unsigned(),
            asked_by,
            content: serde_json::from_str(&content)?,
            published: serde_json::from_str(&published)?,
        })
    }

    pub(crate) async fn has_request_from(
        &self,
        repository: &RepositoryRef,
        origin: &str,
    ) -> Result<bool> {
        let select = sqlx::query("SELECT id FROM requests WHERE project_id = $1 AND origin = $2");
        Ok(select
            .bind(repository.id.cast_signed())
            .bind(origin)
            .fetch_optional(&self.pool)
            .await?
            .is_some())
    }

    pub(crate) async fn save_published(&self, request: &Request) -> Result<()> {
        let update = sqlx::query("UPDATE requests SET published = $2 WHERE id = $1");
        update
            .bind(&request.id.0)
            .bind(serde_json::to_string(&request.published)?)
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}

impl Change {
    /// The count holds until the change ends, since other changes to the project wait for this one.
    pub(crate) async fn recent_refusals(
        &mut self,
        request: &Request,
        period: Duration,
    ) -> Result<i64> {
        let project = request.project.id();
        sqlx::query("UPDATE projects SET name = name WHERE id = $1")
            .bind(project)
            .execute(&mut *self.transaction)
            .await?;
        let count = sqlx::query_scalar(
            "SELECT COUNT(*) FROM requests WHERE project_id = $1 AND asked_by = $2 AND created_at > $3 AND is_refusal = 1",
        );
        Ok(count
            .bind(project)
            .bind(&request.asked_by)
            .bind(now() - i64::try_from(period.as_millis())?)
            .fetch_one(&mut *self.transaction)
            .await?)
    }

    /// False if `origin` has asked before.
    pub(crate) async fn add_request(&mut self, request: &Request, origin: &str) -> Result<bool> {
        let done = sqlx::query(
            "INSERT INTO requests (id, project_id, origin, thread, asked_by, is_refusal, content, published, created_at)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT (project_id, origin) DO NOTHING",
        )
        .bind(&request.id.0)
        .bind(request.project.id())
        .bind(origin)
        .bind(request.thread.cast_signed())
        .bind(&request.asked_by)
        .bind(i64::from(matches!(request.content, Content::Refusal { .. })))
        .bind(serde_json::to_string(&request.content)?)
        .bind(serde_json::to_string(&request.published)?)
        .bind(now())
        .execute(&mut *self.transaction)
        .await?;
        Ok(done.rows_affected() == 1)
    }
}
