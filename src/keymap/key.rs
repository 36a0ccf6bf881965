//! A key press, and how it is written.
//!
//! Every [`Key`] is normalised, so two spellings of one press compare equal.

use std::fmt;
use std::ops::BitOr;
use std::str::FromStr;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key {
    code: Code,
    mods: Mods,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Code {
    Char(char),
    Enter,
    Tab,
    Backspace,
    Esc,
    Up,
    Down,
    Left,
    Right,
    Home,
    End,
    PageUp,
    PageDown,
    Insert,
    Delete,
    F(u8),
    /// This and the codes after it exist only in mappings: no terminal sends them.
    Leader,
    LocalLeader,
    Plug,
    Cmd,
}

/// A set of modifier keys.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Mods(u8);

impl Mods {
    pub const NONE: Self = Self(0);
    pub const SHIFT: Self = Self(1);
    pub const ALT: Self = Self(2);
    pub const CTRL: Self = Self(4);
    pub const SUPER: Self = Self(8);

    pub fn contains(self, other: Self) -> bool {
        self.0 & other.0 == other.0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    fn named(name: &str) -> Option<Self> {
        match name.to_ascii_lowercase().as_str() {
            "s" | "shift" => Some(Self::SHIFT),
            "m" | "a" | "alt" | "meta" => Some(Self::ALT),
            "c" | "ctrl" | "control" => Some(Self::CTRL),
            "d" | "super" | "cmd" => Some(Self::SUPER),
            _ => None,
        }
    }
}

impl BitOr for Mods {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// The first name of a code is the one that is printed.
const NAMES: &[(&str, Code)] = &[
    ("CR", Code::Enter),
    ("Enter", Code::Enter),
    ("Return", Code::Enter),
    ("Tab", Code::Tab),
    ("BS", Code::Backspace),
    ("Backspace", Code::Backspace),
    ("Esc", Code::Esc),
    ("Escape", Code::Esc),
    ("Up", Code::Up),
    ("Down", Code::Down),
    ("Left", Code::Left),
    ("Right", Code::Right),
    ("Home", Code::Home),
    ("End", Code::End),
    ("PageUp", Code::PageUp),
    ("PageDown", Code::PageDown),
    ("Insert", Code::Insert),
    ("Del", Code::Delete),
    ("Delete", Code::Delete),
    ("Space", Code::Char(' ')),
    ("lt", Code::Char('<')),
    ("Bar", Code::Char('|')),
    ("Bslash", Code::Char('\\')),
    ("NL", Code::Char('\n')),
    ("Nul", Code::Char('\0')),
    ("leader", Code::Leader),
    ("localleader", Code::LocalLeader),
    ("Plug", Code::Plug),
    ("Cmd", Code::Cmd),
];

#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    #[error("`{0}` is not a key; write keys like `x`, `<C-w>` or `ctrl+w`, and `<lt>` for `<`")]
    Unknown(String),
    #[error("a mapping can be at most {MAX_SEQUENCE} keys long")]
    TooLong,
}

const MAX_SEQUENCE: usize = 200;

impl Key {
    pub const ESC: Self = Self { code: Code::Esc, mods: Mods::NONE };
    pub const ENTER: Self = Self { code: Code::Enter, mods: Mods::NONE };

    /// Normalises a press. An ASCII control character becomes the key that sends it. Shift is
    /// folded into a printable character, except with Ctrl, where letters are lower case and
    /// `<C-S-a>` keeps its Shift.
    pub fn new(code: Code, mods: Mods) -> Self {
        let Code::Char(c) = code else { return Self { code, mods } };
        let (code, mods) = match c {
            '\r' => (Code::Enter, mods),
            '\t' => (Code::Tab, mods),
            '\x1b' => (Code::Esc, mods),
            '\x7f' => (Code::Backspace, mods),
            '\0'..='\x1f' => {
                return Self::new(Code::Char(char::from(c as u8 + b'@')), mods | Mods::CTRL);
            }
            ' ' => (code, mods),
            _ if !c.is_alphabetic() => (code, mods.without(Mods::SHIFT)),
            _ if mods.contains(Mods::CTRL) => (Code::Char(recase(c, c.to_lowercase())), mods),
            _ if mods.contains(Mods::SHIFT) => {
                (Code::Char(recase(c, c.to_uppercase())), mods.without(Mods::SHIFT))
            }
            _ => (code, mods),
        };
        Self { code, mods }
    }

    pub fn code(self) -> Code {
        self.code
    }

    pub fn mods(self) -> Mods {
        self.mods
    }

    /// The printable character that this key types.
    pub fn text(self) -> Option<char> {
        match self.code {
            Code::Char(c) if self.mods.without(Mods::SHIFT) == Mods::NONE => Some(c),
            _ => None,
        }
    }

    /// The character that stands for this key after `<C-v>`, `f` or `r`, control ones included.
    pub fn literal(self) -> Option<char> {
        match (self.code, self.mods) {
            (Code::Enter, Mods::NONE) => Some('\r'),
            (Code::Tab, Mods::NONE) => Some('\t'),
            (Code::Esc, Mods::NONE) => Some('\x1b'),
            (Code::Char(c @ ('@' | 'a'..='z' | '['..='_')), Mods::CTRL) => {
                Some(char::from(c as u8 & 0x1f))
            }
            _ => self.text(),
        }
    }

    /// What to read in place of this key when nothing maps it: the keys that an older terminal
    /// would have sent for it.
    pub fn fallback(self) -> Option<Vec<Self>> {
        if self.mods.contains(Mods::ALT) {
            return Some(vec![Self::ESC, Self::new(self.code, self.mods.without(Mods::ALT))]);
        }
        let plain = match (self.code, self.mods) {
            (Code::Char('[' | 'i' | 'm'), Mods::CTRL) => Self::from(self.literal()?),
            (Code::Char(' ') | Code::Backspace, Mods::SHIFT) => Self::from(self.code),
            _ => return None,
        };
        Some(vec![plain])
    }

    /// Reads a sequence as Vim does: whatever is not the name of a key stands for itself.
    pub fn sequence(text: &str) -> Vec<Self> {
        tokens(text).flat_map(|token| token.map_or_else(spell, |key| vec![key])).collect()
    }

    /// Reads the left side of a mapping: Vim notation, or chords such as `ctrl+x ctrl+s`.
    /// A misspelt name such as `<Ctrl-Escpe>` is an error.
    pub fn parse_sequence(text: &str) -> Result<Vec<Self>, KeyError> {
        let first = text.split(' ').next().unwrap_or_default();
        let modifier =
            first.split_once('+').filter(|(name, key)| name.len() > 1 && !key.is_empty());
        let keys: Result<Vec<_>, _> = match modifier.and_then(|(name, _)| Mods::named(name)) {
            Some(_) => text.split_whitespace().map(|word| chord(word, '+').ok_or(word)).collect(),
            None => tokens(text).collect(),
        };
        match keys {
            Ok(keys) if keys.len() > MAX_SEQUENCE => Err(KeyError::TooLong),
            Ok(keys) if !keys.is_empty() => Ok(keys),
            Ok(_) => Err(KeyError::Unknown(text.to_owned())),
            Err(name) => Err(KeyError::Unknown(name.to_owned())),
        }
    }

    /// A sequence in Vim notation.
    pub fn notation(keys: &[Self]) -> String {
        keys.iter().map(Self::to_string).collect()
    }
}

/// The other case of `c`, unless that takes several characters.
fn recase(c: char, mut other: impl ExactSizeIterator<Item = char>) -> char {
    if other.len() == 1 { other.next().unwrap_or(c) } else { c }
}

fn spell(text: &str) -> Vec<Key> {
    text.chars().map(Key::from).collect()
}

/// The keys of Vim notation. An `Err` looks like the name of a key but is none.
fn tokens(mut rest: &str) -> impl Iterator<Item = Result<Key, &str>> {
    std::iter::from_fn(move || {
        let c = rest.chars().next()?;
        let token = bracketed(rest).map(|name| (name, chord(&name[1..name.len() - 1], '-')));
        let (length, key) = match token {
            Some((name, key)) => (name.len(), key.ok_or(name)),
            None => (c.len_utf8(), Ok(Key::from(c))),
        };
        rest = &rest[length..];
        Some(key)
    })
}

/// The `<Name>` or `<C-x>` that `text` starts with.
fn bracketed(text: &str) -> Option<&str> {
    let inner = text.strip_prefix('<')?;
    let word = inner.find(|c: char| !c.is_ascii_alphanumeric() && c != '-')?;
    // In `<C-->`, the second dash is the key.
    let awaits_key = inner[..word].ends_with('-') && !inner[..word].ends_with("--");
    let mut after = inner[word..].chars();
    let last = match (after.next()?, after.next()) {
        (c, Some('>')) if awaits_key => c.len_utf8(),
        ('>', _) if word > 1 => 0,
        _ => return None,
    };
    Some(&text[..word + last + 2])
}

/// Modifiers and a key, joined by `separator`.
fn chord(mut text: &str, separator: char) -> Option<Key> {
    let mut mods = Mods::NONE;
    while let Some((name, rest)) = text.split_once(separator).filter(|(_, rest)| !rest.is_empty()) {
        mods = mods | Mods::named(name)?;
        text = rest;
    }
    let mut chars = text.chars();
    let code = match (chars.next()?, chars.as_str()) {
        (c, "") => Code::Char(c),
        ('f' | 'F', number) => Code::F(number.parse().ok().filter(|n| (1..=35).contains(n))?),
        _ => NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(text))?.1,
    };
    Some(Key::new(code, mods))
}

impl From<char> for Key {
    fn from(c: char) -> Self {
        Self::new(Code::Char(c), Mods::NONE)
    }
}

impl From<Code> for Key {
    fn from(code: Code) -> Self {
        Self::new(code, Mods::NONE)
    }
}

impl FromStr for Key {
    type Err = KeyError;

    fn from_str(text: &str) -> Result<Self, KeyError> {
        match Self::parse_sequence(text)?[..] {
            [key] => Ok(key),
            _ => Err(KeyError::Unknown(text.to_owned())),
        }
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = match self.code {
            Code::Char(c) if c != ' ' && c != '<' => match self.mods {
                Mods::NONE => return write!(f, "{c}"),
                _ => c.to_string(),
            },
            Code::F(number) => format!("F{number}"),
            code => NAMES.iter().find(|named| named.1 == code).map_or("", |named| named.0).into(),
        };
        let prefixes =
            [(Mods::SUPER, "D-"), (Mods::ALT, "M-"), (Mods::CTRL, "C-"), (Mods::SHIFT, "S-")];
        let held = prefixes.into_iter().filter(|(modifier, _)| self.mods.contains(*modifier));
        write!(f, "<{}{name}>", held.map(|(_, prefix)| prefix).collect::<String>())
    }
}

impl fmt::Debug for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(text: &str) -> String {
        Key::notation(&Key::parse_sequence(text).unwrap())
    }

    #[test]
    fn spellings_of_one_key_agree() {
        for (written, normal) in [
            ("<c-W>", "<C-w>"),
            ("ctrl+w", "<C-w>"),
            ("\x17", "<C-w>"),
            ("Ctrl+Shift+P", "<C-S-p>"),
            ("ctrl+x ctrl+s", "<C-x><C-s>"),
            ("ctrl++", "<C-+>"),
            ("shift+enter", "<S-CR>"),
            ("<S-a>", "A"),
            ("<A-S-é>", "<M-É>"),
            ("<C-->", "<C-->"),
            ("<M->>", "<M->>"),
            ("ctrl+- >", "<C-->>"),
            ("<NL>", "<C-j>"),
            ("<S-Nul>", "<C-@>"),
            ("<Leader> <f12>", "<leader><Space><F12>"),
            ("<<", "<lt><lt>"),
            ("<a>", "<lt>a>"),
            ("g+", "g+"),
        ] {
            assert_eq!(printed(written), normal);
            assert_eq!(printed(normal), normal);
        }
    }

    #[test]
    fn keys_that_some_terminals_confuse_stay_apart() {
        for (a, b) in [("<Tab>", "<C-i>"), ("<CR>", "<C-m>"), ("<Esc>", "<C-[>")] {
            let (a, b) = (a.parse::<Key>().unwrap(), b.parse::<Key>().unwrap());
            assert_ne!(a, b);
            assert_eq!(a.literal(), b.literal());
        }
    }

    #[test]
    fn a_misspelt_name_is_an_error_on_the_left_and_text_on_the_right() {
        for bad in ["<Escpe>", "<Q-x>", "ctrl+escpe", "<F99>", ""] {
            assert_eq!(Key::parse_sequence(bad), Err(KeyError::Unknown(bad.into())));
        }
        assert_eq!(Key::notation(&Key::sequence("<div><Esc>")), "<lt>div><Esc>");
    }
}
