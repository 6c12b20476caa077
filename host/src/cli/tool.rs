//! `host tool`: the commands for a tool's author.

use std::path::{Path, PathBuf};

use remit_gate::visible;
use remit_sandbox::Source;

use crate::author::{self, Language};
use crate::{Failure, oci};

/// What to do with a tool.
#[derive(clap::Subcommand)]
pub enum Command {
    /// Make the folder NAME, with a tool's source, its cases and a contract
    New {
        /// The folder to make
        name: String,
        /// The language to write it in
        #[arg(long, value_enum, default_value = "rust")]
        lang: Language,
    },
    /// Build a tool's folder into tool.wasm there
    Build {
        /// The tool's folder
        #[arg(default_value = ".")]
        dir: PathBuf,
    },
    /// Show a component's functions, schemas, digest, declarations and imports, without running it
    Inspect {
        /// A file, a bundled tool's name, or oci://registry/name:tag
        component: String,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// Upload a component to a registry, and print the source that names it in a contract
    Push {
        /// The component
        file: PathBuf,
        /// Where to put it: oci://registry/name:tag
        reference: String,
    },
    /// Download a component for use offline, and print the source that names it in a contract
    Pull {
        /// oci://registry/name:tag, or oci://registry/name@sha256:...
        reference: String,
        /// Also save it as this file, which must not exist
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}
