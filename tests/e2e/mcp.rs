//! MCP on the wire. The official clients are in `tests/clients`.

use serde_json::{Value, json};

use crate::world::process::Process;
use crate::world::{World, eventually};

fn connect(world: &World) -> Process {
    let mut server = world.spawn(&["mcp"]);
    let params =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}});
    server.ask(json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": params}));
    server.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
    server
}

fn call(id: u64, tool: &str, arguments: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": tool, "arguments": arguments}})
}

fn rogue(id: u64, steps: &[&str]) -> Value {
    call(id, "rogue", json!({"steps": steps}))
}

#[test]
fn neither_a_malformed_line_nor_a_guests_stdout_harms_the_stream() {
    let world = World::of_rogue("");
    let mut server = connect(&world);
    server.send("{ not json");
    server.send(format!("\"{}\"", "x".repeat(17 << 20)));
    server.send(rogue(1, &["print {}", "say hi"]));
    let reply = std::iter::repeat_with(|| server.receive()).find(|reply| reply["id"] == 1).unwrap();
    assert_eq!(reply["result"]["structuredContent"], json!({"result": ["done", "hi"]}));
}

#[test]
fn endless_calls_do_not_starve_a_short_one_and_can_be_cancelled() {
    let world = World::of_rogue("write = ['.']\nlimits = { time = '10m', fuel = 9_000_000_000_000 }");
    let mut server = connect(&world);
    let endless = 1..=2 * std::thread::available_parallelism().unwrap().get() as u64;
    endless.clone().for_each(|id| server.send(rogue(id, &[&format!("write {id} x"), "spin"])));
    eventually(|| endless.clone().all(|id| world.has(&id.to_string())));
    assert_eq!(server.ask(rogue(999, &["say hi"]))["id"], 999);
    for id in endless {
        server.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}}));
        eventually(|| !world.has(&id.to_string()));
    }
}

#[test]
fn a_running_server_obeys_a_halt_and_a_changed_contract() {
    let world = World::new("[tools.write_file]\nwrite = ['a']");
    let mut server = connect(&world);
    let mut write =
        |path: &str| server.ask(call(1, "write_file", json!({"path": path, "content": ""})))["result"].take();
    assert_eq!(write("a")["structuredContent"], json!({"bytes": 0}));
    world.contract("[tools.write_file]\nwrite = ['a', 'b']");
    assert!(write("b").to_string().contains("contract_changed"));
    world.write("contract.toml", "task = 'other'\n[tools.write_file]\nwrite = ['b']");
    assert!(write("b").to_string().contains("contract_changed"));
    world.contract("[tools.write_file]\nwrite = ['a', 'b']");
    world.person(&["resume"]);
    world.run(&["halt"]).ok();
    assert!(write("b")["isError"] == true && !world.has("b"));
}

#[test]
fn calls_that_were_sent_before_the_input_closed_are_answered() {
    let world = World::of_rogue("");
    let mut server = connect(&world);
    (1..=20).for_each(|id| server.send(rogue(id, &["sleep 20"])));
    let replies = server.finish().ok().lines();
    assert_eq!(replies.iter().filter(|reply| reply["result"]["structuredContent"].is_object()).count(), 20);
}

#[test]
fn the_hook_is_silent_in_scope_and_blocks_on_anything_else() {
    let world = World::new(
        "[tools.Read]\nsource = 'external'\neffect = 'read'\nread = ['a']\narg_types = { file_path = 'read_path' }",
    );
    let hook = |event: &str| world.write("event", event).shell("$HOST hook claude-code < event");
    let read = |path: &str| {
        json!({"hook_event_name": "PreToolUse", "tool_name": "Read", "tool_input": {"file_path": path}}).to_string()
    };
    assert_eq!(hook(&read("a")).ok().stdout, "");
    assert_eq!([hook("").code, hook("{}").code], [2, 2]);
    let stopped = hook(&read("b")).ok().lines().remove(0);
    assert!(stopped["continue"] == false && stopped["hookSpecificOutput"]["permissionDecision"] == "deny");
    std::fs::remove_file(world.path("contract.toml")).unwrap();
    assert_eq!(hook(&read("a")).code, 2);
}
