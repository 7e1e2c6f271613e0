//! What is known of the steps that a model is given, and of those that it writes.

use super::{Action, Api, Command, Locator, MAX_STEP_BYTES, Step};

const LEADS: [&str; 6] = ["given", "when", "then", "and", "but", "i"];
const CHECKS: [&str; 6] = ["expect", "verify", "see", "ensure", "assert", "observe"];
const PHRASES: [&str; 6] =
    ["check that", "check if", "check whether", "confirm that", "make sure", "wait for"];

/// In doubt it is one, since an expectation is held to more: a model may change nothing to meet it.
pub(super) fn is_expectation(text: &str) -> bool {
    let text = text.to_lowercase();
    let unquoted: String = text.split('"').step_by(2).collect();
    let words: Vec<&str> =
        unquoted.split_whitespace().skip_while(|word| LEADS.contains(word)).collect();
    words
        .first()
        .is_some_and(|word| CHECKS.contains(word) || ["the", "there", "it", "no"].contains(word))
        || PHRASES.iter().any(|phrase| words.join(" ").starts_with(phrase))
        || words.iter().any(|word| ["should", "shouldn't", "must"].contains(word))
}

impl Step {
    pub(crate) fn free(text: &str) -> Option<Self> {
        (text.len() <= MAX_STEP_BYTES && text.contains(char::is_alphabetic))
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
        ] {
            assert!(is_expectation(text), "{text}");
        }
        for text in [
            "Buy the cheapest mug",
            "Check out as a guest",
            "And I search for \"you should\"",
            "Confirm the order",
        ] {
            assert!(!is_expectation(text), "{text}");
        }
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
