//! Errors, as JSON.

use axum::Json;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Debug, Serialize, ToSchema)]
pub(super) struct Problem {
    #[serde(skip)]
    status: StatusCode,
    /// The cause, and the cure.
    error: String,
    /// The field, parameter or header at fault, where there is one.
    field: Option<String>,
}

impl Problem {
    pub(super) fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), field: None }
    }

    pub(super) fn invalid(field: &str, error: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, error).about(field)
    }

    pub(super) fn not_found(field: &str, error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error).about(field)
    }

    pub(super) fn forbidden(error: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, error)
    }

    pub(super) fn about(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }
}

/// A fault of ours goes to the log, and not to whoever asked.
impl From<anyhow::Error> for Problem {
    fn from(error: anyhow::Error) -> Self {
        if crate::requests::is_lasting(&error) {
            return Self::invalid(
                "repository",
                format!("The repository could not be read: {error:#}"),
            );
        }
        tracing::error!("an API call could not be answered: {error:#}");
        let cause = match error.downcast_ref::<proofrun_github::Error>() {
            Some(of_github) => format!("{of_github} Try again later."),
            None => "The server cannot reach its storage. Its log has the cause.".to_owned(),
        };
        Self::new(StatusCode::SERVICE_UNAVAILABLE, cause)
    }
}

impl From<proofrun_github::Error> for Problem {
    fn from(error: proofrun_github::Error) -> Self {
        anyhow::Error::from(error).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let challenge = (self.status == StatusCode::UNAUTHORIZED)
            .then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        (self.status, challenge, Json(self)).into_response()
    }
}
