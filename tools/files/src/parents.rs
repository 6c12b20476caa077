//! Creating the folders above a new file.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

/// Runs `create`, and once more after making the folders above `path` if some were missing.
///
/// Only missing folders are made: `mkdir` on one that exists above the grant would be a violation.
pub fn with_parents(path: &Path, create: impl Fn() -> io::Result<()>) -> io::Result<()> {
    match create() {
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        done => return done,
    }
    let missing: Vec<_> =
        path.ancestors().skip(1).take_while(|folder| folder.file_name().is_some() && !folder.exists()).collect();
    for folder in missing.into_iter().rev() {
        match fs::create_dir(folder) {
            // A concurrent call may have made it meanwhile.
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
            made => made?,
        }
    }
    create()
}
