//! What scripts hear of as the editor's events: how it differs from the way it was.

use serde_json::{Value, json};

use super::Ui;
use crate::vim::BufferId;

#[derive(Default, PartialEq)]
pub struct Glimpse {
    mode: &'static str,
    buffer: BufferId,
    tick: u64,
    yanks: u64,
    size: (u16, u16),
    theme: String,
    route: Value,
}

impl Glimpse {
    pub const EVENTS: [&str; 7] = ["mode", "focus", "text", "yank", "resize", "theme", "route"];
}

impl Ui {
    pub fn glimpse(&self) -> Glimpse {
        Glimpse {
            mode: self.editor.mode().code(),
            buffer: self.editor.current(),
            tick: self.editor.buffer().tick(),
            yanks: self.editor.last_yank().0,
            size: (self.screen.width, self.screen.height),
            theme: self.themes.chosen().to_owned(),
            route: self.route(),
        }
    }

    /// Each event with its data.
    pub fn changes_since(&self, old: &Glimpse) -> Vec<(&'static str, Value)> {
        let (now, mut changes) = (self.glimpse(), Vec::new());
        let mut note = |name, differs: bool, data: &dyn Fn() -> Value| {
            changes.extend(differs.then(|| (name, data())));
        };
        let place = || json!({ "scope": self.keyboard().1.first().map(|it| &*it.name) });
        note("route", old.route != now.route, &|| now.route.clone());
        note("focus", old.buffer != now.buffer, &place);
        note("mode", old.mode != now.mode, &|| json!({ "old": old.mode, "new": now.mode }));
        note("text", old.buffer == now.buffer && old.tick != now.tick, &place);
        note("yank", old.yanks != now.yanks, &|| {
            let name = self.editor.last_yank().1;
            let yanked = self.editor.register(name).cloned().unwrap_or_default();
            json!({ "register": name, "type": yanked.type_code(), "text": yanked.text })
        });
        note(
            "resize",
            old.size != now.size,
            &|| json!({ "width": now.size.0, "height": now.size.1 }),
        );
        note("theme", old.theme != now.theme, &|| json!({ "name": now.theme }));
        changes
    }
}
