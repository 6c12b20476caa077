//! The host part of a pattern.

use std::fmt;

use ipnet::IpNet;
use url::Host;

use super::address::{LOOPBACK, is_reachable};
use super::literal_address;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum HostName {
    /// `*`
    Public,
    /// `*.example.com`, kept with its leading dot.
    Below(String),
    Exact(Host),
}

impl HostName {
    pub fn parse(text: &str) -> Option<Self> {
        if text == "*" {
            return Some(Self::Public);
        }
        let below = text.strip_prefix("*.");
        let name = below.unwrap_or(text);
        let is_label = |label: &str| {
            !label.is_empty() && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
        };
        match Host::parse(name.strip_suffix('.').unwrap_or(name)).ok()? {
            Host::Domain(name) if !name.split('.').all(is_label) => None,
            Host::Domain(name) if below.is_some() => Some(Self::Below(format!(".{name}"))),
            host => below.is_none().then_some(Self::Exact(host)),
        }
    }

    /// `networks` are the private ranges that count as public for this tool.
    pub fn admits(&self, host: &Host<&str>, networks: &[IpNet]) -> bool {
        match (self, host) {
            (Self::Exact(exact), host) => exact == host,
            (Self::Below(suffix), Host::Domain(name)) => name.len() > suffix.len() && name.ends_with(suffix),
            (Self::Below(_), _) => false,
            (Self::Public, Host::Domain(name)) => {
                !is_localhost(name) || LOOPBACK.iter().any(|ours| networks.iter().any(|range| overlap(range, ours)))
            }
            (Self::Public, host) => literal_address(host).is_some_and(|ip| is_reachable(ip, networks)),
        }
    }

    /// The addresses that this name opens although they may not be public.
    pub(super) fn spelled_addresses(&self) -> Vec<IpNet> {
        match self {
            Self::Exact(Host::Domain(name)) | Self::Below(name) if is_localhost(name) => LOOPBACK.into(),
            Self::Exact(host) => literal_address(host).map(|ip| ip.to_canonical().into()).into_iter().collect(),
            _ => Vec::new(),
        }
    }
}

impl fmt::Display for HostName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Public => f.write_str("*"),
            Self::Below(suffix) => write!(f, "*{suffix}"),
            Self::Exact(host) => host.fmt(f),
        }
    }
}

fn is_localhost(name: &str) -> bool {
    name.rsplit('.').next() == Some("localhost")
}

fn overlap(a: &IpNet, b: &IpNet) -> bool {
    a.contains(b) || b.contains(a)
}
