//! The store in PostgreSQL. An advisory lock per task orders its transactions, and writes ride along with the next
//! read or the commit.

use std::cell::RefCell;
use std::collections::HashSet;
use std::net::IpAddr;
use std::path::{Path, PathBuf};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures_util::future::try_join_all;
use rustls::ClientConfig;
use tokio::runtime::{Builder, Handle, Runtime, RuntimeFlavor};
use tokio_postgres::config::{Host, SslMode};
use tokio_postgres::types::ToSql;
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::{Durability, Row, Store, Tx, Work, Write, check_format};
use crate::{Error, FORMAT, Result};

pub type Tls = fn(bool, Option<&Path>) -> std::io::Result<ClientConfig>;

const CONNECTIONS: usize = 16;
const PATIENCE: Duration = Duration::from_secs(10);

/// Under a lock, because replicas start together.
const SCHEMA: &str = r#"
    SELECT pg_advisory_xact_lock(hashtextextended('remit schema', 0));
    CREATE TABLE IF NOT EXISTS remit_format (version integer NOT NULL)"#;
const TABLES: &str = r#"
    CREATE TABLE remit_state (
        task text COLLATE "C", kind text COLLATE "C", key text COLLATE "C", value text NOT NULL,
        PRIMARY KEY (task, kind, key)
    ) WITH (fillfactor = 70);
    CREATE TABLE remit_events (task text COLLATE "C", seq bigint, body text NOT NULL, hash text NOT NULL, PRIMARY KEY (task, seq))"#;

/// A frozen or vanished replica must not keep a task's lock.
const SETTINGS: &str = "
    SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '10s'; SET enable_seqscan = off;
    SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3";

#[derive(Clone, Copy)]
enum Sql {
    BeginWrite,
    BeginRead,
    Lock,
    CommitLater,
    Commit,
    Get,
    Scan,
    Events,
    Put,
    Delete,
    Append,
    DeleteEvents,
    IsGone,
    Tasks,
}

/// In the order of [`Sql`].
const STATEMENTS: [&str; 14] = [
    "BEGIN ISOLATION LEVEL READ COMMITTED",
    "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY",
    "SELECT pg_advisory_xact_lock(hashtextextended('remit task ' || $1, 0))",
    "SET LOCAL synchronous_commit = off",
    "COMMIT",
    "SELECT value FROM remit_state WHERE task = $1 AND kind = $2 AND key = $3",
    "SELECT key, value FROM remit_state WHERE task = $1 AND kind = $2 AND key > $3 ORDER BY key LIMIT $4",
    "SELECT seq, body, hash FROM remit_events WHERE task = $1 AND seq > $2 ORDER BY seq LIMIT $3",
    "INSERT INTO remit_state VALUES ($1, $2, $3, $4) ON CONFLICT (task, kind, key) DO UPDATE SET value = $4",
    "DELETE FROM remit_state WHERE task = $1 AND kind = $2 AND key BETWEEN $3 AND $4",
    "INSERT INTO remit_events VALUES ($1, $2, $3, $4)",
    "DELETE FROM remit_events WHERE task = $1 AND seq <= $2",
    "SELECT pg_try_advisory_xact_lock(hashtextextended('remit process ' || $1, 0))",
    "WITH RECURSIVE tasks(name) AS (SELECT min(task) FROM remit_state UNION ALL
     SELECT (SELECT min(task) FROM remit_state WHERE task > name) FROM tasks WHERE name IS NOT NULL)
     SELECT name FROM tasks WHERE name IS NOT NULL",
];

type Param = Box<dyn ToSql + Sync>;

pub(crate) struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
    process: String,
    /// Drives the connections, so that callers on any thread can simply wait.
    runtime: Option<Runtime>,
    handle: Handle,
    pool: Mutex<Pool>,
    freed: Condvar,
}

#[derive(Default)]
struct Pool {
    idle: Vec<Connection>,
    lent: usize,
    /// One writer a task at a time, so that a busy task cannot take every connection.
    writing: HashSet<String>,
}

struct Connection {
    client: Client,
    statements: Vec<Statement>,
}

/// A place in the pool. A connection goes back only after a clean commit.
struct Loan<'a> {
    store: &'a Postgres,
    writing: Option<&'a str>,
    connection: Option<Connection>,
}

struct Open<'a> {
    store: &'a Postgres,
    connection: &'a Connection,
    task: &'a str,
    queued: RefCell<Vec<(Sql, Vec<Param>)>>,
}

