//! What a script may do to the editor.
//!
//! Unlike the host's own edits, a script's join the undo step of the key that ran it, and leave the
//! cursor on its text. A script can also run keys in the middle of a command.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;

use super::command::Call;
use super::ex::substitute::Substitution;
use super::ex::{Job, MAX_NUMBER};
use super::grammar::{Delegated, Pending};
use super::insert::Resume;
use super::options::{SETTINGS, Setting, Value};
use super::pipeline::Reader;
use super::register::Registers;
use super::repeat::Change;
use super::typeahead::{Item, Step, Typeahead};
use super::{Buffer, BufferId, BufferKind, Editor, Effect, Register};
use crate::keymap::{Key, MapMode};
use crate::text::{Pos, did_you_mean};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum OptionValue {
    Flag(bool),
    Number(i64),
    Text(String),
}

/// All that was under way when a script began to run keys of its own.
pub struct UnderWay {
    buffer: BufferId,
    typeahead: Typeahead,
    reader: Reader,
    pending: Pending,
    delegated: Option<Delegated>,
    jobs: Vec<Job>,
    effects: VecDeque<Effect>,
    resume: Option<Resume>,
    confirm: Option<Substitution>,
}

/// What `.` repeats.
pub struct LastChange(Option<Change>);

impl Editor {
    /// Makes room for other input, which neither sees nor disturbs what is under way.
    pub fn set_aside(&mut self) -> UnderWay {
        // No key will follow that input, so none of it waits for a longer mapping.
        let mut typeahead = Typeahead::default();
        typeahead.push_front([Item::Timeout]);
        UnderWay {
            buffer: self.current,
            typeahead: mem::replace(&mut self.typeahead, typeahead),
            reader: mem::take(&mut self.reader),
            pending: mem::take(&mut self.pending),
            delegated: self.delegated.take(),
            jobs: mem::take(&mut self.jobs),
            effects: mem::take(&mut self.effects),
            resume: self.resume.take(),
            confirm: self.confirm.take(),
        }
    }

    /// Drops what the other input left unfinished, and goes on with what was set aside.
    pub fn take_up(&mut self, outer: UnderWay) {
        self.resume_insert();
        (self.typeahead, self.delegated) = (outer.typeahead, outer.delegated);
        (self.jobs, self.effects) = (outer.jobs, outer.effects);
        (self.reader, self.pending) = Default::default();
        if outer.buffer == self.current {
            (self.reader, self.pending) = (outer.reader, outer.pending);
            self.resume = outer.resume.filter(|_| self.buffer.typing.is_none());
            self.confirm = self.confirm.take().or(outer.confirm);
        }
    }

    pub fn last_change(&self) -> LastChange {
        LastChange(self.repeats.change.clone())
    }

    pub fn restore_last_change(&mut self, LastChange(change): LastChange) {
        self.repeats.change = change;
    }

    /// As [`run`](Self::run), but within the undo step that is open.
    pub fn trigger(&mut self, id: &str, count: Option<usize>) {
        let count = count.filter(|count| *count > 0);
        self.typeahead.push_front([Item::Step(Step::Call(Call { count, ..Call::new(id) }))]);
    }

    /// Types the keys that a mapping of `lhs` in `mode` has computed.
    pub fn run_computed(&mut self, mode: MapMode, lhs: &[Key], rhs: &[Key], remap: bool) {
        let rhs = self.keymap.expand(rhs);
        self.pending.keys.truncate(self.pending.keys.len().saturating_sub(lhs.len()));
        if mode == MapMode::Normal && !rhs.is_empty() {
            self.suspend_insert(false);
        }
        let (first, rest) = rhs.split_at(usize::from(rhs.starts_with(&self.keymap.expand(lhs))));
        self.run_keys(rest, remap);
        self.run_keys(first, false);
    }

    pub fn edit_lines(&mut self, range: Range<usize>, lines: &[String]) -> Result<(), String> {
        self.edit(|buffer| buffer.splice(range, lines))
    }

