//! `proofrun.yml`.

use std::collections::BTreeMap;

use url::Url;

use crate::diagnostic::Diagnostic;
use crate::source::SourceFile;
use crate::wording::same_name;
use crate::yaml::{Located, Node, Reader};

pub const CONFIG_FILE: &str = "proofrun.yml";

const KEYS: &[&str] = &["tests", "environments", "plans", "default", "app", "on", "required"];
const ENVIRONMENT_KEYS: &[&str] =
    &["url", "variables", "mailpit", "production", "branches", "match", "hosts", "headers"];
const DEFAULT_KEYS: &[&str] = &["plan", "case", "environment"];

/// The project's settings, as far as they could be read, with the mistakes found in them.
#[derive(Clone, Debug)]
pub struct Config {
    pub(crate) file: SourceFile,
    pub(crate) mistakes: Vec<Diagnostic>,
    /// If not, nothing is known of the environments, and no name can be called missing from them.
    pub(crate) is_legible: bool,
    tests: String,
    pub(crate) environments: Vec<Environment>,
    pub(crate) plans: Vec<Plan>,
    pub(crate) default_selection: Option<DefaultSelection>,
    pub(crate) default_environment: Option<Located<String>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Environment {
    pub name: String,
    pub url: Option<Url>,
    pub variables: BTreeMap<String, String>,
    pub mailpit: Option<Url>,
    pub is_production: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    pub name: Located<String>,
    pub cases: Vec<Located<String>>,
}

#[derive(Clone, Debug)]
pub(crate) enum DefaultSelection {
    Plan(Located<String>),
    Case(Located<String>),
}

impl Default for Config {
    fn default() -> Self {
        Self::parse(SourceFile::new(CONFIG_FILE, b""))
    }
}

impl Config {
    pub fn parse(file: SourceFile) -> Self {
        let mut mistakes = Vec::from_iter(file.why_unreadable().cloned());
        let mut config = Self {
            file: file.clone(),
            mistakes: Vec::new(),
            is_legible: true,
            tests: "qa".to_owned(),
            environments: Vec::new(),
            plans: Vec::new(),
            default_selection: None,
            default_environment: None,
        };
        let reader = &mut Reader { file: &file, mistakes: &mut mistakes };
        let root = reader.parse(file.text().len());
        config.is_legible = root.is_some() && file.why_unreadable().is_none();
        for (key, value) in root.map(|root| reader.map(root, "tests: qa")).unwrap_or_default() {
            match key.value.as_str() {
                "tests" => config.read_tests(reader, value),
                "environments" => config.read_environments(reader, value),
                "plans" => config.read_plans(reader, value),
                "default" => config.read_default(reader, value),
                _ => other_key(reader, &key, KEYS),
            }
        }
        Self { mistakes, ..config }
    }

    /// The folder of the cases, from the project's root. It is empty for the root itself.
    pub fn tests_folder(&self) -> &str {
        &self.tests
    }

    /// Whether the file at this path, from the project's root, is a flow and not a case.
    pub fn is_flow(&self, path: &str) -> bool {
        path.starts_with(format!("{}/flows/", self.tests).trim_start_matches('/'))
    }

    /// Keeps only what an unmerged change may decide for itself: where its cases are, and its plans.
    pub fn without_targets(self) -> Self {
        Self { environments: Vec::new(), default_environment: None, ..self }
    }

    pub(crate) fn environment(&self, name: &str) -> Option<&Environment> {
        self.environments.iter().find(|environment| same_name(&environment.name, name))
    }

    pub(crate) fn plan(&self, name: &str) -> Option<&Plan> {
        self.plans.iter().find(|plan| same_name(&plan.name.value, name))
    }

    fn read_tests(&mut self, reader: &mut Reader<'_>, node: Node) {
        let Some(folder) = reader.text(node, "tests: qa") else { return };
        let parts: Vec<&str> =
            folder.value.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
        if folder.value.starts_with(['/', '\\']) || parts.contains(&"..") {
            let help = "name a folder from the project's root, like `tests: qa`";
            reader.mistake(&folder.span, "the tests folder must be inside the project", help);
        } else {
            self.tests = parts.join("/");
        }
    }

