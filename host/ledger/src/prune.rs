//! Dropping old events. Budgets, halts and approvals are kept apart from them, and stay.

use std::collections::HashSet;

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

    /// Gives up the undo of this machine's calls from before `cutoff`. Gives their number, and a test of whether the
    /// journal of a call is still needed.
    pub fn forget_changes(&self, cutoff: i64) -> Result<(u64, impl Fn(&str) -> bool + use<>)> {
        let cutoff = time(cutoff);
        self.write(|books| {
            let is_old = |changed: &Changed| changed.time < cutoff && changed.machine == self.ledger.owner.machine;
            let (old, kept): (Vec<_>, Vec<_>) =
                books.all(kind::CHANGED)?.into_iter().partition(|(_, changed)| is_old(changed));
            old.iter().try_for_each(|(key, _)| books.delete(kind::CHANGED, key))?;
            let open = books.tx.scan(kind::OPEN, "", i64::MAX)?.into_iter().map(|(call, _)| call);
            let needed: HashSet<_> = kept.into_iter().map(|(_, changed)| changed.call).chain(open).collect();
            let last = books.summary.last_call;
            let is_later =
                move |call: &str| call.trim_start_matches("c-").parse::<u64>().is_ok_and(|number| number > last);
            Ok((old.len() as u64, move |call: &str| needed.contains(call) || is_later(call)))
        })
    }
}
