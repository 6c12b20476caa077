//! Remit's contracts, and the decision on each call.
//!
//! Everything here is a pure function of its arguments: no I/O, no clock, no async.

mod files;
mod manifest;
mod violation;

pub use files::{Access, FileScope, Grant, Reserved};
pub use manifest::{ArgType, Effect, Manifest, Need};
pub use violation::Violation;
