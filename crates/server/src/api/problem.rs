//! Why something was not done. The API gives it as JSON, and the dashboard shows it.

use axum::http::{HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use serde::Serialize;
use utoipa::ToSchema;

#[derive(Clone, Debug, Serialize, ToSchema)]
pub(crate) struct Problem {
    #[serde(skip)]
    pub status: StatusCode,
    /// The cause, and the cure.
    pub error: String,
    /// The field, parameter or header at fault, where there is one.
    pub field: Option<String>,
    /// In seconds.
    #[serde(skip)]
    pub retry_after: Option<u64>,
}

impl Problem {
    pub(crate) fn new(status: StatusCode, error: impl Into<String>) -> Self {
        Self { status, error: error.into(), field: None, retry_after: None }
    }

    pub(crate) fn invalid(field: &str, error: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, error).about(field)
    }

    pub(crate) fn not_found(field: &str, error: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, error).about(field)
    }

    pub(crate) fn forbidden(error: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, error)
    }

    pub(crate) fn conflict(field: &str, error: impl Into<String>) -> Self {
        Self::new(StatusCode::CONFLICT, error).about(field)
    }

    pub(crate) fn about(self, field: &str) -> Self {
        Self { field: Some(field.to_owned()), ..self }
    }

    pub(crate) fn wait_header(&self) -> Option<[(HeaderName, u64); 1]> {
        self.retry_after.map(|seconds| [(header::RETRY_AFTER, seconds)])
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
        tracing::error!("a call could not be answered: {error:#}");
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
        (self.status, challenge, self.wait_header(), Extension(self.clone()), Json(self))
            .into_response()
    }
}
