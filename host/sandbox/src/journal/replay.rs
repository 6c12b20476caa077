//! Putting files back, last step first, without losing what anyone else has done to them since.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{File, Permissions};
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::{FileExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::{self, OFlags};
use rustix::io::Errno;

use super::record::{Print, Record, SMALL_FILE};
use super::{Journal, Mode, private_folder, stash};
use crate::files::disk::{Disk, Stamp, modified_at};

/// The outcome of putting back the files of one call, or of several, latest first.
#[derive(Debug, Default)]
pub struct Repair {
    /// The paths that are as they were.
    pub restored: BTreeSet<PathBuf>,
    /// The paths that were left alone, and why.
    pub conflicts: BTreeMap<PathBuf, String>,
    /// For each path that was put back after a crash, where the bytes found in it are now.
    pub displaced: BTreeMap<PathBuf, PathBuf>,
    /// Earlier steps on these paths build on a step that still stands.
    blocked: BTreeSet<PathBuf>,
}

impl Repair {
    fn blocks(&self, path: &Path) -> bool {
        path.ancestors().any(|above| self.blocked.contains(above))
            || self.blocked.range(path.to_owned()..).next().is_some_and(|next| next.starts_with(path))
    }
}

struct Replay<'a> {
    disk: Disk,
    repair: &'a mut Repair,
    /// Set after a crash, when nothing tells the call's bytes from anyone else's.
    displaced: Option<PathBuf>,
    keep_times: bool,
}

impl Journal {
    /// Puts back the files of a call that did not end well, with their times.
    pub fn roll_back(self, repair: &mut Repair) -> io::Result<()> {
        self.replay(repair, true)
    }

    /// Puts back the files of a call that ended well. Edited ones get a new time, so that build tools notice.
    pub fn undo(self, repair: &mut Repair) -> io::Result<()> {
        self.replay(repair, false)
    }

    fn replay(mut self, repair: &mut Repair, keep_times: bool) -> io::Result<()> {
        let pending = self.pending();
        let mut paths = Vec::new();
        for (record, _) in pending.iter().map(|index| &self.records[*index]) {
            let mode = if let Record::MadeFolder { .. } = record { Mode::Shared } else { Mode::Exclusive };
            paths.extend(record.paths().map(|path| (path, mode)));
        }
        self.locks.take_all_now(&paths)?;
        let resumed = self.interrupted_replay().cloned();
        let is_blind = resumed.is_some() || self.left.is_none();
        let changed = resumed.unwrap_or_else(|| self.changed_by_others());
        repair.blocked.extend(changed.iter().cloned());
        // Progress is recorded where possible, but a full disk must not stop the replay that would free it.
        let _ = self.append(Record::Undoing(changed), &[]);

        let displaced = is_blind.then(|| self.place.folder.join("displaced").join(&self.place.call));
        let mut replay = Replay { disk: Disk::default(), repair, displaced, keep_times };
        let mut is_whole = true;
        for index in pending.into_iter().rev() {
            if self.replay_step(index, &mut replay) {
                let _ = self.append(Record::Undone(index), &[]);
            } else {
                is_whole = false;
            }
        }
        let Repair { restored, conflicts, .. } = replay.repair;
        restored.retain(|path| !conflicts.contains_key(path) && !path.starts_with(&self.place.folder));
        if is_whole { self.discard() } else { self.append(Record::Paused, &[]) }
    }

    fn changed_by_others(&self) -> BTreeSet<PathBuf> {
        let mut only_created = BTreeMap::new();
        for (record, _) in &self.records {
            only_created.extend(record.paths().map(|path| (path, matches!(record, Record::Created { .. }))));
        }
        let mut disk = Disk::default();
        let mut is_changed = |path: &Path, left: &Print| match Print::of(&mut disk, path) {
            Ok(Some(print)) => print != *left,
            // Whoever deleted a new file has already undone it.
            Ok(None) => only_created.get(path) != Some(&true),
            Err(_) => true,
        };
        self.left.iter().flatten().filter(|(path, left)| is_changed(path, left)).map(|(path, _)| path.clone()).collect()
    }

    fn replay_step(&mut self, index: usize, replay: &mut Replay) -> bool {
        let (record, payload) = &self.records[index];
        let kept = if let Record::Stashed { stash, .. } = record { Some(self.place.stash(*stash)) } else { None };
        let is_blocked = record.paths().chain(kept.as_deref()).any(|path| replay.repair.blocks(path));
        let undone = match record {
            Record::MadeFolder { .. } if is_blocked => return false,
            // Another call has claimed a place in the folder.
            Record::MadeFolder { path } if !self.locks.try_take(path, Mode::Exclusive).unwrap_or(false) => return true,
            _ if is_blocked => Err("someone else has changed it since".into()),
            _ => replay.reverse(record, &self.file, *payload, kept.as_deref()).map_err(|error| match error.kind() {
                io::ErrorKind::AlreadyExists => "something else is in its place now".into(),
                _ => error.to_string(),
            }),
        };
        for path in record.paths() {
            if let Err(why) = &undone {
                let conflict = replay.repair.conflicts.entry(path.into()).or_insert_with(|| why.clone());
                conflict.extend(kept.iter().map(|kept| format!("; its earlier content is in {}", kept.display())));
                replay.repair.blocked.insert(path.into());
            } else if !matches!(record, Record::MadeFolder { .. }) || !path.exists() {
                replay.repair.restored.insert(path.into());
            }
        }
        undone.is_ok()
    }
}

