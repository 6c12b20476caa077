CREATE TABLE remit_format (version integer NOT NULL);
INSERT INTO remit_format VALUES (1);
CREATE TABLE remit_state (task text COLLATE "C", kind text COLLATE "C", key text COLLATE "C", value text NOT NULL, PRIMARY KEY (task, kind, key));
CREATE TABLE remit_events (task text COLLATE "C", seq bigint, body text NOT NULL, hash text NOT NULL, PRIMARY KEY (task, seq));
