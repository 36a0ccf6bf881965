//! vireo: a modal terminal app for working with coding agents.
//!
//! `docs/architecture.md` is the map, and `tests/it/layering.rs` enforces who may import whom.

mod acp;
mod ahead;
mod app;
mod checkpoint;
mod cli;
mod client;
mod config;
mod engine;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod keymap;
mod library;
mod lock;
mod lsp;
mod markdown;
mod mcp;
#[doc(hidden)]
pub mod package;
mod permission;
mod plugin;
mod process;
mod protocol;
mod provider;
mod sandbox;
mod server;
mod store;
mod syntax;
mod text;
mod theme;
mod tool;
mod transcript;
mod ui;
mod vim;
mod workspace;

pub use cli::main;

/// What `benches/` measures. Not a stable interface.
#[doc(hidden)]
pub mod bench {
    pub use crate::app::bench::*;
    pub use crate::checkpoint::bench::*;
    pub use crate::vim::bench::*;
}
