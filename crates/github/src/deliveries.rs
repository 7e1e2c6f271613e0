//! GitHub's own record of what it has tried to deliver. It never tries again by itself.

use std::collections::HashSet;

use chrono::{DateTime, Utc};
use serde::Deserialize;
use serde_json::Value;

use crate::app::App;
use crate::error::Error;
use crate::http::{Budget, Request};

/// 50,000 deliveries.
const MOST_PAGES: usize = 500;

#[derive(Clone, Debug, Deserialize)]
pub struct FailedDelivery {
    id: u64,
    /// What `X-GitHub-Delivery` would have said.
    pub guid: String,
    pub event: String,
    delivered_at: DateTime<Utc>,
    status_code: Option<u16>,
}

impl App {
    /// Those since then that no attempt has got through, oldest first.
    pub async fn failed_deliveries(
        &self,
        since: DateTime<Utc>,
    ) -> Result<Vec<FailedDelivery>, Error> {
        let mut next =
            Some(Request::get(self.url(["app", "hook", "deliveries"])?).query("per_page", "100"));
        let mut attempts: Vec<FailedDelivery> = Vec::new();
        for _ in 0..MOST_PAGES {
            let Some(request) = next.take() else { break };
            let response = self.send_as_app(&request, Budget::App).await?;
            attempts.extend(response.json::<Vec<FailedDelivery>>()?);
            if attempts.last().is_some_and(|oldest| oldest.delivered_at >= since) {
                next = response.next_page()?.map(Request::get);
            }
        }
        let got_through = attempts.iter().filter(|it| matches!(it.status_code, Some(200..300)));
        let mut settled: HashSet<String> = got_through.map(|it| it.guid.clone()).collect();
        attempts.sort_by_key(|attempt| (attempt.delivered_at, attempt.id));
        attempts.retain(|attempt| {
            attempt.delivered_at >= since && settled.insert(attempt.guid.clone())
        });
        Ok(attempts)
    }

    /// The JSON that it carried.
    pub async fn payload_of(&self, delivery: &FailedDelivery) -> Result<String, Error> {
        let url = self.url(["app", "hook", "deliveries", &delivery.id.to_string()])?;
        let record: Value = self.send_as_app(&Request::get(url), Budget::App).await?.json()?;
        Ok(record["request"]["payload"].to_string())
    }
}
