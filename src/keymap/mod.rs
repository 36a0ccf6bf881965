//! Keys, commands, and the mappings between them. Reads no clock and no terminal.

mod key;

pub use key::{Code, Key, Mods};
