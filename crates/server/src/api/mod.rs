//! The REST API under `/api/v1`. Its OpenAPI document comes from the routes.
//!
//! Each module has the operations on one kind of thing, and its routes. The dashboard calls the same
//! operations, so the two cannot differ in what they check or store.

pub(crate) mod agents;
pub(crate) mod audit;
mod auth;
pub(crate) mod automations;
pub(crate) mod cases;
pub(crate) mod credits;
pub(crate) mod defaults;
pub(crate) mod deliveries;
pub(crate) mod erasure;
pub(crate) mod executions;
pub(crate) mod firing;
pub(crate) mod input;
pub(crate) mod installations;
pub(crate) mod jobs;
pub(crate) mod keys;
pub(crate) mod members;
pub(crate) mod model;
mod problem;
pub(crate) mod projects;
mod reference;
mod reports;
pub(crate) mod requests;
pub(crate) mod runs;
pub(crate) mod secrets;
pub(crate) mod setup;
pub(crate) mod starter;
pub(crate) mod steering;
pub(crate) mod submission;
pub(crate) mod webhooks;
pub(crate) mod workflows;
pub(crate) mod workspace;

use std::sync::Arc;

pub(crate) use auth::{caller_with_key, key_in};
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::{any, get};
use axum::{Json, Router, middleware};
pub(crate) use problem::Problem;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, openapi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Services;

#[derive(OpenApi)]
#[openapi(
    info(title = "Proofrun", description = "Starts and follows test runs, and keeps a workspace's settings."),
    security(("key" = [])),
    components(schemas(Problem, crate::store::CaseOrder))
)]
struct Document;

pub(crate) fn routes(services: &Arc<Services>) -> Router<Arc<Services>> {
    let api = OpenApiRouter::new()
        .routes(routes!(submission::create, requests::list))
        .routes(routes!(requests::get))
        .routes(routes!(requests::post_cancel))
        .routes(routes!(submission::post_rerun))
        .routes(routes!(runs::list))
        .routes(routes!(runs::get))
        .routes(routes!(cases::list))
        .routes(routes!(cases::get))
        .routes(routes!(projects::list))
        .routes(routes!(projects::get, projects::put, erasure::delete_project))
        .routes(routes!(starter::post))
        .routes(routes!(automations::create, automations::list))
        .routes(routes!(automations::post_preview))
        .routes(routes!(automations::get, automations::put, automations::delete))
        .routes(routes!(firing::post))
        .routes(routes!(executions::list))
        .routes(routes!(executions::get))
        .routes(routes!(steering::post_approve))
        .routes(routes!(steering::post_reject))
        .routes(routes!(steering::post_message))
        .routes(routes!(steering::post_cancel))
        .routes(routes!(firing::post_retry))
        .routes(routes!(reports::post))
        .routes(routes!(reports::post_claim))
        .routes(routes!(agents::get, agents::put))
        .routes(routes!(agents::post_runner))
        .routes(routes!(workflows::list))
        .routes(routes!(workflows::put, workflows::delete))
        .routes(routes!(webhooks::create, webhooks::list))
        .routes(routes!(webhooks::put, webhooks::delete))
        .routes(routes!(webhooks::post_test))
        .routes(routes!(secrets::list))
        .routes(routes!(secrets::put, secrets::delete))
        .routes(routes!(keys::create, keys::list))
        .routes(routes!(keys::delete))
        .routes(routes!(defaults::get, defaults::put))
        .routes(routes!(deliveries::list))
        .routes(routes!(deliveries::get))
        .routes(routes!(deliveries::post_replay))
        .routes(routes!(credits::get))
        .routes(routes!(credits::put_budget))
        .routes(routes!(credits::list_ledger))
        .routes(routes!(workspace::get, workspace::put))
        .routes(routes!(workspace::create, workspace::list))
        .routes(routes!(erasure::delete_workspace))
        .routes(routes!(jobs::list))
        .routes(routes!(jobs::delete))
        .routes(routes!(jobs::post_retry))
        .routes(routes!(members::list))
        .routes(routes!(members::put, members::delete))
        .routes(routes!(model::get, model::put, model::delete))
        .routes(routes!(audit::list))
        .routes(routes!(installations::list))
        .routes(routes!(installations::put, installations::delete))
        .routes(routes!(setup::get))
        .routes(routes!(setup::post_refresh));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", api).split_for_parts();
    complete(&mut document);
    let unknown = any(async || {
        Problem::new(
            StatusCode::NOT_FOUND,
            "There is no such route. /api/v1/openapi.json lists them.",
        )
    });
    ["/api/v1", "/api/v1/", "/api/v1/{*rest}"]
        .into_iter()
        .fold(router, |router, path| router.route(path, unknown.clone()))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route does not take that method.")
        })
        .layer(DefaultBodyLimit::max(input::MAX_BODY_BYTES))
        .route_layer(middleware::from_fn_with_state(services.clone(), auth::require_key))
        .route("/api/v1/openapi.json", get(Json(document)))
}

/// Adds what every route has in common.
fn complete(document: &mut openapi::OpenApi) {
    document.info.license = None;
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", scheme);
    let content = openapi::Content::new(Some(openapi::Ref::from_schema_name("Problem")));
    let description = "401: no key, or a wrong one. 402: the budget is used up. 403: a missing scope, or another project. 404: no such thing. 400 or 422: bad input. 429: too many calls, until `Retry-After` has passed. 503: GitHub or the database is unavailable.";
    let problem = openapi::ResponseBuilder::new()
        .description(description)
        .content("application/json", content)
        .build();
    for item in document.paths.paths.values_mut() {
        for operation in
            [&mut item.get, &mut item.post, &mut item.put, &mut item.delete].into_iter().flatten()
        {
            operation.responses.responses.insert("default".to_owned(), problem.clone().into());
        }
    }
}
