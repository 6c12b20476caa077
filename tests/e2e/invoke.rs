//! The main job: one call, its arguments and its answer.

use serde_json::json;

use crate::world::{Answer, HOST, World};

const EDITOR: &str = "[tools.read_file]\nread = ['docs']\n[tools.edit_file]\nwrite = ['docs']\n[tools.jq]";

#[test]
fn a_granted_call_runs_and_reports_its_usage() {
    let world = World::new(EDITOR);
    world.write("docs/a.md", "one\r\ntwo\r\n");
    let edited = world.invoke("edit_file", json!({"path": "docs/a.md", "old": "one\ntwo", "new": "1\n2"}));
    assert_eq!((edited.output(), edited.text("call")), (&json!({"replacements": 1}), "c-1"));
    assert!(["fuel", "memory", "ms"].iter().all(|used| edited["usage"][used].as_f64() > Some(0.0)), "{edited}");
    assert_eq!(world.read("docs/a.md"), "1\r\n2\r\n");
}

#[test]
fn arguments_come_as_pairs_json_a_file_or_stdin() {
    let world = World::new(EDITOR);
    world.write("docs/7", "a\nb\n").write("args.json", r#"{"path": "docs/7", "limit": 1}"#);
    for command in [
        "$HOST invoke read_file path=docs/7 limit=1",
        "$HOST invoke read_file --args '{\"path\": \"docs/7\"}' limit=1",
        "$HOST invoke read_file --args @args.json",
        "$HOST invoke read_file --args - < args.json",
        "cd / && $HOST invoke read_file path=docs/7 limit=1 --contract $OLDPWD/contract.toml",
        "cd docs && REMIT_CONTRACT=../contract.toml $HOST invoke read_file path=docs/7 limit=1",
    ] {
        assert_eq!(world.shell(command).answer().output()["content"], "a\n", "{command}");
    }
}

#[test]
fn lossless_slips_are_mended_and_others_name_their_field() {
    let world = World::new(EDITOR);
    world.write("docs/a", "a\nb\n");
    for limit in [json!("1"), json!(1.0)] {
        let answer = world.invoke("read_file", json!({"path": "docs/a", "limit": limit, "offset": null}));
        assert_eq!(answer.output()["content"], "a\n");
    }
    for (args, field) in [
        (json!({"path": "docs/a", "limit": 1.5}), "limit"),
        (json!({}), "path"),
        (json!({"path": "docs/a", "lmit": 1}), "lmit"),
    ] {
        let answer = world.invoke("read_file", args);
        assert_eq!(answer.verdict(), "invalid invalid_arguments");
        assert!(answer.message().contains(field), "{answer}");
    }
    assert_eq!(world.invoke("read_file", json!({"path": "docs/none"})).verdict(), "failed tool_error");
    assert_eq!(world.status()["halted"], false);
}

#[test]
fn every_failure_is_one_json_answer() {
    let world = World::new(EDITOR);
    for command in
        ["invoke", "invoke jq --bogus", "invoke jq --args {", "invoke jq --args @none", "invoke jq nopair", "plan"]
    {
        assert_eq!(world.run(&Vec::from_iter(command.split(' '))).answer()["status"], "invalid", "{command}");
    }
    for (contract, words) in [("", "empty"), ("task = 't'\n[tools.jq]\nraed = []", "line 3"), ("task = '../t'", "task")]
    {
        let answer = world.write("contract.toml", contract).invoke("jq", json!({}));
        assert!(answer.verdict() == "invalid invalid_contract" && answer.message().contains(words), "{answer}");
    }
    std::fs::remove_file(world.path("contract.toml")).unwrap();
    assert_eq!(world.invoke("jq", json!({})).verdict(), "invalid invalid_contract");
}

#[test]
fn init_writes_a_contract_of_its_own_task_and_overwrites_none() {
    let world = World::new("");
    assert_eq!(world.run(&["init"]).code, 2);
    assert_eq!(world.read("contract.toml"), "task = 't'\n");
    let tasks = ["a.toml", "b.json"].map(|file| {
        world.run(&["init", "--contract", file]).ok();
        assert!(world.run(&["check", "--contract", file]).ok().stdout.contains("read_file"));
        world.run(&["invoke", "list_dir", "path=.", "--contract", file]).ok();
        world.run(&["status", "--json", "--contract", file]).lines()[0]["task"].clone()
    });
    assert_ne!(tasks[0], tasks[1]);
}

#[test]
fn tools_lists_exactly_the_contract() {
    let listed = World::new(EDITOR).run(&["tools", "--json"]).ok().lines().remove(0);
    let names: Vec<_> = listed.as_array().unwrap().iter().map(|tool| tool.text("name")).collect();
    assert_eq!(names, ["edit_file", "jq", "read_file"]);
    assert_eq!(listed[2]["input_schema"]["required"], json!(["path"]));
}

#[test]
fn a_tool_gets_only_what_it_declares_and_is_granted() {
    let world = World::new("[tools.scribble]\nsource = '{liar}'\nwrite = ['a']");
    assert_eq!(world.write("a", "kept").invoke("scribble", json!({"path": "a"}))["status"], "denied");
    assert_eq!(world.read("a"), "kept");
}

#[test]
fn a_tool_inherits_no_environment() {
    assert_eq!(World::of_rogue("env = { LANG = 'C' }").rogue(&["env"]).output()["result"], json!(["LANG=C"]));
}

#[test]
fn deny_all_grants_nothing_and_halts_no_task() {
    let world = World::new(EDITOR);
    world.write("docs/a", "a");
    let denied = world.run(&["invoke", "read_file", "path=docs/a", "--profile", "deny-all"]).answer();
    assert_eq!((&*denied.verdict(), &denied["halted"]), ("denied path_not_granted", &json!(false)));
    assert_eq!(world.invoke("read_file", json!({"path": "docs/a"})).output()["content"], "a");

    std::fs::remove_file(world.path("contract.toml")).unwrap();
    let tool = format!("{}#repeat", crate::world::guest("liar"));
    let answer = world.run(&["invoke", &tool, "text=ab", "times=2", "--profile", "deny-all"]).answer();
    assert_eq!(answer.output()["result"], "abab");
}

#[test]
fn text_from_a_tool_cannot_steer_the_terminal() {
    let world = World::of_rogue("");
    let step = "\u{1b}[2J\u{202e}\u{9b}";
    let ran = world.spawn_rogue(&[&format!("print {step}"), &format!("say {step}")]).finish();
    assert_eq!(ran.answer().output()["result"][1], step);
    world.rogue(&[&format!("read {step}")]);
    let shown = [ran, world.run(&["log"]), world.run(&["log", "--json"]), world.run(&["status"])];
    assert!(
        shown.iter().all(|ran| !format!("{}{}", ran.stdout, ran.stderr).contains(['\u{1b}', '\u{202e}', '\u{9b}']))
    );
}

#[test]
fn the_binary_works_under_any_name() {
    let world = World::new(EDITOR);
    world.link("remit", HOST);
    assert_eq!(world.shell("./remit invoke jq filter=.+1 input=1").answer().output()["results"], json!([2]));
    assert!(world.shell("./remit completions bash").ok().stdout.contains("complete -F _remit"));
}
