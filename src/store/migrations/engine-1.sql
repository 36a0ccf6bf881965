-- `events` is the truth. `messages`, `parts`, `queue` and the columns of `sessions` from `title`
-- on are its projection, written in the same transaction.

CREATE TABLE sessions (
    key            INTEGER PRIMARY KEY AUTOINCREMENT,
    id             TEXT NOT NULL UNIQUE,
    -- Raised by every claim; a write under an older one is refused.
    generation     INTEGER NOT NULL DEFAULT 0,
    directory      TEXT NOT NULL,
    created        INTEGER NOT NULL,
    title          TEXT NOT NULL DEFAULT '',
    updated        INTEGER NOT NULL,
    seq            INTEGER NOT NULL DEFAULT 0,
    cost           REAL,
    context_tokens INTEGER NOT NULL DEFAULT 0,
    -- Those of the last turn, as JSON; NULL before the first.
    settings       TEXT,
    open_turn      INTEGER
) STRICT;

CREATE INDEX sessions_by_directory ON sessions (directory, updated);

CREATE TABLE events (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    version INTEGER NOT NULL,
    change  TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT;

CREATE TABLE messages (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id      INTEGER NOT NULL,
    turn    INTEGER NOT NULL,
    created INTEGER NOT NULL,
    role    TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

CREATE TABLE parts (
    session  INTEGER NOT NULL,
    message  INTEGER NOT NULL,
    position INTEGER NOT NULL,
    part     TEXT NOT NULL,
    PRIMARY KEY (session, message, position),
    FOREIGN KEY (session, message) REFERENCES messages ON DELETE CASCADE
) STRICT;

CREATE TABLE queue (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id      INTEGER NOT NULL,
    input   TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT;

-- What the user answered with "always", by project root.
CREATE TABLE saved_rules (
    project TEXT NOT NULL,
    rule    TEXT NOT NULL,
    PRIMARY KEY (project, rule)
) STRICT, WITHOUT ROWID;
