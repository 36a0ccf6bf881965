//! The Vim editor: a pure state machine from keys to edits and [`Effect`]s.
//!
//! Input flows one way: `typeahead` holds it, `pipeline` turns keys into calls through the keymap,
//! `grammar` combines counts, registers, operators and motions, and a command does the work. No key
//! is bound here. Where Vim and Neovim differ, this follows Neovim.

mod abbreviation;
pub mod bench;
mod beyond;
mod buffer;
mod cmdline;
mod command;
mod digraph;
mod editor;
mod effect;
mod ex;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod grammar;
mod highlight;
mod history;
mod insert;
mod marks;
mod motion;
mod object;
mod operator;
mod options;
mod pattern;
mod pipeline;
mod region;
mod register;
mod repeat;
mod script;
mod search;
mod spread;
#[cfg(test)]
mod tests;
mod typeahead;
mod typing;
mod undo;
mod view;
mod visual;
mod walk;

pub use beyond::{Elsewhere, Need};
pub use buffer::{Buffer, BufferKind};
pub use cmdline::Cmdline;
pub use command::Argument;
pub use editor::{BufferId, Editor};
pub use effect::{Answer, Effect, ExCall, Input, Invocation, Reach};
pub use ex::ex_commands;
pub use options::{Options, SETTINGS};
pub use region::{Block, Region, Shape};
pub use register::Register;
pub use script::OptionValue;
pub use view::Mode;
