//! The links in a text. Readers differ on where a link ends, so a doubtful one counts as going elsewhere.

use url::Host;

use crate::network::HostName;
use crate::text::is_unseen;

/// Bounds the work for each link. No host name comes near it.
const MAX_AUTHORITY_BYTES: usize = 1024;

/// The full stop, and the three others that a browser reads as one.
const DOTS: [char; 4] = ['.', '\u{3002}', '\u{ff0e}', '\u{ff61}'];

/// Whether every link in `text` goes to one of `hosts`.
pub(super) fn all_go_to(text: &str, hosts: &[HostName]) -> bool {
    let is_listed = |name: &str| {
        let Ok(host) = Host::parse(name.trim_end_matches(is_trimmed)) else { return false };
        let host = match &host {
            Host::Domain(name) => Host::Domain(name.as_str()),
            Host::Ipv4(address) => Host::Ipv4(*address),
            Host::Ipv6(address) => Host::Ipv6(*address),
        };
        hosts.iter().any(|listed| listed.admits(&host, &[]))
    };
    marked_links_pass(text, is_listed) && bare_links_pass(text, is_listed)
}

/// `scheme://host`, `//host`, and `https:host`, which a browser also follows.
fn marked_links_pass(text: &str, is_listed: impl Fn(&str) -> bool) -> bool {
    let mut rest = text;
    while let Some(at) = rest.find([':', '/']) {
        let (before, marked) = rest.split_at(at);
        let slashed = marked.strip_prefix(':').unwrap_or(marked);
        rest = slashed.trim_start_matches(['/', '\\']);
        let is_web = marked.starts_with(':') && (ends_with(before, "http") || ends_with(before, "https"));
        if !is_web && slashed.len() - rest.len() < 2 {
            continue;
        }
        let Some(authority) = authority(rest) else { return false };
        let end = match authority.find(']') {
            Some(at) if authority.starts_with('[') => at + 1,
            _ => name_length(authority),
        };
        // To a browser, `a.com!.b.com` is one name, which only these characters end.
        let tail = authority[end..].split(['<', '>', '[', ']', '|', '^']).next().unwrap_or_default();
        let goes_on = tail.split(DOTS).skip(1).any(|label| label.starts_with(is_name_char) && label != "_");
        if authority.contains(char::is_alphanumeric) && (goes_on || tail.contains('%') || !is_listed(&authority[..end]))
        {
            return false;
        }
    }
    true
}

/// `www.host` and `host.tld/path`.
fn bare_links_pass(text: &str, is_listed: impl Fn(&str) -> bool) -> bool {
    let (mut rest, mut in_link) = (text, false);
    while let Some(start) = rest.find(is_name_char) {
        let (gap, word) = rest.split_at(start);
        let (name, after) = word.split_at(name_length(word));
        rest = after;
        in_link &= matches!(gap, "/" | ":" | "/~" | "/@");
        let name = name.trim_start_matches(is_trimmed);
        // A dotted folder in a link's own path is not another link.
        let is_folder = in_link && gap != ":";
        if has_www(name) || (!is_folder && has_path(after) && has_top_level(name)) {
            if authority(word).is_none() || !is_listed(name) {
                return false;
            }
            in_link = true;
        }
    }
    true
}

/// What precedes the path, unless it could make a reader see another host than its first word.
fn authority(link: &str) -> Option<&str> {
    let near = &link[..link.ceil_char_boundary(MAX_AUTHORITY_BYTES)];
    let authority = near.split(|c: char| c.is_whitespace() || "/?#".contains(c)).next()?;
    (authority.len() < MAX_AUTHORITY_BYTES && !authority.contains(['@', '\\'])).then_some(authority)
}

fn has_www(name: &str) -> bool {
    let mut labels = name.trim_end_matches(is_trimmed).split(DOTS);
    labels.next_back();
    labels.any(|label| ends_with(label, "www"))
}

fn has_path(after: &str) -> bool {
    let port = after.strip_prefix(':').map(|port| port.trim_start_matches(|c: char| c.is_ascii_digit()));
    port.unwrap_or(after).starts_with('/')
}

fn has_top_level(name: &str) -> bool {
    let name = name.trim_end_matches(is_trimmed);
    let is_top_level = |label: &str| label.chars().filter(|c| c.is_alphabetic()).nth(1).is_some();
    name.rsplit_once(DOTS).is_some_and(|(_, last)| is_top_level(last)) || name.parse::<std::net::Ipv4Addr>().is_ok()
}

fn name_length(text: &str) -> usize {
    text.find(|c| !is_name_char(c)).unwrap_or(text.len())
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || c == '%' || is_trimmed(c) || (is_unseen(c) && !c.is_control() && !c.is_whitespace())
}

/// Punctuation and emphasis, when at either end of a name.
fn is_trimmed(c: char) -> bool {
    DOTS.contains(&c) || c == '-' || c == '_'
}

fn ends_with(text: &str, end: &str) -> bool {
    text.as_bytes()[text.len().saturating_sub(end.len())..].eq_ignore_ascii_case(end.as_bytes())
}
