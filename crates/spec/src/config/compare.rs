//! `compare`: how two builds are explored.

use std::time::Duration;

use crate::yaml::{Located, Node, Reader};

#[derive(Clone, Debug)]
pub(crate) struct CompareSettings {
    pub login: Option<Located<String>>,
    pub budget: Duration,
}

impl Default for CompareSettings {
    fn default() -> Self {
        Self { login: None, budget: Duration::from_secs(60) }
    }
}

impl CompareSettings {
    pub(super) fn read(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (key, value) in reader.map(node, "compare: { login: Log in, budget: 2 minutes }") {
            match key.value.as_str() {
                "login" => self.login = reader.text(value, "login: Log in"),
                "budget" => {
                    self.budget = reader.duration(value, "budget: 2 minutes").unwrap_or(self.budget)
                }
                _ => reader.unknown_key(&key, &["login", "budget"]),
            }
        }
    }
}
