//! Puts text into the cells of a frame. All of it goes through [`display`], whoever wrote it.

use std::ops::Range;

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Margin, Position, Rect};
use ratatui::style::Style;

use crate::syntax::Highlighter;
use crate::text::layout::{self, Body, Breaks, Line, Run, Span};
use crate::text::{Look, Token, display};
use crate::theme::Theme;

/// The most of a label that [`Label::wrapped`] lays out.
const WRAPPED_BYTES: usize = 4096;
const GIST_BYTES: usize = 1024;

/// One row of text in several looks.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Label(Vec<(String, Look)>);

impl Label {
    pub fn new(text: impl Into<String>, look: impl Into<Look>) -> Self {
        Self::default().then(text, look)
    }

    pub fn plain(text: impl Into<String>) -> Self {
        Self::new(text, Look::default())
    }

    /// `KEY meaning`.
    pub fn hint(key: String, meaning: &str) -> Self {
        Self::new(key, Token::KeyHint).then(format!(" {meaning}"), Look::default())
    }

    pub fn then(mut self, text: impl Into<String>, look: impl Into<Look>) -> Self {
        self.0.push((text.into(), look.into()));
        self
    }

    pub fn append(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn indented(self) -> Self {
        Self::plain("  ").append(self)
    }

    /// With a blank on each side, as when it is set into a line.
    pub fn padded(&self) -> Self {
        Self::plain(" ").append(self.clone()).then(" ", Look::default())
    }

    /// With `hint` after it, if both fit in `width`.
    pub fn with_hint(self, hint: Self, width: u16) -> Self {
        let fits = self.width() + 2 + hint.width() <= width.into();
        if fits { Self::join([self, hint], "  ") } else { self }
    }

    /// The labels that are not empty, with `separator` between them.
    pub fn join(labels: impl IntoIterator<Item = Self>, separator: &str) -> Self {
        let labels = labels.into_iter().filter(|label| !label.is_empty());
        labels
            .reduce(|all, next| all.then(separator, Token::Muted).append(next))
            .unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|(text, _)| text.is_empty())
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|(text, _)| display::width(text)).sum()
    }

    /// Its rows, broken between words.
    pub fn wrapped(&self, width: u16) -> Vec<Self> {
        let (mut line, mut runs) = (String::new(), Vec::new());
        for (text, look) in &self.0 {
            let start = line.len();
            line += &text[..text.floor_char_boundary(WRAPPED_BYTES - start)];
            runs.push(Run::text(start..line.len(), *look));
        }
        rows_of(&line, runs, width)
    }
}

impl From<&[Span]> for Label {
    fn from(spans: &[Span]) -> Self {
        Self(spans.iter().map(|span| (span.text.clone(), span.look)).collect())
    }
}

/// The rows of `text`, broken between words. Laid out as they are taken.
pub fn wrap(text: &str, look: impl Into<Look>, width: u16) -> impl Iterator<Item = Label> {
    let look = look.into();
    text.lines().flat_map(move |line| {
        let segments = (0..=layout::last_segment(line)).map(|index| layout::segment(line, index));
        segments.flat_map(move |bytes| rows_of(line, vec![Run::text(bytes, look)], width))
    })
}

fn rows_of(line: &str, runs: Vec<Run>, width: u16) -> Vec<Label> {
    let rows = Line::from(Body::Wrapped(runs, Breaks::Words)).rows(line, 0, 0, width.into());
    rows.into_iter().map(|row| Label::from(&*row.spans)).collect()
}

/// The start of `text`, on one line.
pub fn gist(text: &str) -> String {
    let start = &text.trim_start()[..text.trim_start().floor_char_boundary(GIST_BYTES)];
    start.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Packs labels into as few rows as `width` allows, breaking only between them.
pub fn flow(labels: impl IntoIterator<Item = Label>, width: u16) -> Vec<Label> {
    const GAP: &str = "  ";
    let mut rows: Vec<Label> = Vec::new();
    for label in labels.into_iter().filter(|label| !label.is_empty()) {
        match rows.pop_if(|row| row.width() + GAP.len() + label.width() <= width.into()) {
            Some(row) => rows.push(Label::join([row, label], GAP)),
            None => rows.push(label),
        }
    }
    rows
}

/// A count of rows or cells as a screen coordinate.
pub fn cells(count: usize) -> u16 {
    u16::try_from(count).unwrap_or(u16::MAX)
}

/// Takes the first rows off an area.
pub fn take_top(area: &mut Rect, height: u16) -> Rect {
    let taken = Rect { height: height.min(area.height), ..*area };
    *area = Rect { y: taken.bottom(), height: area.height - taken.height, ..*area };
    taken
}

pub fn take_bottom(area: &mut Rect, rows: usize) -> Rect {
    let height = cells(rows).min(area.height);
    area.height -= height;
    Rect { y: area.bottom(), height, ..*area }
}

pub fn take_left(area: &mut Rect, width: u16) -> Rect {
    let taken = Rect { width: width.min(area.width), ..*area };
    *area = Rect { x: taken.right(), width: area.width - taken.width, ..*area };
    taken
}

/// With a margin of one cell on each side.
pub fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

pub struct Canvas<'f> {
    pub frame: &'f mut Buffer,
    pub theme: &'f Theme,
    pub highlighter: &'f Highlighter,
    /// Where the terminal's cursor goes.
    pub caret: Option<Position>,
}

