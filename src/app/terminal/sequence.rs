//! The meaning of one key or escape sequence: legacy, SS3, xterm's `modifyOtherKeys` and the kitty
//! keyboard protocol.

use ratatui::layout::Position;

use super::decode::{Input, Mouse, Wheel};
use crate::keymap::{Code, Key, Mods};

/// Longer than any control sequence that a terminal sends.
const MAX_CSI_BYTES: usize = 256;

/// What follows Esc in a DCS or APC reply. A bare `P` or `_` is more likely typed.
const REPLY_STARTS: [&[u8]; 7] = [b"P>|", b"P!|", b"P0$r", b"P1$r", b"P0+r", b"P1+r", b"_G"];

pub enum Parsed {
    Input(Input),
    PasteStart,
    ReplyStart,
    /// The primary device attributes, which every terminal gives when asked.
    Attributes,
    /// Invalid, or of no use to vireo.
    Nothing,
}

impl From<Option<Key>> for Parsed {
    fn from(key: Option<Key>) -> Self {
        key.map_or(Self::Nothing, |key| Self::Input(Input::Key(key)))
    }
}

/// What `bytes` start with and its length, or `None` if that depends on what comes next.
pub fn parse(bytes: &[u8]) -> Option<(Parsed, usize)> {
    let [0x1b, rest @ ..] = bytes else { return character(bytes, Mods::NONE) };
    let alt = || character(rest, Mods::ALT);
    let (parsed, used) = match rest {
        [] | [b'[' | b'O'] | [b'[', b'['] => return None,
        [0x1b, ..] => (Some(Key::ESC).into(), 0),
        // The Linux console's first five function keys.
        [b'[', b'[', letter @ b'A'..=b'E', ..] => (Some(Code::F(letter - b'@').into()).into(), 3),
        [b'[', b'M', report @ ..] => {
            let [button, x, y] = report.first_chunk()?.map(|byte| byte.saturating_sub(32).into());
            (pointer(button, true, x, y), 5)
        }
        [b'[', b'I', ..] => (Parsed::Input(Input::Focus(true)), 2),
        [b'[', b'O', ..] => (Parsed::Input(Input::Focus(false)), 2),
        [b'[', b'Z', ..] => (Some(Key::new(Code::Tab, Mods::SHIFT)).into(), 2),
        [b'[', b'0'..=b'?', ..] => csi(&rest[1..]).map(|(parsed, used)| (parsed, used + 1))?,
        [b'O', b'M', ..] => (Some(Key::ENTER).into(), 2),
        [b'[' | b'O', letter, ..] => match lettered(*letter) {
            Some(code) => (Some(code.into()).into(), 2),
            None => alt()?,
        },
        [b']', after @ ..] => {
            let digits = after.iter().take(4).take_while(|byte| byte.is_ascii_digit()).count();
            if *after.get(digits)? == b';' && digits > 0 { (Parsed::ReplyStart, 1) } else { alt()? }
        }
        _ if REPLY_STARTS.iter().any(|start| rest.starts_with(start)) => (Parsed::ReplyStart, 1),
        _ if REPLY_STARTS.iter().any(|start| start.starts_with(rest)) => return None,
        _ => alt()?,
    };
    Some((parsed, used + 1))
}

/// The keys that Esc and the ASCII after it stand for, once no sequence is going to come of them.
pub fn as_typing(bytes: &[u8]) -> impl Iterator<Item = Key> {
    let first = bytes.get(1).map_or(Key::ESC, |&c| Key::new(Code::Char(c.into()), Mods::ALT));
    std::iter::once(first).chain(bytes.iter().skip(2).map(|&byte| char::from(byte).into()))
}

/// The colour in a reply such as `11;rgb:ffff/8080/0000`, with one to four digits a channel.
pub fn background(reply: &[u8]) -> Option<[u8; 3]> {
    let color = str::from_utf8(reply).ok()?.strip_prefix("11;rgb")?;
    let mut channels = color.trim_start_matches('a').strip_prefix(':')?.split('/').map(|digits| {
        let value = u32::from_str_radix(digits, 16).ok().filter(|_| digits.len() <= 4)?;
        u8::try_from(value * 255 / ((1 << (4 * digits.len())) - 1)).ok()
    });
    Some([channels.next()??, channels.next()??, channels.next()??])
}

fn character(bytes: &[u8], mods: Mods) -> Option<(Parsed, usize)> {
    let head = &bytes[..bytes.len().min(4)];
    let (key, used) = match head.utf8_chunks().next()?.valid().chars().next() {
        Some('\0') => (Some(Key::new(Code::Char(' '), mods | Mods::CTRL)), 1),
        Some(c) => (Some(Key::new(Code::Char(c), mods)), c.len_utf8()),
        None => (None, str::from_utf8(head).err()?.error_len()?),
    };
    Some((key.into(), used))
}

