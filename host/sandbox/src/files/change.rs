//! Changes to names: making, moving and deleting, each judged at every path that it affects.

use std::path::{Path, PathBuf};

use remit_gate::Access;
use rustix::fs::{Dir, FileType, OFlags, Timestamps};
use rustix::io::Errno;

use super::disk::{identity, kind};
use super::listing::next_entry;
use super::spelling::Purpose;
use super::{Fault, Files, Named};
use crate::journal::Mode;

impl Files {
    pub(super) async fn make_folder(&mut self, named: Named<'_>) -> Result<(), Fault> {
        let found = self.find(named, Purpose::Use);
        // `create_dir_all` tries folders that exist, granted or not.
        if let Ok(Some(_)) = found.stat {
            return Err(Errno::EXIST.into());
        }
        if !self.tool.files.above_a_write_grant(&found.real) {
            self.judge(named, &found, Access::Write)?;
        }
        found.stat?;
        // Shared, so that calls which fill one new folder do not wait for each other.
        self.lock(&found.real, Mode::Shared).await?;
        self.changes.get().make_folder(&found.real)?;
        self.note(&found.real, Access::Write);
        Ok(())
    }

    pub(super) async fn remove(&mut self, named: Named<'_>, folder: bool) -> Result<(), Fault> {
        let found = self.claim(named, Purpose::Use).await?;
        let stat = found.stat?.ok_or(Errno::NOENT)?;
        match (kind(&stat), folder) {
            _ if found.wants_folder && self.is_link(named) => return Err(Errno::NOTDIR.into()),
            (FileType::Directory, true) => self.changes.get().remove_folder(&found.real, &stat)?,
            (FileType::Directory, false) => return Err(Errno::ISDIR.into()),
            (_, true) => return Err(Errno::NOTDIR.into()),
            (FileType::RegularFile | FileType::Symlink, false) => self.changes.get().remove(&found.real)?,
            _ => return Err(Errno::PERM.into()),
        }
        if folder {
            self.walker.forget();
        }
        self.note(&found.real, Access::Write);
        Ok(())
    }

    pub(super) async fn rename(&mut self, old: Named<'_>, new: Named<'_>) -> Result<(), Fault> {
        let from = self.claim(old, Purpose::Use).await?;
        let to = self.claim(new, Purpose::CreateFile).await?;
        let (moved, replaced) = (from.stat?.ok_or(Errno::NOENT)?, to.stat?);
        let is_folder = kind(&moved) == FileType::Directory;
        if (from.wants_folder && self.is_link(old)) || (to.wants_folder && (!is_folder || self.is_link(new))) {
            return Err(Errno::NOTDIR.into());
        }
        if replaced.is_some_and(|replaced| identity(&replaced) == identity(&moved)) {
            return Ok(());
        }
        match (kind(&moved), replaced.as_ref().map(kind)) {
            (FileType::Directory, _) if to.real.starts_with(&from.real) => return Err(Errno::INVAL.into()),
            (FileType::Directory, None | Some(FileType::Directory)) => self.judge_tree(&from.real, &to.real)?,
            (FileType::Directory, _) => return Err(Errno::NOTDIR.into()),
            (_, Some(FileType::Directory)) => return Err(Errno::ISDIR.into()),
            (FileType::RegularFile | FileType::Symlink, None | Some(FileType::RegularFile | FileType::Symlink)) => {
                let scope = &self.tool.files;
                if let Some(forbidden) = self.aliases.forbidden_name(scope, &from.real, &moved) {
                    scope.judge(old.spelled, forbidden, Access::Write)?;
                }
            }
            _ => return Err(Errno::PERM.into()),
        }
        self.changes.get().rename(&from.real, &to.real, &moved, replaced.as_ref())?;
        self.note(&from.real, Access::Write);
        self.note(&to.real, Access::Write);
        if is_folder {
            self.walker.forget();
            self.moves.push((from.real, to.real));
        }
        Ok(())
    }

    /// Moving a folder moves all that is in it, out from under the rules on its old name and in under the new.
    fn judge_tree(&mut self, from: &Path, to: &Path) -> Result<(), Fault> {
        let scope = &self.tool.files;
        let mut folders = vec![(from.to_owned(), to.to_owned())];
        while let Some((old, new)) = folders.pop() {
            let mut listing = Dir::new(self.walker.disk.open(&old, OFlags::DIRECTORY)?.0)?;
            while let Some(entry) = next_entry(&mut listing)? {
                let (old, new): (PathBuf, PathBuf) = (old.join(&entry.name), new.join(&entry.name));
                for (folder, path) in [(from, &old), (to, &new)] {
                    if !scope.allows(path, Access::Write) {
                        scope.judge(&format!("{}/**", scope.display(folder)), path, Access::Write)?;
                    }
                }
                if entry.kind == FileType::Directory {
                    folders.push((old, new));
                }
            }
        }
        Ok(())
    }

    pub(super) async fn set_times(&mut self, named: Named<'_>, times: Timestamps) -> Result<(), Fault> {
        let found = self.claim(named, Purpose::Use).await?;
        let stat = found.stat?.ok_or(Errno::NOENT)?;
        self.changes.get().set_times(&found.real, &stat, &times)?;
        self.note(&found.real, Access::Write);
        Ok(())
    }

    /// No link is ever made. One that would have reached outside is a violation too.
    pub(super) fn refuse_hard_link(&mut self, old: Named, new: Named) -> Result<(), Fault> {
        for named in [old, new] {
            let found = self.find(named, Purpose::CreateFile);
            self.judge(named, &found, Access::Write)?;
        }
        Err(Errno::PERM.into())
    }

    pub(super) fn refuse_symlink(&mut self, target: &str, link: Named) -> Result<(), Fault> {
        let found = self.find(link, Purpose::CreateFile);
        self.judge(link, &found, Access::Write)?;
        let target = Named { from: found.real.parent(), spelled: target, follow: true };
        let aimed = self.find(target, Purpose::Use);
        self.judge(Named { from: None, ..target }, &aimed, Access::Read)?;
        Err(Errno::PERM.into())
    }

    /// A trailing slash follows a link, but must not move or delete what the link leads to.
    fn is_link(&mut self, named: Named) -> bool {
        let bare = Named { spelled: named.spelled.trim_end_matches('/'), follow: false, ..named };
        self.look(bare, Purpose::Use).is_ok_and(|(_, stat)| kind(&stat) == FileType::Symlink)
    }
}
