//! What shows that a call did its job.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::contract::read::{Parsed, problem};
use crate::text::clipped;

/// A tool's `expect` table.
#[derive(Clone, Debug)]
pub struct Expectation {
    /// How many misses in a row for one target halt the task.
    pub misses: u32,
    /// With its keys sorted.
    pub(crate) schema: Value,
    validator: Arc<jsonschema::Validator>,
}

impl Expectation {
    /// Whether `output` shows that the call did its job.
    pub fn met_by(&self, output: &Value) -> bool {
        self.validator.is_valid(output)
    }

    pub(crate) fn read(table: &Value) -> Parsed<Self> {
        let misses = u32::try_from(table["misses"].as_u64().unwrap_or(3)).ok();
        let misses = misses.filter(|misses| (1..=1_000_000).contains(misses)).ok_or_else(|| {
            problem("this is not between 1 and 1000000", "write a count such as misses = 3").under("misses")
        })?;
        let mut schema = table.get("output").cloned().unwrap_or_else(|| json!({}));
        // JSON Schema applies `required` to objects only, so the text "Account locked" would count as a success.
        if schema.get("required").is_some() && schema.get("type").is_none() {
            schema["type"] = "object".into();
        }
        schema.sort_all_objects();
        let validator = jsonschema::validator_for(&schema).map_err(|error| {
            problem(
                format!("this is not a usable JSON Schema: {}", clipped(&error.to_string())),
                "write a schema that refers to no other document, such as { required = [\"id\"] }",
            )
            .under("output")
        })?;
        Ok(Self { misses, schema, validator: Arc::new(validator) })
    }
}
