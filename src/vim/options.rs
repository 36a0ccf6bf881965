//! The options that `:set` changes, under Neovim's names.

use std::collections::BTreeMap;

use super::Editor;
use super::abbreviation::Abbreviations;
use crate::keymap::{Code, Key};
use crate::text::grapheme;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Options {
    pub autocomplete: bool,
    pub autoindent: bool,
    pub expandtab: bool,
    pub hlsearch: bool,
    pub ignorecase: bool,
    pub incsearch: bool,
    /// Any letters turn it on.
    pub mouse: String,
    pub number: bool,
    pub relativenumber: bool,
    pub smartcase: bool,
    pub sidebar: bool,
    pub sidebarwidth: usize,
    pub splitbelow: bool,
    pub splitright: bool,
    pub title: bool,
    pub timeout: bool,
    pub whichkey: bool,
    pub wrapscan: bool,
    pub shiftwidth: usize,
    pub textwidth: usize,
    /// Milliseconds.
    pub timeoutlen: usize,
    /// Milliseconds that the terminal's decoder waits after Esc.
    pub ttimeoutlen: usize,
    /// Milliseconds.
    pub whichkeydelay: usize,
    /// `bell`, `desktop`, both with a comma, or empty.
    pub alert: String,
    clipboard: String,
    pub(super) langmap: Langmap,
    /// Set by `:abbreviate`, not by `:set`.
    pub(super) abbreviations: Abbreviations,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            autocomplete: true,
            autoindent: true,
            expandtab: true,
            hlsearch: true,
            ignorecase: false,
            incsearch: true,
            mouse: "a".to_owned(),
            number: true,
            relativenumber: false,
            smartcase: false,
            sidebar: true,
            sidebarwidth: 32,
            splitbelow: false,
            splitright: false,
            title: true,
            timeout: true,
            whichkey: true,
            wrapscan: true,
            shiftwidth: 2,
            textwidth: 0,
            timeoutlen: 1000,
            ttimeoutlen: 25,
            whichkeydelay: 300,
            alert: "bell,desktop".to_owned(),
            clipboard: String::new(),
            langmap: Langmap::default(),
            abbreviations: Abbreviations::new(),
        }
    }
}

impl Options {
    /// The clipboard register that stands in for the unnamed one.
    pub(super) fn clipboard_register(&self) -> Option<char> {
        let chosen = |name| self.clipboard.split(',').any(|it| it == name);
        chosen("unnamedplus").then_some('+').or(chosen("unnamed").then_some('*'))
    }

    pub(super) fn shift(&self) -> usize {
        if self.shiftwidth == 0 { grapheme::TAB_STOP } else { self.shiftwidth }
    }
}

pub struct Setting {
    pub name: &'static str,
    /// Empty if it has none.
    pub short: &'static str,
    pub description: &'static str,
    pub(super) value: Value,
}

impl Setting {
    /// By its name or its short name.
    pub(super) fn named(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|it| !name.is_empty() && [it.name, it.short].contains(&name))
    }
}

pub(super) enum Value {
    Flag(fn(&mut Options) -> &mut bool),
    Number(fn(&mut Options) -> &mut usize),
    Text { get: fn(&Editor) -> String, set: fn(&mut Editor, &str) -> Result<(), String> },
}

const fn setting(
    name: &'static str,
    short: &'static str,
    description: &'static str,
    value: Value,
) -> Setting {
    Setting { name, short, description, value }
}

