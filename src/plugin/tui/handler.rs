//! Runs Lua for the editor: tells a function how it was called, and the editor what came of it.

use anyhow::{Context as _, ensure};
use mlua::{Lua, MultiValue, Table, Value};

use super::registry::{Handler, Mapped};
use super::vm::Context;
use crate::keymap::{Key, Role};
use crate::plugin::runtime::args::Arg;
use crate::plugin::runtime::{Owner, Progress, place_of};
use crate::text::{Pos, Text};
use crate::ui::ScriptCall;
use crate::vim::{Answer, Editor, Mode, Reach, Region};

pub fn run(context: &mut Context, call: ScriptCall) -> anyhow::Result<()> {
    let (vm, id) = (context.vm, &call.invocation.id);
    let handler = vm.registry.borrow().get(id).cloned();
    let Handler { owner, command, function, details, mapped } =
        handler.with_context(|| format!("the command `{id}` is gone"))?;
    let Some(function) = function else { return rouse(context, owner, mapped, call) };
    ensure!(details.is_none_or(|it| it.is_enabled(context.ui)), "`{id}` is not enabled now");
    let editor = &context.ui.editor;
    let argument = argument(&vm.runtime.lua, editor, call)?;
    let text = |editor: &Editor| (editor.current(), editor.buffer().tick());
    let (before, last_change) = (text(editor), editor.last_change());
    let operator_waits = editor.mode() == Mode::Operator;

    let returned = match command.role {
        Role::Action | Role::Operator => {
            so_far(vm.runtime.spawn(context, owner, &function, argument))
        }
        _ => vm.runtime.call(context, owner, &function, argument),
    };
    let editor = &mut context.ui.editor;
    if command.role != Role::Action {
        // `.` is for the whole command, not for keys that it ran on the way.
        editor.restore_last_change(last_change);
    }
    let mut returned = returned.map_err(|error| vm.runtime.blame(owner, &error))?;
    let result = Arg::new("result", returned.pop_front().unwrap_or(Value::Nil));
    ensure!(
        !operator_waits || text(editor) == before,
        "{}: it changed the text while an operator was waiting for it",
        place_of(&function)
    );
    conclude(editor, command.role, mapped, &result).with_context(|| place_of(&function))
}

/// Starts a lazy plugin, and does again what was asked for.
fn rouse(
    context: &mut Context,
    owner: Owner,
    mapped: Option<Mapped>,
    call: ScriptCall,
) -> anyhow::Result<()> {
    ensure!(context.vm.runtime.rouse(context, owner), "its plugin is being unloaded");
    let Some(Mapped { mode, keys, .. }) = mapped else {
        let id = &call.invocation.id;
        let has_come = context.vm.registry.borrow().get(id).is_some();
        ensure!(has_come, "the plugin that `{id}` loads has not registered that command");
        return run(context, call);
    };
    let editor = &mut context.ui.editor;
    editor.run_computed(mode, &keys, &[], true);
    editor.run_keys(&editor.keymap.expand(&keys), true);
    Ok(())
}

/// One that waits goes on by itself.
fn so_far(progress: Progress) -> anyhow::Result<MultiValue> {
    match progress {
        Progress::Done(outcome) => outcome,
        Progress::Waiting(_) => Ok(MultiValue::new()),
    }
}

