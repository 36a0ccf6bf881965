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
        entry_of(self.package()?, half)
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

pub(super) fn entry_of(package: &Resolved, half: Half) -> Option<&Entry> {
    if half == Half::Tui { package.tui.as_ref() } else { package.server.as_ref() }
}

pub(super) fn source_of(package: &Resolved, entry: &Entry) -> anyhow::Result<UserFile> {
    let text = package.read(&entry.path)?.context("there is no such file")?;
    Ok(UserFile { name: entry.path.display().to_string(), text })
}

impl Runtime {
    /// `bytecode` is its file, if it has been compiled.
    fn chunk_of(
        &self,
        code: &Code,
        bytecode: Option<&[u8]>,
        environment: Table,
    ) -> anyhow::Result<Function> {
        let bytecode = match (code, bytecode, code.entry(self.loader.half)) {
            (Code::BuiltIn(built_in), ..) => built_in.code,
            (_, Some(bytecode), _) => bytecode,
            (Code::Package(package), None, entry) => {
                let entry = entry.context("it has no file for this half")?;
                let chunk = self.compile(&source_of(package, entry)?)?;
                chunk.set_environment(environment)?;
                return Ok(chunk);
            }
        };
        let name = format!("@{}", code.file(self.loader.half));
        Ok(self.lua.load(bytecode).set_name(name).set_environment(environment).into_function()?)
    }

    /// `number` is that of `owner`, which gets its `api` here.
    pub(super) fn evaluate(
        &self,
        side: &mut dyn Side,
        (owner, number): (Owner, u32),
        code: &Code,
        bytecode: Option<&[u8]>,
    ) -> anyhow::Result<Module> {
        let (half, other) = (self.loader.half, self.loader.half.other());
        let is_shared = code.package().is_some_and(|package| package.shared);
        let has_other_entry = !is_shared && code.entry(other).is_some();
        if code.package().is_some() && code.entry(half).is_none() {
            return Ok(Module { has_other_half: has_other_entry, ..Module::default() });
        }
        ensure!(self.watch.stopped().is_none(), "vireo is ending");
        let environment: Table = self.bridge.raw_get::<Function>("environment")?.call(number)?;
        let api: Table = environment.raw_get("vireo")?;
        self.lives.borrow_mut().with(owner, |life| life.api = Some(api));
        let chunk = self.chunk_of(code, bytecode, environment)?;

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
