//! The `grep` tool.

use std::fs::File;
use std::io::{self, BufReader};

use grep_matcher::Matcher;
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use remit_guest::{ReadPath, schema, tool};

use crate::glob::Glob;
use crate::pattern::Pattern;
use crate::results::Results;
use crate::walk::walk;

const MAX_SHOWN_BYTES: usize = 400;
/// A longer line costs its file, and not the whole search its memory limit.
const MAX_LINE_BYTES: usize = 128 * 1024 * 1024;
const READ_BYTES: usize = 64 * 1024;
/// The keys, punctuation and line number of one match.
const JSON_BYTES: usize = 36;

#[schema]
#[derive(Debug)]
struct Match {
    path: String,
    /// The line's number; the first line is 1.
    line: u64,
    /// The line. A long one is cut to the part around the match, and marked with ….
    text: String,
}

#[schema]
#[derive(Debug)]
pub struct Matches {
    /// The matching lines, sorted by path and line.
    matches: Vec<Match>,
    /// Whether the search stopped early because the output was full.
    truncated: bool,
    /// Why the results may be incomplete.
    note: Option<String>,
}

/// Finds the lines that match a regular expression. Skips binary files, .git and what .gitignore excludes.
#[tool(effect = read, needs(read))]
pub fn grep(
    /// The file or folder to search; "." is the working folder.
    path: ReadPath,
    /// A regular expression in ripgrep's syntax, matched within one line. Start it with (?i) to ignore case.
    pattern: String,
    /// Search only these files: by name at any depth ("*.rs"), or by path below `path` ("src/**"). "!" negates.
    glob: Option<String>,
) -> Result<Matches, String> {
    let matcher = Pattern::parse(&pattern)?;
    let glob = glob.as_deref().map(Glob::parse).transpose()?;
    let mut searcher =
        SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build();
    let results = walk(&path, glob.as_ref(), |file, results| {
        let sink = Collector { file, named: file == path.trim_start_matches("./"), matcher: &matcher, results };
        // The buffer saves a host call: the searcher's first read is of three bytes, for a byte order mark.
        let searched = File::open(file)
            .and_then(|opened| searcher.search_reader(&matcher, BufReader::with_capacity(READ_BYTES, opened), sink));
        if let Err(error) = searched {
            results.skip(file, error);
        }
    })?;
    Ok(Matches { note: results.note(), truncated: results.truncated, matches: results.found })
}

struct Collector<'a> {
    file: &'a str,
    /// Whether the agent asked for this very file, and so should hear that it is binary.
    named: bool,
    matcher: &'a Pattern,
    results: &'a mut Results<Match>,
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch<'_>) -> io::Result<bool> {
        let text = excerpt(found.bytes(), self.matcher);
        let bytes = self.file.len() + text.len() + JSON_BYTES;
        let line = found.line_number().expect("the searcher counts lines");
        self.results.push(Match { path: self.file.to_owned(), line, text }, bytes);
        Ok(!self.results.truncated)
    }

    fn binary_data(&mut self, _: &Searcher, _: u64) -> io::Result<bool> {
        if self.named {
            self.results.skip(self.file, "a binary file");
        }
        Ok(false)
    }
}

/// A line without its ending, or the part of a long one around its first match.
fn excerpt(line: &[u8], matcher: &Pattern) -> String {
    let line = line.strip_suffix(b"\n").unwrap_or(line);
    let line = line.strip_suffix(b"\r").unwrap_or(line);
    if line.len() <= MAX_SHOWN_BYTES {
        return String::from_utf8_lossy(line).into_owned();
    }
    let found = matcher.find(line).ok().flatten().map_or(0, |found| found.start());
    let boundary = |at: usize| (at..line.len()).take(4).find(|at| line[*at] & 0xc0 != 0x80).unwrap_or(at);
    let start = boundary(found.saturating_sub(MAX_SHOWN_BYTES / 4));
    let end = boundary(start + MAX_SHOWN_BYTES).min(line.len());
    let mark = |cut| if cut { "…" } else { "" };
    format!("{}{}{}", mark(start > 0), String::from_utf8_lossy(&line[start..end]), mark(end < line.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::scratch::Scratch;

    fn search(content: &str, pattern: &str) -> Result<Matches, String> {
        grep(Scratch::with(&[("a", content)]).path("a"), pattern.into(), None)
    }

    #[test]
    fn anchors_see_past_a_byte_order_mark_and_crlf() {
        let found = search("\u{feff}one\r\ntwo one\r\none\none", "^one$").unwrap().matches;
        let lines: Vec<_> = found.iter().map(|found| (found.line, found.text.as_str())).collect();
        assert_eq!(lines, [(1, "one"), (3, "one"), (4, "one")]);
    }

    #[test]
    fn a_long_line_is_cut_around_the_match() {
        let side = "€".repeat(100_000);
        let text = &search(&format!("{side}needle{side}"), "needle").unwrap().matches[0].text;
        assert!(text.starts_with("…€") && text.contains("needle") && text.ends_with("€…") && text.len() < 420);
    }

    #[test]
    fn only_a_result_left_out_makes_it_truncated() {
        let cut = search(&"x\n".repeat(5000), "x").unwrap();
        assert!(cut.truncated && cut.note.unwrap().contains("narrow the search"));
        assert!(cut.matches.len() > 100 && cut.matches.len() <= 1000);
        assert!(!search(&"x\n".repeat(cut.matches.len()), "x").unwrap().truncated);
    }

    #[test]
    fn a_named_binary_file_is_reported() {
        let found = search("x\0x\n", "x").unwrap();
        assert!(found.matches.is_empty() && found.note.unwrap().contains("binary"));
    }

    #[test]
    fn a_bad_pattern_is_explained() {
        assert!(search("", "main(").unwrap_err().contains("unclosed group"));
        assert!(search("", "a\nb").unwrap_err().contains("within one line"));
    }
}
