//! The sequences that carry text out of the screen: the window's title and desktop notifications.
//!
//! The text may be a model's. It loses its controls here, so it cannot end its sequence early.

use std::ffi::OsString;

use crate::text::display;

/// The most cells of a title, and of a notification's body.
const TITLE_CELLS: usize = 100;
const BODY_CELLS: usize = 240;

pub fn title(text: &str) -> String {
    format!("\x1b]2;{}\x1b\\", one_line(text, TITLE_CELLS))
}

/// How this terminal is asked for a desktop notification.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Notifier {
    dialect: Dialect,
    in_tmux: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Dialect {
    /// iTerm2's, which most others that notify know too.
    Osc9,
    /// kitty's.
    Osc99,
    /// rxvt's, which has a title.
    Osc777,
}

impl Notifier {
    /// tmux replaces `TERM`, but hands on the variables that are a terminal's own.
    pub fn detect(variable: impl Fn(&str) -> Option<OsString>) -> Self {
        let term = variable("TERM").unwrap_or_default();
        let is = |names: &[&str], own: &[&str]| {
            names.iter().any(|name| term.to_string_lossy().contains(name))
                || own.iter().any(|name| variable(name).is_some())
        };
        let dialect = if is(&["kitty"], &["KITTY_WINDOW_ID"]) {
            Dialect::Osc99
        } else if is(
            &["foot", "rxvt", "ghostty", "wezterm"],
            &["GHOSTTY_RESOURCES_DIR", "WEZTERM_PANE", "KONSOLE_VERSION", "VTE_VERSION"],
        ) {
            Dialect::Osc777
        } else {
            Dialect::Osc9
        };
        Self { dialect, in_tmux: variable("TMUX").is_some() }
    }

    pub fn sequence(self, title: &str, body: &str) -> String {
        // A semicolon would end the title's field, or make a command of OSC 9, as in `9;4;`.
        let title = one_line(title, TITLE_CELLS).replace(';', ",");
        let body = one_line(body, BODY_CELLS).replace(';', ",");
        let sequence = match self.dialect {
            Dialect::Osc9 => format!("\x1b]9;{title}: {body}\x07"),
            Dialect::Osc777 => format!("\x1b]777;notify;{title};{body}\x07"),
            Dialect::Osc99 => {
                format!("\x1b]99;i=vireo:d=0;{title}\x1b\\\x1b]99;i=vireo:p=body;{body}\x1b\\")
            }
        };
        match self.in_tmux {
            true => format!("\x1bPtmux;{}\x1b\\", sequence.replace('\x1b', "\x1b\x1b")),
            false => sequence,
        }
    }
}

fn one_line(text: &str, cells: usize) -> String {
    let start = &text[..text.floor_char_boundary(cells * 8)];
    display::truncate(&start.split_whitespace().collect::<Vec<_>>().join(" "), cells)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn notified(variables: &[(&str, &str)], title: &str, body: &str) -> String {
        let variable = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.into());
        Notifier::detect(variable).sequence(title, body)
    }

    #[test]
    fn each_terminal_is_asked_in_its_own_way() {
        assert_eq!(notified(&[("TERM", "xterm-256color")], "a", "b"), "\x1b]9;a: b\x07");
        assert_eq!(notified(&[("TERM", "foot")], "a;", "b"), "\x1b]777;notify;a,;b\x07");
        assert_eq!(
            notified(&[("TERM", "xterm-kitty")], "a", "b"),
            "\x1b]99;i=vireo:d=0;a\x1b\\\x1b]99;i=vireo:p=body;b\x1b\\"
        );
        assert_eq!(
            notified(&[("TMUX", "x"), ("WEZTERM_PANE", "1")], "a", "b"),
            "\x1bPtmux;\x1b\x1b]777;notify;a;b\x07\x1b\\"
        );
    }

    #[test]
    fn text_stays_inside_its_sequence() {
        let text = "a\x07\x1b\\\u{9c}\x18\r\nb";
        assert_eq!(title(text), "\x1b]2;a^G^[\\<9c>^X b\x1b\\");
        assert_eq!(notified(&[], "4;1", text), "\x1b]9;4,1: a^G^[\\<9c>^X b\x07");
        assert!(title(&"long ".repeat(10_000)).len() < 2 * TITLE_CELLS);
    }
}
