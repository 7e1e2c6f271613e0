//! The runs of a request.

use anyhow::Result;
use proofrun_spec::TargetChoice;
use proofrun_spec::results::{Platform, RunResult};
use serde::{Deserialize, Serialize};

use super::{Change, Store, now};
use crate::ids::{self, RequestId, RunId};

#[derive(Debug)]
pub(crate) struct Run {
    pub id: RunId,
    pub request: RequestId,
    pub page_token: String,
    pub subject: Subject,
    pub has_started: bool,
    pub result: Option<RunResult>,
}

/// What is run, and where. This is a stored format.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Subject {
    pub case: String,
    pub file: String,
    pub target: TargetChoice,
    pub target_label: String,
    pub platforms: Vec<Platform>,
}

#[derive(sqlx::FromRow)]
struct Row {
    id: String,
    request_id: String,
    page_token: String,
    subject: String,
    started_at: Option<i64>,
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
            result: self.result.as_deref().map(serde_json::from_str).transpose()?,
        })
    }
}

macro_rules! runs_where {
    ($condition:literal) => {
        sqlx::query_as::<_, Row>(concat!(
            "SELECT id, request_id, page_token, subject, started_at, result FROM runs WHERE ",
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
            .bind(super::storable(token))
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

    pub(crate) async fn start_run(&mut self, id: &RunId) -> Result<()> {
        sqlx::query("UPDATE runs SET started_at = $2 WHERE id = $1")
            .bind(&id.0)
            .bind(now())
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
