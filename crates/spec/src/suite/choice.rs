//! From what someone asks for to the runs that it means: which cases, on which targets.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Script, Suite, is_under, script};
use crate::case::{Assurance, Case};
use crate::config::{Environment, web_address};
use crate::diagnostic::Diagnostic;
use crate::results::Platform;
use crate::wording::{name_key, suggest};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// With none, the project's default.
    pub selectors: Vec<Selector>,
    /// With none, the project's default environment, or else each case's own target.
    pub targets: Vec<TargetChoice>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Selector {
    All,
    Plan(String),
    Case(String),
    /// A file or a folder, from the project's root.
    Path(String),
}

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

/// Why nothing will run.
#[derive(Debug)]
pub enum Refusal {
    /// The files have mistakes. These are all of them, not only those in the way.
    Mistakes(Vec<Diagnostic>),
    /// What was asked for selects no scenario.
    NothingSelected(String),
    /// What was asked for does not exist, or is not allowed.
    BadRequest(String),
    NoDefault,
    NoTarget {
        case: String,
    },
}

/// One case on one target, ready to run.
#[derive(Clone, Debug)]
pub struct RunPlan {
    pub case: String,
    pub file: String,
    pub target: Target,
    pub platforms: Vec<Platform>,
    pub tags: Vec<String>,
    /// Whether its scenarios run one at a time, in order.
    pub serial: bool,
    /// The longest that each scenario may take.
    pub timeout: Option<Duration>,
    pub assurance: Option<Assurance>,
    pub login: Option<Script>,
    pub scenarios: Vec<Script>,
}

#[derive(Clone, Debug)]
pub struct Target {
    /// The environment's name, or the URL as it was given, without credentials.
    pub label: String,
    pub url: Url,
    pub environment: Option<String>,
    pub variables: BTreeMap<String, String>,
    /// The server that receives the mail of the app there.
    pub mailpit: Option<Url>,
    /// Asks for this target again.
    pub choice: TargetChoice,
}

impl RunPlan {
    /// Keeps the scenarios with these names. A heading stands for every row of its table, and a name
    /// that is exactly some scenario's stands for that alone.
    pub fn only_scenarios(mut plans: Vec<Self>, names: &[String]) -> Result<Vec<Self>, Refusal> {
        let known: Vec<&str> = plans
            .iter()
            .flat_map(|plan| &plan.scenarios)
            .map(|script| script.name.as_str())
            .collect();
        let mut meant = HashSet::new();
        for name in names {
            let (key, is_exact) = (name_key(name), known.contains(&name.as_str()));
            let is_meant = |other: &&&str| match is_exact {
                true => *other == name,
                false => name_key(other)
                    .strip_prefix(&key)
                    .is_some_and(|rest| rest.is_empty() || rest.starts_with(" [")),
            };
            let found: Vec<String> =
                known.iter().filter(is_meant).map(|&other| other.to_owned()).collect();
            if found.is_empty() {
                return Err(no_such("scenario", name, known.clone()));
            }
            meant.extend(found);
        }
        plans
            .iter_mut()
            .for_each(|plan| plan.scenarios.retain(|script| meant.contains(&script.name)));
        plans.retain(|plan| !plan.scenarios.is_empty());
        Ok(plans)
    }
}

impl Target {
    /// The URL, fit to be shown.
    pub fn public_url(&self) -> String {
        let mut url = self.url.clone();
        // These fail only for URLs with no host, and a target has one.
        let _ = (url.set_username(""), url.set_password(None));
        url.into()
    }
}

impl Suite {
    /// Mistakes in files that the runs do not use are no obstacle.
    pub fn choose(&self, choice: &Choice) -> Result<Vec<RunPlan>, Refusal> {
        self.refuse_if(self.config.mistakes.clone())?;
        let cases = self.select(&choice.selectors)?;
        let mut plans = Vec::new();
        let mut diagnostics = Vec::new();
        let mut first_refusal = None;
        for case in cases {
            match self.targets_of(case, &choice.targets) {
                Ok(targets) => {
                    for (target, environment) in targets {
                        let compiled =
                            script::compile(case, &self.flows, Some(environment.as_slice()));
                        diagnostics.extend(compiled.diagnostics);
                        plans.push(run_plan(case, target, compiled.login, compiled.scenarios));
                    }
                }
                Err(refusal) => {
                    diagnostics.extend(case.mistakes.clone());
                    first_refusal.get_or_insert(refusal);
                }
            }
        }
        self.refuse_if(diagnostics)?;
        first_refusal.map_or(Ok(plans), Err)
    }

    /// Every mistake, if `proofrun.yml` has one that keeps anything from running.
    pub fn settings_mistakes(&self) -> Option<Vec<Diagnostic>> {
        match self.refuse_if(self.config.mistakes.clone()) {
            Err(Refusal::Mistakes(mistakes)) => Some(mistakes),
            _ => None,
        }
    }

    fn refuse_if(&self, in_the_way: impl IntoIterator<Item = Diagnostic>) -> Result<(), Refusal> {
        let mut errors: Vec<Diagnostic> =
            in_the_way.into_iter().filter(Diagnostic::is_error).collect();
        if errors.is_empty() {
            return Ok(());
        }
        errors.extend(self.check().into_iter().filter(Diagnostic::is_error));
        Err(Refusal::Mistakes(Diagnostic::tidy(errors)))
    }

