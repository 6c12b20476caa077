//! The bundled `jq`, on jaq.

mod compile;
mod json;

use jaq_core::data::JustLut;
use jaq_core::{Ctx, Exn, Vars};
use jaq_json::Val;
use remit_guest::serde_json::value::RawValue;
use remit_guest::{schema, tool};

use crate::json::{Bounded, Stop};

const MAX_OUTPUT_BYTES: usize = 64 * 1024;
const MAX_PREVIEW_BYTES: usize = 2 * 1024;

#[schema]
#[derive(Debug)]
struct Output {
    /// Each value that the filter produced.
    results: Vec<Box<RawValue>>,
    /// Whether values were left out.
    truncated: bool,
    /// What was left out, and how to get it.
    note: Option<String>,
}

/// Runs a jq filter on a JSON value.
#[tool(effect = read)]
#[expect(clippy::boxed_local, reason = "RawValue is unsized")]
fn jq(
    /// The filter, such as `.items[] | select(.open) | .name`.
    filter: String,
    /// The value to filter. For JSON that is held in a string, start the filter with `fromjson |`.
    input: Box<RawValue>,
) -> Result<Output, String> {
    let program = compile::compile(&filter)?;
    // Values travel as JSON text both ways, so no number is rounded to fit serde's types.
    let input = jaq_json::read::parse_single(input.get().as_bytes())
        .map_err(|error| format!("`input` is not JSON that jq can read: {error}"))?;
    let context = Ctx::<JustLut<Val>>::new(&program.lut, Vars::new([]));

    let (mut results, mut room) = (Vec::new(), MAX_OUTPUT_BYTES);
    for value in program.id.run((context, input)) {
        let value = match value.map_err(failure) {
            Ok(value) => value,
            Err(Some(message)) => return Err(message),
            Err(None) => break,
        };
        let mut json = Bounded::new(room);
        match json.value(&value) {
            Ok(()) => {}
            Err(Stop::NotJson(reason)) => return Err(format!("the filter's result is not JSON: {reason}")),
            Err(Stop::Full) => {
                let note = format!(
                    "the output is limited to 64 KiB; select or slice to get less. Result {} did not fit: {}…",
                    results.len() + 1,
                    json.text.split_at(json.text.floor_char_boundary(MAX_PREVIEW_BYTES)).0,
                );
                return Ok(Output { results, truncated: true, note: Some(note) });
            }
        }
        room = room.saturating_sub(json.text.len() + 1);
        let result = RawValue::from_string(json.text);
        results.push(result.map_err(|error| format!("the filter's result is not JSON: {error}"))?);
    }
    Ok(Output { results, truncated: false, note: None })
}

/// The message for a filter that stopped, unless it stopped cleanly with `halt`.
fn failure(exception: Exn<'_, Val>) -> Option<String> {
    match exception.get_err() {
        Ok(error) => Some(format!("the filter failed: {}", json::abridged(&error.to_string()))),
        Err(other) => match other.get_halt() {
            Ok(0) => None,
            Ok(code) => Some(format!("the filter halted with code {code}")),
            Err(_) => Some("the filter used `break` outside its label".to_owned()),
        },
    }
}

remit_guest::export!(jq);

#[cfg(test)]
mod tests {
    use remit_guest::Tool;
    use remit_guest::serde_json::{json, to_string};

    use super::*;

    fn run(filter: &str, input: &str) -> Result<Output, String> {
        jq(filter.into(), RawValue::from_string(input.into()).unwrap())
    }

    fn results(filter: &str, input: &str) -> String {
        to_string(&run(filter, input).unwrap().results).unwrap()
    }

    #[test]
    fn large_integers_and_key_order_survive_a_call() {
        let args = r#"{"filter": "., .z + 1", "input": {"z": 123456789012345678901234567890, "a": 1.10}}"#;
        let expected = r#"[{"z":123456789012345678901234567890,"a":1.10},123456789012345678901234567891]"#;
        assert_eq!(jq::call(args).unwrap(), format!(r#"{{"results":{expected},"truncated":false}}"#));
        assert!(jq::call(r#"{"filter": ".", "input": null}"#).unwrap().contains("[null]"));
    }

    #[test]
    fn has_the_standard_library() {
        assert_eq!(
            results(r#"group_by(.k) | map(length), ("a-b" | gsub("-"; "+"))"#, r#"[{"k":1}]"#),
            r#"[[1],"a+b"]"#
        );
        assert_eq!(results("0 | todate", "null"), r#"["1970-01-01T00:00:00Z"]"#);
        assert_eq!(results("@csv, @tsv", r#"[1,"a\"\t",null]"#), json!(["1,\"a\"\"\t\",", "1\ta\"\\t\t"]).to_string());
        assert_eq!(results(r#"join("-")"#, r#"[1,null,"a"]"#), r#"["1--a"]"#);
        assert_eq!(results(".[] | IN(1, 2)", "[2,3]"), "[true,false]");
        assert_eq!(results("INDEX(.id)", r#"[{"id":1}]"#), r#"[{"1":{"id":1}}]"#);
    }

    #[test]
    fn syntax_works_without_a_named_function() {
        for (filter, expected) in [(r#""x\(.)""#, r#"["x1"]"#), ("[..]", "[[1]]"), ("[.[]?]", "[[]]"), ("[]", "[[]]")] {
            assert_eq!(results(filter, "1"), expected);
        }
    }

    #[test]
    fn an_endless_or_huge_result_is_cut() {
        let endless = run("repeat(1)", "null").unwrap();
        assert!(endless.truncated && endless.results.len() == MAX_OUTPUT_BYTES / 2);
        let huge = run(r#"1, "é" * 100000"#, "null").unwrap();
        assert!(huge.truncated && huge.results.len() == 1);
        assert!(huge.note.unwrap().contains("Result 2 did not fit: \"ééé"));
        // Shared parts make this value 2^40 leaves long, so only a writer that stops early can finish.
        assert!(run("reduce range(40) as $i (0; [., .])", "null").unwrap().truncated);
    }

    #[test]
    fn results_are_always_json() {
        assert_eq!(results("infinite > 1, 1e1000 > 1", "null"), "[true,true]");
        assert!(["1 / 0", "0 / 0"].iter().all(|filter| run(filter, "null").unwrap_err().contains("division by zero")));
        assert!(run("{(1): 2}", "null").unwrap_err().contains("tostring"));
        assert!(run("reduce range(500) as $i (0; [.])", "null").unwrap_err().contains("nested"));
    }

    #[test]
    fn errors_say_where_and_why() {
        assert!(run(".a | (.b", "null").unwrap_err().contains("at the end"));
        assert!(run(".a | | .b", "null").unwrap_err().contains("at character 6"));
        assert!(run("nope(1)", "null").unwrap_err().contains("nope/1"));
        let error = run(".a", &format!("{:?}", "x".repeat(100_000))).unwrap_err();
        assert!(error.contains("cannot index") && error.len() < 1000);
        assert_eq!(results("1, halt, 2", "null"), "[1]");
        assert!(run("halt_error", "null").unwrap_err().contains("code 5"));
    }
}
