//! Where a run points, and which rule says so.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};
use url::Url;

use super::choice::no_such;
use super::{Refusal, Selector, Suite};
use crate::case::Case;
use crate::config::{Environment, NO_ADDRESS, PREVIEW, SANDBOX, SANDBOX_PORT, Setup, web_address};
use crate::origins::Origins;
use crate::wording::same_name;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TargetChoice {
    Environment(String),
    /// An address. An environment named beside it lends only its variables.
    Url {
        url: String,
        environment: Option<String>,
    },
}

/// What has a say in a run, besides the command and the project's files.
#[derive(Clone, Debug, Default)]
pub struct Situation {
    /// The branch under test.
    pub branch: Option<String>,
    /// Counts where `proofrun.yml` has no default of its own.
    pub repository: Defaults,
    pub workspace: Defaults,
}

/// Defaults that a server keeps. This is a stored format.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Defaults {
    pub selector: Option<Selector>,
    pub target: Option<TargetChoice>,
}

/// The rules, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Rule {
    Url,
    Environment,
    Preview,
    Branch,
    RepositoryDefault,
    WorkspaceDefault,
    Case,
    App,
}

/// A target that has been chosen. This is a stored format.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    pub choice: TargetChoice,
    /// The environment's name, or the URL as it was given, without credentials.
    pub label: String,
    /// As it is written, and empty where there are only apps. A preview has none until it has been found.
    pub url: Option<String>,
    pub rule: Rule,
    pub is_production: bool,
    /// The host that chose it among a commit's several previews.
    #[serde(default)]
    pub host: Option<String>,
    /// Its address holds only inside the sandbox.
    #[serde(default)]
    pub is_sandbox: bool,
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The environment's name, or the URL as it was given, without credentials.
    pub label: String,
    pub url: Url,
    pub environment: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// Sent with each request to `origins`. Their values may name secrets.
    pub headers: BTreeMap<String, String>,
    pub origins: Origins,
    pub is_preview: bool,
    /// The app has to be started first.
    pub is_sandbox: bool,
    /// The server that receives the mail of the app there.
    pub mailpit: Option<Url>,
    pub platforms: Vec<Setup>,
    /// Asks for this target again.
    pub choice: TargetChoice,
}

impl Target {
    /// For an app whose address is known only once it has started.
    pub fn move_to(&mut self, url: Url) {
        self.origins.add_that_of(&url);
        self.url = url;
    }

    /// The URL, fit to be shown.
    pub fn public_url(&self) -> String {
        if self.has_address() { without_credentials(&self.url) } else { String::new() }
    }

    /// An environment that has only apps needs none.
    pub fn has_address(&self) -> bool {
        self.url.as_str() != NO_ADDRESS
    }
}

impl Aim {
    /// The environment that gives the address.
    pub fn environment(&self) -> Option<&str> {
        match &self.choice {
            TargetChoice::Environment(name) => Some(name),
            TargetChoice::Url { .. } => None,
        }
    }

    pub fn has_only_apps(&self) -> bool {
        self.url.as_deref() == Some("")
    }

    /// Two aims at one place have the same key, however each was spelt.
    pub fn key(&self) -> String {
        match self.environment() {
            Some(name) => crate::wording::name_key(name),
            None => web_address(&self.label).map_or_else(|| self.label.clone(), Into::into),
        }
    }

    /// As the key, and tells a commit's several previews apart too.
    pub fn place(&self) -> (String, Option<&str>) {
        (self.key(), self.host.as_deref())
    }

    pub fn narrow_to(&mut self, host: &str) {
        if self.host.is_none() {
            self.label = format!("{} ({host})", self.label);
            self.host = Some(host.to_owned());
        }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Url => "a URL in the command",
            Self::Environment => "a named environment",
            Self::Preview => "the preview, which was asked for",
            Self::Branch => "an environment whose `branches` match the head branch",
            Self::RepositoryDefault => "the repository's default",
            Self::WorkspaceDefault => "the workspace's default",
            Self::Case => "the case's own `target`",
            Self::App => "the last resort, where `app` is set",
        })
    }
}

