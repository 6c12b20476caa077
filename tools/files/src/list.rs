//! The `list_dir` tool.

use std::collections::BinaryHeap;
use std::{fs, io};

use remit_guest::{ReadPath, schema, tool};

use crate::error::cannot;

const MAX_ENTRIES: usize = 1000;
const MAX_NAME_BYTES: usize = 40 * 1024;

#[schema]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    File,
    Dir,
    Link,
    Other,
}

#[schema]
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    name: String,
    r#type: Kind,
}

#[schema]
#[derive(Debug)]
pub struct Listing {
    /// The folder's entries, sorted by name.
    entries: Vec<Entry>,
    /// Whether entries were left out.
    truncated: bool,
    /// What was left out, and how to get it.
    note: Option<String>,
}

/// Lists the files and folders directly inside a folder.
#[tool(effect = read, needs(read))]
pub fn list_dir(
    /// The folder to list; "." is the working folder.
    path: ReadPath,
) -> Result<Listing, String> {
    list(&path).map_err(|error| cannot("list", &path, &error))
}

fn list(path: &str) -> io::Result<Listing> {
    // Only the names that sort first are kept, so memory does not grow with the folder.
    let mut first = BinaryHeap::new();
    let mut total = 0;
    for entry in fs::read_dir(path)? {
        let entry = entry?;
        let r#type = match entry.file_type()? {
            kind if kind.is_file() => Kind::File,
            kind if kind.is_dir() => Kind::Dir,
            kind if kind.is_symlink() => Kind::Link,
            _ => Kind::Other,
        };
        first.push(Entry { name: entry.file_name().to_string_lossy().into_owned(), r#type });
        total += 1;
        if first.len() > MAX_ENTRIES {
            first.pop();
        }
    }
    let mut entries = first.into_sorted_vec();
    let mut bytes = 0;
    entries.retain(|entry| {
        bytes += entry.name.len();
        bytes <= MAX_NAME_BYTES
    });
    let truncated = entries.len() < total;
    let note = truncated
        .then(|| format!("these are the first {} of {total} entries; search by name for the others", entries.len()));
    Ok(Listing { entries, truncated, note })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    #[test]
    fn a_long_listing_keeps_the_first_names_and_says_so() {
        let scratch = Scratch::with("z", "");
        for number in 0..MAX_ENTRIES {
            fs::create_dir(scratch.path::<String>(&format!("{number:04}"))).unwrap();
        }
        let listing = list_dir(scratch.path("")).unwrap();
        assert!(listing.truncated && listing.entries.is_sorted());
        assert_eq!(listing.entries.last(), Some(&Entry { name: "0999".into(), r#type: Kind::Dir }));
        assert!(listing.note.unwrap().contains("1000 of 1001"));
    }
}
