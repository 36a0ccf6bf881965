//! What a mapping is, and where it applies.

use std::fmt;
use std::sync::Arc;

use super::Key;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Mapping {
    pub layer: Layer,
    pub scope: Arc<str>,
    pub mode: MapMode,
    /// As written: `<leader>` is still a key of its own here.
    pub keys: Vec<Key>,
    pub target: Target,
    /// Overrides the description of the command.
    pub description: Option<Arc<str>>,
    /// Runs at once, even if a longer mapping starts the same way.
    pub nowait: bool,
    pub origin: Origin,
}

impl Mapping {
    /// Whether its keys do something, rather than name a group or unbind.
    pub fn runs(&self) -> bool {
        !matches!(self.target, Target::Group { .. } | Target::Unbind)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Target {
    Command {
        id: Arc<str>,
        /// What runs instead when the keys are not remapped. Neovim's `Y` is such a key: a
        /// default mapping over a built-in command that `:normal!` still reaches.
        unmapped: Option<Arc<str>>,
    },
    /// No keys at all is `<Nop>`.
    Keys { keys: Vec<Key>, remap: bool },
    /// Names a prefix. With `mirror`, it also leads wherever those keys lead in Normal mode.
    Group { name: Arc<str>, mirror: Option<Vec<Key>> },
    /// Masks these keys, and all that start with them, in every mapping of lower rank.
    Unbind,
}

impl Target {
    pub fn command(id: &str) -> Self {
        Self::Command { id: id.into(), unmapped: None }
    }

    /// The right side of a mapping, in Vim notation.
    pub fn keys(text: &str, remap: bool) -> Self {
        let nop = text.eq_ignore_ascii_case("<Nop>");
        Self::Keys { keys: if nop { Vec::new() } else { Key::sequence(text) }, remap }
    }

    pub fn command_id(&self) -> Option<&str> {
        match self {
            Self::Command { id, .. } => Some(id),
            _ => None,
        }
    }

    pub(super) fn is_nop(&self) -> bool {
        matches!(self, Self::Keys { keys, .. } if keys.is_empty())
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Command { id, .. } => f.write_str(id),
            Self::Keys { keys, .. } if keys.is_empty() => f.write_str("<Nop>"),
            Self::Keys { keys, .. } => f.write_str(&Key::notation(keys)),
            Self::Group { name, .. } => write!(f, "+{name}"),
            Self::Unbind => f.write_str("unbound"),
        }
    }
}

/// Where a mapping was written.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Origin {
    pub file: Arc<str>,
    pub line: Option<usize>,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}

/// Whose mapping it is. A later layer outranks an earlier one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Layer {
    Default,
    Plugin,
    User,
    Project,
}

impl Layer {
    pub const ALL: [Self; 4] = [Self::Default, Self::Plugin, Self::User, Self::Project];

    pub fn name(self) -> &'static str {
        match self {
            Self::Default => "default",
            Self::Plugin => "plugin",
            Self::User => "user",
            Self::Project => "project",
        }
    }
}

/// The modes that mappings tell apart. Replace mode uses Insert's.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum MapMode {
    Normal,
    Visual,
    Operator,
    Insert,
    Cmdline,
    Terminal,
}

impl MapMode {
    pub const ALL: [Self; 6] =
        [Self::Normal, Self::Visual, Self::Operator, Self::Insert, Self::Cmdline, Self::Terminal];

    pub fn name(self) -> &'static str {
        match self {
            Self::Normal => "normal",
            Self::Visual => "visual",
            Self::Operator => "operator",
            Self::Insert => "insert",
            Self::Cmdline => "cmdline",
            Self::Terminal => "terminal",
        }
    }

    /// The modes that Vim means by the letter before `map`, which may be none or `!`.
    pub fn from_letter(letter: &str) -> Option<&'static [Self]> {
        Some(match letter {
            "" => &[Self::Normal, Self::Visual, Self::Operator],
            "!" => &[Self::Insert, Self::Cmdline],
            "n" => &[Self::Normal],
            "v" | "x" => &[Self::Visual],
            "o" => &[Self::Operator],
            "i" => &[Self::Insert],
            "c" => &[Self::Cmdline],
            "t" => &[Self::Terminal],
            _ => return None,
        })
    }

    /// Whether a printable key that nothing maps is text.
    pub fn takes_text(self) -> bool {
        matches!(self, Self::Insert | Self::Cmdline)
    }
}

/// One entry of the scope stack, which lists the nearest first. Beneath every stack lie
/// [`Scope::GLOBAL`] and then [`Scope::EDITOR`].
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Scope {
    pub name: Arc<str>,
    pub(super) kind: ScopeKind,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum ScopeKind {
    View,
    Overlay,
    Opaque,
    Modal,
}

impl Scope {
    pub const GLOBAL: &str = "global";
    /// The keys that edit text, which the field of an opaque overlay needs too.
    pub const EDITOR: &str = "editor";

    /// A buffer or a kind of view: it wins over those beneath it only within one layer.
    pub fn view(name: &str) -> Self {
        Self { name: name.into(), kind: ScopeKind::View }
    }

    /// Asked first, whatever the layer. Other keys fall through.
    pub fn overlay(name: &str) -> Self {
        Self { name: name.into(), kind: ScopeKind::Overlay }
    }

    /// An overlay that hides everything beneath it but [`Scope::EDITOR`].
    pub fn opaque(name: &str) -> Self {
        Self { name: name.into(), kind: ScopeKind::Opaque }
    }

    /// An overlay that hides everything beneath it.
    pub fn modal(name: &str) -> Self {
        Self { name: name.into(), kind: ScopeKind::Modal }
    }
}
