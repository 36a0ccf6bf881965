-- A fork's log, up to and with `base`, is that of `origin`, which holds the rows.
ALTER TABLE sessions ADD COLUMN origin INTEGER REFERENCES sessions;
ALTER TABLE sessions ADD COLUMN base INTEGER NOT NULL DEFAULT 0;
-- More of the projection, as JSON.
ALTER TABLE sessions ADD COLUMN fork TEXT;
ALTER TABLE sessions ADD COLUMN staged TEXT;
-- The session whose side panel shows this one, which is then in no list. Not of the projection.
ALTER TABLE sessions ADD COLUMN beside TEXT REFERENCES sessions (id) ON DELETE SET NULL;

CREATE INDEX sessions_by_origin ON sessions (origin) WHERE origin IS NOT NULL;
CREATE INDEX sessions_by_beside ON sessions (beside) WHERE beside IS NOT NULL;
CREATE INDEX messages_by_turn ON messages (session, id, created) WHERE id = turn;

-- A fork may bookmark a message whose row is another session's.
ALTER TABLE bookmarks RENAME TO old_bookmarks;

CREATE TABLE bookmarks (
    session INTEGER NOT NULL REFERENCES sessions ON DELETE CASCADE,
    message INTEGER NOT NULL,
    name    TEXT NOT NULL,
    excerpt TEXT NOT NULL,
    created INTEGER NOT NULL,
    PRIMARY KEY (session, message)
) STRICT, WITHOUT ROWID;

INSERT INTO bookmarks SELECT * FROM old_bookmarks;
DROP TABLE old_bookmarks;

CREATE TRIGGER unbookmark AFTER DELETE ON messages BEGIN
    DELETE FROM bookmarks WHERE session = old.session AND message = old.id;
END;
