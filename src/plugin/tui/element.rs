//! Reads the elements that a renderer returns: strings, and the tables that `vireo.ui` makes.

use std::cell::Cell;
use std::rc::Rc;

use anyhow::{Context as _, anyhow, ensure};
use mlua::Value;
use ratatui::layout::Position;

use crate::plugin::runtime::args::{Arg, Fields};
use crate::plugin::runtime::{Runtime, json};
use crate::text::{Look, Sgr, SgrColor, Token, did_you_mean};
use crate::ui::{Align, Element, Kind, Label};

const MAX_DEPTH: usize = 32;
/// A table that is reached by many paths is read once for each, so size has limits of its own.
const MAX_PIECES: usize = 50_000;
const MAX_TEXT_MB: usize = 4;

const COMMON: [&str; 6] = ["type", "width", "height", "grow", "priority", "style"];
const OWN: &[(&str, &[&str])] = &[
    ("text", &["text", "wrap", "align"]),
    ("row", &["items", "separator"]),
    ("column", &["items", "gap"]),
    ("list", &["items", "selected"]),
    ("border", &["inner", "title"]),
    ("rule", &["title", "hint"]),
    ("markdown", &["text"]),
    ("cells", &["items"]),
    ("host_prompt", &[]),
    ("slot", &["name", "props", "fallback"]),
];
const ALIGNMENTS: &[(&str, Align)] =
    &[("left", Align::Left), ("center", Align::Center), ("right", Align::Right)];

/// `None` for nil or false.
pub fn read(runtime: &Runtime, arg: &Arg) -> anyhow::Result<Option<Rc<Element>>> {
    Reader { runtime, pieces: Cell::new(0), bytes: Cell::new(0) }.element(arg, 0)
}

pub fn token(arg: &Arg) -> anyhow::Result<Token> {
    let (name, names) = (arg.string()?, Token::ALL.iter().map(|it| it.name()));
    let found = Token::ALL.iter().copied().find(|it| it.name() == name);
    found.ok_or_else(|| anyhow!("a theme has no token `{name}`{}", did_you_mean(&name, names)))
}

/// A number of cells. No screen has more than this gives.
pub fn cells(arg: &Arg) -> anyhow::Result<u16> {
    Ok(arg.natural()?.min(10_000) as u16)
}

struct Reader<'r> {
    runtime: &'r Runtime,
    pieces: Cell<usize>,
    bytes: Cell<usize>,
}

