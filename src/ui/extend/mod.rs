//! What scripts add to the interface: slots, routes, floats, panes, dialogs and more.
//!
//! Nothing here knows their language. Each addition carries a [`Tag`], by which it is withdrawn.

mod dialogs;
mod element;
mod layout;
mod panes;
mod renditions;
mod routes;
mod slots;
mod state;

use std::any::Any;
use std::rc::Rc;

use anyhow::ensure;
use serde_json::Value;

pub(super) use self::dialogs::Custom;
pub use self::dialogs::{Choice, DialogSize};
pub use self::element::{Align, Element, Kind};
use self::panes::Pane;
pub use self::panes::{PaneSpec, Placement};
pub(super) use self::routes::COMMANDS;
pub use self::routes::{Anchor, FloatSpec};
use self::routes::{Float, Visit};
use self::slots::Filling;
pub use self::state::{FETCHED, QUERIES};
use super::Ui;
use crate::keymap::Scope;
use crate::text::Pos;
use crate::vim::{BufferId, BufferKind, Editor};

const MAX_ADDITIONS: usize = 10_000;

/// Whose an addition is, and which one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Tag {
    pub author: u32,
    pub serial: usize,
}

/// Gives what to show for some props. It is asked in every frame, and so keeps its last answer.
pub type Painter = Rc<dyn Fn(&mut Ui, &Value) -> Option<Rc<Element>>>;

/// Is told where a word starts, and answers by [`Ui::offer_choices`] when it can.
pub type CompletionSource = Rc<dyn Fn(&mut Ui, Pos)>;

pub(super) struct Extensions {
    serial: usize,
    slots: Vec<Filling>,
    routes: Vec<(Tag, String, Painter)>,
    visit: Option<Visit>,
    floats: Vec<Float>,
    panes: Vec<Pane>,
    scopes: Vec<(Tag, Scope)>,
    sources: Vec<(Tag, char, CompletionSource)>,
    renderers: renditions::Renderers,
    /// Each is dropped with the addition whose tag it has.
    watchers: Vec<(Tag, Box<dyn Any>)>,
    fetched: state::Cache,
    /// Has the keyboard for a route or a float, which have no text.
    blank: BufferId,
    /// The most rows that the prompt may take in this frame.
    pub prompt_room: usize,
    pub has_sidebar: bool,
}

impl Extensions {
    pub fn new(editor: &mut Editor) -> Self {
        let (slots, routes, visit, floats, panes, scopes, sources) = Default::default();
        let (renderers, watchers, fetched) = Default::default();
        Self {
            serial: 0,
            blank: editor.add_buffer(BufferKind::ReadOnly),
            prompt_room: 1,
            has_sidebar: false,
            slots,
            routes,
            visit,
            floats,
            panes,
            scopes,
            sources,
            renderers,
            watchers,
            fetched,
        }
    }

    /// Those that scripts have pushed, the latest first.
    pub fn scopes(&self) -> impl Iterator<Item = Scope> {
        self.scopes.iter().rev().map(|(_, scope)| scope.clone())
    }

    pub fn source(&self, sigil: char) -> Option<CompletionSource> {
        self.sources.iter().rfind(|it| it.1 == sigil).map(|it| Rc::clone(&it.2))
    }
}

impl Ui {
    /// For the next addition.
    pub fn tag(&mut self, author: u32) -> anyhow::Result<Tag> {
        ensure!(self.additions() < MAX_ADDITIONS, "the interface has {MAX_ADDITIONS} additions");
        self.extensions.serial += 1;
        Ok(Tag { author, serial: self.extensions.serial })
    }

    pub fn additions(&self) -> usize {
        let it = &self.extensions;
        let drawn = it.slots.len() + it.routes.len() + it.floats.len() + it.panes.len();
        let unseen = it.scopes.len() + it.sources.len() + it.renderers.len() + it.watchers.len();
        drawn + unseen + self.editor.highlight_count()
    }

    pub fn push_scope(&mut self, tag: Tag, scope: Scope) {
        self.extensions.scopes.push((tag, scope));
        self.update_scopes();
    }

    /// The latest for a sigil is in force.
    pub fn add_completion_source(&mut self, tag: Tag, sigil: char, source: CompletionSource) {
        self.extensions.sources.push((tag, sigil, source));
    }

    /// Keeps `watcher` for as long as the float or pane with this serial lasts.
    pub fn watch_addition(&mut self, serial: usize, watcher: impl Any) {
        let Extensions { floats, panes, watchers, .. } = &mut self.extensions;
        let mut tags = floats.iter().map(|it| it.tag).chain(panes.iter().map(|it| it.tag));
        if let Some(tag) = tags.find(|tag| tag.serial == serial) {
            watchers.push((tag, Box::new(watcher)));
        }
    }

    pub fn withdraw_additions(&mut self, unwanted: &dyn Fn(Tag) -> bool) {
        let keyboard = self.keyboard().0;
        let it = &mut self.extensions;
        it.slots.retain(|filling| !unwanted(filling.tag));
        it.routes.retain(|(tag, ..)| !unwanted(*tag));
        it.floats.retain(|float| !unwanted(float.tag));
        it.scopes.retain(|(tag, _)| !unwanted(*tag));
        it.sources.retain(|(tag, ..)| !unwanted(*tag));
        it.watchers.retain(|(tag, _)| !unwanted(*tag));
        it.renderers.withdraw(unwanted);
        self.editor.unhighlight(|(author, serial)| unwanted(Tag { author, serial }));
        self.withdraw_panes(unwanted);
        self.withdraw_dialogs(unwanted);
        if self.keyboard().0 == keyboard { self.update_scopes() } else { self.refocus() }
    }
}
