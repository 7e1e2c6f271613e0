//! A request, and strict ways to read its parts.

use std::collections::{BTreeMap, HashMap};
use std::str::FromStr;

use axum::body::Bytes;
use axum::http::{HeaderMap, Method, Uri};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::PREFIX;
use super::reply::{Outcome, Reply};

pub(super) struct Request {
    pub(super) method: Method,
    /// Still percent-encoded, and without the API's prefix if it had one.
    pub(super) path: String,
    pub(super) has_prefix: bool,
    /// The decoded placeholders of the route's pattern.
    pub(super) parameters: HashMap<&'static str, String>,
    pub(super) query: BTreeMap<String, String>,
    pub(super) body: Bytes,
    headers: HeaderMap,
}

impl Request {
    pub(super) fn new(method: Method, uri: &Uri, headers: HeaderMap, body: Bytes) -> Self {
        let inner_path = uri.path().strip_prefix(PREFIX);
        let query = url::form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
        Self {
            method,
            path: inner_path.unwrap_or(uri.path()).into(),
            has_prefix: inner_path.is_some(),
            parameters: HashMap::new(),
            query: query.into_owned().collect(),
            body,
            headers,
        }
    }

    pub(super) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn wants_raw(&self) -> bool {
        self.header("accept").is_some_and(|accept| {
            accept.starts_with("application/vnd.github.raw")
                || accept.starts_with("application/vnd.github.v3.raw")
        })
    }

    pub(super) fn parameter(&self, name: &str) -> &str {
        &self.parameters[name]
    }

    pub(super) fn number(&self, name: &str) -> Outcome<u64> {
        let text = self.parameter(name);
        text.parse()
            .map_err(|_| Reply::not_found().with_violation(format!("`{text}` is not a number")))
    }

    /// GitHub ignores a misspelled parameter, and so answers another question than was meant.
    pub(super) fn allow_query(&self, known: &[&str]) -> Outcome<()> {
        match self.query.keys().find(|it| !known.contains(&it.as_str())) {
            Some(name) => Err(Reply::invalid(name, "is not a parameter of this route")),
            None => Ok(()),
        }
    }

    pub(super) fn query_value<T: FromStr>(&self, name: &str) -> Outcome<Option<T>> {
        let parse = |text: &String| {
            text.parse().map_err(|_| Reply::invalid(name, &format!("cannot be `{text}`")))
        };
        self.query.get(name).map(parse).transpose()
    }

    /// The body, where none counts as `{}`. Each `T` should deny unknown fields.
    pub(super) fn json<T: DeserializeOwned>(&self) -> Outcome<T> {
        let bytes: &[u8] = if self.body.is_empty() { b"{}" } else { &self.body };
        let Ok(body @ Value::Object(_)) = serde_json::from_slice(bytes) else {
            return Err(Reply::breach(400, "Problems parsing JSON"));
        };
        if let Some(field) = find_null("body", &body) {
            return Err(Reply::invalid(field, "is null: leave unset fields out"));
        }
        serde_json::from_value(body)
            .map_err(|error| Reply::breach(422, &format!("Invalid request: {error}")))
    }
}

fn find_null<'a>(name: &'a str, value: &'a Value) -> Option<&'a str> {
    match value {
        Value::Null => Some(name),
        Value::Array(items) => items.iter().find_map(|item| find_null(name, item)),
        Value::Object(fields) => fields.iter().find_map(|(name, it)| find_null(name, it)),
        _ => None,
    }
}
