//! One transaction on one task: its summary row, its other rows by kind, and its events.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::store::{Durability, Tx, Write};
use crate::{Error, Halt, Head, Result, Task};

/// What a row is. The names are part of the format.
pub(crate) mod kind {
    /// The one [`Summary`](super::Summary).
    pub const TASK: &str = "task";
    /// The one frozen contract.
    pub const CONTRACT: &str = "contract";
    /// By call: sandboxed and under way.
    pub const OPEN: &str = "open";
    /// By call: external, allowed and not yet reported.
    pub const ALLOWED: &str = "allowed";
    /// By the caller's own name for an external call: its ID.
    pub const TAG: &str = "tag";
    /// By tool, or `*` for the task: calls charged.
    pub const COUNT: &str = "count";
    /// By tool and number: when a call was charged against a window.
    pub const CHARGE: &str = "charge";
    /// By tool and argument: the run's sum.
    pub const TOTAL: &str = "total";
    /// By source and value: the call that returned it.
    pub const FACT: &str = "fact";
    /// By tool and target: hits and misses.
    pub const OUTCOME: &str = "outcome";
    /// By approval: what a person is shown.
    pub const APPROVAL: &str = "approval";
    /// By the digest of a call or plan: where its approval stands.
    pub const VERDICT: &str = "verdict";
    /// By the same digest: the approval that was rejected.
    pub const REJECTED: &str = "rejected";
    /// By event: an alert not yet delivered.
    pub const ALERT: &str = "alert";
    /// By event: a call whose journal can be undone.
    pub const CHANGED: &str = "changed";
    /// Of no task: the URL of the operator's page.
    pub const PAGE: &str = "page";
    /// Of no task, by hash.
    pub const TOKEN: &str = "token";
    /// Of no task, by task: a contract given to the service.
    pub const REGISTERED: &str = "registered";
}

/// Sorts after every key.
const LAST_KEY: &str = "\u{10ffff}";

/// What every call needs to know, in one row.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Summary {
    pub head: Head,
    /// Zero before the first.
    pub run: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub run_ended: bool,
    /// `host start` ran a command for this run.
    #[serde(skip_serializing_if = "is_default")]
    pub launched: bool,
    /// The digest of the frozen contract.
    pub contract: String,
    #[serde(skip_serializing_if = "is_default")]
    pub halt: Option<Halt>,
    /// Halts and removals of the contract, counted so that a call under way notices even one that is over.
    #[serde(skip_serializing_if = "is_default")]
    pub halts: u64,
    /// When the contract was found to have expired. Until a person resumes, no clock can go back before that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expired: Option<i64>,
    pub last_call: u64,
    #[serde(skip_serializing_if = "is_default")]
    pub last_approval: u64,
    /// Calls charged in this run, and ever.
    pub calls: (u64, u64),
    /// The approvals that wait for a person.
    #[serde(skip_serializing_if = "is_default")]
    pub waiting: Vec<String>,
    /// The digests of the approved plans that have steps left.
    #[serde(skip_serializing_if = "is_default")]
    pub plans: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_rejections: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub alerts: u64,
}

/// Every transaction reads and writes the summary, so it is kept short.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

pub(crate) struct Books<'a> {
    pub task: &'a Task,
    pub tx: &'a dyn Tx,
    pub summary: Summary,
    pub durability: Durability,
    /// Unix milliseconds, taken once the task is locked.
    pub now: i64,
}

impl Task {
    pub(crate) fn write<T>(&self, work: impl FnOnce(&mut Books) -> Result<T>) -> Result<T> {
        self.transact(true, work)
    }

    pub(crate) fn read<T>(&self, work: impl FnOnce(&Books) -> Result<T>) -> Result<T> {
        self.transact(false, |books| work(books))
    }

    fn transact<T>(&self, writes: bool, work: impl FnOnce(&mut Books) -> Result<T>) -> Result<T> {
        let (mut work, mut done) = (Some(work), None);
        self.ledger.store.transact(&self.name, writes, &mut |tx| {
            let before: Summary =
                tx.get(kind::TASK, "")?.map(|row| serde_json::from_str(&row)).transpose()?.unwrap_or_default();
            let now = jiff::Timestamp::now().as_millisecond().max(before.expired.unwrap_or(i64::MIN));
            let mut books = Books { task: self, tx, summary: before.clone(), durability: Durability::Answer, now };
            done = work.take().map(|work| work(&mut books)).transpose()?;
            if books.summary != before {
                books.put(kind::TASK, "", &books.summary)?;
            }
            Ok(books.durability)
        })?;
        done.ok_or_else(|| Error::Store("the ledger skipped a transaction".into()))
    }
}

impl Books<'_> {
    pub fn get<T: DeserializeOwned>(&self, kind: &str, key: &str) -> Result<Option<T>> {
        Ok(self.tx.get(kind, key)?.map(|row| serde_json::from_str(&row)).transpose()?)
    }

    pub fn all<T: DeserializeOwned>(&self, kind: &str) -> Result<Vec<(String, T)>> {
        self.scan(kind, "", i64::MAX)
    }

    pub fn scan<T: DeserializeOwned>(&self, kind: &str, after: &str, limit: i64) -> Result<Vec<(String, T)>> {
        self.tx.scan(kind, after, limit)?.into_iter().map(|(key, row)| Ok((key, serde_json::from_str(&row)?))).collect()
    }

    pub fn put(&self, kind: &str, key: &str, value: &impl Serialize) -> Result<()> {
        self.tx.write(Write::Put { kind, key, value: &serde_json::to_string(value)? })
    }

    pub fn delete(&self, kind: &str, key: &str) -> Result<()> {
        self.tx.write(Write::Delete { kind, first: key, last: key })
    }

    pub fn clear(&self, kinds: &[&str]) -> Result<()> {
        kinds.iter().try_for_each(|kind| self.tx.write(Write::Delete { kind, first: "", last: LAST_KEY }))
    }

    pub fn sync(&mut self) {
        self.durability = Durability::Synced;
    }

    pub fn time(&self) -> String {
        time(self.now)
    }

    pub fn run_id(&self) -> Option<String> {
        (self.summary.run > 0).then(|| format!("r-{}", self.summary.run))
    }
}

/// RFC 3339 of one width, so that times sort as text.
pub(crate) fn time(milliseconds: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(milliseconds).unwrap_or_default())
}

/// A key of two parts, in which text from an agent can hold no NUL and no separator.
pub(crate) fn pair(first: &str, second: &str) -> String {
    Value::from([first, second]).to_string()
}

/// Sorts as the numbers do.
pub(crate) fn padded(number: u64) -> String {
    format!("{number:020}")
}

pub(crate) fn sha256(parts: &[&str]) -> String {
    hex::encode(parts.iter().fold(Sha256::new(), |hasher, part| hasher.chain_update(part)).finalize())
}

/// Whether `id` can be looked up: it comes from outside, and PostgreSQL takes no NUL.
pub(crate) fn is_id(id: &str) -> bool {
    id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_graphic())
}
