//! Budgets, totals and the gate's protocol.

use serde_json::json;

use crate::world::{Answer, World};

const SENDER: &str = "[tools.send]\nsource = 'external'\napproval = 'never'";

#[test]
fn racing_processes_spend_a_budget_exactly() {
    for (budget, allowed) in [("calls = 100", 100), ("calls = '70/hour'", 70), ("args = { n = { total = 10 } }", 40)] {
        let world = World::new(&format!("on_violation = 'deny'\n{SENDER}\n{budget}"));
        let mut gates = [(); 8].map(|()| world.spawn(&["gate"]));
        let request = json!({"tool": "send", "args": {"n": -0.25}});
        (0..20).for_each(|_| gates.iter_mut().for_each(|gate| gate.send(&request)));
        let answers = gates.map(|gate| gate.finish().lines()).concat();
        let count = |verdict| answers.iter().filter(|answer| answer.verdict() == verdict).count();
        assert_eq!((count("allowed"), count("denied budget_spent")), (allowed, 160 - allowed), "{budget}");
        world.run(&["verify"]).ok();
    }
}

#[test]
fn a_failed_call_is_charged_and_a_refused_one_is_not() {
    let world = World::new("on_violation = 'deny'\ncalls = 5\n[tools.read_file]\nread = ['a']");
    let statuses = [json!({"path": "a"}), json!({"path": "b"}), json!({})]
        .map(|args| world.invoke("read_file", args)["status"].clone());
    assert_eq!(statuses, ["failed", "denied", "invalid"]);
    assert_eq!(world.status()["budgets"][0]["left"], "4");
}

#[test]
fn a_new_run_refills_its_own_budget_but_no_window() {
    let world = World::new(&format!("calls = [2, '3/day']\n{SENDER}"));
    let mut gate = world.spawn(&["gate"]);
    let mut send = || gate.judge("send", json!({})).verdict();
    assert_eq!([send(), send(), send()], ["allowed", "allowed", "denied budget_spent"]);
    assert!(world.person(&["resume"]).stderr.contains("new run"));
    assert_eq!([send(), send()], ["allowed", "denied budget_spent"]);
}

#[test]
fn the_gate_answers_every_line_and_takes_each_result_once() {
    let world = World::new(&format!("{SENDER}\n[tools.jq]"));
    let mut gate = world.spawn(&["gate"]);
    assert_eq!(gate.ask("not json")["status"], "invalid");
    assert_eq!(gate.judge("jq", json!({"filter": ".", "input": 1}))["status"], "invalid");
    assert_eq!(world.invoke("send", json!({}))["status"], "invalid");
    let report = json!({"call": gate.judge("send", json!({}))["call"], "output": null});
    assert_eq!([gate.ask(&report).verdict(), gate.ask(&report).verdict()], ["recorded", "invalid unknown_call"]);
    let sandboxed = world.invoke("jq", json!({"filter": ".", "input": null}));
    assert_eq!(gate.ask(json!({"call": sandboxed["call"], "output": 1})).verdict(), "invalid unknown_call");
    assert_eq!(sandboxed.output()["results"], json!([null]));
    gate.judge("other", json!({}));
    assert_eq!(gate.finish().code, 3);
}

#[test]
fn provenance_ends_with_the_run_and_only_named_values_are_stored() {
    let world = World::new(&format!(
        "on_violation = 'deny'\n{SENDER}\nargs = {{ to = {{ from = ['find.email'] }} }}\n[tools.find]\nsource = 'external'\neffect = 'read'"
    ));
    let mut gate = world.spawn(&["gate"]);
    gate.perform(
        "find",
        json!({"query": "Own@example.com"}),
        json!([{"email": "a@example.com", "note": "unnamed"}, {"email": "own@example.com"}]),
    );
    let mut send = |to: &str| gate.judge("send", json!({"to": to}))["status"].clone();
    assert_eq!([send("a@example.com"), send("own@example.com"), send("unnamed")], ["allowed", "denied", "denied"]);
    assert_eq!(world.events("call")[1]["origins"][0]["call"], "c-1");
    world.run(&["start"]).ok();
    assert_eq!(send("a@example.com"), "denied");
}

#[test]
fn calls_that_are_never_reported_are_misses() {
    let world = World::new(&format!("{SENDER}\nexpect = {{ output = {{ required = ['id'] }} }}"));
    let mut gate = world.spawn(&["gate"]);
    assert_eq!(
        [(); 4].map(|()| gate.judge("send", json!({}))["status"].clone()),
        ["allowed", "allowed", "allowed", "halted"]
    );
    world.person(&["resume"]);
    assert_eq!(gate.judge("send", json!({})).verdict(), "allowed");
}
