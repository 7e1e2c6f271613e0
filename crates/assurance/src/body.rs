//! Judges the content type and body of a request or a response.

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use jsonschema::Validator;
use serde_json::Value;

use crate::document::Document;
use crate::media::MediaType;
use crate::{MAX_VIOLATIONS, dialect, listed, mismatch, references};

pub(crate) struct Message<'a> {
    pub side: Side,
    pub content_type: Option<&'a str>,
    pub body: Option<&'a [u8]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Side {
    Request,
    Response,
}

#[derive(Debug, Default)]
pub(crate) struct Bodies {
    /// A schema is known by its address: it is on the heap, and the contract never changes.
    validators: Mutex<HashMap<(usize, Side), Compiled>>,
}

type Compiled = Arc<Result<Validator, String>>;

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Side::Request => "accepted request",
            Side::Response => "response",
        })
    }
}

impl Bodies {
    /// `definition` is a Response Object or a Request Body Object, or a reference to one.
    pub(crate) fn check(
        &self,
        document: &Document,
        definition: &Value,
        message: &Message,
    ) -> Vec<String> {
        let &Message { side, content_type, body } = message;
        let definition = match references::follow(&document.root, definition) {
            Ok(definition) => definition,
            Err(error) => return vec![format!("The {side} cannot be checked: {error}.")],
        };
        let Some(content) = definition["content"].as_object().filter(|all| !all.is_empty()) else {
            return Vec::new();
        };
        let known = listed(content.keys());
        let actual = content_type.map(MediaType::new).filter(|actual| !actual.essence.is_empty());
        let entry = actual.as_ref().and_then(|actual| {
            let fits = content
                .iter()
                .filter_map(|(range, entry)| Some((MediaType::new(range).fit(actual)?, entry)));
            fits.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, entry)| entry)
        });
        if body.is_some_and(<[u8]>::is_empty) {
            let optional = side == Side::Request && definition["required"] != true;
            // An empty text or file is still a text or a file.
            let may_be_empty = entry.is_some() && actual.is_some_and(|actual| !actual.is_json());
            if optional || may_be_empty {
                return Vec::new();
            }
            return vec![format!("The {side} has no body; the document lists {known}.")];
        }
        let (actual, entry) = match (actual, entry) {
            (Some(actual), Some(entry)) => (actual, entry),
            (None, _) if body.is_none() => return Vec::new(),
            (actual, _) => {
                let found = actual.map_or("has no content type".to_owned(), |actual| {
                    format!("is {}", actual.essence)
                });
                return vec![format!("The {side} {found}; the document lists {known}.")];
            }
        };
        let schema = entry.get("schema");
        let shape = schema.and_then(|schema| references::follow(&document.root, schema).ok());
        let shape = shape.unwrap_or(&Value::Null);
        // Generators write `*/*` over a JSON schema, which would let an app's fallback page pass.
        if actual.essence == "text/html"
            && !content.keys().any(|range| range.starts_with("text/"))
            && (shape["type"] == "object" || shape["type"] == "array")
        {
            return vec![format!("The {side} is text/html; the document describes data.")];
        }
        match body {
            // A download may happen to be a JSON file, and is no JSON string for that.
            Some(body) if actual.is_json() && shape["format"] != "binary" => {
                self.check_json(document, schema, side, body)
            }
            _ => Vec::new(),
        }
    }

    fn check_json(
        &self,
        document: &Document,
        schema: Option<&Value>,
        side: Side,
        body: &[u8],
    ) -> Vec<String> {
        let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
        let body: Value = match serde_json::from_slice(body) {
            Ok(body) => body,
            // Syntax errors give a cause and a position, and quote nothing.
            Err(error) => return vec![format!("The {side}'s body is not valid JSON: {error}.")],
        };
        let Some(schema) = schema else { return Vec::new() };
        match &*self.validator(document, schema, side) {
            Ok(validator) => validator
                .iter_errors(&body)
                .flat_map(|error| mismatch::describe(&error, &body))
                .take(MAX_VIOLATIONS + 1)
                .map(|mismatch| format!("In the {side}, {mismatch}."))
                .collect(),
            Err(cause) => vec![format!("The {side}'s schema cannot be compiled: {cause}.")],
        }
    }

    fn validator(&self, document: &Document, schema: &Value, side: Side) -> Compiled {
        let mut validators = self.validators.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = validators.entry((std::ptr::from_ref(schema).addr(), side));
        entry.or_insert_with(|| Arc::new(compile(document, schema, side))).clone()
    }
}

fn compile(document: &Document, schema: &Value, side: Side) -> Result<Validator, String> {
    let schema = dialect::translate(document, schema, side)?;
    jsonschema::draft202012::options().offline().build(&schema).map_err(|error| {
        let keyword = error.instance_path().as_str().rsplit('/').next().unwrap_or_default();
        format!("at `{keyword}`, {error}")
    })
}
