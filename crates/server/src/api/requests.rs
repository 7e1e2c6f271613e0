//! Reading and cancelling requests.

use axum::Json;
use axum::http::{StatusCode, Uri};
use chrono::{DateTime, Utc};
use proofrun_spec::results::{ScenarioResult, Status};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::auth::{Bearer, Caller, Scope};
use super::input::{self, Segment};
use super::problem::Problem;
use crate::requests::{Cancellation, credits, pages};
use crate::store::{Content, Listing, Request, Run};

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct RequestView {
    request_id: String,
    status: State,
    repository: String,
    pull_request: Option<u64>,
    commit: Option<String>,
    /// As it was understood.
    command: Option<String>,
    /// A login, `key:NAME`, `event:push` or `event:merge_queue`.
    asked_by: String,
    created_at: DateTime<Utc>,
    /// Why there are no runs: the mistakes in the files, or the reply to a comment.
    reason: Option<String>,
    estimated_credits: f64,
    credits: f64,
    runs: Vec<RunView>,
}

/// Only `queued` and `running` will change. A comment that asked for no run is `answered` or `rejected`.
#[derive(Clone, Copy, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "snake_case")]
enum State {
    Queued,
    Running,
    Passed,
    Failed,
    Errored,
    TimedOut,
    Cancelled,
    Skipped,
    Answered,
    Rejected,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct RunView {
    run_id: String,
    case: String,
    file: String,
    target: String,
    /// Null while a preview is waited for.
    url: Option<String>,
    platforms: Vec<&'static str>,
    status: State,
    /// The run's page. Anyone who has this link can read it.
    evidence_url: String,
    /// Empty until it has finished.
    scenarios: Vec<ScenarioView>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
struct ScenarioView {
    name: String,
    platform: &'static str,
    status: State,
    error: Option<String>,
    failed_step: Option<StepView>,
    /// `regression`, `already-broken`, `new`, `flaky` or `unknown`.
    #[schema(value_type = Option<String>)]
    attribution: Option<proofrun_spec::results::Attribution>,
    attribution_reason: Option<String>,
    duration_ms: u64,
}

#[derive(Serialize, ToSchema)]
struct StepView {
    file: String,
    line: usize,
    text: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct RequestList {
    requests: Vec<RequestView>,
    /// The value of `before` for the next page, if there may be one.
    next: Option<String>,
}

#[derive(Deserialize, IntoParams)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Filter {
    repository: Option<String>,
    pull_request: Option<u64>,
    /// From 1 to 100. By default 20.
    limit: Option<u16>,
    /// Only those older than the request with this id.
    before: Option<String>,
}

/// List requests, newest first
///
/// Needs `runs:read`.
#[utoipa::path(get, path = "/requests", tag = "requests", operation_id = "listRequests", params(Filter),
    responses((status = 200, description = "One page", body = RequestList)))]
pub(super) async fn list(bearer: Bearer, uri: Uri) -> Result<Json<RequestList>, Problem> {
    let (caller, filter) = (bearer.with(Scope::RunsRead)?, input::query::<Filter>(&uri)?);
    let limit = Some(filter.limit.unwrap_or(20)).filter(|limit| (1..=100).contains(limit));
    let limit = limit.ok_or_else(|| Problem::invalid("limit", "`limit` is from 1 to 100."))?;
    let before = match &filter.before {
        Some(id) => Some(find(&caller, id).await.map_err(|problem| problem.about("before"))?),
        None => None,
    };
    let project = caller.owner(filter.repository.as_deref()).await?;
    let listing = Listing {
        workspace: &caller.key.workspace,
        project,
        thread: filter.pull_request,
        before: before.as_ref(),
        limit,
    };
    let mut requests = Vec::new();
    for request in caller.services.store.list_requests(&listing).await? {
        requests.push(view(&caller, &request).await?);
    }
    let next = requests.get(usize::from(limit) - 1).map(|last| last.request_id.clone());
    Ok(Json(RequestList { requests, next }))
}

/// Get a request's status, runs and evidence
///
/// Needs `runs:read`.
#[utoipa::path(get, path = "/requests/{id}", tag = "requests", operation_id = "getRequest", params(("id" = String, Path)),
    responses((status = 200, description = "The request", body = RequestView)))]
pub(super) async fn get(bearer: Bearer, id: Segment) -> Result<Json<RequestView>, Problem> {
    let caller = bearer.with(Scope::RunsRead)?;
    Ok(Json(view(&caller, &find(&caller, &input::segment(id, "id")?).await?).await?))
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Cancelled {
    request_id: String,
    /// How many runs were told to stop. Those that had finished keep their results.
    cancelled: usize,
}

/// Cancel a request's unfinished runs
///
/// Needs `runs:write`.
#[utoipa::path(post, path = "/requests/{id}/cancel", tag = "requests", operation_id = "cancelRequest", params(("id" = String, Path)),
    responses((status = 202, description = "They stop within moments", body = Cancelled)))]
