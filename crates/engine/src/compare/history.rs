//! Other walks' changes, as the steps that make of a fresh app what one walk has found.

use proofrun_spec::step::{Action, Command, Step};

#[derive(Clone, Default)]
pub(super) struct History {
    /// Those that were made before the walk's own last change.
    pub earlier: Vec<Step>,
    pub later: Vec<Step>,
}

impl History {
    pub(super) fn is_empty(&self) -> bool {
        self.earlier.is_empty() && self.later.is_empty()
    }

    /// Later changes go before the case's last look. One that ends otherwise needs its own page, and so comes last.
    pub(super) fn around(&self, case: &[Step]) -> Vec<Step> {
        let (own, look) = split_at_look(case).unwrap_or((&[], case));
        [&self.earlier, own, &self.later, look].concat()
    }
}

/// For a case that ends by loading an address and expecting something there: what comes before, and that look.
pub(super) fn split_at_look(case: &[Step]) -> Option<(&[Step], &[Step])> {
    let (_, way) = case.split_last()?;
    let last = way.iter().rposition(|it| it.command != Command::Act(Action::Reload))?;
    matches!(way[last].command, Command::Act(Action::GoTo(_))).then(|| case.split_at(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn steps(text: &str) -> Vec<Step> {
        text.split("; ").map(|it| Step::parse(it).unwrap()).collect()
    }

    #[test]
    fn changes_are_made_in_their_order_where_the_case_ends_with_a_look() {
        let history = History { earlier: steps("Go to /early"), later: steps("Go to /late") };
        for (case, whole) in [
            (
                r#"Click "Add"; Go to /#/sum; Reload the page; Expect "7""#,
                r#"Go to /early; Click "Add"; Go to /late; Go to /#/sum; Reload the page; Expect "7""#,
            ),
            (
                r#"Go to /; Click "Add"; Expect "7""#,
                r#"Go to /early; Go to /late; Go to /; Click "Add"; Expect "7""#,
            ),
        ] {
            assert_eq!(history.around(&steps(case)), steps(whole));
        }
    }
}
