//! Which IP addresses a request may connect to.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

const fn v4(a: u8, b: u8, c: u8, length: u8) -> Ipv4Net {
    Ipv4Net::new_assert(Ipv4Addr::new(a, b, c, 0), length)
}

const fn v6(a: u16, b: u16, length: u8) -> Ipv6Net {
    Ipv6Net::new_assert(Ipv6Addr::new(a, b, 0, 0, 0, 0, 0, 0), length)
}

pub(super) const LOOPBACK: [IpNet; 2] =
    [IpNet::V4(v4(127, 0, 0, 8)), IpNet::V6(Ipv6Net::new_assert(Ipv6Addr::LOCALHOST, 128))];

/// The special-purpose ranges, multicast, and the address at which Azure serves a machine its own configuration.
const NOT_PUBLIC_V4: [Ipv4Net; 15] = [
    v4(0, 0, 0, 8),
    v4(10, 0, 0, 8),
    v4(100, 64, 0, 10),
    v4(127, 0, 0, 8),
    Ipv4Net::new_assert(Ipv4Addr::new(168, 63, 129, 16), 32),
    v4(169, 254, 0, 16),
    v4(172, 16, 0, 12),
    v4(192, 0, 0, 24),
    v4(192, 0, 2, 24),
    v4(192, 88, 99, 24),
    v4(192, 168, 0, 16),
    v4(198, 18, 0, 15),
    v4(198, 51, 100, 24),
    v4(203, 0, 113, 24),
    v4(224, 0, 0, 3),
];

const GLOBAL_UNICAST: Ipv6Net = v6(0x2000, 0, 3);

/// Within global unicast: protocol assignments, Teredo among them, and documentation.
const NOT_PUBLIC_V6: [Ipv6Net; 3] = [v6(0x2001, 0, 23), v6(0x2001, 0xdb8, 32), v6(0x3fff, 0, 20)];

const NAT64: Ipv6Net = v6(0x64, 0xff9b, 96);
const SIX_TO_FOUR: Ipv6Net = v6(0x2002, 0, 16);

/// Every public address, and the others that the contract names. Equal policies may share connections.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AddressPolicy {
    named: Vec<IpNet>,
}

impl AddressPolicy {
    pub(super) fn new(named: impl Iterator<Item = IpNet>) -> Self {
        let mut named: Vec<_> = named.collect();
        named.sort();
        named.dedup();
        Self { named }
    }

    /// Whether a connection to `ip` is allowed.
    pub fn admits(&self, ip: IpAddr) -> bool {
        is_reachable(ip, &self.named)
    }
}

pub(super) fn is_reachable(ip: IpAddr, named: &[IpNet]) -> bool {
    let ip = ip.to_canonical();
    is_public(ip) || named.iter().any(|range| range.contains(&ip))
}

fn is_public(ip: IpAddr) -> bool {
    let carried = |ip: Ipv6Addr, shift: u32| is_public(Ipv4Addr::from_bits((ip.to_bits() >> shift) as u32).into());
    match ip {
        IpAddr::V4(ip) => !NOT_PUBLIC_V4.iter().any(|range| range.contains(&ip)),
        IpAddr::V6(ip) if NAT64.contains(&ip) => carried(ip, 0),
        IpAddr::V6(ip) if SIX_TO_FOUR.contains(&ip) => carried(ip, 80),
        IpAddr::V6(ip) => GLOBAL_UNICAST.contains(&ip) && !NOT_PUBLIC_V6.iter().any(|range| range.contains(&ip)),
    }
}
