//! The shape of an interface command, and running one. Each feature keeps its own table of them.

use anyhow::{bail, ensure};

use super::{Effect, Ui, completion, files, undo};
use crate::keymap::{self, Role};
use crate::text::did_you_mean;
use crate::vim::{ExCall, Region};

const TABLES: &[&[Command]] = &[
    super::agents::COMMANDS,
    super::app::COMMANDS,
    super::approvals::COMMANDS,
    super::attach::COMMANDS,
    super::backends::COMMANDS,
    super::bookmarks::COMMANDS,
    super::branches::COMMANDS,
    super::completion::COMMANDS,
    super::connect::COMMANDS,
    super::context::COMMANDS,
    super::document::COMMANDS,
    super::extend::COMMANDS,
    super::files::COMMANDS,
    super::find::COMMANDS,
    super::health::COMMANDS,
    super::help::COMMANDS,
    super::home::COMMANDS,
    super::inbox::COMMANDS,
    super::jobs::COMMANDS,
    super::language::COMMANDS,
    super::leaving::COMMANDS,
    super::models::COMMANDS,
    super::notices::COMMANDS,
    super::overlay::COMMANDS,
    super::palette::COMMANDS,
    super::picker::COMMANDS,
    super::place::COMMANDS,
    super::prompt::COMMANDS,
    super::prompt::suggest::COMMANDS,
    super::questions::COMMANDS,
    super::queue::COMMANDS,
    super::quickfix::COMMANDS,
    super::quote::COMMANDS,
    super::review::COMMANDS,
    super::script::COMMANDS,
    super::services::COMMANDS,
    super::sessions::COMMANDS,
    super::side::COMMANDS,
    super::structure::COMMANDS,
    super::subagents::COMMANDS,
    super::tabs::COMMANDS,
    super::terminal::COMMANDS,
    super::themes::COMMANDS,
    super::todos::COMMANDS,
    super::undo::COMMANDS,
    super::undo_tree::COMMANDS,
    super::upkeep::COMMANDS,
    super::usage::COMMANDS,
    super::view::COMMANDS,
    super::which_key::COMMANDS,
    super::window::COMMANDS,
    super::workspaces::COMMANDS,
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

/// The index `by` after `at`, or before it, among `count` whose last is followed by the first.
pub(super) fn cycle(at: usize, by: isize, count: usize) -> usize {
    (at + by.rem_euclid(count.cast_signed()).cast_unsigned()) % count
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
}
