//! How much a comparison has explored.

use proofrun_spec::findings::Coverage;
use proofrun_spec::{counted, list};

/// As sentences, with text from the app in them.
pub fn summary(coverage: &Coverage) -> String {
    let Coverage { pages, actions, links_left, controls_left, left, unconfirmed, duration_ms } =
        coverage;
    let (pages, actions) = (counted(*pages, "page"), counted(*actions, "action"));
    let mut text = format!("Explored {pages} and {actions} in {}.", crate::duration(*duration_ms));
    let counts = [(*links_left, "link"), (*controls_left, "control")];
    let kinds = counts.iter().filter(|(count, _)| *count > 0);
    text += &match links_left + controls_left {
        0 if coverage.pages == 0 => " It could not get past the start.".to_owned(),
        0 => " Nothing was left.".to_owned(),
        _ => format!(
            " The budget ran out with {} left, such as {}.",
            list(kinds.map(|(count, kind)| counted(*count, kind)), "and"),
            list(left.iter().take(3), "and")
        ),
    };
    if *unconfirmed > 0 {
        text += &format!(" {} could not be confirmed.", counted(*unconfirmed, "difference"));
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_kinds_that_are_left_are_counted() {
        let left = vec!["Save".to_owned()];
        let text = summary(&Coverage { controls_left: 1, left, ..Coverage::default() });
        assert!(text.ends_with("ran out with 1 control left, such as Save."), "{text}");
    }

    #[test]
    fn with_no_page_explored_it_does_not_say_that_nothing_was_left() {
        assert!(summary(&Coverage::default()).ends_with("It could not get past the start."));
    }
}
