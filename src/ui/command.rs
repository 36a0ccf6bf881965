//! The shape of an interface command, and running one. Each feature keeps its own table of them.

use anyhow::bail;

use super::{
    Effect, Ui, approvals, completion, connect, document, health, help, keys, models, notices,
    overlay, picker, prompt, queue, reader, script, sessions, themes, which_key,
};
use crate::keymap::{self, Role};
use crate::protocol::{Level, SessionRequest};
use crate::text::did_you_mean;
use crate::vim::ExCall;

const TABLES: &[&[Command]] = &[
    COMMANDS,
    approvals::COMMANDS,
    completion::COMMANDS,
    connect::COMMANDS,
    document::COMMANDS,
    health::COMMANDS,
    help::COMMANDS,
    keys::COMMANDS,
    models::COMMANDS,
    notices::COMMANDS,
    overlay::COMMANDS,
    picker::COMMANDS,
    prompt::COMMANDS,
    queue::COMMANDS,
    reader::COMMANDS,
    script::COMMANDS,
    sessions::COMMANDS,
    themes::COMMANDS,
    which_key::COMMANDS,
];

const COMMANDS: &[Command] = &[
    Command::new("app.quit", "Quit", |ui, _| ui.effect(Effect::Quit))
        .ex(&["qall", "qa", "quitall", "wqall", "wqa", "xall", "xa"]),
    Command::new("app.close", "Close what is open, or else quit", |ui, _| {
        if ui.close_overlay() || ui.close_document() { Ok(()) } else { ui.effect(Effect::Quit) }
    })
    .ex(&["quit", "q", "wq", "x"]),
    Command::new("app.interrupt", "Interrupt the agent; twice when idle, quit", |ui, _| {
        ui.interrupt()
    }),
    Command::new("app.suspend", "Suspend to the shell", |ui, _| ui.effect(Effect::Suspend))
        .ex(&["suspend", "sus", "stop"]),
    Command::new("app.redraw", "Draw the whole screen again", |ui, _| ui.effect(Effect::Redraw))
        .ex(&["redraw"]),
];

/// An error becomes a notice, and drops the rest of the macro or mapping that ran the command.
pub(super) type Outcome = anyhow::Result<()>;

pub(super) struct Command {
    pub id: &'static str,
    pub description: &'static str,
    role: Role,
    /// Its names on the command line, besides its id. The first is the one to suggest.
    pub names: &'static [&'static str],
    /// What its argument could be.
    pub complete: fn(&Ui) -> Vec<completion::Candidate>,
    run: fn(&mut Ui, &Call) -> Outcome,
}

/// One use of a command.
#[derive(Default)]
pub(super) struct Call {
    pub count: Option<usize>,
    /// What followed its name on the command line.
    pub args: String,
}

impl Command {
    pub const fn new(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self { id, description, role: Role::Action, names: &[], complete: |_| Vec::new(), run }
    }

    /// One that moves the cursor, and so can follow an operator.
    pub const fn motion(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self { role: Role::Motion, ..Self::new(id, description, run) }
    }

    pub const fn ex(self, names: &'static [&'static str]) -> Self {
        Self { names, ..self }
    }

    pub const fn completing(self, complete: fn(&Ui) -> Vec<completion::Candidate>) -> Self {
        Self { complete, ..self }
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        Self::all().find(|command| command.id == name || command.names.contains(&name))
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        TABLES.iter().copied().flatten()
    }

    pub fn registration(&self) -> keymap::Command {
        keymap::Command::new(self.id, self.description).with_role(self.role)
    }
}

impl Ui {
    pub(super) fn run_command(&mut self, id: &str, call: &Call) -> Outcome {
        match Command::named(id) {
            Some(command) => (command.run)(self, call),
            None => bail!("the command `{id}` is gone"),
        }
    }

    /// The `:` line reaches every command by its id, and some by shorter names too.
    pub(super) fn run_ex(&mut self, ExCall { name, args, .. }: ExCall) -> Outcome {
        if let Some(command) = Command::named(&name) {
            return (command.run)(self, &Call { count: None, args: args.trim().to_owned() });
        }
        let commands = &self.editor.keymap.commands;
        if commands.get(&name).is_none() {
            let names = Command::all().flat_map(|command| command.names.first().copied());
            let known = names.chain(commands.iter().map(|command| &*command.id));
            bail!("not a command: {name}{}", did_you_mean(&name, known));
        }
        self.editor.run(&name, None);
        Ok(())
    }

    pub(super) fn effect(&mut self, effect: Effect) -> Outcome {
        self.effects.push_back(effect);
        Ok(())
    }

    fn interrupt(&mut self) -> Outcome {
        let busy = self.status().is_some() || self.prompt.is_sending();
        if let Some(session) = self.thread.id().cloned().filter(|_| busy) {
            self.tell(SessionRequest::Interrupt { session });
        } else if self.input.repeats_idle_interrupt() {
            self.effects.push_back(Effect::Quit);
        } else {
            let key = self.key_for("app.interrupt").unwrap_or_else(|| "it".into());
            let others = if self.activity.iter().next().is_some() {
                " and stop the other sessions"
            } else {
                ""
            };
            self.notify(Level::Info, format!("Press {key} again to quit{others}."));
        }
        Ok(())
    }
}
