//! Which rows make up a session, given that a fork borrows some and a moved head skips some.
//!
//! A session's *log* is its origin's up to the fork, and then its own. Its *line* is the part of
//! the log that the conversation consists of now. Both rise in `seq`, so each is a few stretches.

use std::ops::RangeInclusive;

use rusqlite::Row;

use super::{Mark, Store};

pub(super) const END: i64 = i64::MAX;

/// Newest first, and apart.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(super) struct Span(Vec<Stretch>);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Stretch {
    /// The key of the session whose rows hold it.
    owner: i64,
    first: i64,
    last: i64,
}

#[derive(Clone, Copy)]
pub(super) enum Order {
    Oldest,
    Newest,
}

/// A table to read a [`Span`] from.
#[derive(Clone, Copy)]
pub(super) enum Table {
    Events,
    Marked(Mark),
    Messages,
    /// The messages that start a turn.
    Turns,
}

impl Span {
    /// The rows of one session, whatever they are part of.
    pub fn held_by(owner: i64) -> Self {
        Self(vec![Stretch { owner, first: 0, last: END }])
    }

    pub fn within(&self, range: RangeInclusive<i64>) -> Self {
        let clip = |it: &Stretch| Stretch {
            first: it.first.max(*range.start()),
            last: it.last.min(*range.end()),
            ..*it
        };
        Self(self.0.iter().map(clip).filter(|it| it.first <= it.last).collect())
    }

    pub fn owner(&self, seq: i64) -> Option<i64> {
        self.0.iter().find(|it| (it.first..=it.last).contains(&seq)).map(|it| it.owner)
    }

    pub fn owners(&self) -> impl Iterator<Item = i64> {
        self.0.iter().map(|it| it.owner)
    }

    /// The first `seq` that only one of two lines of a log has.
    pub fn parting(&self, other: &Self) -> i64 {
        let ends =
            self.0.iter().chain(&other.0).flat_map(|it| [it.first, it.last.saturating_add(1)]);
        ends.filter(|seq| self.owner(*seq) != other.owner(*seq)).min().unwrap_or(END)
    }
}

impl Store {
    pub(super) fn log(&self, key: i64) -> rusqlite::Result<Span> {
        let (mut log, mut next, mut last) = (Span::default(), Some(key), END);
        while let Some(owner) = next {
            let sql = "SELECT origin, base FROM sessions WHERE key = ?";
            let row = self.query(sql, [owner], |row| Ok((row.get(0)?, row.get(1)?)))?.pop();
            let (origin, base): (Option<i64>, i64) = row.unwrap_or_default();
            log.0.push(Stretch { owner, first: base + 1, last });
            (next, last) = (origin, base);
        }
        Ok(log)
    }

    pub(super) fn line(&self, key: i64) -> rusqlite::Result<Span> {
        self.line_at(&self.log(key)?, END)
    }

    /// The line as it was once the change `through` had been made.
    pub(super) fn line_at(&self, log: &Span, mut through: i64) -> rusqlite::Result<Span> {
        let mut line = Span::default();
        loop {
            let moved = self.select(Table::Marked(Mark::Move), "seq, change ->> 'resumes'");
            let read = |row: &Row| Ok((row.get(0)?, row.get::<_, i64>(1)?));
            let moved = moved.first(&log.within(0..=through), Order::Newest, read)?;
            line.0.extend(log.within(moved.map_or(0, |(seq, _)| seq)..=through).0);
            match moved {
                Some((seq, resumes)) => through = resumes.min(seq - 1),
                None => return Ok(line),
            }
        }
    }

    pub(super) fn select<'s>(&'s self, table: Table, columns: &'s str) -> Select<'s> {
        Select { store: self, table, columns, condition: "TRUE" }
    }
}

/// A query that is run on each stretch of a [`Span`].
pub(super) struct Select<'s> {
    store: &'s Store,
    table: Table,
    columns: &'s str,
    condition: &'s str,
}

impl<'s> Select<'s> {
    pub fn only(self, condition: &'s str) -> Self {
        Self { condition, ..self }
    }

    /// Oldest first.
    pub fn all<T>(
        &self,
        span: &Span,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        self.take(span, Order::Oldest, usize::MAX, read)
    }

    pub fn first<T>(
        &self,
        span: &Span,
        order: Order,
        read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Option<T>> {
        Ok(self.take(span, order, 1, read)?.pop())
    }

    pub fn take<T>(
        &self,
        span: &Span,
        order: Order,
        limit: usize,
        mut read: impl FnMut(&Row) -> rusqlite::Result<T>,
    ) -> rusqlite::Result<Vec<T>> {
        let Self { store, columns, condition, .. } = *self;
        let (table, position, kind) = match self.table {
            Table::Events => ("events", "seq", String::new()),
            Table::Marked(mark) => {
                ("events INDEXED BY events_by_mark", "seq", format!("AND mark = '{}'", mark.name()))
            }
            Table::Messages => ("messages", "id", String::new()),
            Table::Turns => ("messages INDEXED BY messages_by_turn", "id", "AND id = turn".into()),
        };
        let (mut stretches, mut direction) = (span.0.clone(), "DESC");
        if let Order::Oldest = order {
            stretches.reverse();
            direction = "ASC";
        }
        let sql = format!(
            "SELECT {columns} FROM {table}
             WHERE session = ? {kind} AND {position} BETWEEN ? AND ? AND ({condition})
             ORDER BY {position} {direction} LIMIT ?"
        );
        let mut rows = Vec::new();
        for Stretch { owner, first, last } in stretches {
            let left = i64::try_from(limit - rows.len()).unwrap_or(END);
            if left == 0 {
                break;
            }
            rows.extend(store.query(&sql, [owner, first, last, left], &mut read)?);
        }
        Ok(rows)
    }
}

/// Reads a row that is one number.
pub(super) fn number(row: &Row) -> rusqlite::Result<i64> {
    row.get(0)
}
