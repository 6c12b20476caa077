//! What the ledger learns from this machine about a call: its secrets, its files, and what it would do to them.

use std::fs;
use std::path::Path;
use std::time::Duration;

use remit_gate::{Call, Source, visible};
use remit_ledger::Witness;
use serde_json::Value;
use similar::TextDiff;

use crate::catalog::Catalog;

/// Up to this length a file is known by its content, and shown in a diff.
const SMALL_FILE: u64 = 4 << 20;

impl Witness for Catalog {
    fn mask(&self, value: &mut Value) {
        self.secrets.mask.json(value);
    }

    fn fingerprint(&self, path: &Path) -> String {
        match (small_file(path), path.symlink_metadata()) {
            (Some(content), _) => remit_sandbox::digest(&content),
            (None, Ok(found)) if !found.is_dir() => format!("{} bytes at {:?}", found.len(), found.modified().ok()),
            // Steps make folders as they go, and nothing in one is shown.
            (None, _) => "no file".into(),
        }
    }

    /// Only the bundled tools are known well enough to be foretold.
    fn preview(&self, call: &Call) -> Option<String> {
        let (_, function) =
            self.function(&call.tool).filter(|_| self.rules.contract().tools[&call.tool].source == Source::Bundled)?;
        let (path, text) = (call.paths.first()?, |name: &str| call.args.get(name)?.as_str());
        let before = if path.real.exists() { String::from_utf8(small_file(&path.real)?).ok()? } else { String::new() };
        let (before, after) = match &*function.manifest.name {
            "write_file" => (before, text("content")?.to_owned()),
            "delete_file" => (before, String::new()),
            "edit_file" => {
                // The tool takes either line ending for the other, and keeps the file's.
                let [before, old, new] = [&*before, text("old")?, text("new")?].map(|text| text.replace("\r\n", "\n"));
                let matches = before.matches(&old).count();
                let is_sure = !old.is_empty() && (matches == 1 || call.args.get("all") == Some(&true.into()));
                let after =
                    (is_sure && matches * new.len() < SMALL_FILE as usize).then(|| before.replace(&old, &new))?;
                (before, after)
            }
            _ => return None,
        };
        let diff = TextDiff::configure().timeout(Duration::from_millis(200)).diff_lines(&before, &after);
        let name = visible(&path.spelled);
        Some(diff.unified_diff().header(&name, &name).to_string())
    }
}

fn small_file(path: &Path) -> Option<Vec<u8>> {
    path.symlink_metadata()
        .ok()
        .filter(|found| found.is_file() && found.len() <= SMALL_FILE)
        .and_then(|_| fs::read(path).ok())
}
