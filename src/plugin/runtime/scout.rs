//! Finds and compiles the config's plugins. That needs no VM, so another thread can do it.

use mlua::{Lua, LuaOptions, StdLib};

use super::module::{entry_of, source_of};
use super::{Half, compile};
use crate::config::{Diagnostic, Paths};
use crate::package::{self, Resolved, Spec};

pub type Findings = Vec<Result<Found, Diagnostic>>;

pub struct Found {
    pub(super) package: Resolved,
    /// Without it the file is compiled when the plugin starts, and any fault shows then.
    pub(super) bytecode: Option<Vec<u8>>,
}

/// Compiles the files of the half that is given. That pays only on another thread than the VM's.
pub fn scout(specs: &[Spec], paths: &Paths, half: Option<Half>) -> Findings {
    let compiler = half.and_then(|_| Lua::new_with(StdLib::NONE, LuaOptions::default()).ok());
    let bytecode = |package: &Resolved| {
        let entry = entry_of(package, half?).filter(|_| package.spec.lazy.is_empty())?;
        Some(compile(compiler.as_ref()?, &source_of(package, entry).ok()?).ok()?.dump(false))
    };
    let found = |package| Found { bytecode: bytecode(&package), package };
    package::resolve(specs, paths).into_iter().map(|it| it.map(found)).collect()
}
