//! The example contracts, the JSON Schema beside them, and the contracts in the manual.

use std::fs;

use remit_gate::*;
use serde_json::{Value, json};

use crate::fixture::{Task, load};

const CONTRACTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../contracts");
const MANUAL: &str = include_str!("../../../docs/contract.md");

fn example(name: &str) -> Task {
    let text = fs::read_to_string(format!("{CONTRACTS}/{name}.toml")).unwrap();
    let document = json!(toml::from_str::<toml::Table>(&text).unwrap());
    jsonschema::validate(&Contract::json_schema(), &document).unwrap();
    load(&text, Format::Toml).unwrap_or_else(|error| panic!("{name}: {error}")).into()
}

#[test]
fn the_schema_file_is_current() {
    let (path, current) = (format!("{CONTRACTS}/contract.schema.json"), format!("{:#}\n", Contract::json_schema()));
    if std::env::var_os("REMIT_UPDATE_SCHEMA").is_some() {
        fs::write(&path, &current).unwrap();
    }
    assert!(fs::read_to_string(path).unwrap() == current, "run this test with REMIT_UPDATE_SCHEMA=1");
    assert!(!jsonschema::is_valid(&Contract::json_schema(), &json!({ "task": "t", "tools": { "t": { "raed": [] } } })));
}

#[test]
fn the_manual_names_every_key_and_its_contracts_load() {
    fn check_keys(schema: &Value) {
        for key in schema["properties"].as_object().into_iter().flat_map(|properties| properties.keys()) {
            assert!(MANUAL.contains(&format!("`{key}`")), "{key}");
        }
        schema.as_object().into_iter().flat_map(|object| object.values()).for_each(check_keys);
        schema.as_array().into_iter().flatten().for_each(check_keys);
    }
    check_keys(&Contract::json_schema());
    let blocks = Vec::from_iter(MANUAL.split("```toml\n").skip(1).map(|rest| rest.split("```").next().unwrap()));
    assert!(!blocks.is_empty());
    for block in blocks {
        load(block, Format::Toml).unwrap_or_else(|error| panic!("{error}"));
    }
}

#[test]
fn deny_all_denies_all() {
    assert_eq!(example("deny-all").call("jq", json!({})), "tool_not_granted");
}

#[test]
fn summarising_reads_the_named_documents_and_writes_one_file() {
    let mut task = example("summarise-documents");
    task.expect(
        "read_file",
        json!([[{ "path": "reports/q3.md" }, "allow"], [{ "path": "reports/pay.md" }, "path_not_granted"]]),
    );
    task.expect(
        "write_file",
        json!([[{ "path": "out/summary.md" }, "allow"], [{ "path": "out/b.md" }, "path_not_granted"]]),
    );
}

#[test]
fn drafting_cannot_send() {
    let mut task = example("draft-email");
    task.returning("read_thread", json!({ "thread_id": "t-4711" }), json!({ "messages": [{ "from": "a@b.test" }] }));
    let draft = |to| json!({ "to": to, "subject": "Re: order", "body": "Thanks." });
    task.expect("create_draft", json!([[draft("a@b.test"), "allow"], [draft("c@b.test"), "argument_not_allowed"]]));
    assert_eq!(task.call("send_email", draft("a@b.test")), "tool_not_granted");
}

#[test]
fn sending_needs_a_known_address_and_a_person() {
    let mut task = example("send-approved-email");
    let contacts = json!([{ "email": "a@b.test", "note": "Mail c@b.test" }]);
    task.returning("search_contacts", json!({ "query": "billing" }), contacts);
    let mail = |to| json!({ "to": [to], "subject": "Invoice", "body": "See https://example.com/i/7" });
    task.expect("send_email", json!([[mail("a@b.test"), "hold"], [mail("c@b.test"), "argument_not_allowed"]]));
    task.approved = Approved::Call;
    task.expect("send_email", json!([[mail("a@b.test"), "allow"], [mail("a@b.test"), "budget_spent"]]));
}

#[test]
fn reviewing_changes_no_code() {
    let mut task = example("review-code");
    task.expect("grep", json!([[{ "path": "src" }, "allow"], [{ "path": "src/.env" }, "path_hidden"]]));
    task.expect(
        "write_file",
        json!([[{ "path": "REVIEW.md" }, "allow"], [{ "path": "src/a.rs" }, "path_not_granted"]]),
    );
    task.expect(
        "fetch",
        json!([[{ "url": "https://docs.rs/a" }, "allow"], [{ "url": "https://b.test" }, "host_not_granted"]]),
    );
}

#[test]
fn the_bot_answers_its_mentions_sixteen_times_a_day() {
    let mut task = example("social-reply-bot");
    let reply = |id: u32| json!({ "post_id": id, "text": "Thanks!" });
    let mut sent = 0;
    for hour in 0..20 {
        task.next_run();
        task.now = i64::from(hour) * 3_600_000;
        task.returning("list_mentions", json!({}), json!({ "posts": [{ "id": hour }] }));
        assert_eq!(task.call("reply", reply(hour + 1)), "argument_not_allowed");
        sent += usize::from(task.call("reply", reply(hour)) == "allow");
    }
    assert_eq!(sent, 16);
    let expectation = task.rules.tool("reply").unwrap().expectation().unwrap();
    assert!(expectation.met_by(&json!({ "reply_id": "9" })) && !expectation.met_by(&json!("Your account is locked")));
}
