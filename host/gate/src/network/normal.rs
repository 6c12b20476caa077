//! One spelling for each URL, and none for a URL that two parsers could read differently.

use std::borrow::Cow;

use url::Url;

const MAX_URL_BYTES: usize = 64 << 10;

/// Why no pattern admits a URL. Each reads on from "which".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum BadUrl {
    #[error("is not a URL of up to 64 KiB that starts with https:// or http://")]
    Malformed,
    #[error("is neither https nor http")]
    Scheme,
    #[error("holds a user name, a backslash or a control character")]
    Ambiguous,
}

/// `text`, read as https if it has no scheme.
pub(crate) fn with_scheme(text: &str) -> Cow<'_, str> {
    if split_scheme(text).is_some() { text.into() } else { format!("https://{text}").into() }
}

pub(super) fn split_scheme(text: &str) -> Option<(&str, &str)> {
    text.split_once("://").filter(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c)))
}

pub(crate) fn normalised(text: &str) -> Result<Url, BadUrl> {
    let (scheme, rest) = split_scheme(text).filter(|_| text.len() <= MAX_URL_BYTES).ok_or(BadUrl::Malformed)?;
    if !scheme.eq_ignore_ascii_case("https") && !scheme.eq_ignore_ascii_case("http") {
        return Err(BadUrl::Scheme);
    }
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    if authority.contains('@') || rest.contains(|c: char| c == '\\' || c.is_control()) {
        return Err(BadUrl::Ambiguous);
    }
    let mut url = Url::parse(text).ok().filter(|_| !authority.is_empty()).ok_or(BadUrl::Malformed)?;
    if let Some(name) = url.domain().and_then(|name| name.strip_suffix('.')).map(str::to_owned) {
        url.set_host(Some(&name)).map_err(|_| BadUrl::Malformed)?;
    }
    if url.domain().is_some_and(|name| name.split('.').any(str::is_empty)) {
        return Err(BadUrl::Malformed);
    }
    if url.path().contains('%') {
        url.set_path(&normal_escapes(url.path()));
    }
    url.set_fragment(None);
    Ok(url)
}

/// Decodes unreserved characters, as a server will. A stray `%` is escaped, so decoding cannot make a new escape.
fn normal_escapes(path: &str) -> String {
    let mut pieces = path.split('%');
    let mut normal = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let mut byte = [0];
        match piece.split_at_checked(2).filter(|(digits, _)| hex::decode_to_slice(digits, &mut byte).is_ok()) {
            Some((_, rest)) if byte[0].is_ascii_alphanumeric() || b"-._~".contains(&byte[0]) => {
                normal.push(byte[0].into());
                normal.push_str(rest);
            }
            Some((digits, rest)) => normal.extend(["%", &digits.to_ascii_uppercase(), rest]),
            None => normal.extend(["%25", piece]),
        }
    }
    normal
}
