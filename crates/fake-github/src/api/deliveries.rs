//! The record of the App's webhook deliveries.

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::Delivery;
use crate::payloads::{api_root, merged};
use crate::state::State;

pub(super) fn list(state: &mut State, request: &Request) -> Outcome {
    let size = request.query_value("per_page")?.unwrap_or(30_usize).clamp(1, 100);
    let cursor = request.query_value("cursor")?.unwrap_or(u64::MAX);
    let page: Vec<_> =
        state.deliveries.iter().rev().filter(|(id, ..)| *id < cursor).take(size).collect();
    let reply = Reply::ok(page.iter().map(|attempt| describe(state, attempt)).collect());
    Ok(match page.get(size - 1) {
        Some((last, ..)) => {
            let next =
                format!("{}/app/hook/deliveries?per_page={size}&cursor={last}", api_root(state));
            reply.with_header("link", format!("<{next}>; rel=\"next\""))
        }
        None => reply,
    })
}

pub(super) fn get(state: &mut State, request: &Request) -> Outcome {
    let id = request.number("id")?;
    let attempt =
        state.deliveries.iter().find(|(own, ..)| *own == id).ok_or_else(Reply::not_found)?;
    let payload: Value = serde_json::from_slice(&attempt.2.body).unwrap_or_default();
    let exchange = json!({ "request": { "headers": {}, "payload": payload }, "response": { "headers": null, "payload": null } });
    Ok(Reply::ok(merged(describe(state, attempt), exchange)))
}

fn describe(state: &State, (id, time, delivery): &(u64, DateTime<Utc>, Delivery)) -> Value {
    let payload: Value = serde_json::from_slice(&delivery.body).unwrap_or_default();
    json!({
        "id": id,
        "guid": delivery.guid,
        "delivered_at": time,
        "redelivery": state.deliveries.iter().any(|(earlier, _, it)| earlier < id && it.guid == delivery.guid),
        "duration": 0.1,
        "status": delivery.status.map_or("failed to connect to host", |_| "answered"),
        "status_code": delivery.status.unwrap_or(502),
        "event": delivery.event,
        "action": payload["action"],
        "installation_id": payload["installation"]["id"],
        "repository_id": payload["repository"]["id"],
    })
}
