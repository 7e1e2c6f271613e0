//! Which addresses a server may reach: public HTTPS, plus whatever its operator exempts.
//!
//! The rule binds twice. [`AddressRule::vet`] judges a URL as it is written, so that a bad target
//! is refused before anything runs. The [`Proxy`] judges every connection that a browser makes by
//! the address it would really go to, which covers DNS, redirects and all that a page requests.

mod address;
mod destination;
mod exemption;
mod proxy;
mod refusal;
mod rule;

pub use exemption::InvalidExemption;
pub use proxy::{Dialling, Duplex, Exit, Inside, Proxy};
pub use refusal::Refusal;
pub use rule::{AddressRule, VettedUrl};

/// The setting that holds the exemptions, which every cure names.
const SETTING: &str = "PROOFRUN_ALLOW_TARGETS";
const SANDBOX_SETTING: &str = "PROOFRUN_SANDBOX_HOSTS";
