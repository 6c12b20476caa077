//! How many calls a task or a tool may make.

use std::fmt;
use std::time::Duration;

use serde_json::Value;

use crate::History;
use crate::contract::read::{Parsed, each, problem};
use crate::scalar::shown;

const WINDOWS: [(&str, Duration); 3] =
    [("minute", Duration::from_secs(60)), ("hour", Duration::from_secs(3600)), ("day", Duration::from_secs(86_400))];

/// A number of calls, for one run or for a sliding window.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Budget {
    /// How many calls are allowed.
    pub calls: u64,
    /// The window, which spans runs. With none, the budget is for one run.
    pub window: Option<Duration>,
}

impl Budget {
    /// Reads a `calls` key.
    pub(crate) fn read_all(value: &Value) -> Parsed<Vec<Self>> {
        let mut budgets = if value.is_array() { each(value, Self::read)? } else { vec![Self::read(value)?] };
        if budgets.is_empty() {
            return Err(problem("the list has no budget", "name one, or remove the key to allow any number of calls"));
        }
        budgets.sort();
        budgets.dedup();
        Ok(budgets)
    }

    fn read(value: &Value) -> Parsed<Self> {
        let windowed = || {
            let (calls, unit) = value.as_str()?.split_once('/')?;
            let (_, window) = WINDOWS.iter().find(|(name, _)| *name == unit.trim())?;
            Some(Self { calls: calls.trim().parse().ok()?, window: Some(*window) })
        };
        let budget = value.as_u64().map(|calls| Self { calls, window: None }).or_else(windowed);
        budget.filter(|budget| i64::try_from(budget.calls).is_ok()).ok_or_else(|| {
            problem(
                format!("{} is not a budget", shown(value)),
                "write a number for each run, such as 200, or \"N/minute\", \"N/hour\" or \"N/day\"",
            )
        })
    }

    /// Whether there is room for one more call, after `planned` calls that `history` does not hold yet.
    pub(crate) fn has_room(&self, tool: Option<&str>, planned: u64, history: &dyn History, now: i64) -> bool {
        let left = self.calls.saturating_sub(planned);
        left > 0
            && match self.window {
                None => history.calls(tool) < left,
                Some(window) => {
                    let start = now.saturating_sub(i64::try_from(window.as_millis()).unwrap_or(i64::MAX));
                    history.charged_at(tool, left).is_none_or(|charged| charged <= start)
                }
            }
    }

    /// The budget as a contract writes it.
    pub(crate) fn written(&self) -> Value {
        if self.window.is_some() { self.to_string().into() } else { self.calls.into() }
    }
}

impl fmt::Display for Budget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(window) = self.window else { return write!(f, "{} a run", self.calls) };
        match WINDOWS.iter().find(|(_, length)| *length == window) {
            Some((unit, _)) => write!(f, "{}/{unit}", self.calls),
            None => write!(f, "{}/{}", self.calls, humantime::format_duration(window)),
        }
    }
}
