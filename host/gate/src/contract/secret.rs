//! A header that the host adds to a tool's requests.

use serde_json::Value;
use url::Url;

use super::read::{Parsed, field, path, problem, text};
use crate::network::HostPattern;
use crate::text::quoted;

/// Where a secret goes and where it is kept. The value itself never reaches this crate.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Secret {
    /// The header that carries it.
    pub header: String,
    /// Text that goes before it.
    pub prefix: String,
    /// Where the host finds it.
    pub from: SecretSource,
    pub(crate) to: HostPattern,
}

/// Where the host finds a secret.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SecretSource {
    /// In this environment variable.
    Env(String),
    /// In this file.
    File(String),
}

impl Secret {
    /// Whether a granted request for `url`, as [`NetworkScope::judge`](crate::NetworkScope::judge) returned it,
    /// carries the secret.
    pub fn applies_to(&self, url: &Url) -> bool {
        self.to.admits(None, url, &[])
    }

    pub(super) fn read(table: &Value) -> Parsed<Self> {
        let variable = |value: &Value| variable_name(text(value)).map(str::to_owned);
        let from = match (field(table, "env", variable)?, field(table, "file", path)?) {
            (Some(name), None) => SecretSource::Env(name),
            (None, Some(path)) => SecretSource::File(path),
            _ => return Err(problem("a secret is kept in one place", "give either env = \"NAME\" or file = \"PATH\"")),
        };
        let (header, prefix) = (text(&table["header"]), text(&table["prefix"]));
        let is_token = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
        let frames = ["host", "content-length", "transfer-encoding", "connection"].contains(&&*header.to_lowercase());
        if header.is_empty() || !header.chars().all(is_token) || frames {
            let message = format!("{} is not a header that can carry a secret", quoted(header));
            return Err(problem(message, "write a name such as \"Authorization\"").under("header"));
        }
        if !prefix.chars().all(|c| c == ' ' || c.is_ascii_graphic()) {
            return Err(problem("a header cannot hold this prefix", "use printable ASCII only").under("prefix"));
        }
        let to = HostPattern::read_without_methods(&table["to"]).map_err(|error| error.under("to"))?;
        Ok(Self { header: header.into(), prefix: prefix.into(), from, to })
    }
}

pub(super) fn variable_name(name: &str) -> Parsed<&str> {
    if name.is_empty() || name.starts_with('$') || name.contains(['=', '\0']) {
        let message = format!("{} is not the name of an environment variable", quoted(name));
        return Err(problem(message, "write the bare name, such as GITHUB_TOKEN"));
    }
    Ok(name)
}
