//! The store in one SQLite file.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params};

use super::{Durability, Row, Store, Tx, Work, Write, check_format};
use crate::{Error, FORMAT, Result};

const SCHEMA: &str = "
    CREATE TABLE state (task TEXT, kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (task, kind, key)) WITHOUT ROWID;
    CREATE TABLE events (task TEXT, seq INTEGER, body TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (task, seq)) WITHOUT ROWID;
";

/// A checkpoint syncs twice while every call waits, so a long-lived process lets the log reach 16 MiB first.
const SETTINGS: &str = "PRAGMA synchronous = NORMAL; PRAGMA cache_size = -512; PRAGMA wal_autocheckpoint = 4000";

/// A checkpoint costs a short process more than its call, and the next one reads all of the log. This balances them.
const LOG_BYTES: u64 = 512 << 10;

/// Commits between syncs in the background.
const SYNC_AHEAD: u32 = 256;

pub(crate) struct Sqlite {
    connection: Mutex<Connection>,
    path: PathBuf,
    log: PathBuf,
    unsynced: AtomicU32,
}

struct Open<'a> {
    store: &'a Sqlite,
    connection: MutexGuard<'a, Connection>,
    task: &'a str,
}

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let failed = |error| explain(path, &error);
        let mut connection = Connection::open(path).map_err(failed)?;
        connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(failed)?;
        connection.busy_handler(Some(wait_for_turn)).map_err(failed)?;
        let format = || connection.query_row("PRAGMA user_version", [], |row| row.get::<_, i32>(0)).map_err(failed);
        let mut found = format()?;
        if found == 0 {
            // SQLite does not wait for its turn to change the journal mode.
            let turn = File::create(path.with_extension("lock")).and_then(|file| file.lock().map(|()| file));
            let _turn = turn.map_err(|error| unusable(path, &error, "check its folder"))?;
            if format()? == 0 {
                let create =
                    format!("PRAGMA journal_mode = WAL; BEGIN; {SCHEMA} PRAGMA user_version = {FORMAT}; COMMIT");
                connection.execute_batch(&create).map_err(failed)?;
            }
            found = format()?;
        }
        check_format(found, &path.display())?;
        connection.execute_batch(SETTINGS).map_err(failed)?;
        let mut log = path.as_os_str().to_owned();
        log.push("-wal");
        Ok(Self { connection: Mutex::new(connection), path: path.into(), log: log.into(), unsynced: AtomicU32::new(0) })
    }

    fn begin<'a>(&'a self, task: &'a str, writes: bool) -> Result<Open<'a>> {
        let open =
            Open { store: self, connection: self.connection.lock().unwrap_or_else(PoisonError::into_inner), task };
        open.execute(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" }, [])?;
        Ok(open)
    }
}

/// Transactions take microseconds, so SQLite's own pauses of up to 100 ms would starve a waiter. Gives up after 30 s.
fn wait_for_turn(tries: i32) -> bool {
    std::thread::sleep(Duration::from_micros(100 * (tries as u64 + 1).min(20)));
    tries < 15_000
}

impl Store for Sqlite {
    fn transact(&self, task: &str, writes: bool, work: Work) -> Result<()> {
        let open = self.begin(task, writes)?;
        let durability = work(&open)?;
        open.execute("COMMIT", [])?;
        drop(open);
        // Outside the lock, so that other commits go on meanwhile and share the sync.
        if durability == Durability::Synced {
            let synced = File::open(&self.log).and_then(|log| log.sync_data());
            synced.map_err(|error| unusable(&self.path, &error, "check its disk"))?;
        } else if writes && self.unsynced.fetch_add(1, Ordering::Relaxed) % SYNC_AHEAD == SYNC_AHEAD - 1 {
            // Only to leave less for the next checkpoint's sync, which reports any failure.
            let log = self.log.clone();
            let _ = std::thread::Builder::new().spawn(move || File::open(log)?.sync_data());
        }
        Ok(())
    }

