//! Works out what to write to turn the last frame into the next. Does no I/O.
//!
//! This is the last guard: whatever a cell holds, no control character gets from it to the terminal.

use std::ops::Range;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::Position;

use super::scroll::{self, Digest, Scroll};
use super::writer::{Pen, Writer};
use crate::text::display;

const BEGIN_UPDATE: &str = "\x1b[?2026h";
const END_UPDATE: &str = "\x1b[?2026l";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cursor {
    pub position: Position,
    pub shape: CursorShape,
}

/// The values are those of the sequence that sets a steady cursor.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum CursorShape {
    Block = 2,
    Underline = 4,
    Bar = 6,
}

/// What the terminal shows. A new one assumes nothing about that.
#[derive(Default)]
pub struct Screen {
    shown: Buffer,
    /// One for each row of `shown`.
    digests: Vec<Digest>,
    writer: Writer,
    cursor_visible: Option<bool>,
    cursor_shape: Option<CursorShape>,
}

impl Screen {
    #[cfg(test)]
    pub fn update(&mut self, frame: &Buffer, cursor: Option<Cursor>) -> &str {
        self.update_rows(frame, 0..frame.area.height, cursor)
    }

    /// One synchronized update, or nothing if nothing changed. Only `rows` may have.
    pub fn update_rows(
        &mut self,
        frame: &Buffer,
        mut rows: Range<u16>,
        cursor: Option<Cursor>,
    ) -> &str {
        self.writer.out.replace_range(.., BEGIN_UPDATE);
        if frame.area.is_empty() {
            return "";
        }
        if frame.area != self.shown.area {
            self.clear(frame);
            rows = 0..frame.area.height;
        }
        self.draw(frame, rows);
        if let Some(Cursor { position, shape }) = cursor {
            self.writer.move_to(position);
            if self.cursor_shape.replace(shape) != Some(shape) {
                self.writer.csi(format_args!("{} q", shape as u8));
            }
        }
        self.show_cursor(cursor.is_some());
        if self.writer.out == BEGIN_UPDATE {
            return "";
        }
        self.writer.out.push_str(END_UPDATE);
        &self.writer.out
    }

    fn clear(&mut self, frame: &Buffer) {
        self.shown = Buffer::empty(frame.area);
        let blank = Digest::of(&self.shown.content[..frame.area.width.into()]);
        self.digests = vec![blank; frame.area.height.into()];
        self.writer.forget_position();
        self.writer.erase_screen();
    }

    fn draw(&mut self, frame: &Buffer, suspect: Range<u16>) {
        let width = usize::from(frame.area.width);
        let rows = || frame.content.chunks(width);
        let pairs = (0..).zip(rows().zip(self.shown.content.chunks(width)));
        let mut changed: Vec<_> =
            pairs.map(|(y, (new, old))| suspect.contains(&y) && !is_same(old, new)).collect();
        let mut digests = self.digests.clone();
        for (y, row) in rows().enumerate().filter(|(y, _)| changed[*y]) {
            digests[y] = Digest::of(row);
        }
        if changed.iter().filter(|changed| **changed).count() > 2 {
            // Without synchronized updates, the cursor would be seen to jump about.
            self.show_cursor(false);
            if let Some(scroll) = scroll::find(&self.digests, &digests) {
                changed[scroll.rows.clone()].fill(true);
                self.scroll(scroll, width);
            }
        }
        self.digests = digests;
        for ((y, new), old) in (0..).zip(rows()).zip(self.shown.content.chunks_mut(width)) {
            if changed[usize::from(y)] && !is_same(old, new) {
                draw_row(&mut self.writer, y, old, new);
                old.clone_from_slice(new);
            }
        }
    }

    fn scroll(&mut self, Scroll { rows, up }: Scroll, width: usize) {
        let cells = &mut self.shown.content[rows.start * width..rows.end * width];
        let moved = up.unsigned_abs() * width;
        if up > 0 {
            cells[..moved].fill(Cell::EMPTY);
            cells.rotate_left(moved);
        } else {
            cells.rotate_right(moved);
            cells[..moved].fill(Cell::EMPTY);
        }
        self.writer.scroll(rows, up);
    }

    fn show_cursor(&mut self, visible: bool) {
        if self.cursor_visible.replace(visible) != Some(visible) {
            self.writer.csi(if visible { "?25h" } else { "?25l" });
        }
    }
}

/// As `==`, which would call `memcmp` for every cell of every frame.
fn is_same(old: &[Cell], new: &[Cell]) -> bool {
    old.iter().zip(new).all(|(old, new)| {
        let same_symbol = match (old.symbol().as_bytes(), new.symbol().as_bytes()) {
            ([old], [new]) => old == new,
            (old, new) => old == new,
        };
        same_symbol && (old.fg, old.bg, old.modifier) == (new.fg, new.bg, new.modifier)
    })
}

/// A cell as it is written, with the cells that it covers.
#[derive(Clone, Copy, PartialEq)]
struct Glyph<'c> {
    x: u16,
    symbol: &'c str,
    width: u16,
    pen: Pen,
}

