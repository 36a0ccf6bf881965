//! Named places on the screen that scripts fill, and the sidebar, which is three of them.

use std::cmp::Reverse;
use std::rc::Rc;

use ratatui::layout::{Rect, Size};
use serde_json::{Map, Value, json};

use super::element::{Element, Kind};
use super::{Painter, Tag};
use crate::protocol::Level;
use crate::text::{Token, did_you_mean};
use crate::ui::Ui;
use crate::ui::canvas::{Canvas, Label, cells, inset, take_bottom, take_top};

/// The slots that show one filling: the lowest in order that gives anything, and of equals the latest.
const SINGLE: &[&str] = &[
    "home_footer",
    "home_logo",
    "home_prompt",
    "session_prompt",
    "sidebar_footer",
    "sidebar_title",
    "which_key",
];
/// Those whose fillings stand side by side. In all others they stand one under another.
const ACROSS: &[&str] = &["home_prompt_right", "session_prompt_right", "statusline"];
/// The rest of vireo's own.
const STACKED: &[&str] = &["app", "home_bottom", "sidebar_content"];
/// How deep slots may be within slots, and how many one tree may open in all.
const MAX_NESTING: usize = 8;
const MAX_OPENED: usize = 200;
/// The sidebar shows only if it leaves this many cells.
const MAIN_CELLS: u16 = 80;

pub(super) struct Filling {
    pub tag: Tag,
    slot: String,
    order: i64,
    painter: Painter,
}

/// The expansion of one tree.
struct Expansion {
    size: Size,
    /// The slots that are open, outermost first.
    within: Vec<String>,
    opened: usize,
}

impl Ui {
    pub fn fill_slot(&mut self, tag: Tag, slot: String, order: i64, painter: Painter) {
        // Any name makes a slot, so a misspelt one would show nothing and say nothing.
        let own = [SINGLE, ACROSS, STACKED].concat();
        if !own.contains(&slot.as_str())
            && own.iter().any(|it| strsim::osa_distance(it, &slot) == 1)
        {
            let nearest = did_you_mean(&slot, own);
            self.notify(Level::Warning, format!("vireo has no slot `{slot}`{nearest}"));
        }
        let slots = &mut self.extensions.slots;
        let at = slots.partition_point(|it| it.order <= order);
        slots.insert(at, Filling { tag, slot, order, painter });
    }

    /// What a slot shows in `size`, if anything.
    pub(in crate::ui) fn slot(&mut self, name: &str, size: Size) -> Option<Rc<Element>> {
        self.slot_with(name, size, Map::new())
    }

    pub(in crate::ui) fn slot_with(
        &mut self,
        name: &str,
        size: Size,
        props: Map<String, Value>,
    ) -> Option<Rc<Element>> {
        self.open_slot(name, props, &mut Expansion { size, within: Vec::new(), opened: 0 })
    }

    /// What a painter shows in `size`, with its slots filled.
    pub(super) fn render(
        &mut self,
        painter: &Painter,
        size: Size,
        props: Map<String, Value>,
    ) -> Option<Rc<Element>> {
        let props = self.props(size, props);
        let element = painter(self, &props)?;
        Some(self.expand(element, &mut Expansion { size, within: Vec::new(), opened: 0 }))
    }

    /// Draws a slot at the top of `area`, and takes its rows from that.
    pub(in crate::ui) fn draw_slot(
        &mut self,
        canvas: &mut Canvas,
        name: &str,
        area: &mut Rect,
    ) -> bool {
        let Some(element) = self.slot(name, area.as_size()) else { return false };
        let rows = self.height_of(&element, area.width);
        self.paint(canvas, &element, take_top(area, rows));
        true
    }

    /// Draws an element at the bottom of `area`, in `most` rows at most, and takes those from it.
    pub(in crate::ui) fn draw_at_bottom(
        &mut self,
        canvas: &mut Canvas,
        element: &Element,
        area: &mut Rect,
        most: u16,
    ) -> Rect {
        let height = self.height_of(element, area.width).min(most);
        let place = take_bottom(area, height.into());
        canvas.clear(place);
        self.paint(canvas, element, place);
        place
    }

