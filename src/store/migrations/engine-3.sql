-- The socket of the engine that made the latest claim.
ALTER TABLE sessions ADD COLUMN owner TEXT;

-- Why a session needs the user. It is no part of the log.
CREATE TABLE inbox (
    session INTEGER PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    need    TEXT NOT NULL,
    text    TEXT NOT NULL,
    at      INTEGER NOT NULL
) STRICT;
