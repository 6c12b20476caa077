//! The JSON form of each WIT type, by example and with random input.

use fastrand::Rng;
use remit::{Answer, Executor, Host, Options, Origin, Status};
use remit_sandbox::Interface;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::mirror::{self, rows};
use crate::world::rounds;

/// An executor that offers every function of `wasm` under its own name.
fn offer(wasm: &[u8]) -> (Executor, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("tool.wasm"), wasm).unwrap();
    let names = Interface::of(wasm).unwrap().functions.into_iter().map(|function| function.manifest.name);
    let tools: Value = names.map(|name| (name, json!({"source": "tool.wasm"}))).collect();
    let origin =
        Origin::Scratch { json: json!({"task": "t", "tools": tools}).to_string(), folder: folder.path().into() };
    let host = Host::open(Options { home: Some(folder.path().join("home")), ledger: None, ..Options::default() });
    (Executor::new(host.unwrap(), origin), folder)
}

#[track_caller]
fn result(answer: Answer) -> Value {
    assert_eq!(answer.status, Status::Ok, "{answer:?}");
    answer.output.unwrap()["result"].take()
}

#[tokio::test]
async fn every_type_comes_back_as_it_went_and_bad_values_run_nothing() {
    let (executor, _folder) = offer(&mirror::component());
    for (name, _, good, bad) in rows() {
        assert_eq!(result(executor.call(name, json!({"value": good})).await), good, "{name}");
        for value in bad.as_array().unwrap() {
            let answer = executor.call(name, json!({"value": [value]})).await;
            assert_eq!(answer.status, Status::Invalid, "{name} {value}: {answer:?}");
            assert!(answer.error.unwrap().message.contains("value"), "{name} {value}");
        }
    }
}

#[tokio::test]
async fn values_with_more_than_one_form() {
    let (executor, _folder) = offer(&mirror::component());
    for (name, args, expected) in [
        ("longs", json!({"value": [u64::MAX, "7"]}), json!(["18446744073709551615", 7])),
        ("records", json!({"value": [{"x": 1}]}), json!([{"x": 1, "long-name": null}])),
        ("flag-sets", json!({"value": [["write", "read", "write"]]}), json!([["read", "write"]])),
        ("maybe", json!({}), json!(null)),
        ("maybe", json!({"value": 4}), json!(4)),
        ("nothing", json!({}), json!(null)),
        ("divide", json!({"a": -1, "b": 0}), json!("-inf")),
        ("divide", json!({"a": 0, "b": 0}), json!("NaN")),
        ("outcome", json!({"value": {"ok": "fine"}}), json!("fine")),
        ("left-same", json!({"value": "l"}), json!("l")),
        ("right-same", json!({"value": "r"}), json!("r")),
    ] {
        assert_eq!(result(executor.call(name, args).await), expected, "{name}");
    }
    let answer = executor.call("outcome", json!({"value": {"err": "no luck"}})).await;
    assert_eq!((answer.status, &*answer.error.unwrap().message), (Status::Failed, "no luck"));
}

/// Swaps parts of `value` for parts of `pool`.
fn mutate(rng: &mut Rng, value: &mut Value, pool: &[Value]) {
    let other = rng.choice(pool).unwrap().clone();
    match (rng.u8(..6), &mut *value) {
        (0, _) => *value = other,
        (1, Value::Array(items)) => items.push(other),
        (1, Value::Object(fields)) => {
            fields.insert(rng.choice(["x", "ok", "some", "circle", "type", "$ref", "items"]).unwrap().into(), other);
        }
        (1, Value::Number(_)) => *value = (rng.i64(..) >> rng.u32(..64)).into(),
        (1, Value::String(text)) => text.push(rng.char(..)),
        (_, Value::Array(items)) => rng.choice(items).into_iter().for_each(|item| mutate(rng, item, pool)),
        (_, Value::Object(fields)) => {
            rng.choice(fields.values_mut()).into_iter().for_each(|field| mutate(rng, field, pool))
        }
        _ => {}
    }
}

