//! The time that one step has.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

const STEP_LIMIT: Duration = Duration::from_secs(5);
const PAGE_LOAD_LIMIT: Duration = Duration::from_secs(30);

/// A step has five seconds of its own, after up to thirty spent waiting for pages. A limit that
/// the step states covers both.
#[derive(Clone)]
pub(super) struct Clock {
    started: Instant,
    stated: Option<Duration>,
    deadline: Arc<Mutex<Instant>>,
}

impl Clock {
    pub(super) fn start(stated: Option<Duration>) -> Self {
        let started = Instant::now();
        Self {
            started,
            stated,
            deadline: Arc::new(Mutex::new(started + stated.unwrap_or(STEP_LIMIT))),
        }
    }

    pub(super) fn deadline(&self) -> Instant {
        *self.deadline.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn has_run_out(&self) -> bool {
        Instant::now() >= self.deadline()
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// Whether the step asks for more time than usual.
    pub(super) fn is_extended(&self) -> bool {
        self.stated > Some(STEP_LIMIT)
    }

    pub(super) fn page_load_limit(&self) -> Duration {
        self.stated.unwrap_or(PAGE_LOAD_LIMIT)
    }

    /// Keeps the step's own time for later. False once pages have had all of theirs.
    pub(super) fn wait_for_page(&self) -> bool {
        let has_time = self.elapsed() < self.page_load_limit();
        if has_time && self.stated.is_none() {
            self.allow(STEP_LIMIT);
        }
        has_time
    }

    /// Makes sure that this much is left, for work that is ours and not the app's.
    pub(super) fn allow(&self, time: Duration) {
        let mut deadline = self.deadline.lock().unwrap_or_else(PoisonError::into_inner);
        *deadline = (*deadline).max(Instant::now() + time);
    }
}
