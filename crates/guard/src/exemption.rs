//! One entry in the operator's list of exempt targets.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::str::FromStr;

use ipnet::{IpNet, Ipv4Net};
use url::Url;

use crate::SETTING;
use crate::destination::{Host, Name};

/// An entry of a list that is no host, address or range.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{entry}` in {setting} {mistake}")]
pub struct InvalidExemption {
    setting: &'static str,
    entry: String,
    mistake: Mistake,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Mistake {
    #[error("is a URL. Write only its host: `{0}`.")]
    Url(String),
    #[error("has a blank in it. Separate the entries with commas.")]
    Blank,
    #[error("is not a range. Write one like `10.0.0.0/8` or `fd00::/8`, with no port.")]
    Range,
    #[error(
        "has no valid port. Write a number from 1 to 65535, or leave the port out to allow any."
    )]
    Port,
    #[error("is not a valid wildcard. Write `*.` and a domain, like `*.corp.example`.")]
    Wildcard,
    #[error(
        "is not a host, an address or a range. Write one like `staging.internal`, \
         `localhost:3000`, `10.0.0.5` or `10.0.0.0/8`."
    )]
    Host,
}

#[derive(Clone, Debug)]
pub(crate) struct Exemption {
    pub(crate) hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug)]
pub(crate) enum Hosts {
    Name(Name),
    Under(Name),
    /// A single address is a range of one.
    Range(IpNet),
}

impl Exemption {
    pub(crate) fn applies_to_port(&self, port: u16) -> bool {
        self.port.is_none_or(|listed| listed == port)
    }
}

impl Hosts {
    pub(crate) fn contains(&self, host: &Host) -> bool {
        match (self, host) {
            (Self::Name(listed), Host::Name(name)) => listed == name,
            (Self::Under(domain), Host::Name(name)) => name.is_under(domain.as_str()),
            (Self::Range(range), Host::Address(address)) => range.contains(address),
            _ => false,
        }
    }
}

impl InvalidExemption {
    pub(crate) fn in_setting(self, setting: &'static str) -> Self {
        Self { setting, ..self }
    }
}

impl FromStr for Exemption {
    type Err = InvalidExemption;

    fn from_str(entry: &str) -> Result<Self, InvalidExemption> {
        parse_entry(entry).map_err(|mistake| InvalidExemption {
            setting: SETTING,
            entry: without_credentials(entry),
            mistake,
        })
    }
}

fn parse_entry(entry: &str) -> Result<Exemption, Mistake> {
    if entry.contains(char::is_whitespace) {
        return Err(Mistake::Blank);
    }
    if entry.contains("://") {
        return Err(pasted_url(entry));
    }
    if let Some((before_slash, _)) = entry.split_once('/') {
        return match entry.parse() {
            Ok(range) => Ok(Exemption { hosts: Hosts::Range(unmapped(range)), port: None }),
            Err(_) if before_slash.parse::<IpAddr>().is_ok() => Err(Mistake::Range),
            Err(_) => Err(pasted_url(&format!("https://{entry}"))),
        };
    }
    let (hosts, port) = split_port(entry);
    Ok(Exemption { hosts: parse_hosts(hosts)?, port: port.map(parse_port).transpose()? })
}

fn split_port(entry: &str) -> (&str, Option<&str>) {
    let is_only_ipv6 = entry.ends_with(']') || entry.parse::<Ipv6Addr>().is_ok();
    match entry.rsplit_once(':') {
        Some((host, port)) if !is_only_ipv6 => (host, Some(port)),
        _ => (entry, None),
    }
}

fn parse_port(text: &str) -> Result<u16, Mistake> {
    text.parse().ok().filter(|port| *port != 0).ok_or(Mistake::Port)
}

fn parse_hosts(text: &str) -> Result<Hosts, Mistake> {
    if text.contains('*') {
        return match text.strip_prefix("*.").and_then(Host::parse) {
            Some(Host::Name(domain)) => Ok(Hosts::Under(domain)),
            _ => Err(Mistake::Wildcard),
        };
    }
    // A browser reads `3000` and `10.0.0` as addresses, but in a setting they are slips.
    let is_plain_address = text.contains(':') || text.parse::<Ipv4Addr>().is_ok();
    match Host::parse(text) {
        Some(Host::Name(name)) => Ok(Hosts::Name(name)),
        Some(Host::Address(address)) if is_plain_address => Ok(Hosts::Range(address.into())),
        _ => Err(Mistake::Host),
    }
}

/// Mapped addresses are compared as IPv4, so a mapped range has to be IPv4 too.
fn unmapped(range: IpNet) -> IpNet {
    match (range.addr().to_canonical(), range.prefix_len().checked_sub(96)) {
        (IpAddr::V4(address), Some(prefix)) => {
            Ipv4Net::new(address, prefix).map_or(range, IpNet::V4)
        }
        _ => range,
    }
}

fn pasted_url(text: &str) -> Mistake {
    let Ok(url) = Url::parse(text) else {
        return Mistake::Host;
    };
    match (url.host_str(), url.port()) {
        (Some(host), Some(port)) => Mistake::Url(format!("{host}:{port}")),
        (Some(host), None) => Mistake::Url(host.to_owned()),
        (None, _) => Mistake::Host,
    }
}

/// The error is logged, and a pasted URL may hold a password.
fn without_credentials(entry: &str) -> String {
    match entry.rsplit_once('@') {
        Some((_, rest)) => format!("…@{rest}"),
        None => entry.to_owned(),
    }
}
