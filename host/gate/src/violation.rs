//! An attempt outside the contract, whether the gate or the sandbox noticed it.

use serde::{Deserialize, Serialize};

/// What was attempted, and which rule forbids it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Violation {
    /// The answer's `error.code`, such as `path_not_granted`.
    pub code: String,
    /// What was attempted, in words for the agent.
    pub message: String,
    /// The contract key responsible, such as `tools.read_file.read`.
    pub rule: String,
    /// Contract text that would allow the attempt, if any would. For the operator alone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
}

impl Violation {
    /// A violation that no change to the contract would allow.
    pub fn new(code: &str, rule: impl Into<String>, message: impl Into<String>) -> Self {
        Self { code: code.into(), message: message.into(), rule: rule.into(), remedy: None }
    }

    /// Names the contract text that would allow the attempt.
    pub fn allowed_by(self, remedy: impl Into<String>) -> Self {
        Self { remedy: Some(remedy.into()), ..self }
    }
}
