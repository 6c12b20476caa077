//! Hides the values of secrets wherever they turn up.

use regex::bytes::{Regex, RegexBuilder};
use serde_json::Value;

const MASK: &str = "[secret]";

/// Finds secrets in any letter case, with any of their signs escaped as JSON, HTML or URLs do.
#[derive(Default)]
pub struct Mask(Option<Regex>);

impl Mask {
    /// A mask for these values.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, regex::Error> {
        let mut secrets: Vec<_> = secrets.into_iter().filter(|secret| !secret.is_empty()).collect();
        // The first that matches wins, and one secret may start with another.
        secrets.sort_by_key(|secret| (std::cmp::Reverse(secret.len()), *secret));
        secrets.dedup();
        let patterns: Vec<String> = secrets.iter().map(|secret| secret.chars().map(spellings).collect()).collect();
        let build = || {
            RegexBuilder::new(&patterns.join("|")).unicode(false).case_insensitive(true).size_limit(64 << 20).build()
        };
        (!secrets.is_empty()).then(build).transpose().map(Self)
    }

    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// `None` if `bytes` hold no secret.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let finder = self.0.as_ref().filter(|finder| finder.is_match(bytes))?;
        Some(finder.replace_all(bytes, MASK.as_bytes()).into_owned())
    }

    /// Masks `text` in place.
    pub fn text(&self, text: &mut String) {
        if let Some(masked) = self.bytes(text.as_bytes()) {
            *text = String::from_utf8_lossy(&masked).into_owned();
        }
    }

    /// Masks every key and scalar of `value` in place.
    pub fn json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Number(number) if self.bytes(number.to_string().as_bytes()).is_some() => *value = MASK.into(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                for (mut key, mut field) in std::mem::take(fields) {
                    self.text(&mut key);
                    self.json(&mut field);
                    fields.insert(key, field);
                }
            }
            _ => {}
        }
    }
}

/// A pattern for one character. Encoders differ in which signs they escape, but leave letters and digits alone.
fn spellings(letter: char) -> String {
    if letter.is_ascii_alphanumeric() {
        return letter.into();
    }
    let bytes = |prefix: &str| letter.to_string().bytes().map(|byte| format!("{prefix}{byte:02x}")).collect::<String>();
    let json: String = letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!(r"\\u{unit:04x}")).collect();
    let (plain, url, code) = (bytes(r"\x"), bytes("%"), u32::from(letter));
    let named = match letter {
        '&' => "&amp;|",
        '<' => "&lt;|",
        '>' => "&gt;|",
        '"' => "&quot;|",
        '\'' => "&apos;|",
        ' ' => r"\+|",
        '\t' => r"\\t|",
        _ => "",
    };
    format!(r"(?:{named}{json}|{url}|&#0*{code};|&#x0*{code:x};|\\?{plain})")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sign_may_be_escaped_in_its_own_way() {
        let mask = Mask::new(["a+b", "a+b/c=é&"]).unwrap();
        for spelled in ["a+b/c=é&", r"a\u002Bb\/c\u003d\u00e9\u0026", "a%2bb/c%3D%C3%A9%26", "A&#43;b&#x2F;c=é&amp;"]
        {
            assert_eq!(mask.bytes(format!("<{spelled}>").as_bytes()).unwrap(), b"<[secret]>", "{spelled}");
        }
        assert_eq!(mask.bytes(b"a b"), None);
    }
}