impl Suite {
    pub(super) fn aims_of(
        &self,
        case: &Case,
        asked: &[TargetChoice],
        situation: &Situation,
    ) -> Result<Vec<Aim>, Refusal> {
        if asked.is_empty() {
            return Ok(vec![self.unnamed_aim(case, situation)?]);
        }
        let mut aims: Vec<Aim> = Vec::new();
        for choice in asked {
            let aim = self.named_aim(choice)?;
            if aims.iter().all(|other| other.key() != aim.key()) {
                aims.push(aim);
            }
        }
        Ok(aims)
    }

    pub(super) fn named_aim(&self, choice: &TargetChoice) -> Result<Aim, Refusal> {
        let rule = match choice {
            TargetChoice::Url { .. } => Rule::Url,
            TargetChoice::Environment(name) if same_name(name, PREVIEW) => Rule::Preview,
            TargetChoice::Environment(_) => Rule::Environment,
        };
        self.aim(choice, rule)
    }

    /// The first that applies. Production never does.
    fn unnamed_aim(&self, case: &Case, situation: &Situation) -> Result<Aim, Refusal> {
        let by_name = |name: &str| TargetChoice::Environment(name.to_owned());
        let of_branch = (self.config.environments.iter())
            .filter(|it| situation.branch.as_ref().is_some_and(|branch| it.has_branch(branch)))
            .map(|environment| (Rule::Branch, by_name(&environment.name), None));
        let of_file = self.config.default_environment.iter().map(|name| {
            (Rule::RepositoryDefault, by_name(&name.value), self.check_default_environment())
        });
        let of_server = [
            (Rule::RepositoryDefault, &situation.repository.target),
            (Rule::WorkspaceDefault, &situation.workspace.target),
        ];
        // A workspace's default may name an environment that only other repositories have.
        let of_server = of_server.into_iter().filter_map(|(rule, target)| {
            let target = target.clone().filter(|it| self.environment_of(it).is_ok())?;
            Some((rule, target, None))
        });
        let of_case = case.settings.target.iter().map(|own| {
            let choice = match web_address(&own.value) {
                Some(_) => TargetChoice::Url { url: own.value.clone(), environment: None },
                None => by_name(&own.value),
            };
            (Rule::Case, choice, self.check_target(case))
        });

        let has_app = self.config.app().is_some() && self.config.is_sandbox(SANDBOX);
        let of_app = has_app.then(|| (Rule::App, by_name(SANDBOX), None));

        let mut passed_over = None;
        for (rule, choice, mistake) in
            of_branch.chain(of_file).chain(of_server).chain(of_case).chain(of_app)
        {
            self.refuse_if(mistake)?;
            match self.production_at(&choice) {
                Some(name) => passed_over = passed_over.or(Some(name)),
                None => return self.aim(&choice, rule),
            }
        }
        Err(match passed_over {
            Some(name) => Refusal::BadRequest(format!(
                "\"{name}\" is production, which no default, branch or case can pick, so \"{}\" has no target; name one, or set another default",
                case.name.value
            )),
            None => Refusal::NoTarget { case: case.name.value.clone() },
        })
    }

    fn aim(&self, choice: &TargetChoice, rule: Rule) -> Result<Aim, Refusal> {
        let environment = self.environment_of(choice)?;
        let is_production = self.production_at(choice).is_some();
        let is_sandbox =
            matches!(choice, TargetChoice::Environment(name) if self.config.is_sandbox(name));
        let (choice, label, url) = match choice {
            TargetChoice::Environment(_) if is_sandbox => (
                TargetChoice::Environment(SANDBOX.to_owned()),
                SANDBOX.to_owned(),
                Some(format!("http://localhost:{SANDBOX_PORT}")),
            ),
            TargetChoice::Environment(_) => {
                let name = environment.map_or(PREVIEW, |it| &it.name).to_owned();
                let url = match environment {
                    Some(fixed) if fixed.url.is_some() => fixed.written_url.clone(),
                    Some(of_apps) if !of_apps.is_preview() => Some(String::new()),
                    _ => None,
                };
                (TargetChoice::Environment(name.clone()), name, url)
            }
            TargetChoice::Url { url: text, .. } => {
                let url = web_address(text).ok_or_else(|| {
                    Refusal::BadRequest(format!(
                        "\"{}\" is not a web address; it must start with https:// or http://",
                        crate::shorten(text.rsplit('@').next().unwrap_or(text), 200)
                    ))
                })?;
                let public = without_credentials(&url);
                let label = if public == url.as_str() { text.clone() } else { public };
                (choice.clone(), label, Some(text.clone()))
            }
        };
        Ok(Aim { choice, label, url, rule, is_production, host: None, is_sandbox })
    }

