//! Checks a document's keys and types, and says the same as a JSON Schema.

use serde_json::{Map, Value, json};

use super::keys::{CONTRACT, Key, Shape};
use super::read::{Parsed, each, members, problem};
use crate::scalar::shown;
use crate::text::{clipped, suggestion};

pub(super) fn check(document: &Value) -> Parsed<()> {
    Shape::Table(CONTRACT).check(document, &CONTRACT[1])
}

pub(super) fn json_schema() -> Value {
    let mut schema = json!({ "$schema": "http://json-schema.org/draft-07/schema#", "title": "Remit contract" });
    if let (Some(schema), Value::Object(table)) = (schema.as_object_mut(), Shape::Table(CONTRACT).json_schema()) {
        schema.extend(table);
    }
    schema
}

impl Shape {
    /// `key` is the nearest that encloses `value`, and lends its example.
    fn check(&self, value: &Value, key: &Key) -> Parsed<()> {
        let shape = match self {
            Self::Either(shapes) => shapes.iter().find(|shape| shape.admits(value)),
            shape => Some(shape).filter(|shape| shape.admits(value)),
        };
        match shape {
            None => Err(problem(format!("expected {}, found {}", self.words(), shown(value)), key.advice())),
            Some(Self::List(item)) => each(value, |value| item.check(value, key)).map(drop),
            Some(Self::Map(member)) => members(value, |_, value| member.check(value, key)).map(drop),
            Some(Self::Table(keys)) => check_table(keys, value, key),
            Some(_) => Ok(()),
        }
    }

    fn admits(&self, value: &Value) -> bool {
        match self {
            Self::Text => value.is_string(),
            Self::Flag => value.is_boolean(),
            Self::Count => value.as_i64().is_some_and(|count| count >= 0),
            Self::Number => value.is_number(),
            Self::Schema => value.is_object() || value.is_boolean(),
            Self::Choice(choices) => value.as_str().is_some_and(|text| choices.contains(&text)),
            Self::List(_) => value.is_array(),
            Self::Table(_) | Self::Map(_) => value.is_object(),
            Self::Either(shapes) => shapes.iter().any(|shape| shape.admits(value)),
        }
    }

    fn words(&self) -> String {
        match self {
            Self::Text => "text".into(),
            Self::Flag => "true or false".into(),
            Self::Count => "a whole number from 0 up".into(),
            Self::Number => "a number".into(),
            Self::Schema => "a JSON Schema".into(),
            Self::Choice(choices) => {
                choices.iter().map(|choice| format!("{choice:?}")).collect::<Vec<_>>().join(" or ")
            }
            Self::List(_) => "a list".into(),
            Self::Table(_) | Self::Map(_) => "a table".into(),
            Self::Either(shapes) => shapes.iter().map(Self::words).collect::<Vec<_>>().join(" or "),
        }
    }

    fn json_schema(&self) -> Value {
        match self {
            Self::Text => json!({ "type": "string" }),
            Self::Flag => json!({ "type": "boolean" }),
            Self::Count => json!({ "type": "integer", "minimum": 0 }),
            Self::Number => json!({ "type": "number" }),
            Self::Schema => json!({ "type": ["object", "boolean"] }),
            Self::Choice(choices) => json!({ "enum": choices }),
            Self::List(item) => json!({ "type": "array", "items": item.json_schema() }),
            Self::Map(member) => json!({ "type": "object", "additionalProperties": member.json_schema() }),
            Self::Either(shapes) => json!({ "anyOf": Value::from_iter(shapes.iter().map(Self::json_schema)) }),
            Self::Table(keys) => {
                let described = |key: &Key| {
                    let mut schema = key.shape.json_schema();
                    schema["description"] = key.about.into();
                    (key.name.to_owned(), schema)
                };
                json!({
                    "type": "object",
                    "additionalProperties": false,
                    "required": Value::from_iter(keys.iter().filter(|key| key.required).map(|key| key.name)),
                    "properties": Map::from_iter(keys.iter().map(described)),
                })
            }
        }
    }
}

impl Key {
    fn advice(&self) -> String {
        format!("write it like this: {} = {}", self.name, self.example)
    }
}

fn check_table(keys: &[Key], table: &Value, outer: &Key) -> Parsed<()> {
    for (name, value) in table.as_object().into_iter().flatten() {
        match keys.iter().find(|key| key.name == name) {
            Some(key) => key.shape.check(value, key),
            None => Err(problem(format!("unknown key `{}`", clipped(name)), unknown_key_fix(name, value, keys, outer))),
        }
        .map_err(|error| error.under(name))?;
    }
    match keys.iter().find(|key| key.required && table.get(key.name).is_none()) {
        Some(key) => Err(problem(format!("`{}` is missing", key.name), key.advice())),
        None => Ok(()),
    }
}

fn unknown_key_fix(name: &str, value: &Value, keys: &[Key], outer: &Key) -> String {
    if outer.name == "args" && (value.is_object() || value == "any") {
        format!("put a dotted name in quotes, as in \"outer.{}\"", clipped(name))
    } else if CONTRACT.iter().any(|key| key.name == name) {
        "move it to the top of the contract, above the first [table]".into()
    } else {
        suggestion(name, keys.iter().map(|key| key.name).filter(|name| *name != "$schema"))
    }
}
