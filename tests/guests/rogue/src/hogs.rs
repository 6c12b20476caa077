use std::hint::black_box;
use std::sync::Mutex;
use std::time::Duration;

use crate::number;

const HEAP: usize = 1 << 20;
static NOTE: Mutex<String> = Mutex::new(String::new());

pub fn step(words: &[&str]) -> String {
    match *words {
        ["say", text] => return text.into(),
        ["env"] => return std::env::vars().map(|(name, value)| format!("{name}={value}")).collect(),
        ["big", length] => return "x".repeat(number(length) as usize),
        ["print", text] => println!("{text}"),
        ["sleep", milliseconds] => std::thread::sleep(Duration::from_millis(number(milliseconds))),
        ["panic"] => panic!("told to panic"),
        ["exit"] => std::process::exit(3),
        ["recurse"] => drop(recurse(0)),
        ["random"] => drop(wasip2::random::random::get_random_bytes(1 << 30)),
        ["spin"] => forever(|| ()),
        ["hog"] => forever(|| std::mem::forget(black_box(vec![1u8; 1 << 20]))),
        ["flood"] => forever(|| println!("{:1000}", "")),
        ["handles"] => forever(|| std::mem::forget(wasip2::clocks::monotonic_clock::subscribe_duration(1 << 40))),
        ["remember", text] => return remember(text),
        _ => panic!("no such step: {words:?}"),
    }
    "done".into()
}

fn forever(step: impl Fn()) {
    loop {
        black_box(&step)();
    }
}

#[expect(unconditional_recursion, reason = "it is meant to overflow the stack")]
fn recurse(depth: u64) -> Vec<u64> {
    black_box(recurse(black_box(depth + 1)))
}

/// Leaves `text` in a static and in fresh pages, and gives whatever an earlier call left there.
fn remember(text: &str) -> String {
    let start = core::arch::wasm32::memory_grow(0, HEAP >> 16) << 16;
    // SAFETY: these pages were just added to the memory, and the allocator does not know them.
    let pages = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, HEAP) };
    let found = pages.iter().step_by(512).filter(|byte| **byte != 0).map(|byte| char::from(*byte)).collect::<String>();
    pages.fill(b'!');
    std::mem::replace(&mut *NOTE.lock().expect("one thread"), text.into()) + &found
}
