//! Reads a theme file: `[SECTION]` tables of `KEY = STYLE`.

use ratatui::style::{Color, Modifier, Style};
use toml::Value;

use crate::config::{self, Diagnostic, Entry, Source};
use crate::text::{Token, did_you_mean};

/// In the order of the terminal's palette.
const COLORS: [&str; 8] = ["black", "red", "green", "yellow", "blue", "magenta", "cyan", "white"];

const MODIFIERS: [(&str, Modifier); 6] = [
    ("bold", Modifier::BOLD),
    ("dim", Modifier::DIM),
    ("italic", Modifier::ITALIC),
    ("underline", Modifier::UNDERLINED),
    ("reverse", Modifier::REVERSED),
    ("strikethrough", Modifier::CROSSED_OUT),
];

/// Sets the style of each token that the file names.
pub fn apply(file: &str, text: &str, styles: &mut [Style], problems: &mut Vec<Diagnostic>) {
    let source = match Source::parse(file, text) {
        Ok(source) => source,
        Err(problem) => return problems.push(problem),
    };
    let names = || Token::ALL.iter().filter_map(|token| token.name().split_once('.'));
    config::each(source.entries(), problems, |section, problems| {
        if !names().any(|(name, _)| name == section.key) {
            let mut sections: Vec<_> = names().map(|(name, _)| name).collect();
            sections.sort_unstable();
            sections.dedup();
            return Err(section.unknown(&sections));
        }
        config::each(section.entries()?, problems, |entry, _| {
            let token = names().position(|name| name == (section.key, entry.key));
            let token = token.ok_or_else(|| {
                let here = names().filter(|(name, _)| *name == section.key);
                entry.unknown(&here.map(|(_, key)| key).collect::<Vec<_>>())
            })?;
            styles[token] = style(entry)?;
            Ok(())
        });
        Ok(())
    });
}

fn style(entry: Entry) -> Result<Style, Diagnostic> {
    let Ok(fields) = entry.entries() else { return Ok(Style::new().fg(color(entry)?)) };
    fields.into_iter().try_fold(Style::new(), |style, field| {
        Ok(match (field.key, MODIFIERS.iter().find(|(name, _)| *name == field.key)) {
            ("fg", _) => style.fg(color(field)?),
            ("bg", _) => style.bg(color(field)?),
            (_, Some((_, modifier))) if field.get()? => style.add_modifier(*modifier),
            (_, Some((_, modifier))) => style.remove_modifier(*modifier),
            (_, None) => {
                let modifiers = MODIFIERS.map(|(name, _)| name);
                return Err(field.unknown(&[&["fg", "bg"], &modifiers[..]].concat()));
            }
        })
    })
}

fn color(entry: Entry) -> Result<Color, Diagnostic> {
    let text = match entry.get()? {
        Value::String(text) => text,
        other => other.to_string(),
    };
    parse_color(&text.trim().to_lowercase().replace(['_', ' '], "-")).ok_or_else(|| {
        let advice = match did_you_mean(&text, COLORS) {
            none if none.is_empty() => {
                r##"; use a name such as "red", 0 to 255, or "#rrggbb""##.to_owned()
            }
            nearest => nearest,
        };
        entry.error(format!("`{text}` is not a colour{advice}"))
    })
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
