//! The values of `{{variables}}` during one attempt at a scenario.

use std::collections::BTreeMap;

use proofrun_spec::Script;
use proofrun_spec::step::{Api, Command, JsonTest, Literal, Step};
use proofrun_spec::template::{self, Variable};
use rand::seq::IndexedRandom;

use totp_rs::{Builder, Secret, Totp};

use crate::api::BodyKind;
use crate::custody::Custody;
use crate::player::Stop;
use crate::run::Run;
use crate::secrets::Secrets;
use crate::view::quote;

pub(crate) struct Variables<'a> {
    secrets: &'a Secrets,
    custody: &'a Custody,
    /// These may hold secrets and `{{unique}}`, which are filled in when they are used.
    of_environment: &'a BTreeMap<String, String>,
    pub unique: String,
    /// From the data table and from `Remember`.
    pub set: BTreeMap<String, String>,
    /// The arguments of each flow that is running, outermost first.
    arguments: Vec<BTreeMap<String, String>>,
}

impl<'a> Variables<'a> {
    /// Fails before any step has run if a secret is missing, so that nothing is left half done.
    pub(crate) fn new(
        script: &Script,
        run: &'a Run<'a>,
        remembered: BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let secrets = run.runner.secrets;
        let mut variables = Self {
            secrets,
            custody: &run.custody,
            of_environment: &run.plan.target.variables,
            unique: unique(),
            set: remembered,
            arguments: Vec::new(),
        };
        let row: Result<Vec<_>, String> = script
            .row
            .iter()
            .map(|(name, cell)| Ok((name.clone(), variables.expand(cell)?)))
            .collect();
        variables.set.extend(row?);
        for text in script.instructions.iter().flat_map(|instruction| instruction.step.texts()) {
            for variable in template::variables(&text) {
                if let Variable::Secret(name) | Variable::Totp(name) = variable {
                    secrets.value(name)?;
                }
            }
        }
        Ok(variables)
    }

    /// The step with its variables filled in, as it runs `depth` flows deep.
    pub(crate) fn fill(&mut self, step: &Step, depth: usize) -> Result<Step, String> {
        self.arguments.truncate(depth);
        let mut filled = step.clone();
        for text in filled.texts_mut() {
            *text = self.expand(text)?;
        }
        // A value stays a value inside JSON or a form, whatever characters it holds.
        match (&step.command, &mut filled.command) {
            (
                Command::Api(Api::Send { body: Some(template), .. }),
                Command::Api(Api::Send { body: Some(body), .. }),
            ) => {
                *body = self.expand_within(template, BodyKind::of(template))?;
            }
            (
                Command::Api(Api::ExpectJson {
                    test: JsonTest::Is(Literal::Json(template)), ..
                }),
                Command::Api(Api::ExpectJson { test: JsonTest::Is(Literal::Json(json)), .. }),
            ) => {
                *json = self.expand_within(template, BodyKind::Json)?;
            }
            _ => {}
        }
        Ok(filled)
    }

    pub(crate) fn inbox(&self) -> String {
        format!("{}@example.com", self.unique)
    }

    pub(crate) fn enter_flow(&mut self, arguments: &[(String, String)]) {
        self.arguments.push(arguments.iter().cloned().collect());
    }

    pub(crate) fn remember(&mut self, name: &str, value: String) {
        for arguments in &mut self.arguments {
            arguments.remove(name);
        }
        self.set.insert(name.to_owned(), value);
    }

    fn expand(&self, text: &str) -> Result<String, String> {
        self.expand_within(text, BodyKind::Text)
    }

    fn expand_within(&self, text: &str, kind: BodyKind) -> Result<String, String> {
        template::expand(text, |variable, before| {
            let value = self.value_of(variable)?;
            let is_in_string =
                || before.replace("\\\\", "").replace("\\\"", "").matches('"').count() % 2 == 1;
            Ok(match kind {
                BodyKind::Json if is_in_string() => {
                    let quoted = serde_json::Value::String(value).to_string();
                    quoted[1..quoted.len() - 1].to_owned()
                }
                BodyKind::Form => url::form_urlencoded::byte_serialize(value.as_bytes()).collect(),
                BodyKind::Json | BodyKind::Text => value,
            })
        })
    }

    fn value_of(&self, variable: Variable<'_>) -> Result<String, String> {
        let Variable::Named(name) = variable else { return self.built_in(variable) };
        match (
            self.arguments.iter().rev().chain([&self.set]).find_map(|values| values.get(name)),
            self.of_environment.get(name),
        ) {
            (Some(value), _) => Ok(value.clone()),
            (None, Some(value)) => template::expand(value, |inner, _| self.built_in(inner)),
            (None, None) => Err(format!(
                "The variable \"{name}\" is not set: the step that remembers it did not run, or this environment lacks it."
            )),
        }
    }

    fn built_in(&self, variable: Variable<'_>) -> Result<String, String> {
        match variable {
            Variable::Unique => Ok(self.unique.clone()),
            Variable::Inbox => Ok(self.inbox()),
            Variable::Secret(name) => self.secrets.value(name),
            Variable::Totp(name) => one_time_code(&self.secrets.value(name)?).inspect(|code| self.custody.note_code(name, code)).ok_or_else(|| {
                format!(
                    "The secret {name} makes no one-time codes. It must be the base32 key, or the otpauth:// address, that the app gave."
                )
            }),
            Variable::Named(name) => Err(format!(
                "An environment's variable uses {{{{{name}}}}}. It can use only secrets and {{{{unique}}}}."
            )),
        }
    }
}

/// A number in a step, where a variable may have put something else.
pub(crate) fn number(text: &str) -> Result<usize, Stop> {
    text.trim().parse().map_err(|_| {
        Stop::Errored(format!(
            "This step needs a whole number, and its variable holds {}.",
            quote(text)
        ))
    })
}

fn one_time_code(key: &str) -> Option<String> {
    // Apps hand out keys shorter than the standard asks for, and show them in groups.
    let generator = match key.starts_with("otpauth://") {
        true => Totp::from_url_unchecked(key).ok()?,
        false => Builder::new()
            .with_secret(
                Secret::try_from_base32(key.replace([' ', '-', '='], "").to_uppercase()).ok()?,
            )
            .build_noncompliant(),
    };
    Some(generator.generate_current().to_string())
}

/// It starts with a letter, so that it is valid as a user name, a slug and an identifier.
pub(crate) fn unique() -> String {
    const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let choices = std::iter::once(&CHARACTERS[..26]).chain([CHARACTERS; 9]);
    choices
        .filter_map(|choices| choices.choose(&mut rand::rng()).map(|&byte| char::from(byte)))
        .collect()
}
