//! The editor's state, and the ways in which its host may change it.

use std::collections::{BTreeMap, VecDeque};
use std::mem;
use std::ops::Range;

use super::buffer::Typing;
use super::cmdline::Histories;
use super::command::{Builtin, Stop};
use super::ex::Job;
use super::ex::substitute::Substitution;
use super::grammar::{Delegated, Pending};
use super::insert::{Insert, Resume};
use super::motion::Find;
use super::pipeline::Reader;
use super::register::Registers;
use super::repeat::Repeats;
use super::search::Search;
use super::typeahead::{Item, Typeahead};
use super::{Answer, Buffer, BufferKind, Cmdline, Effect, Mode, Options, Register};
use crate::keymap::{Key, Keymap, Scope};
use crate::text::{Indent, Pos};

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct BufferId(usize);

/// Buffers that share one keymap, and one set of registers, searches and macros.
///
/// Give it input with [`feed`](Self::feed), then call [`step`](Self::step) until that returns
/// nothing, doing each effect on the way.
#[derive(Default)]
pub struct Editor {
    pub keymap: Keymap,
    pub options: Options,
    pub(super) scopes: Vec<Scope>,

    pub(super) buffer: Buffer,
    pub(super) current: BufferId,
    pub(super) others: BTreeMap<BufferId, Buffer>,
    pub(super) newest: BufferId,

    pub(super) typeahead: Typeahead,
    pub(super) reader: Reader,
    pub(super) pending: Pending,
    pub(super) delegated: Option<Delegated>,
    /// The host has seen to the need of the command that is run again.
    pub(super) provided: bool,
    pub(super) jobs: Vec<Job>,
    pub(super) effects: VecDeque<Effect>,

    pub(super) insert: Insert,
    pub(super) resume: Option<Resume>,
    pub(super) cmdline: Option<Cmdline>,
    /// The `:s///c` that is asking about its matches.
    pub(super) confirm: Option<Substitution>,

    pub(super) registers: Registers,
    pub(super) repeats: Repeats,
    pub(super) search: Search,
    pub(super) last_find: Option<Find>,
    pub(super) histories: Histories,
}

impl Editor {
    /// An editor in Normal mode with one empty, editable buffer, `BufferId::default()`. Its own
    /// commands are registered and no key is bound: register the host's, then load a keymap.
    pub fn new() -> Self {
        let mut editor = Self::default();
        Builtin::all().for_each(|builtin| editor.keymap.commands.register(builtin.command()));
        editor
    }

    pub fn add_buffer(&mut self, kind: BufferKind) -> BufferId {
        self.newest.0 += 1;
        self.others.insert(self.newest, Buffer::new(kind));
        self.newest
    }

    /// Forgets a buffer, unless it is the current one.
    pub fn remove_buffer(&mut self, id: BufferId) {
        self.others.remove(&id);
    }

    /// Makes a buffer current. Each keeps its own mode, cursor and selection meanwhile.
    pub fn focus(&mut self, id: BufferId) {
        let Some(next) = self.others.remove(&id) else { return };
        self.abandon_command();
        self.resume_insert();
        self.break_insert();
        self.buffer.undo.close();
        self.swap_indent();
        let previous = mem::replace(&mut self.buffer, next);
        self.swap_indent();
        self.others.insert(mem::replace(&mut self.current, id), previous);
    }

    /// Gives a buffer that is not current its own `expandtab` and `shiftwidth`.
    pub fn adopt_indent(&mut self, id: BufferId, indent: Indent) {
        if let Some(buffer) = self.others.get_mut(&id) {
            buffer.indent = Some(match indent {
                Indent::Tabs => (false, 0),
                Indent::Spaces(step) => (true, step),
            });
        }
    }

    /// Sets the scope stack, nearest first.
    pub fn set_scopes(&mut self, scopes: Vec<Scope>) {
        self.scopes = scopes;
    }

    /// Enters a mode at the cursor. Operator-pending and the command line are entered by commands,
    /// and a read-only buffer cannot be typed in: those give Normal mode.
    pub fn set_mode(&mut self, mode: Mode) {
        self.abandon_command();
        self.resume = None;
        self.break_insert();
        (self.buffer.typing, self.buffer.relays) = (None, mode == Mode::Terminal);
        self.buffer.end_visual();
        match mode {
            Mode::Visual(shape) => self.buffer.start_visual(shape),
            _ if self.buffer.kind == BufferKind::ReadOnly => {}
            Mode::Insert => self.buffer.typing = Some(Typing::Insert),
            Mode::Replace => self.buffer.typing = Some(Typing::Replace),
            Mode::Normal | Mode::Operator | Mode::Cmdline | Mode::Terminal => {}
        }
        self.clamp_cursor();
    }

    /// Moves a cursor to the nearest place where it may be.
    pub fn set_cursor(&mut self, id: BufferId, pos: Pos) {
        self.change(id, |buffer| buffer.go(pos));
    }

    /// Replaces the whole text as one undo step, and puts the cursor at its end.
    pub fn set_text(&mut self, id: BufferId, text: &str) {
        self.replace(id, Pos::default()..Pos::new(usize::MAX, usize::MAX), text);
    }

