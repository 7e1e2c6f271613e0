//! Resolves `$ref`s, within the document only.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use crate::InvalidContract;

const MAX_HOPS: usize = 64;

/// Keywords that hold data, where a `$ref` is just a key.
const DATA: &[&str] = &["const", "default", "enum", "example", "examples", "links"];

/// Keywords whose keys the author chose, so that `default` or `example` there is no keyword.
const NAMED: &[&str] = &[
    "$defs",
    "definitions",
    "dependentSchemas",
    "headers",
    "parameters",
    "pathItems",
    "patternProperties",
    "properties",
    "requestBodies",
    "responses",
    "schemas",
];

pub(crate) fn lookup<'a>(root: &'a Value, reference: &str) -> Result<&'a Value, InvalidContract> {
    let Some(fragment) = reference.strip_prefix('#') else {
        return Err(InvalidContract::ExternalReference(reference.to_owned()));
    };
    // `#` alone is the OpenAPI document, which read as a schema would accept anything.
    root.pointer(&percent_decode_str(fragment).decode_utf8_lossy())
        .filter(|_| !fragment.is_empty())
        .ok_or_else(|| InvalidContract::DanglingReference(reference.to_owned()))
}

/// A value, and each one that its `$ref` leads to in turn.
pub(crate) fn chain<'a>(
    root: &'a Value,
    mut value: &'a Value,
) -> Result<Vec<&'a Value>, InvalidContract> {
    let mut chain = vec![value];
    while let Some(reference) = value["$ref"].as_str() {
        if chain.len() > MAX_HOPS {
            return Err(InvalidContract::CircularReference(reference.to_owned()));
        }
        value = lookup(root, reference)?;
        chain.push(value);
    }
    Ok(chain)
}

pub(crate) fn follow<'a>(root: &'a Value, value: &'a Value) -> Result<&'a Value, InvalidContract> {
    Ok(chain(root, value)?.pop().unwrap_or(value))
}

/// Checks every reference, and rewrites those that rely on `$id` or `$anchor` as plain pointers.
pub(crate) fn link(root: &mut Value) -> Result<(), InvalidContract> {
    let mut index = Index::default();
    index.visit(root, "", "", false);
    for usage in &index.usages {
        if let Some(pointer) = index.scoped(root, usage)
            && let Some(holder) = root.pointer_mut(&usage.at)
        {
            holder["$ref"] = format!("#{}", pointer.replace('%', "%25")).into();
        }
    }
    for holder in index.usages.iter().filter_map(|usage| root.pointer(&usage.at)) {
        chain(root, holder)?;
    }
    Ok(())
}

/// Every place here is a JSON pointer. A scope is the place of the nearest schema with an `$id`.
#[derive(Default)]
struct Index {
    usages: Vec<Usage>,
    ids: HashMap<String, String>,
    anchors: HashMap<(String, String), String>,
}

struct Usage {
    reference: String,
    at: String,
    scope: String,
}

impl Index {
    fn visit(&mut self, value: &Value, at: &str, scope: &str, named: bool) {
        for (position, item) in value.as_array().into_iter().flatten().enumerate() {
            self.visit(item, &format!("{at}/{position}"), scope, false);
        }
        let Some(object) = value.as_object() else { return };
        let scope = if value["$id"].is_string() { at } else { scope };
        if let Some(id) = value["$id"].as_str() {
            self.ids.insert(id.to_owned(), at.to_owned());
        }
        if let Some(anchor) = value["$anchor"].as_str() {
            self.anchors.insert((scope.to_owned(), anchor.to_owned()), at.to_owned());
        }
        if let Some(reference) = value["$ref"].as_str() {
            let (reference, at, scope) = (reference.to_owned(), at.to_owned(), scope.to_owned());
            self.usages.push(Usage { reference, at, scope });
        }
        for (key, child) in object {
            if named || !(key.starts_with("x-") || DATA.contains(&key.as_str())) {
                let at = format!("{at}/{}", key.replace('~', "~0").replace('/', "~1"));
                self.visit(child, &at, scope, !named && NAMED.contains(&key.as_str()));
            }
        }
    }

    fn scoped(&self, root: &Value, usage: &Usage) -> Option<String> {
        let (id, fragment) = usage.reference.split_once('#').unwrap_or((&usage.reference, ""));
        let scope = if id.is_empty() { &usage.scope } else { self.ids.get(id)? };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        if !fragment.is_empty() && !fragment.starts_with('/') {
            return self.anchors.get(&(scope.clone(), fragment.into_owned())).cloned();
        }
        let pointer = format!("{scope}{fragment}");
        (!scope.is_empty() && root.pointer(&pointer).is_some()).then_some(pointer)
    }
}
