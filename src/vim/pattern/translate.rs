//! Rewrites a Vim pattern in the syntax of `fancy_regex`.

use std::mem;

/// The characters that join the one before them, which `.` and classes take along.
const JOINERS: &str = r"(?:[\p{Mn}\p{Me}\p{Mc}\x{1f3fb}-\x{1f3ff}]|\x{200d}.)*";

/// A flag is two characters, neither of which is a mark.
const FLAG: &str = r"[\x{1f1e6}-\x{1f1ff}]{2}";

/// Scripts whose edges are edges of words too. See [`Class`](crate::vim::walk::Class).
const SCRIPTS: [&str; 5] = [
    r"\x{3040}-\x{309f}",
    r"\x{30a0}-\x{30ff}",
    r"\x{3300}-\x{9fff}",
    r"\x{ac00}-\x{d7a3}",
    r"\x{1f000}-\x{1faff}",
];

const MAX_NESTING: usize = 30;
const MAX_BYTES: usize = 32 * 1024;

#[derive(Default)]
pub struct Translation {
    pub regex: String,
    pub groups: Groups,
    pub multiline: bool,
    /// From `\c` or `\C`.
    pub ignore_case: Option<bool>,
    pub has_capital: bool,
}

/// The indices of the regex's groups.
#[derive(Debug, Clone, Default)]
pub struct Groups {
    pub numbered: Vec<usize>,
    /// Empty groups that mark `\zs` and `\ze`.
    pub starts: Vec<usize>,
    pub ends: Vec<usize>,
}

/// Which punctuation is special without a backslash.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Magic {
    VeryLittle,
    Little,
    Usual,
    Very,
}

#[derive(Clone, Copy, PartialEq)]
enum Token {
    Plain(char),
    Special(char),
}

struct Translator<'s> {
    rest: &'s str,
    magic: Magic,
    depth: usize,
    out: Translation,
}

type Piece = Result<String, String>;

pub fn translate(source: &str) -> Result<Translation, String> {
    if source.len() > MAX_BYTES {
        return Err(format!("it is longer than {} KiB", MAX_BYTES >> 10));
    }
    let out = Translation::default();
    let mut translator = Translator { rest: source, magic: Magic::Usual, depth: 0, out };
    let regex = translator.alternatives()?;
    if !translator.rest.is_empty() {
        return Err("a `)` has no `(`".to_owned());
    }
    Ok(Translation { regex, ..translator.out })
}

impl<'s> Translator<'s> {
    /// The next token, and the text after it.
    fn peek(&self) -> Option<(Token, &'s str)> {
        let mut chars = self.rest.chars();
        let first = chars.next()?;
        let escaped = first == '\\' && !chars.as_str().is_empty();
        let c = if escaped { chars.next()? } else { first };
        let special = match c {
            '^' | '$' => escaped != (self.magic >= Magic::Little),
            '.' | '*' | '[' | '~' => escaped != (self.magic >= Magic::Usual),
            _ if "()|&+=?{@%<>".contains(c) => escaped != (self.magic == Magic::Very),
            _ => escaped && (c.is_ascii_alphanumeric() || c == '_'),
        };
        Some((if special { Token::Special(c) } else { Token::Plain(c) }, chars.as_str()))
    }

    fn eat(&mut self, special: char) -> bool {
        let found = self.peek().filter(|(token, _)| *token == Token::Special(special));
        found.map(|(_, rest)| self.rest = rest).is_some()
    }

    fn eat_text(&mut self, text: &str) -> bool {
        self.rest.strip_prefix(text).map(|rest| self.rest = rest).is_some()
    }

