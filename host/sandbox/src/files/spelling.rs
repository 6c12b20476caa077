//! Tells `/etc/passwd` from `etc/passwd`, which the guest's libc hands over alike.
//!
//! Either reading is judged before it is used, so a wrong guess opens nothing. What is at stake is that an attempt on
//! the system's files is noticed, and that a project's own `etc` or `tmp` folder is not mistaken for one.

use std::path::{Path, PathBuf};

use super::Files;
use super::walk::is_visible;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Use,
    CreateFile,
    /// How `canonicalize` visits each folder above the one that it was given.
    ReadLink,
}

impl Files {
    pub(super) fn is_absolute(&mut self, spelled: &str, purpose: Purpose) -> bool {
        let first = first_name(spelled);
        if matches!(first, "" | "." | "..") || !self.exists_in_root(first) {
            return false;
        }
        let scope = &self.tool.files;
        let absolute = Path::new("/").join(spelled);
        let is_relative_argument = |argument: &String| first_name(argument.trim_start_matches("./")) == first;
        if self.arguments.iter().any(is_relative_argument) {
            return false;
        }
        let under = |path: &Path| path.parent().is_some() && absolute.starts_with(path);
        let in_a_grant = scope.grants().iter().flat_map(|(grant, _)| grant.way.iter().chain([&grant.real]));
        if under(scope.folder()) || in_a_grant.map(PathBuf::as_path).any(under) {
            return true;
        }
        if !is_visible(scope, &scope.folder().join(first)) {
            return true;
        }
        let names = Path::new(spelled).iter().count();
        let (in_root, in_folder) = (depth(Path::new("/"), spelled), depth(scope.folder(), spelled));
        in_root > in_folder
            && match purpose {
                Purpose::Use => in_root >= 2,
                Purpose::CreateFile => in_root >= 2 || (names == 2 && in_folder == 0),
                Purpose::ReadLink => in_root >= 2 || scope.on_the_way(&absolute),
            }
    }

    fn exists_in_root(&mut self, name: &str) -> bool {
        if let Some(exists) = self.in_root.get(name) {
            return *exists;
        }
        let exists = Path::new("/").join(name).symlink_metadata().is_ok();
        if self.in_root.len() < 64 && name.len() < 256 {
            self.in_root.insert(name.into(), exists);
        }
        exists
    }
}

fn first_name(path: &str) -> &str {
    path.split('/').next().unwrap_or_default()
}

/// How many leading names of `path` exist below `start`.
fn depth(start: &Path, path: &str) -> usize {
    let mut at = start.to_owned();
    let exists = |name: &&std::ffi::OsStr| {
        at.push(name);
        at.symlink_metadata().is_ok()
    };
    Path::new(path).iter().take_while(|name| *name != "..").take_while(exists).count()
}
