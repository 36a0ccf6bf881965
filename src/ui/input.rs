//! Feeds the editor, and does what it asks for in return.

use std::time::{Duration, Instant};

use super::command::{Call, Outcome};
use super::window::Content;
use super::{Effect, Focus, Ui};
use crate::keymap::{Key, MapMode};
use crate::protocol::{Event, Failure, Level, Reply, Request, RequestId};
use crate::vim::{self, Input, Invocation, Mode};

/// How long [`Host::exchange`] waits.
pub const MOMENT: Duration = Duration::from_millis(50);

/// What only the process can do for the editor, and must do before the next key is read.
pub trait Host {
    /// `register` is `+`, or `*` for the primary selection.
    fn copy(&mut self, register: char, text: &str);
    fn paste(&mut self, register: char) -> Option<String>;
    /// The keys that have been typed and not yet given to the interface.
    fn pending_keys(&mut self) -> Vec<Key>;
    /// Whether the process has been told to end.
    fn is_closing(&mut self) -> bool;
    /// Sends requests, and gives the engine's next event if that comes within a moment. For a
    /// script, which cannot leave the waiting to the event loop.
    fn exchange(&mut self, requests: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>>;
}

#[derive(Default)]
pub(super) struct State {
    /// When the last key came.
    pub last_key: Option<Instant>,
    pub keys: u64,
    /// The key, by number, that last interrupted with nothing to interrupt.
    idle_interrupt: Option<u64>,
    timed_out: bool,
    /// Replies that the editor's input waits for.
    waits: usize,
    /// Counts the times that the user gave up waiting.
    given_up: u64,
    /// The waiting is over, and input may be left.
    resumed: bool,
}

impl State {
    /// Holds the keys back, in their order, until [`Self::resume`].
    pub fn pause(&mut self) {
        self.waits += 1;
    }

    pub fn resume(&mut self) {
        (self.waits, self.resumed) = (self.waits.saturating_sub(1), true);
    }

    pub fn is_waiting(&self) -> bool {
        self.waits > 0
    }

    /// Notes an interrupt while idle, and says whether the key before it was one too.
    pub fn repeats_idle_interrupt(&mut self) -> bool {
        self.idle_interrupt.replace(self.keys).is_some_and(|last| last + 1 >= self.keys)
    }
}

impl Ui {
    pub fn key(&mut self, key: Key, host: &mut dyn Host) {
        self.notices.dismiss(key.text().is_some() && self.editor.mode().map_mode().takes_text());
        if self.input.is_waiting() && self.interrupts(&[key]) {
            self.give_up();
        }
        self.input.keys += 1;
        let tick = self.editor.buffer().tick();
        match self.which_key_command(key) {
            Some(id) => self.attempt(|ui| ui.run_command(&id, &Call::default())),
            None => self.feed(Input::Key(key), host),
        }
        for key in self.which_key_refill() {
            self.feed(Input::Key(key), host);
        }
        self.update_suggestions(key.text().is_some() && self.editor.buffer().tick() != tick);
        self.catch_scripts_up(host);
    }

    pub fn paste(&mut self, text: String, host: &mut dyn Host) {
        if self.focused_window().is_some() && self.paste_reaches_prompt() {
            self.set_focus(Focus::Prompt);
        }
        self.feed(Input::Paste(text), host);
        self.update_suggestions(false);
    }

    /// A paste is meant for the prompt, unless it can be typed where the keyboard is.
    pub(super) fn paste_reaches_prompt(&self) -> bool {
        let is_read_only = self.focused_window().is_some()
            && !matches!(self.active_content(), Content::File | Content::Pane);
        (is_read_only || self.editor.current() == self.prompt.buffer)
            && !matches!(self.editor.mode(), Mode::Cmdline | Mode::Terminal)
    }

    /// Whether no key has been pressed yet.
    pub(super) fn is_untouched(&self) -> bool {
        self.input.last_key.is_none()
    }

    pub(super) fn input_deadline(&self) -> Option<Instant> {
        let resumed = self.input.resumed.then(Instant::now);
        [resumed, self.timeout(), self.which_key_deadline()].into_iter().flatten().min()
    }

    /// Lets time pass. Draw afterwards.
    pub fn tick(&mut self, host: &mut dyn Host) {
        if self.input.resumed {
            self.drive(host);
        }
        if self.timeout().is_some_and(|timeout| timeout <= Instant::now()) {
            self.feed(Input::Timeout, host);
            self.input.timed_out = true;
        }
        self.catch_scripts_up(host);
    }

