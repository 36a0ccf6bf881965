//! The seam between the interface and scripts: it calls them through [`Scripts`], and they drive it
//! through the methods here. Nothing here knows their language.

use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Context, anyhow};

use super::command::{Command, Outcome};
use super::completion::words;
use super::{Effect, Focus, Host, Ui, files};
use crate::keymap::{Key, Role};
use crate::protocol::{Event, Level, Part, PartId, SessionId, ToolCall};
use crate::vim::{self, Editor, ExCall, Invocation, Region};

pub(super) const COMMANDS: &[Command] = &[
    Command::new(LUA, "Run Lua code", |ui, _| {
        // With code to run, the line never gets here.
        ui.editor.start_cmdline(':', "lua ");
        Ok(())
    })
    .ex(&["lua"])
    .taking("CODE"),
    Command::new(SOURCE, "Run a Lua file", |ui, _| {
        // As for `:lua`, only a key or the palette gets here.
        ui.editor.start_cmdline(':', "source ");
        Ok(())
    })
    .ex(&["source", "so", "luafile"])
    .taking(files::PATH)
    .completing(files::paths),
    Command::new(
        "plugin.order",
        "List the plugins, or reload, enable or disable one",
        |ui, call| ui.order_plugin(&call.args),
    )
    .ex(&["plugin"])
    .taking("[reload|enable|disable ID]")
    .completing(|ui| {
        let line = ui.editor.cmdline().map_or("", |line| line.text.trim_start());
        match ui.script.scripts.as_ref().filter(|_| line.split(' ').count() > 2) {
            Some(scripts) => scripts.plugins(),
            None => words(ORDERS.map(|(word, _)| word)),
        }
    }),
];

const LUA: &str = "lua.run";
const SOURCE: &str = "lua.source";
const ORDERS: [(&str, PluginOrder); 3] = [
    ("reload", PluginOrder::Reload),
    ("enable", PluginOrder::Enable),
    ("disable", PluginOrder::Disable),
];

#[derive(Clone, Copy)]
pub enum PluginOrder {
    Reload,
    Enable,
    Disable,
}

/// A script may run keys that call a script again, so no method takes `&mut self`.
pub trait Scripts {
    /// Whether a script registered this command.
    fn has(&self, id: &str) -> bool;
    fn run(&self, ui: &mut Ui, host: &mut dyn Host, call: ScriptCall) -> Outcome;
    /// Runs what follows `:lua`.
    fn execute(&self, ui: &mut Ui, host: &mut dyn Host, code: &str) -> Outcome;
    /// The commands that scripts have registered.
    fn offers(&self, ui: &mut Ui) -> Vec<Offer>;
    /// What could stand for `word` in the argument of one of those, each with its meaning.
    fn complete(&self, ui: &mut Ui, id: &str, word: &str) -> Vec<(String, String)>;
    /// Each one's id, and its state in a few words.
    fn plugins(&self) -> Vec<(String, String)>;
    fn order(&self, ui: &mut Ui, order: PluginOrder, id: &str) -> Outcome;
    /// Notes what the engine has said. No script runs until [`Self::catch_up`].
    fn hear(&self, event: &Event);
    /// When to catch up, if no key comes before.
    fn deadline(&self, ui: &Ui) -> Option<Instant>;
    /// Runs the scripts whose wait is over, and those that listen for what has happened.
    fn catch_up(&self, ui: &mut Ui, host: &mut dyn Host);
}

/// How a script's command shows in lists.
#[derive(Clone, Default)]
pub struct Offer {
    pub id: String,
    pub description: Option<String>,
    pub category: Option<String>,
    /// Its names after a `/`. The first is the one to suggest.
    pub slash: Vec<String>,
    /// It comes first in the palette.
    pub suggested: bool,
    pub is_listed: bool,
}

/// One use of a script's command, by a key or from the command line.
pub struct ScriptCall {
    pub invocation: Invocation,
    pub args: String,
    pub bang: bool,
}

#[derive(Default)]
pub(super) struct State {
    pub scripts: Option<Rc<dyn Scripts>>,
    /// A slash command that is to run once the command in hand is done, and the prompt that it was.
    pub slashed: Option<(ScriptCall, String)>,
    /// There is nobody to close what opens by itself.
    pub unattended: bool,
}

/// What becomes of an error in the input that a script runs.
#[derive(Clone, Copy, PartialEq)]
pub enum OnError {
    Notify,
    Return,
}

impl Ui {
    pub fn set_scripts(&mut self, scripts: Rc<dyn Scripts>) {
        self.script.scripts = Some(scripts);
    }

    pub fn directory(&self) -> &Path {
        &self.directory
    }

    /// A tool call among the loaded messages of any open session.
    pub fn call_at(&self, session: &SessionId, id: PartId) -> Option<&ToolCall> {
        let mut threads = self.threads().flat_map(|thread| thread.family());
        let thread = threads.find(|it| it.id() == Some(session))?;
        match id.find(thread.reader.transcript.messages())? {
            Part::Tool(call) => Some(call),
            _ => None,
        }
    }

    pub(super) fn offers(&mut self) -> Vec<Offer> {
        self.script.scripts.clone().map(|scripts| scripts.offers(self)).unwrap_or_default()
    }

