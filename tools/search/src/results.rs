//! Results cut to a size that a model can take.

const MAX_RESULTS: usize = 1000;
const MAX_BYTES: usize = 64 * 1024;

/// What a search has found, and what it could not look at.
pub struct Results<T> {
    pub found: Vec<T>,
    /// Whether a result did not fit. The search stops there.
    pub truncated: bool,
    bytes: usize,
    skipped: usize,
    first_skipped: String,
}

impl<T> Results<T> {
    pub fn new() -> Self {
        Self { found: Vec::new(), truncated: false, bytes: 0, skipped: 0, first_skipped: String::new() }
    }

    /// Adds a result that takes about `bytes` of JSON, if there is room.
    pub fn push(&mut self, result: T, bytes: usize) {
        self.bytes += bytes;
        self.truncated = self.bytes > MAX_BYTES || self.found.len() == MAX_RESULTS;
        if !self.truncated {
            self.found.push(result);
        }
    }

    /// Records a file or folder that could not be searched.
    pub fn skip(&mut self, path: &str, reason: impl std::fmt::Display) {
        if self.skipped == 0 {
            self.first_skipped = format!("{path} ({reason})");
        }
        self.skipped += 1;
    }

    /// Why the results may be incomplete.
    pub fn note(&self) -> Option<String> {
        let cut = format!("stopped after {} results; narrow the search to see the rest", self.found.len());
        let skipped = match self.skipped {
            0 => None,
            1 => Some(format!("skipped {}", self.first_skipped)),
            count => Some(format!("skipped {} and {} more", self.first_skipped, count - 1)),
        };
        self.truncated.then_some(cut).into_iter().chain(skipped).reduce(|first, second| format!("{first}; {second}"))
    }
}
