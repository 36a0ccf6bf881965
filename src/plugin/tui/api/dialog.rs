//! Dialogs and the picker. Each waits for the user, and gives nothing if it is closed unanswered.

use super::views::painter;
use super::{Context, Functions, Reply};
use crate::plugin::runtime::Answer;
use crate::plugin::runtime::args::{Arg, Args};
use crate::ui::{Choice, DialogSize};

pub const READING: Functions = &[("ui.dialog.depth", |it, _| it.reply(it.ui.dialog_depth()))];

pub const CHANGING: Functions = &[
    ("_dialog", dialog),
    ("_line", line),
    ("_pick", pick),
    ("ui.dialog.clear", |it, _| {
        (0..it.ui.dialog_depth()).for_each(|_| it.ui.pop_dialog());
        it.reply(())
    }),
    ("ui.dialog.pop", |it, _| {
        it.ui.pop_dialog();
        it.reply(())
    }),
    ("ui.dialog.size", size),
];

const SIZES: &[(&str, DialogSize)] =
    &[("medium", DialogSize::Medium), ("large", DialogSize::Large), ("full", DialogSize::Full)];
const MAX_CHOICES_MB: usize = 64;

/// A string, or a table with a `label`, a `detail` and the field `more`.
pub fn choice(arg: &Arg, more: &str) -> anyhow::Result<Choice> {
    if !arg.value.is_table() {
        return Ok(Choice { label: arg.shown()?, detail: String::new(), more: None });
    }
    let text = |name| arg.field(name).optional(Arg::shown);
    let label = arg.field("label").shown()?;
    Ok(Choice { label, detail: text("detail")?.unwrap_or_default(), more: text(more)? })
}

fn dialog(context: &mut Context, args: &mut Args) -> Reply {
    let painter = painter(context, &args.next("render"))?;
    let opts = args.next("opts").fields(&["title", "scope", "size", "on_close"])?;
    let title = opts.get("title").optional(Arg::shown)?.unwrap_or_default();
    let size = opts.get("size").optional(|it| it.choice(SIZES))?.unwrap_or(DialogSize::Medium);
    let looks = (title, opts.get("scope").optional(Arg::string)?, size);
    let (tag, promise) = (context.dialog_tag()?, context.vm.runtime.promise(context.owner)?);
    context.ui.ask_to_accept(tag, looks, painter, || promise.keep(true));
    Ok(Answer::Later)
}

fn line(context: &mut Context, args: &mut Args) -> Reply {
    let title = args.next("title").shown()?;
    let opts = args.next("opts").fields(&["help", "default", "secret"])?;
    let text = |name| anyhow::Ok(opts.get(name).optional(Arg::shown)?.unwrap_or_default());
    let (help, default, secret) = (text("help")?, text("default")?, opts.get("secret").flag()?);
    let (tag, promise) = (context.dialog_tag()?, context.vm.runtime.promise(context.owner)?);
    context.ui.ask_for_line(tag, (title, help, &default), secret, |text| promise.keep(text));
    Ok(Answer::Later)
}

fn pick(context: &mut Context, args: &mut Args) -> Reply {
    let bytes = std::cell::Cell::new(0);
    let choices = args.next("items").list(|item| {
        let it = choice(item, "preview")?;
        bytes.set(
            bytes.get()
                + it.label.len()
                + it.detail.len()
                + it.more.as_ref().map_or(0, String::len),
        );
        anyhow::ensure!(bytes.get() <= MAX_CHOICES_MB << 20, "`items` is over {MAX_CHOICES_MB} MB");
        Ok(it)
    })?;
    let title = args.next("title").optional(Arg::shown)?.unwrap_or("Select".to_owned());
    let (tag, promise) = (context.dialog_tag()?, context.vm.runtime.promise(context.owner)?);
    context.ui.ask_to_choose(tag, title, choices, |at| promise.keep(at + 1));
    Ok(Answer::Later)
}

fn size(context: &mut Context, args: &mut Args) -> Reply {
    let wanted = args.next("size").optional(|it| it.choice(SIZES))?;
    let now = context.ui.dialog_size().map(|size| {
        *size = wanted.unwrap_or(*size);
        *size
    });
    context.reply(SIZES.iter().find(|(_, size)| Some(*size) == now).map(|(name, _)| *name))
}

impl Context<'_> {
    fn dialog_tag(&mut self) -> anyhow::Result<crate::ui::Tag> {
        const MAX_DEPTH: usize = 16;
        anyhow::ensure!(self.ui.dialog_depth() < MAX_DEPTH, "{MAX_DEPTH} dialogs are open already");
        self.tag()
    }
}
