//! `vireo.keymap`.

use std::sync::Arc;

use anyhow::{Error, bail, ensure};
use mlua::{Function, Value};

use super::{Context, Functions, Reply};
use crate::keymap::{Key, Keymap, MapMode, Mapping, Role, Scope, Target};
use crate::plugin::runtime::args::{Arg, Args, Fields};
use crate::plugin::runtime::caller;
use crate::plugin::runtime::json;
use crate::plugin::tui::registry::{Mapped, layer_of};

pub const READING: Functions = &[("keymap.list", list)];
pub const CHANGING: Functions =
    &[("keymap.del", del), ("keymap.push_scope", push_scope), ("keymap.set", set)];

/// `silent` changes nothing, since no mapping echoes. It is here for lines copied from Neovim.
const OPTIONS: &[&str] = &["desc", "scope", "remap", "noremap", "nowait", "expr", "silent"];

enum Right {
    Target(Target),
    Function(Function),
}

fn set(context: &mut Context, args: &mut Args) -> Reply {
    let (modes, keys) = (modes(&args.next("mode"))?, left(&args.next("lhs"))?);
    let (rhs, opts) = (args.next("rhs"), args.next("opts").fields(OPTIONS)?);
    let noremap = opts.get("noremap").optional(Arg::boolean)?;
    let remap = opts.get("remap").optional(Arg::boolean)?.unwrap_or(noremap == Some(false));
    let right = right(&context.ui.editor.keymap, &rhs, remap)?;
    let expr = opts.get("expr").flag()?;
    ensure!(!expr || matches!(right, Right::Function(_)), "with `expr`, `rhs` must be a function");
    let template = Mapping {
        description: opts.get("desc").optional(Arg::string)?.map(Arc::from),
        nowait: opts.get("nowait").flag()?,
        ..masking(context, &opts, keys)?
    };

    let (keymap, owner) = (&mut context.ui.editor.keymap, context.owner);
    for mode in modes {
        let mut registry = context.vm.registry.borrow_mut();
        let target = match &right {
            Right::Target(target) => target.clone(),
            Right::Function(function) => {
                let role = match mode {
                    _ if expr => Role::Expression,
                    MapMode::Operator => Role::Motion,
                    _ => Role::Action,
                };
                let mapped = Mapped { mode, keys: template.keys.clone(), remap };
                registry.target(keymap, (owner, role), Some(function.clone()), mapped)
            }
        };
        registry.map(keymap, owner, Mapping { mode, target, ..template.clone() });
    }
    context.reply(())
}

/// Removes a mapping of the caller's layer, or if there is none masks the one beneath.
fn del(context: &mut Context, args: &mut Args) -> Reply {
    let (modes, keys) = (modes(&args.next("mode"))?, left(&args.next("lhs"))?);
    let mask = masking(context, &args.next("opts").fields(&["scope"])?, keys)?;
    let (keymap, owner) = (&mut context.ui.editor.keymap, context.owner);
    let (scopes, keys) = ([Scope::view(&mask.scope)], keymap.expand(&mask.keys));
    let mut found = false;
    for mode in modes {
        let mut registry = context.vm.registry.borrow_mut();
        let own = registry.unmap(keymap, owner, &mask.scope, mode, &keys)
            | keymap.unmap(mask.layer, &mask.scope, mode, &keys);
        let beneath = !own && !keymap.resolver(mode, &scopes).candidates(&keys).is_empty();
        if beneath {
            registry.map(keymap, owner, Mapping { mode, ..mask.clone() });
        }
        found |= own || beneath;
    }
    ensure!(found, "`{}` is not mapped in the scope `{}`", Key::notation(&mask.keys), mask.scope);
    context.reply(())
}

fn push_scope(context: &mut Context, args: &mut Args) -> Reply {
    let name = args.next("name").string()?;
    let is_opaque = args.next("opts").fields(&["opaque"])?.get("opaque").flag()?;
    context.add(|it, tag| {
        it.ui.push_scope(tag, if is_opaque { Scope::opaque(&name) } else { Scope::overlay(&name) });
        Ok(())
    })
}

fn list(context: &mut Context, args: &mut Args) -> Reply {
    let modes = args.next("mode").optional(modes)?.unwrap_or(MapMode::ALL.into());
    let mut rows = context.ui.editor.keymap.listing();
    rows.retain(|row| modes.iter().any(|mode| mode.name() == row.mode));
    context.reply(json::decode(&context.vm.runtime, &serde_json::to_value(rows)?)?)
}

/// The caller's mapping of `keys` to nothing, still without its mode.
fn masking(context: &Context, opts: &Fields, keys: Vec<Key>) -> anyhow::Result<Mapping> {
    let scope = opts.get("scope").optional(Arg::string)?;
    Ok(Mapping {
        layer: layer_of(context.owner),
        scope: scope.as_deref().unwrap_or(Scope::GLOBAL).into(),
        mode: MapMode::Normal,
        keys,
        target: Target::Unbind,
        description: None,
        nowait: false,
        origin: caller(&context.vm.runtime.lua),
    })
}

fn modes(arg: &Arg) -> anyhow::Result<Vec<MapMode>> {
    let one = |arg: &Arg| {
        let name = arg.string()?;
        let named = MapMode::ALL.into_iter().find(|mode| mode.name() == name);
        let modes = MapMode::from_letter(&name).map(Vec::from).or(named.map(|mode| vec![mode]));
        modes.ok_or_else(|| arg.expected(r#"one of "n", "x", "v", "o", "i", "c", "!" and """#))
    };
    let mut modes = if arg.value.is_table() { arg.list(one)?.concat() } else { one(arg)? };
    modes.sort();
    modes.dedup();
    ensure!(!modes.is_empty(), "`mode` is an empty list");
    Ok(modes)
}

fn left(arg: &Arg) -> anyhow::Result<Vec<Key>> {
    Ok(Key::parse_sequence(&arg.string()?)?)
}

fn right(keymap: &Keymap, arg: &Arg, remap: bool) -> anyhow::Result<Right> {
    let target = match &arg.value {
        Value::Function(function) => return Ok(Right::Function(function.clone())),
        Value::String(_) => Target::keys(&arg.string()?, remap),
        Value::Boolean(false) => Target::Unbind,
        Value::Table(_) => {
            let fields = arg.fields(&["cmd", "group"])?;
            let read = |name| fields.get(name).optional(Arg::string);
            match (read("cmd")?, read("group")?) {
                (Some(id), None) => {
                    Target::command(&keymap.commands.find(&id).map_err(Error::msg)?.id)
                }
                (None, Some(name)) => Target::Group { name: name.into(), mirror: None },
                _ => bail!("`rhs` needs exactly one of `cmd` and `group`"),
            }
        }
        _ => return Err(arg.expected("keys, a function, { cmd = ID }, { group = NAME } or false")),
    };
    Ok(Right::Target(target))
}
