//! Runs Lua for the editor: tells a function how it was called, and the editor what came of it.

use anyhow::{Context, ensure};
use mlua::{Function, Lua, Table, Value};

use super::args::Arg;
use super::registry::{Handler, Mapped, Owner};
use super::vm::Vm;
use crate::keymap::{Key, Role};
use crate::text::{Pos, Text};
use crate::ui::{Host, ScriptCall, Ui};
use crate::vim::{Answer, Editor, Mode, Reach, Region};

pub fn run(vm: &Vm, ui: &mut Ui, host: &mut dyn Host, call: ScriptCall) -> anyhow::Result<()> {
    let handler = vm.registry.borrow().get(&call.invocation.id).cloned();
    let Handler { owner, command, function, mapped } = handler.context("the command is gone")?;
    let context = context(&vm.lua, &ui.editor, call)?;
    let text = |editor: &Editor| (editor.current(), editor.buffer().tick());
    let (before, last_change) = (text(&ui.editor), ui.editor.last_change());
    let operator_waits = ui.editor.mode() == Mode::Operator;

    let returned = vm.call(ui, host, owner, &function, context);
    if command.role != Role::Action {
        // `.` is for the whole command, not for keys that it ran on the way.
        ui.editor.restore_last_change(last_change);
    }
    let result = Arg::new("result", returned?.pop_front().unwrap_or(Value::Nil));
    ensure!(
        !operator_waits || text(&ui.editor) == before,
        "{}: it changed the text while an operator was waiting for it",
        place_of(&function)
    );
    conclude(&mut ui.editor, command.role, mapped, &result).with_context(|| place_of(&function))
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

fn place_of(function: &Function) -> String {
    let info = function.info();
    format!("{}:{}", info.short_src.unwrap_or_default(), info.line_defined.unwrap_or_default())
}

/// A `vireo.Context`.
fn context(lua: &Lua, editor: &Editor, call: ScriptCall) -> mlua::Result<Table> {
    let ScriptCall { invocation, args, bang } = call;
    let context = lua.create_table()?;
    context.set("count", invocation.count.unwrap_or(0))?;
    context.set("count1", invocation.count.unwrap_or(1))?;
    context.set("register", invocation.register.unwrap_or('"'))?;
    context.set("args", args)?;
    context.set("bang", bang)?;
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
pub fn execute(vm: &Vm, ui: &mut Ui, host: &mut dyn Host, code: &str) -> anyhow::Result<()> {
    let compile = |code: &str| vm.compile_chunk("=:lua".to_owned(), code);
    let Some(expression) = code.strip_prefix('=') else {
        return vm.call(ui, host, Owner::Script, &compile(code)?, ()).map(drop);
    };
    let expression = compile(&format!("return {expression}"))?;
    let shown = vm.call(ui, host, Owner::Script, &vm.bridge.raw_get("show")?, expression)?;
    if let Some(Value::String(text)) = shown.front() {
        ui.say(text.to_string_lossy());
    }
    Ok(())
}
