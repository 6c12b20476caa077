//! A temporary tree for tests.

use std::fs;

use remit_guest::ReadPath;

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let scratch = Self(tempfile::tempdir().unwrap());
        // A repository of its own is out of reach of any ignore file above the temporary folder.
        for (name, content) in [&[(".git/HEAD", "")], files].concat() {
            let path = scratch.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, content).unwrap();
        }
        scratch
    }

    pub fn path(&self, name: &str) -> ReadPath {
        self.0.path().join(name).to_str().unwrap().into()
    }
}
