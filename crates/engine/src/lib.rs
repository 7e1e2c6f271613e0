//! Runs cases on a driver and gives their verdicts.
//!
//! Which element a step means, what it waits for and whether it has passed are decided here, the
//! same way on every platform.

mod attempt;
mod player;
mod schedule;
mod secrets;
mod settling;
mod variables;
mod view;

pub use schedule::{Observer, Runner};
pub use secrets::Secrets;
