//! The bundled `fetch`.

mod body;
mod markdown;
mod page;

use std::collections::BTreeMap;

use remit_guest::http::{Request, Response};
use remit_guest::{Cursor, Method, Url, schema, tool};

use crate::body::Body;

const MAX_HEADER_BYTES: usize = 4 * 1024;

#[schema]
#[derive(Debug)]
struct Fetched {
    /// The HTTP status. An error status is reported here, and does not fail the call.
    status: u16,
    /// The URL that answered, after any redirects.
    url: String,
    /// The response's headers, with lower-case names.
    headers: BTreeMap<String, String>,
    /// The body as text. HTML is converted to Markdown.
    body: String,
    /// Present if the body goes on. Pass it as `cursor` to get the next page.
    cursor: Option<String>,
    /// What was left out or not followed, and why.
    note: Option<String>,
}

/// Requests a URL and gives the body as text, with HTML converted to Markdown, up to 64 KiB at a time.
/// If the output has a `cursor`, the body goes on: call again with it.
#[tool(effect = read, needs(http))]
fn fetch(
    /// An absolute http or https URL.
    url: Url,
    /// The HTTP method; GET by default.
    method: Option<Method>,
    /// Request headers, by name.
    headers: Option<BTreeMap<String, String>>,
    /// The request's body.
    body: Option<String>,
    /// The `cursor` of the previous page. GET only.
    cursor: Option<String>,
) -> Result<Fetched, String> {
    let method = method.as_deref().unwrap_or("GET").to_ascii_uppercase();
    if cursor.is_some() && method != "GET" {
        return Err(format!("`cursor` works only with GET, since it would send the {method} request again"));
    }
    if body.as_ref().is_some_and(|body| !body.is_empty()) && matches!(method.as_str(), "GET" | "HEAD") {
        return Err(format!("a {method} request has no body; set `method`, or leave `body` out"));
    }
    let cursor = cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let url = url::Url::parse(&url)
        .map_err(|error| format!("{:?} is not a URL ({error}); give one that starts with https://", url.as_str()))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("the URL holds a user name or password; remove it, as the contract supplies credentials".to_owned());
    }

    let headers = headers.unwrap_or_default();
    let mut request = Request::new(&method, &url[..url::Position::AfterQuery]).follow_redirects();
    // Some APIs, GitHub's among them, refuse a request that names no client.
    if !headers.keys().any(|name| name.eq_ignore_ascii_case("user-agent")) {
        request = request.header("user-agent", concat!("remit-fetch/", env!("CARGO_PKG_VERSION")));
    }
    // The host negotiates compression, so that it can undo it.
    for (name, value) in headers.iter().filter(|(name, _)| !name.eq_ignore_ascii_case("accept-encoding")) {
        request = request.header(name, value);
    }
    let response = request.body(body.unwrap_or_default()).send().map_err(|error| error.to_string())?;
    present(response, cursor, method == "GET")
}

/// One page of a response. Only a `repeatable` request gets a cursor.
fn present(response: Response, cursor: Option<Cursor>, repeatable: bool) -> Result<Fetched, String> {
    let mut notes = Vec::new();
    if let (300..400, Some(location)) = (response.status, response.header("location")) {
        let target = url::Url::parse(&response.url).and_then(|url| url.join(location));
        let target = target.map_or_else(|_| location.to_owned(), String::from);
        notes.push(format!("the redirect to {} was not followed; the contract may not allow it", clipped(&target)));
    }
    let text = match body::read(&response) {
        Body::Text(text) => text,
        Body::Binary(description) => {
            notes.push(description);
            String::new()
        }
    };
    let (page, mut next) = page::cut(&text, cursor)?;
    if !repeatable && next.take().is_some() {
        notes.push(format!("the body was cut after {} of {} bytes; only GET can be paged", page.len(), text.len()));
    }

    let mut headers = BTreeMap::<String, String>::new();
    for (name, value) in response.headers {
        headers.entry(name).and_modify(|joined| joined.extend([", ", &value])).or_insert(value);
    }
    headers.values_mut().for_each(|value| *value = clipped(value));
    Ok(Fetched {
        status: response.status,
        url: response.url,
        headers,
        body: page.to_owned(),
        cursor: next.map(|next| next.to_string()),
        note: (!notes.is_empty()).then(|| notes.join("; ")),
    })
}

fn clipped(value: &str) -> String {
    let kept = &value[..value.floor_char_boundary(MAX_HEADER_BYTES)];
    format!("{kept}{}", if kept.len() < value.len() { "…" } else { "" })
}

remit_guest::export!(fetch);

#[cfg(test)]
mod tests {
    use remit_guest::Tool;
    use remit_guest::serde_json::json;

    use super::*;

    pub fn response(status: u16, headers: &[(&str, &str)], body: impl Into<Vec<u8>>) -> Response {
        let headers = headers.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect();
        Response { url: "https://example.com/docs/page".into(), status, headers, body: body.into() }
    }

    #[test]
    fn bad_arguments_are_refused_before_anything_is_sent() {
        let url = "https://example.com/";
        for (args, fault) in [
            (json!({"url": "example.com"}), "starts with https://"),
            (json!({"url": "https://me:pw@example.com/"}), "user name"),
            (json!({"url": url, "method": "post", "cursor": "1-0"}), "only with GET"),
            (json!({"url": url, "cursor": "next"}), "pass it unchanged"),
            (json!({"url": url, "body": "x"}), "has no body"),
            (json!({"url": url, "headers": {"Host": "a"}}), "cannot set the header `host`"),
            (json!({"url": url, "headers": {"a": "b\r\nc: d"}}), "line break"),
        ] {
            assert!(fetch::call(&args.to_string()).unwrap_err().contains(fault), "{fault}");
        }
    }

    #[test]
    fn a_redirect_that_came_back_names_its_target() {
        let headers = [("location", "../new"), ("vary", "a"), ("vary", "b")];
        let fetched = present(response(302, &headers, ""), None, true).unwrap();
        assert_eq!((fetched.status, fetched.headers["vary"].as_str()), (302, "a, b"));
        assert!(fetched.note.unwrap().contains("https://example.com/new was not followed"));
    }

    #[test]
    fn a_long_answer_to_a_post_is_cut_without_a_cursor() {
        let fetched = present(response(200, &[], "x".repeat(100_000)), None, false).unwrap();
        assert!(fetched.cursor.is_none() && fetched.note.unwrap().contains("65536 of 100000"));
    }
}
