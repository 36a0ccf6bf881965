//! Defining commands, and running keys and commands.

use std::rc::Rc;

use anyhow::{Error, ensure};
use mlua::Value;
use serde_json::{Value as Json, json};

use super::dialog::choice;
use super::{Context, Functions, Reply};
use crate::keymap::{Command, Key, Role};
use crate::plugin::runtime::args::{Arg, Args, Fields};
use crate::plugin::tui::registry::Handler;
use crate::plugin::tui::renderer::Renderer;
use crate::ui::{Host, Offer, OnError, Ui};

pub const READING: Functions = &[("command.list", |it, _| {
    let row = |it: &Command| json!({ "id": it.id, "title": it.description });
    it.vm.runtime.reply_json(it.ui.editor.keymap.commands.iter().map(row).collect::<Json>())
})];

pub const CHANGING: Functions = &[
    ("_unregister", unregister),
    ("cmd", cmd),
    ("command.register", register),
    ("command.trigger", trigger),
    ("input", input),
];

const FIELDS: &[&str] = &[
    "id",
    "title",
    "description",
    "category",
    "kind",
    "char",
    "suggested",
    "hidden",
    "enabled",
    "slash",
    "complete",
    "run",
];

/// What a command says of itself besides its id and title.
pub struct Details {
    pub offer: Offer,
    enabled: Given<bool>,
    completions: Given<Vec<(String, String)>>,
}

enum Given<T> {
    Outright(T),
    ByFunction(Renderer),
}

impl<T: Clone + Default> Given<T> {
    fn new(
        context: &Context,
        arg: &Arg,
        read: impl FnOnce(&Arg) -> anyhow::Result<T>,
    ) -> anyhow::Result<Self> {
        match arg.value.as_function().cloned() {
            Some(function) => {
                Ok(Self::ByFunction(Renderer::new(context.vm, context.owner, function)))
            }
            None => read(arg).map(Self::Outright),
        }
    }

    fn get(&self, ui: &mut Ui, argument: Json, read: impl FnOnce(&Arg) -> anyhow::Result<T>) -> T {
        match self {
            Self::Outright(value) => value.clone(),
            Self::ByFunction(it) => {
                it.run(ui, &argument, |it| read(it).map(Some)).0.unwrap_or_default()
            }
        }
    }
}

impl Details {
    fn read(context: &Context, id: &str, spec: &Fields) -> anyhow::Result<Self> {
        let slash = |arg: &Arg| {
            if arg.value.is_table() { arg.list(slash_name) } else { Ok(vec![slash_name(arg)?]) }
        };
        let offer = Offer {
            id: id.to_owned(),
            description: spec.get("description").optional(Arg::string)?,
            category: spec.get("category").optional(Arg::string)?,
            slash: spec.get("slash").optional(slash)?.unwrap_or_default(),
            suggested: spec.get("suggested").flag()?,
            is_listed: !spec.get("hidden").flag()?,
        };
        let enabled = |arg: &Arg| Ok(arg.optional(Arg::boolean)?.unwrap_or(true));
        Ok(Self {
            offer,
            enabled: Given::new(context, &spec.get("enabled"), enabled)?,
            completions: Given::new(context, &spec.get("complete"), completions)?,
        })
    }

    pub fn is_enabled(&self, ui: &mut Ui) -> bool {
        self.enabled
            .get(ui, Json::Null, |it| Ok(!matches!(it.value, Value::Nil | Value::Boolean(false))))
    }

    pub fn complete(&self, ui: &mut Ui, word: &str) -> Vec<(String, String)> {
        self.completions.get(ui, word.into(), completions)
    }
}

fn slash_name(arg: &Arg) -> anyhow::Result<String> {
    let is_word = |name: &String| {
        !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "_:.-".contains(c))
    };
    arg.string().ok().filter(is_word).ok_or_else(|| arg.expected("a word, without its slash"))
}

fn completions(arg: &Arg) -> anyhow::Result<Vec<(String, String)>> {
    let word = |item: &Arg| choice(item, "text").map(|it| (it.label, it.detail));
    Ok(arg.optional(|arg| arg.list(word))?.unwrap_or_default())
}

const KINDS: &[(&str, Role)] = &[
    ("action", Role::Action),
    ("motion", Role::Motion),
    ("object", Role::Object),
    ("operator", Role::Operator),
];

fn register(context: &mut Context, args: &mut Args) -> Reply {
    let spec = args.next("spec").fields(FIELDS)?;
    let id = command_id(&spec.get("id"))?;
    let title = spec.get("title").optional(Arg::string)?.unwrap_or_else(|| id.clone());
    let role = spec.get("kind").optional(|kind| kind.choice(KINDS))?.unwrap_or(Role::Action);
    let (function, takes_char) = (spec.get("run").function()?, spec.get("char").flag()?);
    let details = Some(Rc::new(Details::read(context, &id, &spec)?));

    let keymap = &mut context.ui.editor.keymap;
    let built_in =
        keymap.commands.get(&id).is_some() && context.vm.registry.borrow().get(&id).is_none();
    ensure!(!built_in, "`{id}` is built in; map its keys to a command of your own");
    let command = Command { role, takes_char, ..Command::new(id, title) };
    let handler =
        Handler { owner: context.owner, command, function: Some(function), details, mapped: None };
    let serial = context.vm.registry.borrow_mut().register(keymap, handler);
    context.reply_undoer("_unregister", serial)
}

/// Plain lower-case words are left to the ex commands, as in Vim.
fn command_id(arg: &Arg) -> anyhow::Result<String> {
    let id = arg.string()?;
    let is_word = id.starts_with(|c: char| c.is_ascii_alphabetic())
        && id.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c));
    match is_word && (id.contains('.') || id.starts_with(|c: char| c.is_ascii_uppercase())) {
        true => Ok(id),
        false => Err(arg.expected("a name such as \"notes.add\" or \"Notes\"")),
    }
}

fn unregister(context: &mut Context, args: &mut Args) -> Reply {
    let serial = args.next("serial").natural()?;
    context.vm.registry.borrow_mut().unregister(&mut context.ui.editor.keymap, serial);
    context.reply(())
}

fn trigger(context: &mut Context, args: &mut Args) -> Reply {
    let id = args.next("id").string()?;
    let count = args.next("opts").fields(&["count"])?.get("count").optional(Arg::natural)?;
    context.ui.editor.keymap.commands.find(&id).map_err(Error::msg)?;
    context
        .ui
        .interpose(&mut context.host, OnError::Return, |editor| editor.trigger(&id, count))?;
    context.reply(())
}

fn cmd(context: &mut Context, args: &mut Args) -> Reply {
    for line in args.next("command").string()?.lines() {
        context.ui.interpose(&mut context.host, OnError::Return, |editor| editor.run_ex(line))?;
    }
    context.reply(())
}

fn input(context: &mut Context, args: &mut Args) -> Reply {
    let keys = Key::sequence(&args.next("keys").string()?);
    let Context { vm, ui, host, .. } = context;
    if vm.is_within_command() {
        ui.interpose(host, OnError::Notify, |editor| editor.run_keys(&keys, true))?;
        return context.reply(());
    }
    for key in ui.editor.keymap.expand(&keys) {
        ui.key_to_its_end(key, host)?;
        vm.headless.iter().for_each(|headless| headless.obey(ui, &vm.runtime.watch));
        if host.is_closing() {
            break;
        }
    }
    context.reply(())
}