impl Postgres {
    pub fn new(url: &str, tls: Tls, process: &str) -> Result<Self> {
        let bad = |why: &dyn std::fmt::Display| Error::Store(format!("$REMIT_LEDGER is unusable: {why}"));
        let (config, roots) = configure(url).map_err(|error| bad(&describe(&error)))?;
        let tls = tls(config.get_ssl_mode() != SslMode::Disable, roots.as_deref()).map_err(|error| bad(&error))?;
        let runtime =
            Builder::new_multi_thread().worker_threads(1).enable_all().build().map_err(|error| bad(&error))?;
        let (handle, tls, process) = (runtime.handle().clone(), MakeRustlsConnect::new(tls), process.into());
        Ok(Self { config, tls, process, runtime: Some(runtime), handle, pool: Mutex::default(), freed: Condvar::new() })
    }

    fn wait<T>(&self, work: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>) -> Result<T> {
        let _inside = self.handle.enter();
        match futures_executor::block_on(tokio::task::unconstrained(tokio::time::timeout(PATIENCE, work))) {
            Ok(done) => done.map_err(|error| unreachable(&describe(&error))),
            Err(_) => Err(unreachable("it did not answer in 10 s")),
        }
    }

    fn connect(&self) -> Result<Connection> {
        let (client, found) = self.wait(async {
            let (client, socket) = self.config.connect(self.tls.clone()).await?;
            self.handle.spawn(socket);
            client.batch_execute(&format!("{SETTINGS}; BEGIN; {SCHEMA}")).await?;
            let found = client.query_opt("SELECT version FROM remit_format", &[]).await?.map(|row| row.try_get(0));
            if found.is_none() {
                client.batch_execute(&format!("{TABLES}; INSERT INTO remit_format VALUES ({FORMAT})")).await?;
            }
            client.batch_execute("COMMIT").await?;
            Ok((client, found.transpose()?.unwrap_or(FORMAT)))
        })?;
        check_format(found, &"in PostgreSQL")?;
        let statements = self.wait(async {
            let present = "SELECT pg_advisory_lock_shared(hashtextextended('remit process ' || $1, 0))";
            client.execute(present, &[&self.process]).await?;
            try_join_all(STATEMENTS.map(|sql| client.prepare(sql))).await
        })?;
        Ok(Connection { client, statements })
    }

    fn pool(&self) -> MutexGuard<'_, Pool> {
        self.pool.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn borrow<'a>(&'a self, writing: Option<&'a str>) -> Result<Loan<'a>> {
        let is_busy =
            |pool: &mut Pool| pool.lent == CONNECTIONS || writing.is_some_and(|task| pool.writing.contains(task));
        let waited = self.freed.wait_timeout_while(self.pool(), PATIENCE, is_busy);
        let (mut pool, waited) = waited.unwrap_or_else(PoisonError::into_inner);
        if waited.timed_out() {
            return Err(unreachable("it is too slow to keep up"));
        }
        pool.lent += 1;
        pool.writing.extend(writing.map(str::to_owned));
        pool.idle.retain(|connection| !connection.client.is_closed());
        Ok(Loan { store: self, writing, connection: pool.idle.pop() })
    }

    fn with<T>(&self, task: &str, writes: bool, work: impl FnOnce(&Open) -> Result<(T, Durability)>) -> Result<T> {
        let transact = || {
            let mut loan = self.borrow(writes.then_some(task))?;
            let connection = loan.connection.take().map_or_else(|| self.connect(), Ok)?;
            let open = Open { store: self, connection: &connection, task, queued: RefCell::default() };
            open.queue(if writes { Sql::BeginWrite } else { Sql::BeginRead }, vec![]);
            if writes {
                open.queue(Sql::Lock, vec![text(task)]);
            }
            let done = match work(&open) {
                Ok((done, durability)) => {
                    if durability == Durability::Intent {
                        open.queue(Sql::CommitLater, vec![]);
                    }
                    open.ask(Sql::Commit, vec![])?;
                    Ok(done)
                }
                // The connection is sound, and it is the sign that this process lives.
                Err(refused @ Error::Refused(_)) => {
                    self.wait(connection.client.batch_execute("ROLLBACK")).and(Err(refused))
                }
                Err(error) => return Err(error),
            };
            loan.connection = Some(connection);
            done
        };
        match Handle::try_current().map(|caller| caller.runtime_flavor()) {
            Ok(RuntimeFlavor::MultiThread) => tokio::task::block_in_place(transact),
            _ => transact(),
        }
    }
}

/// The driver does not know libpq's `sslrootcert` or `verify-*`. It gets `require`, and TLS is always verified.
fn configure(url: &str) -> std::result::Result<(Config, Option<PathBuf>), tokio_postgres::Error> {
    let (address, query) = url.split_once('?').unwrap_or((url, ""));
    let (mut kept, mut roots) = (Vec::new(), None);
    for pair in query.split('&').filter(|pair| !pair.is_empty()) {
        match pair.split_once('=') {
            Some(("sslrootcert", path)) => roots = (path != "system").then(|| path.into()),
            Some(("sslmode", "verify-ca" | "verify-full")) => kept.push("sslmode=require"),
            _ => kept.push(pair),
        }
    }
    let mut config: Config = format!("{address}?{}", kept.join("&")).parse()?;
    // Falling back to clear text would let the network choose, so only a server on this machine goes without TLS.
    let is_local = |host: &Host| match host {
        Host::Tcp(name) => name == "localhost" || name.parse().is_ok_and(|address: IpAddr| address.is_loopback()),
        Host::Unix(_) => true,
    };
    if config.get_ssl_mode() == SslMode::Prefer {
        let is_local = roots.is_none() && config.get_hostaddrs().is_empty() && config.get_hosts().iter().all(is_local);
        config.ssl_mode(if is_local { SslMode::Disable } else { SslMode::Require });
    }
    Ok((config, roots))
}

