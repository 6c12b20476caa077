//! Keeping a file beside the journal, and bringing it back. Bytes are copied only between file systems.

use std::fs::File;
use std::io;
use std::path::Path;

use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;

use crate::files::disk::{Disk, Stamp, kind, modified_at};

/// Gives the file at `path` a second name, so that deleting or replacing the first stays one atomic step.
pub(super) fn keep(disk: &mut Disk, path: &Path, stash: &Path) -> io::Result<()> {
    let _ = std::fs::remove_file(stash);
    let (folder, name) = disk.at(path)?;
    fs::linkat(folder, name, fs::CWD, stash, AtFlags::empty()).or_else(|_| copy(disk, path, stash))
}

/// Fails if `to` exists.
pub(super) fn relocate(disk: &mut Disk, from: &Path, to: &Path) -> io::Result<()> {
    match disk.rename(from, to, false) {
        Err(Errno::XDEV) => copy(disk, from, to).and_then(|()| Ok(disk.remove(from)?)),
        moved => Ok(moved?),
    }
}

/// The copy appears whole or not at all.
fn copy(disk: &mut Disk, from: &Path, to: &Path) -> io::Result<()> {
    let stat = disk.stat(from)?.ok_or(Errno::NOENT)?;
    if kind(&stat) == FileType::Symlink {
        let target = disk.read_link(from)?;
        let (folder, name) = disk.at(to)?;
        return Ok(fs::symlinkat(target, folder, name)?);
    }
    let partial = to.with_file_name(format!(".remit-{}", &crate::digest(to.as_os_str().as_encoded_bytes())[..16]));
    let _ = disk.remove(&partial);
    let (mut source, _) = disk.open(from, OFlags::RDONLY)?;
    let (mut target, _) = disk.open(&partial, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL)?;
    let mut fill = || {
        imitate(&target, &stat)?;
        io::copy(&mut source, &mut target)?;
        fs::futimens(&target, &modified_at(Stamp::of(&stat).modified))?;
        Ok(disk.rename(&partial, to, false)?)
    };
    let filled: io::Result<()> = fill();
    filled.inspect_err(|_| _ = disk.remove(&partial))
}

/// Whether this user can put a file with the same owner in the place of the one at `path`.
pub(super) fn can_stand_in(disk: &mut Disk, path: &Path, stat: &Stat) -> bool {
    let user = rustix::process::geteuid();
    (user.is_root() || user.as_raw() == stat.st_uid)
        && disk
            .at(path)
            .and_then(|(folder, _)| fs::accessat(folder, ".", fs::Access::WRITE_OK, AtFlags::empty()))
            .is_ok()
}

/// Gives `file` the mode of the file that it stands in for, and its owner where the system allows that.
pub(super) fn imitate(file: &File, stat: &Stat) -> io::Result<()> {
    let _ = std::os::unix::fs::fchown(file, Some(stat.st_uid), Some(stat.st_gid));
    Ok(fs::fchmod(file, Mode::from_raw_mode(stat.st_mode))?)
}
