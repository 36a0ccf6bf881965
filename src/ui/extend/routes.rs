//! Views of scripts' own: a route has the whole screen, and a float lies over part of it.

use std::rc::Rc;

use anyhow::{Context, ensure};
use ratatui::layout::{Margin, Rect, Size};
use serde_json::{Map, Value, json};

use super::element::{Element, Kind};
use super::{Painter, Tag};
use crate::keymap::Scope;
use crate::protocol::SessionId;
use crate::text::Token;
use crate::ui::canvas::{Canvas, Label, inset};
use crate::ui::command::{Command, Outcome};
use crate::ui::{Focus, Ui};
use crate::vim::BufferId;

pub const COMMANDS: &[Command] = &[
    Command::new("route.close", "Go back from a plugin's view", |ui, _| {
        ui.leave_route();
        Ok(())
    }),
    Command::new("float.close", "Close the floating window", |ui, _| {
        let float = ui.extensions.floats.iter().rfind(|it| it.spec.focus);
        let own = float.or(ui.extensions.floats.last()).context("no window floats")?.tag;
        ui.withdraw_additions(&|tag| tag == own);
        Ok(())
    }),
    Command::new("sidebar.toggle", "Show or hide the sidebar", |ui, _| {
        ui.editor.options.sidebar ^= true;
        Ok(())
    }),
];

const HOME: &str = "home";
const SESSION: &str = "session";

/// The route on screen.
pub(super) struct Visit {
    name: String,
    params: Value,
    /// Whether it last drew the prompt, and whether that has the keyboard.
    has_prompt: bool,
    is_typing: bool,
}

pub(super) struct Float {
    pub tag: Tag,
    spec: FloatSpec,
}

pub struct FloatSpec {
    pub painter: Painter,
    pub title: String,
    /// Of its content. What is not given is what the content takes.
    pub width: Option<u16>,
    pub height: Option<u16>,
    pub anchor: Anchor,
    pub focus: bool,
    pub scope: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Anchor {
    Center,
    Corner { right: bool, bottom: bool },
}

impl Ui {
    pub fn add_route(&mut self, tag: Tag, name: String, painter: Painter) -> Outcome {
        ensure!(![HOME, SESSION].contains(&name.as_str()), "the route `{name}` is vireo's own");
        self.extensions.routes.push((tag, name, painter));
        Ok(())
    }

    pub fn navigate(&mut self, name: &str, params: Value) -> Outcome {
        match (name, params.get("session_id").and_then(Value::as_str)) {
            (HOME, _) => self.new_session()?,
            (SESSION, Some(id)) => self.open_session(SessionId(id.to_owned())),
            (SESSION, None) => {}
            _ => {
                let name = name.to_owned();
                self.extensions.visit =
                    Some(Visit { name, params, has_prompt: false, is_typing: false });
                self.refocus();
                return Ok(());
            }
        }
        self.leave_route();
        Ok(())
    }

    pub fn open_float(&mut self, tag: Tag, spec: FloatSpec) {
        self.extensions.floats.push(Float { tag, spec });
        self.refocus();
    }

    /// Its name and parameters.
    pub(in crate::ui) fn route(&self) -> Value {
        match (&self.extensions.visit, self.session()) {
            (Some(Visit { name, params, .. }), _) => json!({ "name": name, "params": params }),
            (None, Some(id)) => json!({ "name": SESSION, "params": { "session_id": id } }),
            (None, None) => json!({ "name": HOME }),
        }
    }

    pub(in crate::ui) fn is_on_route(&self) -> bool {
        self.extensions.visit.is_some()
    }

    /// Says whether there was one to leave.
    pub(in crate::ui) fn leave_route(&mut self) -> bool {
        self.extensions.visit.take().map(|_| self.refocus()).is_some()
    }

