-- `owner` is a session id, or the directory for a session that has not begun.
CREATE TABLE drafts (
    owner TEXT PRIMARY KEY,
    text  TEXT NOT NULL
) STRICT;

CREATE TABLE history (
    id   INTEGER PRIMARY KEY,
    text TEXT NOT NULL
) STRICT;

CREATE TABLE kv (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
