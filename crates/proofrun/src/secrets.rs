//! The secrets of the command line, which come from the environment.

use proofrun_engine::Secrets;

pub(crate) const PREFIX: &str = "PROOFRUN_SECRET_";

/// Names, in capitals, and values. An empty one is not set.
pub(crate) fn in_environment() -> impl Iterator<Item = (String, String)> {
    std::env::vars_os().filter(|(_, value)| !value.is_empty()).filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix(PREFIX)?.to_uppercase(), value.into_string().ok()?))
    })
}

pub(crate) fn for_engine() -> Secrets {
    let values = in_environment().map(|(name, value)| (name, value.into()));
    Secrets::new(values, |name| format!("Set the environment variable {PREFIX}{name}."))
}
