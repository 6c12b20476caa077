//! Hides the values of secrets wherever they turn up.

use aho_corasick::{AhoCorasick, MatchKind};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

const MASK: &str = "[secret]";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// Finds secrets as they are, and as JSON, HTML and URLs spell them, in any letter case.
#[derive(Default)]
pub struct Mask(Option<AhoCorasick>);

impl Mask {
    /// A mask for these values.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, aho_corasick::BuildError> {
        let spellings: Vec<_> = secrets.into_iter().filter(|secret| !secret.is_empty()).flat_map(spellings).collect();
        let mut builder = AhoCorasick::builder();
        builder.match_kind(MatchKind::LeftmostLongest).ascii_case_insensitive(true);
        (!spellings.is_empty()).then(|| builder.build(spellings)).transpose().map(Self)
    }

    /// Whether there is nothing to hide.
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// `None` if `bytes` hold no secret.
    pub(crate) fn bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let finder = self.0.as_ref().filter(|finder| finder.is_match(bytes))?;
        Some(finder.replace_all_bytes(bytes, &vec![MASK; finder.patterns_len()]))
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

fn spellings(secret: &str) -> [String; 6] {
    let quoted = Value::from(secret).to_string();
    let json = &quoted[1..quoted.len() - 1];
    let html = secret.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;");
    let url = utf8_percent_encode(secret, RESERVED).to_string();
    [secret.into(), json.into(), json.replace('/', "\\/"), html, url.replace("%2F", "/"), url]
}
