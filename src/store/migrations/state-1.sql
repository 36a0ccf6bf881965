-- An `owner` is a session's id, or `PATH#PID` for a session that has not begun or a file.
CREATE TABLE drafts (
    owner TEXT PRIMARY KEY,
    text  TEXT NOT NULL
) STRICT;

CREATE TABLE history (
    id    INTEGER PRIMARY KEY,
    owner TEXT NOT NULL,
    text  TEXT NOT NULL
) STRICT;

CREATE TABLE kv (
    key   TEXT PRIMARY KEY,
    value TEXT NOT NULL
) STRICT;
