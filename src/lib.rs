//! vireo: a modal terminal app for working with coding agents.
//!
//! `docs/architecture.md` is the map, and `tests/it/layering.rs` enforces who may import whom.

mod app;

mod config;

mod keymap;

mod library;

mod markdown;

mod plugin;
mod protocol;

mod provider;

mod syntax;

mod text;

mod theme;

mod transcript;

mod permission;
mod tool;

mod store;

mod cli;

mod client;

mod engine;

pub use cli::main;
mod ui;
mod vim;

#[doc(hidden)]
pub use vim::bench;
