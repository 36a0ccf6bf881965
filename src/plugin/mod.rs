//! Lua: plugins, `init.lua`, `:lua`, `vireo -l`, and the API that they are given.
//!
//! Whatever Lua does comes back as a value or an error, and whatever it registers is kept under its
//! owner, so that it can be undone.

mod runtime;
mod server;
mod testing;
mod tui;

pub use runtime::Ledger;
pub use server::extend;
pub use testing::TestFile;
pub use tui::{Instance, Nobody, Plugins, Script};