fn describe(error: &dyn std::error::Error) -> String {
    error.source().map_or(error.to_string(), |cause| format!("{error}: {cause}"))
}

fn unreachable(why: &str) -> Error {
    Error::Store(format!("cannot use the PostgreSQL ledger: {why}; check the server and $REMIT_LEDGER"))
}

fn text(text: &str) -> Param {
    Box::new(text.to_owned())
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

impl Drop for Loan<'_> {
    fn drop(&mut self) {
        let mut pool = self.store.pool();
        pool.lent -= 1;
        pool.idle.extend(self.connection.take());
        self.writing.map(|task| pool.writing.remove(task));
        self.store.freed.notify_all();
    }
}

impl Store for Postgres {
    fn transact(&self, task: &str, writes: bool, work: Work) -> Result<()> {
        self.with(task, writes, |open| Ok(((), work(open)?)))
    }

    fn tasks(&self) -> Result<Vec<String>> {
        self.with("", false, |open| Ok((open.rows(Sql::Tasks, vec![], |row| row.try_get(0))?, Durability::Answer)))
    }
}

impl Open<'_> {
    fn queue(&self, sql: Sql, params: Vec<Param>) {
        self.queued.borrow_mut().push((sql, params));
    }

    /// Sends all that is queued and then `sql`, in one round trip. The driver sends in the order of first polls.
    fn ask(&self, sql: Sql, params: Vec<Param>) -> Result<Vec<tokio_postgres::Row>> {
        self.queue(sql, params);
        let queued = self.queued.take();
        let Connection { client, statements } = self.connection;
        let mut answers = Vec::new();
        // Beyond thirty, `try_join_all` no longer promises that order.
        for batch in queued.chunks(30) {
            answers = self.store.wait(try_join_all(batch.iter().map(async |(sql, params)| {
                let params: Vec<_> = params.iter().map(Box::as_ref).collect();
                client.query(&statements[*sql as usize], &params).await
            })))?;
        }
        Ok(answers.pop().unwrap_or_default())
    }

    fn rows<T>(
        &self,
        sql: Sql,
        params: Vec<Param>,
        read: fn(&tokio_postgres::Row) -> std::result::Result<T, tokio_postgres::Error>,
    ) -> Result<Vec<T>> {
        self.ask(sql, params)?.iter().map(|row| read(row).map_err(|error| unreachable(&describe(&error)))).collect()
    }
}

impl Tx for Open<'_> {
    fn get(&self, kind: &str, key: &str) -> Result<Option<String>> {
        Ok(self.rows(Sql::Get, vec![text(self.task), text(kind), text(key)], |row| row.try_get(0))?.pop())
    }

    fn scan(&self, kind: &str, after: &str, limit: i64) -> Result<Vec<(String, String)>> {
        let params = vec![text(self.task), text(kind), text(after), Box::new(limit)];
        self.rows(Sql::Scan, params, |row| Ok((row.try_get(0)?, row.try_get(1)?)))
    }

    fn events(&self, after: i64, limit: i64) -> Result<Vec<Row>> {
        let params = vec![text(self.task), Box::new(after), Box::new(limit)];
        self.rows(Sql::Events, params, |row| {
            Ok(Row { seq: row.try_get(0)?, body: row.try_get(1)?, hash: row.try_get(2)? })
        })
    }

    fn write(&self, write: Write) -> Result<()> {
        let task = text(self.task);
        match write {
            Write::Put { kind, key, value } => self.queue(Sql::Put, vec![task, text(kind), text(key), text(value)]),
            Write::Delete { kind, first, last } => {
                self.queue(Sql::Delete, vec![task, text(kind), text(first), text(last)])
            }
            Write::Append(row) => {
                self.queue(Sql::Append, vec![task, Box::new(row.seq), text(&row.body), text(&row.hash)])
            }
            Write::DeleteEvents { through } => self.queue(Sql::DeleteEvents, vec![task, Box::new(through)]),
        }
        Ok(())
    }

    fn is_connected(&self, process: &str) -> Result<bool> {
        Ok(self.rows(Sql::IsGone, vec![text(process)], |row| row.try_get::<_, bool>(0))? == [false])
    }
}
