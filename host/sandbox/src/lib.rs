//! Runs one permitted call in a fresh WebAssembly instance, which has only what the contract grants its tool.

mod component;
mod engine;
mod files;
mod http;
mod journal;
mod limits;
mod run;
mod sockets;
mod state;
mod stdio;
mod stop;
mod touched;

pub use component::{Cache, Compiler, Function, Interface, LoadError, Program, Source, compile, digest};
pub use engine::{Lifetime, Sandbox};
pub use files::{Resolved, Stamp, resolve, resolve_argument};
pub use http::{Mask, Network, tls};
pub use journal::{Change, Journal, JournalPlace, LockFile, Repair, private_folder};
pub use run::{End, Ran, Surroundings, Usage};
pub use stop::{Limit, Stop};
pub use touched::{Tally, Touched};
