//! Gives each [`Token`] a style, from TOML files.
//!
//! Loading never fails: a token that a file leaves out or gets wrong keeps its built-in style.

mod file;

use std::sync::Arc;

use ratatui::style::{Color, Modifier, Style};

use crate::config::{Diagnostic, Layers};
use crate::text::{Look, Sgr, SgrColor, Token};

const DEFAULT_FILE: &str = "themes/default.toml";
const DEFAULT: &str = include_str!("../../themes/default.toml");

/// Whether colours may be used at all.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Colors {
    On,
    Off,
}

impl Colors {
    /// Off if `NO_COLOR` is set to anything.
    pub fn from_env() -> Self {
        match std::env::var_os("NO_COLOR") {
            Some(value) if !value.is_empty() => Self::Off,
            _ => Self::On,
        }
    }
}

#[derive(Debug, Clone)]
pub struct Theme {
    /// By token.
    styles: Arc<[Style]>,
    colors: Colors,
}

impl Theme {
    /// The built-in theme, with the user's and then the project's file of its name on top.
    pub fn load(layers: &Layers, colors: Colors, problems: &mut Vec<Diagnostic>) -> Self {
        let mut styles = vec![Style::new(); Token::ALL.len()];
        file::apply(DEFAULT_FILE, DEFAULT, &mut styles, problems);
        for (_, file) in layers.files(DEFAULT_FILE, problems) {
            file::apply(&file.name, &file.text, &mut styles, problems);
        }
        Self { styles: styles.into(), colors }
    }

    /// The style of a [`Token`] or a [`Look`], to be patched over what is already in a cell.
    pub fn style(&self, look: impl Into<Look>) -> Style {
        let look = look.into();
        let styles = look.tokens().map(|token| self.styles[token as usize]);
        let style = styles.fold(Style::new(), Style::patch).patch(sgr_style(look.sgr));
        match self.colors {
            Colors::On => style,
            Colors::Off => without_color(style, look),
        }
    }
}

fn sgr_style(sgr: Sgr) -> Style {
    if sgr == Sgr::default() {
        return Style::new();
    }
    let color = |color| match color {
        SgrColor::Indexed(index) => Color::Indexed(index),
        SgrColor::Rgb(red, green, blue) => Color::Rgb(red, green, blue),
    };
    let mut modifiers = Modifier::empty();
    modifiers.set(Modifier::BOLD, sgr.bold);
    modifiers.set(Modifier::DIM, sgr.dim);
    modifiers.set(Modifier::ITALIC, sgr.italic);
    modifiers.set(Modifier::UNDERLINED, sgr.underline);
    modifiers.set(Modifier::REVERSED, sgr.reverse);
    // What a program highlights should stand out from output that the theme dims.
    Style { fg: sgr.foreground.map(color), bg: sgr.background.map(color), ..Style::new() }
        .remove_modifier(Modifier::DIM)
        .add_modifier(modifiers)
}

/// A selection has to show even if the theme marks it by colour alone.
fn without_color(style: Style, look: Look) -> Style {
    let plain = Style { fg: None, bg: None, ..style };
    let selects =
        |token| matches!(token, Token::Selection | Token::SearchMatch | Token::PickerSelection);
    if look.tokens().any(selects) { plain.add_modifier(Modifier::REVERSED) } else { plain }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(file: &[u8], colors: Colors) -> (Theme, Vec<String>) {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir(folder.path().join("themes")).unwrap();
        std::fs::write(folder.path().join("themes/default.toml"), file).unwrap();
        let mut problems = Vec::new();
        let theme = Theme::load(&Layers::of_user(folder.path()), colors, &mut problems);
        let brief = |problem: Diagnostic| format!("{}: {}", problem.line.unwrap(), problem.message);
        (theme, problems.into_iter().map(brief).collect())
    }

    #[test]
    fn the_default_theme_names_every_token_and_only_the_terminals_palette() {
        let table: toml::Table = DEFAULT.parse().unwrap();
        let (theme, problems) = load(b"", Colors::On);
        assert_eq!(problems, [""; 0]);
        for token in Token::ALL {
            let (section, key) = token.name().split_once('.').unwrap();
            assert!(table[section].get(key).is_some(), "{} is missing", token.name());
            let style = theme.style(*token);
            assert!(matches!(style.fg, None | Some(Color::Reset | Color::Indexed(1..=6))));
            assert!(matches!(style.bg, None | Some(Color::Reset)));
        }
    }

    #[test]
    fn a_users_file_replaces_only_the_tokens_that_it_names() {
        let file = "\u{feff}[ui]\r\naccent = { fg = \"#FF8000\", bg = 236, italic = true }\r\n\
                    title = \"Bright Blue\"\r\n";
        let (theme, problems) = load(file.as_bytes(), Colors::On);
        assert_eq!(problems, [""; 0]);
        let accent = Style::new().fg(Color::Rgb(255, 128, 0)).bg(Color::Indexed(236)).italic();
        assert_eq!(theme.style(Token::Accent), accent);
        assert_eq!(theme.style(Token::Title), Style::new().fg(Color::Indexed(12)));
        assert_eq!(theme.style(Token::Error), Style::new().fg(Color::Indexed(1)));
    }

    #[test]
    fn a_bad_entry_is_reported_and_costs_only_itself() {
        let file = "[ui]\nacent = 'red'\ntitle = 'gren'\nmuted = { blod = true }\nborder = 300\n\
                    accent = 'red'\n[markdwn]\n";
        let (theme, problems) = load(file.as_bytes(), Colors::On);
        let expected = [
            "2: unknown key `acent`; did you mean `accent`?",
            "3: `gren` is not a colour; did you mean `green`?",
            "4: unknown key `blod`; did you mean `bold`?",
            "5: `300` is not a colour; use a name such as \"red\", 0 to 255, or \"#rrggbb\"",
            "7: unknown key `markdwn`; did you mean `markdown`?",
        ];
        assert_eq!(problems, expected);
        assert_eq!(theme.style(Token::Title), Style::new().bold());
        assert_eq!(theme.style(Token::Accent), Style::new().fg(Color::Indexed(1)));
        assert_eq!(load(b"[ui\n", Colors::On).1.len(), 1);
    }

    #[test]
    fn without_colour_emphasis_and_selections_still_show() {
        let (theme, _) = load(b"ui.selection = { bg = 'blue' }", Colors::Off);
        let red = Sgr { foreground: Some(SgrColor::Indexed(1)), ..Sgr::default() };
        assert_eq!(theme.style(Token::UserHeader), Style::new().bold());
        assert_eq!(theme.style(Token::Selection), Style::new().reversed());
        assert_eq!(theme.style(Look::default().with_sgr(red)).fg, None);
    }
}
