//! Reading values out of a contract whose shape has been checked. An error gains its key on the way out.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ContractError;
use crate::text::quoted;

pub(crate) type Parsed<T> = Result<T, ContractError>;

/// Keeps every deadline far from the end of a clock's range.
const LONGEST: Duration = Duration::from_secs(366 * 86_400);

/// An error in the value being read.
pub(crate) fn problem(message: impl Into<String>, fix: impl Into<String>) -> ContractError {
    ContractError::at("", message, fix)
}

pub(crate) fn field<T>(table: &Value, key: &str, read: impl FnOnce(&Value) -> Parsed<T>) -> Parsed<Option<T>> {
    table.get(key).map(read).transpose().map_err(|error| error.under(key))
}

pub(crate) fn each<T>(list: &Value, mut read: impl FnMut(&Value) -> Parsed<T>) -> Parsed<Vec<T>> {
    let items = list.as_array().into_iter().flatten().enumerate();
    items.map(|(index, item)| read(item).map_err(|error| error.under(&format!("[{index}]")))).collect()
}

/// A list whose order and repeats mean nothing.
pub(crate) fn set<T: Ord>(table: &Value, key: &str, read: impl FnMut(&Value) -> Parsed<T>) -> Parsed<Option<Vec<T>>> {
    field(table, key, |list| {
        let mut items = each(list, read)?;
        items.sort();
        items.dedup();
        Ok(items)
    })
}

pub(crate) fn members<T>(
    table: &Value,
    mut read: impl FnMut(&str, &Value) -> Parsed<T>,
) -> Parsed<BTreeMap<String, T>> {
    let members = table.as_object().into_iter().flatten();
    members.map(|(key, value)| Ok((key.clone(), read(key, value).map_err(|error| error.under(key))?))).collect()
}

pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub(crate) fn choice<T: DeserializeOwned>(value: &Value) -> Parsed<T> {
    T::deserialize(value).map_err(|error| problem(error.to_string(), "write one of those"))
}

pub(crate) fn path(value: &Value) -> Parsed<String> {
    match text(value) {
        "" => Err(problem("the path is empty", "name a file or folder; the contract's own folder is \".\"")),
        path if path.contains('\0') => Err(problem("the path holds a NUL character", "remove it")),
        path if path == "~" || path.starts_with("~/") => {
            Err(problem("`~` is not expanded", "write the absolute path, or one from the contract's folder"))
        }
        path => Ok(path.into()),
    }
}

pub(crate) fn duration(value: &Value) -> Parsed<Duration> {
    humantime::parse_duration(text(value)).ok().filter(|duration| *duration <= LONGEST).ok_or_else(|| {
        problem(
            format!("{} is not a duration of up to a year", quoted(text(value))),
            "write a number and a unit, such as \"500ms\", \"30s\", \"5m\" or \"2h\"",
        )
    })
}
