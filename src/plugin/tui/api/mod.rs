//! The functions that only the tui VM has. The files in `lua/types/` document each.
//!
//! A function checks all its arguments before it changes anything. Each module lists those that
//! change nothing apart from the rest, since only they work in a renderer.

mod command;
mod dialog;
mod engine;
mod keymap;
mod kv;
mod plugins;
mod process;
mod state;
mod text;
mod theme;
mod views;

use anyhow::anyhow;
use mlua::IntoLuaMulti;

pub use self::command::Details;
use super::vm::{Context, author_of};
use crate::plugin::runtime::Reply;
use crate::plugin::runtime::args::Args;
use crate::ui::Tag;

type Functions = &'static [(&'static str, fn(&mut Context, &mut Args) -> Reply)];

/// Their results depend on their arguments alone.
const PURE: &[Functions] = &[state::PURE];
const READING: &[Functions] = &[
    command::READING,
    dialog::READING,
    keymap::READING,
    kv::READING,
    plugins::READING,
    state::READING,
    text::READING,
    theme::READING,
];
const CHANGING: &[Functions] = &[
    command::CHANGING,
    dialog::CHANGING,
    engine::CHANGING,
    keymap::CHANGING,
    kv::CHANGING,
    plugins::CHANGING,
    process::CHANGING,
    text::CHANGING,
    theme::CHANGING,
    views::CHANGING,
];

/// Dotted, without `vireo.`. A name that starts with `_` is only for `lua/runtime` to build on.
pub fn public_names() -> impl Iterator<Item = &'static str> {
    let functions = [PURE, READING, CHANGING].into_iter().flatten().copied().flatten();
    functions.map(|(name, _)| *name).chain(state::names()).filter(|name| !name.starts_with('_'))
}

pub fn dispatch(context: &mut Context, name: &str, args: &mut Args) -> Option<Reply> {
    let among =
        |all: &[Functions]| all.iter().copied().flatten().find(|it| it.0 == name).map(|it| it.1);
    if let Some(reply) = state::query(context, name, args) {
        return Some(reply);
    }
    if let Some(function) = among(PURE) {
        return Some(function(context, args));
    }
    let vm = context.vm;
    let function = among(READING).map(|it| (it, false)).or_else(|| Some((among(CHANGING)?, true)));
    let (function, changes) = function?;
    match &mut *vm.reads.borrow_mut() {
        Some(_) if changes => return Some(Err(anyhow!("a renderer may only read"))),
        Some(reads) => reads.is_volatile = true,
        None => vm.calls.set(vm.calls.get() + u64::from(changes)),
    }
    Some(function(context, args))
}

impl Context<'_> {
    fn reply(&self, values: impl IntoLuaMulti) -> Reply {
        self.vm.runtime.reply(values)
    }

    /// Answers with a function that calls the internal function `name` with `serial`.
    fn reply_undoer(&self, name: &str, serial: usize) -> Reply {
        self.reply(self.vm.runtime.undoer(name, self.owner, serial)?)
    }

    /// Adds something to the interface, and answers with the function that withdraws it and its id.
    fn add(&mut self, add: impl FnOnce(&mut Self, Tag) -> anyhow::Result<()>) -> Reply {
        let tag = self.tag()?;
        add(self, tag)?;
        self.reply((self.vm.runtime.undoer("_withdraw", self.owner, tag.serial)?, tag.serial))
    }

    fn tag(&mut self) -> anyhow::Result<Tag> {
        self.ui.tag(author_of(self.owner))
    }
}
