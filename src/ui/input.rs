//! Feeds the editor, and does what it asks for in return.

use std::time::{Duration, Instant};

use super::Ui;
use super::command::Call;
use crate::keymap::{Key, MapMode};
use crate::protocol::Level;
use crate::vim::{self, Input, Invocation};

/// What only the process can do for the editor, and must do before the next key is read.
pub trait Host {
    /// `register` is `+`, or `*` for the primary selection.
    fn copy(&mut self, register: char, text: &str);
    fn paste(&mut self, register: char) -> Option<String>;
    /// The keys that have been typed and not yet given to the interface.
    fn pending_keys(&mut self) -> Vec<Key>;
    /// Whether the process has been told to end.
    fn is_closing(&mut self) -> bool;
}

#[derive(Default)]
pub(super) struct State {
    /// When the last key came.
    pub last_key: Option<Instant>,
    keys: u64,
    /// The key, by number, that last interrupted with nothing to interrupt.
    idle_interrupt: Option<u64>,
    timed_out: bool,
}

impl State {
    /// Notes an interrupt while idle, and says whether the key before it was one too.
    pub fn repeats_idle_interrupt(&mut self) -> bool {
        self.idle_interrupt.replace(self.keys).is_some_and(|last| last + 1 >= self.keys)
    }
}

impl Ui {
    pub fn key(&mut self, key: Key, host: &mut dyn Host) {
        self.notices.dismiss(key.text().is_some() && self.editor.mode().map_mode().takes_text());
        self.input.keys += 1;
        match self.which_key_command(key) {
            Some(id) => self.attempt(|ui| ui.run_command(&id, &Call::default())),
            None => self.feed(Input::Key(key), host),
        }
        for key in self.which_key_refill() {
            self.feed(Input::Key(key), host);
        }
    }

    pub fn paste(&mut self, text: String, host: &mut dyn Host) {
        self.leave_transcript_to_paste();
        self.feed(Input::Paste(text), host);
    }

    /// Whether no key has been pressed yet.
    pub(super) fn is_untouched(&self) -> bool {
        self.input.last_key.is_none()
    }

    pub(super) fn input_deadline(&self) -> Option<Instant> {
        [self.timeout(), self.which_key_deadline()].into_iter().flatten().min()
    }

    /// Lets time pass. Draw afterwards.
    pub fn tick(&mut self, host: &mut dyn Host) {
        if self.timeout().is_some_and(|timeout| timeout <= Instant::now()) {
            self.feed(Input::Timeout, host);
            self.input.timed_out = true;
        }
    }

    fn timeout(&self) -> Option<Instant> {
        let wait = Duration::from_millis(self.editor.options.timeoutlen as u64);
        let waiting = self.editor.awaits_timeout() && !self.input.timed_out;
        self.input.last_key.filter(|_| waiting)?.checked_add(wait)
    }

    fn feed(&mut self, input: Input, host: &mut dyn Host) {
        self.input.last_key = Some(Instant::now());
        self.input.timed_out = false;
        self.sync_reader();
        self.editor.feed(input);
        while let Some(effect) = self.editor.step() {
            self.follow_cursor();
            self.attempt(|ui| ui.obey(effect, host));
        }
        self.follow_cursor();
    }

    fn attempt(&mut self, work: impl FnOnce(&mut Self) -> anyhow::Result<()>) {
        if let Err(error) = work(self) {
            self.notify(Level::Error, format!("{error:#}"));
            self.editor.fail();
        }
    }

    /// Whether a macro that runs on and on should stop.
    pub fn is_interrupted(&self, host: &mut dyn Host) -> bool {
        let (pending, resolver) = (host.pending_keys(), self.editor.resolver(MapMode::Normal));
        let typed = |keys: &Vec<Key>| pending.windows(keys.len()).any(|window| window == keys);
        host.is_closing()
            || !pending.is_empty() && resolver.keys_for("app.interrupt").iter().any(typed)
    }

    pub(super) fn obey(&mut self, effect: vim::Effect, host: &mut dyn Host) -> anyhow::Result<()> {
        if let Some(outcome) = self.obey_script(&effect, host) {
            return outcome;
        }
        match effect {
            vim::Effect::Command(Invocation { id, count, .. }) => {
                self.run_command(&id, &Call { count, ..Call::default() })?;
            }
            vim::Effect::Ex(call) => self.run_ex(call)?,
            vim::Effect::Message(text) => self.say(text),
            vim::Effect::Error(text) => self.notify(Level::Error, text),
            vim::Effect::SetClipboard { register, text } => host.copy(register, &text),
            vim::Effect::GetClipboard { register } => {
                if let Some(text) = host.paste(register) {
                    self.editor.set_clipboard(register, &text);
                }
            }
            vim::Effect::ReadOnly => self.notify(Level::Info, "This text cannot be edited."),
            vim::Effect::Busy if self.is_interrupted(host) => self.editor.interrupt(),
            vim::Effect::Busy => {}
        }
        Ok(())
    }
}