impl Reader<'_> {
    fn element(&self, arg: &Arg, depth: usize) -> anyhow::Result<Option<Rc<Element>>> {
        ensure!(
            depth <= MAX_DEPTH,
            "an element contains itself, or is over {MAX_DEPTH} levels deep"
        );
        self.count(0)?;
        let table = match &arg.value {
            Value::Nil | Value::Boolean(false) => return Ok(None),
            Value::Table(table) => table,
            Value::String(_) | Value::Integer(_) | Value::Number(_) => {
                let lines = self.lines(arg)?;
                return Ok(Some(Kind::Text { lines, wrap: false, align: Align::Left }.into()));
            }
            _ => return Err(arg.expected("text or an element")),
        };
        let name = table.raw_get::<Option<String>>("type").ok().flatten();
        let found = OWN.iter().find(|(own, _)| Some(*own) == name.as_deref());
        let (name, own) = found.ok_or_else(|| arg.expected("text or an element of `vireo.ui`"))?;
        let fields = arg.fields(&[&COMMON[..], own].concat())?;
        Ok(Some(Rc::new(Element {
            kind: self.kind(name, &fields, depth + 1)?,
            width: fields.get("width").optional(cells)?,
            height: fields.get("height").optional(cells)?,
            grow: fields.get("grow").flag()?,
            priority: fields.get("priority").optional(Arg::integer)?,
            look: fields.get("style").optional(style)?.unwrap_or_default(),
        })))
    }

    fn kind(&self, name: &str, fields: &Fields, depth: usize) -> anyhow::Result<Kind> {
        let child = |name| self.element(&fields.get(name), depth);
        let all = || fields.get("items").list(|item| self.element(item, depth));
        let items = || anyhow::Ok(all()?.into_iter().flatten().collect());
        let label = |name, token| self.label(&fields.get(name), Look::from(token));
        Ok(match name {
            "text" => Kind::Text {
                lines: self.lines(&fields.get("text"))?,
                wrap: fields.get("wrap").flag()?,
                align: fields
                    .get("align")
                    .optional(|it| it.choice(ALIGNMENTS))?
                    .unwrap_or(Align::Left),
            },
            "row" => Kind::Row { items: items()?, separator: label("separator", Token::Muted)? },
            "column" => Kind::Column {
                items: items()?,
                gap: fields.get("gap").optional(cells)?.unwrap_or(0),
            },
            "list" => Kind::List {
                items: all()?.into_iter().map(Option::unwrap_or_default).collect(),
                selected: fields
                    .get("selected")
                    .optional(Arg::natural)?
                    .and_then(|it| it.checked_sub(1)),
            },
            "border" => Kind::Border {
                inner: child("inner")?.unwrap_or_default(),
                title: label("title", Token::Title)?,
            },
            "rule" => Kind::Rule {
                title: label("title", Token::Title)?,
                hint: self.label(&fields.get("hint"), Look::default())?,
            },
            "markdown" => Kind::markdown(self.text(&fields.get("text"))?),
            "cells" => Kind::Cells(fields.get("items").list(|item| self.cell(item))?),
            "slot" => {
                let props = json::encode(self.runtime, &fields.get("props").value)?;
                let props = props.as_object().cloned().unwrap_or_default();
                Kind::Slot {
                    name: fields.get("name").string()?,
                    props,
                    fallback: child("fallback")?,
                }
            }
            _ => Kind::Prompt,
        })
    }

    fn cell(&self, arg: &Arg) -> anyhow::Result<(Position, Label)> {
        let fields = arg.fields(&["row", "col", "text", "style"])?;
        let look = fields.get("style").optional(style)?.unwrap_or_default();
        let at = Position::new(cells(&fields.get("col"))?, cells(&fields.get("row"))?);
        Ok((at, self.label(&fields.get("text"), look)?))
    }

    /// Text on one row. `look` is for the chunks that have no style.
    fn label(&self, arg: &Arg, look: Look) -> anyhow::Result<Label> {
        let chunks = arg.optional(|arg| self.chunks(arg))?.into_iter().flatten();
        Ok(chunks
            .fold(Label::default(), |label, (text, own)| label.then(text, own.unwrap_or(look))))
    }

    fn lines(&self, arg: &Arg) -> anyhow::Result<Vec<Label>> {
        let (mut lines, mut line) = (Vec::new(), Label::default());
        for (text, look) in self.chunks(arg)? {
            for (at, piece) in text.split('\n').enumerate() {
                if at > 0 {
                    self.count(0)?;
                    lines.push(std::mem::take(&mut line));
                }
                line = line.then(piece.trim_end_matches('\r'), look.unwrap_or_default());
            }
        }
        lines.push(line);
        Ok(lines)
    }

    /// A string, or a list of strings and of `{ TEXT, STYLE }`.
    fn chunks(&self, arg: &Arg) -> anyhow::Result<Vec<(String, Option<Look>)>> {
        let chunk = |item: &Arg| match &item.value {
            Value::Boolean(false) => self.count(0).map(|()| (String::new(), None)),
            Value::Table(_) => Ok((self.text(&item.item(1))?, item.item(2).optional(style)?)),
            _ => Ok((self.text(item)?, None)),
        };
        if arg.value.is_table() { arg.list(chunk) } else { Ok(vec![(self.text(arg)?, None)]) }
    }

    fn text(&self, arg: &Arg) -> anyhow::Result<String> {
        let text = arg.shown()?;
        self.count(text.len()).map(|()| text)
    }

    fn count(&self, bytes: usize) -> anyhow::Result<()> {
        self.pieces.set(self.pieces.get() + 1);
        self.bytes.set(self.bytes.get() + bytes);
        ensure!(self.pieces.get() <= MAX_PIECES, "an element has over {MAX_PIECES} pieces");
        ensure!(
            self.bytes.get() <= MAX_TEXT_MB << 20,
            "an element has over {MAX_TEXT_MB} MB of text"
        );
        Ok(())
    }
}

/// A token's name, or a `vireo.Style`.
fn style(arg: &Arg) -> anyhow::Result<Look> {
    if !arg.value.is_table() {
        return token(arg).map(Look::from);
    }
    let fields =
        arg.fields(&["token", "fg", "bg", "bold", "dim", "italic", "underline", "reverse"])?;
    let flag = |name| fields.get(name).flag();
    let sgr = Sgr {
        foreground: fields.get("fg").optional(color)?,
        background: fields.get("bg").optional(color)?,
        bold: flag("bold")?,
        dim: flag("dim")?,
        italic: flag("italic")?,
        underline: flag("underline")?,
        reverse: flag("reverse")?,
    };
    Ok(fields.get("token").optional(token)?.map(Look::from).unwrap_or_default().with_sgr(sgr))
}

fn color(arg: &Arg) -> anyhow::Result<SgrColor> {
    let indexed =
        arg.natural().ok().and_then(|index| u8::try_from(index).ok()).map(SgrColor::Indexed);
    let rgb = || {
        let text = arg.string().ok()?;
        let hex = text.strip_prefix('#').filter(|it| it.len() == 6 && !it.starts_with('+'))?;
        let [_, red, green, blue] = u32::from_str_radix(hex, 16).ok()?.to_be_bytes();
        Some(SgrColor::Rgb(red, green, blue))
    };
    indexed.or_else(rgb).with_context(|| arg.expected("\"#rrggbb\" or a number up to 255"))
}
