//! What a script gives to be drawn: a tree of plain data, which is laid out anew for each size.

use std::cell::RefCell;
use std::rc::Rc;

use ratatui::layout::Position;
use serde_json::{Map, Value};

use crate::protocol::Part;
use crate::text::Look;
use crate::transcript::{Edge, Point, Row, Transcript, Viewport};
use crate::ui::canvas::Label;

/// The most rows of Markdown that are laid out.
const MARKDOWN_ROWS: usize = 1000;

#[derive(Clone, Default)]
pub struct Element {
    pub kind: Kind,
    /// In a row or a column. For one that grows, the least.
    pub width: Option<u16>,
    pub height: Option<u16>,
    /// It shares the room that its neighbours leave.
    pub grow: bool,
    /// A row that is too narrow drops the lowest first, and never one that has none.
    pub priority: Option<i64>,
    /// Applied to all of its area, under what it draws.
    pub look: Look,
}

#[derive(Clone)]
pub enum Kind {
    Text {
        lines: Vec<Label>,
        wrap: bool,
        align: Align,
    },
    Row {
        items: Vec<Rc<Element>>,
        separator: Label,
    },
    Column {
        items: Vec<Rc<Element>>,
        gap: u16,
    },
    /// A column that scrolls to its selected item.
    List {
        items: Vec<Rc<Element>>,
        selected: Option<usize>,
    },
    Border {
        inner: Rc<Element>,
        title: Label,
    },
    Rule {
        title: Label,
        hint: Label,
    },
    Markdown(Rc<RefCell<Markdown>>),
    /// Text at places counted from its corner.
    Cells(Vec<(Position, Label)>),
    Prompt,
    /// Stands for what fills a slot, until the tree is expanded.
    Slot {
        name: String,
        props: Map<String, Value>,
        fallback: Option<Rc<Element>>,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Align {
    Left,
    Center,
    Right,
}

pub struct Markdown {
    pub(super) transcript: Transcript,
    viewport: Viewport,
}

impl Default for Kind {
    fn default() -> Self {
        Self::Column { items: Vec::new(), gap: 0 }
    }
}

impl From<Kind> for Rc<Element> {
    fn from(kind: Kind) -> Self {
        Self::new(Element { kind, ..Element::default() })
    }
}

impl Kind {
    pub fn markdown(text: String) -> Self {
        let transcript = Transcript::of_part(Part::text(text));
        Self::Markdown(Rc::new(Markdown { transcript, viewport: Viewport::default() }.into()))
    }
}

impl Element {
    pub(super) fn children(&self) -> &[Rc<Self>] {
        match &self.kind {
            Kind::Row { items, .. } | Kind::Column { items, .. } | Kind::List { items, .. } => {
                items
            }
            Kind::Border { inner, .. } => std::slice::from_ref(inner),
            _ => &[],
        }
    }

    pub(super) fn children_mut(&mut self) -> &mut [Rc<Self>] {
        match &mut self.kind {
            Kind::Row { items, .. } | Kind::Column { items, .. } | Kind::List { items, .. } => {
                items
            }
            Kind::Border { inner, .. } => std::slice::from_mut(inner),
            _ => &mut [],
        }
    }

    /// Whether it is, or holds, one of some kind.
    pub(super) fn holds(&self, is_it: fn(&Kind) -> bool) -> bool {
        is_it(&self.kind) || self.children().iter().any(|child| child.holds(is_it))
    }
}

impl Markdown {
    pub(super) fn rows(&mut self, width: u16) -> Vec<Row> {
        self.viewport.resize(width.into(), MARKDOWN_ROWS);
        self.viewport.align(&mut self.transcript, Point { line: 0, byte: 0 }, Edge::Top);
        self.viewport.rows(&mut self.transcript)
    }
}
