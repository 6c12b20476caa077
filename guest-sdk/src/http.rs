//! A small blocking HTTP client.
//!
//! The host judges each request against the contract, and does TLS, decompression, secrets and redirects.
//!
//! ```no_run
//! use remit_guest::http::Request;
//!
//! let response = Request::get("https://api.github.com/repos/acme/app").header("accept", "application/json").send()?;
//! let repository: remit_guest::serde_json::Value = response.json()?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#[cfg(target_family = "wasm")]
mod wasi;

use std::borrow::Cow;
use std::fmt;

use ::http::{HeaderName, HeaderValue, Method, Uri};
use serde::de::DeserializeOwned;

/// Headers that belong to the connection, or that would make a request differ from what the contract admitted.
const RESERVED_HEADERS: &[&str] = &[
    "connection",
    "content-length",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
    "x-http-method",
    "x-http-method-override",
    "x-method-override",
];

/// A request to be sent. Its parts are checked by [`send`](Self::send).
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: String,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
}

impl Request {
    /// A request for an absolute, percent-encoded `http` or `https` URL.
    pub fn new(method: &str, url: &str) -> Self {
        Self { method: method.to_ascii_uppercase(), url: url.to_owned(), headers: Vec::new(), body: Vec::new() }
    }

    /// A GET request.
    pub fn get(url: &str) -> Self {
        Self::new("GET", url)
    }

    /// A POST request.
    pub fn post(url: &str) -> Self {
        Self::new("POST", url)
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Sets the body.
    pub fn body(mut self, body: impl Into<Vec<u8>>) -> Self {
        self.body = body.into();
        self
    }

    /// Has the host follow the redirects that the contract admits. Any other comes back as the 3xx response.
    pub fn follow_redirects(self) -> Self {
        self.header("remit-redirect", "follow")
    }

    /// Sends the request and reads the whole response. Any status, 404 and 500 included, is `Ok`.
    pub fn send(self) -> Result<Response, Error> {
        let uri = self.check()?;
        #[cfg(target_family = "wasm")]
        return wasi::send(self, &uri);
        #[cfg(not(target_family = "wasm"))]
        Err(Error::Failed(format!("cannot request {uri}: HTTP works only inside Remit; test it with `host test`")))
    }

    fn check(&self) -> Result<Uri, Error> {
        let Self { method, url, .. } = self;
        let invalid = |message| Err(Error::Invalid(message));
        if Method::from_bytes(method.as_bytes()).is_err() {
            return invalid(format!("{method:?} is not an HTTP method; use one such as GET or POST"));
        }
        for (name, value) in &self.headers {
            if HeaderName::from_bytes(name.as_bytes()).is_err() {
                return invalid(format!("{name:?} is not a header name; use letters, digits and hyphens"));
            }
            if RESERVED_HEADERS.contains(&name.as_str()) {
                return invalid(format!("a tool cannot set the header `{name}`; leave it out"));
            }
            if HeaderValue::from_bytes(value.as_bytes()).is_err() {
                return invalid(format!("the header `{name}` holds a line break or control character; remove it"));
            }
        }
        match url.parse::<Uri>() {
            Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) => Ok(uri),
            Ok(_) => invalid(format!("{url:?} does not start with https:// or http://")),
            Err(error) => invalid(format!("{url:?} is not a URL ({error}); give an absolute, percent-encoded one")),
        }
    }
}

/// A complete response.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Response {
    /// The URL that answered, after any redirects that were followed.
    pub url: String,
    /// The status code.
    pub status: u16,
    /// The headers, with lower-case names. A name may repeat.
    pub headers: Vec<(String, String)>,
    /// The body, already decompressed.
    pub body: Vec<u8>,
}

impl Response {
    /// The first header of that name, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// The body as UTF-8, with U+FFFD for what is not.
    pub fn text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.body)
    }

    /// The body, parsed as JSON.
    pub fn json<T: DeserializeOwned>(&self) -> serde_json::Result<T> {
        serde_json::from_slice(&self.body)
    }
}

/// Why there is no response. A request outside the contract is not among these: the host stops the tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    /// The request is malformed, and was not sent.
    Invalid(String),
    /// The exchange did not finish. The server may have acted on the request.
    Failed(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Invalid(message) | Self::Failed(message)) = self;
        f.write_str(message)
    }
}

impl std::error::Error for Error {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_malformed_request_names_its_fault() {
        let get = || Request::get("https://example.com/");
        for (request, fault) in [
            (get().header("Host", "example.org"), "cannot set the header `host`"),
            (get().header("X-HTTP-Method-Override", "DELETE"), "cannot set"),
            (get().header("x-note", "a\r\nb: c"), "line break"),
            (get().header("a b", "c"), "not a header name"),
            (Request::new("G T", "https://example.com/"), "not an HTTP method"),
            (Request::get("ftp://example.com/"), "https://"),
            (Request::get("https://example.com/a b"), "percent-encoded"),
        ] {
            assert!(matches!(request.send(), Err(Error::Invalid(message)) if message.contains(fault)), "{fault}");
        }
    }

    #[test]
    fn nothing_is_sent_natively() {
        let error = Request::get("https://example.com/").header("x-name", "Zoë").send().unwrap_err();
        assert!(matches!(error, Error::Failed(message) if message.contains("only inside Remit")));
    }
}