    /// `None` for a bare address, and for a preview that `proofrun.yml` says nothing of.
    pub(super) fn environment_of(
        &self,
        choice: &TargetChoice,
    ) -> Result<Option<&Environment>, Refusal> {
        let (TargetChoice::Environment(name) | TargetChoice::Url { environment: Some(name), .. }) =
            choice
        else {
            return Ok(None);
        };
        match self.config.environment(name) {
            found if self.config.is_sandbox(name) => match self.config.app() {
                Some(_) => Ok(found),
                None => Err(Refusal::BadRequest(
                    "nothing says how to start the app; add `app: { start: COMMAND }` to proofrun.yml".to_owned(),
                )),
            },
            None if !same_name(name, PREVIEW) => {
                Err(no_such("environment", name, self.environment_names()))
            }
            found => Ok(found),
        }
    }

    pub(super) fn target(&self, aim: &Aim) -> Result<Target, Refusal> {
        let environment = self.environment_of(&aim.choice)?;
        let written = aim.url.as_deref().map(|url| if url.is_empty() { NO_ADDRESS } else { url });
        let url = written.and_then(web_address).ok_or_else(|| {
            Refusal::BadRequest(
                "the preview's address is not known here; give it as a URL".to_owned(),
            )
        })?;
        let settings = environment.cloned().unwrap_or_default();
        Ok(Target {
            label: aim.label.clone(),
            origins: settings.origins(&url),
            url,
            environment: environment
                .map(|it| it.name.as_str())
                .or(aim.is_sandbox.then_some(SANDBOX))
                .map(str::to_owned),
            is_sandbox: aim.is_sandbox,
            is_preview: settings.is_preview() || aim.environment() == Some(PREVIEW),
            variables: settings.variables,
            headers: settings.headers,
            mailpit: settings.mailpit,
            platforms: settings.platforms,
            choice: aim.choice.clone(),
        })
    }

    /// An environment that is safe to suggest.
    pub(crate) fn harmless_environment(&self) -> &str {
        self.config.environments.iter().find(|it| !it.is_production).map_or(PREVIEW, |it| &it.name)
    }

    /// Like `production_at`, and also where another environment has production's address.
    /// It is for what must never touch production, whatever name was typed.
    pub fn production_behind(&self, target: &TargetChoice) -> Option<&str> {
        let url = match target {
            TargetChoice::Environment(name) => self.config.environment(name)?.url.clone(),
            TargetChoice::Url { url, .. } => web_address(url),
        };
        self.production_at(target).or_else(|| self.config.nearest_production(&url?, true))
    }

    /// An aim may have been chosen by other settings than this suite's, and either may call it production.
    pub fn touches_production(&self, aim: &Aim) -> bool {
        aim.is_production || self.production_behind(&aim.choice).is_some()
    }

    /// The name of the production environment that `target` names, or whose address it is.
    pub fn production_at(&self, target: &TargetChoice) -> Option<&str> {
        match target {
            TargetChoice::Environment(name) => self
                .config
                .environment(name)
                .filter(|it| it.is_production)
                .map(|it| it.name.as_str()),
            TargetChoice::Url { url, .. } => self.config.production_at(&web_address(url)?),
        }
    }
}

fn without_credentials(url: &Url) -> String {
    let mut url = url.clone();
    // These fail only for URLs with no host, and a target has one.
    let _ = (url.set_username(""), url.set_password(None));
    url.into()
}
