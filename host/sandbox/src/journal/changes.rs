//! Every change that a call makes to files: counted against its limits, journalled, and then made.

use std::collections::{BTreeMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use remit_gate::Limits;
use rustix::fs::{self, FileType, Mode, OFlags, Stat, Timestamps};

use super::record::{Print, Record, SMALL_FILE};
use super::{Journal, JournalPlace, Locks, stash};
use crate::Limit;
use crate::files::Fault;
use crate::files::disk::{Disk, Stamp, kind, modified_at, now};

const BLOCK: u64 = 64 << 10;
/// Bounds the journal of a call that moves files to and fro.
const RECORD_BYTES: u64 = 64 << 20;
/// How much more than its `disk` limit a call may overwrite in place.
const SAVED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
pub(crate) struct EditId(usize);

/// A file that the call has opened for writing, made or moved.
#[derive(Default)]
struct Edit {
    path: PathBuf,
    stashed: bool,
    /// As the call last left it.
    stamp: Option<Stamp>,
    /// Someone else has changed it in between.
    foreign: bool,
    /// Its length before the call's first change, once the journal has that.
    original: Option<u64>,
    saved_blocks: HashSet<u64>,
    /// Growth up to this length is already counted.
    counted: u64,
}

impl Edit {
    fn check(&mut self, stat: Option<&Stat>) {
        self.foreign |= self.stamp.is_some_and(|left| !stat.is_some_and(|stat| left.same_content(&Stamp::of(stat))));
    }
}

pub(crate) struct Changes {
    place: JournalPlace,
    journal: Option<Journal>,
    disk: Disk,
    limits: Limits,
    edits: Vec<Edit>,
    by_path: BTreeMap<PathBuf, usize>,
    growth: u64,
    new_files: u64,
    saved: u64,
}

impl Changes {
    pub fn new(place: JournalPlace, limits: Limits) -> Self {
        let (disk, edits, by_path) = Default::default();
        Self { place, journal: None, disk, limits, edits, by_path, growth: 0, new_files: 0, saved: 0 }
    }

    /// Hands over the journal, with the files as the call left them.
    pub fn finish(&mut self, locks: Locks) -> Option<Journal> {
        let mut journal = self.journal.take()?;
        if journal.records.is_empty() {
            let _ = journal.discard();
            return None;
        }
        self.disk.forget();
        let mut left = BTreeMap::new();
        for edit in self.edits.iter_mut().filter(|edit| edit.stamp.is_some() && (edit.foreign || !edit.stashed)) {
            let print = Print::of(&mut self.disk, &edit.path).ok().flatten();
            edit.check(self.disk.stat(&edit.path).ok().flatten().as_ref());
            left.insert(edit.path.clone(), print.filter(|_| !edit.foreign).unwrap_or(Print::Foreign));
        }
        (journal.left, journal.locks) = (Some(left), locks);
        Some(journal)
    }

    pub fn path_of(&self, EditId(index): EditId) -> Option<PathBuf> {
        Some(&self.edits[index]).filter(|edit| !edit.stashed).map(|edit| edit.path.clone())
    }

    pub fn create(&mut self, path: &Path) -> Result<(File, EditId), Fault> {
        self.count_new_file()?;
        self.create_uncounted(path)
    }

    fn create_uncounted(&mut self, path: &Path) -> Result<(File, EditId), Fault> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::EXCL;
        let (file, _) = self.step(Record::Created { path: path.into() }, |disk| Ok(disk.open(path, flags)?))?;
        self.by_path.remove(path);
        let index = self.edit_at(path);
        self.edits[index].original = Some(0);
        self.leave(index, &file)?;
        Ok((file, EditId(index)))
    }

    pub fn open(&mut self, path: &Path, truncate: bool) -> Result<(File, EditId), Fault> {
        let (mut file, stat) = self.disk.open(path, OFlags::RDWR)?;
        let length = Stamp::of(&stat).length;
        // Another name for the file may lie outside the grants, so this name gets a file of its own. That also spares
        // the journal a copy of a large file that is about to be emptied.
        let empties_large = truncate && length > SMALL_FILE && !self.by_path.contains_key(path);
        if stat.st_nlink > 1 || (empties_large && stash::can_stand_in(&mut self.disk, path, &stat)) {
            self.remove(path)?;
            let (mut own, EditId(index)) = self.create_uncounted(path)?;
            self.edits[index].counted = length;
            stash::imitate(&own, &stat)?;
            let copied = if truncate { Ok(0) } else { io::copy(&mut file, &mut own) };
            self.leave(index, &own)?;
            copied?;
            return Ok((own, EditId(index)));
        }
        let edit = EditId(self.edit_at(path));
        if truncate {
            self.resize(edit, &file, 0)?;
        }
        Ok((file, edit))
    }

    /// Without an offset, appends.
    pub fn write(
        &mut self,
        EditId(index): EditId,
        file: &File,
        offset: Option<u64>,
        bytes: &[u8],
    ) -> Result<(), Fault> {
        if bytes.is_empty() {
            return Ok(());
        }
        let length = self.begin(index, file)?;
        let start = offset.unwrap_or(length);
        let end = start.saturating_add(bytes.len() as u64);
        self.grow(index, end)?;
        self.save(index, file, start..end.min(length))?;
        let written = if offset.is_some() { file.write_all_at(bytes, start) } else { append(file, bytes) };
        self.leave(index, file)?;
        let edit = &mut self.edits[index];
        edit.foreign |= written.is_ok() && edit.stamp.is_some_and(|left| left.length != end.max(length));
        Ok(written?)
    }

    pub fn resize(&mut self, EditId(index): EditId, file: &File, length: u64) -> Result<(), Fault> {
        let before = self.begin(index, file)?;
        self.grow(index, length)?;
        self.save(index, file, length..before)?;
        file.set_len(length)?;
        self.leave(index, file)
    }

    pub fn remove(&mut self, path: &Path) -> Result<(), Fault> {
        self.stash(path, |_, disk| Ok(disk.remove(path)?))
    }

    pub fn make_folder(&mut self, path: &Path) -> Result<(), Fault> {
        self.count_new_file()?;
        let mode = Mode::from_raw_mode(0o777);
        self.step(Record::MadeFolder { path: path.into() }, |disk| Ok(disk.make_folder(path, mode)?))
    }

    pub fn remove_folder(&mut self, path: &Path, stat: &Stat) -> Result<(), Fault> {
        let record =
            Record::RemovedFolder { path: path.into(), mode: mode_of(stat), owner: (stat.st_uid, stat.st_gid) };
        self.step(record, |disk| Ok(disk.remove_folder(path)?))
    }

    pub fn rename(&mut self, from: &Path, to: &Path, moved: &Stat, replaced: Option<&Stat>) -> Result<(), Fault> {
        let record = Record::Moved { from: from.into(), to: to.into() };
        match replaced {
            None => self.step(record, |disk| Ok(disk.rename(from, to, false)?))?,
            Some(folder) if kind(folder) == FileType::Directory => {
                self.remove_folder(to, folder)?;
                self.step(record, |disk| Ok(disk.rename(from, to, false)?))?;
            }
            Some(_) => self.stash(to, |journal, disk| journal.step(record, |_| Ok(disk.rename(from, to, true)?)))?,
        }
        if kind(moved) != FileType::Directory {
            let index = self.edit_at(from);
            self.edits[index].stamp.get_or_insert(Stamp::of(moved));
        }
        let inside = self.by_path.range(from.to_owned()..).take_while(|(path, _)| path.starts_with(from));
        for (path, index) in inside.map(|(path, index)| (path.clone(), *index)).collect::<Vec<_>>() {
            self.by_path.remove(&path);
            self.edits[index].path = to.iter().chain(path.iter().skip(from.iter().count())).collect();
            self.by_path.insert(self.edits[index].path.clone(), index);
        }
        Ok(())
    }

    pub fn set_times(&mut self, path: &Path, stat: &Stat, times: &Timestamps) -> Result<(), Fault> {
        if kind(stat) == FileType::RegularFile && stat.st_nlink > 1 {
            self.open(path, false)?;
        }
        let edit = (kind(stat) != FileType::Directory).then(|| self.edit_at(path));
        if let Some(index) = edit {
            self.edits[index].check(self.disk.stat(path)?.as_ref());
        }
        let record = Record::Dated { path: path.into(), modified: Stamp::of(stat).modified };
        self.step(record, |disk| Ok(disk.set_times(path, times)?))?;
        if let Some(index) = edit {
            self.edits[index].stamp = self.disk.stat(path)?.as_ref().map(Stamp::of);
        }
        Ok(())
    }

    /// Keeps the file at `path`, and then lets `displace` delete or replace it.
    fn stash(
        &mut self,
        path: &Path,
        displace: impl FnOnce(&mut Journal, &mut Disk) -> io::Result<()>,
    ) -> Result<(), Fault> {
        let before = self.disk.stat(path)?;
        let (journal, disk) = self.journal()?;
        let number = journal.records.len();
        let kept = journal.place.stash(number);
        journal.step(Record::Stashed { path: path.into(), stash: number }, |journal| {
            stash::keep(disk, path, &kept)?;
            displace(journal, disk).inspect_err(|_| _ = std::fs::remove_file(&kept))
        })?;
        if let Some(index) = self.by_path.remove(path) {
            let edit = &mut self.edits[index];
            edit.check(before.as_ref());
            (edit.path, edit.stashed) = (kept, true);
        }
        Ok(())
    }

    fn step<T>(&mut self, record: Record, take: impl FnOnce(&mut Disk) -> io::Result<T>) -> Result<T, Fault> {
        let (journal, disk) = self.journal()?;
        Ok(journal.step(record, |_| take(disk))?)
    }

    fn journal(&mut self) -> Result<(&mut Journal, &mut Disk), Fault> {
        if self.journal.as_ref().is_some_and(|journal| journal.length - self.saved > RECORD_BYTES) {
            return Err(Limit::Disk.reached("disk", format_args!("{RECORD_BYTES} bytes of recorded changes")).into());
        }
        let journal = match &mut self.journal {
            Some(journal) => journal,
            none => none.insert(Journal::create(self.place.clone())?),
        };
        self.disk.forget();
        Ok((journal, &mut self.disk))
    }

    fn edit_at(&mut self, path: &Path) -> usize {
        *self.by_path.entry(path.into()).or_insert_with(|| {
            self.edits.push(Edit { path: path.into(), ..Edit::default() });
            self.edits.len() - 1
        })
    }

    /// Precedes each change to a file's content, and gives its present length.
    fn begin(&mut self, index: usize, file: &File) -> Result<u64, Fault> {
        let stat = fs::fstat(file)?;
        let stamp @ Stamp { length, modified, .. } = Stamp::of(&stat);
        self.edits[index].check(Some(&stat));
        if self.edits[index].original.is_none() {
            let record =
                Record::Edited { path: self.edits[index].path.clone(), length, modified, mode: mode_of(&stat) };
            self.step(record, |_| Ok(()))?;
            let edit = &mut self.edits[index];
            (edit.original, edit.counted, edit.stamp) = (Some(length), length, Some(stamp));
        }
        Ok(length)
    }

    /// The kernel's own file times tick coarsely. After a precise one, any write by someone else shows.
    fn leave(&mut self, index: usize, file: &File) -> Result<(), Fault> {
        let _ = fs::futimens(file, &modified_at(now()));
        self.edits[index].stamp = Some(Stamp::of(&fs::fstat(file)?));
        Ok(())
    }

    /// Journals the original bytes in `range`, each block once.
    fn save(&mut self, index: usize, file: &File, range: Range<u64>) -> Result<(), Fault> {
        let original = self.edits[index].original.unwrap_or(0);
        let range = range.start..range.end.min(original);
        for block in (range.start / BLOCK..range.end.div_ceil(BLOCK)).filter(|_| !range.is_empty()) {
            if !self.edits[index].saved_blocks.contains(&block) {
                let offset = block * BLOCK;
                let mut bytes = vec![0; BLOCK.min(original - offset) as usize];
                file.read_exact_at(&mut bytes, offset)?;
                let record = Record::Saved { path: self.edits[index].path.clone(), offset, length: bytes.len() as u64 };
                let most = self.limits.disk.saturating_add(SAVED_BYTES);
                if self.saved >= most {
                    return Err(Limit::Disk.reached("disk", format_args!("{most} overwritten bytes")).into());
                }
                self.journal()?.0.append(record, &bytes)?;
                self.saved += bytes.len() as u64;
                self.edits[index].saved_blocks.insert(block);
            }
        }
        Ok(())
    }

    /// Deleting gives nothing back, because the journal keeps what is deleted.
    fn grow(&mut self, index: usize, length: u64) -> Result<(), Fault> {
        let edit = &mut self.edits[index];
        self.growth = self.growth.saturating_add(length.saturating_sub(edit.counted));
        edit.counted = edit.counted.max(length);
        if self.growth > self.limits.disk {
            return Err(Limit::Disk.reached("disk", format_args!("{} bytes of file growth", self.limits.disk)).into());
        }
        Ok(())
    }

    fn count_new_file(&mut self) -> Result<(), Fault> {
        self.new_files += 1;
        if self.new_files > self.limits.new_files {
            return Err(Limit::Disk.reached("new_files", format_args!("{} new files", self.limits.new_files)).into());
        }
        Ok(())
    }
}

/// The kernel finds the end, so that what another program appends meanwhile is not overwritten.
fn append(mut file: &File, bytes: &[u8]) -> io::Result<()> {
    fs::fcntl_setfl(file, OFlags::APPEND)?;
    let written = file.write_all(bytes);
    fs::fcntl_setfl(file, OFlags::empty())?;
    written
}

#[allow(clippy::unnecessary_cast, reason = "the field's type differs between platforms")]
fn mode_of(stat: &Stat) -> u32 {
    stat.st_mode as u32 & 0o7777
}
