//! The `write_file` tool.

use std::fs;

use remit_guest::{WritePath, schema, tool};

use crate::error::cannot;
use crate::parents::with_parents;

#[schema]
#[derive(Debug)]
pub struct Written {
    /// The file's new size.
    bytes: usize,
}

/// Creates a text file, or replaces all of its content. Missing parent folders are created.
#[tool(effect = write, needs(write))]
pub fn write_file(
    /// The file to write.
    path: WritePath,
    /// The whole new content, written exactly as given.
    content: String,
) -> Result<Written, String> {
    if path.ends_with('/') {
        return Err(format!("cannot write {path}: a path that ends in / is a folder; add the file's name"));
    }
    with_parents(path.as_ref(), || fs::write(&path, &content)).map_err(|error| cannot("write", &path, &error))?;
    Ok(Written { bytes: content.len() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn makes_missing_folders_and_counts_bytes() {
        let scratch = Scratch::with("a", "");
        assert_eq!(write_file(scratch.path("x/y/z"), "é\r\n".into()).unwrap().bytes, 4);
        assert_eq!(scratch.text("x/y/z"), "é\r\n");
    }

    #[test]
    fn explains_a_path_that_cannot_be_a_file() {
        let scratch = Scratch::with("a", "");
        for (name, reason) in [("a/b", "is a file"), (".", "is a folder"), ("new/", "ends in /")] {
            assert!(write_file(scratch.path(name), String::new()).unwrap_err().contains(reason), "{name}");
        }
    }
}