    /// The keyboard goes to the prompt or a window. A route stays only if it shows that.
    pub(in crate::ui) fn yield_keyboard(&mut self, to: Focus) {
        self.extensions.visit.take_if(|visit| !visit.has_prompt || to != Focus::Prompt);
        self.extensions.visit.iter_mut().for_each(|visit| visit.is_typing = true);
    }

    /// The buffer and scopes of a float or a route that has the keyboard.
    pub(in crate::ui) fn added_keyboard(&self) -> Option<(BufferId, Vec<Scope>)> {
        let it = &self.extensions;
        if let Some(float) = it.floats.iter().rfind(|float| float.spec.focus) {
            let own = float.spec.scope.as_deref().map(Scope::overlay);
            return Some((it.blank, own.into_iter().chain([Scope::opaque("float")]).collect()));
        }
        let visit = it.visit.as_ref().filter(|visit| !visit.is_typing)?;
        Some((it.blank, vec![Scope::view(&visit.name), Scope::view("route")]))
    }

    pub(in crate::ui) fn draw_route(&mut self, canvas: &mut Canvas, area: Rect) {
        let Some(Visit { name, params, .. }) = &self.extensions.visit else { return };
        let area = inset(area);
        let found = self.extensions.routes.iter().rfind(|(_, own, _)| own == name);
        let nothing = match found {
            Some(_) => format!("The route `{name}` has nothing to show."),
            None => format!("There is no route `{name}`."),
        };
        let props = Map::from_iter([("params".to_owned(), params.clone())]);
        let painter = found.map(|(.., painter)| Rc::clone(painter));
        let element = painter.and_then(|it| self.render(&it, area.as_size(), props));
        let has_prompt =
            element.as_ref().is_some_and(|it| it.holds(|kind| matches!(kind, Kind::Prompt)));
        if let Some(visit) = &mut self.extensions.visit {
            visit.has_prompt = has_prompt;
            if !has_prompt && std::mem::take(&mut visit.is_typing) {
                self.refocus();
            }
        }
        match element {
            Some(element) => self.paint(canvas, &element, area),
            None => {
                let way_home = self.key_for("route.close").unwrap_or(":q".to_owned());
                canvas.labels(
                    area,
                    &[Label::new(nothing, Token::Warning), Label::hint(way_home, "go back")],
                );
            }
        }
    }

    /// The latest is on top.
    pub(in crate::ui) fn draw_floats(&mut self, canvas: &mut Canvas, area: Rect) {
        let (frame, room) = (Size::new(4, 2), area.inner(Margin::new(2, 1)).as_size());
        for at in 0..self.extensions.floats.len() {
            let Some(Float { spec, .. }) = self.extensions.floats.get(at) else { break };
            let FloatSpec { width, height, anchor, .. } = *spec;
            let (painter, title) =
                (Rc::clone(&spec.painter), Label::new(&spec.title, Token::Title));
            let fitted = |wanted: Option<u16>, room: u16| wanted.unwrap_or(room).min(room);
            let size = Size::new(fitted(width, room.width), fitted(height, room.height));
            let inner = self.render(&painter, size, Map::new()).unwrap_or_default();
            let boxed: Rc<Element> = Kind::Border { inner: Rc::clone(&inner), title }.into();
            let natural = (inner.natural_width() > 0).then(|| boxed.natural_width() - frame.width);
            let width = fitted(width.or(natural), room.width);
            let height =
                fitted(height.or_else(|| Some(self.height_of(&inner, width))), room.height);
            let (spare_x, spare_y) = (room.width - width, room.height - height);
            let (x, y) = match anchor {
                Anchor::Center => (spare_x / 2, spare_y / 2),
                Anchor::Corner { right, bottom } => {
                    (spare_x * u16::from(right), spare_y * u16::from(bottom))
                }
            };
            let place =
                Rect::new(area.x + x, area.y + y, width + frame.width, height + frame.height);
            let place = place.intersection(area);
            canvas.clear(place);
            canvas.caret.take_if(|caret| place.contains(*caret));
            self.paint(canvas, &boxed, place);
        }
    }
}
