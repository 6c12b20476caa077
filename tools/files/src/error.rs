//! Failures in words that tell a model what to do next.

use std::io::{self, ErrorKind};
use std::path::Path;

/// Explains why an operation on the file `path` failed.
pub fn cannot(verb: &str, path: &str, error: &io::Error) -> String {
    let reason = match error.kind() {
        ErrorKind::NotFound => "it does not exist; check the path",
        ErrorKind::NotADirectory => "part of the path is a file, not a folder",
        ErrorKind::DirectoryNotEmpty => "the folder is not empty; delete what is in it first",
        ErrorKind::CrossesDevices => "that is on another file system; write a copy there, and delete the original",
        // Reading a folder has no error code of its own under WASI.
        _ if matches!(verb, "read" | "write" | "edit") && Path::new(path).is_dir() => {
            "it is a folder; name a file in it"
        }
        // The number is WASI's, and would be mistaken for the system's.
        _ => &error.to_string().split(" (os error").take(1).collect::<String>(),
    };
    format!("cannot {verb} {path}: {reason}")
}

/// The text in `bytes`, which were found `start` bytes into the file `path`.
pub fn text<'a>(path: &str, bytes: &'a [u8], start: u64) -> Result<&'a str, String> {
    if let Some(at) = memchr::memchr(0, bytes) {
        let at = start + at as u64;
        return Err(format!("{path} is a binary file (NUL at byte {at}); this tool handles only UTF-8 text"));
    }
    str::from_utf8(bytes).map_err(|error| {
        let at = start + error.valid_up_to() as u64;
        format!("{path} is not UTF-8 (at byte {at}): it is binary, or must be converted to UTF-8 first")
    })
}
