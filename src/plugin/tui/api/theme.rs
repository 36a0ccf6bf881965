//! `vireo.theme`.

use anyhow::{Context as _, ensure};
use ratatui::style::{Color, Modifier, Style};
use serde_json::{Map, Value as Json, json};

use super::{Context, Functions, Reply};
use crate::config::{ConfigEditor, Source, read_text};
use crate::plugin::runtime::args::Args;
use crate::text::Token;
use crate::theme;

pub const READING: Functions = &[
    ("theme.current", |it, _| {
        let theme = it.ui.themes().current();
        let styles =
            Token::ALL.iter().map(|token| (token.name().to_owned(), style(theme.style(*token))));
        it.vm.runtime.reply_json(Map::from_iter(styles))
    }),
    ("theme.has", |it, args| {
        it.reply(it.ui.themes().names().contains(&args.next("name").string()?))
    }),
    ("theme.list", |it, _| it.reply(it.ui.themes().names())),
];

pub const CHANGING: Functions = &[
    ("theme.install", install),
    ("theme.set", |it, args| {
        it.ui.choose_theme(&args.next("name").string()?)?;
        it.reply(())
    }),
];

/// The terminal's sixteen colours, in the order of their numbers.
#[rustfmt::skip]
const PALETTE: [Color; 16] = [
    Color::Black, Color::Red, Color::Green, Color::Yellow, Color::Blue, Color::Magenta, Color::Cyan, Color::Gray,
    Color::DarkGray, Color::LightRed, Color::LightGreen, Color::LightYellow, Color::LightBlue, Color::LightMagenta, Color::LightCyan, Color::White,
];

/// A `vireo.Style`.
fn style(style: Style) -> Json {
    let color = |color: Option<Color>| match color? {
        Color::Rgb(red, green, blue) => Some(json!(format!("#{red:02x}{green:02x}{blue:02x}"))),
        Color::Indexed(index) => Some(json!(index)),
        named => PALETTE.iter().position(|it| *it == named).map(Json::from),
    };
    let has = |modifier| style.add_modifier.contains(modifier).then_some(true);
    json!({
        "fg": color(style.fg),
        "bg": color(style.bg),
        "bold": has(Modifier::BOLD),
        "dim": has(Modifier::DIM),
        "italic": has(Modifier::ITALIC),
        "underline": has(Modifier::UNDERLINED),
        "reverse": has(Modifier::REVERSED),
    })
}

/// Copies a file to the user's themes, unless another theme has its name.
fn install(context: &mut Context, args: &mut Args) -> Reply {
    let (runtime, path) = (&context.vm.runtime, args.next("path").path()?);
    ensure!(runtime.setup.layers.user_folder().is_some(), "vireo runs without your files");
    let path = runtime.package_of(context.owner).map_or(path.clone(), |it| it.root.join(&path));
    let file = path.file_name().unwrap_or_default().to_string_lossy();
    let name = file.strip_suffix(".toml").filter(|name| theme::is_name(name));
    let name = name.context("a theme's file is named NAME.toml")?;
    let text = read_text(&path)?.with_context(|| format!("there is no file {}", path.display()))?;
    Source::parse(&file, &text)?;

    let (mut editor, place) =
        (ConfigEditor::open(&runtime.setup.paths, None)?, format!("themes/{file}"));
    if editor.read(&place)?.as_ref() != Some(&text) {
        let is_taken = context.ui.themes().names().iter().any(|it| it == name);
        ensure!(!is_taken, "another theme is named `{name}`");
        editor.write(&place, &text)?;
        context.ui.reload_theme();
    }
    context.reply(name)
}
