//! Adding to the screen: slots, routes, floats, splits, renderers of calls and completion sources.

use std::rc::Rc;

use anyhow::ensure;
use serde_json::{Value as Json, json};

use super::dialog::choice;
use super::{Context, Functions, Reply};
use crate::plugin::runtime::args::{Arg, Args};
use crate::plugin::runtime::{Answer, Progress, json};
use crate::plugin::tui::Nobody;
use crate::plugin::tui::element::cells;
use crate::plugin::tui::renderer::Renderer;
use crate::protocol::ToolCall;
use crate::text::Pos;
use crate::transcript::Rendition;
use crate::ui::{Anchor, FloatSpec, Painter, PaneSpec, Placement, Ui};

pub const CHANGING: Functions = &[
    ("_complete", complete),
    ("_float", float),
    ("_hide", |it, args| {
        let buffer = it.ui.pane_buffer(args.next("buffer").natural()?);
        buffer.into_iter().for_each(|buffer| it.ui.hide_buffer(buffer));
        it.reply(())
    }),
    ("_offer", |it, args| {
        let start = args.next("start").position()?;
        it.ui.offer_choices(start, args.next("items").list(|item| choice(item, "text"))?);
        it.reply(())
    }),
    ("_slot", slot),
    ("_split", split),
    ("_watch", |it, args| {
        let serial = args.next("id").natural()?;
        it.ui.watch_addition(serial, it.vm.runtime.promise(it.owner)?);
        Ok(Answer::Later)
    }),
    ("_withdraw", |it, args| {
        let serial = args.next("id").natural()?;
        it.ui.withdraw_additions(&|tag| tag.serial == serial);
        it.reply(())
    }),
    ("buf.create", create),
    ("buf.delete", |it, args| {
        let handle = args.next("buffer").natural()?;
        it.ui.pane_buffer(handle)?;
        it.ui.withdraw_additions(&|tag| tag.serial == handle);
        it.reply(())
    }),
    ("buf.render_tool", render_tool),
    ("prompt.focus", |it, _| {
        it.ui.focus_prompt();
        it.reply(())
    }),
    ("prompt.send", |it, args| {
        it.ui.send_text(args.next("text").optional(Arg::string)?, &mut it.host)?;
        it.reply(())
    }),
    ("prompt.set", |it, args| {
        it.ui.set_draft(&args.next("text").string()?);
        it.reply(())
    }),
    ("route.navigate", |it, args| {
        let name = args.next("name").string()?;
        it.ui.navigate(&name, json::encode(&it.vm.runtime, &args.next("params").value)?)?;
        it.reply(())
    }),
    ("route.register", |it, args| {
        let (name, painter) = (args.next("name").string()?, painter(it, &args.next("render"))?);
        it.add(|it, tag| it.ui.add_route(tag, name, painter))
    }),
];

const ANCHORS: &[(&str, Anchor)] = &[
    ("center", Anchor::Center),
    ("top_left", Anchor::Corner { right: false, bottom: false }),
    ("top_right", Anchor::Corner { right: true, bottom: false }),
    ("bottom_left", Anchor::Corner { right: false, bottom: true }),
    ("bottom_right", Anchor::Corner { right: true, bottom: true }),
];
const PLACEMENTS: &[(&str, Placement)] = &[
    ("left", Placement::Left),
    ("right", Placement::Right),
    ("above", Placement::Above),
    ("below", Placement::Below),
];

pub fn painter(context: &Context, arg: &Arg) -> anyhow::Result<Painter> {
    Ok(Renderer::new(context.vm, context.owner, arg.function()?).into_painter())
}

fn slot(context: &mut Context, args: &mut Args) -> Reply {
    let (name, painter) = (args.next("name"), painter(context, &args.next("render"))?);
    let order = args.next("opts").fields(&["order"])?.get("order").optional(Arg::integer)?;
    let name = name.string()?;
    context.add(|it, tag| {
        it.ui.fill_slot(tag, name, order.unwrap_or(0), painter);
        Ok(())
    })
}

