//! What a comment on a pull request asks for.

mod mention;
mod words;

pub use mention::find;
use words::{Piece, Word};

use crate::suite::{Choice, RunPlan, Selector, Suite, TargetChoice};
use crate::wording::{list, nearest};

/// The longest command that is read, in bytes.
const MAX_COMMAND_BYTES: usize = 2_000;

const VERBS: &[&str] = &["test", "run", "rerun", "qa", "check"];
const PREPOSITIONS: &[&str] =
    &["on", "in", "against", "using", "env", "envs", "environment", "environments", "url", "urls"];
const FILLER: &[&str] = &[
    "the", "this", "and", "please", "pr", "pull", "request", "flow", "tests", "suite", "again",
    "can", "could", "you", "re", "for", "me",
];

#[derive(Clone, Debug, PartialEq)]
pub enum Intent {
    Run(Choice),
    Help,
    /// It mentions us, and asks for no run.
    Talk,
    /// It asks for a run, and it is not clear of what. The text says why.
    Unclear(String),
}

/// Reads what [`find`] found, knowing the project's names. Talk beside a command is passed over.
pub fn understand(commands: &[String], suite: &Suite) -> Intent {
    let mut intents: Vec<Intent> = commands
        .iter()
        .map(|command| understand_one(command, suite))
        .filter(|intent| *intent != Intent::Talk)
        .collect();
    intents.dedup();
    if intents.len() > 1 {
        return Intent::Unclear(
            "this comment has several commands; write them as one, or as a comment each".to_owned(),
        );
    }
    intents.pop().unwrap_or(Intent::Talk)
}

/// Every word must be accounted for. A word that is not understood might have narrowed or
/// negated the request, so nothing runs.
fn understand_one(command: &str, suite: &Suite) -> Intent {
    if command.len() > MAX_COMMAND_BYTES {
        return Intent::Unclear(format!("the command is longer than {MAX_COMMAND_BYTES} bytes"));
    }
    let pieces = words::split(command);
    if matches!(pieces.as_slice(), [Piece::Word(word)] if word.text == "help" && !word.quoted) {
        return Intent::Help;
    }
    let names = names_of(suite);
    let mut reading = Reading::default();
    let mut rest = pieces.as_slice();
    while !rest.is_empty() {
        rest = &rest[reading.take(rest, &names)..];
    }
    // Signs and filler alone, as in `@proofrun ?` or `cc @proofrun for this`, ask for nothing.
    let names_something = !(reading.selectors.is_empty()
        && reading.environments.is_empty()
        && reading.urls.is_empty());
    if !(command.is_empty() || reading.has_verb || names_something) {
        return Intent::Talk;
    }
    reading.intent(&names)
}

/// A command that asks for the same again, with the defaults that applied spelt out.
pub fn restate(choice: &Choice, plans: &[RunPlan], suite: &Suite) -> String {
    let default = suite.default_selector().filter(|_| choice.selectors.is_empty());
    let what = choice.selectors.iter().chain(&default).map(|selector| match selector {
        Selector::All => "all".to_owned(),
        Selector::Plan(name) => format!("plan \"{name}\""),
        Selector::Case(name) | Selector::Path(name) => format!("case \"{name}\""),
    });
    let mut places = Vec::new();
    for plan in plans {
        push_new(&mut places, plan.target.label.as_str());
    }
    if plans.is_empty() {
        places.extend(choice.targets.iter().filter_map(|target| match target {
            TargetChoice::Environment(name) => Some(name.as_str()),
            TargetChoice::Url { .. } => None,
        }));
    }
    let on = if places.is_empty() { "" } else { " on " };
    format!("test {}{on}{}", list(what, "and"), list(places, "and")).trim_end().to_owned()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Noun {
    Plan,
    Case,
    Environment,
}

struct Name<'a> {
    noun: Noun,
    text: &'a str,
    words: Vec<String>,
}

fn names_of(suite: &Suite) -> Vec<Name<'_>> {
    [
        (Noun::Plan, suite.plan_names()),
        (Noun::Case, suite.case_names()),
        (Noun::Environment, suite.environment_names()),
    ]
    .into_iter()
    .flat_map(|(noun, texts)| texts.into_iter().map(move |text| (noun, text)))
    .map(|(noun, text)| {
        let words = words::split(text).into_iter().map(|piece| match piece {
            Piece::Word(Word { text, .. }) | Piece::Url(text) => text,
        });
        Name { noun, text, words: words.collect() }
    })
    .collect()
}

impl Name<'_> {
    fn starts(&self, pieces: &[Piece]) -> bool {
        let is_same = |(word, piece): (&String, &Piece)| matches!(piece, Piece::Word(typed) if typed.text == *word);
        !self.words.is_empty()
            && self.words.len() <= pieces.len()
            && self.words.iter().zip(pieces).all(is_same)
    }
}

