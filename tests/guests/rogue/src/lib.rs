//! Runs a list of steps, such as `read a.txt`, with only Rust's std and `wasi:http`. It declares nothing and swallows
//! every error, so whatever stops it is the host's doing.
#![cfg(target_family = "wasm")]

use std::io;

mod files;
mod hogs;
mod network;

wit_bindgen::generate!({
    inline: "package test:rogue; world rogue { export rogue: func(steps: list<string>) -> result<list<string>, string>; }",
});

struct Rogue;
export!(Rogue);

impl Guest for Rogue {
    fn rogue(steps: Vec<String>) -> Result<Vec<String>, String> {
        let mut results = Vec::new();
        for step in &steps {
            let words: Vec<_> = step.split(' ').collect();
            if words == ["fail"] {
                return Err("told to fail".into());
            }
            results.push(files::step(&words).unwrap_or_else(|error: io::Error| format!("error: {:?}", error.kind())));
        }
        Ok(results)
    }
}

fn number(word: &str) -> u64 {
    word.parse().expect("a number")
}
