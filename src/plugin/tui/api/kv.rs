//! `vireo.kv`: one store for all plugins and instances, in the interface's state database.

use anyhow::ensure;

use super::{Context, Functions, Reply};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::json;

pub const READING: Functions = &[("kv.get", get), ("kv.keys", keys)];
pub const CHANGING: Functions = &[("kv.set", set)];

/// Keeps these keys apart from vireo's own.
const PREFIX: &str = "lua.";
const MAX_KEY_BYTES: usize = 1024;
const MAX_VALUE_MB: usize = 4;

fn key(arg: &Arg) -> anyhow::Result<String> {
    let key = arg.string()?;
    ensure!(key.len() <= MAX_KEY_BYTES, "a key may have {MAX_KEY_BYTES} bytes at most");
    Ok(PREFIX.to_owned() + &key)
}

fn get(context: &mut Context, args: &mut Args) -> Reply {
    let (runtime, key) = (&context.vm.runtime, key(&args.next("key"))?);
    match runtime.ledger.get(&key)? {
        Some(text) => context.reply(json::decode(runtime, &serde_json::from_str(&text)?)?),
        None => context.reply(args.next("default").value),
    }
}

fn set(context: &mut Context, args: &mut Args) -> Reply {
    let (runtime, key, value) = (&context.vm.runtime, key(&args.next("key"))?, args.next("value"));
    let text = json::encode(runtime, &value.value)?.to_string();
    ensure!(text.len() <= MAX_VALUE_MB << 20, "a value may take {MAX_VALUE_MB} MB at most");
    let state = runtime.ledger.state()?;
    if value.value.is_nil() {
        state.remove(&key)?
    } else {
        state.set(&key, &text)?
    }
    context.reply(())
}

fn keys(context: &mut Context, args: &mut Args) -> Reply {
    let start = args.next("prefix").optional(key)?.unwrap_or(PREFIX.to_owned());
    let all = context.vm.runtime.ledger.state()?.keys()?;
    let own = all.iter().filter(|key| key.starts_with(&start)).map(|key| &key[PREFIX.len()..]);
    context.reply(own.collect::<Vec<_>>())
}
