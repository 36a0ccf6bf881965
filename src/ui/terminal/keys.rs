//! Keys and pastes as xterm would send them to a program.

use crate::keymap::{Code, Key, Mods};
use crate::protocol::TerminalState;
use crate::vim::Input;

pub(super) fn encode(input: &Input, state: &TerminalState) -> String {
    match input {
        Input::Key(key) => press(*key, state.application_cursor),
        Input::Paste(text) => {
            // No control in a paste may pass for a key, or for the end of the paste.
            let is_text = |c: &char| !c.is_control() || matches!(c, '\n' | '\t');
            let text = text.chars().filter(is_text).collect::<String>().replace('\n', "\r");
            if state.bracketed_paste { format!("\x1b[200~{text}\x1b[201~") } else { text }
        }
        Input::Timeout => String::new(),
    }
}

fn press(key: Key, application_cursor: bool) -> String {
    let has = |mods| key.mods().contains(mods);
    let held = 1
        + u8::from(has(Mods::SHIFT))
        + 2 * u8::from(has(Mods::ALT))
        + 4 * u8::from(has(Mods::CTRL));
    let lettered = |letter: char, is_ss3| match (held, is_ss3) {
        (1, true) => format!("\x1bO{letter}"),
        (1, false) => format!("\x1b[{letter}"),
        _ => format!("\x1b[1;{held}{letter}"),
    };
    let numbered = |number: u8| {
        if held == 1 { format!("\x1b[{number}~") } else { format!("\x1b[{number};{held}~") }
    };
    let character = |c: char| if has(Mods::ALT) { format!("\x1b{c}") } else { c.to_string() };
    match key.code() {
        _ if has(Mods::SUPER) => String::new(),
        Code::Char(c @ (' ' | '@' | 'a'..='z' | '['..='_')) if has(Mods::CTRL) => {
            character(char::from(c as u8 & 0x1f))
        }
        Code::Char('/' | '-') if has(Mods::CTRL) => character('\x1f'),
        Code::Char(c) => character(c),
        Code::Enter => character('\r'),
        Code::Tab if has(Mods::SHIFT) => "\x1b[Z".to_owned(),
        Code::Tab => character('\t'),
        Code::Backspace => character(if has(Mods::CTRL) { '\x08' } else { '\x7f' }),
        Code::Esc => character('\x1b'),
        Code::Up => lettered('A', application_cursor),
        Code::Down => lettered('B', application_cursor),
        Code::Right => lettered('C', application_cursor),
        Code::Left => lettered('D', application_cursor),
        Code::Home => lettered('H', application_cursor),
        Code::End => lettered('F', application_cursor),
        Code::Insert => numbered(2),
        Code::Delete => numbered(3),
        Code::PageUp => numbered(5),
        Code::PageDown => numbered(6),
        Code::F(number @ 1..=4) => lettered(char::from(b'O' + number), true),
        Code::F(number @ 5..=12) => {
            numbered([15, 17, 18, 19, 20, 21, 23, 24][usize::from(number - 5)])
        }
        Code::F(_) | Code::Leader | Code::LocalLeader | Code::Plug | Code::Cmd => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_and_pastes_are_spelt_as_xterm_spells_them() {
        let typed = |keys, application| {
            Key::sequence(keys).into_iter().map(|key| press(key, application)).collect::<Vec<_>>()
        };
        assert_eq!(
            typed("é<C-c><M-b><C-Space><BS><S-Tab>", false),
            ["é", "\x03", "\x1bb", "\0", "\x7f", "\x1b[Z"]
        );
        assert_eq!(
            typed("<Up><C-Left><S-Del><F1><F11>", false),
            ["\x1b[A", "\x1b[1;5D", "\x1b[3;2~", "\x1bOP", "\x1b[23~"]
        );
        assert_eq!(typed("<Up><End>", true), ["\x1bOA", "\x1bOF"]);

        let state = TerminalState { bracketed_paste: true, ..TerminalState::default() };
        assert_eq!(
            encode(&Input::Paste("a\n\x1b[201~b".into()), &state),
            "\x1b[200~a\r[201~b\x1b[201~"
        );
    }
}
