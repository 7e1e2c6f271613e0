//! Bodies and parameters, read so that an error names its field.

use axum::body::Bytes;
use axum::extract::Path;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::http::{StatusCode, Uri};
use serde::de::DeserializeOwned;

use super::problem::Problem;

pub(super) const MAX_BODY_BYTES: usize = 256 * 1024;

/// Taken as it is, so that a caller is judged before its body is.
pub(super) type Body = Result<Bytes, BytesRejection>;
pub(super) type Segment = Result<Path<String>, PathRejection>;

pub(super) fn json<T: DeserializeOwned>(body: Body) -> Result<T, Problem> {
    let body = body.map_err(|rejection| {
        Problem::new(rejection.status(), "The body could not be read, or is larger than 256 KiB.")
    })?;
    let malformed = |cause: String| {
        Problem::new(StatusCode::BAD_REQUEST, format!("The body is not a JSON object: {cause}."))
            .about("body")
    };
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&body);
    let value: serde_json::Value =
        serde_json::from_slice(body).map_err(|error| malformed(error.to_string()))?;
    if !value.is_object() {
        return Err(malformed("it does not start with {".to_owned()));
    }
    serde_path_to_error::deserialize(value).map_err(name_field)
}

pub(super) fn query<T: DeserializeOwned>(uri: &Uri) -> Result<T, Problem> {
    let pairs = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    serde_path_to_error::deserialize(serde_urlencoded::Deserializer::new(pairs)).map_err(name_field)
}

pub(super) fn segment(segment: Segment, field: &str) -> Result<String, Problem> {
    segment
        .map(|Path(text)| text)
        .map_err(|_| Problem::invalid(field, "This part of the path is not text."))
}

/// For a name that is shown and stored.
pub(super) fn label(field: &str, text: &str) -> Result<String, Problem> {
    match (1..=100).contains(&text.trim().chars().count()) && !text.contains(char::is_control) {
        true => Ok(text.trim().to_owned()),
        false => Err(Problem::invalid(
            field,
            format!("`{field}` takes from 1 to 100 characters on one line."),
        )),
    }
}

fn name_field<E: std::fmt::Display>(error: serde_path_to_error::Error<E>) -> Problem {
    let cause = error.inner().to_string();
    let missing = cause.strip_prefix("missing field `").and_then(|rest| rest.split('`').next());
    let path = error.path().to_string();
    let field = missing.unwrap_or_else(|| path.split(['[', '.']).next().unwrap_or_default());
    // The value of the wrong type is not repeated, since it may be a secret.
    let expected =
        cause.strip_prefix("invalid type").and_then(|rest| rest.rsplit_once(", expected "));
    let cause = expected.map_or_else(
        || proofrun_spec::shorten(&cause, 400),
        |(_, expected)| format!("expected {expected}"),
    );
    Problem::invalid(field, format!("`{field}` is not valid: {cause}."))
}
