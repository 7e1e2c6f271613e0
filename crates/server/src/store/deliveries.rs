//! What GitHub has sent, and what was decided about it.

use anyhow::Result;

use super::{Change, Store, now, storable};

#[derive(sqlx::FromRow)]
pub(crate) struct Delivery {
    pub event: String,
    pub payload: String,
    pub decision: Option<String>,
}

impl Store {
    pub(crate) async fn delivery(&self, id: &str) -> Result<Delivery> {
        Ok(sqlx::query_as("SELECT event, payload, decision FROM deliveries WHERE id = $1")
            .bind(id)
            .fetch_one(&self.pool)
            .await?)
    }
}

impl Change {
    /// False if it was there already.
    pub(crate) async fn add_delivery(
        &mut self,
        id: &str,
        event: &str,
        payload: &str,
    ) -> Result<bool> {
        let insert = sqlx::query(
            "INSERT INTO deliveries (id, event, payload, received_at) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO NOTHING",
        );
        let done = insert
            .bind(id)
            .bind(event)
            .bind(storable(payload))
            .bind(now())
            .execute(&mut *self.transaction)
            .await?;
        Ok(done.rows_affected() == 1)
    }

    /// The first decision stands.
    pub(crate) async fn record_decision(&mut self, delivery: &str, decision: &str) -> Result<()> {
        let update =
            sqlx::query("UPDATE deliveries SET decision = $2 WHERE id = $1 AND decision IS NULL");
        update.bind(delivery).bind(storable(decision)).execute(&mut *self.transaction).await?;
        Ok(())
    }
}
