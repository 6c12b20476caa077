//! From a call's JSON to a function's arguments, and from its return value back.

use std::fmt::Display;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::manifest::Manifest;
use crate::shape::{Schema, Shape};

/// A tool as the host sees it. [`tool`](crate::tool) implements this for a type named like the function.
pub trait Tool {
    #[doc(hidden)]
    const MANIFEST: Manifest;

    /// Runs the tool on a JSON object of arguments, and gives a JSON object or a message for the model.
    fn call(args: &str) -> Result<String, String>;
}

/// What a tool's function may return.
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return `T` or `Result<T, E>`, where `T` has a schema (see `#[schema]`) and `E` implements `Display`"
)]
pub trait Outcome {
    /// The value of a successful call.
    type Value: Schema + Serialize;

    /// The value, or a message for the model.
    fn into_result(self) -> Result<Self::Value, String>;
}

impl<T: Schema + Serialize> Outcome for T {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        Ok(self)
    }
}

impl<T: Schema + Serialize, E: Display> Outcome for Result<T, E> {
    type Value = T;

    fn into_result(self) -> Result<T, String> {
        // The alternate form makes `anyhow` errors show their causes.
        self.map_err(|error| format!("{error:#}"))
    }
}

/// Parses a call's arguments, naming the one at fault.
pub fn arguments<T: DeserializeOwned>(args: &str) -> Result<T, String> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(args))
        .map_err(|error| format!("invalid arguments: {error}"))
}

/// Renders a return value as the object that the tool's output schema describes.
pub fn answer<O: Outcome>(outcome: O) -> Result<String, String> {
    #[derive(Serialize)]
    struct Wrapped<T> {
        result: T,
    }

    let value = outcome.into_result()?;
    match O::Value::SHAPE {
        _ if value.is_absent() => Ok("{}".to_owned()),
        Shape::Object(_) | Shape::Map(_) => serde_json::to_string(&value),
        _ => serde_json::to_string(&Wrapped { result: value }),
    }
    .map_err(|error| format!("the tool's output is not JSON: {error}"))
}

type Call = fn(&str) -> Result<String, String>;

/// Runs the tool of that name.
pub fn dispatch(tools: &[(&Manifest, Call)], name: &str, args: &str) -> Result<String, String> {
    match tools.iter().find(|(manifest, _)| manifest.name == name) {
        Some((manifest, call)) => {
            // Without a working directory of its own, the host could not tell the tool's `tmp/a` from `/tmp/a`.
            if cfg!(target_family = "wasm")
                && (manifest.needs.read || manifest.needs.write)
                && let Ok(folder) = std::fs::read_link("/.remit-folder")
            {
                std::env::set_current_dir(folder)
                    .map_err(|error| format!("cannot enter the contract's folder: {error}"))?;
            }
            call(args)
        }
        None => {
            let names: Vec<_> = tools.iter().map(|(manifest, _)| manifest.name).collect();
            Err(format!("this component has no tool `{name}`; it has {}", names.join(", ")))
        }
    }
}
