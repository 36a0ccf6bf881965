//! Keys, commands, and the mappings between them. Reads no clock and no terminal.
//!
//! The resolver is the only judge of what a key does: hints, menus and listings all ask it.

mod command;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod key;
mod load;
mod mapping;
mod resolve;
mod table;
#[cfg(test)]
mod tests;

pub use command::{Command, Commands, Role};
pub use key::{Code, Key, Mods};
pub use mapping::{Layer, MapMode, Mapping, Origin, Scope, Target};
pub use resolve::{Continuation, Match, Resolution, Resolver};
pub use table::Keymap;

/// The name and the text of the keymap that ships in the binary.
pub const DEFAULT_KEYMAP: (&str, &str) =
    ("keymaps/default.toml", include_str!("../../keymaps/default.toml"));
