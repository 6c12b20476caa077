//! The names that are hidden, read-only or quietly absent under every contract. The manual repeats these lists.

use std::path::Path;

/// A `*` may stand at either end of a name.
const CREDENTIALS: &[&str] = &[
    ".env",
    ".env.*",
    "*.env",
    ".envrc",
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".kube",
    ".docker/config.json",
    ".config/gcloud",
    ".config/gh",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".claude/.credentials.json",
    ".git-credentials",
    ".netrc",
    ".npmrc",
    ".pgpass",
    ".pypirc",
    ".vault-token",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "*.p12",
    "*.pfx",
    "*.tfstate",
];

const TEMPLATES: &[&str] = &[".env.example", ".env.sample", ".env.template", ".env.dist", "example.env", "sample.env"];

const EXECUTED: &[&str] = &[
    ".git",
    ".hg",
    ".gitconfig",
    ".gitmodules",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    ".github/workflows",
    ".gitlab-ci.yml",
    ".claude",
    ".claude.json",
    ".codex",
    ".cursor",
    ".gemini",
    ".mcp.json",
    ".vscode",
    ".idea",
    ".devcontainer",
    ".cargo/config",
    ".cargo/config.toml",
    ".bashrc",
    ".bash_profile",
    ".profile",
    ".zshrc",
    ".zshenv",
    ".zprofile",
];

/// Wherever they lie.
const IGNORE_FILES: &[&str] = &[".gitignore", ".ignore", ".rgignore", ".git/info/exclude"];

/// From the root, with all below them.
const RUNTIME_FILES: &[&str] = &[
    "etc/localtime",
    "etc/timezone",
    "etc/zoneinfo",
    "usr/share/zoneinfo",
    "usr/share/lib/zoneinfo",
    "usr/lib/zoneinfo",
    "share/zoneinfo",
    "system/usr/share/zoneinfo",
    "data/misc/zoneinfo",
    "usr/local/lib/python3*",
    "usr/lib/python3*",
    "lib/python3*",
    "pyvenv.cfg",
    "pybuilddir.txt",
];

/// What CPython opens in search of the line that a syntax error is in, when the code came from no file.
const CODE_NAMES: &[&str] = &["<string>", "<unknown>", "<stdin>", "<code>"];

/// The folders that componentize-py builds from, which an import lists in vain. From the root, with all below them.
const MODULE_FOLDERS: &[&str] = &["python", "world", "bundled", "0", "1", "2", "3"];

pub(super) fn is_credential(grant: &Path, below: &Path) -> bool {
    is_listed(CREDENTIALS, TEMPLATES, grant, below)
}

pub(super) fn is_executed(grant: &Path, below: &Path) -> bool {
    is_listed(EXECUTED, &[], grant, below)
}

pub(super) fn is_lookup(spelled: &str, is_listing: bool) -> bool {
    let names: Vec<_> = spelled.split('/').filter(|name| !name.is_empty()).map(str::as_bytes).collect();
    let starts =
        |entry: &&str| (1..=names.len().min(4)).any(|n| entry.split('/').count() == n && ends(&names[..n], entry));
    let from_root = RUNTIME_FILES.iter().any(starts) || (is_listing && MODULE_FOLDERS.iter().any(starts));
    IGNORE_FILES.iter().any(|entry| ends(&names, entry))
        || CODE_NAMES.contains(&spelled)
        || (from_root && !spelled.contains(".."))
}

/// An entry counts only if it ends below the grant: a grant that reaches that far names it.
fn is_listed(list: &[&str], except: &[&str], grant: &Path, below: &Path) -> bool {
    let names: Vec<_> = grant.file_name().into_iter().chain(below).map(|name| name.as_encoded_bytes()).collect();
    (usize::from(grant.file_name().is_some())..names.len()).any(|last| {
        let listed = |entry: &&str| ends(&names[..=last], entry);
        list.iter().any(listed) && !except.iter().any(listed)
    })
}

fn ends(names: &[&[u8]], entry: &str) -> bool {
    // Every name of every path meets every entry, and the last letter settles nearly all of them.
    let last = names.last().and_then(|name| name.last()).map(u8::to_ascii_lowercase);
    if !entry.ends_with('*') && entry.as_bytes().last().copied() != last {
        return false;
    }
    let mut names = names.iter().rev();
    entry.as_bytes().rsplit(|byte| *byte == b'/').all(|part| names.next().is_some_and(|name| is_like(name, part)))
}

fn is_like(name: &[u8], part: &[u8]) -> bool {
    let (name, part) = match part {
        [b'*', tail @ ..] => (&name[name.len().saturating_sub(tail.len())..], tail),
        [head @ .., b'*'] => (&name[..head.len().min(name.len())], head),
        _ => (name, part),
    };
    name.eq_ignore_ascii_case(part)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_repeats_each_list() {
        for list in [CREDENTIALS, TEMPLATES, EXECUTED, IGNORE_FILES, RUNTIME_FILES, CODE_NAMES, MODULE_FOLDERS] {
            let cell = format!("| `{}` |", list.join("`, `"));
            assert!(include_str!("../../../docs/contract.md").contains(&cell), "{cell}");
        }
    }
}
