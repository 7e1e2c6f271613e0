//! The runs of a request.

use anyhow::Result;
use proofrun_spec::Outline;
use proofrun_spec::results::{RunResult, Status};
use serde::{Deserialize, Serialize};

use super::{Change, Project, Store, now, storable};
use crate::ids::{self, RequestId, RunId};

#[derive(Debug)]
pub(crate) struct Run {
    pub id: RunId,
    pub request: RequestId,
    pub page_token: String,
    pub subject: Subject,
    pub has_started: bool,
    pub finished_at: Option<i64>,
    pub cancellation: Option<String>,
    pub result: Option<RunResult>,
}

/// What is run, and where. This is a stored format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub outline: Outline,
    /// Whether the default branch or the server vouches for its target.
    pub is_configured: bool,
    /// Whether a failure that the base shares leaves the check green.
    #[serde(default)]
    pub excuses_already_broken: bool,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    request_id: String,
    page_token: String,
    subject: String,
    started_at: Option<i64>,
    finished_at: Option<i64>,
    cancellation: Option<String>,
    result: Option<String>,
}

impl Row {
    fn into_run(self) -> Result<Run> {
        Ok(Run {
            id: RunId(self.id),
            request: RequestId(self.request_id),
            page_token: self.page_token,
            subject: serde_json::from_str(&self.subject)?,
            has_started: self.started_at.is_some(),
            finished_at: self.finished_at,
            cancellation: self.cancellation,
            result: self.result.as_deref().map(serde_json::from_str).transpose()?,
        })
    }
}

macro_rules! runs_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT id, request_id, page_token, subject, started_at, finished_at, cancellation, result FROM runs WHERE ",
            $condition
        ))
    };
}

impl Store {
    pub(crate) async fn run(&self, id: &RunId) -> Result<Run> {
        runs_where!("id = $1").bind(&id.0).fetch_one(&self.pool).await?.into_run()
    }

    pub(crate) async fn run_with_page(&self, token: &str) -> Result<Option<Run>> {
        runs_where!("page_token = $1")
            .bind(storable(token))
            .fetch_optional(&self.pool)
            .await?
            .map(Row::into_run)
            .transpose()
    }

    pub(crate) async fn runs_of(&self, request: &RequestId) -> Result<Vec<Run>> {
        let rows = runs_where!("request_id = $1 ORDER BY position")
            .bind(&request.0)
            .fetch_all(&self.pool)
            .await?;
        rows.into_iter().map(Row::into_run).collect()
    }

    pub(crate) async fn cancellation_of(&self, id: &RunId) -> Result<Option<String>> {
        let select = sqlx::query_scalar("SELECT cancellation FROM runs WHERE id = $1");
        Ok(select.bind(&id.0).fetch_one(&self.pool).await?)
    }

    /// For each file, how long one of its scenarios took last time.
    pub(crate) async fn durations(
        &self,
        project: &Project,
    ) -> Result<std::collections::HashMap<String, i64>> {
        let select =
            sqlx::query_as("SELECT file, milliseconds FROM durations WHERE project_id = $1");
        let rows: Vec<(String, i64)> = select.bind(project.id()).fetch_all(&self.pool).await?;
        Ok(rows.into_iter().collect())
    }
}

impl Change {
    pub(crate) async fn add_run(
        &mut self,
        request: &RequestId,
        position: usize,
        subject: &Subject,
    ) -> Result<RunId> {
        let id = RunId::new();
        sqlx::query("INSERT INTO runs (id, request_id, position, page_token, subject) VALUES ($1, $2, $3, $4, $5)")
            .bind(&id.0)
            .bind(&request.0)
            .bind(i64::try_from(position)?)
            .bind(ids::token())
            .bind(serde_json::to_string(subject)?)
            .execute(&mut *self.transaction)
            .await?;
        Ok(id)
    }

    /// False if it has a result already.
    pub(crate) async fn start_run(&mut self, id: &RunId) -> Result<bool> {
        let update =
            sqlx::query("UPDATE runs SET started_at = $2 WHERE id = $1 AND result IS NULL");
        Ok(update.bind(&id.0).bind(now()).execute(&mut *self.transaction).await?.rows_affected()
            == 1)
    }

    pub(crate) async fn change_subject(&mut self, id: &RunId, subject: &Subject) -> Result<()> {
        let update = sqlx::query("UPDATE runs SET subject = $2 WHERE id = $1").bind(&id.0);
        Ok(update
            .bind(serde_json::to_string(subject)?)
            .execute(&mut *self.transaction)
            .await
            .map(drop)?)
    }

    /// Says whether it is for the caller to end the run, since no worker has begun it. The first reason stands.
    pub(crate) async fn mark_cancelled(&mut self, id: &RunId, reason: &str) -> Result<bool> {
        let update = sqlx::query_scalar(
            "UPDATE runs SET cancellation = COALESCE(cancellation, $2) WHERE id = $1 AND result IS NULL RETURNING started_at",
        );
        let started_at: Option<Option<i64>> = update
            .bind(&id.0)
            .bind(storable(reason))
            .fetch_optional(&mut *self.transaction)
            .await?;
        Ok(started_at == Some(None))
    }

    pub(crate) async fn note_duration(
        &mut self,
        project: &Project,
        result: &RunResult,
    ) -> Result<()> {
        let ran = result
            .scenarios
            .iter()
            .filter(|it| matches!(it.status, Status::Passed | Status::Failed));
        let Some(usual) =
            ran.clone().map(|it| it.duration_ms).sum::<u64>().checked_div(ran.count() as u64)
        else {
            return Ok(());
        };
        sqlx::query(
            "INSERT INTO durations (project_id, file, milliseconds) VALUES ($1, $2, $3)
             ON CONFLICT (project_id, file) DO UPDATE SET milliseconds = $3",
        )
        .bind(project.id())
        .bind(storable(&result.file))
        .bind(usual.cast_signed())
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// The first result stands. Says whether the request's other runs have finished too.
    pub(crate) async fn finish_run(&mut self, run: &Run, result: &RunResult) -> Result<bool> {
        let update = sqlx::query(
            "UPDATE runs SET result = $2, finished_at = $3 WHERE id = $1 AND result IS NULL",
        );
        update
            .bind(&run.id.0)
            .bind(serde_json::to_string(result)?)
            .bind(now())
            .execute(&mut *self.transaction)
            .await?;
        let unfinished =
            sqlx::query("SELECT id FROM runs WHERE request_id = $1 AND result IS NULL LIMIT 1")
                .bind(&run.request.0);
        Ok(unfinished.fetch_optional(&mut *self.transaction).await?.is_none())
    }
}
