//! The functions of the `vireo` table. `lua/types/vireo.lua` documents each.
//!
//! A function checks all its arguments before it changes anything. Its error reaches Lua as a plain
//! string that starts with the caller's file and line.

mod command;
mod keymap;
mod process;
mod text;

use anyhow::Context as _;
use mlua::{IntoLuaMulti, LuaString, MultiValue};

use super::args::Args;
use super::registry::Owner;
use super::vm::{Vm, look};
use crate::ui::{Host, Ui};

type Reply = anyhow::Result<MultiValue>;
type Functions = &'static [(&'static str, fn(&mut Context, &mut Args) -> Reply)];

const PUBLIC: &[Functions] = &[command::PUBLIC, keymap::PUBLIC, process::PUBLIC, text::PUBLIC];
/// What `lua/runtime` builds the rest on.
const INTERNAL: &[Functions] = &[command::INTERNAL, process::INTERNAL, text::INTERNAL];

/// Dotted, without `vireo.`.
pub fn public_names() -> impl Iterator<Item = &'static str> {
    PUBLIC.iter().copied().flatten().map(|(name, _)| *name)
}

/// What an API function works on.
pub struct Context<'a> {
    pub vm: &'a Vm,
    pub ui: &'a mut Ui,
    pub host: &'a mut dyn Host,
    pub owner: Owner,
}

impl Context<'_> {
    /// Runs a function by name. Returns true and its results, or false and a message.
    pub fn dispatch(&mut self, (name, args): (LuaString, MultiValue)) -> mlua::Result<MultiValue> {
        let (vm, name) = (self.vm, name.to_str()?);
        let mut functions = PUBLIC.iter().chain(INTERNAL).copied().flatten();
        let found = functions.find(|(known, _)| *known == &*name).context("no such function");
        let reply = found.and_then(|(_, function)| function(self, &mut Args(args)));
        if let Some(headless) = &vm.headless {
            headless.obey(self.ui, &vm.watch);
        }
        if vm.watch.is_due() {
            look(&vm.lua, &vm.watch, || self.ui.is_interrupted(self.host));
        }
        match reply {
            _ if vm.watch.stopped().is_some() => (false, "stopped").into_lua_multi(&vm.lua),
            Ok(values) => (true, values).into_lua_multi(&vm.lua),
            Err(error) if public_names().any(|public| public == &*name) => {
                (false, format!("vireo.{name}: {error:#}")).into_lua_multi(&vm.lua)
            }
            Err(error) => (false, format!("{error:#}")).into_lua_multi(&vm.lua),
        }
    }

    fn reply(&self, values: impl IntoLuaMulti) -> Reply {
        Ok(values.into_lua_multi(&self.vm.lua)?)
    }
}
