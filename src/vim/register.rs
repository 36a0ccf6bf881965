//! Registers, and the rules for which of them a yank or a delete fills.

use std::collections::BTreeMap;

use super::command::{Outcome, Stop, error, require};
use super::{Editor, Effect, Shape};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Register {
    /// Ends with a line break if the shape is [`Shape::Line`].
    pub text: String,
    pub shape: Shape,
    /// The columns of a block.
    pub width: usize,
}

impl Register {
    pub fn chars(text: impl Into<String>) -> Self {
        Self { text: text.into(), shape: Shape::Char, width: 0 }
    }

    /// `text` ends with a line break.
    pub fn lines(text: String) -> Self {
        Self { text, shape: Shape::Line, width: 0 }
    }

    /// What Neovim's `getregtype()` returns.
    pub fn type_code(&self) -> String {
        match self.shape {
            Shape::Char => "v".to_owned(),
            Shape::Line => "V".to_owned(),
            Shape::Block => format!("\x16{}", self.width),
        }
    }

    /// The text without the line break that ends whole lines.
    pub fn body(&self) -> &str {
        let without_break = self.text.strip_suffix('\n').filter(|_| self.shape == Shape::Line);
        without_break.unwrap_or(&self.text)
    }

    pub(super) fn as_lines(&self) -> Self {
        Self::lines(format!("{}\n", self.body()))
    }

    fn append(&mut self, more: &Self) {
        let shape = if more.shape == Shape::Line { Shape::Line } else { self.shape };
        let between = if shape == Shape::Char { "" } else { "\n" };
        let end = if shape == Shape::Line { "\n" } else { "" };
        self.text.truncate(self.body().len());
        self.text.extend([between, more.body(), end]);
        self.shape = shape;
    }
}

#[derive(Default)]
pub struct Registers {
    stored: BTreeMap<char, Register>,
    /// The register that `"` stands for.
    unnamed: Option<char>,
    /// The host has been asked for the clipboard, so the next read may go ahead.
    asked_for_clipboard: bool,
    /// How many yanks there have been, and the register that the last one named.
    yanks: (u64, Option<char>),
}

pub const BLACK_HOLE: char = '_';

fn is_clipboard(name: char) -> bool {
    name == '+' || name == '*'
}

impl Registers {
    pub fn is_name(name: char) -> bool {
        Self::is_writable(name) || ".:/%#".contains(name)
    }

    pub fn is_writable(name: char) -> bool {
        name.is_ascii_alphanumeric() || "\"-_+*".contains(name)
    }

    pub fn get(&self, name: char) -> Option<&Register> {
        let name = if name == '"' { self.unnamed.unwrap_or('0') } else { name };
        self.stored.get(&name.to_ascii_lowercase())
    }

    pub fn iter(&self) -> impl Iterator<Item = (char, &Register)> {
        let unnamed = self.get('"').map(|register| ('"', register));
        unnamed.into_iter().chain(self.stored.iter().map(|(name, register)| (*name, register)))
    }

    /// Sets a register, or appends to it if its name is a capital.
    pub fn write(&mut self, name: char, register: Register) {
        let slot = Self::slot(name);
        if name == '"' {
            self.unnamed = Some(slot);
        }
        match self.stored.get_mut(&slot) {
            Some(old) if name.is_ascii_uppercase() => old.append(&register),
            _ if name == BLACK_HOLE => {}
            _ => _ = self.stored.insert(slot, register),
        }
    }

    /// Text that we put on the clipboard ourselves keeps its shape.
    pub fn receive_clipboard(&mut self, name: char, text: &str) {
        let text = text.replace("\r\n", "\n");
        if self.get(name).is_none_or(|ours| ours.text != text) {
            let linewise = text.ends_with('\n');
            self.write(name, if linewise { Register::lines(text) } else { Register::chars(text) });
        }
    }

    fn slot(name: char) -> char {
        if name == '"' { '0' } else { name.to_ascii_lowercase() }
    }

    fn fill(&mut self, name: char, register: Register) {
        self.write(name, register);
        self.unnamed = Some(Self::slot(name));
    }

    fn shift_numbered(&mut self) {
        for (from, to) in ('1'..='8').rev().zip(('2'..='9').rev()) {
            match self.stored.remove(&from) {
                Some(register) => self.stored.insert(to, register),
                None => self.stored.remove(&to),
            };
        }
    }
}

impl Editor {
    /// A number that grows with every yank, and the register of the last.
    pub fn last_yank(&self) -> (u64, char) {
        (self.registers.yanks.0, self.registers.yanks.1.unwrap_or('0'))
    }

    /// The register that a put reads. Call it before changing anything: for the clipboard it stops
    /// the command, which runs again once the host has answered.
    pub(super) fn read_register(&mut self, name: Option<char>) -> Outcome<Register> {
        let name = name.or(self.options.clipboard_register()).unwrap_or('"');
        if is_clipboard(name) {
            self.registers.asked_for_clipboard ^= true;
            if self.registers.asked_for_clipboard {
                return Err(Stop::NeedsClipboard(name));
            }
        }
        match self.registers.get(name) {
            Some(register) => Ok(register.clone()),
            None if name == BLACK_HOLE => Ok(Register::default()),
            None => error(format!("register {name} is empty")),
        }
    }

    /// A register for `<C-r>`, to which an empty one is no error.
    pub(super) fn register_text(&mut self, name: char) -> Outcome<Option<String>> {
        match self.read_register(Some(name)) {
            Err(Stop::Error(_)) => Ok(None),
            read => read.map(|register| Some(register.text)),
        }
    }

    pub(super) fn store_yank(&mut self, name: Option<char>, register: Register) -> Outcome {
        require(name.is_none_or(Registers::is_writable))?;
        if name != Some(BLACK_HOLE) {
            self.registers.yanks = (self.registers.yanks.0 + 1, name);
            self.registers.fill(name.unwrap_or('0'), register.clone());
            self.export(name, register);
        }
        Ok(())
    }

    /// A delete of more than part of one line, or over a `far` motion, goes to register 1.
    pub(super) fn store_delete(
        &mut self,
        name: Option<char>,
        text: Register,
        far: bool,
    ) -> Outcome {
        require(name.is_none_or(Registers::is_writable))?;
        if name == Some(BLACK_HOLE) {
            return Ok(());
        }
        let small = !text.text.contains('\n');
        if let Some(name) = name {
            self.registers.fill(name, text.clone());
        }
        if !small || far {
            self.registers.shift_numbered();
            self.registers.write('1', text.clone());
            if !name.is_some_and(|name| name.is_ascii_uppercase()) {
                self.registers.unnamed = Some('1');
            }
        }
        if small && name.is_none() {
            self.registers.fill('-', text.clone());
        }
        self.export(name, text);
        Ok(())
    }

    fn export(&mut self, name: Option<char>, contents: Register) {
        let name = name.or(self.options.clipboard_register());
        if let Some(register) = name.filter(|name| is_clipboard(*name)) {
            self.effects.push_back(Effect::SetClipboard { register, text: contents.text.clone() });
            self.registers.write(register, contents);
        }
    }
}