    pub fn edit_text(
        &mut self,
        Range { start, end }: Range<Pos>,
        text: &str,
    ) -> Result<(), String> {
        self.edit(|buffer| {
            let new_end = buffer.replace(start..end, text);
            let follow = |pos: Pos| match pos {
                _ if pos < end => pos.min(new_end),
                _ if pos.line == end.line => {
                    Pos::new(new_end.line, new_end.col + pos.col - end.col)
                }
                _ => Pos::new(pos.line - end.line + new_end.line, pos.col),
            };
            buffer.go(follow(buffer.cursor));
            buffer.visual.iter_mut().for_each(|visual| visual.anchor = follow(visual.anchor));
        })
    }

    pub fn move_cursor(&mut self, to: Pos) {
        self.adjust(|buffer| buffer.go(to));
    }

    fn edit(&mut self, edit: impl FnOnce(&mut Buffer)) -> Result<(), String> {
        if self.buffer.kind == BufferKind::ReadOnly {
            return Err("this text cannot be edited".to_owned());
        }
        self.adjust(edit);
        Ok(())
    }

    fn adjust(&mut self, change: impl FnOnce(&mut Buffer)) {
        self.break_insert();
        self.confirm = None;
        change(&mut self.buffer);
        self.clamp_cursor();
    }

    /// As [`register`](Self::register), but a name that no register has is an error.
    pub fn named_register(&self, name: char) -> Result<Option<&Register>, String> {
        Registers::is_name(name).then(|| self.register(name)).ok_or(format!("no register {name}"))
    }

    pub fn set_named_register(&mut self, name: char, register: Register) -> Result<(), String> {
        self.named_register(name)?;
        if !Registers::is_writable(name) {
            return Err(format!("register {name} is read-only"));
        }
        self.set_register(name, register);
        Ok(())
    }

    pub fn option(&mut self, name: &str) -> Result<OptionValue, String> {
        Ok(match setting(name)?.value {
            Value::Flag(flag) => OptionValue::Flag(*flag(&mut self.options)),
            Value::Number(number) => OptionValue::Number(*number(&mut self.options) as i64),
            Value::Text { get, .. } => OptionValue::Text(get(self)),
        })
    }

    pub fn set_option(&mut self, name: &str, value: Option<OptionValue>) -> Result<(), String> {
        let outcome = match (&setting(name)?.value, value) {
            (Value::Flag(flag), Some(OptionValue::Flag(value))) => {
                *flag(&mut self.options) = value;
                Ok(())
            }
            (Value::Number(number), Some(OptionValue::Number(value)))
                if (0..=MAX_NUMBER as i64).contains(&value) =>
            {
                *number(&mut self.options) = value as usize;
                Ok(())
            }
            (Value::Text { set, .. }, Some(OptionValue::Text(value))) => set(self, &value),
            (Value::Flag(_), _) => Err("it is true or false".to_owned()),
            (Value::Number(_), _) => Err(format!("it is a whole number from 0 to {MAX_NUMBER}")),
            (Value::Text { .. }, _) => Err("it is a string".to_owned()),
        };
        outcome.map_err(|why| format!("cannot set `{name}`: {why}"))
    }

    /// Forgets all but the keymap and the buffers that are not current, and empties the current one.
    pub fn reset(&mut self) {
        let mut fresh = Self::default();
        mem::swap(&mut fresh.keymap, &mut self.keymap);
        mem::swap(&mut fresh.scopes, &mut self.scopes);
        mem::swap(&mut fresh.others, &mut self.others);
        (fresh.current, fresh.newest) = (self.current, self.newest);
        // The tick goes on, since the host tells by it that the text has changed.
        fresh.buffer.tick = self.buffer.tick + 1;
        *self = fresh;
    }
}

fn setting(name: &str) -> Result<&'static Setting, String> {
    let names = SETTINGS.iter().map(|it| it.name);
    Setting::named(name)
        .ok_or_else(|| format!("unknown option `{name}`{}", did_you_mean(name, names)))
}
