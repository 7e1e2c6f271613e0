//! `POST /github/webhook`: verify, store, and only then acknowledge.

use std::sync::Arc;

use axum::Router;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode};
use axum::routing::post;
use proofrun_github::webhook::{Envelope, Event, Happening, json_of, signature_is_valid};
use secrecy::ExposeSecret;

use crate::jobs::Job;
use crate::store::{Delivery, topic_of};
use crate::{Services, Unavailable};

/// GitHub sends nothing larger.
const MAX_PAYLOAD_BYTES: usize = 25 * 1024 * 1024;
const LONGEST_EXCERPT: usize = 200;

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
    let Some(github) = services.github.credentials() else {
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

    Ok(match take_in(&services, id, event, payload, Delivery::BY_WEBHOOK).await? {
        true => (StatusCode::ACCEPTED, "Stored.\n"),
        false => (StatusCode::OK, "Already received.\n"),
    })
}

/// False if it was there already.
pub(super) async fn take_in(
    services: &Services,
    id: &str,
    event: &str,
    payload: String,
    route: &str,
) -> anyhow::Result<bool> {
    let (mut topic, mut head) = (String::new(), None);
    if let Ok(Event::InRepository(source, happening)) = Event::parse(event, &payload) {
        let topic_of = |thread: &dyn std::fmt::Display| topic_of(&source.repository, thread);
        match happening {
            Happening::Commented(comment) => topic = topic_of(&comment.number),
            Happening::IssueOpened { number } => topic = topic_of(&number),
            Happening::HeadAnnounced(pull_request)
            | Happening::Readied(pull_request)
            | Happening::Closed(pull_request) => {
                topic = topic_of(&pull_request.number);
                head = Some(pull_request).filter(|it| it.from_fork);
            }
            Happening::EnteredMergeQueue { commit, .. } | Happening::LeftMergeQueue { commit } => {
                topic = topic_of(&commit)
            }
            Happening::Pressed(press) => topic = topic_of(&press.commit),
            Happening::Reported { .. } | Happening::Moved => {}
        }
    }
    let (received_at, envelope) = (chrono::Utc::now().timestamp_micros(), Envelope::of(&payload));
    let delivery = Delivery {
        id: id.to_owned(),
        event: event.to_owned(),
        payload,
        topic,
        received_at,
        installation_id: envelope.installation.unwrap_or(0).cast_signed(),
        project_id: envelope.repository.map_or(0, |it| it.id.cast_signed()),
        thread: envelope.number.unwrap_or(0).cast_signed(),
        action: envelope.action.unwrap_or_default(),
        sender: envelope.sender.unwrap_or_default(),
        excerpt: proofrun_spec::shorten(&envelope.comment.unwrap_or_default(), LONGEST_EXCERPT),
        route: route.to_owned(),
        ..Delivery::default()
    };
    let mut change = services.store.begin().await?;
    if !change.add_delivery(&delivery).await? {
        return Ok(false);
    }
    // Deliveries are decided side by side, and a comment's must not miss a push that came before it.
    if let Some(pull_request) = head {
        change.add_head(&delivery.topic, &pull_request, received_at).await?;
    }
    change.enqueue(&Job::Decide { delivery: delivery.id }).await?;
    change.commit().await?;
    Ok(true)
}
