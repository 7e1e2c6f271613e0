//! The words for each way in which the rule says no.

use crate::address::NonPublic;
use crate::destination::Destination;
use crate::{SANDBOX_SETTING, SETTING};

/// Why an address may not be reached, and the cure.
///
/// It holds nothing of a URL but its host and port, and never what a name resolved to, so it is
/// safe to show in public.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(transparent)]
pub struct Refusal(#[from] Cause);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Cause {
    // The scheme is left out because `user:password@host` parses with the user as its scheme.
    #[error(
        "The address is not a web address. Start it with `https://`, or with `http://` if \
         {SETTING} lists its host."
    )]
    Scheme,
    #[error(
        "The address holds a user name or password, which is refused even for a host that \
         {SETTING} lists. Remove the part before the `@`."
    )]
    Credentials,
    #[error("The address has no valid host name. Name a public host, or one that {SETTING} lists.")]
    InvalidHost,
    #[error(
        "`{host}` is not a public host name. To reach it, add `{0}` to {SETTING} on the server.",
        host = .0.host
    )]
    LocalName(Destination),
    #[error(
        "`{host}` is a {1} address, not a public one. To reach it, add `{0}` to {SETTING} on the \
         server.",
        host = .0.host
    )]
    Address(Destination, NonPublic),
    #[error(
        "`{host}` resolves to a {1} address, not a public one. To reach it, add `{0}` to \
         {SETTING} on the server.",
        host = .0.host
    )]
    ResolvedAddress(Destination, NonPublic),
    #[error(
        "`{host}` may be reached only over HTTPS, not plain HTTP. Use `https://`, or add `{0}` to \
         {SETTING} on the server.",
        host = .0.host
    )]
    PlainHttp(Destination),
    #[error(
        "`{0}` is out of a sandbox's reach, which is {1}. To let it through, add it to \
         {SANDBOX_SETTING} on the server."
    )]
    OutOfSandbox(Destination, &'static str),
}
