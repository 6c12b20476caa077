//! A response's body as a model can read it.

use encoding_rs::{Encoding, UTF_8};
use mime::Mime;
use remit_guest::http::Response;

use crate::markdown;

/// The HTML standard requires a page to declare its encoding this early.
const META_BYTES: usize = 1024;

#[derive(Debug, PartialEq)]
pub enum Body {
    Text(String),
    /// A description in place of the bytes.
    Binary(String),
}

pub fn read(response: &Response) -> Body {
    let bytes = response.body.as_slice();
    let media = response.header("content-type").and_then(|value| value.parse::<Mime>().ok());
    let essence = media.as_ref().map_or("unknown type", Mime::essence_str);
    let html = matches!(essence, "text/html" | "application/xhtml+xml");
    let declared =
        media.as_ref().and_then(|media| Encoding::for_label(media.get_param("charset")?.as_str().as_bytes()));
    let encoding = declared.or_else(|| markdown::meta_charset(html.then(|| &bytes[..bytes.len().min(META_BYTES)])?));
    // `decode` lets a byte order mark overrule both.
    let (text, _, malformed) = encoding.unwrap_or(UTF_8).decode(bytes);

    let textual = html || essence.starts_with("text/") || essence.ends_with("json") || essence.ends_with("xml");
    if text.contains('\0') || (malformed && !textual) {
        Body::Binary(format!("the body is binary ({essence}, {} bytes) and is not shown", bytes.len()))
    } else if html {
        Body::Text(markdown::convert(&text, &response.url))
    } else {
        Body::Text(text.into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tests::response;

    fn body(content_type: &str, bytes: &[u8]) -> Body {
        read(&response(200, &[("content-type", content_type)], bytes))
    }

    #[test]
    fn the_charset_comes_from_the_mark_then_the_header_then_the_page() {
        for (content_type, bytes) in [
            ("text/plain", "café".as_bytes()),
            ("text/plain; charset=\"ISO-8859-1\"", b"caf\xe9"),
            ("text/plain; charset=latin1", b"\xff\xfec\0a\0f\0\xe9\0"),
            ("Text/HTML", b"<meta charset=windows-1252>caf\xe9"),
            ("text/html", b"<meta http-equiv=Content-Type content='text/html; charset=latin1'>caf\xe9"),
            ("text/html; charset=utf-8", "<meta charset=latin1>café".as_bytes()),
            ("application/octet-stream", "café".as_bytes()),
        ] {
            assert_eq!(body(content_type, bytes), Body::Text("café".into()), "{content_type}");
        }
    }

    #[test]
    fn binary_is_described() {
        let expected = "the body is binary (image/png, 4 bytes) and is not shown";
        assert_eq!(body("image/png", b"\x89PNG"), Body::Binary(expected.into()));
        assert_eq!(body("text/plain", b"caf\xe9"), Body::Text("caf\u{fffd}".into()));
    }
}
