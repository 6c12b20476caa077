//! The `read_file` tool.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::num::NonZeroU32;

use memchr::{memchr_iter, memrchr};
use remit_guest::{Cursor, ReadPath, schema, tool};

use crate::error::{cannot, text};

const PAGE_BYTES: usize = 64 * 1024;
const SCAN_BYTES: usize = 1024 * 1024;

#[schema]
#[derive(Debug)]
pub struct Page {
    /// The text, exactly as it is in the file.
    content: String,
    /// Present if the file goes on. Pass it as `cursor` to read the next page.
    cursor: Option<String>,
    /// Why the page is empty, if `offset` is past the end.
    note: Option<String>,
}

/// Reads a UTF-8 text file, up to 64 KiB at a time. If the output has a `cursor`, the file goes on: call again with it.
#[tool(effect = read, needs(read))]
pub fn read_file(
    /// The file to read.
    path: ReadPath,
    /// The line to start at; the first line is 1.
    offset: Option<u32>,
    /// The most lines to return.
    limit: Option<NonZeroU32>,
    /// The `cursor` of the previous page. It takes the place of `offset`.
    cursor: Option<String>,
) -> Result<Page, String> {
    let failed = |error| cannot("read", &path, &error);
    let cursor = cursor.as_deref().map(str::parse::<Cursor>).transpose()?;
    let mut file = File::open(&path).map_err(failed)?;
    let line = offset.filter(|line| *line > 1 && cursor.is_none());
    let start = match (&cursor, line) {
        (Some(cursor), _) => cursor.position,
        (None, None) => 0,
        (None, Some(line)) => match find_line(&mut file, line).map_err(failed)? {
            Line::At(position) => position,
            Line::PastEnd { lines } => {
                let note = format!(
                    "offset {line} is past the end: the file has {lines} line{}",
                    if lines == 1 { "" } else { "s" }
                );
                return Ok(Page { content: String::new(), cursor: None, note: Some(note) });
            }
        },
    };

    // The bytes before the page check the cursor, and the byte after it tells whether there is more.
    let behind = start.min(Cursor::ANCHOR_BYTES as u64) as usize;
    if start > 0 {
        file.seek(SeekFrom::Start(start - behind as u64)).map_err(failed)?;
    }
    let most = behind + PAGE_BYTES + 1;
    // The room is not zeroed, so a small file touches few pages of a fresh instance's memory.
    let mut window = Vec::with_capacity(most);
    file.take(most as u64).read_to_end(&mut window).map_err(failed)?;
    let (_, ahead) = window
        .split_at_checked(behind)
        .filter(|(before, _)| cursor.is_none_or(|cursor| cursor == Cursor::after(before, start)))
        .ok_or_else(|| format!("{path} has changed, or the cursor is another file's; read again without `cursor`"))?;

    let length = page_length(ahead, limit);
    let content = text(&path, &ahead[..length], start)?.to_owned();
    let next = (length < ahead.len()).then(|| Cursor::after(&window[..behind + length], start + length as u64));
    Ok(Page { content, cursor: next.map(|next| next.to_string()), note: None })
}

enum Line {
    At(u64),
    PastEnd { lines: u64 },
}

/// Finds the start of a line other than the first, in constant memory.
fn find_line(file: &mut File, line: u32) -> io::Result<Line> {
    let mut reader = BufReader::with_capacity(SCAN_BYTES, file);
    let (mut position, mut ended, mut open_line) = (0, 0, false);
    loop {
        let chunk = reader.fill_buf()?;
        if chunk.is_empty() {
            return Ok(Line::PastEnd { lines: ended + u64::from(open_line) });
        }
        let wanted = u64::from(line) - 1 - ended;
        // Counting is vectorised, and much cheaper than visiting each newline.
        let found = memchr_iter(b'\n', chunk).count() as u64;
        let length = match wanted {
            0 => return Ok(Line::At(position)),
            _ if found < wanted => chunk.len(),
            _ => memchr_iter(b'\n', chunk).nth(wanted as usize - 1).map_or(chunk.len(), |at| at + 1),
        };
        open_line = chunk[length - 1] != b'\n';
        ended += found.min(wanted);
        position += length as u64;
        reader.consume(length);
    }
}

