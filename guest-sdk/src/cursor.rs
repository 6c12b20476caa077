//! Paging without state, since every call starts from a fresh instance.

use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::str::FromStr;

/// A place in a long text, to hand to the agent as a string.
///
/// It holds a hash of the bytes just before the place, which notices text that has moved and lets a log grow.
/// To check one that comes back, compare it with [`after`](Self::after) at its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    /// How many bytes come before the place.
    pub position: u64,
    anchor: u32,
}

impl Cursor {
    /// How many bytes before its place a cursor depends on.
    pub const ANCHOR_BYTES: usize = 256;

    /// The cursor at `position`, where `before` ends. Only its last [`ANCHOR_BYTES`](Self::ANCHOR_BYTES) are read.
    pub fn after(before: &[u8], position: u64) -> Self {
        let mut hasher = DefaultHasher::new();
        hasher.write(&before[before.len().saturating_sub(Self::ANCHOR_BYTES)..]);
        Self { position, anchor: hasher.finish() as u32 }
    }
}

impl FromStr for Cursor {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        text.split_once('-')
            .and_then(|(position, anchor)| {
                Some(Self { position: position.parse().ok()?, anchor: u32::from_str_radix(anchor, 16).ok()? })
            })
            .ok_or("`cursor` is not one that this tool gave; pass it unchanged, or leave it out")
    }
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:08x}", self.position, self.anchor)
    }
}
