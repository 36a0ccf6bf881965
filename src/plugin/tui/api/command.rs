//! Defining commands, and running keys and commands.

use anyhow::{Error, ensure};

use super::{Context, Functions, Reply};
use crate::keymap::{Command, Key, Role};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::tui::registry::Handler;
use crate::ui::{Host, OnError};

pub const PUBLIC: Functions =
    &[("cmd", cmd), ("command.register", register), ("command.trigger", trigger), ("input", input)];

pub const INTERNAL: Functions = &[("unregister", unregister)];

const KINDS: &[(&str, Role)] = &[
    ("action", Role::Action),
    ("motion", Role::Motion),
    ("object", Role::Object),
    ("operator", Role::Operator),
];

fn register(context: &mut Context, args: &mut Args) -> Reply {
    let spec = args.next("spec").fields(&["id", "title", "kind", "run"])?;
    let id = command_id(&spec.get("id"))?;
    let title = spec.get("title").optional(Arg::string)?.unwrap_or_else(|| id.clone());
    let role = spec.get("kind").optional(|kind| kind.choice(KINDS))?.unwrap_or(Role::Action);
    let function = spec.get("run").function()?;

    let keymap = &mut context.ui.editor.keymap;
    let built_in =
        keymap.commands.get(&id).is_some() && context.vm.registry.borrow().get(&id).is_none();
    ensure!(!built_in, "`{id}` is built in; map its keys to a command of your own");
    let command = Command::new(id, title).with_role(role);
    let handler = Handler { owner: context.owner, command, function: Some(function), mapped: None };
    let serial = context.vm.registry.borrow_mut().register(keymap, handler);
    context.reply_undoer("unregister", serial)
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
