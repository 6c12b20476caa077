PRAGMA journal_mode = WAL;
PRAGMA user_version = 1;
CREATE TABLE state (task TEXT, kind TEXT, key TEXT, value TEXT NOT NULL, PRIMARY KEY (task, kind, key)) WITHOUT ROWID;
CREATE TABLE events (task TEXT, seq INTEGER, body TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (task, seq)) WITHOUT ROWID;
