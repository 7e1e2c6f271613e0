//! What GitHub has sent, and what was decided about it.

use anyhow::Result;
use chrono::{DateTime, Utc};
use proofrun_github::{PullRequest, RepositoryRef};

use super::{Change, Store, storable, time_of};

#[derive(sqlx::FromRow)]
pub(crate) struct Delivery {
    pub id: String,
    pub event: String,
    pub payload: String,
    pub topic: String,
    /// In microseconds.
    pub received_at: i64,
    pub decision: Option<String>,
}

pub(crate) fn topic_of(repository: &RepositoryRef, thread: impl std::fmt::Display) -> String {
    format!("{}#{thread}", repository.id)
}

impl Store {
    pub(crate) async fn delivery(&self, id: &str) -> Result<Option<Delivery>> {
        let select =
            "SELECT id, event, payload, topic, received_at, decision FROM deliveries WHERE id = $1";
        Ok(sqlx::query_as(select).bind(id).fetch_optional(&self.pool).await?)
    }

    pub(crate) async fn has_undecided_before(&self, delivery: &Delivery) -> Result<bool> {
        let select = "SELECT id FROM deliveries WHERE topic = $1 AND received_at < $2 AND decision IS NULL LIMIT 1";
        let earlier = sqlx::query(select).bind(&delivery.topic).bind(delivery.received_at);
        Ok(earlier.fetch_optional(&self.pool).await?.is_some())
    }

    /// The commit that was last known to be the head, as of a time on GitHub's clock and then on ours.
    pub(crate) async fn head_as_of(
        &self,
        topic: &str,
        time: DateTime<Utc>,
        received_at: i64,
    ) -> Result<Option<String>> {
        let select = sqlx::query_scalar(
            "SELECT commit_sha FROM heads WHERE topic = $1 AND (seen_at < $2 OR seen_at = $2 AND received_at <= $3)
             ORDER BY seen_at DESC, received_at DESC LIMIT 1",
        );
        Ok(select
            .bind(topic)
            .bind(time.timestamp_millis())
            .bind(received_at)
            .fetch_optional(&self.pool)
            .await?)
    }

    pub(crate) async fn caught_up_to(&self) -> Result<Option<DateTime<Utc>>> {
        let select = sqlx::query_scalar("SELECT time FROM marks WHERE name = 'deliveries'");
        Ok(select.fetch_optional(&self.pool).await?.map(time_of))
    }

    pub(crate) async fn note_caught_up_to(&self, time: DateTime<Utc>) -> Result<()> {
        let upsert = "INSERT INTO marks (name, time) VALUES ('deliveries', $1) ON CONFLICT (name) DO UPDATE SET time = $1";
        Ok(sqlx::query(upsert).bind(time.timestamp_millis()).execute(&self.pool).await.map(drop)?)
    }
}

impl Change {
    /// False if it was there already.
    pub(crate) async fn add_delivery(&mut self, delivery: &Delivery) -> Result<bool> {
        let insert = sqlx::query(
            "INSERT INTO deliveries (id, event, payload, topic, received_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT (id) DO NOTHING",
        );
        let done = insert
            .bind(&delivery.id)
            .bind(&delivery.event)
            .bind(storable(&delivery.payload))
            .bind(&delivery.topic)
            .bind(delivery.received_at)
            .execute(&mut *self.transaction)
            .await?;
        Ok(done.rows_affected() == 1)
    }

    pub(crate) async fn add_head(
        &mut self,
        topic: &str,
        pull_request: &PullRequest,
        received_at: i64,
    ) -> Result<()> {
        sqlx::query(
            "INSERT INTO heads (topic, commit_sha, seen_at, received_at) VALUES ($1, $2, $3, $4)",
        )
        .bind(topic)
        .bind(pull_request.head_sha.as_str())
        .bind(pull_request.updated_at.timestamp_millis())
        .bind(received_at)
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// The first decision stands.
    pub(crate) async fn record_decision(&mut self, delivery: &str, decision: &str) -> Result<()> {
        let update =
            sqlx::query("UPDATE deliveries SET decision = $2 WHERE id = $1 AND decision IS NULL");
        update.bind(delivery).bind(storable(decision)).execute(&mut *self.transaction).await?;
        Ok(())
    }
}
