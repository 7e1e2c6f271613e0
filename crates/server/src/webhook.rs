//! `POST /github/webhook`: verify, store, and only then acknowledge.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use proofrun_github::webhook::{json_of, signature_is_valid};
use secrecy::ExposeSecret;

use crate::jobs::Job;
use crate::{Services, Unavailable};

/// GitHub sends nothing larger.
const MAX_PAYLOAD_BYTES: usize = 25 * 1024 * 1024;

pub(crate) fn routes() -> Router<Arc<Services>> {
    Router::new()
        .route("/github/webhook", post(receive).layer(DefaultBodyLimit::max(MAX_PAYLOAD_BYTES)))
}

async fn receive(
    State(services): State<Arc<Services>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<(StatusCode, &'static str), Unavailable> {
    let header = |name: &str| {
        headers
            .get(name)
            .and_then(|value| value.to_str().ok())
            .filter(|value| (1..=200).contains(&value.len()))
    };
    let Some(github) = &services.github else {
        return Ok((
            StatusCode::UNAUTHORIZED,
            "No GitHub App is set up, so no delivery can be verified.\n",
        ));
    };
    let secret = github.webhook_secret.expose_secret().as_bytes();
    if !header("x-hub-signature-256")
        .is_some_and(|signature| signature_is_valid(secret, &body, signature))
    {
        return Ok((
            StatusCode::UNAUTHORIZED,
            "The signature is missing or wrong. The App's webhook secret must equal PROOFRUN_GITHUB_WEBHOOK_SECRET.\n",
        ));
    }
    let (Some(id), Some(event), Some(payload)) = (
        header("x-github-delivery"),
        header("x-github-event"),
        json_of(header("content-type"), &body),
    ) else {
        return Ok((
            StatusCode::BAD_REQUEST,
            "A delivery needs X-GitHub-Delivery, X-GitHub-Event and a JSON payload.\n",
        ));
    };

    let mut change = services.store.begin().await?;
    if !change.add_delivery(id, event, &payload).await? {
        return Ok((StatusCode::OK, "Already received.\n"));
    }
    change.enqueue(&Job::Decide { delivery: id.to_owned() }).await?;
    change.commit().await?;
    Ok((StatusCode::ACCEPTED, "Stored.\n"))
}
