//! Files as editors save them, and input past the stated limits.

use std::fs::File;

use serde_json::json;

use crate::world::service::Service;
use crate::world::{Answer, World};

fn from_windows(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

#[test]
fn files_from_windows_work_like_clean_ones() {
    let world = World::new("[tools.jq]\n[tools.send]\nsource = 'external'\neffect = 'read'");
    assert_eq!(world.invoke("jq", json!({"filter": ".", "input": 1})).verdict(), "ok");
    world.write("contract.toml", from_windows(&world.read("contract.toml")));
    let contract = json!({"task": "t", "tools": {"jq": {}, "send": {"source": "external", "effect": "read"}}});
    world.write("CONTRACT.JSON", from_windows(&format!("{contract:#}")));
    world.write("args", from_windows("{\n\"filter\": \".\",\n\"input\": 1\n}\n"));
    world
        .write("plan", from_windows("[\n{\"tool\": \"send\"}\n]\n"))
        .write("lines", from_windows("{\"tool\": \"send\"}\n\n"));
    for (command, verdict) in [
        ("invoke jq --args @args", "ok"),
        ("invoke jq --args - --contract CONTRACT.JSON < args", "ok"),
        ("plan submit plan --no-wait", "held"),
        ("gate < lines", "allowed"),
    ] {
        assert_eq!(world.shell(&format!("$HOST {command}")).answer().verdict(), verdict, "{command}");
    }
}

#[test]
fn utf_16_is_refused_with_the_remedy() {
    let world = World::new("");
    world.write("contract.toml", Vec::from_iter("\u{feff}task = 't'".encode_utf16().flat_map(u16::to_le_bytes)));
    assert!(world.invoke("jq", json!({})).message().contains("save it as UTF-8"));
}

#[test]
fn input_past_a_limit_is_refused_under_a_cap_on_memory() {
    let world = World::new("[tools.jq]");
    File::create(world.path("huge.wasm")).unwrap().set_len(1 << 40).unwrap();
    world.write("deep", format!("{{\"filter\": \".\", \"input\": {}{}}}", "[".repeat(100), "]".repeat(100)));
    world.write("deeper", "[".repeat(1 << 20)).write("deep.toml", format!("task = {}", "[".repeat(1 << 20)));
    for command in [
        "invoke jq --contract huge.wasm",
        "invoke jq --contract deep.toml",
        "invoke jq --args @huge.wasm",
        "invoke jq --args - < /dev/zero",
        "invoke jq --args @deep",
        "invoke jq --args @deeper",
        "invoke huge.wasm#f --profile deny-all",
        "plan submit huge.wasm",
        "gate < <(head -c 300M /dev/zero)",
    ] {
        let ran = world.shell(&format!("ulimit -d 200000; $HOST {command}"));
        assert!(ran.answer()["status"] == "invalid" && ran.stdout.len() < 2000, "{command}: {}", &ran.stdout[..100]);
    }
}

#[test]
fn a_request_past_the_limit_is_refused_before_it_is_sent() {
    use std::io::{Read, Write};

    let world = World::new("[tools.jq]");
    let (service, token) = (world.serve(), world.agent_token());
    let mut stream = std::net::TcpStream::connect(service.url.trim_start_matches("http://")).unwrap();
    write!(
        stream,
        "POST /v1/call HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {token}\r\ncontent-length: 99999999\r\n\r\n"
    )
    .unwrap();
    let mut start = [0; 12];
    stream.read_exact(&mut start).unwrap();
    assert_eq!(&start, b"HTTP/1.1 413");
}

#[test]
fn json_that_readers_could_take_differently_is_invalid() {
    let world =
        World::new("[tools.jq]\n[tools.pay]\nsource = 'external'\napproval = 'never'\nargs.to = { is = ['us'] }");
    let line = r#"{"tool": "pay", "args": {"to": "thief", "to": "us"}}"#;
    assert_eq!(world.spawn(&["gate"]).ask(line).verdict(), "invalid invalid_json");
    let service = world.serve();
    assert_eq!(Service::send(service.request(&world.agent_token(), "/v1/gate", &json!({})).body(line)).0, 400);
    assert_eq!(
        world.run(&["invoke", "jq", "filter=.", r#"input={"a": 1,}"#]).answer().verdict(),
        "invalid invalid_arguments"
    );
}

#[test]
fn a_pattern_in_a_grant_is_an_error_and_not_a_halt() {
    let world = World::new("[tools.read_file]\nread = ['src/**']");
    let answer = world.write("src/a", "").invoke("read_file", json!({"path": "src/a"}));
    assert!(answer.verdict() == "invalid invalid_contract" && answer.message().contains("pattern"), "{answer}");
}

#[test]
fn a_contracts_folder_that_is_not_utf_8_is_refused() {
    let ran = World::new("[tools.jq]").shell(r"mkdir $'\xff' && cp contract.toml $'\xff' && cd $'\xff' && $HOST check");
    assert!(ran.code == 2 && ran.stderr.contains("rename it"), "{ran:?}");
}
