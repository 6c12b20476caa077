//! Random contracts and calls over a tiny alphabet, judged by the gate and by the plainest reading of the manual.

use std::collections::BTreeMap;

use fastrand::Rng;
use remit_gate::{Approved, Format};
use serde_json::{Value, json};

use crate::fixture::{Task, load, pick, seeded};

const TOOLS: [&str; 2] = ["a", "b"];
const NAMES: [&str; 3] = ["x", "y", "o.z"];
const PATHS: [&str; 4] = ["d", "d/e", "d/e/f", "g"];
const HOSTS: [&str; 2] = ["a.test", "b.test"];

fn scalar(rng: &mut Rng) -> Value {
    pick(rng, &[json!(1), json!(-2), json!(3.0), json!("1"), json!("ab"), json!("AB"), json!("b"), json!("a\nb")])
}

fn some<T>(rng: &mut Rng, mut make: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    (0..rng.usize(..4)).map(|_| make(rng)).collect()
}

/// An object in which each key is present with its chance, in percent.
fn table<const N: usize>(rng: &mut Rng, keys: [(&str, u8, Value); N]) -> Value {
    keys.into_iter().filter(|(_, chance, _)| rng.u8(..100) < *chance).map(|(key, _, value)| (key, value)).collect()
}

fn contract(rng: &mut Rng) -> Value {
    let rule = |rng: &mut Rng| {
        let keys = [
            ("is", 50, some(rng, scalar).into()),
            ("like", 30, some(rng, |rng| pick(rng, &["*", "a*", "*b", "a*b*", "*\n*"])).into()),
            ("range", 30, json!([rng.i8(-2..=1), rng.i8(1..=3)])),
            ("from", 40, some(rng, |rng| pick(rng, &TOOLS)).into()),
            ("else", 40, "ask".into()),
            ("optional", 80, true.into()),
            ("total", 15, rng.u8(..9).into()),
        ];
        if rng.u8(..4) == 0 { "any".into() } else { table(rng, keys) }
    };
    let budget = |rng: &mut Rng| pick(rng, &[json!([4]), json!(["3/minute"]), json!([6, "2/minute"])]);
    let tool = |rng: &mut Rng| {
        let [x, y, z] = NAMES.map(|name| (name, 85, rule(rng)));
        let args = table(rng, [x, y, z, ("path", 100, "any".into()), ("url", 100, "any".into())]);
        let keys = [
            ("source", 100, "external".into()),
            ("arg_types", 100, json!({ "path": "read_path", "url": "url" })),
            ("read", 100, PATHS.into_iter().filter(|_| rng.u8(..4) > 0).collect()),
            ("hosts", 100, HOSTS.into_iter().filter(|_| rng.u8(..8) > 0).collect()),
            ("effect", 85, pick(rng, &["read", "write"]).into()),
            ("calls", 40, budget(rng)),
            ("args", 85, args),
        ];
        table(rng, keys)
    };
    let tools = TOOLS.map(|name| (name, tool(rng))).into_iter().collect();
    let keys = [
        ("task", 100, "t".into()),
        ("tools", 100, tools),
        ("calls", 30, budget(rng)),
        ("plan", 15, "required".into()),
        ("expires", 10, "1970-01-01T00:03:00Z".into()),
    ];
    table(rng, keys)
}

#[derive(Clone)]
struct Step {
    tool: &'static str,
    args: Value,
    output: Vec<Value>,
    approved: Approved,
    now: i64,
}

fn step(rng: &mut Rng, now: i64) -> Step {
    let value = |rng: &mut Rng| if rng.u8(..4) == 0 { some(rng, scalar).into() } else { scalar(rng) };
    let keys = [
        ("x", 60, value(rng)),
        ("y", 30, value(rng)),
        ("o", 20, json!({ "z": scalar(rng) })),
        ("path", 100, pick(rng, &PATHS).into()),
        ("url", 100, format!("https://{}", pick(rng, &HOSTS)).into()),
    ];
    let approved = pick(rng, &[Approved::No, Approved::No, Approved::Call, Approved::Plan]);
    let tool = if rng.u8(..30) == 0 { "c" } else { pick(rng, &TOOLS) };
    Step { tool, args: table(rng, keys), output: some(rng, scalar), approved, now }
}

