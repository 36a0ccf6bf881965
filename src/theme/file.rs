//! Reads the files of one theme: a `[palette]` of named colours, and `[SECTION]` tables of
//! `KEY = STYLE`.
//!
//! A style that is wrong, or that this terminal cannot show, leaves the one before it in place.

use std::collections::BTreeMap;

use ratatui::style::{Color, Modifier, Style};
use toml::Value;

use super::Theme;
use super::color::{Colors, Rgb};
use crate::config::{self, Diagnostic, Entry, Source};
use crate::text::{Token, did_you_mean};

/// The keys at the top of a file that are not sections of tokens.
pub const INHERITS: &str = "inherits";
const PALETTE: &str = "palette";

/// In the order of the terminal's palette.
const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

/// How many names of the palette may lead one to another.
const MAX_ALIASES: usize = 8;

const MODIFIERS: [(&str, Modifier); 6] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("reverse", Modifier::REVERSED),
    ("strikethrough", Modifier::CROSSED_OUT),
];

/// Each file goes on top of those before it. Their palettes are merged first, so a later one
/// recolours the styles of an earlier.
pub fn read(
    files: &[Source],
    colors: Colors,
    background: Option<Rgb>,
    problems: &mut Vec<Diagnostic>,
) -> Theme {
    let (mut named, mut tokens) = (Vec::new(), Vec::new());
    let mut found = Vec::new();
    let sections: Vec<_> = files.iter().flat_map(Source::entries).collect();
    config::each(sections, &mut found, |section, found| {
        match section.key {
            INHERITS => {}
            PALETTE => {
                named.extend(section.entries()?.into_iter().map(|it| (plain_name(it.key), it)))
            }
            _ => tokens.extend(tokens_of(section, found)?),
        }
        Ok(())
    });

    let palette: BTreeMap<_, _> = named.iter().cloned().collect();
    let mut reader = Reader { palette, colors, background, text: Style::new() };
    // Asked of all before any is taken out, so that each fault is reported where it is.
    named.retain(|(_, entry)| reader.paint(*entry, 0).map_err(|error| found.push(error)).is_ok());
    reader.palette = named.into_iter().collect();
    let mut styles = vec![Style::new(); Token::ALL.len()];
    // Other colours are mixed with those of the text.
    tokens.sort_by_key(|(token, _)| *token != Token::Text);
    for (token, entry) in tokens {
        let choices = entry.items().into_iter().map(|entry| reader.style(entry));
        let shown = choices.filter_map(|style| style.map_err(|error| found.push(error)).ok()?);
        if let Some(style) = shown.reduce(|first, _| first) {
            styles[token as usize] = style;
        }
        reader.text = styles[Token::Text as usize];
    }
    found.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
    found.dedup();
    problems.extend(found);
    Theme { styles: styles.into(), ansi: reader.ansi(), colors }
}

fn tokens_of<'s>(
    section: Entry<'s>,
    problems: &mut Vec<Diagnostic>,
) -> Result<Vec<(Token, Entry<'s>)>, Diagnostic> {
    let names = || Token::ALL.iter().filter_map(|it| Some((*it, it.name().split_once('.')?)));
    let here = || names().filter(|(_, name)| name.0 == section.key).map(|(it, name)| (it, name.1));
    if here().next().is_none() {
        let mut known: Vec<_> =
            names().map(|(_, name)| name.0).chain([INHERITS, PALETTE]).collect();
        known.sort_unstable();
        known.dedup();
        return Err(section.unknown(&known));
    }
    let tokens = section.entries()?.into_iter().filter_map(|entry| {
        let token = here().find(|(_, key)| *key == entry.key);
        if token.is_none() {
            problems.push(entry.unknown(&here().map(|(_, key)| key).collect::<Vec<_>>()));
        }
        Some((token?.0, entry))
    });
    Ok(tokens.collect())
}

struct Reader<'s> {
    palette: BTreeMap<String, Entry<'s>>,
    colors: Colors,
    /// The terminal's own, if it has said.
    background: Option<Rgb>,
    text: Style,
}

/// A colour as a file gives it.
#[derive(Clone, Copy)]
enum Paint {
    Solid(Color),
    /// So many percent of a colour, over the background.
    Tint(Color, u8),
}