/// A control sequence with parameters, from just after `Esc [`.
fn csi(bytes: &[u8]) -> Option<(Parsed, usize)> {
    let length = bytes.iter().take(MAX_CSI_BYTES).take_while(|b| (b' '..=b'?').contains(b)).count();
    let last = *bytes.get(length)?;
    if !(b'@'..=b'~').contains(&last) {
        return Some((Parsed::Nothing, length));
    }
    let text = str::from_utf8(&bytes[..length]).unwrap_or_default();
    let (mouse, text) = text.strip_prefix('<').map_or((false, text), |text| (true, text));
    let field = |index, part| text.split(';').nth(index)?.split(':').nth(part)?.parse::<u32>().ok();
    let mods = modifiers(field(1, 0).unwrap_or(1));
    const RELEASE: Option<u32> = Some(3);
    let parsed = match (last, field(0, 0)) {
        (b'u', None) if text.starts_with('?') => Parsed::Input(Input::KittyKeyboard),
        (b'c', None) if text.starts_with('?') => Parsed::Attributes,
        (b'n', None) if text.starts_with("?997;") => Parsed::Input(Input::SchemeChanged),
        (b'M' | b'm', Some(button)) if mouse => {
            pointer(button, last == b'M', field(1, 0).unwrap_or(1), field(2, 0).unwrap_or(1))
        }
        _ if mouse || field(1, 1) == RELEASE => Parsed::Nothing,
        (b'~', Some(200)) => Parsed::PasteStart,
        (b'~', Some(27)) => field(2, 0).and_then(coded).map(|code| Key::new(code, mods)).into(),
        (b'~', Some(number)) => numbered(number).map(|code| Key::new(code, mods)).into(),
        (b'u', Some(key)) => kitty(key, field(0, 1), field(0, 2), mods).into(),
        (b'Z', Some(1)) => Some(Key::new(Code::Tab, mods | Mods::SHIFT)).into(),
        (letter, Some(1)) => lettered(letter).map(|code| Key::new(code, mods)).into(),
        _ => Parsed::Nothing,
    };
    Some((parsed, length + 1))
}

/// Caps Lock and Num Lock are reported too, and ignored.
fn modifiers(parameter: u32) -> Mods {
    let bits = parameter.saturating_sub(1);
    [(1, Mods::SHIFT), (2, Mods::ALT), (4, Mods::CTRL), (8, Mods::SUPER), (32, Mods::ALT)]
        .into_iter()
        .filter(|(bit, _)| bits & bit != 0)
        .fold(Mods::NONE, |all, (_, one)| all | one)
}

fn kitty(key: u32, shifted: Option<u32>, base: Option<u32>, mods: Mods) -> Option<Key> {
    let chord = mods.without(Mods::SHIFT) != Mods::NONE;
    // On a Latin layout, a chord goes by the letter on the key, wherever that key is.
    let base = base.filter(|_| chord && key > 0x7f);
    let shifted = shifted.filter(|_| mods.contains(Mods::SHIFT));
    Some(Key::new(coded(base.or(shifted).unwrap_or(key))?, mods))
}

/// A key by its code point. Kitty numbers the keys that have none in the private use area.
fn coded(number: u32) -> Option<Code> {
    use Code::*;
    const KEYPAD_TEXT: &[u8] = b"0123456789./*-+\r=,";
    const KEYPAD_MOVES: [Code; 10] =
        [Left, Right, Up, Down, PageUp, PageDown, Home, End, Insert, Delete];
    Some(match number {
        8 => Backspace,
        57376..=57398 => F((number - 57376 + 13) as u8),
        57399..=57416 => Char(KEYPAD_TEXT[number as usize - 57399].into()),
        57417..=57426 => KEYPAD_MOVES[number as usize - 57417],
        0 | 0xe000..=0xf8ff => return None,
        _ => Char(char::from_u32(number)?),
    })
}

fn numbered(number: u32) -> Option<Code> {
    const FUNCTION_KEYS: [u32; 20] =
        [11, 12, 13, 14, 15, 17, 18, 19, 20, 21, 23, 24, 25, 26, 28, 29, 31, 32, 33, 34];
    Some(match number {
        1 | 7 => Code::Home,
        2 => Code::Insert,
        3 => Code::Delete,
        4 | 8 => Code::End,
        5 => Code::PageUp,
        6 => Code::PageDown,
        _ => Code::F((1..).zip(FUNCTION_KEYS).find(|(_, sent)| *sent == number)?.0),
    })
}

fn lettered(letter: u8) -> Option<Code> {
    Some(match letter {
        b'A' => Code::Up,
        b'B' => Code::Down,
        b'C' => Code::Right,
        b'D' => Code::Left,
        b'F' => Code::End,
        b'H' => Code::Home,
        b'P'..=b'S' => Code::F(letter - b'O'),
        _ => return None,
    })
}

fn pointer(button: u32, down: bool, x: u32, y: u32) -> Parsed {
    const MODIFIER_BITS: u32 = 4 | 8 | 16;
    let cell = |from_one: u32| u16::try_from(from_one.saturating_sub(1)).unwrap_or(u16::MAX);
    let at = Position::new(cell(x), cell(y));
    Parsed::Input(match (button & !MODIFIER_BITS, down) {
        (0, true) => Input::Mouse(Mouse::Press, at),
        (32, true) => Input::Mouse(Mouse::Drag, at),
        // The old encoding has one code for letting go of any button.
        (0, false) | (3, true) => Input::Mouse(Mouse::Release, at),
        (64, true) => Input::Wheel(Wheel::Up, at),
        (65, true) => Input::Wheel(Wheel::Down, at),
        _ => return Parsed::Nothing,
    })
}
