//! How many calls one key or one sign-in may make, so that a script in a loop cannot starve the others.

use std::collections::HashMap;
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use crate::api::Problem;

const MINUTE: Duration = Duration::from_secs(60);

pub(crate) struct CallRate {
    most: Option<NonZeroU32>,
    /// Only for callers that are known, so that a stranger cannot fill it.
    minutes: Mutex<HashMap<String, Minute>>,
}

/// It begins with a caller's first call.
struct Minute {
    end: Instant,
    calls: u32,
}

impl CallRate {
    pub(crate) fn new(most_in_a_minute: Option<NonZeroU32>) -> Self {
        Self { most: most_in_a_minute, minutes: Mutex::default() }
    }

    /// `caller` is the hash of a key or of a session.
    pub(crate) fn admit(&self, caller: &str) -> Result<(), Problem> {
        self.admit_at(caller, Instant::now())
    }

    fn admit_at(&self, caller: &str, now: Instant) -> Result<(), Problem> {
        let Some(most) = self.most else { return Ok(()) };
        let mut minutes = self.minutes.lock().unwrap_or_else(PoisonError::into_inner);
        if minutes.get(caller).is_none_or(|it| it.end <= now) {
            minutes.retain(|_, it| it.end > now);
        }
        let minute =
            minutes.entry(caller.to_owned()).or_insert(Minute { end: now + MINUTE, calls: 0 });
        if minute.calls < most.get() {
            minute.calls += 1;
            return Ok(());
        }
        let seconds = (minute.end - now).as_secs_f64().ceil() as u64;
        let error = format!(
            "A key or a sign-in has {most} calls a minute (PROOFRUN_MAX_CALLS), so nothing was done. Try again in {seconds} s."
        );
        Err(Problem {
            retry_after: Some(seconds),
            ..Problem::new(StatusCode::TOO_MANY_REQUESTS, error)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_has_its_calls_back_after_its_minute_and_is_then_forgotten() {
        let (rate, start) = (CallRate::new(NonZeroU32::new(2)), Instant::now());
        let wait = |caller, milliseconds| {
            let now = start + Duration::from_millis(milliseconds);
            rate.admit_at(caller, now).err().and_then(|it| it.retry_after)
        };
        assert_eq!([wait("a", 0), wait("a", 10), wait("b", 20)], [None; 3]);
        assert_eq!([wait("a", 500), wait("a", 59_999)], [Some(60), Some(1)]);
        assert_eq!([wait("a", 60_000), wait("a", 60_001)], [None; 2]);
        assert_eq!(wait("a", 61_000), Some(59));
        assert_eq!(wait("c", 200_000), None);
        assert_eq!(rate.minutes.lock().unwrap().len(), 1);
    }
}
