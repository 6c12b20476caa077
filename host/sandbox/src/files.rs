//! The file system as a guest sees it: one preopen, `/`, whose every use is resolved and judged here.
//!
//! A path is resolved to one without links, that is judged, and that is opened with links forbidden. So if another
//! process swaps in a link meanwhile, the operation fails; it cannot land elsewhere.
//!
//! Operations run on the guest's own thread. None can therefore land after its call was rolled back.

use std::collections::HashMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use remit_gate::{Access, PathArg, Permit, Tool, Violation};
use rustix::io::Errno;

use crate::journal::{Changes, Locks, Mode};
use crate::{Journal, JournalPlace, Stop, Touched};

mod aliases;
mod change;
pub(crate) mod disk;
mod listing;
mod open;
mod other_names;
mod spelling;
mod streams;
mod walk;
mod wasi;

pub use disk::Stamp;
use spelling::Purpose;
use walk::{Found, Walker};
pub use walk::{Resolved, resolve, resolve_argument};
pub(crate) use wasi::add_to_linker;

/// What the guest may handle, or what ends it.
#[derive(Debug)]
pub(crate) enum Fault {
    Io(io::Error),
    Stop(Stop),
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl From<Errno> for Fault {
    fn from(errno: Errno) -> Self {
        Self::Io(errno.into())
    }
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

impl From<Violation> for Fault {
    fn from(violation: Violation) -> Self {
        Self::Stop(violation.into())
    }
}

/// A path as the guest gave it.
#[derive(Clone, Copy)]
struct Named<'a> {
    /// The open folder that it starts from, unless that is the preopen.
    from: Option<&'a Path>,
    spelled: &'a str,
    follow: bool,
}

/// Shared with the streams that write.
#[derive(Clone)]
struct SharedChanges(Arc<Mutex<Changes>>);

impl SharedChanges {
    fn get(&self) -> MutexGuard<'_, Changes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The files of one call.
pub(crate) struct Files {
    tool: Arc<Tool>,
    arguments: Vec<String>,
    walker: Walker,
    knows_folder: bool,
    in_root: HashMap<String, bool>,
    aliases: aliases::Aliases,
    changes: SharedChanges,
    locks: Locks,
    /// Every folder move so far, which open folders follow.
    moves: Vec<(PathBuf, PathBuf)>,
    /// Cloned into each open file and listing, to count them.
    open: Arc<()>,
    has_listed: bool,
    listed: listing::LastEntry,
    touched: Touched,
}

impl Files {
    pub fn new(permit: &Permit, place: JournalPlace) -> Self {
        let tool = permit.tool().clone();
        Self {
            arguments: permit.paths().iter().map(|path| path.spelled.clone()).collect(),
            walker: Walker::default(),
            knows_folder: false,
            in_root: HashMap::new(),
            aliases: Default::default(),
            locks: Locks::new(place.locks.clone()),
            changes: SharedChanges(Arc::new(Mutex::new(Changes::new(place, tool.limits)))),
            moves: Vec::new(),
            open: Arc::new(()),
            has_listed: false,
            listed: Default::default(),
            touched: Touched::default(),
            tool,
        }
    }

    /// Locks what the call says it will change before it reads anything, in an order that cannot deadlock.
    pub async fn lock_arguments(&mut self, paths: &[PathArg]) -> io::Result<()> {
        let mut paths: Vec<_> = paths.iter().filter(|path| path.access == Access::Write).map(|p| &p.real).collect();
        paths.sort();
        for path in paths {
            self.locks.take(path, Mode::Exclusive).await?;
        }
        Ok(())
    }

    pub fn finish(self) -> (Touched, Option<Journal>) {
        let journal = self.changes.get().finish(self.locks);
        (self.touched, journal)
    }

    fn find(&mut self, named: Named, purpose: Purpose) -> Found {
        let relative = if named.from.is_some() { Some(named.spelled) } else { self.relative(named.spelled, purpose) };
        let scope = &self.tool.files;
        let start = named.from.unwrap_or(if relative.is_some() { scope.folder() } else { Path::new("/") });
        let found = self.walker.walk(start, relative.unwrap_or(named.spelled).as_ref(), named.follow, Some(scope));
        Found { from_root: relative.is_none(), ..found }
    }

    /// What a `stat` may learn: outside the grants there is nothing.
    fn look(&mut self, named: Named, purpose: Purpose) -> Result<(PathBuf, rustix::fs::Stat), Fault> {
        let found = self.find(named, purpose);
        let stat = found.stat?.ok_or(Errno::NOENT)?;
        Ok((found.real, stat))
    }

    fn judge(&self, named: Named, found: &Found, access: Access) -> Result<(), Violation> {
        let scope = &self.tool.files;
        let spelled = || {
            let from = named.from.map(|from| scope.display(from) + "/");
            let from = from.as_deref().unwrap_or(if found.from_root { "/" } else { "" });
            let path = self.as_written(named);
            format!("{from}{}", &path[..path.floor_char_boundary(1024)])
        };
        let real = found.judged(scope, access);
        if (found.is_readable && access == Access::Read) || scope.allows(real, access) {
            Ok(())
        } else {
            scope.judge(&spelled(), real, access)
        }
    }

    /// Resolves, judges and locks a path that is about to change.
    async fn claim(&mut self, named: Named<'_>, purpose: Purpose) -> Result<Found, Fault> {
        loop {
            let found = self.find(named, purpose);
            self.judge(named, &found, Access::Write)?;
            if self.locks.holds(&found.real) {
                return Ok(found);
            }
            self.lock(&found.real, Mode::Exclusive).await?;
            // Whoever held the lock may have changed what is there.
            self.walker.forget();
        }
    }

    async fn lock(&mut self, path: &Path, mode: Mode) -> io::Result<()> {
        self.locks.take(path, mode).await?;
        self.locks.widen(self.tool.files.grants().iter().map(|(grant, _)| &*grant.real), path);
        Ok(())
    }

    fn note(&mut self, path: &Path, access: Access) {
        let tally = if access == Access::Write { &mut self.touched.changed } else { &mut self.touched.read };
        tally.add(|| self.tool.files.display(path));
    }
}
