//! Hosts in one spelling, so that the rule compares like with like.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// What `localhost` and the names under it stand for, whatever DNS says (RFC 6761).
pub(crate) const LOCALHOST: [IpAddr; 2] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

const LOCAL_DOMAINS: [&str; 5] = ["localhost", "localdomain", "local", "internal", "home.arpa"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Destination {
    pub(crate) host: Host,
    pub(crate) port: u16,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Host {
    Name(Name),
    /// Never IPv4 mapped into IPv6, which is only another spelling.
    Address(IpAddr),
}

/// A host name in lower-case ASCII, with no empty label and no final dot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Name(String);

impl Host {
    /// Reads a host as a browser does, so `0x7f.1` and `2130706433` are addresses.
    /// An IPv6 address may lack its brackets, as it does when Chromium sends one to a proxy.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if let Ok(address) = text.parse::<IpAddr>() {
            return Some(address.into());
        }
        match url::Host::parse(text.trim_end_matches('.')).ok()? {
            url::Host::Ipv4(address) => Some(IpAddr::V4(address).into()),
            url::Host::Ipv6(address) => Some(IpAddr::V6(address).into()),
            url::Host::Domain(name) => {
                name.split('.').all(is_label).then_some(Self::Name(Name(name)))
            }
        }
    }
}

fn is_label(label: &str) -> bool {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_';
    !label.is_empty() && label.bytes().all(is_allowed)
}

impl Host {
    pub(crate) fn is_loopback(&self) -> bool {
        match self {
            Self::Name(name) => name.is_localhost(),
            Self::Address(address) => address.is_loopback() || address.is_unspecified(),
        }
    }
}

impl From<IpAddr> for Host {
    fn from(address: IpAddr) -> Self {
        Self::Address(address.to_canonical())
    }
}

impl Name {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether this is a subdomain of `domain`, at any depth.
    pub(crate) fn is_under(&self, domain: &str) -> bool {
        self.0.strip_suffix(domain).is_some_and(|labels| labels.ends_with('.'))
    }

    pub(crate) fn is_localhost(&self) -> bool {
        self.is_within("localhost")
    }

    /// Whether the name has a meaning only inside some network.
    pub(crate) fn is_local(&self) -> bool {
        !self.0.contains('.') || LOCAL_DOMAINS.iter().any(|domain| self.is_within(domain))
    }

    fn is_within(&self, domain: &str) -> bool {
        self.0 == domain || self.is_under(domain)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name.as_str()),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}
