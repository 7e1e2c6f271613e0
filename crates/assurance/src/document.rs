//! From bytes to an OpenAPI document whose references all resolve.

use serde_json::Value;

use crate::{InvalidContract, references};

#[derive(Debug)]
pub(crate) struct Document {
    pub root: Value,
    pub version: Version,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Version {
    V3_0,
    V3_1,
}

const MAX_BYTES: usize = 20 << 20;

impl Document {
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, InvalidContract> {
        if bytes.len() > MAX_BYTES {
            return Err(InvalidContract::TooLarge);
        }
        let text = str::from_utf8(bytes).map_err(|_| InvalidContract::NotUtf8)?;
        let text = text.trim_start_matches('\u{feff}');
        let mut root = serde_json::from_str(text).or_else(|_| yaml(text))?;
        let version = version(&root)?;
        references::link(&mut root)?;
        Ok(Self { root, version })
    }
}

fn yaml(text: &str) -> Result<Value, InvalidContract> {
    let options = serde_saphyr::options! {
        // OpenAPI is YAML 1.2, where the `NO` in a list of countries is text.
        strict_booleans: true,
        // The defaults suit a configuration file. Alias expansion keeps its own limit.
        budget: serde_saphyr::budget! {
            max_events: MAX_BYTES / 2,
            max_nodes: MAX_BYTES / 4,
            enforce_alias_anchor_ratio: false,
        },
    };
    serde_saphyr::from_str_with_options(text, options).map_err(|error| {
        let cause = error.without_snippet().to_string();
        InvalidContract::Syntax(cause.lines().next().unwrap_or_default().to_owned())
    })
}

fn version(root: &Value) -> Result<Version, InvalidContract> {
    let written = match &root["openapi"] {
        Value::String(text) => text.clone(),
        Value::Number(number) => number.to_string(),
        _ if root.get("swagger").is_some() => return Err(InvalidContract::Swagger),
        _ => return Err(InvalidContract::NotOpenApi),
    };
    match written.split('.').collect::<Vec<_>>()[..] {
        ["3"] | ["3", "0", ..] => Ok(Version::V3_0),
        ["3", "1", ..] => Ok(Version::V3_1),
        _ => Err(InvalidContract::Version(written)),
    }
}