pub(super) async fn cancel(
    bearer: Bearer,
    id: Segment,
) -> Result<(StatusCode, Json<Cancelled>), Problem> {
    let caller = bearer.with(Scope::RunsWrite)?;
    let (store, request) =
        (&caller.services.store, find(&caller, &input::segment(id, "id")?).await?);
    let (request_id, reason) = (
        request.id.0.clone(),
        format!("Cancelled through the API, with the key {}.", caller.key.name),
    );
    let cancellation = Cancellation::of(store, vec![request], &reason, |_| true).await?;
    let (cancelled, mut change) = (cancellation.count(), store.begin().await?);
    cancellation.apply(&mut change).await?;
    change.commit().await?;
    Ok((StatusCode::ACCEPTED, Json(Cancelled { request_id, cancelled })))
}

async fn find(caller: &Caller, id: &str) -> Result<Request, Problem> {
    let is_visible = |Request { project, .. }: &Request| {
        project.workspace.as_ref() == Some(&caller.key.workspace)
            && caller.reaches(Some(project.id()))
    };
    let found = caller.services.store.find_request(id).await?.filter(is_visible);
    found.ok_or_else(|| Problem::not_found("id", "This key reaches no request with that id."))
}

async fn view(caller: &Caller, request: &Request) -> Result<RequestView, Problem> {
    let runs = caller.services.store.runs_of(&request.id).await?;
    let finished: Option<Vec<Status>> =
        runs.iter().map(|run| Some(run.result.as_ref()?.status)).collect();
    let (status, reason) = match (&request.content, finished) {
        (Content::Reply { body }, _) => (State::Answered, Some(body.clone())),
        (Content::Rejection { body, .. }, _) => (State::Rejected, Some(body.clone())),
        (Content::Tests(it), _) if !it.mistakes.is_empty() => {
            (State::Errored, Some(it.mistakes.join("\n\n")))
        }
        (_, Some(statuses)) => (Status::of_all(statuses).into(), None),
        _ if runs.iter().all(|run| state_of(run) == State::Queued) => (State::Queued, None),
        _ => (State::Running, None),
    };
    let commission = request.commission();
    let credits = commission.map(|commission| credits::of_request(commission, &runs));
    let run_view = |run: &Run| {
        let outline = &run.subject.outline;
        RunView {
            run_id: run.id.0.clone(),
            case: outline.case.clone(),
            file: outline.file.clone(),
            target: outline.aim.label.clone(),
            url: outline.aim.url.clone(),
            platforms: outline.platforms.iter().map(|platform| platform.name()).collect(),
            status: state_of(run),
            evidence_url: pages::address(&caller.services, run),
            scenarios: run
                .result
                .iter()
                .flat_map(|result| &result.scenarios)
                .map(ScenarioView::from)
                .collect(),
        }
    };
    Ok(RequestView {
        request_id: request.id.0.clone(),
        status,
        repository: request.project.repository.to_string(),
        pull_request: request.thread,
        commit: commission.map(|it| it.revision.commit.to_string()),
        command: commission.map(|it| it.command.clone()),
        asked_by: request.asked_by(),
        created_at: request.created_at,
        reason,
        estimated_credits: credits.map_or(0.0, |it| it.estimated.abs()),
        credits: credits.map_or(0.0, |it| it.spent),
        runs: runs.iter().map(run_view).collect(),
    })
}

fn state_of(run: &Run) -> State {
    run.result
        .as_ref()
        .map_or(if run.has_started { State::Running } else { State::Queued }, |it| it.status.into())
}

impl From<Status> for State {
    fn from(status: Status) -> Self {
        match status {
            Status::Passed => Self::Passed,
            Status::Failed => Self::Failed,
            Status::Errored => Self::Errored,
            Status::TimedOut => Self::TimedOut,
            Status::Cancelled => Self::Cancelled,
            Status::Skipped => Self::Skipped,
        }
    }
}

impl From<&ScenarioResult> for ScenarioView {
    fn from(result: &ScenarioResult) -> Self {
        Self {
            name: result.name.clone(),
            platform: result.platform.name(),
            status: result.status.into(),
            error: result.error.clone(),
            attribution: result.attribution,
            attribution_reason: result.attribution_reason.clone(),
            failed_step: result.failed_step.clone().map(|it| StepView {
                file: it.file,
                line: it.line,
                text: it.text,
            }),
            duration_ms: result.duration_ms,
        }
    }
}
