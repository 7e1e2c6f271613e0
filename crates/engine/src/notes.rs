//! What the step in hand has waited for and picked out, for its evidence.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use proofrun_drivers::Handle;
use proofrun_spec::evidence::Part;
use tokio::time::Instant;

/// Of waits, and of sightings.
pub(crate) const MOST_NOTED: usize = 10;

/// Its clones write to the same notes.
#[derive(Clone, Default)]
pub(crate) struct Notes(Arc<Mutex<StepNotes>>);

#[derive(Default)]
pub(crate) struct StepNotes {
    pub waits: Vec<(String, Duration)>,
    pub sightings: Vec<Sighting>,
    /// A name that it looked for, and that nothing visible has or shows.
    lacked: Option<String>,
    /// Waits nest, and no moment counts for two of them.
    waited_until: Option<Instant>,
}

#[derive(Clone)]
pub(crate) struct Sighting {
    pub part: Part,
    pub element: Handle,
    pub name: String,
}

impl Notes {
    pub(crate) fn waited(&self, cause: &str, since: Instant) {
        let (mut notes, now) = (self.lock(), Instant::now());
        let time = now - notes.waited_until.replace(now).map_or(since, |until| until.max(since));
        let cause = cause.lines().next().unwrap_or_default();
        if let Some((_, total)) = notes.waits.iter_mut().find(|(known, _)| known == cause) {
            *total += time;
        } else {
            // A page whose text keeps changing gives a new cause each time. The last stands for all.
            let earlier = if notes.waits.len() == MOST_NOTED { notes.waits.pop() } else { None };
            notes.waits.push((cause.to_owned(), time + earlier.unwrap_or_default().1));
        }
    }

    pub(crate) fn saw(&self, part: Part, element: Handle, name: impl FnOnce() -> String) {
        let sightings = &mut self.lock().sightings;
        if sightings.len() < MOST_NOTED && sightings.iter().all(|known| known.element != element) {
            sightings.push(Sighting { part, element, name: name() });
        }
    }

    pub(crate) fn lacks(&self, name: &str) {
        self.lock().lacked = Some(name.to_owned());
    }

    pub(crate) fn take_lacked(&self) -> Option<String> {
        self.lock().lacked.take()
    }

    /// For a try that starts afresh.
    pub(crate) fn forget_sightings(&self) {
        let mut notes = self.lock();
        notes.sightings.clear();
        notes.lacked = None;
    }

    pub(crate) fn take(&self) -> StepNotes {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, StepNotes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
