//! What is not about editing: messages, waiting, leaving, and aids to tests.

use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, ensure};
use mlua::Value;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Context, Functions, Reply};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::{Owner, Stop};
use crate::plugin::tui::headless::Headless;
use crate::protocol::Level;
use crate::text::display;

pub const CHANGING: Functions = &[
    ("test.holdings", holdings),
    ("test.reset", reset),
    ("test.screen", screen),
    ("ui.toast", toast),
    ("wait", wait),
    ("_exit", exit),
    ("_say", |it, args| {
        it.ui.say(args.next("text").shown()?);
        it.reply(())
    }),
];

const LEVELS: &[(&str, Level)] =
    &[("info", Level::Info), ("warning", Level::Warning), ("error", Level::Error)];
const MAX_SCREEN_SIDE: usize = 1000;

fn toast(context: &mut Context, args: &mut Args) -> Reply {
    let text = args.next("text").shown()?;
    let level =
        args.next("opts").fields(&["level"])?.get("level").optional(|it| it.choice(LEVELS))?;
    context.ui.notify(level.unwrap_or(Level::Info), text);
    context.reply(())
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
    context.vm.runtime.watch.exit_status.set(status);
    context.vm.runtime.watch.stop(Stop::Exit);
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
    let (headless, began, vm, owner) =
        (headless(context)?, Instant::now(), context.vm, context.owner);
    loop {
        headless.exchange(context.ui, &vm.runtime)?;
        let met = match &condition {
            Some(condition) => vm.runtime.call(context, owner, condition, ())?,
            None => Default::default(),
        };
        let met = !matches!(met.front(), None | Some(Value::Nil | Value::Boolean(false)));
        if met || began.elapsed() >= patience || vm.runtime.watch.stopped().is_some() {
            return context.reply(met);
        }
    }
}

fn reset(context: &mut Context, _: &mut Args) -> Reply {
    let headless = headless(context)?;
    context.vm.runtime.roll_back(context, Owner::Script);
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

/// Counts all that is registered or running, and the bytes that Lua holds once it has collected.
fn holdings(context: &mut Context, _: &mut Args) -> Reply {
    let (vm, keymap) = (context.vm, &context.ui.editor.keymap);
    headless(context)?;
    let counts = [
        vm.runtime.holdings(),
        vm.events.count(),
        context.ui.additions(),
        vm.registry.borrow().count(),
        keymap.mappings().count() + keymap.commands.iter().count(),
    ];
    // The first collection only finalizes some of the garbage.
    (0..2).try_for_each(|_| vm.runtime.lua.gc_collect())?;
    context.reply((counts.iter().sum::<usize>(), vm.runtime.lua.used_memory()))
}