    /// Replaces some text as one undo step, and puts the cursor after it.
    pub fn replace(&mut self, id: BufferId, range: Range<Pos>, text: &str) {
        self.change(id, |buffer| {
            buffer.end_visual();
            let (start, end) = (buffer.text.clamp(range.start), buffer.text.clamp(range.end));
            let end = buffer.replace(start..end.max(start), text);
            buffer.go(end);
        });
    }

    /// Replaces whole lines, in a read-only buffer too. The cursor, the selection and the marks
    /// stay on their text. An empty buffer has one empty line, so first replace `0..1`.
    pub fn splice_lines(&mut self, id: BufferId, range: Range<usize>, lines: &[impl AsRef<str>]) {
        self.change(id, |buffer| buffer.splice(range, lines));
        if let Some(waiting) = self.pending.operator.as_mut().filter(|_| id == self.current) {
            (waiting.origin, waiting.anchor) = (self.buffer.cursor, self.buffer.cursor);
        }
    }

    /// As [`splice_lines`](Self::splice_lines) for each in turn, but as one undo step.
    pub fn splice_all(&mut self, id: BufferId, changes: Vec<(Range<usize>, Vec<&str>)>) {
        self.change(id, |buffer| {
            changes.into_iter().for_each(|(old, new)| buffer.splice(old, &new))
        });
    }

    /// Forgets a buffer's undo history, marks and jumps.
    pub fn clear_history(&mut self, id: BufferId) {
        self.change(id, Buffer::clear_history);
    }

    /// Tells a buffer how it is shown: the width at which lines wrap, if they do, for `gj` and
    /// its kin, and the lines in view, for `H`, `M` and `L`.
    pub fn set_view(&mut self, id: BufferId, wrap: Option<usize>, lines: Range<usize>) {
        if let Some(buffer) = self.buffer_mut(id) {
            (buffer.wrap, buffer.viewport) = (wrap, Some(lines));
        }
    }

    /// Runs a command before any waiting input, as if its keys had been typed.
    pub fn run(&mut self, id: &str, count: Option<usize>) {
        if self.buffer.typing.is_none() {
            self.buffer.undo.close();
        }
        self.trigger(id, count);
    }

    /// Runs a command line, written without its `:`, before any waiting input.
    pub fn run_ex(&mut self, line: &str) {
        self.start_ex(line);
    }

    /// Runs command lines one after another, until one fails.
    pub fn run_all(&mut self, lines: Vec<String>) {
        self.start_ex("");
        self.jobs.push(Job::Lines(lines.into_iter()));
    }

    /// Types keys before any waiting input, as the right side of a mapping does.
    pub fn run_keys(&mut self, keys: &[Key], remap: bool) {
        let keys = self.keymap.expand(keys);
        self.typeahead.push_front(keys.into_iter().map(|key| Item::Key { key, remap }));
    }

    /// Completes the host's motion or text object. One that gets no answer has failed.
    pub fn answer(&mut self, answer: Answer) {
        if let Some(delegated) = &mut self.delegated {
            delegated.answer = Some(answer);
        }
    }

    /// Fails the host's command, which drops the rest of the macro or mapping that ran it.
    pub fn fail(&mut self) {
        self.delegated = None;
        self.abort_jobs();
        self.stop(Stop::Failed);
    }

    /// Drops all waiting input, and whatever command or macro is under way.
    pub fn interrupt(&mut self) {
        self.abandon_jobs();
        self.typeahead = Typeahead::default();
        self.abandon_command();
        self.fail();
    }

    /// Answers [`Effect::GetClipboard`].
    pub fn set_clipboard(&mut self, register: char, text: &str) {
        self.registers.receive_clipboard(register, text);
    }

    pub fn set_register(&mut self, name: char, register: Register) {
        self.registers.write(name, register);
    }

    fn swap_indent(&mut self) {
        if let Some((expandtab, shiftwidth)) = &mut self.buffer.indent {
            mem::swap(expandtab, &mut self.options.expandtab);
            mem::swap(shiftwidth, &mut self.options.shiftwidth);
        }
    }

    pub(super) fn buffer_mut(&mut self, id: BufferId) -> Option<&mut Buffer> {
        if id == self.current { Some(&mut self.buffer) } else { self.others.get_mut(&id) }
    }

    /// Lets the host change a buffer behind the back of whatever was being typed in it.
    fn change(&mut self, id: BufferId, change: impl FnOnce(&mut Buffer)) {
        if id == self.current {
            self.break_insert();
            self.confirm = None;
        }
        let suspended = id == self.current && self.resume.is_some();
        let Some(buffer) = self.buffer_mut(id) else { return };
        buffer.undo.close();
        change(buffer);
        buffer.settle(suspended);
        buffer.undo.close();
    }

    /// Tells of a command that was typed and did more than is seen at a glance.
    pub(super) fn report(&mut self, count: usize, what: &str) {
        if count > 2 && self.typeahead.was_typed() && self.buffer.marks.queue.is_none() {
            self.message(format!("{count} {what}"));
        }
    }

    pub(super) fn message(&mut self, text: impl Into<String>) {
        if !self.is_silent() {
            self.effects.push_back(Effect::Message(text.into()));
        }
    }
}
