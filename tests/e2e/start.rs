//! `host start`, and the agent that it launches.

use crate::world::{World, eventually};

const TWO_CALLS: &str = "calls = 2\n[tools.jq]";
const CALL: &str = "cd / && $HOST invoke jq filter=. input=1";

#[test]
fn a_halt_ends_the_agents_whole_process_group() {
    let world = World::new("");
    let agent = world.spawn(&["start", "--", "sh", "-c", "trap '' TERM; sleep 600 & touch ready; sleep 600"]);
    eventually(|| world.has("ready"));
    world.run(&["halt"]).ok();
    // Every process of the group holds the pipes that this reads to their end.
    assert_eq!(agent.finish().code, 4);
    assert_eq!((world.run(&["start", "--", "touch", "again"]).code, world.has("again")), (4, false));
}

#[test]
fn a_restart_after_a_crash_refills_no_budget() {
    let world = World::new(TWO_CALLS);
    let launch = |end: &str| world.run(&["start", "--", "sh", "-c", &format!("{CALL}; {end}")]).code;
    assert_eq!(
        [launch("exit 0"), launch("exit 0"), launch("exit 7"), launch("kill -9 $$"), launch("exit 0")],
        [0, 0, 7, 137, 4]
    );
    assert_eq!(world.status()["run"], "r-3");
}

#[test]
fn an_agent_cannot_begin_a_run() {
    let world = World::new(TWO_CALLS);
    for inner in ["$HOST start", "env -u REMIT_LAUNCHED $HOST start"] {
        assert_eq!(world.run(&["start", "--", "sh", "-c", inner]).code, 2);
    }
    assert_eq!(world.status()["run"], "r-1");
}

#[test]
fn nothing_of_the_agent_outlives_its_exit_or_its_supervisor() {
    let world = World::new("");
    // As above, these return only when the whole group is gone.
    world.run(&["start", "--", "sh", "-c", "sleep 600 &"]).ok();
    let supervisor = world.spawn(&["start", "--", "sh", "-c", "sleep 600 & sleep 1; touch ready; wait"]);
    eventually(|| world.has("ready"));
    assert_eq!(supervisor.kill().code, -1);
}

#[test]
fn an_agent_is_not_launched_without_its_contract() {
    let world = World::new(TWO_CALLS);
    drop(world.serve());
    assert_eq!((world.run(&["start", "--task", "t", "--", "touch", "ran"]).code, world.has("ran")), (2, false));
}