impl Reader<'_> {
    /// `None` if this terminal cannot show it.
    fn style(&self, entry: Entry) -> Result<Option<Style>, Diagnostic> {
        let fields = entry.entries().unwrap_or_else(|_| vec![entry]);
        let is_bare_color = entry.entries().is_err();
        let (mut style, mut shows) = (Style::new(), true);
        for field in fields {
            let key = if is_bare_color { "fg" } else { field.key };
            match (key, MODIFIERS.iter().find(|(name, _)| *name == key)) {
                ("fg", _) => {
                    style.fg = self.shown(self.paint(field, 0)?, self.text.fg);
                    shows &= style.fg.is_some();
                }
                ("bg", _) => {
                    let paint = self.paint(field, 0)?;
                    style.bg = self.shown(paint, self.text.bg);
                    // Text that was chosen for one background may be lost on another of its hue.
                    let is_exact = matches!(paint, Paint::Solid(color) if Rgb::of(color).is_none());
                    shows &= style.bg.is_some() && (is_exact || self.colors != Colors::Ansi16);
                }
                (_, Some((_, modifier))) if field.get()? => style = style.add_modifier(*modifier),
                (_, Some((_, modifier))) => style = style.remove_modifier(*modifier),
                (_, None) => {
                    let modifiers = MODIFIERS.map(|(name, _)| name);
                    return Err(field.unknown(&[&["fg", "bg"], &modifiers[..]].concat()));
                }
            }
        }
        Ok(shows.then_some(style))
    }

    /// What the terminal is sent. `default` is the text's own colour.
    fn shown(&self, paint: Paint, default: Option<Color>) -> Option<Color> {
        match paint {
            Paint::Solid(Color::Reset) => default.or(Some(Color::Reset)),
            Paint::Solid(color) => self.colors.nearest(color),
            Paint::Tint(color, percent) => {
                let color = Rgb::of(color)?;
                let below = self.text.bg.and_then(Rgb::of).or(self.background)?;
                // Among 256 colours, the nearest to a faint green and to a faint red is one grey.
                let shows = match self.colors {
                    Colors::True => true,
                    Colors::Ansi256 => color.is_grey(),
                    Colors::Ansi16 | Colors::Off => false,
                };
                self.colors.nearest(color.over(below, percent).into()).filter(|_| shows)
            }
        }
    }

    fn paint(&self, entry: Entry, aliases: usize) -> Result<Paint, Diagnostic> {
        let text = match entry.get()? {
            Value::String(text) => text,
            other => other.to_string(),
        };
        let (name, percent) = text.split_once('/').map_or((&*text, None), |it| (it.0, Some(it.1)));
        let paint = self.named(&plain_name(name), aliases).ok_or_else(|| {
            let known = self.palette.keys().map(String::as_str).chain(COLORS);
            let advice = match did_you_mean(name, known.filter(|known| *known != name)) {
                _ if self.palette.contains_key(&plain_name(name)) => {
                    "; its entry in the palette is wrong, or leads back to itself".to_owned()
                }
                none if none.is_empty() => {
                    r##"; use a name such as "red", 0 to 255, or "#rrggbb""##.to_owned()
                }
                nearest => nearest,
            };
            entry.error(format!("`{name}` is not a colour{advice}"))
        })?;
        match (paint, percent.map(|percent| percent.trim().parse())) {
            (paint, None) => Ok(paint),
            (Paint::Solid(color), Some(Ok(percent @ ..=100))) => Ok(Paint::Tint(color, percent)),
            _ => Err(entry.error(format!("`{text}` is not a solid colour over 0 to 100 percent"))),
        }
    }

    fn named(&self, name: &str, aliases: usize) -> Option<Paint> {
        let literal = parse_color(name).map(Paint::Solid);
        // With sixteen colours, the terminal's own red is better than a guess at the palette's.
        if literal.is_some() && self.colors == Colors::Ansi16 {
            return literal;
        }
        let entry = self.palette.get(name).filter(|_| aliases < MAX_ALIASES);
        entry.and_then(|entry| self.paint(*entry, aliases + 1).ok()).or(literal)
    }

    /// What the sixteen colours of a command's output are shown as.
    fn ansi(&self) -> [Color; 16] {
        std::array::from_fn(|index| {
            let (name, own) = (COLORS[index % 8], Color::Indexed(index as u8));
            let bright = (index >= 8).then(|| format!("bright-{name}"));
            let mut names = bright.as_deref().into_iter().chain([name]);
            let name = names.find(|name| self.palette.contains_key(*name));
            let paint =
                name.filter(|_| self.colors != Colors::Ansi16).and_then(|it| self.named(it, 0));
            paint.and_then(|paint| self.shown(paint, self.text.fg)).unwrap_or(own)
        })
    }
}

fn plain_name(text: &str) -> String {
    text.trim().to_lowercase().replace(['_', ' '], "-")
}

fn parse_color(text: &str) -> Option<Color> {
    if text == "default" {
        return Some(Color::Reset);
    }
    if let Some(hex) = text.strip_prefix('#') {
        let valid = hex.len() == 6 && hex.bytes().all(|digit| digit.is_ascii_hexdigit());
        return u32::from_str_radix(hex, 16).ok().filter(|_| valid).map(Color::from_u32);
    }
    let (name, first) = text.strip_prefix("bright-").map_or((text, 0), |name| (name, 8));
    let named = (first..).zip(COLORS).find(|(_, color)| *color == name).map(|(index, _)| index);
    named.or_else(|| text.parse().ok()).map(Color::Indexed)
}
