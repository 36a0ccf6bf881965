//! The functions that both VMs have. `lua/types/common.lua` documents each.
//!
//! A call that is wrong raises an error. One that fails for a reason outside the plugin, such as a
//! missing file, returns nil and a message.

mod fs;
mod http;
mod process;

use anyhow::{Context as _, bail};
use mlua::Value;

pub(super) use self::process::Processes;
use super::args::Args;
use super::{Answer, Owner, Reply, Runtime, Side, json};
use crate::config::UserFile;

type Functions = &'static [(&'static str, fn(&mut Context, &mut Args) -> Reply)];

const PUBLIC: &[Functions] = &[OWN, fs::PUBLIC, http::PUBLIC];

const OWN: Functions = &[
    ("json.decode", decode),
    ("json.encode", |it, args| {
        let value = json::encode(it.runtime, &args.next("value").value)?;
        it.runtime.reply(value.to_string())
    }),
    ("lifecycle.on_dispose", on_dispose),
    ("sleep", |it, args| it.runtime.sleep(it.owner, args.next("milliseconds").milliseconds()?)),
];

/// What `lua/runtime` builds the rest on.
const INTERNAL: Functions = &[
    ("cancel", |it, args| {
        let thread = args.next("thread").value;
        it.runtime.tasks.cancel(|_, sleeper| Some(sleeper) == thread.as_thread());
        it.runtime.reply(())
    }),
    ("find_module", find_module),
    ("forget_cleanup", |it, args| {
        let cleanup = args.next("cleanup").function()?;
        let mut lives = it.runtime.lives.borrow_mut();
        lives.with(it.owner, |life| life.cleanups.retain(|it| *it != cleanup));
        it.runtime.reply(())
    }),
    ("interrupted", |it, _| it.runtime.reply(it.side.is_interrupted())),
    ("log", log),
    ("park", |it, _| it.runtime.add_sleeper(it.owner, None).map(|_| Answer::Later)),
    ("resume", |it, args| {
        let thread = args.next("thread");
        let thread = thread.value.as_thread().ok_or_else(|| thread.expected("a coroutine"))?;
        it.runtime.resume(it.side, it.owner, thread, || Ok(std::mem::take(&mut args.0)));
        it.runtime.reply(())
    }),
    ("wake", |it, args| {
        if let Some(thread) = args.next("thread").value.as_thread() {
            it.runtime.tasks.wake(thread);
        }
        it.runtime.reply(())
    }),
    ("write", |it, args| {
        it.runtime.write(&args.next("text").shown()?);
        it.runtime.reply(())
    }),
];

struct Context<'a> {
    runtime: &'a Runtime,
    side: &'a mut dyn Side,
    owner: Owner,
}

pub(super) fn public_names() -> impl Iterator<Item = &'static str> {
    PUBLIC.iter().copied().flatten().map(|(name, _)| *name)
}

pub(super) fn dispatch(
    runtime: &Runtime,
    side: &mut dyn Side,
    owner: Owner,
    name: &str,
    args: &mut Args,
) -> Option<Reply> {
    let mut all = PUBLIC.iter().chain([&INTERNAL, &process::INTERNAL]).copied().flatten();
    let (_, function) = all.find(|(known, _)| *known == name)?;
    Some(function(&mut Context { runtime, side, owner }, args))
}

fn decode(context: &mut Context, args: &mut Args) -> Reply {
    let text = args.next("text").string()?;
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    context.runtime.reply(json::decode(context.runtime, &value)?)
}

fn on_dispose(Context { runtime, owner, .. }: &mut Context, args: &mut Args) -> Reply {
    let cleanup = args.next("cleanup").function()?;
    runtime.lives.borrow_mut().with(*owner, |life| life.cleanups.push(cleanup.clone()));
    runtime.reply(runtime.undoer("forget_cleanup", *owner, cleanup)?)
}

fn log(context: &mut Context, args: &mut Args) -> Reply {
    let (level, text) = (args.next("level").string()?, args.next("text").shown()?);
    let plugin = context.runtime.name_of(context.owner).unwrap_or_else(|| "init.lua".to_owned());
    match &*level {
        "error" => tracing::error!(plugin, text),
        "warn" => tracing::warn!(plugin, text),
        "info" => tracing::info!(plugin, text),
        _ => tracing::debug!(plugin, text),
    }
    context.runtime.reply(())
}

/// Gives `require` a module's chunk and its file, or else says where it looked. A plugin's modules
/// are in its folder, and anyone else's beside an `init.lua`.
fn find_module(Context { runtime, owner, .. }: &mut Context, args: &mut Args) -> Reply {
    let (name, environment) = (args.next("name").string()?, args.next("environment").value);
    let path = name.replace('.', "/");
    let path = path.trim_start_matches('/');
    let names = [format!("lua/{path}.lua"), format!("lua/{path}/init.lua")];
    let (found, place) = match (runtime.package_of(*owner), &environment) {
        (Some(package), Value::Table(_)) => {
            let own = [format!("{path}.lua"), format!("{path}/init.lua")];
            let read = |name: &String| {
                let file = package.root.join(name);
                let text = package.read(&file).with_context(|| format!("cannot read {name}"));
                let name = file.display().to_string();
                text.transpose().map(|text| anyhow::Ok(UserFile { name, text: text? }))
            };
            (names.iter().chain(&own).find_map(read).transpose()?, "in the plugin's folder")
        }
        (None, Value::Table(_)) => (None, "in the plugin"),
        _ => {
            let (layers, mut problems) = (&runtime.setup.layers, Vec::new());
            let found =
                names.iter().find_map(|it| layers.files(it, &mut problems).into_iter().next());
            if let Some(problem) = problems.first() {
                bail!("{problem}");
            }
            (found.map(|(_, file)| file), "beside an init.lua")
        }
    };
    let Some(file) = found else { return runtime.reply(format!("no file '{}' {place}", names[0])) };
    let chunk = runtime.compile(&file)?;
    if let Value::Table(environment) = environment {
        chunk.set_environment(environment)?;
    }
    runtime.reply((chunk, file.name))
}

impl Runtime {
    /// A Lua function that calls the internal function `name` with `what`, as long as `owner` lasts.
    pub fn undoer(
        &self,
        name: &str,
        owner: Owner,
        what: impl mlua::IntoLua,
    ) -> mlua::Result<mlua::Function> {
        let bound = match owner {
            Owner::Plugin(number) => Some(number),
            _ => None,
        };
        self.bridge.raw_get::<mlua::Function>("undoer")?.call((name, bound, what))
    }
}
