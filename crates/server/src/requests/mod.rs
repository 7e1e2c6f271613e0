//! The way of one comment: decide what it asks for, execute the runs, publish the answer.

mod assets;
mod decide;
mod execute;
mod pages;
mod publish;
mod sources;

pub(crate) use decide::{decide, leave_undecided};
pub(crate) use execute::{execute, leave_unexecuted};
pub(crate) use pages::routes;
pub(crate) use publish::publish;
pub(crate) use sources::Sources;
