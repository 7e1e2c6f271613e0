//! Every event that GitHub has sent, with what was decided about it.

use axum::Json;
use axum::http::{StatusCode, Uri};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::Problem;
use super::auth::Bearer;
use super::input::{self, Segment};
use crate::accounts::{Actor, Caller, Scope};
use crate::ids;
use crate::jobs::Job;
use crate::store::{Delivery, DeliveryListing, Paged, Project};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct DeliveryView {
    /// GitHub's GUID, or a replay's own id.
    pub id: String,
    pub event: String,
    pub action: Option<String>,
    pub repository: Option<String>,
    /// Of a pull request or an issue.
    pub number: Option<u64>,
    pub sender: Option<String>,
    /// The start of a comment.
    pub excerpt: Option<String>,
    pub received_at: DateTime<Utc>,
    /// `webhook`, `fetched` from GitHub's record after the webhook failed, or `replayed`.
    pub route: String,
    pub replay_of: Option<String>,
    /// What was done, and why. Null until that is known.
    pub decision: Option<String>,
    pub request_id: Option<String>,
    /// Only where one delivery about one repository is asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub payload: Option<serde_json::Value>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct DeliveryList {
    deliveries: Vec<DeliveryView>,
    /// What asks for the next page, if there is one.
    next: Option<String>,
}

#[derive(Default, Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub(crate) struct Filter {
    pub repository: Option<String>,
    /// Or an issue's number.
    pub pull_request: Option<u64>,
    /// Such as `issue_comment`.
    pub event: Option<String>,
    /// Whether events about comments by bots, this one among them, are listed. By default they are.
    pub bot_comments: Option<bool>,
    /// From 1 to 100. By default 20.
    pub limit: Option<u16>,
    /// The last page's `next`.
    pub before: Option<String>,
}

/// Whose deliveries a caller sees.
struct Reach {
    projects: Vec<Project>,
    installations: Vec<i64>,
}

/// List deliveries, newest first
///
/// Needs `deliveries:read`.
#[utoipa::path(get, path = "/deliveries", tag = "deliveries", operation_id = "listDeliveries", params(Filter),
    responses((status = 200, description = "One page", body = DeliveryList)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<DeliveryList>, Problem> {
    let Paged { items, next } =
        page(&bearer.with(Scope::DeliveriesRead)?, &input::query(&uri)?).await?;
    Ok(Json(DeliveryList { deliveries: items, next }))
}

/// Get a delivery, with its payload
///
/// Needs `deliveries:read`.
#[utoipa::path(get, path = "/deliveries/{id}", tag = "deliveries", operation_id = "getDelivery", params(("id" = String, Path)),
    responses((status = 200, description = "The delivery", body = DeliveryView)))]
pub(super) async fn get(bearer: Bearer, id: Segment) -> Result<Json<DeliveryView>, Problem> {
    read(&bearer.with(Scope::DeliveriesRead)?, &input::segment(id, "id")?).await.map(Json)
}

/// Decide a delivery again
///
/// Needs `deliveries:write`. A comment that got any answer but a rejection gets no other.
#[utoipa::path(post, path = "/deliveries/{id}/replay", tag = "deliveries", operation_id = "replayDelivery", params(("id" = String, Path)),
    responses((status = 202, description = "The replay, which is a delivery of its own", body = DeliveryView)))]
pub(super) async fn post_replay(
    bearer: Bearer,
    id: Segment,
) -> Result<(StatusCode, Json<DeliveryView>), Problem> {
    let replayed =
        replay(&bearer.with(Scope::DeliveriesWrite)?, &input::segment(id, "id")?).await?;
    Ok((StatusCode::ACCEPTED, Json(replayed)))
}

pub(crate) async fn page(caller: &Caller, filter: &Filter) -> Result<Paged<DeliveryView>, Problem> {
    let window = input::window(filter.limit, filter.before.as_ref())?;
    let reach = match &filter.repository {
        Some(name) => {
            Reach { projects: vec![caller.project(name).await?], installations: Vec::new() }
        }
        None => Reach::of(caller).await?,
    };
    let listing = DeliveryListing {
        projects: &reach.projects.iter().map(Project::id).collect::<Vec<_>>(),
        installations: &reach.installations,
        thread: filter.pull_request,
        event: filter.event.as_deref(),
        has_bot_comments: filter.bot_comments.unwrap_or(true),
    };
    Ok(caller.services.store.list_deliveries(&listing, &window).await?.map(|it| reach.view(it)))
}

