//! Standard output.

use std::io::Write;

/// Prints a line. A reader that has gone, as `head` does, is no reason to lose a run's results.
pub(crate) fn say(line: &str) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
