//! Long bodies, a page at a time.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};

const PAGE_BYTES: usize = 64 * 1024;

/// A place in a text. Each page is fetched anew, so it carries a digest of the text that it belongs to.
#[derive(Clone, Copy, Debug)]
pub struct Cursor {
    position: usize,
    digest: u64,
}

impl Cursor {
    pub fn parse(text: &str) -> Result<Self, String> {
        text.split_once('-')
            .and_then(|(position, digest)| {
                Some(Self { position: position.parse().ok()?, digest: u64::from_str_radix(digest, 16).ok()? })
            })
            .ok_or_else(|| "`cursor` is not one that fetch gave; pass it unchanged, or leave it out".to_owned())
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:016x}", self.position, self.digest)
    }
}

/// The page at `cursor`, and the cursor of the next. A page ends with a line if that leaves it half full.
pub fn cut(text: &str, cursor: Option<Cursor>) -> Result<(&str, Option<Cursor>), String> {
    let mut hasher = DefaultHasher::new();
    hasher.write(text.as_bytes());
    let digest = hasher.finish();
    let Cursor { position, digest: expected } = cursor.unwrap_or(Cursor { position: 0, digest });
    let rest = text
        .get(position..)
        .filter(|_| digest == expected)
        .ok_or("the page has changed since that cursor was given; fetch it again without `cursor`")?;
    if rest.len() <= PAGE_BYTES {
        return Ok((rest, None));
    }
    let most = rest.floor_char_boundary(PAGE_BYTES);
    let length = rest[..most].rfind('\n').filter(|end| *end >= PAGE_BYTES / 2).map_or(most, |end| end + 1);
    Ok((&rest[..length], Some(Cursor { position: position + length, digest })))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_join_to_the_whole_text() {
        for text in ["€".repeat(100_000), "a line\n".repeat(30_000)] {
            let (mut joined, mut cursor) = (String::new(), None);
            while joined.is_empty() || cursor.is_some() {
                let (page, next) = cut(&text, cursor).unwrap();
                assert!(page.len() <= PAGE_BYTES);
                joined += page;
                cursor = next.map(|next| Cursor::parse(&next.to_string()).unwrap());
            }
            assert!(joined == text);
        }
    }

    #[test]
    fn a_changed_text_is_noticed() {
        let cursor = cut(&"a".repeat(100_000), None).unwrap().1;
        assert!(cut(&"b".repeat(100_000), cursor).unwrap_err().contains("has changed"));
    }
}