impl Replay<'_> {
    /// Does nothing if the step was never taken, or is already undone.
    fn reverse(&mut self, record: &Record, journal: &File, payload: u64, kept: Option<&Path>) -> io::Result<()> {
        self.disk.forget();
        match (record, kept) {
            (Record::Created { path }, _) if self.disk.stat(path)?.is_some() => {
                self.open_displacing(path, 0..u64::MAX, OFlags::RDONLY)?;
                self.disk.remove(path)?;
            }
            (Record::Saved { path, offset, length }, _) => {
                let mut bytes = vec![0; *length as usize];
                journal.read_exact_at(&mut bytes, payload)?;
                self.open_displacing(path, *offset..offset + length, OFlags::RDWR)?.write_all_at(&bytes, *offset)?;
            }
            (Record::Edited { path, length, modified, mode }, _) => {
                let file = self.open_displacing(path, *length..u64::MAX, OFlags::RDWR)?;
                file.set_len(*length)?;
                // Writing clears the set-ID bits. Only its owner can restore those, or a file's time.
                if mode & 0o6000 != 0 {
                    let _ = file.set_permissions(Permissions::from_mode(*mode));
                }
                if self.keep_times || *length > SMALL_FILE {
                    let _ = fs::futimens(&file, &modified_at(*modified));
                }
            }
            (Record::Stashed { path, .. }, Some(kept)) if self.disk.stat(path)?.is_none() => {
                stash::relocate(&mut self.disk, kept, path)?;
            }
            (Record::Stashed { path, .. }, Some(kept)) => {
                let present = Print::of(&mut self.disk, path)?;
                match Print::of(&mut self.disk, kept)? {
                    None if present.is_some() => {}
                    earlier if earlier.is_some() && earlier == present => self.disk.remove(kept)?,
                    _ => stash::relocate(&mut self.disk, kept, path)?,
                }
            }
            (Record::Moved { from, to }, _) => {
                // After a crash, a file still at `from` means that the move was not made.
                let is_at_from = self.disk.stat(from)?.is_some();
                if !(is_at_from && (self.displaced.is_some() || self.disk.stat(to)?.is_none())) {
                    self.disk.rename(to, from, false)?;
                }
            }
            (Record::MadeFolder { path }, _) => match self.disk.remove_folder(path) {
                Ok(()) | Err(Errno::NOENT | Errno::NOTEMPTY) => {}
                Err(errno) => return Err(errno.into()),
            },
            (Record::RemovedFolder { path, mode, owner }, _) => match self.disk.make_folder(path, fs::Mode::RWXU) {
                Err(Errno::EXIST) => drop(self.disk.open(path, OFlags::DIRECTORY)?),
                made => {
                    made?;
                    let (folder, _) = self.disk.open(path, OFlags::DIRECTORY)?;
                    let _ = std::os::unix::fs::fchown(&folder, Some(owner.0), Some(owner.1));
                    folder.set_permissions(Permissions::from_mode(*mode))?;
                }
            },
            (Record::Dated { path, modified }, _) => self.disk.set_times(path, &modified_at(*modified))?,
            _ => {}
        }
        Ok(())
    }

    /// Opens a file whose bytes in `range` are about to go. After a crash it first keeps a copy: all of a small file,
    /// and of a large one those bytes at their offsets.
    fn open_displacing(&mut self, path: &Path, range: Range<u64>, flags: OFlags) -> io::Result<File> {
        let (mut file, stat) = self.disk.open(path, flags)?;
        let length = Stamp::of(&stat).length;
        let Some(folder) = self.displaced.as_ref().filter(|_| range.start < length) else { return Ok(file) };
        let is_first = !self.repair.displaced.contains_key(path);
        if is_first {
            private_folder(folder)?;
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let name = &name[..name.floor_char_boundary(200)];
            let mut places = (self.repair.displaced.len()..).map(|number| folder.join(format!("{number}-{name}")));
            self.repair.displaced.extend(places.find(|place| !place.exists()).map(|place| (path.into(), place)));
        }
        let range = match (length <= SMALL_FILE, is_first) {
            (true, true) => 0..length,
            (true, false) => return Ok(file),
            (false, _) => range,
        };
        let mut copy = File::options().write(true).create(true).truncate(false).open(&self.repair.displaced[path])?;
        file.seek(SeekFrom::Start(range.start))?;
        copy.seek(SeekFrom::Start(range.start))?;
        io::copy(&mut (&file).take(range.end - range.start), &mut copy)?;
        Ok(file)
    }
}
