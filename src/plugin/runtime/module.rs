//! Runs a plugin's file in an environment of its own, and checks the module that it returns.

use std::rc::Rc;

use anyhow::{Context, bail, ensure};
use mlua::{Function, Table, Value};

use super::args::Arg;
use super::{Half, Owner, Runtime, Side};
use crate::config::UserFile;
use crate::package::{Entry, Resolved};

const MAX_ID_BYTES: usize = 100;

/// A plugin that is part of vireo.
pub struct BuiltIn {
    pub id: &'static str,
    pub file: &'static str,
    pub code: &'static [u8],
}

#[derive(Clone)]
pub(super) enum Code {
    BuiltIn(&'static BuiltIn),
    Package(Rc<Resolved>),
}

#[derive(Default)]
pub(super) struct Module {
    pub id: Option<String>,
    /// `None` if it has nothing to run in this VM.
    pub start: Option<Function>,
    /// Whether it has something for the other one.
    pub has_other_half: bool,
}

impl Code {
    pub fn package(&self) -> Option<&Rc<Resolved>> {
        match self {
            Self::BuiltIn(_) => None,
            Self::Package(package) => Some(package),
        }
    }

    pub fn entry(&self, half: Half) -> Option<&Entry> {
        let package = self.package()?;
        if half == Half::Tui { package.tui.as_ref() } else { package.server.as_ref() }
    }

    /// What errors call it.
    pub fn file(&self, half: Half) -> String {
        match (self, self.entry(half)) {
            (Self::BuiltIn(built_in), _) => built_in.file.to_owned(),
            (_, Some(entry)) => entry.path.display().to_string(),
            (Self::Package(package), None) => package.root.display().to_string(),
        }
    }
}

impl Runtime {
    /// `None` if it has no file for this VM.
    pub(super) fn chunk_of(&self, code: &Code) -> anyhow::Result<Option<Function>> {
        let (name, entry) = (code.file(self.loader.half), code.entry(self.loader.half));
        Ok(Some(match (code, entry) {
            (Code::BuiltIn(built_in), _) => {
                self.lua.load(built_in.code).set_name(format!("@{name}")).into_function()?
            }
            (Code::Package(package), Some(entry)) => {
                let text = package.read(&entry.path)?.context("there is no such file")?;
                self.compile(&UserFile { name, text })?
            }
            (_, None) => return Ok(None),
        }))
    }

    /// `number` is that of `owner`, which gets its `api` here.
    pub(super) fn evaluate(
        &self,
        side: &mut dyn Side,
        (owner, number): (Owner, u32),
        code: &Code,
        chunk: Option<Function>,
    ) -> anyhow::Result<Module> {
        let (half, other) = (self.loader.half, self.loader.half.other());
        let is_shared = code.package().is_some_and(|package| package.shared);
        let has_other_entry = !is_shared && code.entry(other).is_some();
        let Some(chunk) = chunk else {
            return Ok(Module { has_other_half: has_other_entry, ..Module::default() });
        };
        ensure!(self.watch.stopped().is_none(), "vireo is ending");
        let environment: Table = self.bridge.raw_get::<Function>("environment")?.call(number)?;
        let api: Table = environment.raw_get("vireo")?;
        self.lives.borrow_mut().with(owner, |life| life.api = Some(api));
        chunk.set_environment(environment)?;

        let returned = self.call(side, owner, &chunk, ())?.pop_front().unwrap_or(Value::Nil);
        let Some(module) = returned.as_table() else {
            bail!("a plugin must return {{ id = ID, {} = FUNCTION }}", half.name());
        };
        let field = |name: &str| anyhow::Ok(Arg::new(name, module.raw_get(name)?));
        let id = field("id")?.optional(id)?;
        let start = field(half.name())?.optional(Arg::function)?;
        let others = field(other.name())?.optional(Arg::function)?;
        ensure!(
            start.is_none() || others.is_none(),
            "a module may have `tui` or `server`, not both"
        );
        ensure!(
            start.is_some() || is_shared && others.is_some(),
            "the module has no `{}` function",
            half.name()
        );
        Ok(Module { id, start, has_other_half: has_other_entry || others.is_some() })
    }
}

fn id(arg: &Arg) -> anyhow::Result<String> {
    let id = arg.string()?;
    let is_plain = !id.contains(|c: char| c.is_whitespace() || c.is_control());
    match is_plain && (1..=MAX_ID_BYTES).contains(&id.len()) {
        true => Ok(id),
        false => Err(arg.expected("one word, such as \"acme.notes\"")),
    }
}