    fn tasks(&self) -> Result<Vec<String>> {
        // Jumps from each task to the next, past all of its keys.
        let sql = "WITH RECURSIVE tasks(name) AS (SELECT min(task) FROM state UNION ALL
            SELECT (SELECT min(task) FROM state WHERE task > name) FROM tasks WHERE name IS NOT NULL)
            SELECT name FROM tasks WHERE name IS NOT NULL";
        self.begin("", false)?.query(sql, [], |row| row.get(0))
    }
}

impl Drop for Sqlite {
    fn drop(&mut self) {
        if self.log.metadata().is_ok_and(|log| log.len() > LOG_BYTES) {
            let connection = self.connection.get_mut().unwrap_or_else(PoisonError::into_inner);
            let _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false);
        }
    }
}

impl Open<'_> {
    fn execute(&self, sql: &str, params: impl Params) -> Result<()> {
        let done = self.connection.prepare_cached(sql).and_then(|mut statement| statement.execute(params));
        done.map(drop).map_err(|error| explain(&self.store.path, &error))
    }

    fn query<T>(
        &self,
        sql: &str,
        params: impl Params,
        read: fn(&rusqlite::Row) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        let rows =
            self.connection.prepare_cached(sql).and_then(|mut statement| statement.query_map(params, read)?.collect());
        rows.map_err(|error| explain(&self.store.path, &error))
    }
}

impl Drop for Open<'_> {
    fn drop(&mut self) {
        if !self.connection.is_autocommit() {
            let _ = self.execute("ROLLBACK", []);
        }
    }
}

impl Tx for Open<'_> {
    fn get(&self, kind: &str, key: &str) -> Result<Option<String>> {
        let statement =
            self.connection.prepare_cached("SELECT value FROM state WHERE task = ? AND kind = ? AND key = ?");
        let value = statement.and_then(|mut statement| statement.query_row((self.task, kind, key), |row| row.get(0)));
        value.optional().map_err(|error| explain(&self.store.path, &error))
    }

    fn scan(&self, kind: &str, after: &str, limit: i64) -> Result<Vec<(String, String)>> {
        let sql = "SELECT key, value FROM state WHERE task = ? AND kind = ? AND key > ? ORDER BY key LIMIT ?";
        self.query(sql, (self.task, kind, after, limit), |row| row.try_into())
    }

    fn events(&self, after: i64, limit: i64) -> Result<Vec<Row>> {
        let sql = "SELECT seq, body, hash FROM events WHERE task = ? AND seq > ? ORDER BY seq LIMIT ?";
        self.query(sql, (self.task, after, limit), |row| {
            Ok(Row { seq: row.get(0)?, body: row.get(1)?, hash: row.get(2)? })
        })
    }

    fn write(&self, write: Write) -> Result<()> {
        let task = self.task;
        match write {
            Write::Put { kind, key, value } => {
                self.execute("INSERT OR REPLACE INTO state VALUES (?, ?, ?, ?)", (task, kind, key, value))
            }
            Write::Delete { kind, first, last } => {
                let sql = "DELETE FROM state WHERE task = ? AND kind = ? AND key BETWEEN ? AND ?";
                self.execute(sql, (task, kind, first, last))
            }
            Write::Append(Row { seq, body, hash }) => {
                self.execute("INSERT INTO events VALUES (?, ?, ?, ?)", (task, seq, body, hash))
            }
            Write::DeleteEvents { through } => {
                self.execute("DELETE FROM events WHERE task = ? AND seq <= ?", (task, through))
            }
        }
    }

    /// No other machine shares this file.
    fn is_connected(&self, _: &str) -> Result<bool> {
        Ok(false)
    }
}

fn explain(path: &Path, error: &rusqlite::Error) -> Error {
    let remedy = match error.sqlite_error_code() {
        Some(ErrorCode::DiskFull) => "free some space on its disk",
        Some(ErrorCode::DatabaseBusy) => "find the program that keeps it locked",
        Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen | ErrorCode::PermissionDenied) => {
            "check that this user can write to it and to its folder, and may open more files"
        }
        Some(ErrorCode::SystemIoFailure) => "check its disk and the free space on it",
        _ => "restore it from a backup",
    };
    unusable(path, error, remedy)
}

fn unusable(path: &Path, error: &dyn std::fmt::Display, remedy: &str) -> Error {
    Error::Store(format!("cannot use the ledger {}: {error}; {remedy}", path.display()))
}
