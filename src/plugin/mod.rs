//! Lua: plugins, `init.lua`, `:lua`, `vireo -l`, and the API that they are given.
//!
//! Whatever Lua does comes back as a value or an error, and whatever it registers is kept under its
//! owner, so that it can be undone.

/// A file under `lua/`, as `build.rs` has compiled it.
macro_rules! chunk {
    ($($path:literal),+) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/lua/", $($path),+, ".lua"))
    };
}

mod runtime;
mod server;
mod testing;
mod tui;

pub use runtime::Ledger;
pub use server::extend;
pub use testing::TestFile;
pub use tui::{Instance, Nobody, Plugins, Script};
