//! The undo journal of one call: each step is written before it is taken, and undone in reverse.
//!
//! A journal is a file that starts with [`HEADER`] and has one JSON [`Record`] a line; the bytes of a `saved` record
//! follow its line. Files that the call deleted or replaced lie beside it, under its name and a number.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

mod changes;
mod locks;
mod record;
mod replay;
mod stash;

pub(crate) use changes::{Changes, EditId};
pub use locks::LockFile;
pub(crate) use locks::{Locks, Mode};
pub use record::Change;
use record::{Print, Record};
pub use replay::Repair;

const HEADER: &str = "remit-journal 1\n";

/// Where one call's journal belongs. All of its paths are free of links.
#[derive(Clone, Debug)]
pub struct JournalPlace {
    /// The folder of its task's journals.
    pub folder: PathBuf,
    /// The call's ID.
    pub call: String,
    /// The file through which all calls on this machine lock the paths that they change.
    pub locks: Arc<Path>,
}

impl JournalPlace {
    /// Whether the call has a journal.
    pub fn exists(&self) -> bool {
        self.file().exists()
    }

    fn file(&self) -> PathBuf {
        self.folder.join(&self.call)
    }

    fn stash(&self, number: usize) -> PathBuf {
        self.folder.join(format!("{}.{number}", self.call))
    }
}

/// The recorded changes of one call.
pub struct Journal {
    place: JournalPlace,
    file: File,
    length: u64,
    /// Each with the offset at which its line ends.
    records: Vec<(Record, u64)>,
    /// The files as the call left them. Unknown if it was killed.
    left: Option<BTreeMap<PathBuf, Print>>,
    locks: Locks,
}

impl Journal {
    fn create(place: JournalPlace) -> io::Result<Self> {
        let open = || File::options().read(true).write(true).create(true).truncate(true).mode(0o600).open(place.file());
        let file = open().or_else(|_| private_folder(&place.folder).and_then(|()| open()))?;
        file.write_all_at(HEADER.as_bytes(), 0)?;
        let locks = Locks::new(place.locks.clone());
        Ok(Self { place, file, length: HEADER.len() as u64, records: Vec::new(), left: None, locks })
    }

    /// Opens the journal of a call that is over, if it has one. Fails while another process has it open.
    pub fn open(place: JournalPlace) -> io::Result<Option<Self>> {
        let mut locks = Locks::new(place.locks.clone());
        locks.take_now(&place.file(), Mode::Exclusive)?;
        let file = match File::options().read(true).write(true).open(place.file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            file => file?,
        };
        let unreadable = |why: &str| io::Error::other(format!("the journal {} {why}", place.file().display()));
        let size = file.metadata()?.len();
        let (mut reader, mut line) = (BufReader::new(&file), Vec::new());
        let mut length = reader.read_until(b'\n', &mut line)? as u64;
        if !HEADER.as_bytes().starts_with(&line) {
            return Err(unreadable("is damaged, or from a newer Remit; upgrade Remit"));
        }
        let (mut records, mut left) = (Vec::new(), None);
        loop {
            line.clear();
            let end = length + reader.read_until(b'\n', &mut line)? as u64;
            // A record that was cut short announces a step that was never taken.
            if !line.ends_with(b"\n") {
                break;
            }
            let record: Record = serde_json::from_slice(&line).map_err(|_| unreadable("is damaged"))?;
            if end + record.payload() > size {
                break;
            }
            reader.seek_relative(record.payload() as i64)?;
            length = end + record.payload();
            match record {
                Record::Sealed(prints) => left = Some(prints),
                record => records.push((record, end)),
            }
        }
        file.set_len(length)?;
        Ok(Some(Self { place, file, length, records, left, locks }))
    }

    /// Records how the call left its files, so that a later undo can tell whether someone has changed them since.
    pub fn seal(&mut self) -> io::Result<()> {
        self.write(&Record::Sealed(self.left.clone().unwrap_or_default()), &[]).map(drop)
    }

    /// What an undo would put back, in the order in which it happened.
    pub fn changes(&self) -> Vec<Change> {
        self.pending().into_iter().filter_map(|index| self.records[index].0.change()).collect()
    }

    /// Whether a process was killed while it was putting these files back.
    pub fn is_half_undone(&self) -> bool {
        self.interrupted_replay().is_some()
    }

    /// Deletes the journal and the files that it keeps.
    pub fn discard(self) -> io::Result<()> {
        for (record, _) in &self.records {
            if let Record::Stashed { stash, .. } = record {
                let _ = fs::remove_file(self.place.stash(*stash));
            }
        }
        fs::remove_file(self.place.file())
    }

    /// The steps that are not yet undone.
    fn pending(&self) -> Vec<usize> {
        let mut pending = BTreeSet::new();
        for (index, (record, _)) in self.records.iter().enumerate() {
            match record {
                Record::Undone(step) => pending.remove(step),
                record => record.is_step() && pending.insert(index),
            };
        }
        pending.into_iter().collect()
    }

    fn interrupted_replay(&self) -> Option<&BTreeSet<PathBuf>> {
        self.records.iter().rev().find_map(|(record, _)| match record {
            Record::Undoing(conflicts) => Some(Some(conflicts)),
            Record::Paused => Some(None),
            _ => None,
        })?
    }

    fn append(&mut self, record: Record, payload: &[u8]) -> io::Result<()> {
        let end = self.write(&record, payload)?;
        self.records.push((record, end));
        Ok(())
    }

    /// Writes `record`, then takes its step. If that fails, the record is withdrawn.
    fn step<T>(&mut self, record: Record, take: impl FnOnce(&mut Self) -> io::Result<T>) -> io::Result<T> {
        let (length, count) = (self.length, self.records.len());
        self.append(record, &[])?;
        take(self).inspect_err(|_| {
            self.records.truncate(count);
            self.length = length;
            let _ = self.file.set_len(length);
        })
    }

    fn write(&mut self, record: &Record, payload: &[u8]) -> io::Result<u64> {
        let mut bytes = serde_json::to_vec(record)?;
        bytes.push(b'\n');
        let end = self.length + bytes.len() as u64;
        bytes.extend_from_slice(payload);
        self.file.write_all_at(&bytes, self.length).inspect_err(|_| drop(self.file.set_len(self.length)))?;
        self.length += bytes.len() as u64;
        Ok(end)
    }
}

/// Makes a folder, and any above it, for this user alone.
pub fn private_folder(path: &Path) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(path)
}
