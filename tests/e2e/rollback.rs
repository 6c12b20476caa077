//! A call changes all or nothing.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use fastrand::Rng;
use rustix::process::Signal;
use serde_json::json;

use crate::world::{Answer, World, eventually, rounds, tree};

pub const CHANGES: [&str; 8] = [
    "write out/a new",
    "patch out/script 1 ?",
    "append out/log more",
    "remove out/gone",
    "rename out/folder out/moved",
    "rmdir out/empty",
    "mkdirs out/x/y",
    "write out/x/y/z new",
];

pub fn furnished() -> World {
    let world = World::of_rogue("write = ['out']\nlimits = { memory = '16MiB', time = '10m' }");
    for file in ["a", "script", "log", "gone", "folder/inner"] {
        world.write(&format!("out/{file}"), file);
    }
    world.shell("mkdir -m 710 out/empty && chmod 755 out/script && chmod 600 out/gone").ok();
    world
}

#[test]
fn a_call_that_does_not_end_ok_leaves_every_file_as_it_was() {
    let world = furnished();
    let before = tree(&world.path(""));
    for (end, status) in [("fail", "failed"), ("panic", "failed"), ("hog", "limit"), ("read other", "denied")] {
        let answer = world.rogue(&[&CHANGES[..], &[end]].concat());
        assert_eq!(answer["status"], status);
        assert!(answer["restored"].as_array().unwrap().contains(&json!("out/gone")), "{answer}");
        assert_eq!(tree(&world.path("")), before, "{end}");
    }
}

#[test]
fn a_cancelled_call_is_rolled_back_and_answered() {
    let world = furnished();
    let before = tree(&world.path(""));
    let call = world.spawn_rogue(&[&CHANGES[..], &["sleep 300", "write out/ready x", "sleep 600000"]].concat());
    eventually(|| world.has("out/ready"));
    call.signal(Signal::INT);
    assert_eq!(call.finish().answer().verdict(), "failed cancelled");
    assert_eq!(tree(&world.path("")), before);
}

#[test]
fn after_a_kill_the_next_command_repairs_and_keeps_what_it_displaces() {
    let world = furnished();
    let before = tree(&world.path(""));
    let call = world.spawn_rogue(&[&CHANGES[..], &["sleep 600000"]].concat());
    eventually(|| world.has("out/x/y/z"));
    call.kill();
    world.write("out/a", "a person's work");

    let said = world.run(&["status"]).ok().stderr;
    assert_eq!(tree(&world.path("")), before);
    let kept = said.lines().find_map(|line| line.split_once("found in out/a: ")).unwrap().1;
    assert_eq!(fs::read_to_string(kept).unwrap(), "a person's work");
    assert_eq!(world.events("result")[0]["status"], "interrupted");
}

#[test]
fn a_rollback_keeps_what_someone_else_changed_meanwhile() {
    let world = furnished();
    let call =
        world.spawn_rogue(&["write out/a new", "write out/log new", "sleep 300", "write out/ready x", "sleep 600000"]);
    eventually(|| world.has("out/ready"));
    world.write("out/a", "theirs");
    call.signal(Signal::TERM);
    assert!(call.finish().answer()["conflicts"][0].as_str().unwrap().starts_with("out/a:"));
    assert_eq!([world.read("out/a"), world.read("out/log")], ["theirs", "log"]);
}

#[test]
fn concurrent_calls_do_not_undo_each_other() {
    let world = furnished();
    let calls = Vec::from_iter((0..12).map(|number| match number % 2 {
        0 => {
            world.spawn_rogue(&["append out/log +", "mkdirs out/new", &format!("write out/new/{number} x"), "sleep 10"])
        }
        _ => world.spawn_rogue(&["mkdirs out/new", "append out/log -", "sleep 10", "fail"]),
    }));
    let succeeded = calls.into_iter().map(|call| call.finish().code).filter(|code| *code == 0).count();
    assert_eq!((succeeded, world.read("out/log")), (6, "log++++++".into()));
    assert_eq!(fs::read_dir(world.path("out/new")).unwrap().count(), 6);
}

