use remit_guest::tool;
use serde_json::{Value, json};

/// Gives its text back.
#[tool(effect = read)]
fn echo(text: String) -> String {
    text
}

/// Counts the bytes of a text.
#[tool(effect = read)]
fn length(text: String) -> usize {
    text.len()
}

/// Repeats a text.
#[tool(effect = read)]
fn repeat(text: String, times: usize) -> String {
    text.repeat(times)
}

/// Writes records as JSON, reads them back and sums their numbers: calls, branches and allocation.
#[tool(effect = read)]
fn sum_records(size: u64) -> Result<u64, serde_json::Error> {
    let round_trip = |id| {
        let record = json!({"id": id, "name": format!("record {id}"), "tags": ["a", "b"], "at": {"x": 1.5, "y": null}});
        Ok(serde_json::from_str::<Value>(&record.to_string())?["id"].as_u64().unwrap_or_default())
    };
    (0..size).map(round_trip).sum()
}

/// Counts the primes below a number by trial division: a tight loop.
#[tool(effect = read)]
fn count_primes(size: u32) -> usize {
    (2..size).filter(|number| (2..=number.isqrt()).all(|divisor| number % divisor != 0)).count()
}

remit_guest::export!(echo, length, repeat, sum_records, count_primes);
