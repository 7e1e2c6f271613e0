//! The values of `{{variables}}` during one attempt at a scenario.

use std::collections::BTreeMap;

use proofrun_spec::step::Step;
use proofrun_spec::template::{self, Variable};
use proofrun_spec::{Script, Target};
use rand::seq::IndexedRandom;

use crate::secrets::Secrets;

pub(crate) struct Variables<'a> {
    secrets: &'a Secrets,
    /// These may hold secrets and `{{unique}}`, which are filled in when they are used.
    of_environment: &'a BTreeMap<String, String>,
    unique: String,
    /// From the data table and from `Remember`.
    pub set: BTreeMap<String, String>,
    /// The arguments of each flow that is running, outermost first.
    arguments: Vec<BTreeMap<String, String>>,
}

impl<'a> Variables<'a> {
    /// Fails before any step has run if a secret is missing, so that nothing is left half done.
    pub(crate) fn new(
        script: &Script,
        target: &'a Target,
        secrets: &'a Secrets,
        remembered: BTreeMap<String, String>,
    ) -> Result<Self, String> {
        let mut variables = Self {
            secrets,
            of_environment: &target.variables,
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
                if let Variable::Secret(name) = variable {
                    secrets.value(name)?;
                }
            }
        }
        Ok(variables)
    }

    /// The step with its variables filled in, as it runs `depth` flows deep.
    pub(crate) fn fill(&mut self, step: &Step, depth: usize) -> Result<Step, String> {
        self.arguments.truncate(depth);
        let mut step = step.clone();
        for text in step.texts_mut() {
            *text = self.expand(text)?;
        }
        Ok(step)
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
        template::expand(text, |variable| {
            let Variable::Named(name) = variable else { return self.built_in(variable) };
            match (
                self.arguments.iter().rev().chain([&self.set]).find_map(|values| values.get(name)),
                self.of_environment.get(name),
            ) {
                (Some(value), _) => Ok(value.clone()),
                (None, Some(value)) => template::expand(value, |inner| self.built_in(inner)),
                (None, None) => Err(format!(
                    "The variable \"{name}\" is not set: the step that remembers it did not run."
                )),
            }
        })
    }

    fn built_in(&self, variable: Variable<'_>) -> Result<String, String> {
        match variable {
            Variable::Unique => Ok(self.unique.clone()),
            Variable::Secret(name) => self.secrets.value(name),
            Variable::Named(name) => Err(format!(
                "An environment's variable uses {{{{{name}}}}}. It can use only secrets and {{{{unique}}}}."
            )),
        }
    }
}

/// It starts with a letter, so that it is valid as a user name, a slug and an identifier.
fn unique() -> String {
    const CHARACTERS: &[u8] = b"abcdefghijklmnopqrstuvwxyz0123456789";
    let choices = std::iter::once(&CHARACTERS[..26]).chain([CHARACTERS; 9]);
    choices
        .filter_map(|choices| choices.choose(&mut rand::rng()).map(|&byte| char::from(byte)))
        .collect()
}
