//! The REST API under `/api/v1`. Its OpenAPI document comes from the routes.

mod auth;
mod defaults;
mod input;
mod keys;
mod problem;
mod reference;
mod requests;
mod secrets;
mod submission;

use std::sync::Arc;

pub(crate) use auth::{Scope, hash};
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::routing::get;
use axum::{Json, Router};
use problem::Problem;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::{OpenApi, openapi};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use crate::Services;

#[derive(OpenApi)]
#[openapi(
    info(title = "Proofrun", description = "Starts and follows test runs, and keeps secrets, keys and defaults."),
    security(("key" = [])),
    components(schemas(Problem))
)]
struct Document;

pub(crate) fn routes() -> Router<Arc<Services>> {
    let api = OpenApiRouter::new()
        .routes(routes!(submission::create, requests::list))
        .routes(routes!(requests::get))
        .routes(routes!(requests::cancel))
        .routes(routes!(secrets::list))
        .routes(routes!(secrets::put, secrets::delete))
        .routes(routes!(keys::create, keys::list))
        .routes(routes!(keys::delete))
        .routes(routes!(defaults::get, defaults::put))
        .fallback(async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "There is no such route. /api/v1/openapi.json lists them.",
            )
        })
        .layer(DefaultBodyLimit::max(input::MAX_BODY_BYTES));
    let (router, mut document) =
        OpenApiRouter::with_openapi(Document::openapi()).nest("/api/v1", api).split_for_parts();
    complete(&mut document);
    router
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "This route does not take that method.")
        })
        .route("/api/v1/openapi.json", get(Json(document)))
}

/// Adds what every route has in common.
fn complete(document: &mut openapi::OpenApi) {
    document.info.license = None;
    let scheme = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    document.components.get_or_insert_default().add_security_scheme("key", scheme);
    let content = openapi::Content::new(Some(openapi::Ref::from_schema_name("Problem")));
    let description = "401: no key, or a wrong one. 403: a missing scope, or another project. 404: no such thing. 400 or 422: bad input. 503: GitHub or the database is unavailable.";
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
