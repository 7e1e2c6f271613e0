//! Who is asking and what they may reach, and which installations a workspace has.

mod call_rate;
mod caller;
pub(crate) mod installations;
pub(crate) mod manifest;
mod roles;
mod sessions;

pub(crate) use call_rate::CallRate;
pub(crate) use caller::{Actor, Caller, Warrant};
pub(crate) use roles::{Membership, Role, Scope};
pub(crate) use sessions::{
    SignedIn, enter_by_setup_link, enter_with_github, issue_setup_link, look_again, memberships_of,
    person_of, resume,
};
