//! The ignore files that bear on a folder.
//!
//! `ignore::Walk` is not used: it probes every folder for every kind of ignore file, and follows a `.git` file to
//! places that no grant covers, which would be a violation.

use std::fs;
use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Each entry that brings rules, with the file that holds them. Later ones take precedence.
const SOURCES: [(&str, &str); 4] =
    [(".git", ".git/info/exclude"), (".gitignore", ".gitignore"), (".ignore", ".ignore"), (".rgignore", ".rgignore")];

/// The rules of the folders on the way to an entry, outermost first.
///
/// A folder is spelled as the prefix of its entries' paths: empty for the working folder, or else ending in a slash.
pub struct Ignores(Vec<Layer>);

struct Layer {
    folder_len: usize,
    rules: Option<Gitignore>,
    /// Rules from further out do not reach into a repository.
    repository: bool,
}

impl Ignores {
    /// The rules of the folders above `folder`, as far as its spelling names them.
    pub fn above(mut folder: &str) -> Self {
        let mut layers = Vec::new();
        while let Some(path) = folder.strip_suffix('/') {
            let (parent, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
            if name.is_empty() || name == ".." {
                break;
            }
            let layer = Layer::load(parent, |name| Path::new(&format!("{parent}{name}")).exists());
            folder = if layer.repository { "" } else { parent };
            layers.push(layer);
        }
        layers.reverse();
        Self(layers)
    }

    /// Adds the rules of `folder`. `has` answers from its listing, so absent files cost no host call.
    pub fn enter(&mut self, folder: &str, has: impl Fn(&str) -> bool) {
        self.0.push(Layer::load(folder, has));
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// Whether an entry of the folder last entered is ignored.
    pub fn cover(&self, path: &str, is_folder: bool) -> bool {
        for layer in self.0.iter().rev() {
            let verdict = layer.rules.as_ref().map(|rules| rules.matched(&path[layer.folder_len..], is_folder));
            match verdict {
                Some(verdict) if !verdict.is_none() => return verdict.is_ignore(),
                _ if layer.repository => break,
                _ => {}
            }
        }
        false
    }
}

impl Layer {
    fn load(folder: &str, has: impl Fn(&str) -> bool) -> Self {
        let mut builder = None;
        let mut repository = false;
        for (entry, file) in SOURCES.into_iter().filter(|(entry, _)| has(entry)) {
            let path = format!("{folder}{file}");
            repository |= entry == ".git";
            // No listing has shown the file inside `.git`, and opening it would be a violation if it is hidden.
            if entry != file && !Path::new(&path).is_file() {
                continue;
            }
            // Like git, pass over an ignore file that cannot be read and a line that cannot be parsed.
            let Ok(bytes) = fs::read(path) else { continue };
            let builder = builder.get_or_insert_with(|| GitignoreBuilder::new("."));
            for line in String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').lines() {
                let _ = builder.add_line(None, line);
            }
        }
        Self { folder_len: folder.len(), rules: builder.and_then(|builder| builder.build().ok()), repository }
    }
}