    fn timeout(&self) -> Option<Instant> {
        let wait = Duration::from_millis(self.editor.options.timeoutlen as u64);
        let waiting = self.editor.awaits_timeout() && !self.input.timed_out;
        self.input.last_key.filter(|_| waiting)?.checked_add(wait)
    }

    fn feed(&mut self, input: Input, host: &mut dyn Host) {
        self.input.last_key = Some(Instant::now());
        self.input.timed_out = false;
        self.editor.feed(input);
        self.drive(host);
    }

    /// Lets the editor act on its input, until that is used up or has to wait.
    pub(super) fn drive(&mut self, host: &mut dyn Host) {
        self.input.resumed = false;
        self.sync_reader();
        while !self.input.is_waiting()
            && let Some(effect) = self.editor.step()
        {
            self.follow_cursor();
            self.attempt(|ui| ui.obey(effect, host));
        }
        self.follow_cursor();
        self.files.folder.take_if(|_| self.editor.cmdline().is_none());
    }

    /// Asks the engine for what the command in hand needs, so that a macro or a fast typist sees its
    /// outcome. `then` is the rest of that command, and is dropped if the user interrupts.
    pub(super) fn wait_for<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
        then: impl FnOnce(&mut Ui, Result<T, Failure>) -> Outcome + 'static,
    ) -> Outcome {
        let given_up = self.input.given_up;
        self.input.pause();
        self.try_ask(request, move |ui, reply| {
            if ui.input.given_up == given_up {
                ui.input.resume();
                ui.attempt(|ui| then(ui, reply));
            }
        });
        Ok(())
    }

    /// As [`Self::wait_for`], for a request whose reply says nothing.
    pub(super) fn wait_until_done(&mut self, request: impl Into<Request>) -> Outcome {
        self.wait_for(request, |_, done| Ok(done?))
    }

    /// Takes in the engine's events here and now, until the input waits for nothing.
    pub(super) fn wait_out(&mut self, host: &mut dyn Host) -> Outcome {
        while self.input.is_waiting() {
            if !self.hear_engine(host).inspect_err(|_| self.give_up())? && self.is_interrupted(host)
            {
                self.give_up();
            }
        }
        Ok(())
    }

    /// Sends the requests that are queued, and takes in an event if one comes within a moment.
    pub fn hear_engine(&mut self, host: &mut dyn Host) -> anyhow::Result<bool> {
        let mut requests = Vec::new();
        for effect in std::mem::take(&mut self.effects) {
            match effect {
                Effect::Request(id, request) => requests.push((id, *request)),
                other => self.effects.push_back(other),
            }
        }
        Ok(host.exchange(requests)?.map(|event| self.event(event)).is_some())
    }

    fn give_up(&mut self) {
        (self.input.waits, self.input.given_up) = (0, self.input.given_up + 1);
        self.editor.interrupt();
    }

    pub(super) fn attempt(&mut self, work: impl FnOnce(&mut Self) -> Outcome) {
        if let Err(error) = work(self) {
            self.notify(Level::Error, format!("{error:#}"));
            self.editor.fail();
        }
    }

    /// Whether a macro that runs on and on should stop.
    pub fn is_interrupted(&self, host: &mut dyn Host) -> bool {
        let pending = host.pending_keys();
        host.is_closing() || !pending.is_empty() && self.interrupts(&pending)
    }

    /// Whether some of these keys interrupt. An overlay would hide them, so no scope is asked.
    fn interrupts(&self, typed: &[Key]) -> bool {
        let keys = self.editor.keymap.resolver(MapMode::Normal, &[]).keys_for("app.interrupt");
        keys.iter().any(|keys| typed.windows(keys.len()).any(|window| window == keys))
    }

    pub(super) fn obey(&mut self, effect: vim::Effect, host: &mut dyn Host) -> anyhow::Result<()> {
        if let Some(outcome) = self.obey_script(&effect, host) {
            return outcome;
        }
        match effect {
            vim::Effect::Command(Invocation { id, count, register, region, .. }) => {
                self.run_command(&id, &Call { count, register, region, ..Call::default() })?;
            }
            vim::Effect::Relay(input) => self.type_in_terminal(&input),
            vim::Effect::Needs(need) => self.provide(need)?,
            vim::Effect::Elsewhere(elsewhere) => self.go_elsewhere(elsewhere)?,
            vim::Effect::Ex(call) => self.run_ex(call)?,
            vim::Effect::Message(text) => self.say(text),
            vim::Effect::Error(text) => self.notify(Level::Error, self.explain_search(text)),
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
        self.run_slashed(host)
    }
}