    fn take_while(&mut self, test: impl Fn(char) -> bool) -> &'s str {
        let (taken, rest) =
            self.rest.split_at(self.rest.find(|c| !test(c)).unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn take_char(&mut self) -> Result<char, String> {
        let c = self.rest.chars().next().ok_or("it ends too soon")?;
        self.rest = &self.rest[c.len_utf8()..];
        Ok(c)
    }

    fn alternatives(&mut self) -> Piece {
        let (mut regex, mut branch) = (String::new(), self.sequence()?);
        loop {
            if self.eat('&') {
                regex += &format!("(?={branch})");
            } else if self.eat('|') {
                regex += &format!("{branch}|");
            } else {
                return Ok(regex + &branch);
            }
            branch = self.sequence()?;
        }
    }

    fn at_branch_end(&self) -> bool {
        matches!(self.peek(), None | Some((Token::Special('|' | '&' | ')'), _)))
    }

    fn sequence(&mut self) -> Piece {
        let mut regex = String::new();
        let mut at_start = true;
        while let Some((token, rest)) = self.peek().filter(|_| !self.at_branch_end()) {
            self.rest = rest;
            if matches!(token, Token::Special(c) if self.set_flag(c)) {
                continue;
            }
            let atom = self.atom(token, at_start)?;
            let repeats = atom != "^" || self.magic == Magic::Very;
            regex += &if repeats { self.repeated(atom)? } else { atom };
            at_start = token == Token::Special('n');
        }
        Ok(regex)
    }

    fn set_flag(&mut self, flag: char) -> bool {
        match flag {
            'c' => self.out.ignore_case = Some(true),
            'C' => self.out.ignore_case = self.out.ignore_case.or(Some(false)),
            'v' => self.magic = Magic::Very,
            'm' => self.magic = Magic::Usual,
            'M' => self.magic = Magic::Little,
            'V' => self.magic = Magic::VeryLittle,
            _ => return false,
        }
        true
    }

    fn atom(&mut self, token: Token, at_start: bool) -> Piece {
        let c = match token {
            Token::Special(c) => c,
            Token::Plain(c) => {
                self.out.has_capital |= c.is_uppercase();
                return Ok(literal(c));
            }
        };
        let anchors = matches!(self.magic, Magic::Very | Magic::VeryLittle);
        let before_end = self.at_branch_end()
            || ["\\n", "\\c", "\\C"].iter().any(|it| self.rest.starts_with(it));
        Ok(match c {
            '^' if anchors || at_start => "^".to_owned(),
            '$' if anchors || before_end => "$".to_owned(),
            '^' | '$' | '*' | '~' => literal(c),
            '.' => format!("(?:{FLAG}|.{JOINERS})"),
            '[' => self.collection().unwrap_or_else(|| literal('[')),
            '<' | '>' => word_edge(c == '<'),
            '(' => {
                let index = self.next_group();
                self.out.groups.numbered.push(index);
                format!("({})", self.group()?)
            }
            '1'..='9' => {
                let index = self.out.groups.numbered.get(usize::from(c as u8 - b'1'));
                format!(r"(?:\k<{}>)", index.ok_or("a back reference has no group")?)
            }
            'z' => {
                let (index, which) = (self.next_group(), self.take_char()?);
                match which {
                    's' => self.out.groups.starts.push(index),
                    'e' => self.out.groups.ends.push(index),
                    _ => return Err(format!("`\\z{which}` is not supported")),
                }
                "()".to_owned()
            }
            '%' => self.percent_atom()?,
            '_' => match self.take_char()? {
                anchor @ ('^' | '$') => anchor.to_string(),
                c if !matches!(c, '.' | '[') && class(c).is_none() => {
                    return Err(format!("`\\_{c}` is not a class"));
                }
                c => {
                    self.out.multiline = true;
                    format!(r"(?:\n|{})", self.atom(Token::Special(c), false)?)
                }
            },
            '+' | '=' | '?' | '{' | '@' => return Err(format!("`{c}` follows nothing")),
            _ => class(c).unwrap_or_else(|| self.character(control(c).unwrap_or(c))),
        })
    }

    fn character(&mut self, c: char) -> String {
        self.out.multiline |= c == '\n';
        literal(c)
    }

    fn next_group(&self) -> usize {
        let Groups { numbered, starts, ends } = &self.out.groups;
        numbered.len() + starts.len() + ends.len() + 1
    }

    fn group(&mut self) -> Piece {
        self.depth += 1;
        if self.depth > MAX_NESTING {
            return Err(format!("groups nest more than {MAX_NESTING} deep"));
        }
        let inner = self.alternatives()?;
        self.depth -= 1;
        if self.eat(')') { Ok(inner) } else { Err("a `(` has no `)`".to_owned()) }
    }

    fn percent_atom(&mut self) -> Piece {
        match self.take_char()? {
            '(' => Ok(format!("(?:{})", self.group()?)),
            edge @ ('^' | '$') => {
                self.out.multiline = true;
                Ok(if edge == '^' { r"\A" } else { r"(?=\n\z)" }.to_owned())
            }
            '[' => {
                let optional = self.take_while(|c| c != ']');
                self.take_char()?;
                if optional.chars().count() > MAX_NESTING {
                    return Err(format!("`\\%[]` takes at most {MAX_NESTING} characters"));
                }
                Ok(optional
                    .chars()
                    .rfold(String::new(), |inner, c| format!("(?:{}{inner})?", literal(c))))
            }
            base => {
                let c =
                    self.numbered_character(base).ok_or(format!("`\\%{base}` is not supported"))?;
                Ok(self.character(c))
            }
        }
    }

    /// The character whose number comes next, in the base that `d`, `o`, `x`, `u` or `U` names.
    fn numbered_character(&mut self, base: char) -> Option<char> {
        let (radix, most) = match base {
            'd' => (10, 7),
            'o' => (8, 3),
            'x' => (16, 2),
            'u' => (16, 4),
            'U' => (16, 8),
            _ => return None,
        };
        let length = self.rest.chars().take(most).take_while(|c| c.is_digit(radix)).count();
        let c = char::from_u32(u32::from_str_radix(&self.rest[..length], radix).ok()?)?;
        self.rest = &self.rest[length..];
        Some(c)
    }

    fn repeated(&mut self, atom: String) -> Piece {
        let Some((Token::Special(c @ ('*' | '+' | '=' | '?' | '{' | '@')), rest)) = self.peek()
        else {
            return Ok(atom);
        };
        self.rest = rest;
        let repeat = match c {
            '=' => "?".to_owned(),
            '{' => self.bounds()?,
            '@' => {
                self.take_while(|c| c.is_ascii_digit());
                let kind = ["=", "!", "<=", "<!", ">"].into_iter().find(|kind| self.eat_text(kind));
                return Ok(format!(
                    "(?{}{atom})",
                    kind.ok_or("`@` needs `=`, `!`, `<=`, `<!` or `>`")?
                ));
            }
            _ => c.to_string(),
        };
        if let Some((Token::Special('*' | '+' | '=' | '?' | '{'), _)) = self.peek() {
            return Err("a repeat is repeated".to_owned());
        }
        Ok(format!("(?:{atom}){repeat}"))
    }

    fn bounds(&mut self) -> Piece {
        let lazy = if self.eat_text("-") { "?" } else { "" };
        let first = self.take_while(|c| c.is_ascii_digit()).parse::<u32>().ok();
        let second = if self.eat_text(",") {
            self.take_while(|c| c.is_ascii_digit()).parse().ok()
        } else {
            first
        };
        if !self.eat_text("}") && !self.eat_text("\\}") {
            return Err("a `{` has no `}`".to_owned());
        }
        Ok(match (first.unwrap_or(0), second) {
            (least, None) => format!("{{{least},}}{lazy}"),
            (a, Some(b)) => format!("{{{},{}}}{lazy}", a.min(b), a.max(b)),
        })
    }

    /// Reads a `[...]`, after its `[`. Unless it lists `\n`, it never matches a line break.
    fn collection(&mut self) -> Option<String> {
        let (inside, after) = self.rest.split_at(collection_length(self.rest)?);
        self.rest = &inside[..inside.len() - 1];
        let mut regex = if self.eat_text("^") { format!(r"{FLAG}|[^\n") } else { "[".to_owned() };
        let (mut in_range, mut can_start_range) = (false, false);
        while let Ok(mut c) = self.take_char() {
            if c == '['
                && let Some(length) = named_class_length(self.rest)
            {
                regex.extend(["[", &self.rest[..length]]);
                self.rest = &self.rest[length..];
                can_start_range = false;
                continue;
            }
            if c == '-' && mem::take(&mut can_start_range) && !self.rest.is_empty() {
                regex.push('-');
                in_range = true;
                continue;
            }
            if c == '\\' {
                let before = self.rest;
                let escaped = self.take_char().ok().and_then(|it| match it {
                    '\\' | ']' | '^' | '-' => Some(it),
                    _ => control(it).or_else(|| self.numbered_character(it)),
                });
                self.rest = if escaped.is_some() { self.rest } else { before };
                c = escaped.unwrap_or(c);
            }
            regex += &self.character(c);
            can_start_range = !mem::take(&mut in_range);
        }
        self.rest = after;
        Some(format!("(?:{regex}]{JOINERS})"))
    }
}

/// The bytes from after a `[` through its `]`, if it has one.
pub fn collection_length(text: &str) -> Option<usize> {
    let mut at = usize::from(text.starts_with('^'));
    at += usize::from(text[at..].starts_with(']'));
    loop {
        at += match text.as_bytes().get(at..)? {
            [] => return None,
            [b']', ..] => return Some(at + 1),
            [b'\\', b']' | b'\\', ..] => 2,
            [b'[', ..] => 1 + named_class_length(&text[at + 1..]).unwrap_or(0),
            _ => 1,
        };
    }
}

/// The length of the `:alpha:]` that `text` starts with.
fn named_class_length(text: &str) -> Option<usize> {
    let (name, _) = text.strip_prefix(':')?.split_once(":]")?;
    name.chars().all(|c| c.is_ascii_lowercase()).then_some(name.len() + 3)
}

fn literal(c: char) -> String {
    if c.is_alphanumeric() { c.to_string() } else { format!(r"\x{{{:x}}}", u32::from(c)) }
}

fn control(c: char) -> Option<char> {
    let names = [('n', '\n'), ('t', '\t'), ('r', '\r'), ('e', '\x1b'), ('b', '\x08')];
    names.into_iter().find(|(name, _)| *name == c).map(|(_, control)| control)
}

/// A class such as `\d`. Its capital is the opposite, or for `\K` and its kin the same without digits.
fn class(name: char) -> Option<String> {
    let (members, negates) = match name.to_ascii_lowercase() {
        's' => (r" \t", true),
        'd' => ("0-9", true),
        'w' => ("0-9A-Za-z_", true),
        'h' => ("A-Za-z_", true),
        'a' => ("A-Za-z", true),
        'l' => ("a-z", true),
        'u' => ("A-Z", true),
        'x' => ("0-9A-Fa-f", true),
        'o' => ("0-7", true),
        'k' | 'i' => (r"\w", false),
        'f' => (r"\w/.+,#$%~=\-", false),
        'p' => (r" -~\x{a0}-\x{10ffff}", false),
        _ => return None,
    };
    Some(match (name.is_ascii_uppercase(), negates) {
        (false, _) => format!("(?-i:[{members}]{JOINERS})"),
        (true, true) => format!(r"(?-i:{FLAG}|[^{members}\n]{JOINERS})"),
        (true, false) => format!("[{members}&&[^0-9]]"),
    })
}

fn word_edge(start: bool) -> String {
    let (edge, inside, outside) =
        if start { (r"\b{start}", "", "<") } else { (r"\b{end}", "<", "") };
    let all = SCRIPTS.concat();
    let of_script = SCRIPTS.map(|script| format!("(?{inside}=[{script}])(?{outside}![{script}])"));
    format!(
        r"(?:{edge}|{}|\B(?{outside}=[{all}])(?{inside}![{all}])(?{inside}=\w))",
        of_script.join("|")
    )
}
