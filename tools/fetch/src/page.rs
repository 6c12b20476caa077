//! Long bodies, a page at a time.

use remit_guest::Cursor;

const PAGE_BYTES: usize = 64 * 1024;

/// The page at `cursor`, and the cursor of the next. A page ends with a line if that leaves it half full.
pub fn cut(text: &str, cursor: Option<Cursor>) -> Result<(&str, Option<Cursor>), String> {
    let at = |position: usize| Cursor::after(&text.as_bytes()[..position], position as u64);
    let position = cursor.map_or(0, |cursor| cursor.position as usize);
    // Each page is requested anew, so the text may differ from the one that the cursor was made for.
    let rest = text
        .get(position..)
        .filter(|_| cursor.is_none_or(|cursor| cursor == at(position)))
        .ok_or("the page has changed since that cursor was given; fetch it again without `cursor`")?;
    if rest.len() <= PAGE_BYTES {
        return Ok((rest, None));
    }
    let most = rest.floor_char_boundary(PAGE_BYTES);
    let length = rest[..most].rfind('\n').filter(|end| *end >= PAGE_BYTES / 2).map_or(most, |end| end + 1);
    Ok((&rest[..length], Some(at(position + length))))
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
                cursor = next.map(|next| next.to_string().parse().unwrap());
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
