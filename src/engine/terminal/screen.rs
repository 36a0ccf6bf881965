//! The emulator: a program's bytes in, and out the rows that have changed since they were last told.

use std::collections::VecDeque;
use std::mem;

use vt100::capture::{BasicFormattedCaptureState, RowContents};
use vt100::{Callbacks, Cell, Color, Parser};

use crate::protocol::{TERMINAL_HISTORY, TerminalSize, TerminalState, TerminalUpdate};

pub(super) struct Screen {
    parser: Parser<Overflow>,
    /// What clients have been told.
    history: VecDeque<String>,
    rows: Vec<String>,
    state: TerminalState,
}

/// What the program has caused that is not on the screen.
#[derive(Default)]
struct Overflow {
    scrolled: VecDeque<String>,
    answers: String,
}

impl Screen {
    pub fn new(size: TerminalSize) -> Self {
        let parser = Parser::new_with_callbacks(size.rows, size.columns, 0, Overflow::default());
        let (history, rows, state) = Default::default();
        let mut screen = Self { parser, history, rows, state };
        screen.update();
        screen
    }

    /// Gives the answers to what the program has asked.
    pub fn process(&mut self, bytes: &[u8]) -> String {
        self.parser.process(bytes);
        mem::take(&mut self.parser.callbacks_mut().answers)
    }

    pub fn resize(&mut self, size: TerminalSize) {
        // Or else it would grow at the top, by blank rows in place of those that are kept here.
        self.parser.screen_mut().clear_scrollback();
        self.parser.set_size(size.rows, size.columns);
    }

    /// `None` if nothing has changed.
    pub fn update(&mut self) -> Option<TerminalUpdate> {
        let scrolled = Vec::from(mem::take(&mut self.parser.callbacks_mut().scrolled));
        let screen = self.parser.screen();
        let state = TerminalState {
            height: screen.size().0.get(),
            cursor: screen.cursor_position(),
            hides_cursor: screen.hide_cursor(),
            application_cursor: screen.application_cursor(),
            bracketed_paste: screen.bracketed_paste(),
        };
        let all = (0..state.height).map(|at| (at, row(screen, at)));
        let rows: Vec<_> =
            all.filter(|(at, row)| self.rows.get(usize::from(*at)) != Some(row)).collect();
        let is_news = !scrolled.is_empty() || !rows.is_empty() || state != self.state;
        let update = TerminalUpdate { scrolled, rows, state };
        update.apply(&mut self.rows);
        update.scrolled.iter().for_each(|row| keep(&mut self.history, row.clone()));
        self.state = update.state.clone();
        is_news.then_some(update)
    }

    /// The sum of the updates so far.
    pub fn whole(&self) -> TerminalUpdate {
        let rows = (0..).zip(self.rows.iter().cloned()).collect();
        TerminalUpdate { scrolled: self.history.clone().into(), rows, state: self.state.clone() }
    }
}

impl Callbacks for Overflow {
    fn on_scroll(&mut self, contents: RowContents<'_>, alternate_screen: bool) {
        if !alternate_screen {
            let mut row = String::new();
            let _ =
                contents.write_formatted_basic(&mut row, &mut BasicFormattedCaptureState::new());
            keep(&mut self.scrolled, row);
        }
    }

    /// Shells wait for the answers to these.
    fn unhandled_csi(
        &mut self,
        screen: &mut vt100::Screen,
        private: Option<u8>,
        _: Option<u8>,
        params: &[&[u16]],
        last: char,
    ) {
        let (row, column) = screen.cursor_position();
        match (private, params, last) {
            (None, [[5]], 'n') => self.answers += "\x1b[0n",
            (None, [[6]], 'n') => self.answers += &format!("\x1b[{};{}R", row + 1, column + 1),
            (None, [] | [[0]], 'c') => self.answers += "\x1b[?62;22c",
            _ => {}
        }
    }
}

fn keep(history: &mut VecDeque<String>, row: String) {
    history.push_back(row);
    history.drain(..history.len().saturating_sub(TERMINAL_HISTORY));
}

