-- `events` is the truth. `messages`, `parts`, `queue` and the columns of `sessions` from `title`
-- on are its projection, written in the same transaction.

CREATE TABLE sessions (
    key            INTEGER PRIMARY KEY AUTOINCREMENT,
    id             TEXT NOT NULL UNIQUE,
    -- Raised by every claim; a write under an older one is refused.
    generation     INTEGER NOT NULL DEFAULT 0,
    -- The highest version among its events.
    version        INTEGER NOT NULL,
    directory      TEXT NOT NULL,
    -- The session that runs this one as a subagent.
    parent         TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    created        INTEGER NOT NULL,
    title          TEXT NOT NULL DEFAULT '',
    renamed        INTEGER NOT NULL DEFAULT 0,
    updated        INTEGER NOT NULL,
    seq            INTEGER NOT NULL DEFAULT 0,
    cost           REAL,
    context_tokens INTEGER NOT NULL DEFAULT 0,
    open_turn      INTEGER
) STRICT;

CREATE INDEX sessions_by_directory ON sessions (directory, updated);
CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;

CREATE TABLE events (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    seq     INTEGER NOT NULL,
    at      INTEGER NOT NULL,
    version INTEGER NOT NULL,
    -- Set on the few kinds of change that are looked up by kind.
    mark    TEXT,
    change  TEXT NOT NULL,
    PRIMARY KEY (session, seq)
) STRICT;

CREATE INDEX events_by_mark ON events (session, mark, seq) WHERE mark IS NOT NULL;

CREATE TABLE messages (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id      INTEGER NOT NULL,
    turn    INTEGER NOT NULL,
    created INTEGER NOT NULL,
    role    TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT, WITHOUT ROWID;

-- A part points at its events, so that its text is stored once.
CREATE TABLE parts (
    session  INTEGER NOT NULL,
    message  INTEGER NOT NULL,
    position INTEGER NOT NULL,
    -- The event that holds the part.
    seq      INTEGER NOT NULL,
    -- For a call: the event that last moved it on, and whether that ended it.
    advanced INTEGER,
    ended    INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (session, message, position),
    FOREIGN KEY (session, message) REFERENCES messages ON DELETE CASCADE
) STRICT, WITHOUT ROWID;

-- A part as far as it had streamed when it was last saved. Its next event removes the row.
CREATE TABLE partials (
    session  INTEGER NOT NULL,
    message  INTEGER NOT NULL,
    position INTEGER NOT NULL,
    part     TEXT NOT NULL,
    PRIMARY KEY (session, message, position),
    FOREIGN KEY (session, message, position) REFERENCES parts ON DELETE CASCADE
) STRICT;

CREATE TABLE queue (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id      INTEGER NOT NULL,
    input   TEXT NOT NULL,
    PRIMARY KEY (session, id)
) STRICT;

-- What was spent. It outlives its session, so that the sums by model and by day stay true.
CREATE TABLE usage (
    session     INTEGER NOT NULL,
    model       TEXT NOT NULL,
    day         TEXT NOT NULL,
    requests    INTEGER NOT NULL,
    -- REAL, since a server may report any number and a sum of integers can overflow.
    input       REAL NOT NULL,
    cache_read  REAL NOT NULL,
    cache_write REAL NOT NULL,
    output      REAL NOT NULL,
    cost        REAL,
    PRIMARY KEY (session, model, day)
) STRICT, WITHOUT ROWID;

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
