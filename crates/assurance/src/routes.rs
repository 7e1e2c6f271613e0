//! Decides whether a call is to the API, and to which operation.

use serde_json::Value;
use url::{Origin, Url};

use crate::servers::Server;
use crate::template::{Template, segments};
use crate::{Call, InvalidContract, listed, references};

#[derive(Debug)]
pub(crate) struct Routes {
    target: Origin,
    servers: Vec<Server>,
    operations: Vec<Operation>,
}

#[derive(Debug)]
pub(crate) struct Operation {
    pub definition: Value,
    method: &'static str,
    path: String,
    template: Template,
    servers: Vec<Server>,
}

pub(crate) enum Found<'a> {
    Operation(&'a Operation),
    Undocumented(String),
}

const METHODS: [&str; 8] = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"];

impl Operation {
    pub(crate) fn name(&self) -> String {
        format!("{} {}", self.method, self.path)
    }
}

impl Routes {
    pub(crate) fn new(root: &Value, target: &Url) -> Result<Self, InvalidContract> {
        let servers =
            Server::list(&root["servers"], target).unwrap_or_else(|| vec![Server::root(target)]);
        let mut operations = Vec::new();
        let paths = root["paths"].as_object().into_iter().flatten();
        for (path, item) in paths.filter(|(path, _)| !path.starts_with("x-")) {
            // A path item may have fields of its own beside its `$ref`.
            let layers = references::chain(root, item)?;
            let field = |name: &str| layers.iter().find_map(|layer| layer.get(name));
            let shared = field("servers").and_then(|list| Server::list(list, target));
            for method in METHODS {
                let Some(definition) = field(&method.to_ascii_lowercase()) else { continue };
                let definition = references::follow(root, definition)?;
                let own = Server::list(&definition["servers"], target);
                operations.push(Operation {
                    definition: definition.clone(),
                    method,
                    path: path.clone(),
                    template: Template::new(path),
                    servers: own.or_else(|| shared.clone()).unwrap_or_else(|| servers.clone()),
                });
            }
        }
        if operations.is_empty() {
            return Err(InvalidContract::NoPaths);
        }
        // The order of a JSON object depends on which features serde_json was built with.
        operations.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(Self { target: target.origin(), servers, operations })
    }

    pub(crate) fn names(&self) -> Vec<String> {
        self.operations.iter().map(Operation::name).collect()
    }

    pub(crate) fn find(&self, call: &Call) -> Option<Found<'_>> {
        let method = call.method.to_ascii_uppercase();
        let candidates = self.at(call.url);
        let by = |method: &str| candidates.iter().find(|operation| operation.method == method);
        if let Some(operation) = by(&method).or_else(|| by("GET").filter(|_| method == "HEAD")) {
            return Some(Found::Operation(operation));
        }
        // Browsers send these on their own, ahead of a call to another origin.
        if method == "OPTIONS" {
            return None;
        }
        if let Some(best) = candidates.first() {
            let siblings = candidates.iter().filter(|operation| operation.path == best.path);
            let known = listed(siblings.map(|operation| operation.method));
            return Some(Found::Undocumented(format!(
                "{method} is not documented for {}; the document lists {known}.",
                best.path
            )));
        }
        let path = call.url.path();
        let violation = if self.claims(call) {
            format!("The path {path} is not documented.")
        } else if call.deliberate && call.url.origin() == self.target {
            let base = self.servers[0].base.join("/");
            format!("The path {path} is not documented; the API is under /{base}.")
        } else {
            return None;
        };
        Some(Found::Undocumented(violation))
    }

    /// The operations whose path fits the URL, best first.
    fn at(&self, url: &Url) -> Vec<&Operation> {
        let (origin, path) = (url.origin(), segments(url.path()));
        let mut ranked = Vec::new();
        for operation in &self.operations {
            let Operation { template, servers, .. } = operation;
            let fits = |server: &&Server| {
                server.strip(&origin, &path).is_some_and(|rest| template.matches(rest))
            };
            if let Some(server) = servers.iter().find(fits) {
                let same_ending = operation.path.ends_with('/') == url.path().ends_with('/');
                ranked.push(((template.specificity(server.base.len()), same_ending), operation));
            }
        }
        // A concrete path hides the templates, even for the methods that it lacks.
        if ranked.iter().any(|(_, operation)| operation.template.is_concrete()) {
            ranked.retain(|(_, operation)| operation.template.is_concrete());
        }
        ranked.sort_by(|a, b| b.0.cmp(&a.0));
        ranked.into_iter().map(|(_, operation)| operation).collect()
    }

    /// Whether a call that fits no path is under one of the API's servers all the same.
    fn claims(&self, call: &Call) -> bool {
        let (origin, path) = (call.url.origin(), segments(call.url.path()));
        let shared = self.servers.iter().map(|server| (server, None));
        let own = self.operations.iter().flat_map(|operation| {
            operation.servers.iter().map(|server| (server, Some(&operation.template)))
        });
        shared.chain(own).any(|(server, template)| {
            // At the root, a page also fetches things that are no part of the API.
            server.strip(&origin, &path).is_some_and(|rest| {
                call.deliberate
                    || !server.base.is_empty()
                    || template.is_some_and(|template| template.starts_like(rest))
            })
        })
    }
}
