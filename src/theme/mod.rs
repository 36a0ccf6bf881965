//! Gives each [`Token`] a style, from TOML files.
//!
//! A [`Theme`] is made for one terminal: it holds only colours that that terminal can show.

mod catalog;
mod color;
mod file;
#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use catalog::{Themes, is_built_in, is_name};
pub use color::{Colors, Rgb};
use ratatui::style::{Color, Modifier, Style};

use crate::text::{Look, Sgr, SgrColor, Token};

#[derive(Debug, Clone)]
pub struct Theme {
    /// By token.
    styles: Arc<[Style]>,
    /// What a command's output gets for each colour of the terminal's palette.
    ansi: [Color; 16],
    colors: Colors,
}

impl Theme {
    /// The style of a [`Token`] or a [`Look`], to be patched over what is already in a cell.
    pub fn style(&self, look: impl Into<Look>) -> Style {
        let look = look.into();
        let styles = look.tokens().map(|token| self.styles[token as usize]);
        let style = styles.fold(Style::new(), Style::patch).patch(self.sgr_style(look.sgr));
        if self.colors == Colors::Off { without_color(style, look) } else { style }
    }

    /// `None` if it leaves the background to the terminal.
    pub fn is_dark(&self) -> Option<bool> {
        self.style(Token::Text).bg.and_then(Rgb::of).map(Rgb::is_dark)
    }

    /// The colour of text, if the theme has its own. The terminal's cursor needs it, being made to
    /// show on the terminal's background.
    pub fn ink(&self) -> Option<Rgb> {
        self.style(Token::Text).fg.and_then(Rgb::of)
    }

    fn sgr_style(&self, sgr: Sgr) -> Style {
        if sgr == Sgr::default() {
            return Style::new();
        }
        let color = |color| match color {
            SgrColor::Indexed(index @ ..16) => Some(self.ansi[usize::from(index)]),
            SgrColor::Indexed(index) => self.colors.nearest(Color::Indexed(index)),
            SgrColor::Rgb(red, green, blue) => self.colors.nearest(Color::Rgb(red, green, blue)),
        };
        let mut modifiers = Modifier::empty();
        modifiers.set(Modifier::BOLD, sgr.bold);
        modifiers.set(Modifier::DIM, sgr.dim);
        modifiers.set(Modifier::ITALIC, sgr.italic);
        modifiers.set(Modifier::UNDERLINED, sgr.underline);
        modifiers.set(Modifier::REVERSED, sgr.reverse);
        let (fg, bg) = (sgr.foreground.and_then(color), sgr.background.and_then(color));
        // What a program highlights should stand out from output that the theme dims.
        Style { fg, bg, ..Style::new() }.remove_modifier(Modifier::DIM).add_modifier(modifiers)
    }
}

/// A selection has to show even if the theme marks it by colour alone.
fn without_color(style: Style, look: Look) -> Style {
    let plain = Style { fg: None, bg: None, ..style };
    let selects =
        |token| matches!(token, Token::Selection | Token::SearchMatch | Token::PickerSelection);
    if look.tokens().any(selects) { plain.add_modifier(Modifier::REVERSED) } else { plain }
}
