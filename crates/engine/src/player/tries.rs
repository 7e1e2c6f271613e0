//! Repeats a try, with growing pauses, until one that began after the deadline has failed too.

use std::time::Duration;

use tokio::time::{Instant, sleep_until};

use super::clock::Clock;
use super::{Player, Stop};
use crate::notes::Notes;

pub(super) struct Tries {
    clock: Clock,
    notes: Notes,
    began: Instant,
    pause: Duration,
    was_last: bool,
}

impl Tries {
    pub(super) fn new(player: &Player) -> Self {
        Self {
            clock: player.clock.clone(),
            notes: player.notes.clone(),
            began: Instant::now(),
            pause: Duration::from_millis(5),
            was_last: false,
        }
    }

    /// `None` means: try again.
    pub(super) async fn judge<T>(&mut self, outcome: Result<T, Stop>) -> Result<Option<T>, Stop> {
        match outcome {
            Err(Stop::NotYet(why)) if self.was_last && self.clock.has_run_out() => {
                Err(Stop::Failed(why))
            }
            Err(Stop::NotYet(why)) => {
                sleep_until(self.clock.deadline().min(Instant::now() + self.pause)).await;
                self.notes.waited(&why, self.began);
                self.began = Instant::now();
                self.pause = (self.pause * 2).min(Duration::from_millis(100));
                self.was_last = self.clock.has_run_out();
                Ok(None)
            }
            outcome => outcome.map(Some),
        }
    }
}