fn list(value: &Value) -> Vec<Value> {
    value.as_array().cloned().unwrap_or_else(|| Vec::from_iter((!value.is_null()).then(|| value.clone())))
}

fn values(args: &Value, name: &str) -> Vec<Value> {
    list(name.split('.').fold(args, |value, key| &value[key]))
}

fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| value.as_str()?.parse().ok())
}

fn same(a: &Value, b: &Value) -> bool {
    a == b || (number(a).is_some() && number(a) == number(b))
}

fn like(pattern: &[u8], text: &[u8]) -> bool {
    match (pattern, text) {
        ([b'*', rest @ ..], _) => {
            like(rest, text) || (text.first().is_some_and(|c| *c != b'\n') && like(pattern, &text[1..]))
        }
        ([p, pattern @ ..], [t, text @ ..]) => p == t && like(pattern, text),
        _ => pattern.is_empty() && text.is_empty(),
    }
}

fn produced(done: &[Step], tool: &Value, value: &Value) -> bool {
    let lower = |value: &Value| value.as_str().map_or(value.clone(), |text| text.to_lowercase().into());
    done.iter().filter(|step| tool == step.tool).any(|step| {
        let was_given =
            NAMES.iter().flat_map(|name| values(&step.args, name)).any(|given| same(&lower(&given), &lower(value)));
        !was_given && step.output.iter().any(|returned| same(returned, value))
    })
}

fn accepts(rule: &Value, value: &Value, done: &[Step]) -> bool {
    let is_like = |pattern: &Value| {
        value.as_str().is_some_and(|text| like(pattern.as_str().unwrap().as_bytes(), text.as_bytes()))
    };
    list(&rule["is"]).iter().any(|listed| same(listed, value))
        || list(&rule["like"]).iter().any(is_like)
        || (number(value).is_some() && (number(&rule["range"][0])..=number(&rule["range"][1])).contains(&number(value)))
        || list(&rule["from"]).iter().any(|tool| produced(done, tool, value))
}

fn is_spent<'a>(budgets: &Value, done: impl Iterator<Item = &'a Step> + Clone, now: i64) -> bool {
    list(budgets).iter().any(|budget| match budget.as_str() {
        Some(text) => done.clone().filter(|step| now - step.now < 60_000).count() >= text[..1].parse().unwrap(),
        None => done.clone().count() as u64 >= budget.as_u64().unwrap(),
    })
}

fn model(contract: &Value, done: &[Step], step: &Step) -> &'static str {
    let tool = &contract["tools"][step.tool];
    let own = done.iter().filter(|earlier| earlier.tool == step.tool);
    let (mut denied, mut missing, mut asks, mut over) = (false, false, tool["effect"].is_null(), false);
    for name in NAMES.into_iter().filter(|name| tool["args"].is_object() && tool["args"][name] != "any") {
        let (rule, given) = (&tool["args"][name], values(&step.args, name));
        let has_matcher = ["is", "like", "range", "from"].iter().any(|key| !rule[key].is_null());
        let missed = given.iter().any(|value| !accepts(rule, value, done)) && (has_matcher || rule["total"].is_null());
        *if rule["else"] == "ask" { &mut asks } else { &mut denied } |= missed;
        missing |= has_matcher && given.is_empty() && rule["optional"] != true;
        if let Some(cap) = rule["total"].as_f64() {
            denied |= given.iter().any(|value| number(value).is_none());
            let all = own.clone().chain([step]).flat_map(|step| values(&step.args, name));
            over |= all.filter_map(|value| number(&value)).map(f64::abs).sum::<f64>() > cap;
        }
    }
    let starts = |text: &Value, grants: &Value, lead: &str| {
        list(grants)
            .iter()
            .any(|grant| text.as_str().unwrap().starts_with(&format!("{lead}{}", grant.as_str().unwrap())))
    };
    let outcomes = [
        (contract["expires"].is_string() && step.now >= 180_000, "contract_expired"),
        (tool.is_null(), "tool_not_granted"),
        (!starts(&step.args["path"], &tool["read"], ""), "path_not_granted"),
        (!starts(&step.args["url"], &tool["hosts"], "https://"), "host_not_granted"),
        (denied, "argument_not_allowed"),
        (missing, "invalid_arguments"),
        (
            contract["plan"] == "required" && tool["effect"] != "read" && step.approved != Approved::Plan,
            "plan_required",
        ),
        (
            over || is_spent(&contract["calls"], done.iter(), step.now) || is_spent(&tool["calls"], own, step.now),
            "budget_spent",
        ),
        (asks && step.approved == Approved::No, "hold"),
    ];
    outcomes.into_iter().find(|(applies, _)| *applies).map_or("allow", |(_, outcome)| outcome)
}

