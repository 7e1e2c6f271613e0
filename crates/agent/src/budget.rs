//! What one turn may spend, and what it has spent.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::time::Instant;

use crate::model::Usage;

#[derive(Clone, Copy, Debug)]
pub struct Budget {
    /// Answers of the model.
    pub steps: usize,
    pub time: Duration,
    /// For its minutes and its tokens together.
    pub credits: f64,
    /// Credits for a million tokens read, and for a million written.
    pub prices: (f64, f64),
}

pub struct Meter {
    budget: Budget,
    started: Instant,
    /// With the number of steps.
    spent: Mutex<(usize, Usage)>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { steps: 40, time: Duration::from_secs(20 * 60), credits: 50.0, prices: (0.0, 0.0) }
    }
}

impl Meter {
    pub fn start(budget: Budget) -> Self {
        Self { budget, started: Instant::now(), spent: Mutex::default() }
    }

    pub fn usage(&self) -> Usage {
        self.spent().1
    }

    pub(crate) fn note(&self, usage: Usage) {
        let (steps, total) = &mut *self.spent();
        *steps += 1;
        *total += usage;
    }

    /// The error says which part of the budget is gone.
    pub(crate) fn steps_left(&self) -> Result<usize, String> {
        let (Budget { steps, credits, prices, .. }, (taken, usage)) = (self.budget, *self.spent());
        if usage.credits(prices) + self.started.elapsed().as_secs_f64() / 60.0 >= credits {
            return Err(format!("It reached its limit of {credits:.2} credits."));
        }
        steps
            .checked_sub(taken)
            .filter(|left| *left > 0)
            .ok_or_else(|| format!("It reached its limit of {steps} steps."))
    }

    pub(crate) async fn in_time<T>(
        &self,
        work: impl Future<Output = Result<T, String>>,
    ) -> Result<T, String> {
        let late = |_| format!("It reached its limit of {} seconds.", self.budget.time.as_secs());
        tokio::time::timeout_at(self.started + self.budget.time, work).await.map_err(late)?
    }

    /// For checking what the model has claimed, which may take half as long again. `None` past that.
    pub async fn in_overtime<T>(&self, work: impl Future<Output = T>) -> Option<T> {
        tokio::time::timeout_at(self.started + self.budget.time.mul_f64(1.5), work).await.ok()
    }

    fn spent(&self) -> MutexGuard<'_, (usize, Usage)> {
        self.spent.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
