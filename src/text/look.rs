//! What a piece of text is, as far as its appearance goes. A theme says how that looks.
//!
//! Token names are the keys of theme files: add to them freely, but never rename or remove one.

macro_rules! tokens {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)+) => {
        /// A meaning that a theme gives a style. Where several apply, a later one wins.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub enum Token {
            $($(#[$doc])* $variant,)+
        }

        impl Token {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// `SECTION.KEY` in a theme file.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }
        }
    };
}

tokens! {
    /// The whole screen, under everything else.
    Text = "ui.text",
    StatusLine = "ui.status_line",
    Separator = "ui.separator",
    Border = "ui.border",
    Title = "ui.title",
    PromptMarker = "ui.prompt_marker",
    Placeholder = "ui.placeholder",
    Muted = "ui.muted",
    Accent = "ui.accent",
    KeyHint = "ui.key_hint",
    Approval = "ui.approval",
    Tab = "ui.tab",
    TabCurrent = "ui.tab_current",
    WindowBar = "ui.window_bar",
    WindowBarCurrent = "ui.window_bar_current",
    CursorLine = "ui.cursor_line",
    FileLineNumber = "ui.line_number",
    FileLineNumberCurrent = "ui.line_number_current",
    Bookmark = "ui.bookmark",

    ModeNormal = "mode.normal",
    ModeInsert = "mode.insert",
    ModeVisual = "mode.visual",
    ModeReplace = "mode.replace",
    ModeCommand = "mode.command",

    UserHeader = "transcript.user",
    AssistantHeader = "transcript.assistant",
    Reasoning = "transcript.reasoning",

    ToolMarker = "tool.marker",
    ToolName = "tool.name",
    ToolSummary = "tool.summary",
    ToolOutput = "tool.output",
    ToolCommand = "tool.command",
    ToolRunning = "tool.running",

    Quote = "markdown.quote",
    Heading = "markdown.heading",
    Subheading = "markdown.subheading",
    TableHeader = "markdown.table_header",
    Emphasis = "markdown.emphasis",
    Strong = "markdown.strong",
    Strikethrough = "markdown.strikethrough",
    Link = "markdown.link",
    Url = "markdown.url",
    Code = "markdown.code",
    CodeBlock = "markdown.code_block",
    ListMarker = "markdown.list_marker",
    /// Rules, quote bars, table lines and fences.
    Decoration = "markdown.decoration",

    DiffContext = "diff.context",
    DiffAdded = "diff.added",

    Keyword = "syntax.keyword",
    String = "syntax.string",
    Escape = "syntax.escape",
    Comment = "syntax.comment",
    Function = "syntax.function",
    Type = "syntax.type",
    Constant = "syntax.constant",
    Number = "syntax.number",
    Property = "syntax.property",
    Attribute = "syntax.attribute",
    Tag = "syntax.tag",
    Operator = "syntax.operator",
    Punctuation = "syntax.punctuation",

    /// After the colours of code, so that a theme can take those from what is gone.
    DiffRemoved = "diff.removed",
    DiffAddedWord = "diff.added_word",
    DiffRemovedWord = "diff.removed_word",
    DiffAddedSign = "diff.added_sign",
    DiffRemovedSign = "diff.removed_sign",
    LineNumber = "diff.line_number",

    Info = "level.info",
    Warning = "level.warning",
    Error = "level.error",
    Success = "level.success",

    /// A control or invisible character, spelled out.
    Escaped = "ui.escaped",
    PickerSelection = "picker.selection",
    PickerMatch = "picker.match",
    SearchMatch = "ui.search_match",
    Selection = "ui.selection",
}

const _: () = assert!(Token::ALL.len() <= u128::BITS as usize);

/// The tokens that apply to some text, and what a command's own output asked for.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Look {
    tokens: u128,
    pub sgr: Sgr,
}

impl Look {
    pub fn with(self, token: Token) -> Self {
        Self { tokens: self.tokens | 1 << token as u32, ..self }
    }

    pub fn with_sgr(self, sgr: Sgr) -> Self {
        Self { sgr, ..self }
    }

    /// In the order in which they apply.
    pub fn tokens(self) -> impl Iterator<Item = Token> {
        let mut left = self.tokens;
        std::iter::from_fn(move || {
            let token = Token::ALL.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(*token)
        })
    }
}

impl From<Token> for Look {
    fn from(token: Token) -> Self {
        Self::default().with(token)
    }
}

/// The state set by a program's "select graphic rendition" sequences.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Sgr {
    pub foreground: Option<SgrColor>,
    pub background: Option<SgrColor>,
    pub bold: bool,
    pub dim: bool,
    pub italic: bool,
    pub underline: bool,
    pub reverse: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SgrColor {
    Indexed(u8),
    Rgb(u8, u8, u8),
}
