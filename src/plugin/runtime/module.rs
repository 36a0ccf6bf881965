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
    pub code: &'static str,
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

    fn text(&self, half: Half) -> anyhow::Result<Option<String>> {
        match (self, self.entry(half)) {
            (Self::BuiltIn(built_in), _) => Ok(Some(built_in.code.to_owned())),
            (Self::Package(package), Some(entry)) => {
                package.read(&entry.path)?.context("there is no such file").map(Some)
            }
            (_, None) => Ok(None),
        }
    }
}

impl Runtime {
    /// `number` is that of `owner`, which gets its `api` here.
    pub(super) fn evaluate(
        &self,
        side: &mut dyn Side,
        (owner, number): (Owner, u32),
        code: &Code,
    ) -> anyhow::Result<Module> {
        let (half, other) = (self.loader.half, self.loader.half.other());
        let is_shared = code.package().is_some_and(|package| package.shared);
        let has_other_entry = !is_shared && code.entry(other).is_some();
        let Some(text) = code.text(half)? else {
            return Ok(Module { has_other_half: has_other_entry, ..Module::default() });
        };
        let chunk = self.compile(&UserFile { name: code.file(half), text })?;
        let environment = self.call(side, owner, &self.bridge.raw_get("environment")?, number)?;
        let environment =
            environment.front().and_then(Value::as_table).context("vireo is ending")?;
        let api: Table = environment.raw_get("vireo")?;
        self.lives.borrow_mut().with(owner, |life| life.api = Some(api));
        chunk.set_environment(environment.clone())?;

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
