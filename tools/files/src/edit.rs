//! The `edit_file` tool.

use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use memchr::{memchr, memchr_iter, memmem, memrchr};
use remit_guest::{WritePath, schema, tool};

use crate::error::{cannot, text};

/// The file and a copy with plain line endings must both fit in the default memory limit.
const MAX_FILE_BYTES: u64 = 100 * 1024 * 1024;
const WRITE_BYTES: usize = 256 * 1024;
const BOM: &str = "\u{feff}";

#[schema]
#[derive(Debug)]
pub struct Edited {
    /// How many places were changed.
    replacements: usize,
}

/// Replaces exact text in a UTF-8 file. `old` must occur exactly once, unless `all` is true.
/// Write line breaks as \n: the file keeps its own line endings.
#[tool(effect = write, needs(write))]
pub fn edit_file(
    /// The file to change.
    path: WritePath,
    /// The text to replace, with its indentation, and enough of its surroundings to be unique.
    old: String,
    /// The text to put in its place.
    new: String,
    /// Replace every occurrence.
    all: Option<bool>,
) -> Result<Edited, String> {
    let failed = |error| cannot("edit", &path, &error);
    let mut file = File::options().read(true).write(true).open(&path).map_err(failed)?;
    let size = file.metadata().map_err(failed)?.len();
    if size > MAX_FILE_BYTES {
        return Err(format!("{path} has {size} bytes, and edit_file handles files of up to 100 MiB"));
    }
    let mut bytes = vec![0; size as usize];
    file.read_exact(&mut bytes).map_err(failed)?;
    let content = text(&path, &bytes, 0)?;

    // read_file shows the byte order mark, so it may be quoted. It stays in the file either way.
    let (old, new) = match old.strip_prefix(BOM) {
        Some(old) => (old, new.strip_prefix(BOM).unwrap_or(&new)),
        None => (old.as_str(), new.as_str()),
    };
    let (old, new) = (old.replace("\r\n", "\n"), new.replace("\r\n", "\n"));
    if old.is_empty() {
        return Err("`old` is empty; quote the text to replace, or use write_file for a whole file".to_owned());
    }
    if old == new {
        return Err("`old` and `new` are the same, line endings aside; there is nothing to change".to_owned());
    }

    let plain = without_carriage_returns(content.as_bytes());
    let plain = plain.as_deref().unwrap_or(content.as_bytes());
    let finder = memmem::Finder::new(&old);
    let first = finder.find(plain).ok_or_else(|| {
        format!("`old` was not found in {path}; read the file and copy the text exactly, with its indentation")
    })?;
    // Searching from the next byte also finds a second match that overlaps the first.
    if all != Some(true)
        && let Some(gap) = finder.find(&plain[first + 1..])
    {
        let line = |at| memchr_iter(b'\n', &plain[..at]).count() + 1;
        return Err(format!(
            "`old` is ambiguous: it occurs {} times in {path}, first on lines {} and {}; \
             quote more of the surrounding text, or set `all` to true",
            finder.find_iter(plain).count().max(2),
            line(first),
            line(first + 1 + gap),
        ));
    }

    let mut original = original_positions(&bytes);
    let places = finder.find_iter(plain).map(|at| original(at)..original(at + old.len()));
    Ok(Edited { replacements: rewrite(&file, &bytes, places, &new).map_err(failed)? })
}

/// The text with LF for each CRLF, if it has any.
fn without_carriage_returns(content: &[u8]) -> Option<Vec<u8>> {
    let mut breaks = memmem::find_iter(content, "\r\n").peekable();
    breaks.peek()?;
    let (mut plain, mut copied) = (Vec::with_capacity(content.len()), 0);
    for at in breaks {
        plain.extend_from_slice(&content[copied..at]);
        copied = at + 1;
    }
    plain.extend_from_slice(&content[copied..]);
    Some(plain)
}

/// Maps ascending positions in the text without carriage returns back to `content`, never to the middle of a CRLF.
fn original_positions(content: &[u8]) -> impl FnMut(usize) -> usize {
    let mut breaks = memmem::find_iter(content, "\r\n").peekable();
    let mut dropped = 0;
    move |position| {
        while breaks.next_if(|at| *at < position + dropped).is_some() {
            dropped += 1;
        }
        position + dropped
    }
}

