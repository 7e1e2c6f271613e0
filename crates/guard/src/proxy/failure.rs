//! Why connections were not made, kept so that a run can say more than the browser does.

use std::collections::VecDeque;
use std::io;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::destination::Destination;
use crate::refusal::Refusal;

/// A page can ask for any number of hosts, so only the latest are remembered.
pub(super) const REMEMBERED_FAILURES: usize = 512;

#[derive(Debug)]
pub(super) enum Failure {
    Refused(Refusal),
    OwnPort,
    Unresolved,
    ConnectionRefused,
    TimedOut,
    Unreachable(io::ErrorKind),
}

/// The destinations whose latest connection failed, oldest first.
#[derive(Debug, Default)]
pub(super) struct RecentFailures(Mutex<VecDeque<(Destination, String)>>);

impl Failure {
    fn describe(&self, destination: &Destination) -> String {
        match self {
            Self::Refused(refusal) => refusal.to_string(),
            Self::OwnPort => {
                format!("`{destination}` is the browser's own proxy. Check the target's port.")
            }
            Self::Unresolved => format!(
                "The name `{}` did not resolve. Check its spelling, and that the server's DNS \
                 knows it.",
                destination.host
            ),
            Self::ConnectionRefused => format!(
                "`{destination}` refused the connection. Check that the app is running and \
                 listens on that port."
            ),
            Self::TimedOut => format!(
                "Connecting to `{destination}` timed out. Check that the app is up, and that no \
                 firewall stands between it and the server."
            ),
            Self::Unreachable(cause) => format!(
                "`{destination}` could not be reached: {cause}. Check the server's network."
            ),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::ConnectionRefused => Self::ConnectionRefused,
            io::ErrorKind::TimedOut => Self::TimedOut,
            other => Self::Unreachable(other),
        }
    }
}

impl RecentFailures {
    pub(super) fn record(&self, destination: &Destination, failure: &Failure) {
        let explanation = failure.describe(destination);
        tracing::debug!(%destination, "The proxy made no connection: {explanation}");

        let mut failures = self.lock();
        failures.retain(|(failed, _)| failed != destination);
        if failures.len() == REMEMBERED_FAILURES {
            failures.pop_front();
        }
        failures.push_back((destination.clone(), explanation));
    }

    pub(super) fn latest(&self) -> Option<String> {
        self.lock().back().map(|(_, explanation)| explanation.clone())
    }

    pub(super) fn forget(&self, destination: &Destination) {
        self.lock().retain(|(failed, _)| failed != destination);
    }

    pub(super) fn explain(&self, destination: &Destination) -> Option<String> {
        self.lock()
            .iter()
            .find(|(failed, _)| failed == destination)
            .map(|(_, explanation)| explanation.clone())
    }

    fn lock(&self) -> MutexGuard<'_, VecDeque<(Destination, String)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