impl Glyph<'_> {
    fn is_blank(&self) -> bool {
        self.symbol == " " && self.pen == Pen::default()
    }

    /// Emoji and clusters, to which terminals give more or fewer cells than Unicode does.
    fn has_disputed_width(&self) -> bool {
        let mut chars = self.symbol.chars();
        match (chars.next(), chars.next()) {
            (_, Some(_)) | (Some('\u{1f000}'..='\u{1ffff}'), _) => true,
            (Some('\u{2300}'..='\u{2bff}' | '\u{4dc0}'..='\u{4dff}'), _) => self.width > 1,
            _ => false,
        }
    }
}

fn glyphs(row: &[Cell]) -> impl Iterator<Item = Glyph<'_>> {
    let mut x = 0;
    std::iter::from_fn(move || {
        let cell = row.get(usize::from(x))?;
        let (symbol, width) = match display::Glyph::at(cell.symbol(), 0, 0) {
            Some(glyph) if glyph.escaped || cell.symbol().starts_with('\t') => ("\u{fffd}", 1),
            Some(glyph) if glyph.width <= row.len() - usize::from(x) => {
                (&cell.symbol()[glyph.source], glyph.width as u16)
            }
            _ => (" ", 1),
        };
        let glyph = Glyph { x, symbol, width, pen: Pen::of(cell) };
        x += width;
        Some(glyph)
    })
}

fn draw_row(writer: &mut Writer, y: u16, old: &[Cell], new: &[Cell]) {
    /// A gap of unchanged cells up to this is cheaper to write again than to jump.
    const SHORT_GAP: usize = 3;
    let row_end = new.len();
    let new: Vec<_> = glyphs(new).collect();
    let inked = new.iter().rposition(|glyph| !glyph.is_blank()).map_or(0, |last| last + 1);
    let mut old = glyphs(old).peekable();
    // Set once a glyph may have covered more cells than it should.
    let mut overrun = false;
    let mut written = None;
    for (index, glyph) in new.iter().enumerate() {
        while old.next_if(|old| old.x < glyph.x).is_some() {}
        if !overrun && old.peek() == Some(glyph) {
            continue;
        }
        let plain = |gap: &[Glyph]| gap.iter().all(|glyph| glyph.symbol.is_ascii());
        let from = written.filter(|&from| index - from <= SHORT_GAP && plain(&new[from..index]));
        if index >= inked {
            writer.move_to(Position::new(glyph.x, y));
            return writer.erase_rest_of_row();
        }
        for glyph in &new[from.unwrap_or(index)..=index] {
            writer.move_to(Position::new(glyph.x, y));
            let disputed = glyph.has_disputed_width();
            if disputed && glyph.width > 1 {
                // In case it covers fewer.
                writer.erase_cells(glyph.width, glyph.pen);
            }
            writer.print(glyph.symbol, glyph.width, glyph.pen);
            if disputed || usize::from(glyph.x + glyph.width) == row_end {
                writer.forget_position();
            }
            overrun |= disputed;
        }
        written = Some(index + 1);
    }
}

#[cfg(test)]
mod tests {
    use ratatui::layout::Rect;
    use ratatui::style::{Color, Modifier, Style};

    use super::*;

    fn frame(width: u16, rows: &[impl AsRef<str>]) -> Buffer {
        let mut frame = Buffer::empty(Rect::new(0, 0, width, rows.len() as u16));
        for (y, row) in (0..).zip(rows) {
            frame.set_string(0, y, row, Style::new());
        }
        frame
    }

    fn terminal(width: u16, height: u16) -> vt100::Parser {
        vt100::Parser::new(height.try_into().unwrap(), width.try_into().unwrap(), 0)
    }

    fn bar(x: u16, y: u16) -> Option<Cursor> {
        Some(Cursor { position: Position::new(x, y), shape: CursorShape::Bar })
    }

    fn inner(update: &str) -> &str {
        update.strip_prefix(BEGIN_UPDATE).unwrap().strip_suffix(END_UPDATE).unwrap()
    }

    #[test]
    fn only_what_changed_is_written() {
        let mut screen = Screen::default();
        screen.update(&frame(20, &["> h", "⠋ 12s"]), bar(3, 0));
        assert_eq!(screen.update(&frame(20, &["> h", "⠋ 12s"]), bar(3, 0)), "");
        assert_eq!(inner(screen.update(&frame(20, &["> hi", "⠋ 12s"]), bar(4, 0))), "i");
        let spun = screen.update(&frame(20, &["> hi", "⠙ 12s"]), bar(4, 0));
        assert_eq!(inner(spun), "\x1b[2H⠙\x1b[1;5H");
    }