fn task(contract: &Value) -> Task {
    load(&contract.to_string(), Format::Json).unwrap().into()
}

fn take(task: &mut Task, step: &Step) -> String {
    (task.now, task.approved) = (step.now, step.approved);
    task.returning(step.tool, step.args.clone(), step.output.clone().into())
}

#[test]
fn the_gate_agrees_with_a_simple_model() {
    let mut seen = BTreeMap::new();
    seeded(300, |rng| {
        let contract = contract(rng);
        let (mut task, mut done) = (task(&contract), Vec::new());
        for now in (0..30).map(|tick| tick * 10_000) {
            let step = step(rng, now);
            let expected = model(&contract, &done, &step);
            assert_eq!(take(&mut task, &step), expected, "{contract}\n{} {}", step.tool, step.args);
            *seen.entry(expected).or_insert(0) += 1;
            done.extend((expected == "allow").then_some(step));
        }
    });
    assert!(seen.len() == 10 && seen.values().all(|count| *count > 50), "an outcome is hardly tried: {seen:?}");
}

/// Removes one path, host, listed value or whole argument rule, if the random choice finds one.
fn narrow(rng: &mut Rng, contract: &mut Value) {
    let tool = format!("/tools/{}", pick(rng, &TOOLS));
    let name = pick(rng, &NAMES);
    let place = pick(rng, &["read", "hosts", "args", "args/_/is", "args/_/like", "args/_/from"]).replace('_', name);
    match contract.pointer_mut(&format!("{tool}/{place}")) {
        Some(Value::Array(items)) if !items.is_empty() => drop(items.remove(rng.usize(..items.len()))),
        // Without its rule, an argument that had to be given would have to be left out instead.
        Some(Value::Object(rules)) => {
            rules.retain(|key, rule| key != name || (rule != "any" && rule["optional"] != true))
        }
        _ => {}
    }
}

#[test]
fn removing_a_grant_never_allows_more() {
    let mut differences = 0;
    seeded(300, |rng| {
        let wide = contract(rng);
        let mut narrowed = wide.clone();
        (0..4).for_each(|_| narrow(rng, &mut narrowed));
        let (mut wide, mut narrowed) = (task(&wide), task(&narrowed));
        let rank = |task: &Task, step: &Step| match task.judge(step.tool, &step.args) {
            remit_gate::Decision::Allow(..) => 2,
            remit_gate::Decision::Hold(..) => 1,
            remit_gate::Decision::Refuse(_) => 0,
        };
        for step in (0..20).map(|_| step(rng, 0)) {
            narrowed.approved = wide.approved;
            let less = rank(&narrowed, &step);
            let more = rank(&wide, &step);
            assert!(less <= more, "{} {}\n{}", step.tool, step.args, narrowed.rules.meaning());
            differences += usize::from(less < more);
            // Both keep the same history, of the calls that the narrower contract allows.
            if take(&mut narrowed, &step) == "allow" {
                assert_eq!(take(&mut wide, &step), "allow");
            }
        }
    });
    assert!(differences > 50, "the narrowing hardly matters: {differences}");
}