fn pool() -> Vec<Value> {
    rows()
        .into_iter()
        .flat_map(|(_, _, good, bad)| [good, bad])
        .flat_map(|list| list.as_array().unwrap().clone())
        .collect()
}

#[tokio::test]
async fn a_random_value_is_refused_or_comes_back_in_a_form_that_is_stable() {
    let (executor, _folder) = offer(&mirror::component());
    let (rows, pool, mut accepted) = (rows(), pool(), 0);
    for seed in 0..rounds(1000) {
        let rng = &mut Rng::with_seed(seed);
        let (name, _, mut value, _) = rng.choice(&rows).unwrap().clone();
        (0..3).for_each(|_| mutate(rng, &mut value, &pool));
        let answer = executor.call(name, json!({"value": value})).await;
        if answer.status != Status::Invalid {
            let once = result(answer);
            assert_eq!(once.as_array().map(Vec::len), value.as_array().map(Vec::len), "seed {seed}");
            assert_eq!(result(executor.call(name, json!({"value": once})).await), once, "seed {seed}");
            accepted += 1;
        }
    }
    assert!((rounds(1000) / 20..rounds(1000)).contains(&accepted), "{accepted}");
}

/// A component whose `call` gives `{}`, with `manifests` as its section.
fn declaring(manifests: &[u8]) -> Vec<u8> {
    use wasm_encoder::ComponentSection;

    let mut wasm = wat::parse_str(include_str!("blank.wat")).unwrap();
    wasm_encoder::CustomSection { name: "remit-tools".into(), data: manifests.into() }.append_to_component(&mut wasm);
    wasm
}

#[tokio::test]
async fn a_random_manifest_is_refused_or_usable() {
    let folder = tempfile::tempdir().unwrap();
    let host =
        Host::open(Options { home: Some(folder.path().join("home")), ledger: None, ..Options::default() }).unwrap();
    let manifests: Vec<_> =
        Interface::of(&mirror::component()).unwrap().functions.into_iter().map(|f| f.manifest).collect();
    let (pool, mut usable) = (pool(), 0);
    for seed in 0..rounds(1000) {
        let rng = &mut Rng::with_seed(seed);
        let mut manifest = json!(rng.choice(&manifests).unwrap());
        manifest["name"] = "t".into();
        (0..4).for_each(|_| mutate(rng, &mut manifest, &pool));
        let mut section = manifest.to_string().into_bytes();
        if rng.u8(..4) == 0 {
            *rng.choice(&mut section).unwrap() = rng.u8(..);
        }
        std::fs::write(folder.path().join(format!("{seed}.wasm")), declaring(&section)).unwrap();
        let contract = json!({"task": "t", "tools": {"t": {"source": format!("{seed}.wasm")}}});
        let executor =
            Executor::new(host.clone(), Origin::Scratch { json: contract.to_string(), folder: folder.path().into() });
        match executor.tools() {
            Err(failure) => assert_eq!(failure.status, Status::Invalid, "seed {seed}: {failure}"),
            Ok(listing) => {
                assert_eq!(listing.tools[0].input_schema["type"], "object", "seed {seed}");
                // Each call compiles, so only some are made.
                if usable % 8 == 0 {
                    let answer = executor.call("t", json!({"value": [rng.choice(&pool)]})).await;
                    assert!(matches!(answer.status, Status::Ok | Status::Invalid), "seed {seed}: {answer:?}");
                }
                usable += 1;
            }
        }
    }
    assert!((rounds(1000) / 20..rounds(1000)).contains(&usable), "{usable}");
}

#[test]
fn a_damaged_component_is_refused_or_described() {
    let whole = mirror::component();
    let refused = (0..rounds(1000)).filter(|seed| {
        let (rng, mut wasm) = (&mut Rng::with_seed(*seed), whole.clone());
        *rng.choice(&mut wasm).unwrap() = rng.u8(..);
        Interface::of(&wasm)
            .inspect_err(|error| assert!(error.to_string().contains("wasm32-wasip2"), "seed {seed}: {error}"))
            .is_err()
    });
    assert!(refused.count() as u64 > rounds(1000) / 2);
}