fn float(context: &mut Context, args: &mut Args) -> Reply {
    let painter = painter(context, &args.next("render"))?;
    let known = ["title", "width", "height", "anchor", "focus", "scope", "on_close"];
    let opts = args.next("opts").fields(&known)?;
    let spec = FloatSpec {
        painter,
        title: opts.get("title").optional(Arg::shown)?.unwrap_or_default(),
        width: opts.get("width").optional(cells)?,
        height: opts.get("height").optional(cells)?,
        anchor: opts.get("anchor").optional(|it| it.choice(ANCHORS))?.unwrap_or(Anchor::Center),
        focus: opts.get("focus").optional(Arg::boolean)?.unwrap_or(true),
        scope: opts.get("scope").optional(Arg::string)?,
    };
    context.add(|it, tag| {
        it.ui.open_float(tag, spec);
        Ok(())
    })
}

fn create(context: &mut Context, args: &mut Args) -> Reply {
    let opts = args.next("opts").fields(&["title", "scope", "readonly"])?;
    let spec = PaneSpec {
        title: opts.get("title").optional(Arg::shown)?.unwrap_or("Scratch".to_owned()),
        scope: opts.get("scope").optional(Arg::string)?,
        read_only: opts.get("readonly").flag()?,
        painter: None,
    };
    let tag = context.tag()?;
    context.ui.add_pane(tag, spec);
    context.reply(tag.serial)
}

fn split(context: &mut Context, args: &mut Args) -> Reply {
    let content = args.next("content");
    let own: &[&str] =
        if content.value.is_function() { &["title", "scope", "on_close"] } else { &[] };
    let opts = args.next("opts").fields(&[&["side", "size", "focus"], own].concat())?;
    let side = opts.get("side").optional(|it| it.choice(PLACEMENTS))?.unwrap_or(Placement::Right);
    let size = opts.get("size").optional(Arg::natural)?;
    let focus = opts.get("focus").optional(Arg::boolean)?.unwrap_or(true);
    if !content.value.is_function() {
        let handle = content.natural().map_err(|_| content.expected("a buffer or a function"))?;
        context.ui.split_for(context.ui.pane_buffer(handle)?, side, size, focus)?;
        return context.reply_undoer("_hide", handle);
    }
    let spec = PaneSpec {
        title: opts.get("title").optional(Arg::shown)?.unwrap_or_default(),
        scope: opts.get("scope").optional(Arg::string)?,
        read_only: true,
        painter: Some(painter(context, &content)?),
    };
    context.add(|it, tag| {
        let buffer = it.ui.add_pane(tag, spec);
        it.ui.split_for(buffer, side, size, focus)
    })
}

fn render_tool(context: &mut Context, args: &mut Args) -> Reply {
    let (tool, function) = (args.next("tool").string()?, args.next("render").function()?);
    let renderer = Renderer::new(context.vm, context.owner, function);
    let render = move |ui: &mut Ui, call: &ToolCall| {
        let ToolCall { name, arguments, status, result, .. } = call;
        let call = json!({
            "name": name,
            "arguments": serde_json::from_str::<Json>(arguments).unwrap_or(json!({})),
            "status": status,
            "output": result.output,
            "summary": result.summary,
        });
        renderer.run(ui, &call, |result| result.optional(rendition)).0
    };
    context.add(|it, tag| {
        it.ui.add_call_renderer(tag, tool, Rc::new(render));
        Ok(())
    })
}

fn rendition(arg: &Arg) -> anyhow::Result<Rendition> {
    let fields = arg.fields(&["subject", "summary", "body"])?;
    let text = |name| fields.get(name).optional(Arg::shown);
    Ok(Rendition { subject: text("subject")?, summary: text("summary")?, body: text("body")? })
}

/// The function is given where the word starts, and hands that to `_offer` with its items.
fn complete(context: &mut Context, args: &mut Args) -> Reply {
    let (sigil, function) = (args.next("trigger").char()?, args.next("source").function()?);
    let is_free = !sigil.is_alphanumeric() && !sigil.is_whitespace() && !"@/".contains(sigil);
    ensure!(is_free, "`trigger` must be a sign other than @ and /");
    let (vm, owner) = (context.vm.weak.clone(), context.owner);
    let source = move |ui: &mut Ui, start: Pos| {
        let (Some(vm), host) = (vm.upgrade(), &mut Nobody::default()) else { return };
        let context = &mut vm.context(ui, host);
        let progress = vm.runtime.spawn(context, owner, &function, [start.line + 1, start.col]);
        if let Progress::Done(Err(error)) = progress {
            vm.runtime.complain(context, owner, &error);
        }
    };
    context.add(|it, tag| {
        it.ui.add_completion_source(tag, sigil, Rc::new(source));
        Ok(())
    })
}
