//! What is known of the steps that a model is given, and of those that it writes.

use super::forms::FORMS;
use super::{Action, Api, Command, Locator, MAX_STEP_BYTES, Step};

const LEADS: [&str; 9] = ["given", "when", "then", "and", "but", "i", "we", "they", "user"];
/// Verbs of checking, and words that begin a statement.
const OPENINGS: &str = "expect verify see ensure assert observe sees validate the there it its no nothing a an all each every only my our this these";
const PHRASES: [&str; 7] = [
    "check that",
    "check if",
    "check whether",
    "check for",
    "confirm that",
    "make sure",
    "wait for",
];
const STATING: &str = "should shouldn't must is isn't are aren't shows displays appears appear contains says matches equals";
/// After one of these, a statement says which thing or when.
const QUALIFYING: &str = "that which who whose where when while if unless until once";

/// In doubt it is one, since an expectation is held to more: a model may change nothing to meet it.
pub(super) fn is_expectation(text: &str) -> bool {
    let text = text.to_lowercase();
    let unquoted: String = text.split('"').step_by(2).collect();
    let unquoted = unquoted.replace("the user ", "user ");
    let words: Vec<&str> =
        unquoted.split_whitespace().skip_while(|word| LEADS.contains(word)).collect();
    let is_among =
        |list: &str, word: &str| list.split(' ').any(|it| it == word.trim_end_matches([',', '.']));
    words.first().is_some_and(|word| is_among(OPENINGS, word))
        || PHRASES.iter().any(|phrase| words.join(" ").starts_with(phrase))
        || words
            .iter()
            .take_while(|word| !is_among(QUALIFYING, word))
            .any(|word| is_among(STATING, word))
}

/// A plain step with a letter wrong or a quote open is a mistake, and nothing for a model to guess at.
fn is_slip(text: &str) -> bool {
    let (first, rest) = text.split_once(' ').unwrap_or((text, ""));
    let first = first.to_lowercase();
    let mut verbs =
        FORMS.iter().flat_map(|form| form.pattern.split(' ').next().unwrap_or_default().split('|'));
    let is_meant = |verb: &str| {
        let verb = verb.to_lowercase();
        first.get(..1) == verb.get(..1)
            && strsim::damerau_levenshtein(&first, &verb) == 1
            && Step::parse(&format!("{verb} {rest}")).is_ok()
    };
    text.replace("\\\"", "").matches(['"', '“', '”']).count() % 2 == 1
        || first.len() < 20 && verbs.any(is_meant)
}

impl Step {
    pub(crate) fn free(text: &str) -> Option<Self> {
        (text.len() <= MAX_STEP_BYTES && text.contains(char::is_alphabetic) && !is_slip(text))
            .then(|| Self { command: Command::Free(text.to_owned()), limit: None })
    }

    /// Whether any address in it is a path, which no variable can turn into another host.
    pub fn stays_on_target(&self) -> bool {
        let (Command::Act(Action::GoTo(address)) | Command::Api(Api::Send { address, .. })) =
            &self.command
        else {
            return true;
        };
        let rest = address.strip_prefix("./").or_else(|| address.strip_prefix('/'));
        rest.is_some_and(|rest| {
            !rest.starts_with(|it: char| {
                "/\\{".contains(it) || it.is_whitespace() || it.is_control()
            })
        })
    }

    /// Whether it is a call that may change data.
    pub fn sends_a_change(&self) -> bool {
        matches!(&self.command, Command::Api(Api::Send { method, .. }) if !["GET", "HEAD"].contains(&method.to_uppercase().as_str()))
    }

    /// Whether the two are one action, however each finds its elements.
    pub fn is_same_action(&self, other: &Self) -> bool {
        let bare = |step: &Self| match step.command.clone() {
            Command::Act(mut action) => {
                action.parts_mut().0.into_iter().for_each(|element| *element = Locator::default());
                Some(action)
            }
            _ => None,
        };
        bare(self).is_some() && bare(self) == bare(other)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expectation_is_told_from_an_action() {
        for text in [
            "Expect the mugs to be sorted by price",
            "Then the cart is empty",
            "I should see a receipt",
            "Make sure it looks right",
            "Then a receipt comes up",
            "Check the total is $18",
            "Validate the sums",
            "The user sees a total of $9",
            "\"Saved\" appears",
        ] {
            assert!(is_expectation(text), "{text}");
        }
        for text in [
            "Buy the cheapest mug",
            "Check out as a guest",
            "And I search for \"you should\"",
            "Confirm the order",
            "Then the user buys two mugs",
            "Buy the mug that is cheapest",
            "Close the banner if it appears",
        ] {
            assert!(!is_expectation(text), "{text}");
        }
    }

    #[test]
    fn a_slip_in_a_plain_step_is_not_free() {
        assert!(
            ["Expct \"Paid\"", "Clcik the \"Pay\" button", "Expect \"Paid"]
                .iter()
                .all(|text| Step::free(text).is_none())
        );
        assert!(
            ["Buy \"Blue mug\"", "Expect the mugs to look right"]
                .iter()
                .all(|text| Step::free(text).is_some())
        );
    }

    #[test]
    fn only_a_path_stays_on_the_target() {
        let stays = |text| Step::parse(text).unwrap().stays_on_target();
        assert!(
            [
                "Go to /",
                "Go to ./a",
                "Go to /orders/{{id}}",
                "Send GET /api?a=//b",
                "Click \"https://a.example\""
            ]
            .into_iter()
            .all(stays)
        );
        for text in [
            "Go to https://a.example",
            "Go to //a.example",
            "Go to \"/\\\\a.example\"",
            "Go to /{{rest}}",
            "Send GET {{url}}",
        ] {
            assert!(!stays(text), "{text}");
        }
    }
}
