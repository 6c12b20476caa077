//! Looking for several literals at once, sixteen places at a time.
//!
//! This is the Teddy algorithm. The regex crates have it only for x86 and Arm, and their portable search takes so
//! much fuel that `foo|bar` or `(?i)foo` could not cover a large tree.

/// How many leading bytes of each literal are compared in the vectorised step.
pub const HEAD: usize = 3;
const LANES: usize = 16;
const BUCKETS: usize = 8;
/// With more, every bucket would admit most of any text.
const MAX_LITERALS: usize = 64;

type Block = [u8; LANES + HEAD - 1];

/// A set of literals, matched without regard to ASCII case.
pub struct Literals {
    buckets: [Vec<Vec<u8>>; BUCKETS],
    /// For each place in the head, the buckets that admit each low nibble and each high nibble, one bit a bucket.
    nibbles: [[[u8; 16]; 2]; HEAD],
}

impl Literals {
    /// Takes literals of at least [`HEAD`] bytes. Gives nothing if there are too many.
    pub fn new<'a>(literals: impl Iterator<Item = &'a [u8]>) -> Option<Self> {
        let mut literals: Vec<_> = literals.map(<[u8]>::to_ascii_lowercase).collect();
        literals.sort_unstable();
        literals.dedup();
        let count = literals.len();
        let mut set = Self { buckets: Default::default(), nibbles: Default::default() };
        for (index, literal) in literals.into_iter().enumerate() {
            // Neighbours share a bucket, since literals with like heads admit the least besides themselves.
            let bucket = index * BUCKETS / count;
            for ([low, high], byte) in set.nibbles.iter_mut().zip(&literal) {
                for byte in [*byte, byte.to_ascii_uppercase()] {
                    low[usize::from(byte & 15)] |= 1 << bucket;
                    high[usize::from(byte >> 4)] |= 1 << bucket;
                }
            }
            set.buckets[bucket].push(literal);
        }
        (count <= MAX_LITERALS).then_some(set)
    }

    /// The first place at which one of the literals starts.
    pub fn find(&self, text: &[u8]) -> Option<usize> {
        let mut start = 0;
        while let Some(block) = text[start..].first_chunk() {
            let mut lanes = self.suspects(block);
            while lanes != 0 {
                let at = start + lanes.trailing_zeros() as usize;
                if self.starts(&text[at..]) {
                    return Some(at);
                }
                lanes &= lanes - 1;
            }
            start += LANES;
        }
        (start..text.len()).find(|at| self.starts(&text[*at..]))
    }

    fn starts(&self, text: &[u8]) -> bool {
        let mut buckets = text.first_chunk().map_or(0, |head| self.admitting(head));
        while buckets != 0 {
            let bucket = &self.buckets[buckets.trailing_zeros() as usize];
            if bucket.iter().any(|literal| text.get(..literal.len()).is_some_and(|at| at.eq_ignore_ascii_case(literal)))
            {
                return true;
            }
            buckets &= buckets - 1;
        }
        false
    }

    fn admitting(&self, head: &[u8; HEAD]) -> u8 {
        self.nibbles.iter().zip(head).fold(u8::MAX, |buckets, ([low, high], byte)| {
            buckets & low[usize::from(byte & 15)] & high[usize::from(byte >> 4)]
        })
    }

    /// One bit for each place in the block whose head some bucket admits.
    #[cfg(not(target_feature = "simd128"))]
    fn suspects(&self, block: &Block) -> u16 {
        block.array_windows().enumerate().map(|(lane, head)| u16::from(self.admitting(head) != 0) << lane).sum()
    }

    #[cfg(target_feature = "simd128")]
    fn suspects(&self, block: &Block) -> u16 {
        use std::arch::wasm32::*;

        // SAFETY: the reference covers the sixteen bytes read, and `v128_load` needs no alignment.
        let load = |bytes: &[u8; LANES]| unsafe { v128_load(bytes.as_ptr().cast()) };
        let mut buckets = u8x16_splat(u8::MAX);
        for ([low, high], bytes) in self.nibbles.iter().zip(block.array_windows().map(load)) {
            let low = u8x16_swizzle(load(low), v128_and(bytes, u8x16_splat(15)));
            let high = u8x16_swizzle(load(high), u8x16_shr(bytes, 4));
            buckets = v128_and(buckets, v128_and(low, high));
        }
        u8x16_bitmask(u8x16_ne(buckets, u8x16_splat(0)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_each_literal_at_every_place() {
        let words = ["abc", "abcde", "Zeta", "é1", "one", "two", "three", "four", "five", "six"];
        let literals = Literals::new(words.iter().map(|word| word.as_bytes())).unwrap();
        for word in words {
            for (before, after) in (0..40).flat_map(|before| [(before, 0), (before, 20)]) {
                let text = format!("{}{}{}", "t".repeat(before), word.to_ascii_uppercase(), "-".repeat(after));
                assert_eq!(literals.find(text.as_bytes()), Some(before), "{text}");
            }
        }
        assert_eq!(literals.find(b"ab zet thre fou fiv si ab zet thre"), None);
    }
}
