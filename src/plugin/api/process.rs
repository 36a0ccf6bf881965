//! What is not about editing: messages, JSON, modules, waiting, leaving, and aids to tests.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, bail, ensure};
use mlua::Value;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Context, Functions, Reply};
use crate::plugin::args::{Arg, Args};
use crate::plugin::headless::Headless;
use crate::plugin::json;
use crate::plugin::registry::Owner;
use crate::plugin::watch::Stop;
use crate::protocol::Level;
use crate::text::display;

pub const PUBLIC: Functions = &[
    ("json.decode", decode),
    ("json.encode", |it, args| it.reply(json::encode(it.vm, &args.next("value").value)?)),
    ("test.reset", reset),
    ("test.screen", screen),
    ("ui.toast", toast),
    ("wait", wait),
];

pub const INTERNAL: Functions = &[
    ("exit", exit),
    ("find_module", find_module),
    ("interrupted", |it, _| {
        let interrupted = it.ui.is_interrupted(it.host);
        it.reply(interrupted)
    }),
    ("write", |it, args| {
        it.vm.write(&shown(&args.next("text"))?);
        it.reply(())
    }),
];

const LEVELS: &[(&str, Level)] =
    &[("info", Level::Info), ("warning", Level::Warning), ("error", Level::Error)];
const MAX_SHOWN_BYTES: usize = 1 << 20;
const MAX_SCREEN_SIDE: usize = 1000;
/// How often `wait` tries its condition while the engine says nothing.
const POLL: Duration = Duration::from_millis(10);

/// Text that is only shown, so that stray bytes in it are no error.
fn shown(arg: &Arg) -> anyhow::Result<String> {
    let bytes = arg.value.as_string().ok_or_else(|| arg.expected("a string"))?.as_bytes();
    Ok(String::from_utf8_lossy(&bytes[..bytes.len().min(MAX_SHOWN_BYTES)]).into_owned())
}

fn toast(context: &mut Context, args: &mut Args) -> Reply {
    let text = shown(&args.next("text"))?;
    let level =
        args.next("opts").fields(&["level"])?.get("level").optional(|it| it.choice(LEVELS))?;
    context.ui.notify(level.unwrap_or(Level::Info), text);
    context.reply(())
}

fn decode(context: &mut Context, args: &mut Args) -> Reply {
    let text = args.next("text").string()?;
    let value = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    context.reply(json::decode(context.vm, &value)?)
}

/// Gives `require` a module's chunk and its file, from the user's `lua/` or else the project's.
fn find_module(context: &mut Context, args: &mut Args) -> Reply {
    let path = args.next("name").string()?.replace('.', "/");
    let (vm, mut problems) = (context.vm, Vec::new());
    let names = [format!("lua/{path}.lua"), format!("lua/{path}/init.lua")];
    let found =
        names.iter().find_map(|name| vm.layers.files(name, &mut problems).into_iter().next());
    match (found, problems.first()) {
        (_, Some(problem)) => bail!("{problem}"),
        (Some((_, file)), _) => context.reply((vm.compile(&file)?, file.name)),
        (None, _) => context.reply(format!("no file '{}' beside an init.lua", names[0])),
    }
}

/// Leaves as `:qall` does, so the terminal is restored and the draft and the turn are stored.
fn exit(context: &mut Context, args: &mut Args) -> Reply {
    let code = args.next("code");
    let status = match code.value {
        Value::Nil | Value::Boolean(true) => 0,
        Value::Boolean(false) => 1,
        _ => code.integer()? as u8,
    };
    context.ui.quit();
    context.vm.watch.exit_status.set(status);
    context.vm.watch.stop(Stop::Exit);
    context.reply(())
}

/// For the functions that take the place of the event loop.
fn headless(context: &Context) -> anyhow::Result<Rc<Headless>> {
    let headless = context.vm.headless.clone().context("it works only under `vireo -l`")?;
    ensure!(!context.vm.is_within_command(), "it does not work inside a command or a mapping");
    Ok(headless)
}

fn wait(context: &mut Context, args: &mut Args) -> Reply {
    let patience = Duration::from_millis(args.next("milliseconds").natural()? as u64);
    let condition = args.next("condition").optional(Arg::function)?;
    let (headless, began, vm) = (headless(context)?, Instant::now(), context.vm);
    loop {
        headless.obey(context.ui, &vm.watch);
        headless.exchange(context.ui, patience.saturating_sub(began.elapsed()).min(POLL))?;
        let met = match &condition {
            Some(condition) => vm.call(context.ui, context.host, context.owner, condition, ())?,
            None => Default::default(),
        };
        let met = !matches!(met.front(), None | Some(Value::Nil | Value::Boolean(false)));
        if met || began.elapsed() >= patience || vm.watch.stopped().is_some() {
            return context.reply(met);
        }
    }
}

fn reset(context: &mut Context, _: &mut Args) -> Reply {
    let headless = headless(context)?;
    context.vm.registry.borrow_mut().roll_back(&mut context.ui.editor.keymap, Owner::Script);
    headless.reset(context.ui);
    context.reply(())
}

fn screen(context: &mut Context, args: &mut Args) -> Reply {
    let mut side = |name, default| {
        let arg = args.next(name);
        match arg.optional(Arg::natural)?.unwrap_or(default) {
            cells @ 1..=MAX_SCREEN_SIDE => Ok(cells as u16),
            _ => Err(arg.expected(&format!("from 1 to {MAX_SCREEN_SIDE}"))),
        }
    };
    let mut frame = Buffer::empty(Rect::new(0, 0, side("width", 80)?, side("height", 24)?));
    headless(context)?;
    context.ui.draw(&mut frame);
    let rows = frame.content.chunks(frame.area.width.into()).map(|cells| {
        let (mut row, mut at) = (String::new(), 0);
        while let Some(cell) = cells.get(at) {
            row += cell.symbol();
            at += display::width(cell.symbol()).max(1);
        }
        row.trim_end().to_owned()
    });
    context.reply(rows.collect::<Vec<_>>())
}