/// A page ends with a line if it can, and otherwise between two characters.
fn page_length(ahead: &[u8], limit: Option<NonZeroU32>) -> usize {
    let page = &ahead[..ahead.len().min(PAGE_BYTES)];
    if let Some(end) = limit.and_then(|lines| memchr_iter(b'\n', page).nth(lines.get() as usize - 1)) {
        return end + 1;
    }
    if page.len() == ahead.len() {
        return page.len();
    }
    let starts_character = |at: &usize| ahead[*at] & 0xc0 != 0x80;
    memrchr(b'\n', page)
        .map(|end| end + 1)
        .or_else(|| (PAGE_BYTES - 3..=PAGE_BYTES).rfind(starts_character))
        .unwrap_or(PAGE_BYTES)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::scratch::Scratch;

    fn read(scratch: &Scratch, offset: Option<u32>, limit: u32, cursor: Option<String>) -> Result<Page, String> {
        read_file(scratch.path("a"), offset, NonZeroU32::new(limit), cursor)
    }

    #[test]
    fn pages_join_to_the_whole_file() {
        let long_line = format!("\u{feff}{}", "a€😀".repeat(40_000));
        for (content, limit) in [
            (long_line.clone(), 0),
            (format!("short\r\n{long_line}\nend"), 1),
            ("a line\r\n".repeat(30_000), 0),
            ("x".repeat(PAGE_BYTES * 2), 0),
            ("\n".repeat(700), 3),
        ] {
            let scratch = Scratch::with("a", &content);
            let (mut joined, mut cursor) = (String::new(), None);
            loop {
                let page = read(&scratch, None, limit, cursor).unwrap();
                assert!((1..=PAGE_BYTES).contains(&page.content.len()));
                joined += &page.content;
                cursor = page.cursor;
                if cursor.is_none() {
                    break;
                }
            }
            assert!(joined == content);
        }
    }

    #[test]
    fn offset_counts_lines_from_one() {
        let scratch = Scratch::with("a", (1..=300_000).map(|line| format!("{line}\n")).collect::<String>());
        for line in [1, 2, 165_669, 165_670, 300_000] {
            assert_eq!(read(&scratch, Some(line), 1, None).unwrap().content, format!("{line}\n"));
        }
        let cursor = read(&scratch, Some(500), 2, None).unwrap().cursor;
        assert_eq!(read(&scratch, Some(500), 2, cursor).unwrap().content, "502\n503\n");
    }

    #[test]
    fn an_offset_past_the_end_gives_the_line_count() {
        for content in ["a\nb", "a\nb\n"] {
            let page = read(&Scratch::with("a", content), Some(3), 0, None).unwrap();
            assert_eq!(page.content, "");
            assert!(page.note.unwrap().contains("has 2 lines"));
        }
    }

    #[test]
    fn a_cursor_survives_appending_but_not_moved_text() {
        let scratch = Scratch::with("a", "one\ntwo\n");
        let cursor = read(&scratch, None, 1, None).unwrap().cursor;
        let after = |content| {
            fs::write(scratch.path::<String>("a"), content).unwrap();
            read(&scratch, None, 0, cursor.clone())
        };
        assert_eq!(after("one\ntwo\nthree\n").unwrap().content, "two\nthree\n");
        assert!(after("zero\none\ntwo\n").unwrap_err().contains("has changed"));
        assert!(after("").unwrap_err().contains("has changed"));
    }

    #[test]
    fn refuses_what_is_not_text() {
        assert!(read(&Scratch::with("a", b"ab\0"), None, 0, None).unwrap_err().contains("binary file (NUL at byte 2)"));
        assert!(read(&Scratch::with("a", b"caf\xe9"), None, 0, None).unwrap_err().contains("not UTF-8 (at byte 3)"));
        assert!(
            read_file(Scratch::with("a", "").path(""), None, None, Some("x".into())).unwrap_err().contains("cursor")
        );
    }
}