    /// The prompt or what replaces it, with whatever stands to its right.
    pub(in crate::ui) fn prompt_element(&mut self, size: Size) -> Rc<Element> {
        let place = if self.session().is_some() { "session" } else { "home" };
        let prompt = self.slot(&format!("{place}_prompt"), size).unwrap_or(Kind::Prompt.into());
        let Some(right) = self.slot(&format!("{place}_prompt_right"), size) else { return prompt };
        let prompt = Element { grow: true, width: Some(size.width / 2), ..(*prompt).clone() };
        Kind::Row { items: vec![prompt.into(), right], separator: Label::plain(" ") }.into()
    }

    /// Takes its columns from `area`, if there is a session, room, and anything to show.
    pub(in crate::ui) fn draw_sidebar(&mut self, canvas: &mut Canvas, area: &mut Rect) {
        let width = cells(self.editor.options.sidebarwidth).max(4);
        let fits = area.width.saturating_sub(width) >= MAIN_CELLS;
        let is_wanted =
            self.editor.options.sidebar && self.session().is_some() && !self.is_on_route();
        self.extensions.has_sidebar = false;
        if !fits || !is_wanted {
            return;
        }
        let whole = Rect { x: area.right() - width, width, ..*area };
        let mut inside = inset(Rect { x: whole.x + 1, width: width - 1, ..whole });
        let [title, content, footer] = ["sidebar_title", "sidebar_content", "sidebar_footer"]
            .map(|it| self.slot(it, inside.as_size()));
        if title.is_none() && content.is_none() && footer.is_none() {
            return;
        }
        (area.width, self.extensions.has_sidebar) = (area.width - width, true);
        canvas.fill(Rect { width: 1, ..whole }, "│", Token::Separator);
        if let Some(footer) = footer {
            let most = inside.height / 3;
            self.draw_at_bottom(canvas, &footer, &mut inside, most);
        }
        let rest: Rc<Element> =
            Kind::Column { items: title.into_iter().chain(content).collect(), gap: 1 }.into();
        self.paint(canvas, &rest, inside);
    }

    fn open_slot(
        &mut self,
        name: &str,
        props: Map<String, Value>,
        expansion: &mut Expansion,
    ) -> Option<Rc<Element>> {
        let mut fillings: Vec<_> =
            self.extensions.slots.iter().filter(|it| it.slot == name).collect();
        let is_endless = expansion.within.iter().any(|it| it == name)
            || expansion.within.len() >= MAX_NESTING
            || expansion.opened >= MAX_OPENED;
        if fillings.is_empty() || is_endless {
            return None;
        }
        if SINGLE.contains(&name) {
            fillings.sort_by_key(|it| (it.order, Reverse(it.tag.serial)));
        }
        let painters: Vec<_> = fillings.into_iter().map(|it| Rc::clone(&it.painter)).collect();
        let props = self.props(expansion.size, props);
        expansion.within.push(name.to_owned());
        expansion.opened += 1;
        let shown = painters.iter().filter_map(|painter| {
            let element = painter(self, &props)?;
            Some(self.expand(element, expansion))
        });
        let mut items: Vec<_> =
            shown.take(if SINGLE.contains(&name) { 1 } else { usize::MAX }).collect();
        expansion.within.pop();
        match items.len() {
            0 => None,
            _ if ACROSS.contains(&name) => {
                Some(Kind::Row { items, separator: Label::plain(" ") }.into())
            }
            1 => items.pop(),
            _ => Some(Kind::Column { items, gap: u16::from(name == "sidebar_content") }.into()),
        }
    }

    fn expand(&mut self, mut element: Rc<Element>, expansion: &mut Expansion) -> Rc<Element> {
        if let Kind::Slot { name, props, fallback } = &element.kind {
            let filled = self.open_slot(name, props.clone(), expansion);
            let shown = filled.or_else(|| Some(self.expand(fallback.clone()?, expansion)));
            let kind = Kind::Column { items: shown.into_iter().collect(), gap: 0 };
            return Element { kind, ..*element }.into();
        }
        if element.holds(|kind| matches!(kind, Kind::Slot { .. })) {
            for child in Rc::make_mut(&mut element).children_mut() {
                *child = self.expand(Rc::clone(child), expansion);
            }
        }
        element
    }

    /// What every painter is told, and then `own`.
    fn props(&self, size: Size, own: Map<String, Value>) -> Value {
        let mut props = json!({
            "session_id": self.session(),
            "workspace_id": self.directory.to_string_lossy(),
            "title": self.thread.title(),
            "width": size.width,
            "height": size.height,
        });
        if let Some(props) = props.as_object_mut() {
            props.extend(own);
        }
        props
    }
}
