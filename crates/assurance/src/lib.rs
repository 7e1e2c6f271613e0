//! Checks calls against an OpenAPI 3.0 or 3.1 document. Nothing here reads a file or the network.

mod body;
mod dialect;
mod document;
mod media;
mod mismatch;
mod references;
mod routes;
mod servers;
mod template;

use serde_json::Value;
use url::Url;

use crate::body::{Bodies, Message, Side};
use crate::document::Document;
use crate::routes::{Found, Routes};

/// What an API promises. Schemas are compiled when a call first needs them, and kept.
#[derive(Debug)]
pub struct Contract {
    document: Document,
    routes: Routes,
    bodies: Bodies,
}

/// A request and its response. A body of `None` was not captured, so it is not judged.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub method: &'a str,
    pub url: &'a Url,
    /// Sent by a test step, not by the page.
    pub deliberate: bool,
    pub request_type: Option<&'a str>,
    pub request_body: Option<&'a [u8]>,
    pub status: u16,
    pub response_type: Option<&'a str>,
    pub response_body: Option<&'a [u8]>,
}

/// The verdict on one call.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Checked {
    /// As listed by [`Contract::operations`]; `None` when the call is to no documented operation.
    pub operation: Option<String>,
    /// One sentence each. Bodies hold secrets, so none quotes a value from one.
    pub violations: Vec<String>,
}

/// Why a document cannot be used, and what to do about it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidContract {
    #[error("the OpenAPI document is over 20 MiB; keep only the paths that the tests use")]
    TooLarge,
    #[error("the OpenAPI document is not UTF-8 text; save it as UTF-8")]
    NotUtf8,
    #[error("the OpenAPI document is not valid YAML or JSON ({0}); correct it there")]
    Syntax(String),
    #[error("the document has no `openapi` version; name an OpenAPI 3.0 or 3.1 document")]
    NotOpenApi,
    #[error("the document is Swagger 2; convert it to OpenAPI 3, for example with swagger2openapi")]
    Swagger,
    #[error("OpenAPI {0} is not supported; export the document as OpenAPI 3.0 or 3.1")]
    Version(String),
    #[error("the OpenAPI document has no paths with operations; describe some under `paths`")]
    NoPaths,
    #[error(
        "`$ref: {0}` points to another file, which is never fetched; bundle the OpenAPI document into one file"
    )]
    ExternalReference(String),
    #[error("`$ref: {0}` points to nothing in the OpenAPI document; correct it or define it")]
    DanglingReference(String),
    #[error("`$ref: {0}` leads only to more references; point it at a definition")]
    CircularReference(String),
}

const MAX_VIOLATIONS: usize = 10;

impl Contract {
    /// Reads a YAML or JSON document. `target` is the app under test.
    pub fn parse(bytes: &[u8], target: &Url) -> Result<Contract, InvalidContract> {
        let document = Document::parse(bytes)?;
        let routes = Routes::new(&document.root, target)?;
        Ok(Contract { document, routes, bodies: Bodies::default() })
    }

    /// Every operation, as in `GET /orders/{id}`, ordered by path and then by method.
    pub fn operations(&self) -> Vec<String> {
        self.routes.names()
    }

    /// Judges a call, or gives `None` when it is not to this API.
    pub fn check(&self, call: &Call) -> Option<Checked> {
        let operation = match self.routes.find(call)? {
            Found::Operation(operation) => operation,
            Found::Undocumented(violation) => {
                return Some(Checked { operation: None, violations: vec![violation] });
            }
        };
        let mut violations = self.check_response(&operation.definition, call);
        // Tests send bad requests on purpose; only accepting one breaks the contract.
        if (200..300).contains(&call.status) {
            violations.extend(self.check_request(&operation.definition, call));
        }
        if violations.len() > MAX_VIOLATIONS {
            violations.truncate(MAX_VIOLATIONS - 1);
            violations.push("This call has more violations than are listed.".to_owned());
        }
        Some(Checked { operation: Some(operation.name()), violations })
    }

    fn check_response(&self, operation: &Value, call: &Call) -> Vec<String> {
        // A 304 comes from caching, which documents seldom describe.
        if call.status == 304 {
            return Vec::new();
        }
        let responses = &operation["responses"];
        let (status, class) = (call.status.to_string(), call.status / 100);
        let keys = [&status, &format!("{class}XX"), &format!("{class}xx"), "default"];
        let Some(response) = keys.into_iter().find_map(|key| responses.get(key)) else {
            let known = responses.as_object().into_iter().flat_map(|all| all.keys());
            let known = listed(known.filter(|key| !key.starts_with("x-")));
            return vec![format!("Status {status} is not documented; the document lists {known}.")];
        };
        // These statuses cannot have a body, even where a generator documented one for them.
        if matches!(call.status, 204 | 205) && responses.get(&status).is_some() {
            return Vec::new();
        }
        let message = Message {
            side: Side::Response,
            content_type: call.response_type,
            body: call.response_body.filter(|_| !call.method.eq_ignore_ascii_case("HEAD")),
        };
        self.bodies.check(&self.document, response, &message)
    }

    fn check_request(&self, operation: &Value, call: &Call) -> Vec<String> {
        let (Some(definition), Some(body)) = (operation.get("requestBody"), call.request_body)
        else {
            return Vec::new();
        };
        let message =
            Message { side: Side::Request, content_type: call.request_type, body: Some(body) };
        self.bodies.check(&self.document, definition, &message)
    }
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    const SHOWN: usize = 8;
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    match items.len() {
        0 => "none".to_owned(),
        1..=SHOWN => items.join(", "),
        all => format!("{} and {} more", items[..SHOWN].join(", "), all - SHOWN),
    }
}
