//! Spells drawing operations as escape sequences, leaving out moves and styles already in force.

use std::fmt::{self, Write};
use std::ops::Range;

use ratatui::buffer::Cell;
use ratatui::layout::Position;
use ratatui::style::{Color, Modifier};

const MODIFIERS: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

const SHOWS_ON_SPACE: Modifier =
    Modifier::REVERSED.union(Modifier::UNDERLINED).union(Modifier::CROSSED_OUT);

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Pen {
    fg: Color,
    bg: Color,
    modifier: Modifier,
}

impl Pen {
    /// What of a cell's style can be seen: a space has no colour or weight of its own.
    pub fn of(cell: &Cell) -> Self {
        if cell.symbol() == " " && !cell.modifier.intersects(SHOWS_ON_SPACE) {
            return Self { bg: cell.bg, ..Self::default() };
        }
        Self { fg: cell.fg, bg: cell.bg, modifier: cell.modifier }
    }

    /// Whether a space looks the same in both pens.
    fn spaces_like(self, other: Self) -> bool {
        self.bg == other.bg && !(self.modifier | other.modifier).intersects(SHOWS_ON_SPACE)
    }
}

#[derive(Default)]
pub struct Writer {
    pub out: String,
    pen: Pen,
    /// `None` where terminals may disagree on where the cursor is.
    at: Option<Position>,
}

impl Writer {
    pub fn csi(&mut self, rest: impl fmt::Display) {
        // Writing to a string cannot fail.
        let _ = write!(self.out, "\x1b[{rest}");
    }

    pub fn move_to(&mut self, to: Position) {
        let (row, column) = (u32::from(to.y) + 1, u32::from(to.x) + 1);
        match self.at.replace(to) {
            Some(at) if at == to => {}
            Some(at) if at.y == to.y => self.csi(format_args!("{column}G")),
            _ if column == 1 => self.csi(format_args!("{row}H")),
            _ => self.csi(format_args!("{row};{column}H")),
        }
    }

    pub fn forget_position(&mut self) {
        self.at = None;
    }

    pub fn print(&mut self, symbol: &str, width: u16, pen: Pen) {
        if symbol != " " || !self.pen.spaces_like(pen) {
            self.set_pen(pen);
        }
        self.out.push_str(symbol);
        if let Some(at) = &mut self.at {
            at.x += width;
        }
    }

    pub fn erase_cells(&mut self, count: u16, pen: Pen) {
        self.set_pen(pen);
        self.csi(format_args!("{count}X"));
    }

    pub fn erase_rest_of_row(&mut self) {
        self.set_pen(Pen::default());
        self.csi('K');
    }

    pub fn erase_screen(&mut self) {
        self.pen = Pen::default();
        self.csi("m\x1b[2J");
    }

    /// Moves `rows` up, or down if `up` is negative, by deleting or inserting lines, which more
    /// terminals can do than scroll.
    pub fn scroll(&mut self, rows: Range<usize>, up: isize) {
        self.set_pen(Pen::default());
        let (top, count) = (rows.start + 1, up.unsigned_abs());
        let operation = if up > 0 { 'M' } else { 'L' };
        self.csi(format_args!("{top};{}r\x1b[{top}H\x1b[{count}{operation}\x1b[r", rows.end));
        self.forget_position();
    }

    fn set_pen(&mut self, pen: Pen) {
        let mut from = std::mem::replace(&mut self.pen, pen);
        if pen == from {
            return;
        }
        self.out.push_str("\x1b[");
        if pen == Pen::default() || !pen.modifier.contains(from.modifier) {
            self.out.push(';');
            from = Pen::default();
        }
        for (modifier, code) in MODIFIERS {
            if (pen.modifier - from.modifier).contains(modifier) {
                let _ = write!(self.out, "{code};");
            }
        }
        for (color, before, base) in [(pen.fg, from.fg, 30), (pen.bg, from.bg, 40)] {
            if color != before {
                let _ = write_color(&mut self.out, color, base);
            }
        }
        if !self.out.ends_with(';') {
            // The pens differ only in modifiers that are never drawn.
            return self.out.truncate(self.out.len() - 2);
        }
        self.out.pop();
        self.out.push('m');
    }
}

/// The first sixteen colours go by their short codes, which every terminal knows.
fn write_color(out: &mut String, color: Color, base: u8) -> fmt::Result {
    use Color::*;
    let index = match color {
        Reset => return write!(out, "{};", base + 9),
        Rgb(red, green, blue) => return write!(out, "{};2;{red};{green};{blue};", base + 8),
        Indexed(index) => index,
        named => {
            let dark = [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray];
            let light =
                [DarkGray, LightRed, LightGreen, LightYellow, LightBlue, LightMagenta, LightCyan];
            dark.into_iter().chain(light).take_while(|&other| other != named).count() as u8
        }
    };
    match index {
        0..8 => write!(out, "{};", base + index),
        8..16 => write!(out, "{};", base + 52 + index),
        _ => write!(out, "{};5;{index};", base + 8),
    }
}
