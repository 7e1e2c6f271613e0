//! Words for a value that does not fit its schema. The validator's own would quote the value.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use crate::listed;

/// A longer key is more likely a token or a digest than a name.
const MAX_KEY_BYTES: usize = 48;

/// Clauses such as "`$.total` is a string but should be of type number".
pub(crate) fn describe(error: &ValidationError, body: &Value) -> Vec<String> {
    let path = json_path(error.instance_path().as_str(), body);
    let found = type_of(error.instance());
    let problem = match error.kind() {
        Kind::Required { property } => {
            let key = member(property.as_str().unwrap_or_default());
            return vec![format!("`{path}{key}` is required but missing")];
        }
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let clause = |key: &String| format!("`{path}{}` is not documented", member(key));
            return unexpected.iter().map(clause).collect();
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            return alternatives(error, context, &path, body);
        }
        Kind::OneOfMultipleValid { .. } => "fits more than one `oneOf` alternative".to_owned(),
        Kind::Type { kind } => format!("is {found} but should be of type {}", types(kind)),
        Kind::Enum { options } => {
            format!("is {found} outside its `enum` of {}", options.as_array().map_or(0, Vec::len))
                + " values"
        }
        Kind::Constant { .. } => format!("is {found} other than its `const`"),
        Kind::Minimum { limit } => format!("should be at least {limit}"),
        Kind::Maximum { limit } => format!("should be at most {limit}"),
        Kind::ExclusiveMinimum { limit } => format!("should be greater than {limit}"),
        Kind::ExclusiveMaximum { limit } => format!("should be less than {limit}"),
        Kind::MultipleOf { multiple_of } => format!("should be a multiple of {multiple_of}"),
        Kind::MinLength { limit } => format!("is shorter than its `minLength` of {limit}"),
        Kind::MaxLength { limit } => format!("is longer than its `maxLength` of {limit}"),
        Kind::MinItems { limit } => format!("is shorter than its `minItems` of {limit}"),
        Kind::MaxItems { limit } => format!("is longer than its `maxItems` of {limit}"),
        Kind::Pattern { pattern } => format!("does not match the pattern `{pattern}`"),
        Kind::UniqueItems => "has duplicate items".to_owned(),
        Kind::FalseSchema => "is not allowed".to_owned(),
        other => format!("is {found} that breaks its `{}` rule", other.keyword()),
    };
    vec![format!("`{path}` {problem}")]
}

fn alternatives(
    error: &ValidationError,
    branches: &[Vec<ValidationError<'static>>],
    path: &str,
    body: &Value,
) -> Vec<String> {
    let wrong_type = |branch: &[ValidationError]| {
        branch.iter().find_map(|inner| match inner.kind() {
            Kind::Type { kind } if inner.instance_path() == error.instance_path() => {
                Some(types(kind))
            }
            _ => None,
        })
    };
    let plausible: Vec<_> = branches.iter().filter(|branch| wrong_type(branch).is_none()).collect();
    // "This or null" is the common case, and there the one branch says it all.
    if let [only @ [_, ..]] = plausible.iter().map(|branch| &branch[..]).collect::<Vec<_>>()[..] {
        return only.iter().flat_map(|inner| describe(inner, body)).collect();
    }
    // A branch with the wrong constant is most likely another member of a tagged union.
    let wrong_tag =
        |inner: &ValidationError| matches!(inner.kind(), Kind::Constant { .. } | Kind::Enum { .. });
    let closest =
        plausible.iter().min_by_key(|branch| (branch.iter().any(wrong_tag), branch.len()));
    vec![match closest.and_then(|branch| describe(branch.first()?, body).into_iter().next()) {
        Some(clause) => format!("`{path}` fits none of its alternatives; in the closest, {clause}"),
        None => {
            let allowed = listed(branches.iter().filter_map(|branch| wrong_type(branch)));
            format!("`{path}` is {} but should be one of {allowed}", type_of(error.instance()))
        }
    }]
}

fn types(kind: &TypeKind) -> String {
    match kind {
        TypeKind::Single(one) => one.to_string(),
        TypeKind::Multiple(all) => {
            all.iter().map(|one| one.to_string()).collect::<Vec<_>>().join(" or ")
        }
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}

/// Walks the body too, since a pointer does not tell an index from a key made of digits.
fn json_path(pointer: &str, mut value: &Value) -> String {
    let mut path = "$".to_owned();
    for token in pointer.split('/').skip(1) {
        if let (true, Ok(index)) = (value.is_array(), token.parse::<usize>()) {
            path += &format!("[{index}]");
            value = &value[index];
        } else {
            let key = token.replace("~1", "/").replace("~0", "~");
            path += &member(&key);
            value = &value[&key];
        }
    }
    path
}

fn member(key: &str) -> String {
    let plain = key.starts_with(|c: char| !c.is_ascii_digit())
        && key.chars().all(|c| c.is_alphanumeric() || c == '_');
    match (key.len() > MAX_KEY_BYTES, plain) {
        (true, _) => ".*".to_owned(),
        (false, true) => format!(".{key}"),
        (false, false) => format!("[{}]", Value::from(key)),
    }
}