    fn read_environments(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (name, settings) in reader.map(node, "staging: { url: https://staging.example.com }") {
            if self.environment(&name.value).is_some() {
                reader.mistake(
                    &name.span,
                    "two environments have this name",
                    "letter case does not tell names apart",
                );
            }
            self.environments.push(read_environment(reader, name, settings));
        }
    }

    fn read_plans(&mut self, reader: &mut Reader<'_>, node: Node) {
        const EXAMPLE: &str = "Smoke: [Signup, Checkout]";
        for (name, cases) in reader.map(node, EXAMPLE) {
            if self.plan(&name.value).is_some() {
                reader.mistake(
                    &name.span,
                    "two plans have this name",
                    "letter case does not tell names apart",
                );
            }
            self.plans.push(Plan { name, cases: reader.texts(cases, EXAMPLE) });
        }
    }

    fn read_default(&mut self, reader: &mut Reader<'_>, node: Node) {
        for (key, value) in reader.map(node, "default: { plan: Smoke, environment: staging }") {
            match key.value.as_str() {
                "plan" | "case" if self.default_selection.is_some() => {
                    reader.mistake(
                        &key.span,
                        "the default names both a case and a plan",
                        "keep one of them",
                    );
                }
                "plan" => {
                    self.default_selection =
                        reader.text(value, "plan: Smoke").map(DefaultSelection::Plan)
                }
                "case" => {
                    self.default_selection =
                        reader.text(value, "case: Checkout").map(DefaultSelection::Case)
                }
                "environment" => {
                    self.default_environment = reader.text(value, "environment: staging")
                }
                _ => reader.unknown_key(&key, DEFAULT_KEYS),
            }
        }
    }
}

fn read_environment(reader: &mut Reader<'_>, name: Located<String>, settings: Node) -> Environment {
    const URL_EXAMPLE: &str = "url: https://staging.example.com";
    let named_production = name
        .value
        .split(|character: char| !character.is_alphanumeric())
        .any(|word| ["production", "prod", "live"].contains(&word.to_lowercase().as_str()));
    let mut environment = Environment {
        name: name.value,
        url: None,
        variables: BTreeMap::new(),
        mailpit: None,
        is_production: named_production,
    };
    let errors =
        |reader: &Reader<'_>| reader.mistakes.iter().filter(|mistake| mistake.is_error()).count();
    let errors_before = errors(reader);
    for (key, value) in reader.map(settings, URL_EXAMPLE) {
        match key.value.as_str() {
            "url" => environment.url = read_address(reader, value, URL_EXAMPLE),
            "mailpit" => {
                environment.mailpit = read_address(reader, value, "mailpit: http://localhost:8025")
            }
            "variables" => {
                for (variable, value) in reader.map(value, "variables: { user: ada }") {
                    if let Some(text) = reader.text(value, r#"password: "{{secrets.PASSWORD}}""#) {
                        environment.variables.insert(variable.value, text.value);
                    }
                }
            }
            "production" => environment.is_production |= reader.flag(value, "production: true"),
            _ => other_key(reader, &key, ENVIRONMENT_KEYS),
        }
    }
    let is_preview = same_name(&environment.name, "preview");
    if environment.url.is_none() && !is_preview && errors(reader) == errors_before {
        reader.mistake(&name.span, "this environment has no URL", format!("add `{URL_EXAMPLE}`"));
    }
    environment
}

fn read_address(reader: &mut Reader<'_>, node: Node, example: &str) -> Option<Url> {
    let text = reader.text(node, example)?;
    let url = web_address(&text.value);
    if url.is_none() {
        reader.mistake(
            &text.span,
            "this is not an HTTP or HTTPS address",
            format!("write it like `{example}`"),
        );
    }
    url
}

/// A key that nothing reads is never passed over in silence, even a reserved one.
fn other_key(reader: &mut Reader<'_>, key: &Located<String>, known: &[&str]) {
    if known.contains(&key.value.as_str()) {
        let message = format!("\"{}\" is reserved, and has no effect in this version", key.value);
        reader.mistakes.push(reader.file.error(key.span.clone(), message).into_warning());
    } else {
        reader.unknown_key(key, known);
    }
}

pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
