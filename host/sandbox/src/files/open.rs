//! Opening a file or a folder.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_gate::{Access, FileScope};
use rustix::fs::{FileType, OFlags, Stat};
use rustix::io::Errno;

use super::disk::{Stamp, kind};
use super::other_names::OtherNames;
use super::spelling::Purpose;
use super::walk::Found;
use super::{Fault, Files, Named, SharedChanges};
use crate::journal::EditId;
use crate::{Limit, Stop};

const READ_BYTES: u64 = 1 << 20;

/// What a guest's descriptor stands for.
pub(super) enum Node {
    Preopen,
    /// Holds no descriptor of the host's. `moves` counts the moves that `path` already reflects.
    Folder {
        path: PathBuf,
        moves: usize,
        other_names: OtherNames,
    },
    File(Arc<OpenFile>),
}

pub(super) struct OpenFile {
    pub file: File,
    pub path: PathBuf,
    pub readable: bool,
    /// Whether each write waits for the disk.
    pub syncs: bool,
    /// As it was opened.
    length: u64,
    edit: Option<(SharedChanges, EditId)>,
    _counted: Arc<()>,
}

#[derive(Clone, Copy)]
pub(super) struct Options {
    pub read: bool,
    pub write: bool,
    pub create: bool,
    pub exclusive: bool,
    pub truncate: bool,
    pub folder: bool,
    pub sync: bool,
}

impl OpenFile {
    pub fn is_writable(&self) -> bool {
        self.edit.is_some()
    }

    /// Empty at the end of the file.
    pub fn read(&self, offset: u64, wanted: u64) -> Result<Vec<u8>, Fault> {
        if !self.readable {
            return Err(Errno::BADF.into());
        }
        // Guests offer large buffers for small files, and clearing one costs more than the read.
        let likely = if self.is_writable() { READ_BYTES } else { self.length.saturating_sub(offset).max(4096) };
        let mut bytes = vec![0; wanted.min(likely).min(READ_BYTES) as usize];
        let count = self.file.read_at(&mut bytes, offset)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Without an offset, appends.
    pub fn write(&self, offset: Option<u64>, bytes: &[u8]) -> Result<(), Fault> {
        let (changes, edit) = self.edit.as_ref().ok_or(Errno::BADF)?;
        changes.get().write(*edit, &self.file, offset, bytes)?;
        Ok(if self.syncs { self.file.sync_all() } else { Ok(()) }?)
    }

    pub fn resize(&self, length: u64) -> Result<(), Fault> {
        let (changes, edit) = self.edit.as_ref().ok_or(Errno::BADF)?;
        changes.get().resize(*edit, &self.file, length)
    }

    /// Where the file is now, unless it was deleted.
    pub fn current_path(&self) -> Option<PathBuf> {
        self.edit.as_ref().map_or(Some(self.path.clone()), |(changes, edit)| changes.get().path_of(*edit))
    }
}

impl Files {
    pub(super) async fn open(&mut self, named: Named<'_>, options: Options) -> Result<Node, Fault> {
        let changes = options.write || options.create || options.truncate;
        if changes && options.folder {
            return Err(if options.create { Errno::INVAL } else { Errno::ISDIR }.into());
        }
        if changes {
            let named = Named { follow: named.follow && !(options.create && options.exclusive), ..named };
            let found = self.claim(named, if options.create { Purpose::CreateFile } else { Purpose::Use }).await?;
            return self.open_to_change(named, found, options);
        }
        let found = self.find(named, Purpose::Use);
        let judged = self.judge(named, &found, Access::Read);
        if let Err(violation) = &judged
            && !self.tool.files.shows_the_way(&found.real)
        {
            let is_lookup = FileScope::is_lookup(self.as_written(named), options.folder);
            return Err(if is_lookup { Errno::NOENT.into() } else { violation.clone().into() });
        }
        let stat = found.stat?.ok_or(Errno::NOENT)?;
        self.note(&found.real, Access::Read);
        if kind(&stat) == FileType::Directory {
            return Ok(Node::Folder { path: found.real, moves: self.moves.len(), other_names: found.other_names });
        }
        if options.folder {
            return Err(Errno::NOTDIR.into());
        }
        // What only shows the way is a folder, or nothing at all.
        judged?;
        self.admit_file(named, &found.real, &stat)?;
        let counted = self.count_open()?;
        let (file, stat) = self.walker.disk.open(&found.real, OFlags::RDONLY)?;
        let length = Stamp::of(&stat).length;
        let file = OpenFile {
            file,
            path: found.real,
            readable: options.read,
            syncs: options.sync,
            length,
            edit: None,
            _counted: counted,
        };
        Ok(Node::File(Arc::new(file)))
    }

    fn open_to_change(&mut self, named: Named, found: Found, options: Options) -> Result<Node, Fault> {
        let counted = self.count_open()?;
        let (file, edit) = match found.stat? {
            None if !options.create => return Err(Errno::NOENT.into()),
            None if found.wants_folder => return Err(Errno::ISDIR.into()),
            None => self.changes.get().create(&found.real)?,
            Some(_) if options.create && options.exclusive => return Err(Errno::EXIST.into()),
            Some(stat) => {
                self.admit_file(named, &found.real, &stat)?;
                self.changes.get().open(&found.real, options.truncate)?
            }
        };
        self.note(&found.real, Access::Write);
        let edit = options.write.then(|| (self.changes.clone(), edit));
        let file = OpenFile {
            file,
            path: found.real,
            readable: options.read,
            syncs: options.sync,
            length: 0,
            edit,
            _counted: counted,
        };
        Ok(Node::File(Arc::new(file)))
    }

    fn admit_file(&mut self, named: Named, path: &Path, stat: &Stat) -> Result<(), Fault> {
        match kind(stat) {
            FileType::RegularFile => {}
            FileType::Directory => return Err(Errno::ISDIR.into()),
            FileType::Symlink => return Err(Errno::LOOP.into()),
            _ => return Err(Errno::PERM.into()),
        }
        let (scope, spelled) = (&self.tool.files, self.as_written(named));
        match self.aliases.forbidden_name(scope, path, stat) {
            // A listing shows such a link, so a search cannot be blamed for trying it.
            Some(forbidden) => scope
                .judge(spelled, forbidden, Access::Read)
                .map_err(|violation| if self.has_listed { Errno::ACCESS.into() } else { violation.into() }),
            None => Ok(()),
        }
    }

    pub(super) fn count_open(&self) -> Result<Arc<()>, Stop> {
        let limit = self.tool.limits.open_files;
        if Arc::strong_count(&self.open) as u64 > limit {
            return Err(Limit::Disk.reached("open_files", format_args!("{limit} open files")));
        }
        Ok(self.open.clone())
    }

    /// Where a descriptor's paths start: `None` for the preopen.
    pub(super) fn folder_of(&self, node: &Node) -> Result<Option<PathBuf>, Fault> {
        let follow = |path: PathBuf, (from, to): &(PathBuf, PathBuf)| match path.strip_prefix(from) {
            Ok(below) => to.iter().chain(below).collect(),
            Err(_) => path,
        };
        match node {
            Node::Preopen => Ok(None),
            Node::Folder { path, moves, .. } => Ok(Some(self.moves[*moves..].iter().fold(path.clone(), follow))),
            Node::File(_) => Err(Errno::NOTDIR.into()),
        }
    }
}
