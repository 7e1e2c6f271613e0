//! The decisions that are the same whoever asks: the server, `proofrun explain` or the Action.

mod decision;
mod rerun;
mod shortfall;
mod standing;

pub use decision::{Decision, ModelUse, Order, Reader, Rules};
pub use rerun::Rerun;
pub use shortfall::Shortfall;
pub use standing::{Record, Standing, Tally};
