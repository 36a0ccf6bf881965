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

CREATE TABLE bookmarks (
    session INTEGER NOT NULL,
    message INTEGER NOT NULL,
    name    TEXT NOT NULL,
    excerpt TEXT NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (session, message),
    FOREIGN KEY (session, message) REFERENCES messages ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- The words of each message, under the rowid `session << 32 | id`.
CREATE VIRTUAL TABLE search USING fts5 (text, content = '', contentless_delete = 1);

-- The first message of each session that `search` may lack.
CREATE TABLE search_progress (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    next    INTEGER NOT NULL
) STRICT;

CREATE TRIGGER unindex AFTER DELETE ON messages BEGIN
    DELETE FROM search WHERE rowid = old.session << 32 | old.id;
END;
