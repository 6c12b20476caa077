//! Compiling in a child process, where an untrusted component can exhaust only its own limits.

use std::io::{self, IsTerminal, Read, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use remit_gate::visible;
use remit_sandbox::LoadError;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::Status;

const MEMORY: u64 = 4 << 30;
const CPU_SECONDS: u64 = 1200;

/// Reads a component on stdin, and writes native code to stdout.
pub(super) fn run() -> u8 {
    let compile = || {
        for (resource, most) in [(Resource::Data, MEMORY), (Resource::Cpu, CPU_SECONDS), (Resource::Core, 0)] {
            let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most }).map_err(io::Error::from)?;
        }
        let mut wasm = Vec::new();
        io::stdin().read_to_end(&mut wasm)?;
        let mut stdout = io::stdout();
        stdout.write_all(&remit_sandbox::compile(&wasm)?)?;
        Ok::<_, LoadError>(stdout.flush()?)
    };
    let Err(error) = compile() else { return 0 };
    let _ = writeln!(io::stderr(), "{error}");
    if let LoadError::Invalid(_) = error { Status::Invalid } else { Status::Error }.exit_code()
}

/// Shows that a compile is under way, until the result is dropped.
pub(crate) fn announce_compile(tools: &str) -> Box<dyn Send> {
    let message = format!("compiling {} for first use", visible(&tools[..tools.floor_char_boundary(80)]));
    if !io::stderr().is_terminal() {
        super::say(&message);
        return Box::new(());
    }
    let style = ProgressStyle::with_template("{spinner} {msg} ({elapsed})")
        .unwrap_or_else(|_| ProgressStyle::default_spinner());
    let spinner =
        ProgressBar::new_spinner().with_style(style).with_message(message).with_finish(ProgressFinish::AndClear);
    spinner.enable_steady_tick(Duration::from_millis(100));
    Box::new(spinner)
}