pub(crate) async fn read(caller: &Caller, id: &str) -> Result<DeliveryView, Problem> {
    let reach = Reach::of(caller).await?;
    let delivery = reach.find(caller, id).await?;
    // An installation's own events list repositories that the caller may not see.
    let payload = serde_json::from_str(&delivery.payload).ok().filter(|_| delivery.project_id != 0);
    Ok(DeliveryView { payload, ..reach.view(delivery) })
}

pub(crate) async fn replay(caller: &Caller, id: &str) -> Result<DeliveryView, Problem> {
    let reach = Reach::of(caller).await?;
    let earlier = reach.find(caller, id).await?;
    let project = Some(earlier.project_id).filter(|id| *id != 0);
    caller.require_write_access(project)?;
    let replay = Delivery {
        id: ids::prefixed("replay"),
        received_at: Utc::now().timestamp_micros(),
        decision: None,
        request_id: String::new(),
        route: Delivery::REPLAYED.to_owned(),
        replay_of: earlier.first_id().to_owned(),
        ..earlier
    };
    let mut change = caller.services.store.begin().await?;
    change.add_delivery(&replay).await?;
    change.enqueue(&Job::Decide { delivery: replay.id.clone() }).await?;
    caller
        .commit(
            change,
            project,
            "delivery.replayed",
            format!("Replayed the {} event {id}.", replay.event),
        )
        .await?;
    Ok(reach.view(replay))
}

impl Reach {
    /// The first workspace also answers for what no workspace has: the App, and installations that are not signed in.
    async fn of(caller: &Caller) -> Result<Self, Problem> {
        let (store, is_first) = (&caller.services.store, caller.workspace.is_first());
        let (mut projects, mut installations) = (caller.projects().await?, Vec::new());
        // A stored key belongs to the workspace, and these repositories do not.
        if is_first && !matches!(caller.actor, Actor::Key { is_operators: false, .. }) {
            projects.extend(
                store.projects(None).await?.into_iter().filter(|it| caller.reaches(Some(it.id()))),
            );
        }
        if caller.reaches(None) {
            let all = store.installations().await?.into_iter();
            let own = all.filter(|it| {
                it.workspace.as_ref().map_or(is_first, |own| *own == caller.workspace)
            });
            installations.extend(own.map(|it| it.id.cast_signed()).chain(is_first.then_some(0)));
        }
        Ok(Self { projects, installations })
    }

    fn project_of(&self, delivery: &Delivery) -> Option<&Project> {
        self.projects.iter().find(|project| project.id() == delivery.project_id)
    }

    async fn find(&self, caller: &Caller, id: &str) -> Result<Delivery, Problem> {
        let is_seen = |it: &Delivery| {
            self.project_of(it).is_some()
                || it.project_id == 0 && self.installations.contains(&it.installation_id)
        };
        let found = caller.services.store.delivery(id).await?.filter(is_seen);
        found.ok_or_else(|| Problem::not_found("id", "There is no delivery with that id here."))
    }

    fn view(&self, delivery: Delivery) -> DeliveryView {
        let given = |text: String| Some(text).filter(|text| !text.is_empty());
        DeliveryView {
            repository: self.project_of(&delivery).map(|project| project.repository.to_string()),
            id: delivery.id,
            event: delivery.event,
            action: given(delivery.action),
            number: (delivery.thread != 0).then_some(delivery.thread.cast_unsigned()),
            sender: given(delivery.sender),
            excerpt: given(delivery.excerpt),
            received_at: DateTime::from_timestamp_micros(delivery.received_at).unwrap_or_default(),
            route: delivery.route,
            replay_of: given(delivery.replay_of),
            decision: delivery.decision,
            request_id: given(delivery.request_id),
            payload: None,
        }
    }
}
