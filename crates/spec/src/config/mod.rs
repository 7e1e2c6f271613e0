//! `proofrun.yml`.

mod app;
mod compare;
mod environment;
mod policy;
mod preview;
mod setup;

pub use app::{AppSettings, SANDBOX, SANDBOX_PORT};
pub(crate) use environment::Environment;
pub(crate) use environment::NO_ADDRESS;
pub use environment::is_production_name;
use policy::Policy;
pub use preview::{Deployed, PREVIEW, PreviewSettings};
pub use setup::{Browser, Device, Endpoint, Protocol, Setup};
use url::Url;

use crate::diagnostic::Diagnostic;
use crate::source::SourceFile;
use crate::suite::TargetChoice;
use crate::wording::same_name;
use crate::yaml::{Located, Node, Reader};

pub const CONFIG_FILE: &str = "proofrun.yml";

const KEYS: &[&str] = &[
    "tests",
    "environments",
    "plans",
    "default",
    "app",
    "base",
    "compare",
    "on",
    "required",
    "forks",
    "check",
    "heal",
];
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
    pub(crate) policy: Policy,
    pub(crate) compare: compare::CompareSettings,
    app: Option<AppSettings>,
    /// Those of `mistakes` that are under `app`.
    app_mistakes: Vec<Diagnostic>,
    /// The environment that runs the base branch.
    pub(crate) base: Option<Located<String>>,
    /// The default branch's, where that is another file.
    authority: Option<Box<Self>>,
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
            policy: Policy::default(),
            compare: compare::CompareSettings::default(),
            app: None,
            app_mistakes: Vec::new(),
            base: None,
            authority: None,
        };
        let reader = &mut Reader { file: &file, mistakes: &mut mistakes };
        let (root, mut app) = (reader.parse(file.text().len()), None);
        config.is_legible = root.is_some() && file.why_unreadable().is_none();
        for (key, value) in root.map(|root| reader.map(root, "tests: qa")).unwrap_or_default() {
            match key.value.as_str() {
                "tests" => {
                    config.tests = inner_folder(reader, value, "tests: qa").unwrap_or(config.tests)
                }
                "environments" => config.read_environments(reader, value),
                "plans" => config.read_plans(reader, value),
                "default" => config.read_default(reader, value),
                "on" => config.policy.read_on(reader, value),
                "required" => config.policy.required = reader.text(value, "required: Smoke"),
                "forks" => config.policy.read_forks(reader, value),
                "check" => config.policy.read_check(reader, value),
                "heal" => config.policy.heals = reader.flag(value, "heal: true"),
                "app" => app = Some((key, value)),
                "compare" => config.compare.read(reader, value),
                "base" => config.base = reader.text(value, "base: staging"),
                _ => reader.unknown_key(&key, KEYS),
            }
        }
        if let Some((key, value)) = app {
            let mut setups = config.environments.iter().flat_map(|it| &it.platforms);
            let (needs_start, before) =
                (setups.all(|it| it.command.is_none()), reader.mistakes.len());
            config.app = Some(AppSettings::read(reader, &key, value, needs_start));
            config.app_mistakes = reader.mistakes[before..].to_vec();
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
        Self {
            environments: Vec::new(),
            default_environment: None,
            policy: Policy::default(),
            base: None,
            ..self
        }
    }

    /// A change brings its own way of starting, with any mistakes in that.
    pub fn with_app_of(mut self, commit: Self) -> Self {
        self.mistakes.retain(|mistake| !self.app_mistakes.contains(mistake));
        // A file that cannot be read may well have had an `app`.
        let is_lost = !commit.is_legible && self.app.is_some();
        self.app_mistakes = if is_lost { commit.mistakes } else { commit.app_mistakes };
        self.mistakes.extend(self.app_mistakes.clone());
        Self { app: commit.app, ..self }
    }

    /// `None` also where it has mistakes.
    pub fn app(&self) -> Option<&AppSettings> {
        self.app.as_ref().filter(|_| self.app_mistakes.is_empty())
    }

    /// An environment of that name with an address of its own is one like any other.
    pub(crate) fn is_sandbox(&self, name: &str) -> bool {
        same_name(name, SANDBOX) && self.environment(name).is_none_or(|it| it.url.is_none())
    }

    /// What the default branch calls production stays so, whatever another branch's file says.
    pub fn heeding(mut self, authority: Self) -> Self {
        for own in &mut self.environments {
            own.is_production |=
                authority.environment(&own.name).is_some_and(|it| it.is_production)
                    || own.url.as_ref().is_some_and(|url| authority.production_at(url).is_some());
        }
        Self { authority: Some(Box::new(authority)), ..self }
    }

    /// Whether each push to a pull request starts a run.
    pub fn runs_on_push(&self) -> bool {
        self.policy.run.is_some()
    }

    /// Whether a green check takes some plan. In a file that cannot be read, it may.
    pub fn requires_a_plan(&self) -> bool {
        self.policy.required().is_some() || !self.is_legible
    }

    pub fn forks_get_secrets(&self) -> bool {
        self.policy.forks_get_secrets
    }

    pub fn puts_summary_in_name(&self) -> bool {
        self.policy.summary_in_name
    }

    pub fn compare_budget(&self) -> std::time::Duration {
        self.compare.budget
    }

    pub fn excuses_already_broken(&self) -> bool {
        self.policy.excuses_already_broken
    }

    /// Whether a pass that a model has had a hand in can make the check green.
    pub fn allows_model_help(&self) -> bool {
        self.policy.allows_model_help
    }

    /// Whether the file gives reason to expect a preview of each commit.
    pub fn speaks_of_previews(&self) -> bool {
        let named = [&self.default_environment, &self.policy.target];
        self.has_environment(PREVIEW)
            || named.into_iter().flatten().any(|name| same_name(&name.value, PREVIEW))
    }

    pub fn heals(&self) -> bool {
        self.policy.heals
    }

    pub fn reviews_unasked(&self) -> bool {
        !self.policy.skips_reviews
    }

    pub fn acts_on_issues(&self) -> bool {
        !self.policy.ignores_issues
    }

    pub fn default_environment(&self) -> Option<&str> {
        self.default_environment.as_ref().map(|name| name.value.as_str())
    }

    pub fn has_environment(&self, name: &str) -> bool {
        self.environment(name).is_some()
    }

    pub fn preview(&self) -> PreviewSettings {
        self.environment(PREVIEW).map_or_else(PreviewSettings::default, |preview| PreviewSettings {
            template: preview.written_url.clone().filter(|_| preview.url.is_none()),
            matcher: preview.matcher.clone(),
        })
    }

    /// Whether a run on `target` is the same under this file as under `other`.
    pub fn vouches_for(&self, target: &TargetChoice, other: &Self) -> bool {
        let name = match target {
            TargetChoice::Environment(name) => Some(name),
            TargetChoice::Url { environment, .. } => environment.as_ref(),
        };
        let settings =
            |config: &Self| name.and_then(|it| config.environment(it)).cloned().unwrap_or_default();
        let lacks_app = name.is_some_and(|it| self.is_sandbox(it)) && self.app.is_none();
        // The folder says which files are the flows.
        !lacks_app && self.tests == other.tests && settings(self).runs_as(&settings(other))
    }

    /// The production environment whose address `url` is, or lies under, unless another's is as near.
    pub fn production_at(&self, url: &Url) -> Option<&str> {
        self.nearest_production(url, false)
    }

    /// Where two environments have one address, `wins_tie` says that it is production's.
    pub(crate) fn nearest_production(&self, url: &Url, wins_tie: bool) -> Option<&str> {
        let nearness = |environment: &Environment| {
            let own = environment.url.as_ref()?;
            let site = |url: &Url| {
                let host = url.host_str().unwrap_or_default().trim_end_matches('.');
                (host.trim_start_matches("www.").to_owned(), url.port())
            };
            let folder = own.path().trim_end_matches('/');
            let rest = url.path().strip_prefix(folder)?;
            (site(own) == site(url) && (rest.is_empty() || rest.starts_with('/')))
                .then_some(folder.len())
        };
        let near = self.environments.iter().filter_map(|it| Some((nearness(it)?, it)));
        let nearest = near.max_by_key(|(length, it)| (*length, it.is_production == wins_tie));
        let own = nearest.filter(|(_, it)| it.is_production).map(|(_, it)| it.name.as_str());
        own.or_else(|| self.authority.as_ref()?.nearest_production(url, wins_tie))
    }

    pub(crate) fn environment(&self, name: &str) -> Option<&Environment> {
        self.environments.iter().find(|environment| same_name(&environment.name, name))
    }

    pub(crate) fn plan(&self, name: &str) -> Option<&Plan> {
        self.plans.iter().find(|plan| same_name(&plan.name.value, name))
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
            self.environments.push(Environment::read(reader, name, settings));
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

/// A folder from the project's root, with no slash at either end.
fn inner_folder(reader: &mut Reader<'_>, node: Node, example: &str) -> Option<String> {
    let folder = reader.text(node, example)?;
    let parts: Vec<&str> =
        folder.value.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if folder.value.starts_with(['/', '\\']) || parts.contains(&"..") {
        let help = format!("name a folder from the project's root, like `{example}`");
        reader.mistake(&folder.span, "this folder must be inside the project", help);
        return None;
    }
    Some(parts.join("/"))
}

pub(crate) fn web_address(text: &str) -> Option<Url> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}