    fn select(&self, selectors: &[Selector]) -> Result<Vec<&Case>, Refusal> {
        if selectors.is_empty() {
            self.refuse_if(self.check_default_selection())?;
            return self.select(&[self.default_selector().ok_or(Refusal::NoDefault)?]);
        }
        let mut cases = Vec::new();
        for selector in selectors {
            cases.extend(self.select_one(selector)?);
        }
        let mut seen = HashSet::new();
        cases.retain(|case| seen.insert(case.file.path()));
        Ok(cases)
    }

    fn select_one(&self, selector: &Selector) -> Result<Vec<&Case>, Refusal> {
        let path = match selector {
            Selector::Plan(name) => {
                let plan = self
                    .config
                    .plan(name)
                    .ok_or_else(|| no_such("plan", name, self.plan_names()))?;
                self.refuse_if(self.check_plan(plan))?;
                return Ok(plan
                    .cases
                    .iter()
                    .filter_map(|name| self.cases.find(&name.value))
                    .collect());
            }
            Selector::Case(name) => {
                return Ok(vec![
                    self.cases
                        .find(name)
                        .ok_or_else(|| no_such("case", name, self.case_names()))?,
                ]);
            }
            Selector::All => self.config.tests_folder(),
            Selector::Path(path) => path,
        };
        let cases: Vec<&Case> =
            self.cases.all.iter().filter(|case| is_under(case.file.path(), path)).collect();
        if cases.is_empty() {
            return Err(Refusal::NothingSelected(self.why_no_case(path)));
        }
        Ok(cases)
    }

    fn targets_of(
        &self,
        case: &Case,
        asked: &[TargetChoice],
    ) -> Result<Vec<(Target, Option<&Environment>)>, Refusal> {
        if !asked.is_empty() {
            return asked.iter().map(|choice| self.target(choice)).collect();
        }
        let fallback = match (&self.config.default_environment, &case.settings.target) {
            (Some(name), _) => {
                self.refuse_if(self.check_default_environment())?;
                TargetChoice::Environment(name.value.clone())
            }
            (None, Some(own)) if web_address(&own.value).is_some() => {
                TargetChoice::Url { url: own.value.clone(), environment: None }
            }
            (None, Some(own)) => {
                self.refuse_if(self.check_target(case))?;
                TargetChoice::Environment(own.value.clone())
            }
            (None, None) => return Err(Refusal::NoTarget { case: case.name.value.clone() }),
        };
        let (target, environment) = self.target(&fallback)?;
        let is_at_target =
            |environment: &&Environment| environment.url.as_ref() == Some(&target.url);
        let meant = environment.or_else(|| self.config.environments.iter().find(is_at_target));
        if let Some(production) = meant.filter(|environment| environment.is_production) {
            let name = &production.name;
            return Err(Refusal::BadRequest(format!(
                "\"{name}\" is production, which no default or case can pick; ask for it by name"
            )));
        }
        Ok(vec![(target, environment)])
    }

    fn target(&self, choice: &TargetChoice) -> Result<(Target, Option<&Environment>), Refusal> {
        let find = |name: &str| {
            self.config
                .environment(name)
                .ok_or_else(|| no_such("environment", name, self.environment_names()))
        };
        let (label, url, environment) = match choice {
            TargetChoice::Environment(name) => {
                let environment = find(name)?;
                let no_url = || {
                    Refusal::BadRequest(format!(
                        "the environment \"{}\" has no `url`; add one, or give an address",
                        environment.name
                    ))
                };
                (
                    environment.name.clone(),
                    environment.url.clone().ok_or_else(no_url)?,
                    Some(environment),
                )
            }
            TargetChoice::Url { url: text, environment } => {
                let malformed = || {
                    Refusal::BadRequest(format!(
                        "\"{text}\" is not an address; it must start with https:// or http://"
                    ))
                };
                (
                    text.clone(),
                    web_address(text).ok_or_else(malformed)?,
                    environment.as_deref().map(find).transpose()?,
                )
            }
        };
        let variables =
            environment.map(|environment| environment.variables.clone()).unwrap_or_default();
        let mut target = Target {
            label,
            url,
            environment: environment.map(|environment| environment.name.clone()),
            variables,
            mailpit: environment.and_then(|environment| environment.mailpit.clone()),
            choice: choice.clone(),
        };
        if matches!(choice, TargetChoice::Url { .. }) && target.public_url() != target.url.as_str()
        {
            target.label = target.public_url();
        }
        Ok((target, environment))
    }
}

fn no_such(noun: &str, name: &str, known: Vec<&str>) -> Refusal {
    Refusal::BadRequest(format!("no {noun} is named \"{name}\"; {}", suggest(name, noun, known)))
}

fn run_plan(case: &Case, target: Target, login: Option<Script>, scenarios: Vec<Script>) -> RunPlan {
    let settings = &case.settings;
    let natural = if login.iter().chain(&scenarios).any(Script::needs_browser) {
        Platform::Web
    } else {
        Platform::Api
    };
    RunPlan {
        case: case.name.value.clone(),
        file: case.file.path().to_owned(),
        target,
        platforms: if settings.platforms.is_empty() {
            vec![natural]
        } else {
            settings.platforms.iter().map(|platform| platform.value).collect()
        },
        assurance: settings.assurance.as_ref().map(|assurance| assurance.value.clone()),
        tags: settings.tags.clone(),
        serial: settings.serial,
        timeout: settings.timeout,
        login,
        scenarios,
    }
}
