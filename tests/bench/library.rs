//! Times the executor as a library, at a usual size and at ten times that, in alternating rounds. Prints Markdown.

use std::error::Error;
use std::fs;
use std::time::Instant;

use remit::{Executor, Host, Options, Origin, Status};
use serde_json::{Value, json};

const ROUNDS: usize = 7;
const CALLS: usize = 200;
const SIZES: [usize; 2] = [4 << 10, 40 << 10];
const CONTRACT: &str = "task = 'bench'
[tools.read_file]\nread = ['files']\n[tools.write_file]\nwrite = ['files']
[tools.note]\nsource = 'external'\neffect = 'read'";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Makes one call with `text`, and tells whether its answer is right.
async fn call(executor: &Executor, tool: &str, text: &str) -> bool {
    let path = format!("files/{}", text.len());
    let gives = |output: Option<Value>, key: &str, value: Value| output.is_some_and(|output| output[key] == value);
    match tool {
        "read_file" => gives(executor.call(tool, json!({"path": path})).await.output, "content", text.into()),
        "write_file" => {
            gives(executor.call(tool, json!({"path": path, "content": text})).await.output, "bytes", text.len().into())
        }
        _ => {
            let allowed = executor.gate(tool, json!({"text": text})).call;
            allowed.is_some_and(|call| executor.report(&call, Ok(text.into())).status == Status::Recorded)
        }
    }
}

async fn milliseconds(executor: &Executor, tool: &str, size: usize) -> Result<f64> {
    let (text, mut times) = (format!("{}\n", "x".repeat(63)).repeat(size / 64), Vec::new());
    for _ in 0..CALLS {
        let start = Instant::now();
        call(executor, tool, &text).await.then_some(()).ok_or(format!("{tool} answered wrongly"))?;
        times.push(start.elapsed().as_secs_f64() * 1000.0);
    }
    Ok(spread(times)[1])
}

/// Lowest, median and highest.
fn spread(mut figures: Vec<f64>) -> [f64; 3] {
    figures.sort_by(f64::total_cmp);
    [0, figures.len() / 2, figures.len() - 1].map(|index| figures[index])
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let contract = folder.path().join("contract.toml");
    fs::write(&contract, CONTRACT)?;
    let host = Host::open(Options { home: Some(folder.path().join("home")), ledger: None, ..Options::default() })?;
    let executor = Executor::new(host, Origin::File(contract));
    println!("| Tool | 4 KiB | 40 KiB | Growth |\n|---|---|---|---|");
    for tool in ["write_file", "read_file", "note"] {
        let (mut usual, mut large) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            usual.push(milliseconds(&executor, tool, SIZES[0]).await?);
            large.push(milliseconds(&executor, tool, SIZES[1]).await?);
        }
        let [low, growth, high] = spread(large.iter().zip(&usual).map(|(large, usual)| large / usual).collect());
        let [usual, large] = [usual, large].map(|times| spread(times)[1]);
        println!("| {tool} | {usual:.3} ms | {large:.3} ms | {growth:.2}x ({low:.2} to {high:.2}) |");
    }
    Ok(())
}
