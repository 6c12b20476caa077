//! Dropping old events. Budgets, halts and approvals are kept apart from them, and stay.

use serde_json::json;

use crate::books::{kind, time};
use crate::chain::outline;
use crate::store::Write;
use crate::{Changed, Head, Result, Task};

/// Events a transaction, so that calls go on meanwhile.
const BATCH: i64 = 10_000;

impl Task {
    /// Drops the events from before `cutoff`, in Unix milliseconds, and gives their number. The chain's new start is
    /// itself on record.
    pub fn prune(&self, cutoff: i64, by: &str) -> Result<u64> {
        let (cutoff, mut pruned) = (time(cutoff), 0);
        let end = self.write(|books| books.forget_old_charges().map(|()| books.summary.head.seq))?;
        loop {
            let dropped = self.write(|books| {
                let (mut through, mut count) = (Head::default(), 0);
                for row in books.tx.events(0, BATCH)? {
                    if row.seq > end || outline(&row)?.time >= cutoff {
                        break;
                    }
                    (through, count) = (Head { seq: row.seq, hash: row.hash }, count + 1);
                }
                if count > 0 {
                    books.tx.write(Write::DeleteEvents { through: through.seq })?;
                    books.record("pruned", json!({"through": through, "by": by}))?;
                }
                Ok(count)
            })?;
            pruned += dropped;
            if dropped < BATCH as u64 {
                return Ok(pruned);
            }
        }
    }

    /// Gives up the undo of these calls, whose journals are gone.
    pub fn forget_changes(&self, changes: &[Changed]) -> Result<()> {
        self.write(|books| changes.iter().try_for_each(|changed| books.delete(kind::CHANGED, &changed.key)))
    }
}
