//! Builds the bundled tools for WebAssembly, and writes the table through which the host embeds them.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use sha2::{Digest, Sha256};
use wasmparser::{Parser, Payload};

const TOOLS: [&str; 4] = ["files", "search", "jq", "fetch"];
const TARGET: &str = "wasm32-wasip2";

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let root = Path::new(&env::var("CARGO_MANIFEST_DIR")?).join("..").canonicalize()?;
    // Lets the dev, release and lint builds share one build of the tools.
    let target = env::var_os("REMIT_GUEST_TARGET_DIR").map_or(out.join("guests"), PathBuf::from);
    for input in ["guest-sdk", "Cargo.lock"]
        .map(PathBuf::from)
        .into_iter()
        .chain(TOOLS.map(|tool| Path::new("tools").join(tool)))
    {
        println!("cargo::rerun-if-changed={}", root.join(input).display());
    }
    add_target()?;
    build(&root, &target)?;

    let mut table = String::from("[\n");
    for tool in TOOLS {
        let wasm = fs::read(target.join(TARGET).join("guest").join(format!("remit_tool_{tool}.wasm")))?;
        let embedded = out.join(format!("{tool}.wasm"));
        fs::write(&embedded, &wasm)?;
        let (digest, manifests) = (hex::encode(Sha256::digest(&wasm)), manifests(&wasm)?);
        let cases = root.join("tools").join(tool).join("cases.toml");
        writeln!(
            table,
            "Bundle {{ name: {tool:?}, wasm: include_bytes!({embedded:?}), digest: {digest:?}, manifests: {manifests:?}, \
             cases: include_str!({cases:?}) }},"
        )?;
    }
    Ok(fs::write(out.join("bundles.rs"), table + "]")?)
}

fn add_target() -> Result<()> {
    let libraries = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", TARGET]).output()?;
    let is_added = Path::new(String::from_utf8(libraries.stdout)?.trim()).is_dir()
        || Command::new("rustup").args(["target", "add", TARGET]).status().is_ok_and(|status| status.success());
    if is_added { Ok(()) } else { Err(format!("the tools need a target: run `rustup target add {TARGET}`").into()) }
}

fn build(root: &Path, target: &Path) -> Result<()> {
    // With no path of the building machine in them, the tools have the same digests wherever they are built.
    let home = env::var("CARGO_HOME").or_else(|_| env::var("HOME").map(|home| home + "/.cargo"))?;
    let mut flags = vec!["-Ctarget-feature=+simd128".to_owned(), format!("--remap-path-prefix={}=.", root.display())];
    // Growing a memory costs two system calls a call, and a usual one fits in this.
    flags.push("-Clink-arg=--initial-heap=262144".into());
    for registry in fs::read_dir(Path::new(&home).join("registry/src")).into_iter().flatten() {
        flags.push(format!("--remap-path-prefix={}=crates", registry?.path().display()));
    }
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(root).args(["build", "--locked", "--profile", "guest", "--target", TARGET]);
    cargo.args(TOOLS.map(|tool| format!("--package=remit-tool-{tool}")));
    // In the outer build's folders it would wait for the outer build's lock.
    cargo.env("CARGO_TARGET_DIR", target).env("CARGO_BUILD_BUILD_DIR", target);
    cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")).env_remove("RUSTC_WORKSPACE_WRAPPER");
    if cargo.status()?.success() { Ok(()) } else { Err("the bundled tools did not build".into()) }
}

/// Taken now, so that starting the host touches none of a tool's pages.
fn manifests(wasm: &[u8]) -> Result<String> {
    let mut lines = String::new();
    for payload in Parser::new(0).parse_all(wasm) {
        if let Payload::CustomSection(section) = payload?
            && section.name() == "remit-tools"
        {
            lines += str::from_utf8(section.data())?;
        }
    }
    Ok(lines)
}
