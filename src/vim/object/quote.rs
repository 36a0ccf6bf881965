//! Text between quotes, within one line.

use super::Cover::{self, Around};
use crate::text::Pos;
use crate::vim::command::{Call, Outcome, Span, Stop, require};
use crate::vim::motion::bracket::is_escaped;
use crate::vim::{Editor, Reach};

struct Quotes<'l> {
    line: &'l [u8],
    quote: u8,
}

impl Quotes<'_> {
    fn is_at(&self, col: usize) -> bool {
        self.line.get(col) == Some(&self.quote)
    }

    fn is_before(&self, col: usize) -> bool {
        col > 0 && self.is_at(col - 1)
    }

    fn next(&self, from: usize) -> Option<usize> {
        (from..self.line.len()).find(|col| self.is_at(*col))
    }

    fn previous(&self, before: usize) -> Option<usize> {
        (0..before).rfind(|col| self.is_at(*col))
    }

    fn closing(&self, open: usize) -> Option<usize> {
        (open + 1..self.line.len()).find(|col| self.is_at(*col) && !is_escaped(self.line, *col))
    }

    fn opening(&self, before: usize) -> Option<usize> {
        (0..before).rfind(|col| self.is_at(*col) && !is_escaped(self.line, *col))
    }

    /// The string around a cursor that is on no quote, or else the next one.
    fn near(&self, col: usize) -> Option<(usize, usize)> {
        let open = self.opening(col).or_else(|| self.next(0))?;
        Some((open, self.closing(open)?))
    }

    /// The string that holds `col`, pairing quotes from the start of the line.
    fn holding(&self, col: usize) -> Option<(usize, usize)> {
        let string_from = |from| self.next(from).and_then(|open| Some((open, self.closing(open)?)));
        let mut strings =
            std::iter::successors(string_from(0), |(_, close)| string_from(close + 1));
        strings.find(|(_, close)| *close >= col).filter(|(open, _)| *open <= col)
    }

    /// The string that a selection grows to, when its moving end is at `col`.
    fn beyond(&self, col: usize, forward: bool) -> Option<(usize, usize)> {
        match (self.is_at(col), forward) {
            (true, true) => {
                let open = self.next(col + 1)?;
                Some(self.closing(open).map_or((col, open), |close| (open, close)))
            }
            (true, false) => {
                let close = self.previous(col)?;
                Some(self.opening(close).map_or((close, col), |open| (open, close)))
            }
            (false, true) => self.holding(self.next(col)?),
            (false, false) => self.holding(self.previous(col).unwrap_or(0)),
        }
    }

    /// The bytes of a string with the blanks after it, or else with those before it.
    fn with_blanks(&self, open: usize, close: usize) -> (usize, usize) {
        let blank = |byte: &&u8| matches!(byte, b' ' | b'\t');
        match self.line[close + 1..].iter().take_while(blank).count() {
            0 => (open - self.line[..open].iter().rev().take_while(blank).count(), close + 1),
            after => (open, close + 1 + after),
        }
    }
}

pub fn select(editor: &mut Editor, call: &Call, quote: u8, cover: Cover) -> Outcome<Span> {
    let (text, cursor, line) = (&editor.buffer.text, editor.buffer.cursor, editor.buffer.line());
    let quotes = Quotes { line: line.as_bytes(), quote };
    let anchor = editor.anchor_to_extend();
    require(anchor.is_none_or(|anchor| anchor.line == cursor.line))?;
    let string = match anchor {
        Some(anchor) => quotes.beyond(cursor.col, anchor < cursor),
        None if quotes.is_at(cursor.col) => quotes.holding(cursor.col),
        None => quotes.near(cursor.col),
    };
    let (open, close) = string.ok_or(Stop::Failed)?;

    let selected = anchor.map(|anchor| anchor.min(cursor).col..text.next(anchor.max(cursor)).col);
    let fills_string =
        selected.as_ref().is_some_and(|it| quotes.is_before(it.start) && quotes.is_at(it.end));
    let (start, end) = match cover {
        Around => quotes.with_blanks(open, close),
        _ if call.times() > 1 || fills_string => (open, close + 1),
        _ => (open + 1, close),
    };
    let at = |col| text.clamp(Pos { col, ..cursor });
    let (first, last) = (at(start), text.previous(at(end)));
    let Some((anchor, selected)) = anchor.zip(selected) else {
        return Ok(match editor.buffer.visual {
            Some(_) => Span { from: first, to: last, reach: Reach::Inclusive },
            None => Span { from: first, to: at(end), reach: Reach::Exclusive },
        });
    };
    // The anchor stays if it already belongs to another string.
    let (beside_quote, near, far) = match anchor < cursor {
        true => (quotes.is_before(anchor.col), first, last),
        false => (quotes.is_at(anchor.col + 1), last, first),
    };
    let stays = line.as_bytes()[selected].contains(&quote) || (beside_quote && !fills_string);
    Ok(Span { from: if stays { anchor } else { near }, to: far, reach: Reach::Inclusive })
}