/// Writes `new` over each place, leaving alone what comes before the first. Gives the number of places.
fn rewrite(file: &File, content: &[u8], places: impl Iterator<Item = Range<usize>>, new: &str) -> io::Result<usize> {
    let mut places = places.peekable();
    let mut copied = places.peek().map_or(0, |first| first.start);
    let mut out = BufWriter::with_capacity(WRITE_BYTES, file);
    out.seek(SeekFrom::Start(copied as u64))?;
    let last_break = memrchr(b'\n', content);
    let (mut next_break, mut count) = (None, 0);
    for place in places {
        out.write_all(&content[copied..place.start])?;
        let mut replaced = memchr_iter(b'\n', &content[place.clone()]).map(|at| place.start + at);
        // Remembering the next line break keeps many matches on one long line linear.
        if next_break.is_none_or(|at| at < place.end) && last_break >= Some(place.end) {
            next_break = memchr(b'\n', &content[place.end..]).map(|at| place.end + at);
        }
        let following = next_break.filter(|at| *at >= place.end).or(last_break);
        let mut model = None;
        for (index, line) in new.split('\n').enumerate() {
            if index > 0 {
                // Each line ends like the one it replaces, so a file with mixed endings keeps them.
                model = replaced.next().or(model).or(following);
                let crlf = model.is_some_and(|at| content[..at].ends_with(b"\r"));
                out.write_all(if crlf { b"\r\n" } else { b"\n" })?;
            }
            out.write_all(line.as_bytes())?;
        }
        copied = place.end;
        count += 1;
    }
    out.write_all(&content[copied..])?;
    let end = out.stream_position()?;
    if end < content.len() as u64 {
        file.set_len(end)?;
    }
    Ok(count)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn edited(content: &str, old: &str, new: &str, all: bool) -> Result<String, String> {
        let scratch = Scratch::with("a", content);
        let result = edit_file(scratch.path("a"), old.into(), new.into(), Some(all));
        assert!(result.is_ok() || scratch.text("a") == content);
        result.map(|_| scratch.text("a"))
    }

    #[test]
    fn keeps_line_endings_and_the_byte_order_mark() {
        for (content, old, new, expected) in [
            ("a\r\nb\r\nc\r\n", "a\nb", "x\ny\nz", "x\r\ny\r\nz\r\nc\r\n"),
            ("a\r\nb\r\n", "a\r\nb", "x\ny", "x\r\ny\r\n"),
            ("a\r\nb", "b", "x\ny", "a\r\nx\r\ny"),
            ("a\r\nb\r\n", "\nb", "", "a\r\n"),
            ("a\r\nb\r\n", "a\n", "", "b\r\n"),
            ("a\nb\n", "a", "x\r\ny", "x\ny\nb\n"),
            ("a\r\nb\nc\r\n", "a\nb\nc", "a\nB\nc", "a\r\nB\nc\r\n"),
            ("\u{feff}a\n", "a", "b", "\u{feff}b\n"),
            ("\u{feff}a\n", "\u{feff}a", "b", "\u{feff}b\n"),
            ("a", "a", "x\ny", "x\ny"),
        ] {
            assert_eq!(edited(content, old, new, false).unwrap(), expected);
        }
    }

    #[test]
    fn replaces_every_match_on_request() {
        assert_eq!(edited("é é\r\né\né", "é", "1\n", true).unwrap(), "1\r\n 1\r\n\r\n1\n\n1\n");
        assert_eq!(edited("aaa", "aa", "", true).unwrap(), "a");
    }

    #[test]
    fn refuses_a_match_that_is_not_exactly_one() {
        assert!(edited("x\ny\nx\nx", "x", "z", false).unwrap_err().contains("3 times"));
        assert!(edited("x\ny\nx\n", "x", "z", false).unwrap_err().contains("lines 1 and 3"));
        assert!(edited("aaa", "aa", "b", false).unwrap_err().contains("ambiguous"));
        assert!(edited("a\nb a\r\nb", "a\nb", "c", false).unwrap_err().contains("ambiguous"));
        assert!(edited("a", "", "b", true).unwrap_err().contains("empty"));
        assert!(edited("a", "b", "c", true).unwrap_err().contains("not found"));
    }

    #[test]
    fn leaves_another_encoding_alone() {
        let scratch = Scratch::with("a", b"a caf\xe9");
        assert!(edit_file(scratch.path("a"), "a ".into(), "b".into(), None).unwrap_err().contains("not UTF-8"));
        assert_eq!(std::fs::read(scratch.path::<String>("a")).unwrap(), b"a caf\xe9");
    }
}
