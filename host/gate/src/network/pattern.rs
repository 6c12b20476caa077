//! `[METHODS ][scheme://]host[:port][/path-glob]`

use std::collections::BTreeSet;
use std::fmt;

use ipnet::IpNet;
use serde_json::Value;
use url::Url;

use super::HostName;
use super::normal::{normalised, split_scheme};
use crate::contract::read::{Parsed, problem, text};
use crate::text::quoted;
use crate::wildcard::path_fits;

const READING: [&str; 2] = ["GET", "HEAD"];

/// CONNECT opens a tunnel to anywhere, and the others echo a request's secrets.
const NEVER: [&str; 3] = ["CONNECT", "TRACE", "TRACK"];

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct HostPattern {
    pub(super) host: HostName,
    scheme: &'static str,
    port: u16,
    /// `None` is any path.
    path: Option<String>,
    methods: BTreeSet<String>,
}

impl HostPattern {
    pub fn read(value: &Value) -> Parsed<Self> {
        Self::parse(text(value)).map_err(|why| {
            problem(
                format!("{} is not a host pattern: {why}", quoted(text(value))),
                "write [METHODS ][scheme://]host[:port][/path-glob], such as \"GET,POST api.example.com/v1/**\"",
            )
        })
    }

    /// For a place where no method is judged.
    pub fn read_without_methods(value: &Value) -> Parsed<Self> {
        let pattern = Self::read(value)?;
        if text(value).trim().contains(' ') {
            return Err(problem("a method has no effect here", "remove it; methods belong in `hosts`"));
        }
        Ok(pattern)
    }

    /// A pattern for this request's host, if one can be written.
    pub(super) fn admitting(method: Option<&str>, url: &Url) -> Option<Self> {
        let method = method.filter(|method| !READING.contains(method)).unwrap_or_default();
        let pattern = Self::parse(&format!("{method} {}", url.origin().ascii_serialization())).ok();
        pattern.filter(|pattern| matches!(pattern.host, HostName::Exact(_)))
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let (methods, target) = text.trim().rsplit_once(' ').unwrap_or(("GET,HEAD", text.trim()));
        let methods: BTreeSet<_> =
            methods.split([',', '|', ' ']).filter(|m| !m.is_empty()).map(str::to_owned).collect();
        if methods.is_empty() || !methods.iter().all(|method| method.bytes().all(|byte| byte.is_ascii_uppercase())) {
            return Err("what comes before a space must be methods, in capitals");
        }
        if NEVER.iter().any(|never| methods.contains(*never)) {
            return Err("CONNECT, TRACE and TRACK cannot be granted");
        }
        let (scheme, rest) = split_scheme(target).unwrap_or(("https", target));
        let scheme = ["https", "http"].into_iter().find(|known| known.eq_ignore_ascii_case(scheme));
        let scheme = scheme.ok_or("the scheme must be https or http")?;
        if rest.contains(['?', '#']) {
            return Err("a query or fragment is never matched");
        }
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (host, port) = match authority.rsplit_once(':').filter(|_| !authority.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().filter(|port| *port > 0)),
            None => (authority, Some(default_port(scheme))),
        };
        Ok(Self {
            host: HostName::parse(host).ok_or("the host must be a name, an address ([::1] for IPv6), *.name or *")?,
            port: port.ok_or("the port must be a number from 1 to 65535")?,
            path: (!path.is_empty()).then(|| path_glob(path)).transpose()?.filter(|glob| glob != "/**"),
            scheme,
            methods,
        })
    }

    /// `url` is normalised. A `method` of `None` is any.
    pub fn admits(&self, method: Option<&str>, url: &Url, networks: &[IpNet]) -> bool {
        method.is_none_or(|method| self.methods.contains(method))
            && url.scheme() == self.scheme
            && url.port_or_known_default() == Some(self.port)
            && url.host().is_some_and(|host| self.host.admits(&host, networks))
            && self.path.as_ref().is_none_or(|glob| !hides_a_step(url.path()) && path_fits(glob, url.path()))
    }

    pub fn only_reads(&self) -> bool {
        self.methods.iter().all(|method| READING.contains(&method.as_str()))
    }

    /// The pattern without its methods.
    pub fn target(&self) -> String {
        let port = if self.port == default_port(self.scheme) { String::new() } else { format!(":{}", self.port) };
        format!("{}://{}{port}{}", self.scheme, self.host, self.path.as_deref().unwrap_or_default())
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", Vec::from_iter(self.methods.iter().map(String::as_str)).join(","), self.target())
    }
}

fn default_port(scheme: &str) -> u16 {
    if scheme == "http" { 80 } else { 443 }
}

/// Normalised as the paths that it will meet are.
fn path_glob(glob: &str) -> Result<String, &'static str> {
    let url = normalised(&format!("https://host{glob}")).map_err(|_| "the path holds a character that no URL may")?;
    if hides_a_step(url.path()) {
        return Err("a path pattern admits no %2f, %5c or `..;`");
    }
    if url.path().split('/').any(|segment| segment != "**" && segment.contains("**")) {
        return Err("`**` must be a whole segment of the path");
    }
    Ok(url.path().into())
}

/// Some servers decode a slash before they resolve `..`, and some read `..;` as `..`.
fn hides_a_step(path: &str) -> bool {
    ["%2F", "%5C", "/..;", "/..%3B"].iter().any(|step| path.contains(step))
}
