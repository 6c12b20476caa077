//! Many callers at once, a tenth of them misbehaving.

use std::fs;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::world::{Answer, World, eventually};

const EXCESSES: [(&str, &str); 4] =
    [("spin", "limit"), ("sleep 600000", "limit"), ("hog", "limit"), ("panic", "failed")];

/// `$REMIT_TEST_SECONDS` sets the length of the long form.
#[test]
fn sixty_four_callers_get_their_own_answers_and_nothing_piles_up() {
    let seconds = std::env::var("REMIT_TEST_SECONDS").map_or(2, |seconds| seconds.parse().unwrap());
    let world = World::of_rogue(
        "read = ['data']\n[tools.bad]\nsource = '{rogue}'\nfunction = 'rogue'\nlimits = { time = '300ms', memory = '32MiB' }",
    );
    let (service, token) = (world.serve(), world.agent_token());
    let process = format!("/proc/{}", service.process.child.id());
    let (is_over, answered) = (AtomicBool::new(false), AtomicU64::new(0));
    let call = |caller: usize, round: usize| {
        if caller % 10 == 9 {
            let (step, status) = EXCESSES[round % EXCESSES.len()];
            assert_eq!(service.call(&token, "bad", json!({"steps": ["remember bad", step]}))["status"], status);
        } else {
            let answer = service.rogue(
                &token,
                &[&format!("remember {caller}"), &format!("read data/{caller}"), &format!("say {round}")],
            );
            assert_eq!(answer.output()["result"], json!(["", caller.to_string(), round.to_string()]));
        }
        answered.fetch_add(1, Ordering::Relaxed);
    };
    let measure = || {
        let status = fs::read_to_string(format!("{process}/status")).unwrap();
        let memory = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse::<usize>().ok());
        [memory.unwrap() >> 10, fs::read_dir(format!("{process}/fd")).unwrap().count()]
    };
    // The least of several looks, since a hog comes and goes.
    let floor = || {
        let looks = [(); 20].map(|()| (std::thread::sleep(Duration::from_millis(10 * seconds)), measure()).1);
        [0, 1].map(|index| looks.iter().map(|look| look[index]).min().unwrap())
    };
    let (early, late) = std::thread::scope(|scope| {
        for caller in 0..64 {
            world.write(&format!("data/{caller}"), caller.to_string());
            let (call, is_over) = (&call, &is_over);
            scope.spawn(move || {
                (caller..).take_while(|_| !is_over.load(Ordering::Relaxed)).for_each(|round| call(caller, round))
            });
        }
        eventually(|| answered.load(Ordering::Relaxed) > 256);
        let floors = [(); 5].map(|()| floor());
        is_over.store(true, Ordering::Relaxed);
        (floors[1], floors[4])
    });
    println!("{answered:?} calls; MiB and descriptors early {early:?}, late {late:?}");
    assert!(late[0] < early[0] + 128 && late[1] < early[1] + 32, "{early:?} {late:?}");
    assert_eq!(world.status()["calls"], answered.into_inner());
}
