//! Shows what the selected item leads to. It has the windows' room while the picker is open.

use std::path::PathBuf;

use ratatui::layout::Rect;

use super::Item;
use crate::protocol::{
    Failure, FileRequest, FileText, MessageId, Page, PageAt, Part, SessionRequest,
};
use crate::syntax::Highlights;
use crate::text::{Pos, Text, Token};
use crate::transcript::{Edge, Point, Position, Transcript, Viewport};
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, Label, inset, wrap};
use crate::ui::place::Place;
use crate::ui::text_rows::Rows;
use crate::ui::text_view::{Colors, Decor};
use crate::ui::view::Marks;

const LARGEST_FILE: u64 = 2 << 20;
const MESSAGES: usize = 12;

#[derive(Default)]
pub(super) struct Preview {
    /// The value of the item that it shows, or has asked for.
    of: Option<String>,
    /// One request at a time: a key that is held down skips the items that it passes meanwhile.
    asking: bool,
    title: String,
    shown: Shown,
    /// Rows that it has yet to scroll by.
    pub scroll: isize,
}

#[derive(Default)]
enum Shown {
    #[default]
    Nothing,
    Problem(String),
    File {
        path: PathBuf,
        text: Text,
        line: usize,
        top: Option<Pos>,
        highlights: Option<Highlights>,
    },
    /// `top` is a place to bring there once it has a size.
    Reading {
        transcript: Box<Transcript>,
        viewport: Viewport,
        top: Option<Point>,
    },
}

impl Preview {
    pub fn draw(&mut self, canvas: &mut Canvas, area: Rect) {
        canvas.rule(area, &Label::new(&self.title, Token::WindowBar), &Label::default());
        let area = inset(Rect { y: area.y + 1, height: area.height - 1, ..area });
        let scroll = std::mem::take(&mut self.scroll);
        match &mut self.shown {
            Shown::Nothing => {}
            Shown::Problem(text) => {
                canvas.labels(area, &Vec::from_iter(wrap(text, Token::Muted, area.width)))
            }
            Shown::File { text, line, top, highlights, .. } => {
                let current = Some(*line).filter(|line| *line > 0);
                let colors = Colors::Syntax(highlights.as_mut());
                let mut decor = Decor { numbered: true, current, colors, ..Decor::PLAIN };
                let rows = Rows { text, width: (area.width - decor.gutter(text, area)).into() };
                let middle =
                    || rows.offset(Pos::new(*line, 0), -Edge::Middle.row(area.height.into()));
                let top = *top.insert(rows.offset(top.unwrap_or_else(middle), scroll));
                let shown: Vec<_> = rows.from(top).take(area.height.into()).collect();
                decor.paint(canvas, area, text, &shown, current, |_| Marks::default());
            }
            Shown::Reading { transcript, viewport, top } => {
                viewport.resize(area.width.into(), area.height.into());
                if let Some(top) = top.take() {
                    viewport.align(transcript, top, Edge::Top);
                }
                viewport.scroll(transcript, scroll);
                let mut rows = viewport.rows(transcript);
                transcript.highlight(&mut rows, canvas.highlighter);
                for (place, row) in area.rows().zip(rows) {
                    canvas.spans(place, &row.spans, |_| None);
                }
            }
        }
    }
}

impl Shown {
    fn reading(transcript: Transcript, top: Option<Point>) -> Self {
        Self::Reading { transcript: transcript.into(), viewport: Viewport::default(), top }
    }
}

impl Ui {
    /// Brings the open picker's preview up to date with its selection.
    pub(super) fn preview(&mut self, item: Option<Item>) {
        let (opened, directory) = (self.overlay_id(), self.directory.clone());
        let Some(preview) = self.open_preview(opened).filter(|it| !it.asking) else { return };
        let of = item.as_ref().map(|item| item.value.clone());
        if std::mem::replace(&mut preview.of, of) == preview.of {
            return;
        }
        let Item { place, about, detail, .. } = item.unwrap_or_default();
        let show = move |ui: &mut Ui, title: String, shown: Result<Shown, Failure>| {
            if let Some(preview) = ui.open_preview(opened) {
                let shown = shown.unwrap_or_else(|failure| Shown::Problem(failure.message));
                (preview.asking, preview.title, preview.shown) = (false, title, shown);
            }
        };
        preview.asking = true;
        match (place, about, &mut preview.shown) {
            (
                Some(Place::File { path, line, .. }),
                _,
                Shown::File { path: shown, line: at, top, .. },
            ) if path == *shown => {
                (*at, *top, preview.asking) = (line, None, false);
            }
            (Some(Place::File { path, line, .. }), ..) => {
                let request =
                    FileRequest::Read { path: directory.join(&path), limit: Some(LARGEST_FILE) };
                self.try_ask(request, move |ui, read: Result<FileText, _>| {
                    let title = ui.name_of(&path);
                    let file = |read: FileText| {
                        let text = Text::from(read.text.strip_suffix('\n').unwrap_or(&read.text));
                        Shown::File {
                            highlights: Highlights::for_path(&path),
                            path,
                            text,
                            line,
                            top: None,
                        }
                    };
                    show(ui, title, read.map(file));
                });
            }
            (Some(Place::Session { session, at: place, word }), ..) => {
                let at = place
                    .map_or(PageAt::Before(MessageId(i64::MAX)), |it| PageAt::From(it.message()));
                let title = if place.is_some() { detail } else { String::new() };
                self.try_ask(
                    SessionRequest::Page { session, at, limit: MESSAGES },
                    move |ui, page| {
                        show(ui, title, page.map(|page| conversation(page, place, word)));
                    },
                );
            }
            (None, Some((text, line)), _) => {
                let transcript = Transcript::of_part(Part::text(&*text));
                show(
                    self,
                    String::new(),
                    Ok(Shown::reading(transcript, Some(Point { line, byte: 0 }))),
                );
            }
            (None, None, _) => show(self, String::new(), Ok(Shown::Nothing)),
        }
    }

    fn open_preview(&mut self, opened: u64) -> Option<&mut Preview> {
        let is_open = self.overlay_id() == opened;
        self.picker().filter(|_| is_open)?.preview.as_mut()
    }
}

fn conversation(page: Page, place: Option<Position>, word: Option<String>) -> Shown {
    let mut transcript = Transcript::new(page);
    let top = place.map(|place| transcript.uncover(place, word.as_deref()));
    Shown::reading(transcript, top)
}
