//! What the host reads in order to draw. Nothing here changes the editor.

use std::ops::Range;

use super::buffer::Typing;
use super::ex::substitute::CONFIRM_SCOPE;
use super::grammar::{COUNT_SCOPE, LINE_MOTION};
use super::{Argument, Buffer, BufferId, Cmdline, Editor, Register, Shape};
use crate::keymap::{Continuation, Key, MapMode, Resolver, Scope, Target};
use crate::text::Pos;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Normal,
    Insert,
    Replace,
    Visual(Shape),
    Operator,
    Cmdline,
    /// What is no mapping is given to the host.
    Terminal,
}

impl Mode {
    /// What Neovim's `mode()` returns.
    pub fn code(self) -> &'static str {
        match self {
            Self::Normal => "n",
            Self::Insert => "i",
            Self::Replace => "R",
            Self::Visual(Shape::Char) => "v",
            Self::Visual(Shape::Line) => "V",
            Self::Visual(Shape::Block) => "\x16",
            Self::Operator => "no",
            Self::Cmdline => "c",
            Self::Terminal => "t",
        }
    }

    pub fn map_mode(self) -> MapMode {
        match self {
            Self::Normal => MapMode::Normal,
            Self::Insert | Self::Replace => MapMode::Insert,
            Self::Visual(_) => MapMode::Visual,
            Self::Operator => MapMode::Operator,
            Self::Cmdline => MapMode::Cmdline,
            Self::Terminal => MapMode::Terminal,
        }
    }
}

impl Editor {
    /// The mode that comes back after one command, as under `<C-o>`.
    pub fn suspended_mode(&self) -> Option<Mode> {
        Some(match self.resume.as_ref().filter(|_| self.buffer.typing.is_none())?.typing {
            Typing::Insert => Mode::Insert,
            Typing::Replace => Mode::Replace,
        })
    }

    pub fn mode(&self) -> Mode {
        match (self.buffer.typing, self.buffer.visual) {
            _ if self.cmdline.is_some() => Mode::Cmdline,
            _ if self.pending.operator.is_some() => Mode::Operator,
            _ if self.buffer.relays => Mode::Terminal,
            (Some(Typing::Insert), _) => Mode::Insert,
            (Some(Typing::Replace), _) => Mode::Replace,
            (None, Some(visual)) => Mode::Visual(visual.shape),
            (None, None) => Mode::Normal,
        }
    }

    pub fn scopes(&self) -> &[Scope] {
        &self.scopes
    }

    pub fn current(&self) -> BufferId {
        self.current
    }

    /// The current buffer.
    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    pub fn get(&self, id: BufferId) -> Option<&Buffer> {
        if id == self.current { Some(&self.buffer) } else { self.others.get(&id) }
    }

    pub fn cmdline(&self) -> Option<&Cmdline> {
        self.cmdline.as_ref()
    }

    /// The register into which a macro is being recorded.
    pub fn recording(&self) -> Option<char> {
        self.repeats.recording.as_ref().map(|recording| recording.register)
    }

    /// A register, if it was ever written.
    pub fn register(&self, name: char) -> Option<&Register> {
        self.registers.get(name)
    }

    /// Whether to send [`Input::Timeout`](super::Input::Timeout) if no key comes in time.
    pub fn awaits_timeout(&self) -> bool {
        self.reader.times_out
    }

    /// What the command being typed reads next, if not mapped keys.
    pub fn awaits_argument(&self) -> Option<Argument> {
        self.reader.awaiting.as_ref().map(|awaiting| awaiting.argument)
    }

    /// The keys that have begun a mapping without finishing one.
    pub fn unresolved_keys(&self) -> Vec<Key> {
        self.typeahead.keys(&self.langmap()).map(|(key, _)| key).collect()
    }

    /// All the keys of the command being typed, as `showcmd` shows them.
    pub fn pending_keys(&self) -> Vec<Key> {
        let earlier = if self.cmdline.is_some() { &[][..] } else { &self.pending.keys };
        [earlier, &self.unresolved_keys()].concat()
    }

    /// Asks about the keys of any mode in the active scopes.
    pub fn resolver(&self, mode: MapMode) -> Resolver<'_> {
        self.keymap.resolver(mode, &self.scopes)
    }

    /// The keys that can be typed next, and what each would do.
    pub fn continuations(&self) -> Vec<Continuation> {
        if self.reader.awaiting.is_some() {
            return Vec::new();
        }
        let (scopes, typed) = (self.active_scopes(), self.unresolved_keys());
        let resolver = self.keymap.resolver(self.mode().map_mode(), &scopes);
        let mut next = resolver.after(&typed).continuations();
        if let Some(key) = self.doubling_key().filter(|_| typed.is_empty()) {
            let description = self.keymap.commands.get(LINE_MOTION).map(|it| &*it.description);
            next.retain(|continuation| continuation.key != key);
            next.push(Continuation {
                key,
                description: description.unwrap_or_default().to_owned(),
                target: Some(Target::command(LINE_MOTION)),
                is_prefix: false,
            });
            next.sort_by_key(|continuation| continuation.key);
        }
        next
    }

    /// The host's scopes, under those that the editor's own state adds.
    pub(super) fn active_scopes(&self) -> Vec<Scope> {
        let confirm = self.confirm.as_ref().map(|_| Scope::modal(CONFIRM_SCOPE));
        let counting = self.pending.digits.is_some() && self.cmdline.is_none();
        let count = counting.then(|| Scope::overlay(COUNT_SCOPE));
        confirm.into_iter().chain(count).chain(self.scopes.iter().cloned()).collect()
    }

    /// The bytes of `line`, a line of any buffer, to highlight as search matches.
    pub fn search_matches(&self, line: &str) -> Vec<Range<usize>> {
        let typed = self.cmdline.as_ref().and_then(|cmdline| cmdline.pattern.as_ref());
        let pattern = typed.or(self.search.highlighted.as_ref()).filter(|_| self.options.hlsearch);
        pattern.map(|pattern| pattern.find_all(line)).unwrap_or_default()
    }

    /// The match to bring into view: the one that the search being typed would go to, or the one
    /// that `:s///c` asks about.
    pub fn current_match(&self) -> Option<Range<Pos>> {
        let typed = self.cmdline.as_ref().and_then(|cmdline| cmdline.preview.clone());
        typed.or_else(|| self.confirm.as_ref()?.current(&self.buffer.text))
    }
}
