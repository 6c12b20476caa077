//! What each released format stored still opens whole. The files in `stored/` are as Remit wrote them; never edit them.

use std::fs;

use serde_json::json;

use crate::world::{Answer, ROOT, World, postgres};

#[test]
fn a_ledger_and_journals_of_format_1_open_whole() {
    let stored = |name: &str| fs::read_to_string(format!("{ROOT}/tests/e2e/stored/1/{name}")).unwrap();
    let world = World::new("");
    let journals = if let Some((_, url)) = world.env.first() {
        let rows = stored("rows.sql").replace("INSERT INTO ", "INSERT INTO remit_");
        postgres::execute(url, &(stored("postgres.sql") + &rows)).unwrap();
        world.write("../home/machine", "");
        "journals-shared"
    } else {
        let ledger = rusqlite::Connection::open(world.home().join("ledger.db")).unwrap();
        ledger.execute_batch(&(stored("sqlite.sql") + &stored("rows.sql"))).unwrap();
        "journals"
    };
    for name in ["c-1", "c-2", "c-3", "c-3.0", "c-4"] {
        let journal = stored(&format!("journals/{name}")).replace("/srv", &world.root.display().to_string());
        world.write(&format!("../home/{journals}/t/{name}"), journal);
    }
    world.write("contract.toml", stored("contract.toml")).write("out/x/a", "new");

    world.run(&["verify", "--head", "13:bba58e3b2fc447be9474a6caacc5d85359a80da9a714d6ad93d8d3e69154b795"]).ok();
    assert_eq!((world.events("call").len(), &world.status()["budgets"][0]["left"]), (6, &json!("6")));
    assert!(world.run(&["approvals"]).ok().stdout.contains(r#""to": "y""#));
    assert!(world.run(&["token", "--list"]).ok().stdout.starts_with("c38c2d5e3c0e"));
    world.person(&["undo"]);
    assert_eq!([world.read("out/a"), world.read("out/b")], ["old", "gone"]);
    assert!(world.has("out/empty") && !world.has("out/x"));

    // The project has moved, which is a change to adopt.
    world.person(&["resume"]);
    assert_eq!(world.spawn(&["gate", "--no-wait"]).judge("send", json!({"to": "x"})).text("status"), "rejected");
    world.run(&["verify"]).ok();
}
