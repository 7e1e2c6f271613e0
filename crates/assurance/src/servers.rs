//! Where the API is served.

use serde_json::Value;
use url::{Origin, Url};

use crate::template::segments;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Server {
    origin: Origin,
    pub base: Vec<String>,
}

impl Server {
    pub(crate) fn root(target: &Url) -> Self {
        Self { origin: target.origin(), base: Vec::new() }
    }

    /// The servers in a `servers` list, or `None` when it names none, so that the outer list holds.
    pub(crate) fn list(servers: &Value, target: &Url) -> Option<Vec<Self>> {
        let mut list = Vec::new();
        for address in servers.as_array()?.iter().filter_map(address) {
            let Some(url) = resolve(&address, target) else { continue };
            // Documents name production, while the target is the same API somewhere else.
            for origin in [url.origin(), target.origin()] {
                let server = Self { origin, base: segments(url.path()) };
                if !list.contains(&server) {
                    list.push(server);
                }
            }
        }
        (!list.is_empty()).then_some(list)
    }

    /// What follows the base path, when the call is to this server.
    pub(crate) fn strip<'a>(&self, origin: &Origin, path: &'a [String]) -> Option<&'a [String]> {
        path.strip_prefix(&self.base[..]).filter(|_| *origin == self.origin)
    }
}

fn address(server: &Value) -> Option<String> {
    let mut address = server["url"].as_str()?.to_owned();
    for (name, variable) in server["variables"].as_object().into_iter().flatten() {
        let default = match &variable["default"] {
            Value::String(text) => text.clone(),
            Value::Number(port) => port.to_string(),
            _ => continue,
        };
        address = address.replace(&format!("{{{name}}}"), &default);
    }
    Some(address)
}

fn resolve(address: &str, target: &Url) -> Option<Url> {
    target.join(address).ok().filter(Url::has_host).or_else(|| {
        // A placeholder such as `https://<host>/v1` still tells the base path.
        let rest = address.split_once("://").map_or(address, |(_, rest)| rest);
        target.join(rest.find('/').map_or("/", |start| &rest[start..])).ok()
    })
}
