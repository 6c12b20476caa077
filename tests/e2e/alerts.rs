//! Alerts, by webhook and by command.

use std::sync::atomic::{AtomicU8, Ordering};

use serde_json::{Value, json};

use crate::world::server::{Server, response};
use crate::world::{Answer, World, eventually};

#[test]
fn a_webhook_that_fails_is_recorded_and_tried_again() {
    let tries = AtomicU8::new(0);
    let hook =
        Server::new(move |_| response(if tries.fetch_add(1, Ordering::SeqCst) == 0 { 500 } else { 200 }, "", ""));
    let world = World::new(&format!("alert = {{ webhook = '{}' }}\n[tools.read_file]\nread = ['a']", hook.url("/T1")));
    assert_eq!(world.invoke("read_file", json!({"path": "<!channel>"})).verdict(), "denied path_not_granted");
    eventually(|| hook.requests().len() == 2);
    let alert: Value = serde_json::from_str(hook.requests()[1].split("\r\n\r\n").nth(1).unwrap()).unwrap();
    assert!(alert["event"] == "halted" && alert.text("text").contains("&lt;!channel&gt;"), "{alert}");
    eventually(|| world.events("alert_sent").len() == 1);
    assert_eq!((world.events("alert_failed").len(), &world.status()["halted"]), (1, &json!(true)));
}

#[test]
fn an_alert_gets_out_although_the_halt_ends_its_process() {
    let world = World::new("alert = { command = ['sh', '-c', 'sleep 1; cat > alert.tmp; mv alert.tmp alert.json'] }");
    assert_eq!(world.run(&["start", "--", "sh", "-c", "$HOST invoke jq; sleep 600"]).code, 4);
    eventually(|| world.has("alert.json"));
    assert_eq!(serde_json::from_str::<Value>(&world.read("alert.json")).unwrap()["code"], "tool_not_granted");
}

#[test]
fn a_held_call_is_announced_once_with_a_link_to_the_page() {
    let hook = Server::plain();
    let world = World::new(&format!("alert = {{ webhook = '{}' }}\n[tools.delete_file]\nwrite = ['a']", hook.url("/")));
    let (service, token) = (world.serve(), world.agent_token());
    for _ in 0..3 {
        assert_eq!(service.call(&token, "delete_file", json!({"path": "a"})).verdict(), "held");
    }
    eventually(|| world.status()["undelivered_alerts"] == 0);
    let [request] = &hook.requests()[..] else { panic!("{:?}", hook.requests()) };
    assert!(request.contains(&format!("{}/#task=t", service.url)) && request.contains("a-1"), "{request}");
}
