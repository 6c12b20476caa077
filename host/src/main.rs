//! The `host` binary.

fn main() -> std::process::ExitCode {
    remit::cli::main()
}