    #[test]
    fn rows_that_moved_are_not_written_again() {
        let page = |first: u8| {
            let text = (first..first + 10).map(|n| char::from(b'a' + n).to_string().repeat(30));
            frame(
                40,
                &["top".into()].into_iter().chain(text).chain(["end".into()]).collect::<Vec<_>>(),
            )
        };
        let mut screen = Screen::default();
        screen.update(&page(1), None);
        let up = format!("\x1b[2;11r\x1b[2H\x1b[1M\x1b[r\x1b[11H{}", "l".repeat(30));
        assert_eq!(inner(screen.update(&page(2), None)), up);
        let (a, b) = ("a".repeat(30), "b".repeat(30));
        let down = format!("\x1b[2;11r\x1b[2H\x1b[2L\x1b[r\x1b[2H{a}\x1b[3H{b}");
        assert_eq!(inner(screen.update(&page(0), None)), down);
    }

    #[test]
    fn a_control_character_in_a_cell_is_never_written() {
        let mut frame = frame(4, &[""]);
        for (x, symbol) in (0..).zip(["\x1b]0;x\x07", "\u{9b}", "\u{202e}", "\n"]) {
            frame[(x, 0)].set_symbol(symbol);
        }
        let written = Screen::default().update(&frame, None).to_owned();
        assert_eq!(
            inner(&written),
            "\x1b[m\x1b[2J\x1b[1H\u{fffd}\u{fffd}\u{fffd}\u{fffd}\x1b[?25l"
        );
    }

    /// vt100 draws the family in six cells and the heart in one, where Unicode says two.
    #[test]
    fn text_stays_in_place_where_the_terminal_disagrees_on_a_width() {
        let mut terminal = terminal(20, 1);
        let mut screen = Screen::default();
        for row in ["xxabcdef", "👩‍👩‍👧abcdef", "xxabcdef", "❤️abcdef"] {
            terminal.process(screen.update(&frame(20, &[row]), None).as_bytes());
            assert_eq!(terminal.screen().contents_between(0, 2, 0, 20), "abcdef");
        }
        assert!(!terminal.screen().contents().contains('x'));
    }

    fn scribble(rng: &mut fastrand::Rng, frame: &mut Buffer) {
        let colors = [Color::Reset, Color::Indexed(1), Color::Indexed(12), Color::Rgb(1, 2, 3)];
        let modifiers = [Modifier::empty(), Modifier::BOLD, Modifier::ITALIC, Modifier::REVERSED];
        let words =
            ["word", " ", "      ", "日本語", "é", "e\u{301}", "👍", "│", "longer words here"];
        let style = Style::reset()
            .fg(rng.choice(colors).unwrap())
            .bg(if rng.bool() { Color::Reset } else { rng.choice(colors).unwrap() })
            .add_modifier(rng.choice(modifiers).unwrap());
        let (x, y) = (rng.u16(..frame.area.width), rng.u16(..frame.area.height));
        frame.set_string(x, y, rng.choice(words).unwrap(), style);
    }

    fn assert_shows(terminal: &vt100::Screen, frame: &Buffer) {
        let color = |color| match color {
            vt100::Color::Default => Color::Reset,
            vt100::Color::Idx(index) => Color::Indexed(index),
            vt100::Color::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
        };
        for (y, row) in (0..).zip(frame.content.chunks(frame.area.width.into())) {
            for glyph in glyphs(row) {
                let seen = terminal.cell(y, glyph.x).unwrap();
                let mut cell = Cell::EMPTY;
                cell.set_symbol(if seen.has_contents() { seen.contents() } else { " " });
                cell.set_fg(color(seen.fgcolor())).set_bg(color(seen.bgcolor()));
                cell.modifier.set(Modifier::BOLD, seen.bold());
                cell.modifier.set(Modifier::ITALIC, seen.italic());
                cell.modifier.set(Modifier::REVERSED, seen.inverse());
                let at = (glyph.x, y);
                assert_eq!((cell.symbol(), Pen::of(&cell)), (glyph.symbol, glyph.pen), "at {at:?}");
            }
        }
    }

    #[test]
    fn a_terminal_shows_each_of_any_series_of_frames() {
        let mut scrolls = 0;
        for seed in 0..60 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (width, height) = (rng.u16(2..40), rng.u16(2..14));
            let mut terminal = terminal(width, height);
            terminal.process(b"\x1b[31mleft over");
            let mut screen = Screen::default();
            let mut frame = Buffer::empty(Rect::new(0, 0, width, height));
            for _ in 0..30 {
                let rows = rng.usize(..2) * usize::from(width)..;
                let cells = &mut frame.content[rows];
                let by = rng.usize(..=cells.len() / usize::from(width)) * usize::from(width);
                cells.rotate_left(by);
                (0..rng.usize(..8)).for_each(|_| scribble(&mut rng, &mut frame));
                let cursor = bar(rng.u16(..width), rng.u16(..height)).filter(|_| rng.bool());
                let update = screen.update(&frame, cursor);
                scrolls += update.matches("\x1b[r").count();
                terminal.process(update.as_bytes());
                assert_shows(terminal.screen(), &frame);
                assert_eq!(terminal.screen().hide_cursor(), cursor.is_none());
                if let Some(Cursor { position, .. }) = cursor {
                    assert_eq!(terminal.screen().cursor_position(), (position.y, position.x));
                }
            }
        }
        assert!(scrolls > 100, "only {scrolls} frames scrolled");
    }
}
