//! The words that mean something in a command, and those that mean nothing.

use super::words::{self, Word};
use crate::config::PREVIEW;
use crate::suite::Suite;

pub(super) const VERBS: &[&str] =
    &["test", "run", "qa", "check", "rerun", "retest", "retry", "recheck"];
pub(super) const AGAIN_VERBS: &[&str] = &["rerun", "retest", "retry", "recheck"];
pub(super) const CANCEL_VERBS: &[&str] = &["cancel", "stop", "abort"];
pub(super) const FAILED: &[&str] = &["failed", "failing", "failures"];
pub(super) const PREPOSITIONS: &[&str] =
    &["on", "in", "against", "using", "at", "with", "via", "across"];
pub(super) const HOSTS: &[&str] = &["vercel", "netlify", "cloudflare", "render"];
/// After these a verb is a noun, as in `thanks for the run`.
pub(super) const ARTICLES: &[&str] =
    &["the", "this", "that", "these", "those", "a", "my", "our", "your"];
pub(super) const TEST_NOUNS: &[&str] = &[
    "tests",
    "scenario",
    "scenarios",
    "cases",
    "ones",
    "checks",
    "runs",
    "flow",
    "flows",
    "suite",
];
pub(super) const PLEASE: &[&str] = &["please", "pls", "plz"];
pub(super) const FILLER: &[&str] =
    &["and", "both", "only", "just", "again", "now", "default", "pr", "also", "too"];
/// Filler that a request can have, but that starts a remark where there is no verb.
pub(super) const COURTESY: &[&str] = &[
    "can", "could", "would", "will", "you", "kindly", "hey", "hi", "hello", "ok", "okay", "thanks",
    "thx", "ty", "cheers", "let's", "lets", "then", "it", "them", "here", "quick", "quickly",
    "changes", "change", "branch", "commit", "latest", "current", "cc", "asap",
];
pub(super) const FILLER_PHRASES: &[&str] = &[
    "pull request",
    "thank you",
    "thanks in advance",
    "for me",
    "for us",
    "for this",
    "go ahead",
    "as well",
    "once more",
    "one more time",
    "when you can",
    "when ready",
    "last time",
];
/// Filler only right after what it describes, so that `check the build` is not taken for a run.
pub(super) const AFTER_CASE: &[&str] = &["page", "feature", "journey"];
pub(super) const AFTER_TARGET: &[&str] =
    &["deployment", "deploy", "build", "site", "server", "link", "app", "pages", "devices"];
/// With one of these, a name in the command may be what is not wanted.
pub(super) const HEDGES: &[&str] = &[
    "not",
    "no",
    "never",
    "don't",
    "dont",
    "except",
    "but",
    "without",
    "skip",
    "skipping",
    "excluding",
    "exclude",
    "instead",
    "rather",
    "unless",
    "before",
    "after",
    "until",
    "if",
    "avoid",
    "or",
    "other",
];

/// Right before a mention, these make it something that is spoken of, and not to.
pub(super) const SPEAKING_OF: &[&str] = &[
    "the", "a", "my", "our", "your", "did", "does", "should", "when", "if", "whether", "why",
    "how", "saw", "seen", "watched", "didn't", "doesn't", "won't", "can't",
];
pub(super) const NEGATIONS: &[&str] = &["not", "never", "don't", "dont", "shouldn't", "nobody"];
/// Between a negation and a mention, these carry the one to the other, as in `do not let @proofrun`.
pub(super) const DELEGATIONS: &[&str] =
    &["let", "have", "make", "run", "use", "type", "write", "say", "comment", "ever"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Noun {
    Plan,
    Case,
    Environment,
    Tag,
    Url,
    Platform,
}

impl Noun {
    pub(super) fn of_key(word: &str) -> Option<Self> {
        Some(match word.strip_suffix('s').unwrap_or(word) {
            "plan" => Self::Plan,
            "case" => Self::Case,
            "tag" | "tagged" => Self::Tag,
            "env" | "environment" => Self::Environment,
            "url" => Self::Url,
            "platform" => Self::Platform,
            _ => return None,
        })
    }

    /// `plan` and `case` each find either kind of name.
    pub(super) fn finds(self, other: Self) -> bool {
        self == other || self.is_test() && other.is_test()
    }

    pub(super) fn is_test(self) -> bool {
        matches!(self, Self::Plan | Self::Case)
    }
}

pub(super) struct Name<'a> {
    pub noun: Noun,
    pub text: &'a str,
    pub words: Vec<Word>,
    pub is_production: bool,
}

pub(super) fn names_of(suite: &Suite) -> Vec<Name<'_>> {
    let mut environments = suite.environment_names();
    if suite.config().environment(PREVIEW).is_none() {
        environments.push(PREVIEW);
    }
    [
        (Noun::Plan, suite.plan_names()),
        (Noun::Case, suite.case_names()),
        (Noun::Environment, environments),
        (Noun::Tag, suite.tag_names()),
    ]
    .into_iter()
    .flat_map(|(noun, texts)| {
        texts.into_iter().map(move |text| Name {
            noun,
            text,
            words: words::split(text),
            is_production: noun == Noun::Environment
                && suite.config().environment(text).is_some_and(|it| it.is_production),
        })
    })
    .collect()
}

impl Name<'_> {
    /// A name runs over no comma or quote that it lacks itself, and does not end inside a compound.
    pub(super) fn starts(&self, typed: &[Word]) -> bool {
        let length = self.words.len();
        let is_same = |(index, (own, word)): (usize, (&Word, &Word))| {
            let is_apart = word.follows_comma() && !own.follows_comma()
                || word.quote != typed[0].quote && own.quote == self.words[0].quote;
            word.text == own.text && (index == 0 || !is_apart)
        };
        (1..=typed.len()).contains(&length)
            && self.words.iter().zip(typed).enumerate().all(is_same)
            && words::compound_length(&typed[length - 1..]) == 1
    }
}
