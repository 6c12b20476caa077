//! Dotted names, through which lists are transparent.

use serde_json::Value;

use crate::Args;

/// The deepest nesting of arguments, and so the most parts in a dotted name.
pub(crate) const MAX_DEPTH: usize = 64;

/// What a dotted name selects.
#[derive(Debug, Default)]
pub(crate) struct Selection<'a> {
    /// No null and no list.
    pub values: Vec<&'a Value>,
    /// Whether the name is absent anywhere: from one element of a list, say.
    pub has_gap: bool,
}

impl<'a> Selection<'a> {
    pub fn of_args(args: &'a Args, name: &str) -> Self {
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        Self::of(args.get(first).unwrap_or(&Value::Null), rest)
    }

    /// The empty name selects `value` itself.
    pub fn of(value: &'a Value, name: &str) -> Self {
        let mut selection = Self::default();
        selection.gather(value, name);
        selection.has_gap |= selection.values.is_empty();
        selection
    }

    fn gather(&mut self, value: &'a Value, name: &str) {
        match value {
            Value::Array(items) if !items.iter().all(Value::is_null) => {
                items.iter().filter(|item| !item.is_null()).for_each(|item| self.gather(item, name));
            }
            Value::Null | Value::Array(_) => self.has_gap = true,
            _ if name.is_empty() => self.values.push(value),
            _ => {
                let (first, rest) = name.split_once('.').unwrap_or((name, ""));
                self.gather(&value[first], rest);
            }
        }
    }
}

pub(crate) fn is_dotted_name(name: &str) -> bool {
    name.split('.').enumerate().all(|(depth, part)| depth < MAX_DEPTH && !part.is_empty())
}
