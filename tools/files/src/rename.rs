//! The `move_file` tool.

use std::fs;
use std::path::Path;

use remit_guest::{WritePath, tool};

use crate::error::cannot;
use crate::parents::with_parents;

/// Moves or renames a file or folder. It never overwrites. Missing parent folders are created.
#[tool(effect = write, needs(write))]
pub fn move_file(
    /// What to move.
    from: WritePath,
    /// Its new path, including its name. Nothing may exist there.
    to: WritePath,
) -> Result<(), String> {
    fs::symlink_metadata(&from).map_err(|error| cannot("move", &from, &error))?;
    // The host locks both paths for the call, so no other call can create `to` after this check.
    if let Ok(existing) = fs::symlink_metadata(&to) {
        let remedy = if existing.is_dir() { "add the new name to the path" } else { "choose another name" };
        return Err(format!("{to} already exists, and move_file never overwrites; {remedy}"));
    }
    if Path::new(to.as_str()).starts_with(&from) {
        return Err(format!("cannot move {from} into itself; choose a path outside it"));
    }
    with_parents(to.as_ref(), || fs::rename(&from, &to))
        .map_err(|error| cannot(&format!("move {from} to"), &to, &error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn moves_into_new_folders() {
        let scratch = Scratch::with("a", "text");
        move_file(scratch.path("a"), scratch.path("x/y/b")).unwrap();
        assert_eq!(scratch.text("x/y/b"), "text");
        assert!(move_file(scratch.path("a"), scratch.path("c")).unwrap_err().contains("does not exist"));
        assert!(move_file(scratch.path("x"), scratch.path("x/z")).unwrap_err().contains("into itself"));
    }

    #[test]
    #[cfg(unix)]
    fn does_not_replace_even_a_dangling_link() {
        let scratch = Scratch::with("a", "text");
        std::os::unix::fs::symlink("nowhere", scratch.path::<String>("b")).unwrap();
        assert!(move_file(scratch.path("a"), scratch.path("b")).unwrap_err().contains("already exists"));
        assert_eq!(scratch.text("a"), "text");
    }
}