#[rustfmt::skip]
pub const SETTINGS: &[Setting] = &[
    setting("alert", "", "`bell`, `desktop`, both or neither: how to call you back to the terminal", Value::Text { get: |e| e.options.alert.clone(), set: set_alert }),
    setting("autocomplete", "ac", "List completions as you type, before they are asked for", Value::Flag(|o| &mut o.autocomplete)),
    setting("autoindent", "ai", "A new line takes the indent of the one before", Value::Flag(|o| &mut o.autoindent)),
    setting("clipboard", "cb", "`unnamedplus` or `unnamed`: yank to and put from the clipboard", Value::Text { get: |e| e.options.clipboard.clone(), set: set_clipboard }),
    setting("expandtab", "et", "Indent with spaces", Value::Flag(|o| &mut o.expandtab)),
    setting("hlsearch", "hls", "Highlight the matches of the last search", Value::Flag(|o| &mut o.hlsearch)),
    setting("ignorecase", "ic", "Search without regard to case", Value::Flag(|o| &mut o.ignorecase)),
    setting("incsearch", "is", "Show matches while a search is typed", Value::Flag(|o| &mut o.incsearch)),
    setting("langmap", "lmap", "Characters of another layout, and the commands they stand for", Value::Text { get: |e| e.options.langmap.source.clone(), set: set_langmap }),
    setting("leader", "mapleader", "The key that `<leader>` stands for", Value::Text { get: |e| e.keymap.leaders().0.to_string(), set: set_leader }),
    setting("localleader", "maplocalleader", "The key that `<localleader>` stands for", Value::Text { get: |e| e.keymap.leaders().1.to_string(), set: set_local_leader }),
    setting("mouse", "", "`a` to scroll, click and select with the mouse; empty leaves it to the terminal", Value::Text { get: |e| e.options.mouse.clone(), set: set_mouse }),
    setting("number", "nu", "Show line numbers in files", Value::Flag(|o| &mut o.number)),
    setting("relativenumber", "rnu", "Number the lines of a file from the cursor", Value::Flag(|o| &mut o.relativenumber)),
    setting("shiftwidth", "sw", "Columns in one step of indent", Value::Number(|o| &mut o.shiftwidth)),
    setting("sidebar", "", "Show the sidebar, where it leaves 80 columns", Value::Flag(|o| &mut o.sidebar)),
    setting("sidebarwidth", "", "The width of the sidebar", Value::Number(|o| &mut o.sidebarwidth)),
    setting("smartcase", "scs", "A capital in the pattern overrides `ignorecase`", Value::Flag(|o| &mut o.smartcase)),
    setting("splitbelow", "sb", "`:split` puts the new window below", Value::Flag(|o| &mut o.splitbelow)),
    setting("splitright", "spr", "`:vsplit` puts the new window on the right", Value::Flag(|o| &mut o.splitright)),
    setting("textwidth", "tw", "The width that `gq` formats to; 0 means 79", Value::Number(|o| &mut o.textwidth)),
    setting("timeout", "to", "Stop waiting for a longer mapping after `timeoutlen`", Value::Flag(|o| &mut o.timeout)),
    setting("timeoutlen", "tm", "Milliseconds to wait for a longer mapping", Value::Number(|o| &mut o.timeoutlen)),
    setting("title", "", "Name the session in the terminal's title", Value::Flag(|o| &mut o.title)),
    setting("ttimeoutlen", "ttm", "Milliseconds to wait for the rest of a key code after Esc", Value::Number(|o| &mut o.ttimeoutlen)),
    setting("whichkey", "wk", "Show what can follow an unfinished command", Value::Flag(|o| &mut o.whichkey)),
    setting("whichkeydelay", "wkd", "Milliseconds before `whichkey` shows it", Value::Number(|o| &mut o.whichkeydelay)),
    setting("wrapscan", "ws", "A search goes on from the other end of the text", Value::Flag(|o| &mut o.wrapscan)),
];

fn set_clipboard(editor: &mut Editor, value: &str) -> Result<(), String> {
    if !value.split(',').all(|name| ["", "unnamed", "unnamedplus"].contains(&name)) {
        return Err("it is `unnamed`, `unnamedplus` or empty".to_owned());
    }
    editor.options.clipboard = value.to_owned();
    Ok(())
}

fn set_mouse(editor: &mut Editor, value: &str) -> Result<(), String> {
    if !value.chars().all(|mode| "anvich".contains(mode)) {
        return Err("it is `a` or empty".to_owned());
    }
    editor.options.mouse = value.to_owned();
    Ok(())
}

fn set_alert(editor: &mut Editor, value: &str) -> Result<(), String> {
    if !value.split(',').all(|name| ["", "bell", "desktop"].contains(&name)) {
        return Err("it is `bell`, `desktop`, `bell,desktop` or empty".to_owned());
    }
    editor.options.alert = value.to_owned();
    Ok(())
}

fn set_langmap(editor: &mut Editor, value: &str) -> Result<(), String> {
    editor.options.langmap = Langmap::parse(value)?;
    Ok(())
}

fn set_leader(editor: &mut Editor, value: &str) -> Result<(), String> {
    editor.keymap.set_leaders(one_key(value)?, editor.keymap.leaders().1);
    Ok(())
}

fn set_local_leader(editor: &mut Editor, value: &str) -> Result<(), String> {
    editor.keymap.set_leaders(editor.keymap.leaders().0, one_key(value)?);
    Ok(())
}

fn one_key(text: &str) -> Result<Key, String> {
    text.parse::<Key>().map_err(|error| error.to_string())
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Langmap {
    source: String,
    pairs: BTreeMap<char, char>,
}

impl Langmap {
    /// Reads parts such as `фa` or `фыв;asd`, separated by commas. A backslash escapes.
    fn parse(source: &str) -> Result<Self, String> {
        let mut parts = vec![vec![Vec::new()]];
        let mut chars = source.chars();
        while let (Some(c), Some(halves)) = (chars.next(), parts.last_mut()) {
            match (c, halves.last_mut()) {
                (',', _) | (_, None) => parts.push(vec![Vec::new()]),
                (';', _) => halves.push(Vec::new()),
                ('\\', Some(half)) => half.push(chars.next().unwrap_or(c)),
                (_, Some(half)) => half.push(c),
            }
        }
        let mut pairs = BTreeMap::<char, char>::new();
        for halves in parts {
            match &halves[..] {
                [both] if both.len() % 2 == 0 => {
                    pairs.extend(both.chunks(2).map(|it| (it[0], it[1])))
                }
                [from, to] if from.len() == to.len() => pairs.extend(from.iter().zip(to)),
                _ => return Err(format!("`{}` lacks a partner", String::from_iter(&halves[0]))),
            }
        }
        Ok(Self { source: source.to_owned(), pairs })
    }

    pub fn translate(&self, key: Key) -> Key {
        let Code::Char(c) = key.code() else { return key };
        self.pairs.get(&c).map_or(key, |c| Key::new(Code::Char(*c), key.mods()))
    }
}