impl Canvas<'_> {
    pub fn clear(&mut self, area: Rect) {
        let area = area.intersection(self.frame.area);
        let mut blank = Cell::EMPTY;
        blank.set_style(self.theme.style(Token::Text));
        for row in area.rows().filter(|row| !row.is_empty()) {
            let start = self.frame.index_of(row.x, row.y);
            self.frame.content[start..][..row.width.into()].fill(blank.clone());
        }
    }

    /// Applies a look on top of what is there.
    pub fn tint(&mut self, area: Rect, look: impl Into<Look>) {
        self.frame.set_style(area, self.theme.style(look));
    }

    /// Draws on the first row of `area`, with an ellipsis if it is cut. Returns the rest of the row.
    pub fn label(&mut self, area: Rect, label: &Label) -> Rect {
        let mut rest = Rect { height: area.height.min(1), ..area };
        let mut last = None;
        for (text, look) in &label.0 {
            let plain = self.theme.style(*look);
            for glyph in display::glyphs(text) {
                let before = rest;
                let style =
                    if glyph.escaped { self.theme.style(look.with(Token::Escaped)) } else { plain };
                if !self.put(&mut rest, &glyph, style) {
                    let cut = if rest.width > 0 { rest } else { last.unwrap_or(rest) };
                    self.symbol(cut, "…", style);
                    return Rect { width: 0, ..rest };
                }
                last = Some(before);
            }
        }
        rest
    }

    /// Draws at the right end of the first row. Returns what is left of it.
    pub fn label_right(&mut self, area: Rect, label: &Label) -> Rect {
        let left = area.width.saturating_sub(cells(label.width()));
        self.label(Rect { x: area.x + left, width: area.width - left, ..area }, label);
        Rect { width: left, ..area }
    }

    pub fn labels(&mut self, area: Rect, labels: &[Label]) {
        for (row, label) in area.rows().zip(labels) {
            self.label(row, label);
        }
    }

    /// Draws laid-out text. `mark` may add a token to the glyph of some source bytes.
    pub fn spans(
        &mut self,
        mut row: Rect,
        spans: &[Span],
        mark: impl Fn(&Range<usize>) -> Option<Token>,
    ) {
        for span in spans {
            let plain = self.theme.style(span.look);
            for glyph in span.glyphs() {
                let token = Some(&glyph.source).filter(|source| !source.is_empty()).and_then(&mark);
                let style = token.map_or(plain, |token| self.theme.style(span.look.with(token)));
                self.put(&mut row, &glyph, style);
            }
        }
    }

    /// Fills an area with a symbol that is one cell wide.
    pub fn fill(&mut self, area: Rect, symbol: &'static str, look: impl Into<Look>) {
        let style = self.theme.style(look);
        for position in area.intersection(self.frame.area).positions() {
            self.frame[position].set_symbol(symbol).set_style(style);
        }
    }

    /// A horizontal line, with a label set into each end.
    pub fn rule(&mut self, area: Rect, left: &Label, right: &Label) {
        self.fill(Rect { height: area.height.min(1), ..area }, "─", Token::Separator);
        let mut inner = inset(area);
        if !left.is_empty() {
            let left = left.padded();
            self.clear(Rect { width: cells(left.width()).min(inner.width), ..inner });
            inner = self.label(inner, &left);
        }
        let right = right.padded();
        if (3..usize::from(inner.width)).contains(&right.width()) {
            let width = cells(right.width());
            let place = Rect { x: inner.right() - width, width, ..inner };
            self.clear(place);
            self.label(place, &right);
        }
    }

    /// Draws a glyph at the start of `row` and moves that on, or says that it does not fit.
    pub fn glyph(&mut self, row: &mut Rect, glyph: &display::Glyph, look: Look) -> bool {
        self.put(row, glyph, self.theme.style(look))
    }

    fn put(&mut self, row: &mut Rect, glyph: &display::Glyph, style: Style) -> bool {
        let width = cells(glyph.width);
        if width > row.width || row.height == 0 {
            return false;
        }
        // A tab or a spelled-out control is several glyphs on screen.
        if width > 1 && glyph.shown.is_ascii() {
            for (x, at) in (row.x..).zip(0..glyph.shown.len()) {
                self.symbol(Rect { x, ..*row }, &glyph.shown[at..=at], style);
            }
        } else {
            self.symbol(*row, &glyph.shown, style);
        }
        *row = Rect { x: row.x + width, width: row.width - width, ..*row };
        true
    }

    fn symbol(&mut self, at: Rect, symbol: &str, style: Style) {
        if let Some(cell) = self.frame.cell_mut(at.as_position()).filter(|_| !at.is_empty()) {
            cell.set_symbol(symbol).set_style(style);
        }
    }
}
