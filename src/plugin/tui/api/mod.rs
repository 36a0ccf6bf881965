//! The functions that only the tui VM has. `lua/types/vireo.lua` documents each.
//!
//! A function checks all its arguments before it changes anything.

mod command;
mod engine;
mod keymap;
mod kv;
mod plugins;
mod process;
mod text;

use mlua::IntoLuaMulti;

use super::vm::Context;
use crate::plugin::runtime::Reply;
use crate::plugin::runtime::args::Args;

type Functions = &'static [(&'static str, fn(&mut Context, &mut Args) -> Reply)];

const PUBLIC: &[Functions] = &[
    command::PUBLIC,
    engine::PUBLIC,
    keymap::PUBLIC,
    kv::PUBLIC,
    plugins::PUBLIC,
    process::PUBLIC,
    text::PUBLIC,
];
/// What `lua/runtime` builds the rest on.
const INTERNAL: &[Functions] =
    &[command::INTERNAL, engine::INTERNAL, process::INTERNAL, text::INTERNAL];

/// Dotted, without `vireo.`.
pub fn public_names() -> impl Iterator<Item = &'static str> {
    PUBLIC.iter().copied().flatten().map(|(name, _)| *name)
}

pub fn dispatch(context: &mut Context, name: &str, args: &mut Args) -> Option<Reply> {
    let mut functions = PUBLIC.iter().chain(INTERNAL).copied().flatten();
    functions.find(|(known, _)| *known == name).map(|(_, function)| function(context, args))
}

impl Context<'_> {
    fn reply(&self, values: impl IntoLuaMulti) -> Reply {
        self.vm.runtime.reply(values)
    }

    /// Answers with a function that calls the internal function `name` with `serial`.
    fn reply_undoer(&self, name: &str, serial: usize) -> Reply {
        self.reply(self.vm.runtime.undoer(name, self.owner, serial)?)
    }
}
