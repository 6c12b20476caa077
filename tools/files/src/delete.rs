//! The `delete_file` tool.

use std::fs;

use remit_guest::{WritePath, tool};

use crate::error::cannot;

/// Deletes a file, a symbolic link (not its target) or an empty folder.
#[tool(effect = irreversible, needs(write))]
pub fn delete_file(
    /// What to delete.
    path: WritePath,
) -> Result<(), String> {
    fs::symlink_metadata(&path)
        .and_then(|found| if found.is_dir() { fs::remove_dir(&path) } else { fs::remove_file(&path) })
        .map_err(|error| cannot("delete", &path, &error))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    #[cfg(unix)]
    fn deletes_a_link_and_not_its_target() {
        let scratch = Scratch::with("a", "text");
        std::os::unix::fs::symlink(".", scratch.path::<String>("link")).unwrap();
        delete_file(scratch.path("link")).unwrap();
        assert_eq!(scratch.text("a"), "text");
        assert!(delete_file(scratch.path("link")).unwrap_err().contains("does not exist"));
    }

    #[test]
    fn deletes_a_folder_only_when_empty() {
        let scratch = Scratch::with("a", "text");
        assert!(delete_file(scratch.path("")).unwrap_err().contains("not empty"));
        delete_file(scratch.path("a")).unwrap();
        delete_file(scratch.path("")).unwrap();
        assert!(!fs::exists(scratch.path::<String>("")).unwrap());
    }
}