fn conclude(
    editor: &mut Editor,
    role: Role,
    mapped: Option<Mapped>,
    result: &Arg,
) -> anyhow::Result<()> {
    match (role, mapped) {
        (Role::Action | Role::Operator, _) => {}
        (Role::Expression, Some(Mapped { mode, keys, remap })) => {
            let rhs = Key::sequence(&result.optional(Arg::string)?.unwrap_or_default());
            editor.run_computed(mode, &keys, &rhs, remap);
        }
        // As in Neovim, a mapped function moves the cursor or selects, and the operator follows.
        (_, Some(_)) => {
            let to = editor.buffer().cursor();
            editor.answer(Answer::Motion { to, reach: Reach::Exclusive, jump: false });
        }
        _ if matches!(result.value, Value::Nil | Value::Boolean(false)) => {}
        (Role::Object, _) => {
            let fields = result.fields(&["from", "to", "reach"])?;
            let (from, to) = (fields.get("from").position()?, fields.get("to").position()?);
            let reach = reach(&fields.get("reach"), Reach::Exact)?.unwrap_or(Reach::Inclusive);
            editor.answer(Answer::Object { start: from.min(to), end: from.max(to), reach });
        }
        _ => {
            let fields = result.fields(&["to", "reach", "jump"])?;
            let (to, jump) = (fields.get("to").position()?, fields.get("jump").flag()?);
            let reach = reach(&fields.get("reach"), Reach::Exclusive)?.unwrap_or(Reach::Exclusive);
            editor.answer(Answer::Motion { to, reach, jump });
        }
    }
    Ok(())
}

fn reach(name: &Arg, exclusive: Reach) -> anyhow::Result<Option<Reach>> {
    let choices =
        [("exclusive", exclusive), ("inclusive", Reach::Inclusive), ("linewise", Reach::Linewise)];
    name.optional(|name| name.choice(&choices))
}

/// A `vireo.Context`.
fn argument(lua: &Lua, editor: &Editor, call: ScriptCall) -> mlua::Result<Table> {
    let ScriptCall { invocation, args, bang } = call;
    let context = lua.create_table()?;
    context.set("count", invocation.count.unwrap_or(0))?;
    context.set("count1", invocation.count.unwrap_or(1))?;
    context.set("register", invocation.register.unwrap_or('"'))?;
    context.set("args", args)?;
    context.set("bang", bang)?;
    context.set("char", invocation.char)?;
    if let Some(region) = invocation.region.or_else(|| editor.buffer().selection()) {
        context.set("range", range(lua, editor.buffer().text(), &region)?)?;
    }
    Ok(context)
}

/// A `vireo.Range`.
fn range(lua: &Lua, text: &Text, region: &Region) -> mlua::Result<Table> {
    let span = |row: usize| Some((row, region.on_line(row, &text.line(row))?));
    let spans: Vec<_> =
        region.lines().filter(|row| *row < text.line_count()).filter_map(span).collect();
    let (start, end) = match (region, spans.first().zip(spans.last())) {
        (Region::Chars(range), _) => (range.start, range.end),
        (_, Some(((top, first), (bottom, last)))) => {
            (Pos::new(*top, first.start), Pos::new(*bottom, last.end))
        }
        (_, None) => Default::default(),
    };
    let corners = [
        ("start_row", start.line),
        ("start_col", start.col),
        ("end_row", end.line),
        ("end_col", end.col),
    ];
    let spans = spans.into_iter().map(|(row, bytes)| {
        lua.create_table_from([("row", row), ("start_col", bytes.start), ("end_col", bytes.end)])
    });
    let (range, contents) = (lua.create_table_from(corners)?, region.contents(text));
    range.set("spans", spans.collect::<mlua::Result<Vec<_>>>()?)?;
    range.set("type", contents.type_code())?;
    range.set("text", contents.text)?;
    Ok(range)
}

/// `:lua CODE` and `:lua =EXPRESSION`.
pub fn execute(context: &mut Context, code: &str) -> anyhow::Result<()> {
    let runtime = &context.vm.runtime;
    let compile = |code: &str| runtime.compile_chunk("=:lua".to_owned(), code);
    let progress = match code.strip_prefix('=') {
        Some(expression) => {
            let expression = compile(&format!("return {expression}"))?;
            runtime.spawn(context, Owner::Script, &runtime.bridge.raw_get("say")?, expression)
        }
        None => runtime.spawn(context, Owner::Script, &compile(code)?, ()),
    };
    so_far(progress).map(drop)
}
