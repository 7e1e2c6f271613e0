//! What happens without a comment, and what a green check takes.

use crate::yaml::{Located, Node, Reader};

#[derive(Clone, Debug, Default)]
pub(crate) struct Policy {
    /// The plan that each push runs, or `all`.
    pub run: Option<Located<String>>,
    pub target: Option<Located<String>>,
    pub required: Option<Located<String>>,
    pub forks_get_secrets: bool,
    pub summary_in_name: bool,
    pub excuses_already_broken: bool,
    pub allows_model_help: bool,
    pub heals: bool,
    pub skips_reviews: bool,
    pub ignores_issues: bool,
}

impl Policy {
    pub(super) fn read_on(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (key, value) in reader.map(node, "on: { pull_request: { run: Smoke } }") {
            match key.value.as_str() {
                "pull_request" => self.read_pull_request(reader, value),
                "issues" => self.ignores_issues = !reader.flag(value, "issues: false"),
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
                "review" => self.skips_reviews = !reader.flag(value, "review: false"),
                _ => reader.unknown_key(&key, &["run", "target", "review"]),
            }
        }
    }

    pub(super) fn read_forks(&mut self, reader: &mut Reader<'_>, node: Node) {
        read_switches(reader, node, &mut [("secrets", &mut self.forks_get_secrets)]);
    }

    pub(super) fn read_check(&mut self, reader: &mut Reader<'_>, node: Node) {
        let switches = &mut [
            ("summary_in_name", &mut self.summary_in_name),
            ("allow_already_broken", &mut self.excuses_already_broken),
            ("allow_model_help", &mut self.allows_model_help),
        ];
        read_switches(reader, node, switches);
    }

    pub(crate) fn required(&self) -> Option<&Located<String>> {
        self.required.as_ref().or(self.run.as_ref())
    }
}

fn read_switches(reader: &mut Reader<'_>, node: Node, switches: &mut [(&str, &mut bool)]) {
    let names: Vec<&str> = switches.iter().map(|(name, _)| *name).collect();
    for (key, value) in reader.map(node, &format!("{}: true", names[0])) {
        match switches.iter_mut().find(|(name, _)| *name == key.value) {
            Some((name, is_on)) => **is_on = reader.flag(value, &format!("{name}: true")),
            None => reader.unknown_key(&key, &names),
        }
    }
}
