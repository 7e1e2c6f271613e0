//! Failures that a test asks for.

use super::rate_limit;
use super::reply::{Outcome, Reply};
use super::request::Request;
use crate::state::State;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The call does nothing and gets this status.
    Status(u16),
    /// The call does nothing and gets the 403 of a secondary rate limit.
    RateLimited { retry_after_seconds: u64 },
    /// The write lands but the reply is this error, as when GitHub gives up after ten seconds.
    StatusAfterWrite(u16),
}

#[derive(Default)]
pub(crate) struct Faults(Vec<Queued>);

struct Queued {
    method: String,
    path_suffix: String,
    fault: Fault,
}

impl Faults {
    pub(crate) fn queue(&mut self, method: &str, path_suffix: &str, fault: Fault) {
        self.0.push(Queued {
            method: method.to_uppercase(),
            path_suffix: path_suffix.into(),
            fault,
        });
    }

    fn take(&mut self, request: &Request) -> Option<Fault> {
        let position = self.0.iter().position(|queued| {
            queued.method == request.method.as_str() && request.path.ends_with(&queued.path_suffix)
        })?;
        Some(self.0.remove(position).fault)
    }
}

/// Runs `handle`, under the first fault that is queued for this request.
pub(super) fn inject(
    state: &mut State,
    request: &Request,
    handle: impl FnOnce(&mut State) -> Outcome,
) -> Outcome {
    let failure = |status| Reply::error(status, "The stand-in was told to fail this call");
    match state.faults.take(request) {
        None => handle(state),
        Some(Fault::Status(status)) => Err(failure(status)),
        Some(Fault::RateLimited { retry_after_seconds }) => {
            Err(rate_limit::refusal(retry_after_seconds))
        }
        Some(Fault::StatusAfterWrite(status)) => Err(handle(state)?.masked_by(failure(status))),
    }
}