/// Without the blanks at its end.
fn row(screen: &vt100::Screen, at: u16) -> String {
    let cells = (0..screen.size().1.get()).filter_map(|column| screen.cell(at, column));
    let (mut row, mut end, mut current) = (String::new(), 0, String::new());
    for cell in cells.filter(|cell| !cell.is_wide_continuation()) {
        let own = rendition(cell);
        if own != current {
            row += &format!("\x1b[0{own}m");
            current = own;
        }
        row += if cell.has_contents() { cell.contents() } else { " " };
        if !row.ends_with(' ') || cell.inverse() || cell.bgcolor() != Color::Default {
            end = row.len();
        }
    }
    row.truncate(end);
    row
}

/// The parameters of an SGR sequence, each after a `;`.
fn rendition(cell: &Cell) -> String {
    let marks = [
        (cell.bold(), ";1"),
        (cell.dim(), ";2"),
        (cell.italic(), ";3"),
        (cell.underline(), ";4"),
        (cell.inverse(), ";7"),
    ];
    let color = |color, layer| match color {
        Color::Default => String::new(),
        Color::Idx(index) => format!(";{layer};5;{index}"),
        Color::Rgb(red, green, blue) => format!(";{layer};2;{red};{green};{blue}"),
    };
    let marks: String =
        marks.into_iter().filter(|(is_on, _)| *is_on).map(|(_, mark)| mark).collect();
    marks + &color(cell.fgcolor(), 38) + &color(cell.bgcolor(), 48)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn size(rows: u16, columns: u16) -> TerminalSize {
        TerminalSize { rows: rows.try_into().unwrap(), columns: columns.try_into().unwrap() }
    }

    #[test]
    fn rows_scroll_into_the_history_with_their_colours_and_questions_are_answered() {
        let mut screen = Screen::new(size(2, 10));
        assert_eq!(
            screen.process("one\r\ntwo\r\n\x1b[1;31m日\x1b[m x  \x1b[6n".as_bytes()),
            "\x1b[2;7R"
        );
        let update = screen.update().unwrap();
        assert_eq!(update.scrolled, ["one"]);
        assert_eq!(update.rows, [(0, "two".into()), (1, "\x1b[0;1;38;5;1m日\x1b[0m x".into())]);
        assert_eq!(screen.update(), None);

        screen.resize(size(3, 10));
        assert_eq!(screen.update().unwrap().rows, [(2, String::new())]);
        screen.process(b"\x1b[?1049ha\r\nb\r\nc\r\nd\x1b[?1049l");
        assert_eq!(screen.update(), None);
    }

    #[test]
    fn whatever_a_program_writes_its_updates_add_up_to_the_whole() {
        const PIECES: &[&str] = &[
            "word ",
            "日本",
            "\r\n",
            "\n\n\n",
            "\x1b[41m",
            "\x1b[m",
            "\x1b[2J",
            "\x1b[H",
            "\x1b[99;99H",
            "\x1b[2;3r",
            "\x1b[?1049h",
            "\x1b[?1049l",
            "\x1b[3L",
            "\x1b[2P",
            "\x1b[4@",
            "\x1b7",
            "\x1b8",
            "\x1bM",
            "\u{301}",
            "\t",
            "\x08",
            "\x1b[K",
            "\x1b[",
        ];
        let mut random = fastrand::Rng::with_seed(8);
        let mut screen = Screen::new(size(4, 8));
        let (mut history, mut rows) = (Vec::new(), vec![String::new(); 4]);
        for _ in 0..20_000 {
            match random.u8(..20) {
                0 => screen.resize(super::super::fitted(size(random.u16(1..6), random.u16(1..10)))),
                1..4 => screen.update().into_iter().for_each(|update| {
                    update.apply(&mut rows);
                    history.extend(update.scrolled);
                }),
                _ => drop(screen.process(PIECES[random.usize(..PIECES.len())].as_bytes())),
            }
        }
        let (whole, mut afresh) = (screen.whole(), Vec::new());
        whole.apply(&mut afresh);
        assert_eq!((afresh, whole.scrolled), (rows, history));
    }
}
