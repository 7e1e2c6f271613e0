//! The decisions that are the same whoever asks: the server, `proofrun explain` or the Action.

mod attribution;
mod confirmation;
mod decision;
mod inquest;
mod rerun;
mod review;
mod shortfall;
mod standing;
mod substance;

pub use attribution::{ON_PRODUCTION, attribute, attribute_new, leave_unattributed};
pub use decision::{Decision, ModelUse, Order, Reader, Rules};
pub use inquest::Inquest;
pub use proofrun_agent::Model;
pub use rerun::Rerun;
pub use review::{Reviewer, evidence_of};
pub use shortfall::Shortfall;
pub use standing::{Record, Standing, Tally};
pub use substance::has_substance;
