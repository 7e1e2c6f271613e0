//! Rewrites an OpenAPI schema, and all that it refers to, as one Draft 2020-12 schema.

use std::collections::{BTreeSet, HashMap};

use serde_json::{Map, Value, json};

use crate::body::Side;
use crate::document::{Document, Version};
use crate::references;

pub(crate) fn translate(document: &Document, schema: &Value, side: Side) -> Result<Value, String> {
    let mut translator = Translator { document, side, ids: HashMap::new(), pending: Vec::new() };
    let root = translator.schema(schema, &Names::new())?;
    // A queue, because chains of references run far deeper than any one schema.
    let mut definitions = Map::new();
    while let Some((id, schema, excused)) = translator.pending.pop() {
        definitions.insert(id.to_string(), translator.schema(schema, &excused)?);
    }
    Ok(json!({ "allOf": [root], "$defs": definitions }))
}

/// Properties that `required` does not bind on this side, being read-only or write-only.
type Names<'a> = BTreeSet<&'a str>;

struct Translator<'a> {
    document: &'a Document,
    side: Side,
    ids: HashMap<(&'a str, Names<'a>), usize>,
    pending: Vec<(usize, &'a Value, Names<'a>)>,
}

impl<'a> Translator<'a> {
    fn schema(&mut self, schema: &'a Value, inherited: &Names<'a>) -> Result<Value, String> {
        // Booleans are schemas; anything else is for the compiler to refuse.
        let Some(object) = schema.as_object() else { return Ok(schema.clone()) };
        let old = self.document.version == Version::V3_0;
        let mut excused = inherited.clone();
        excused.extend(self.excused(schema));
        let mut out = Map::new();
        for (keyword, value) in object {
            // In 3.0, a reference stands for the whole schema.
            if old && object.contains_key("$ref") && keyword != "$ref" {
                continue;
            }
            if let Some(value) = self.keyword(keyword, value, &excused)? {
                out.insert(keyword.clone(), value);
            }
        }
        for (flag, bound) in [("exclusiveMinimum", "minimum"), ("exclusiveMaximum", "maximum")] {
            if out.get(flag).is_some_and(Value::is_boolean)
                && out.remove(flag) == Some(Value::Bool(true))
                && let Some(limit) = out.remove(bound)
            {
                out.insert(flag.to_owned(), limit);
            }
        }
        // Unlike a wider `type`, this also gets null past `enum` and `allOf`.
        if old && schema["nullable"] == true {
            return Ok(json!({ "if": { "type": "null" }, "else": out }));
        }
        Ok(out.into())
    }

    /// Gives `None` for annotations, `format` among them, so that a sloppy one breaks nothing.
    fn keyword(
        &mut self,
        keyword: &str,
        value: &'a Value,
        excused: &Names<'a>,
    ) -> Result<Option<Value>, String> {
        let none = Names::new();
        Ok(Some(match keyword {
            "$ref" => self.reference(value, excused)?,
            "$dynamicRef" => return Err("`$dynamicRef` is not supported; use `$ref`".to_owned()),
            "required" => value.as_array().map_or_else(
                || value.clone(),
                |names| {
                    let mut seen = excused.clone();
                    let binds = |name: &&'a Value| name.as_str().is_none_or(|n| seen.insert(n));
                    names.iter().filter(binds).cloned().collect()
                },
            ),
            "allOf" | "anyOf" | "oneOf" => self.each(value, excused)?,
            "then" | "else" => self.schema(value, excused)?,
            "properties" | "patternProperties" | "dependentSchemas" | "prefixItems" => {
                self.each(value, &none)?
            }
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                self.schema(value, &none)?
            }
            "items" | "unevaluatedItems" | "contains" | "not" | "if" => {
                self.schema(value, &none)?
            }
            "type" | "enum" | "const" | "pattern" | "multipleOf" | "uniqueItems" => value.clone(),
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" => value.clone(),
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minContains" => value.clone(),
            "maxContains" | "minProperties" | "maxProperties" | "dependentRequired" => {
                value.clone()
            }
            _ => return Ok(None),
        }))
    }

    fn each(&mut self, schemas: &'a Value, excused: &Names<'a>) -> Result<Value, String> {
        match schemas {
            Value::Array(all) => all.iter().map(|schema| self.schema(schema, excused)).collect(),
            Value::Object(all) => all
                .iter()
                .map(|(name, schema)| Ok((name.clone(), self.schema(schema, excused)?)))
                .collect(),
            other => Ok(other.clone()),
        }
    }

    fn reference(&mut self, reference: &'a Value, excused: &Names<'a>) -> Result<Value, String> {
        let reference = reference.as_str().ok_or("a `$ref` is not text; put it in quotes")?;
        let target = references::lookup(&self.document.root, reference)
            .map_err(|error| error.to_string())?;
        let next = self.ids.len();
        let id = *self.ids.entry((reference, excused.clone())).or_insert(next);
        if id == next {
            self.pending.push((id, target, excused.clone()));
        }
        Ok(format!("#/$defs/{id}").into())
    }

    fn excused(&self, schema: &'a Value) -> Names<'a> {
        let flag = match self.side {
            Side::Request => "readOnly",
            Side::Response => "writeOnly",
        };
        let parts = self.parts(schema).into_iter();
        parts
            .flat_map(|part| part["properties"].as_object().into_iter().flatten())
            .filter(|(_, property)| self.parts(property).iter().any(|part| part[flag] == true))
            .map(|(name, _)| name.as_str())
            .collect()
    }

    /// A schema and all that it includes: one part may require what another marks read-only.
    fn parts(&self, schema: &'a Value) -> Vec<&'a Value> {
        let (mut parts, mut pending) = (Vec::<&Value>::new(), vec![schema]);
        while let Some(part) = pending.pop() {
            if !parts.iter().any(|seen| std::ptr::eq(*seen, part)) {
                parts.push(part);
                pending.extend(part["allOf"].as_array().into_iter().flatten());
                let reference = part["$ref"].as_str();
                pending.extend(
                    reference.and_then(|to| references::lookup(&self.document.root, to).ok()),
                );
            }
        }
        parts
    }
}
