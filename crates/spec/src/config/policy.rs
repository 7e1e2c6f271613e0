//! What happens without a comment, and what a green check takes.

use super::reserved_key;
use crate::yaml::{Located, Node, Reader};

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// The plan that each push runs, or `all`.
    pub run: Option<Located<String>>,
    pub target: Option<Located<String>>,
    pub required: Option<Located<String>>,
    pub forks_get_secrets: bool,
    pub summary_in_name: bool,
}

impl Policy {
    pub(super) fn read_on(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (key, value) in reader.map(node, "on: { pull_request: { run: Smoke } }") {
            match key.value.as_str() {
                "pull_request" => self.read_pull_request(reader, value),
                "issues" => reserved_key(reader, &key),
                _ => reader.unknown_key(&key, &["pull_request", "issues"]),
            }
        }
    }

    fn read_pull_request(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (key, value) in reader.map(node, "pull_request: { run: Smoke, target: preview }") {
            match key.value.as_str() {
                "run" => {
                    self.run = reader.text(value, "run: Smoke").filter(|it| it.value != "false")
                }
                "target" => self.target = reader.text(value, "target: preview"),
                "review" => reserved_key(reader, &key),
                _ => reader.unknown_key(&key, &["run", "target", "review"]),
            }
        }
    }

    pub(crate) fn required(&self) -> Option<&Located<String>> {
        self.required.as_ref().or(self.run.as_ref())
    }
}

/// Reads a map whose only key is a switch.
pub(super) fn read_switch(reader: &mut Reader<'_>, node: Node, name: &str) -> bool {
    let (example, mut is_on) = (format!("{name}: true"), false);
    for (key, value) in reader.map(node, &example) {
        match key.value == name {
            true => is_on = reader.flag(value, &example),
            false => reader.unknown_key(&key, &[name]),
        }
    }
    is_on
}