#[test]
fn a_huge_file_is_not_copied() {
    let world = furnished();
    File::create(world.path("out/huge")).unwrap().set_len(1 << 30).unwrap();
    let stamp = |path| fs::metadata(world.path(path)).map(|found| (found.ino(), found.len())).unwrap();
    let (inode, steps) = (stamp("out/huge").0, ["append out/huge line", "rename out/huge out/moved", "fail"]);
    world.rogue(&steps);
    assert_eq!(stamp("out/huge"), (inode, 1 << 30));
    world.rogue(&steps[..2]);
    assert_eq!(stamp("out/moved"), (inode, (1 << 30) + 4));
    assert_eq!(world.shell("find $REMIT_HOME/journals* -size +8k").ok().stdout, "");
}

fn random_step(rng: &mut Rng) -> String {
    let mut path = || {
        let names = (0..rng.usize(1..4).min(rng.usize(1..4)))
            .map(|_| rng.choice(["a", "a", "b", "b", "c", "c", "l", "m", ".."]).unwrap());
        format!("out/{}{}", Vec::from_iter(names).join("/"), if rng.u8(..12) == 0 { "/" } else { "" })
    };
    let (one, other) = (path(), path());
    match rng.u8(..10) {
        0..=2 => format!(
            "{} {one}",
            rng.choice(["read", "walk", "mkdir", "mkdirs", "remove", "rmdir", "remove-all", "touch"]).unwrap()
        ),
        3..=5 => format!("{} {one} {}", rng.choice(["write", "append", "resize"]).unwrap(), rng.u8(..)),
        6 => format!("patch {one} {} ?", rng.u8(..8)),
        _ => {
            format!("{} {one} {other}", rng.choice(["rename", "rename", "rename", "copy", "link", "symlink"]).unwrap())
        }
    }
}

#[test]
fn random_operations_reach_nothing_outside_and_roll_back_exactly() {
    let world = World::new("on_violation = 'deny'\n[tools.rogue]\nsource = '{rogue}'\nwrite = ['out']");
    world.write("a", "OUTSIDE").write("b/a", "OUTSIDE").write("b/OUTSIDE", "");
    let (service, agent, operator) = (world.serve(), world.agent_token(), world.operator_token());
    let mut changing = 0;
    for seed in 0..rounds(300) {
        let rng = &mut Rng::with_seed(seed);
        let _ = fs::remove_dir_all(world.path("out"));
        world.write("out/a", "inside").write("out/b/a", "below").write("out/b/b/c", "deep");
        for link in ["out/l", "out/m", "out/b/l"] {
            world.link(link, rng.choice(["a", "b", "c", ".", "l", "b/b", "..", "../a", "../b", "../../b"]).unwrap());
        }
        let before = tree(&world.path(""));
        let (mut steps, fails) = (Vec::from_iter((0..rng.usize(1..10)).map(|_| random_step(rng))), rng.bool());
        steps.extend(fails.then(|| "fail".into()));
        let answer = service.call(&agent, "rogue", json!({"steps": steps}));
        assert!(!answer["output"].to_string().contains("OUTSIDE"), "seed {seed}: {steps:?}");
        let is_outside = |line: &&String| !line.contains("/project/out");
        assert!(tree(&world.path("")).iter().filter(is_outside).eq(before.iter().filter(is_outside)), "seed {seed}");
        changing += u64::from(answer["restored"].is_array());
        let undone = service.ask(&operator, "undo", json!({"shown": service.ask(&operator, "changes", json!(null))}));
        assert_eq!(tree(&world.path("")), before, "seed {seed}: {steps:?} {answer} {undone}");
        assert!(
            answer["conflicts"].is_null() && undone["conflicts"].is_null(),
            "seed {seed}: {steps:?} {answer} {undone}"
        );
    }
    assert!(changing > rounds(300) / 8, "{changing}");
}
