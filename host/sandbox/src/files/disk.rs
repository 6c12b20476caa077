//! Operations on absolute paths that fail rather than follow a link anywhere in the path.

use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, Stat, Timespec, Timestamps};
use rustix::io::{Errno, Result};
use serde::{Deserialize, Serialize};

/// Seconds and nanoseconds.
pub(crate) type Time = (i64, i64);

/// Changes whenever a file does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stamp {
    inode: u64,
    pub(crate) length: u64,
    pub(crate) modified: Time,
    pub(crate) changed: Time,
}

impl Stamp {
    /// The stamp of what `path` leads to, if anything.
    pub fn at(path: &Path) -> Option<Self> {
        fs::stat(path).ok().as_ref().map(Self::of)
    }

    /// File times tick coarsely, so a file this young could change again and keep its stamp.
    pub fn is_settled(&self) -> bool {
        let nanoseconds = |(seconds, nanoseconds): Time| i128::from(seconds) * 1_000_000_000 + i128::from(nanoseconds);
        (nanoseconds(now()) - nanoseconds(self.changed)).abs() > 20_000_000
    }

    #[allow(clippy::unnecessary_cast, reason = "the field types differ between platforms")]
    pub(crate) fn of(stat: &Stat) -> Self {
        Self {
            inode: stat.st_ino as u64,
            length: stat.st_size as u64,
            modified: (stat.st_mtime as i64, stat.st_mtime_nsec as i64),
            changed: (stat.st_ctime as i64, stat.st_ctime_nsec as i64),
        }
    }

    /// Unlike `==`, true after a move.
    pub(crate) fn same_content(&self, other: &Self) -> bool {
        (self.inode, self.length, self.modified) == (other.inode, other.length, other.modified)
    }
}

pub(crate) fn now() -> Time {
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default();
    (now.as_secs() as i64, now.subsec_nanos().into())
}

pub(crate) fn modified_at((tv_sec, tv_nsec): Time) -> Timestamps {
    let last_access = Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT };
    Timestamps { last_access, last_modification: Timespec { tv_sec, tv_nsec } }
}

pub(crate) fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// Device and inode.
#[allow(clippy::unnecessary_cast, reason = "the field types differ between platforms")]
pub(crate) fn identity(stat: &Stat) -> (u64, u64) {
    (stat.st_dev as u64, stat.st_ino as u64)
}

/// Keeps the last folder open, as the next path usually lies in it too.
#[derive(Default)]
pub(crate) struct Disk {
    last: Option<(PathBuf, OwnedFd)>,
}

impl Disk {
    /// The folder that holds `path`, and its name there.
    pub fn at<'a>(&'a mut self, path: &'a Path) -> Result<(BorrowedFd<'a>, &'a OsStr)> {
        let folder = path.parent().unwrap_or(path);
        let last = match self.last.take() {
            Some(last) if last.0.as_os_str() == folder.as_os_str() => last,
            _ => (folder.to_owned(), open_folder(folder)?),
        };
        Ok((self.last.insert(last).1.as_fd(), path.file_name().unwrap_or(".".as_ref())))
    }

    /// To be called when a folder has moved or gone.
    pub fn forget(&mut self) {
        self.last = None;
    }

    pub fn stat(&mut self, path: &Path) -> Result<Option<Stat>> {
        match self.at(path).and_then(|(folder, name)| fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW)) {
            Err(Errno::NOENT) => Ok(None),
            stat => stat.map(Some),
        }
    }

    /// Never blocks, even if a FIFO has taken the file's place.
    pub fn open(&mut self, path: &Path, flags: OFlags) -> Result<(File, Stat)> {
        let (folder, name) = self.at(path)?;
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let file = fs::openat(folder, name, flags, Mode::from_raw_mode(0o666))?;
        let stat = fs::fstat(&file)?;
        let wanted = if flags.contains(OFlags::DIRECTORY) { FileType::Directory } else { FileType::RegularFile };
        if kind(&stat) == wanted { Ok((file.into(), stat)) } else { Err(Errno::PERM) }
    }

    pub fn read_link(&mut self, path: &Path) -> Result<PathBuf> {
        let (folder, name) = self.at(path)?;
        Ok(OsStr::from_bytes(fs::readlinkat(folder, name, Vec::new())?.as_bytes()).into())
    }

    pub fn make_folder(&mut self, path: &Path, mode: Mode) -> Result<()> {
        self.at(path).and_then(|(folder, name)| fs::mkdirat(folder, name, mode))
    }

    pub fn remove(&mut self, path: &Path) -> Result<()> {
        self.at(path).and_then(|(folder, name)| fs::unlinkat(folder, name, AtFlags::empty()))
    }

    pub fn remove_folder(&mut self, path: &Path) -> Result<()> {
        self.at(path).and_then(|(folder, name)| fs::unlinkat(folder, name, AtFlags::REMOVEDIR))
    }

    pub fn set_times(&mut self, path: &Path, times: &Timestamps) -> Result<()> {
        self.at(path).and_then(|(folder, name)| fs::utimensat(folder, name, times, AtFlags::SYMLINK_NOFOLLOW))
    }

    /// Fails if `to` exists, unless told to `replace` it.
    pub fn rename(&mut self, from: &Path, to: &Path, replace: bool) -> Result<()> {
        let mut other = Self::default();
        let ((from_folder, from_name), (to_folder, to_name)) = (self.at(from)?, other.at(to)?);
        let flags = if replace { RenameFlags::empty() } else { RenameFlags::NOREPLACE };
        match fs::renameat_with(from_folder, from_name, to_folder, to_name, flags) {
            // Network file systems do not know the flag.
            Err(Errno::INVAL) if fs::statat(to_folder, to_name, AtFlags::SYMLINK_NOFOLLOW).is_err() => {
                fs::renameat(from_folder, from_name, to_folder, to_name)
            }
            renamed => renamed,
        }
    }
}

fn open_folder(path: &Path) -> Result<OwnedFd> {
    let flags = OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    #[cfg(target_os = "linux")]
    let flags = flags | OFlags::PATH;
    #[cfg(target_os = "linux")]
    match fs::openat2(CWD, path, flags, Mode::empty(), fs::ResolveFlags::NO_SYMLINKS) {
        // An old kernel or a container's filter: take one step at a time.
        Err(Errno::NOSYS | Errno::PERM) => {}
        opened => return opened,
    }
    let root = fs::openat(CWD, "/", flags, Mode::empty())?;
    path.iter().skip(1).try_fold(root, |folder, name| fs::openat(folder, name, flags, Mode::empty()))
}
