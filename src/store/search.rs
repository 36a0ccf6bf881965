//! The full-text index of all messages.
//!
//! It is brought up to date when somebody searches, so a turn pays nothing for it. It holds words
//! but no text, and can always be made again from the messages. A message is indexed once, under the
//! session that holds its row, however many forks share it.

use std::collections::hash_map::{Entry, HashMap};
use std::path::Path;

use rusqlite::params;
use unicode_width::UnicodeWidthChar;

use super::bookmarks::found;
use super::span::Span;
use super::{Result, Store};
use crate::protocol::{Found, MessageId, PageAt, SessionId};

/// Messages indexed in one transaction.
const BATCH: usize = 200;
/// How much of each text is indexed.
const INDEXED_BYTES: usize = 256 * 1024;

impl Store {
    /// The sessions with messages that the index may lack, each with the first of those.
    pub fn unindexed(&self) -> Result<Vec<(SessionId, MessageId)>> {
        let sql =
            "SELECT id, coalesce(next, 0) FROM sessions LEFT JOIN search_progress ON session = key
                   WHERE coalesce(next, 0) <= seq AND parent IS NULL";
        Ok(self.query(sql, [], |row| Ok((SessionId(row.get(0)?), MessageId(row.get(1)?))))?)
    }

    /// Indexes some messages, and says where to go on if there are more.
    pub fn index(&self, session: &SessionId, from: MessageId) -> Result<Option<MessageId>> {
        let moment = self.moment()?;
        let head = self.readable(session)?;
        let mut messages =
            self.page_of(&Span::held_by(head.key), PageAt::From(from), BATCH)?.messages;
        drop(moment);
        messages.retain(|message| message.id >= from);
        let more = messages.get(BATCH - 1).map(|last| MessageId(last.id.0 + 1));
        let transaction = self.begin_write()?;
        for message in &messages {
            let texts =
                message.texts().map(|it| spaced(&it[..it.floor_char_boundary(INDEXED_BYTES)]));
            self.execute(
                "REPLACE INTO search (rowid, text)
                 SELECT session << 32 | id, ? FROM messages WHERE session = ? AND id = ?",
                params![texts.collect::<Vec<_>>().join("\n"), head.key, message.id.0],
            )?;
        }
        // The messages of an open turn may still grow, so they are indexed again next time.
        let next = more.map_or(head.seq.0 + 1, |next| next.0);
        let next = head.info.open_turn.map_or(next, |turn| next.min(turn.0));
        self.execute(
            "REPLACE INTO search_progress SELECT key, ? FROM sessions WHERE key = ?",
            [next, head.key],
        )?;
        transaction.commit()?;
        Ok(more)
    }

    /// The indexed messages that hold all of `words`, without their excerpts. One that is in
    /// no listed session's conversation, such as an undone one, is left out.
    pub fn search(&self, words: &[&str], first: &Path, limit: usize) -> Result<Vec<Found>> {
        // In quotes, no word is an operator.
        let quoted = |word: &&str| format!("\"{}\"", spaced(word).replace(['"', '\0'], " "));
        let query = words.iter().map(quoted).collect::<Vec<_>>().join(" ") + "*";
        let sql = "SELECT id, title, directory, search.rowid & 0xffffffff, '', ''
                   FROM search JOIN sessions ON key = search.rowid >> 32 WHERE search MATCH ?
                   ORDER BY directory = ? DESC, updated DESC, search.rowid DESC";
        let _moment = self.moment()?;
        let mut statement = self.connection.prepare_cached(sql)?;
        let (mut results, mut readers) = (Vec::new(), HashMap::new());
        for hit in statement.query_map(params![query, first.to_string_lossy()], found)? {
            let hit = hit?;
            let (key, readers) = match readers.entry(hit.session.clone()) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let key = self.head(&hit.session)?.key;
                    new.insert((key, self.readers(key)?))
                }
            };
            let reader = readers.iter().find(|it| it.line.owner(hit.message.0) == Some(*key));
            results.extend(reader.map(|it| Found {
                session: it.id.clone(),
                title: it.title.clone(),
                ..hit
            }));
            if results.len() >= limit {
                break;
            }
        }
        Ok(results)
    }

    /// The listed sessions that may show the messages that one holds: itself, and then its forks.
    fn readers(&self, key: i64) -> rusqlite::Result<Vec<Reader>> {
        let sql = "WITH RECURSIVE family (key) AS (
                       VALUES (?) UNION SELECT sessions.key FROM sessions, family WHERE origin = family.key)
                   SELECT key, id, title FROM family JOIN sessions USING (key)
                   WHERE beside IS NULL ORDER BY base, key";
        self.query(sql, [key], |row| {
            Ok(Reader {
                line: self.line(row.get(0)?)?,
                id: SessionId(row.get(1)?),
                title: row.get(2)?,
            })
        })
    }
}

struct Reader {
    id: SessionId,
    title: String,
    line: Span,
}

/// Scripts with wide characters put no blanks between words, so each character counts as one.
fn spaced(text: &str) -> String {
    let mut spaced = String::with_capacity(text.len());
    for c in text.chars() {
        match c.width() {
            Some(2) => spaced.extend([' ', c, ' ']),
            _ => spaced.push(c),
        }
    }
    spaced
}
