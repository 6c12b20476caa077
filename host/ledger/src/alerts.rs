//! The outbox. An alert is committed with what it tells of, and stays until it has been delivered.

use std::path::PathBuf;
use std::time::Duration;

use remit_gate::Alert;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::books::{Books, kind, padded};
use crate::chain::clipped;
use crate::{Result, Task};

/// How long a courier has an alert to itself, in milliseconds.
const LEASE: i64 = 30_000;
const LONGEST_PAUSE: i64 = 300_000;
/// About a day's worth.
const TRIES: u32 = 300;

/// An alert to be delivered.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Letter {
    /// Where to.
    pub to: Alert,
    /// The contract's folder.
    pub folder: PathBuf,
    /// The event, with a `text` for people.
    pub event: Value,
    key: String,
    tries: u32,
    due: i64,
}

impl Books<'_> {
    /// Tells of the event that was just recorded.
    pub fn alert(&mut self, event: &str, text: String, mut fields: Value) -> Result<()> {
        let Some((to, folder)) = self.frozen()?.alert else { return Ok(()) };
        let seq = self.summary.head.seq;
        let mut event =
            json!({"text": clipped(&text), "event": event, "task": *self.task.name, "seq": seq, "time": self.time()});
        if let (Some(event), Some(fields)) = (event.as_object_mut(), fields.as_object_mut()) {
            event.append(fields);
        }
        let key = padded(seq as u64);
        self.summary.alerts += 1;
        self.put(kind::ALERT, &key.clone(), &Letter { to, folder, event, key, tries: 0, due: self.now })
    }
}

impl Task {
    /// Whether the outbox holds anything.
    pub fn has_letters(&self) -> Result<bool> {
        self.read(|books| Ok(books.summary.alerts > 0))
    }

    /// Takes an alert that is due, or else gives how long it is until one is: `None` if the outbox is empty.
    pub fn take_letter(&self) -> Result<std::result::Result<Letter, Option<Duration>>> {
        self.write(|books| {
            // A time too far ahead means that the clock was set back.
            let wait = |letter: &Letter| Some(letter.due - books.now).filter(|wait| (1..=LONGEST_PAUSE).contains(wait));
            let letters = books.all::<Letter>(kind::ALERT)?.into_iter().map(|(_, letter)| letter);
            let Some(mut letter) = letters.min_by_key(wait) else { return Ok(Err(None)) };
            if let Some(wait) = wait(&letter) {
                return Ok(Err(Some(Duration::from_millis(wait as u64))));
            }
            (letter.tries, letter.due) = (letter.tries + 1, books.now + LEASE);
            books.put(kind::ALERT, &letter.key, &letter)?;
            Ok(Ok(letter))
        })
    }

    /// Records a delivery, or a failure and when to try again.
    pub fn settle_letter(&self, mut letter: Letter, delivered: std::result::Result<(), String>) -> Result<()> {
        self.write(|books| {
            if books.tx.get(kind::ALERT, &letter.key)?.is_none() {
                return Ok(());
            }
            let will_retry = delivered.is_err() && letter.tries < TRIES;
            if will_retry {
                letter.due = books.now + (250 << letter.tries.min(12)).min(LONGEST_PAUSE);
                books.put(kind::ALERT, &letter.key, &letter)?;
            } else {
                books.delete(kind::ALERT, &letter.key)?;
                books.summary.alerts = books.summary.alerts.saturating_sub(1);
            }
            let (about, tries) = (&letter.event["seq"], letter.tries);
            match delivered {
                Ok(()) => books.record("alert_sent", json!({"about": about, "tries": tries})),
                Err(why) => books.record(
                    "alert_failed",
                    json!({"about": about, "tries": tries, "why": clipped(&why), "will_retry": will_retry}),
                ),
            }
        })
    }
}
