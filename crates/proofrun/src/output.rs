//! Standard output.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

static IS_RESERVED: AtomicBool = AtomicBool::new(false);

/// Keeps standard output for a report, so that what is said goes to standard error.
pub(crate) fn reserve() {
    IS_RESERVED.store(true, Ordering::Relaxed);
}

pub(crate) fn is_reserved() -> bool {
    IS_RESERVED.load(Ordering::Relaxed)
}

/// Prints a line. A reader that has gone, as `head` does, is no reason to lose a run's results.
pub(crate) fn say(line: &str) {
    let _ = match is_reserved() {
        true => writeln!(std::io::stderr(), "{line}"),
        false => writeln!(std::io::stdout(), "{line}"),
    };
}
