//! How much a comparison has explored.

use proofrun_spec::findings::Coverage;
use proofrun_spec::{counted, list};

/// As sentences, with text from the app in them.
pub fn summary(coverage: &Coverage) -> String {
    let Coverage { pages, actions, links_left, controls_left, left, unconfirmed, duration_ms } =
        coverage;
    let (pages, actions) = (counted(*pages, "page"), counted(*actions, "action"));
    let mut text = format!("Explored {pages} and {actions} in {}.", crate::duration(*duration_ms));
    text += &match links_left + controls_left {
        0 => " Nothing was left.".to_owned(),
        _ => format!(
            " The budget ran out with {} and {} left, such as {}.",
            counted(*links_left, "link"),
            counted(*controls_left, "control"),
            list(left.iter().take(3), "and")
        ),
    };
    if *unconfirmed > 0 {
        text += &format!(" {} could not be confirmed.", counted(*unconfirmed, "difference"));
    }
    text
}
