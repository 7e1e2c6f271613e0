//! Keeps writes within what GitHub allows an installation, and lets them go in bursts.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::Budget;

const HOUR: Duration = Duration::from_secs(3600);
/// GitHub allows 80 and 500. It does not say whether edits count, so here they do.
const LIMITS: [(usize, Duration); 2] = [(76, Duration::from_secs(60)), (490, HOUR)];

/// When each budget was spent, within the last hour.
#[derive(Default)]
pub(super) struct Writes(Mutex<HashMap<Budget, VecDeque<Instant>>>);

impl Writes {
    /// Counts a write, or says how long it has to wait.
    pub(super) fn spend(&self, budget: Budget, now: Instant) -> Result<(), Duration> {
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let times = all.entry(budget).or_default();
        times.retain(|time| now - *time < HOUR);
        wait(times, now, 1).map_or(Ok(()), Err)?;
        times.push_back(now);
        Ok(())
    }

    /// Whether less than half of it is spent.
    pub(super) fn is_ample(&self, budget: Budget, now: Instant) -> bool {
        let all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(&budget).is_none_or(|times| wait(times, now, 2).is_none())
    }
}

fn wait(times: &VecDeque<Instant>, now: Instant, divisor: usize) -> Option<Duration> {
    let free_at = |(most, window): &(usize, Duration)| {
        Some(*times.iter().nth_back(most / divisor - 1)? + *window)
    };
    LIMITS.iter().filter_map(free_at).max().filter(|free| *free > now).map(|free| free - now)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_no_window_ever_holds_too_many() {
        let (writes, budget, start) = (Writes::default(), Budget::Installation(1), Instant::now());
        let (mut now, mut times) = (start, Vec::new());
        while times.len() < 1_200 {
            match writes.spend(budget, now) {
                Ok(()) => times.push(now),
                Err(wait) => now += wait,
            }
        }
        assert_eq!(times[70], start);
        assert!(times.windows(81).all(|run| run[80] - run[0] >= Duration::from_secs(60)));
        assert!(times.windows(501).all(|run| run[500] - run[0] >= HOUR));
        assert!(now - start < HOUR * 3);
        assert!(!writes.is_ample(budget, now) && writes.is_ample(budget, now + HOUR));
        assert_eq!(writes.spend(Budget::Installation(2), now), Ok(()));
    }
}
