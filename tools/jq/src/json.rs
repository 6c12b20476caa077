//! jaq's values as strict JSON of bounded size. Its own writer has no bound, and a wider syntax.

use jaq_json::{Num, Val};
use remit_guest::serde_json::Value;

/// JSON parsers commonly stop at 128 levels, and the answer adds a few around each result.
const MAX_DEPTH: usize = 100;
const MAX_MESSAGE_BYTES: usize = 600;

/// Why a value was not written in full.
pub enum Stop {
    Full,
    NotJson(&'static str),
}

/// JSON text that stops growing once it has passed `room` bytes.
pub struct Bounded {
    pub text: String,
    room: usize,
}

impl Bounded {
    pub fn new(room: usize) -> Self {
        Self { text: String::new(), room }
    }

    pub fn value(&mut self, value: &Val) -> Result<(), Stop> {
        self.nested(value, 0)
    }

    fn nested(&mut self, value: &Val, depth: usize) -> Result<(), Stop> {
        if depth > MAX_DEPTH {
            return Err(Stop::NotJson("it is nested over 100 levels deep; flatten it, or end with `tojson`"));
        }
        match value {
            Val::Null | Val::Bool(_) => self.push(&value.to_string()),
            Val::Num(number) => self.number(number),
            Val::TStr(bytes) | Val::BStr(bytes) => {
                let text = String::from_utf8_lossy(&bytes[..bytes.len().min(self.room)]);
                self.push(&Value::from(text).to_string())
            }
            Val::Arr(items) => {
                self.push("[")?;
                for (index, item) in items.iter().enumerate() {
                    self.push(if index > 0 { "," } else { "" })?;
                    self.nested(item, depth + 1)?;
                }
                self.push("]")
            }
            Val::Obj(members) => {
                self.push("{")?;
                for (index, (key, member)) in members.iter().enumerate() {
                    if !matches!(key, Val::TStr(_) | Val::BStr(_)) {
                        return Err(Stop::NotJson("an object has a key that is no string; convert it with `tostring`"));
                    }
                    self.push(if index > 0 { "," } else { "" })?;
                    self.nested(key, depth)?;
                    self.push(":")?;
                    self.nested(member, depth + 1)?;
                }
                self.push("}")
            }
        }
    }

    /// Jaq divides by zero where jq fails, so what comes of that must not pass for a number or for null.
    fn number(&mut self, number: &Num) -> Result<(), Stop> {
        let text = number.to_string();
        match text.parse::<f64>() {
            Ok(float) if !float.is_finite() && !matches!(number, Num::BigInt(_)) => {
                Err(Stop::NotJson("a number is infinite or NaN; check for a division by zero"))
            }
            _ => self.push(&text),
        }
    }

    fn push(&mut self, text: &str) -> Result<(), Stop> {
        self.text.push_str(text);
        if self.text.len() > self.room { Err(Stop::Full) } else { Ok(()) }
    }
}

/// A message without its middle. jaq quotes the whole value at fault, and gives the cause before and after it.
pub fn abridged(message: &str) -> String {
    if message.len() <= MAX_MESSAGE_BYTES {
        return message.to_owned();
    }
    let head = message.floor_char_boundary(MAX_MESSAGE_BYTES / 2);
    let tail = message.ceil_char_boundary(message.len() - MAX_MESSAGE_BYTES / 2);
    format!("{} … {}", &message[..head], &message[tail..])
}
