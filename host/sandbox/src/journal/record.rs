//! The journal's records. Users keep them across releases, so a change here needs a new format version.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, OFlags};
use serde::{Deserialize, Serialize};

use crate::files::disk::{Disk, Stamp, Time, kind};

/// Up to this length a file is known by its content, and above it by its length and time.
pub(super) const SMALL_FILE: u64 = 4 << 20;

/// Each path is where the file was when the step was taken.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Record {
    Created {
        path: PathBuf,
    },
    /// Precedes the first change to a file's content.
    Edited {
        path: PathBuf,
        length: u64,
        modified: Time,
        mode: u32,
    },
    /// Bytes about to be overwritten or cut off.
    Saved {
        path: PathBuf,
        offset: u64,
        length: u64,
    },
    /// Deleted or replaced, and kept beside the journal.
    Stashed {
        path: PathBuf,
        stash: usize,
    },
    Moved {
        from: PathBuf,
        to: PathBuf,
    },
    MadeFolder {
        path: PathBuf,
    },
    RemovedFolder {
        path: PathBuf,
        mode: u32,
        /// User and group.
        owner: (u32, u32),
    },
    Dated {
        path: PathBuf,
        modified: Time,
    },
    /// The call ended, and left its files like this.
    Sealed(BTreeMap<PathBuf, Print>),
    /// A replay began, and found these paths changed by others.
    Undoing(BTreeSet<PathBuf>),
    /// The step with this index was undone.
    Undone(usize),
    /// The replay ended with conflicts.
    Paused,
}

/// One change that a call made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// A new file or folder.
    Created(PathBuf),
    /// A file with other content or another time.
    Changed(PathBuf),
    /// A file or folder that was deleted or replaced.
    Deleted(PathBuf),
    /// From and to.
    Moved(PathBuf, PathBuf),
}

impl Record {
    pub fn payload(&self) -> u64 {
        if let Self::Saved { length, .. } = self { *length } else { 0 }
    }

    pub fn is_step(&self) -> bool {
        self.paths().next().is_some()
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        let (first, second) = match self {
            Self::Moved { from, to } => (Some(from), Some(to)),
            Self::Created { path }
            | Self::Edited { path, .. }
            | Self::Saved { path, .. }
            | Self::Stashed { path, .. }
            | Self::MadeFolder { path }
            | Self::RemovedFolder { path, .. }
            | Self::Dated { path, .. } => (Some(path), None),
            Self::Sealed(_) | Self::Undoing(_) | Self::Undone(_) | Self::Paused => (None, None),
        };
        first.into_iter().chain(second).map(PathBuf::as_path)
    }

    pub fn change(&self) -> Option<Change> {
        Some(match self {
            Self::Created { path } | Self::MadeFolder { path } => Change::Created(path.clone()),
            Self::Edited { path, .. } | Self::Dated { path, .. } => Change::Changed(path.clone()),
            Self::Stashed { path, .. } | Self::RemovedFolder { path, .. } => Change::Deleted(path.clone()),
            Self::Moved { from, to } => Change::Moved(from.clone(), to.clone()),
            _ => return None,
        })
    }
}

/// Tells whether a file is still as a call left it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Print {
    Sha256(String),
    Large {
        length: u64,
        modified: Time,
    },
    Link(PathBuf),
    /// Someone else changed it during the call. Nothing matches this.
    Foreign,
}

impl Print {
    /// `None` for a folder, or for nothing.
    pub fn of(disk: &mut Disk, path: &Path) -> io::Result<Option<Self>> {
        let Some(stat) = disk.stat(path)? else { return Ok(None) };
        let Stamp { length, modified, .. } = Stamp::of(&stat);
        Ok(match kind(&stat) {
            FileType::Symlink => Some(Self::Link(disk.read_link(path)?)),
            FileType::RegularFile if length > SMALL_FILE => Some(Self::Large { length, modified }),
            FileType::RegularFile => {
                let mut content = Vec::with_capacity(length as usize + 1);
                disk.open(path, OFlags::RDONLY)?.0.take(SMALL_FILE + 1).read_to_end(&mut content)?;
                Some(Self::Sha256(crate::digest(&content)))
            }
            _ => None,
        })
    }
}