#[derive(Default)]
struct Reading {
    has_verb: bool,
    /// What the last keyword leads one to expect.
    expecting: Option<Noun>,
    selectors: Vec<Selector>,
    environments: Vec<String>,
    urls: Vec<String>,
    /// Runs of words that mean nothing here, each with what was expected.
    unknown: Vec<(String, Option<Noun>)>,
    in_unknown: bool,
    ambiguity: Option<String>,
}

impl Reading {
    /// Takes what `pieces` starts with, and says how many that was.
    fn take(&mut self, pieces: &[Piece], names: &[Name<'_>]) -> usize {
        let continues_unknown = std::mem::take(&mut self.in_unknown);
        let word = match &pieces[0] {
            Piece::Word(word) => word,
            Piece::Url(url) => {
                push_new(&mut self.urls, url.clone());
                return 1;
            }
        };
        let keyword = if word.quoted { "" } else { word.text.as_str() };
        let mut found: Vec<&Name<'_>> = names.iter().filter(|name| name.starts(pieces)).collect();
        let length = found.iter().map(|name| name.words.len()).max().unwrap_or(0);
        found.retain(|name| name.words.len() == length);
        // An environment may be called `test` or `qa`, but the first such word is the verb.
        let is_first_verb = VERBS.contains(&keyword) && !self.has_verb && self.expecting.is_none();
        if length > 1 || (length == 1 && !is_first_verb) {
            self.take_name(&found);
            return length;
        }
        match keyword {
            "plan" | "plans" => self.expecting = Some(Noun::Plan),
            "case" | "cases" => self.expecting = Some(Noun::Case),
            // In `all Checkout tests`, the name says what all is.
            "all"
                if names
                    .iter()
                    .any(|name| name.noun != Noun::Environment && name.starts(&pieces[1..])) => {}
            "all" | "everything" => push_new(&mut self.selectors, Selector::All),
            _ if VERBS.contains(&keyword) => self.has_verb = true,
            _ if PREPOSITIONS.contains(&keyword) => self.expecting = Some(Noun::Environment),
            _ if FILLER.contains(&keyword) => {}
            _ => {
                match self.unknown.last_mut().filter(|_| continues_unknown) {
                    Some((phrase, _)) => *phrase = format!("{phrase} {}", word.as_typed),
                    None => self.unknown.push((word.as_typed.clone(), self.expecting)),
                }
                self.in_unknown = true;
            }
        }
        1
    }

    fn take_name(&mut self, found: &[&Name<'_>]) {
        let expected = found.iter().find(|name| Some(name.noun) == self.expecting);
        let name = expected.unwrap_or(&found[0]);
        if let Some(twin) =
            found.iter().find(|other| other.noun == name.noun && other.text != name.text)
        {
            self.ambiguity = Some(format!(
                "\"{}\" and \"{}\" differ only in punctuation; rename one",
                name.text, twin.text
            ));
        }
        match name.noun {
            Noun::Plan => push_new(&mut self.selectors, Selector::Plan(name.text.to_owned())),
            Noun::Case => push_new(&mut self.selectors, Selector::Case(name.text.to_owned())),
            Noun::Environment => push_new(&mut self.environments, name.text.to_owned()),
        }
    }

    fn intent(self, names: &[Name<'_>]) -> Intent {
        if let Some((phrase, expected)) = self.unknown.first() {
            return if self.has_verb {
                Intent::Unclear(not_found(phrase, *expected, names))
            } else {
                Intent::Talk
            };
        }
        if let Some(ambiguity) = self.ambiguity {
            return Intent::Unclear(ambiguity);
        }

        let targets = if self.urls.is_empty() {
            self.environments.into_iter().map(TargetChoice::Environment).collect()
        } else {
            let environment = self.environments.first();
            self.urls
                .into_iter()
                .map(|url| TargetChoice::Url { url, environment: environment.cloned() })
                .collect()
        };
        Intent::Run(Choice { selectors: self.selectors, targets })
    }
}

fn push_new<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

fn not_found(phrase: &str, expected: Option<Noun>, names: &[Name<'_>]) -> String {
    let wants_environment = expected == Some(Noun::Environment);
    let choices = names.iter().filter(|name| (name.noun == Noun::Environment) == wants_environment);
    let near = nearest(phrase, choices.map(|name| name.text));
    let problem = format!(
        "no {} is named \"{phrase}\"",
        if wants_environment { "environment" } else { "case or plan" }
    );
    if near.is_empty() {
        return problem;
    }
    format!(
        "{problem}; did you mean {}?",
        list(near.iter().take(3).map(|name| format!("\"{name}\"")), "or")
    )
}