    pub(super) fn run_slashed(&mut self, host: &mut dyn Host) -> Outcome {
        let Some(((call, text), scripts)) =
            self.script.slashed.take().zip(self.script.scripts.clone())
        else {
            return Ok(());
        };
        // What follows the name may have been meant for the model.
        let has_args = !call.args.is_empty();
        scripts
            .run(self, host, call)
            .inspect_err(|_| self.put_back(if has_args { text } else { String::new() }))
    }

    pub(super) fn catch_scripts_up(&mut self, host: &mut dyn Host) {
        if let Some(scripts) = self.script.scripts.clone() {
            scripts.catch_up(self, host);
        }
    }

    fn order_plugin(&mut self, words: &str) -> Outcome {
        let scripts = self.script.scripts.clone().context("there is no Lua here")?;
        if words.is_empty() {
            let line = |(id, state)| format!("{id:<24} {state}");
            self.say(scripts.plugins().into_iter().map(line).collect::<Vec<_>>().join("\n"));
            return Ok(());
        }
        let (word, id) = words.split_once(' ').unwrap_or((words, ""));
        let order = ORDERS.into_iter().find(|(name, _)| *name == word && !id.is_empty());
        scripts.order(
            self,
            order.context("write `reload`, `enable` or `disable`, and an id")?.1,
            id.trim(),
        )
    }

    pub fn quit(&mut self) {
        self.effects.push_back(Effect::Quit);
    }

    /// From here on, no dialog or document opens unless it is asked for.
    pub fn leave_unattended(&mut self) {
        self.script.unattended = true;
        self.input.last_key = Some(Instant::now());
    }

    /// Goes to an empty prompt in Normal mode, with the editor as it started but for its keymap.
    pub fn reset_editor(&mut self) {
        while self.close_overlay() {}
        self.leave_route();
        self.close_document();
        (self.which_key, self.completion) = Default::default();
        self.set_focus(Focus::Prompt);
        self.editor.reset();
        self.input = Default::default();
        self.leave_unattended();
        self.notices = Default::default();
    }

    /// Types a key, and waits for whatever its command needs of the engine.
    pub fn key_to_its_end(&mut self, key: Key, host: &mut dyn Host) -> Outcome {
        self.key(key, host);
        while self.input.is_waiting() {
            self.wait_out(host)?;
            self.drive(host);
        }
        Ok(())
    }

    /// Runs at once, and to its end, the input that `start` gives the editor, ahead of whatever
    /// command or macro is under way.
    pub fn interpose(
        &mut self,
        host: &mut dyn Host,
        on_error: OnError,
        start: impl FnOnce(&mut Editor),
    ) -> Outcome {
        self.sync_reader();
        let outer = self.editor.set_aside();
        start(&mut self.editor);
        let mut outcome = Ok(());
        while let Some(effect) = self.editor.step() {
            self.follow_cursor();
            let error = match effect {
                vim::Effect::Error(text) => Some(anyhow!(text)),
                vim::Effect::ReadOnly if on_error == OnError::Return => {
                    Some(anyhow!("this text cannot be edited"))
                }
                effect => {
                    let obeyed = self.obey(effect, host).and_then(|()| self.wait_out(host));
                    obeyed.inspect_err(|_| self.editor.fail()).err()
                }
            };
            match (error, on_error) {
                (Some(error), OnError::Return) => outcome = outcome.and(Err(error)),
                (Some(error), OnError::Notify) => {
                    self.notify(Level::Error, format!("{error:#}"));
                }
                (None, _) => {}
            }
        }
        self.editor.take_up(outer);
        self.follow_cursor();
        outcome
    }

    /// Does an effect if it is for a script.
    pub(super) fn obey_script(
        &mut self,
        effect: &vim::Effect,
        host: &mut dyn Host,
    ) -> Option<Outcome> {
        let scripts = self.script.scripts.clone()?;
        let call = match effect {
            vim::Effect::Command(it) if scripts.has(&it.id) => {
                ScriptCall { invocation: it.clone(), args: String::new(), bang: false }
            }
            vim::Effect::Ex(ExCall { name, args, .. })
                if ["lua", LUA].contains(&name.as_str()) && !args.is_empty() =>
            {
                return Some(scripts.execute(self, host, args));
            }
            vim::Effect::Ex(ExCall { name, args, .. }) if name == "=" && !args.is_empty() => {
                return Some(scripts.execute(self, host, &format!("={args}")));
            }
            vim::Effect::Ex(ExCall { name, bang, args, range }) if scripts.has(name) => {
                self.editor.keymap.commands.get(name).filter(|it| it.role == Role::Action)?;
                let region = range.clone().map(Region::Lines);
                let invocation = Invocation::new(name.as_str(), region);
                ScriptCall { invocation, args: args.clone(), bang: *bang }
            }
            vim::Effect::Ex(ExCall { name, args, .. })
                if Command::named(name).is_some_and(|it| it.id == SOURCE) =>
            {
                let name = self.file_named(if args.is_empty() { "%" } else { args.trim() });
                // Lua reads every escape that Rust writes.
                let code =
                    name.map(|it| format!("dofile({:?})", self.locate(&it).to_string_lossy()));
                return Some(code.and_then(|code| scripts.execute(self, host, &code)));
            }
            _ => return None,
        };
        Some(scripts.run(self, host, call))
    }
}
