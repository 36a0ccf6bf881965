//! The shape of an interface command, and running one. Each feature keeps its own table of them.

use anyhow::{bail, ensure};

use super::window::Content;
use super::{
    Effect, Ui, agents, approvals, attach, backends, bookmarks, completion, connect, document,
    files, find, health, help, home, inbox, jobs, keys, leaving, models, notices, overlay, picker,
    place, prompt, questions, queue, quickfix, quote, review, script, sessions, structure,
    subagents, tabs, themes, todos, undo, undo_tree, upkeep, usage, view, which_key, window,
};
use crate::keymap::{self, Role};
use crate::protocol::{Level, SessionId, SessionRequest};
use crate::text::did_you_mean;
use crate::vim::{ExCall, Region};

const TABLES: &[&[Command]] = &[
    COMMANDS,
    agents::COMMANDS,
    approvals::COMMANDS,
    attach::COMMANDS,
    backends::COMMANDS,
    bookmarks::COMMANDS,
    super::branches::COMMANDS,
    completion::COMMANDS,
    connect::COMMANDS,
    super::context::COMMANDS,
    document::COMMANDS,
    super::extend::COMMANDS,
    files::COMMANDS,
    find::COMMANDS,
    health::COMMANDS,
    help::COMMANDS,
    home::COMMANDS,
    inbox::COMMANDS,
    jobs::COMMANDS,
    keys::COMMANDS,
    leaving::COMMANDS,
    models::COMMANDS,
    notices::COMMANDS,
    overlay::COMMANDS,
    picker::COMMANDS,
    place::COMMANDS,
    prompt::COMMANDS,
    prompt::suggest::COMMANDS,
    questions::COMMANDS,
    queue::COMMANDS,
    quickfix::COMMANDS,
    quote::COMMANDS,
    review::COMMANDS,
    script::COMMANDS,
    super::language::COMMANDS,
    super::services::COMMANDS,
    sessions::COMMANDS,
    super::side::COMMANDS,
    structure::COMMANDS,
    subagents::COMMANDS,
    tabs::COMMANDS,
    themes::COMMANDS,
    todos::COMMANDS,
    undo::COMMANDS,
    undo_tree::COMMANDS,
    upkeep::COMMANDS,
    usage::COMMANDS,
    view::COMMANDS,
    which_key::COMMANDS,
    super::terminal::COMMANDS,
    window::COMMANDS,
    super::workspaces::COMMANDS,
];

const COMMANDS: &[Command] = &[
    Command::new("app.quit", "Quit", |ui, call| ui.leave(call.bang))
        .ex(&["qall", "qa", "quitall"])
        .slash(&["quit", "exit"]),
    Command::new("app.close", "Close what is open, or else quit", |ui, call| ui.close(call.bang))
        .ex(&["quit", "q"]),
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
    /// Its names after a `/` in the prompt. The first is the one to suggest.
    pub slash: &'static [&'static str],
    /// The name of the argument that it takes, if any.
    pub argument: Option<&'static str>,
    takes_range: bool,
    /// What its argument could be.
    pub complete: fn(&Ui) -> Vec<completion::Candidate>,
    run: fn(&mut Ui, &Call) -> Outcome,
}

/// One use of a command.
#[derive(Clone, Default)]
pub(super) struct Call {
    pub count: Option<usize>,
    pub register: Option<char>,
    /// What an operator works on, or the range before a name on the command line.
    pub region: Option<Region>,
    /// What followed its name on the command line.
    pub bang: bool,
    pub args: String,
}

impl Call {
    pub fn times(&self) -> usize {
        self.count.unwrap_or(1)
    }

    /// The argument, or else the count. An argument that is no number is 0.
    pub fn number(&self) -> Option<usize> {
        if self.args.is_empty() { self.count } else { Some(self.args.parse().unwrap_or(0)) }
    }
}

impl Command {
    pub const fn new(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self {
            id,
            description,
            role: Role::Action,
            names: &[],
            slash: &[],
            argument: None,
            takes_range: false,
            complete: |_| Vec::new(),
            run,
        }
    }

    /// One that moves the cursor, and so can follow an operator.
    pub const fn motion(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self { role: Role::Motion, ..Self::new(id, description, run) }
    }

    pub const fn object(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self { role: Role::Object, ..Self::new(id, description, run) }
    }

    pub const fn operator(
        id: &'static str,
        description: &'static str,
        run: fn(&mut Ui, &Call) -> Outcome,
    ) -> Self {
        Self { role: Role::Operator, ..Self::new(id, description, run) }
    }

