//! Listing a folder, passing over what is hidden or leads outside.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use remit_gate::Access;
use rustix::fs::{AtFlags, Dir, FileType, OFlags};
use rustix::io::Errno;

use super::disk::{identity, kind};
use super::open::Node;
use super::other_names::OtherNames;
use super::spelling::Purpose;
use super::walk::is_visible;
use super::{Fault, Files, Named};

pub(super) struct Listing {
    entries: Dir,
    folder: PathBuf,
    other_names: OtherNames,
    /// The guest's handle for the folder, and the folder's device.
    handle: u32,
    device: u64,
    _counted: Arc<()>,
}

pub(super) struct Entry {
    pub name: OsString,
    pub kind: FileType,
    inode: u64,
}

/// The guest's libc asks for each entry's identity right after reading it. Remembering it saves a walk and a `stat`.
#[derive(Default)]
pub(super) struct LastEntry(Option<(u32, String, (u64, u64))>);

impl LastEntry {
    pub fn take(&mut self, handle: u32, name: &str) -> Option<(u64, u64)> {
        self.0.take().filter(|last| last.0 == handle && last.1 == name).map(|last| last.2)
    }
}

impl Files {
    pub(super) fn list(&mut self, node: &Node, handle: u32) -> Result<Listing, Fault> {
        let folder = self.folder_of(node)?;
        let named = Named { from: folder.as_deref(), spelled: ".", follow: true };
        let found = self.find(named, Purpose::Use);
        if !self.tool.files.shows_the_way(&found.real) {
            self.judge(named, &found, Access::Read)?;
        }
        let counted = self.count_open()?;
        let (opened, stat) = self.walker.disk.open(&found.real, OFlags::DIRECTORY)?;
        let (entries, device) = (Dir::new(opened)?, identity(&stat).0);
        let other_names =
            if let Node::Folder { other_names, .. } = node { other_names.clone() } else { OtherNames::default() };
        self.has_listed = true;
        Ok(Listing { entries, folder: found.real, other_names, handle, device, _counted: counted })
    }

    pub(super) fn next_visible(&mut self, listing: &mut Listing) -> Result<Option<(String, FileType)>, Fault> {
        while let Some(entry) = next_entry(&mut listing.entries)? {
            // WASI has no way to name what is not UTF-8.
            let Ok(name) = entry.name.into_string() else { continue };
            let path = listing.folder.join(&name);
            let is_hidden = listing.other_names.hidden(&self.tool.files, &path, Some(&name)).is_some();
            if !is_hidden && self.is_listed(&path, entry.kind) {
                self.listed = LastEntry(Some((listing.handle, name.clone(), (listing.device, entry.inode))));
                return Ok(Some((name, entry.kind)));
            }
        }
        Ok(None)
    }

    fn is_listed(&mut self, path: &Path, kind: FileType) -> bool {
        let scope = &self.tool.files;
        let opens = |path: &Path| scope.allows(path, Access::Read) || scope.shows_the_way(path);
        match kind {
            FileType::Symlink if is_visible(scope, path) => {
                opens(&self.walker.walk(Path::new("/"), path.as_os_str(), true, Some(scope)).real)
            }
            _ => opens(path),
        }
    }

    pub(super) fn read_link(&mut self, named: Named) -> Result<String, Fault> {
        if let Some(folder) = self.tell_folder(named) {
            return Ok(folder);
        }
        let (path, stat) = self.look(named, Purpose::ReadLink)?;
        if kind(&stat) != FileType::Symlink {
            return Err(Errno::INVAL.into());
        }
        if !self.tool.files.on_the_way(&path) && !self.is_listed(&path, FileType::Symlink) {
            return Err(Errno::NOENT.into());
        }
        Ok(self.walker.disk.read_link(&path)?.into_os_string().into_string().map_err(|_| Errno::ILSEQ)?)
    }
}

pub(super) fn next_entry(entries: &mut Dir) -> Result<Option<Entry>, Errno> {
    while let Some(entry) = entries.read().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        if name != "." && name != ".." {
            let kind = match entry.file_type() {
                FileType::Unknown => kind(&rustix::fs::statat(entries.fd()?, name, AtFlags::SYMLINK_NOFOLLOW)?),
                known => known,
            };
            return Ok(Some(Entry { name: name.into(), kind, inode: entry.ino() }));
        }
    }
    Ok(None)
}