    pub const fn ex(self, names: &'static [&'static str]) -> Self {
        Self { names, ..self }
    }

    pub const fn slash(self, slash: &'static [&'static str]) -> Self {
        Self { slash, ..self }
    }

    pub const fn taking(self, argument: &'static str) -> Self {
        Self { argument: Some(argument), ..self }
    }

    pub const fn ranged(self) -> Self {
        Self { takes_range: true, ..self }
    }

    pub const fn completing(self, complete: fn(&Ui) -> Vec<completion::Candidate>) -> Self {
        Self { complete, ..self }
    }

    /// As in Vim, a name that has a short form may be cut anywhere after that.
    pub fn named(name: &str) -> Option<&'static Self> {
        let shortens = |command: &&Self| {
            let is_start = |short: &&str| name.starts_with(short);
            command.names.iter().any(|long| long.starts_with(name))
                && command.names.iter().any(is_start)
        };
        let exact = Self::all().find(|command| command.id == name || command.names.contains(&name));
        exact.or_else(|| Self::all().find(shortens))
    }

    /// Runs it as it was typed out. What it would ignore is refused, since the user meant something by it.
    pub fn run_typed(&self, ui: &mut Ui, name: &str, call: &Call) -> Outcome {
        ensure!(call.args.is_empty() || self.argument.is_some(), "{name} takes no argument");
        ensure!(call.region.is_none() || self.takes_range, "{name} takes no range");
        (self.run)(ui, call)
    }

    pub fn slashed(name: &str) -> Option<&'static Self> {
        Self::all().find(|command| command.slash.contains(&name))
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
    pub(super) fn run_ex(&mut self, ExCall { name, bang, args, range }: ExCall) -> Outcome {
        // A motion or a text object has to be asked for by the editor, which waits for its answer.
        let runs_alone = |it: &&Command| matches!(it.role, Role::Action | Role::Operator);
        let stand_in = undo::stand_in(&name, &args);
        stand_in.map_or(Ok(()), |_| self.ensure_in_conversation(&name))?;
        if let Some(command) = Command::named(stand_in.unwrap_or(&name)).filter(runs_alone) {
            // As in `:split | terminal`. In free text a bar is only a character.
            let takes_text = command.argument.is_some_and(|it| it != files::PATH);
            let next = args.strip_prefix('|').filter(|_| !takes_text);
            self.editor.then(next);
            let args = if next.is_some() { "" } else { args.trim() }.to_owned();
            let region = range.map(Region::Lines);
            let call = Call { region, bang, args, ..Call::default() };
            return command.run_typed(self, &format!(":{name}"), &call);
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

    /// Closes the nearest thing that is open: a picker, a window, what the last window shows in
    /// place of the conversation, a tab, or else vireo. `force` drops a file's changes.
    pub(super) fn close(&mut self, force: bool) -> Outcome {
        let (window, content) = (self.thread.windows.active().clone(), self.active_content());
        let is_document = content == Content::Document;
        if self.close_overlay() || self.leave_route() || is_document && self.close_document() {
            return Ok(());
        }
        if self.dismiss_terminal(force) {
            return Ok(());
        }
        if force && content == Content::Context {
            self.revert_context();
        }
        if self.close_window(window.id) {
            let is_hidden = self.threads().all(|it| it.windows.showing(window.buffer).is_none());
            if force && is_hidden && content == Content::File {
                self.drop_file(window.buffer);
            }
            return Ok(());
        }
        match content {
            Content::Transcript if self.tab_count() == 1 => return self.leave(force),
            Content::Transcript => return self.close_tab(),
            Content::File if force => self.drop_file(window.buffer),
            _ => self.ensure_saved(|it| it == window.buffer, "q")?,
        }
        self.show_buffer(self.thread.reader.buffer);
        self.leave_empty_transcript();
        Ok(())
    }

    fn interrupt(&mut self) -> Outcome {
        let is_busy = |session: &&SessionId| self.activity.of(session).is_some();
        let busy = match self.side_in_hand() {
            _ if self.prompt.is_sending() => self.addressee().id(),
            Some(side) => Some(side).filter(is_busy),
            None => self.thread.family().filter_map(|thread| thread.id()).find(is_busy),
        };
        if let Some(session) = busy.cloned() {
            self.tell(SessionRequest::Interrupt { session });
        } else if self.side_in_hand().is_some() {
            self.leave_side();
        } else if self.input.repeats_idle_interrupt() {
            self.stop_and_quit()?;
        } else {
            let key = self.key_for("app.interrupt").unwrap_or_else(|| "it".into());
            let others =
                if self.own_turns().is_empty() { "" } else { " and stop the other sessions" };
            self.notify(Level::Info, format!("Press {key} again to quit{others}."));
        }
        Ok(())
    }
}
