//! Doing things again: `.` replays calls, and a macro replays keys.

use std::sync::Arc;

use super::command::{Builtin, Call, Outcome, Stop, action, error, relay, require};
use super::typeahead::{Item, Step};
use super::{Argument, Editor, Register, Shape};
use crate::keymap::Key;

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    relay("edit.repeat", "Repeat the last change", repeat_change),
    relay("macro.record", "Record a macro, or stop recording", record),
    action("macro.play", "Play a macro", |e, call| e.play(call.char(), call.times())).takes(Argument::Register),
    action("macro.play_recorded", "Play the macro last recorded", play_recorded),
];

/// In a register, starts a key that is no character, in Vim notation, or the length of a paste.
const ESCAPE: char = '\u{80}';

#[derive(Default)]
pub struct Repeats {
    pub change: Option<Change>,
    /// The change before that, which `<C-o>.` repeats in the midst of an insert.
    earlier: Option<Change>,
    /// What the last insert typed.
    pub inserted: Vec<Step>,
    /// The size of the last selection that an operator was given, for `1v`.
    pub extent: Option<Extent>,
    pub recording: Option<Recording>,
    last_played: Option<char>,
    last_recorded: Option<char>,
}

/// The last change, as `.` repeats it.
#[derive(Debug, Clone)]
pub struct Change {
    pub call: Call,
    /// An operator's motion, and the shape forced on it.
    pub motion: Option<(Call, Option<Shape>)>,
    /// The size of an operator's selection.
    pub extent: Option<Extent>,
    /// What was typed, if the change entered Insert mode.
    pub typed: Option<Vec<Step>>,
}

impl Change {
    pub fn of(call: Call) -> Self {
        Self { call, motion: None, extent: None, typed: None }
    }
}

/// The size of a selection, apart from its place.
#[derive(Debug, Clone, Copy)]
pub struct Extent {
    pub shape: Shape,
    pub lines: usize,
    /// A width, but the last column for characters on several lines. May be `LINE_END`.
    pub columns: usize,
}

pub struct Recording {
    pub register: char,
    text: String,
    /// Where the latest keys start, so that those which stop the recording can be left out.
    latest: usize,
}

impl Repeats {
    pub fn remember(&mut self, change: Change) {
        self.earlier = self.change.replace(change);
    }

    pub fn record(&mut self, typed: &[&Item]) {
        let Some(Recording { text, latest, .. }) = &mut self.recording else { return };
        *latest = text.len();
        for item in typed {
            match item {
                Item::Key { key, .. } => match key.literal() {
                    Some(c) if Key::from(c) == *key && c != ESCAPE => text.push(c),
                    _ => text.push_str(&format!("{ESCAPE}{key}")),
                },
                Item::Paste(paste) => text.push_str(&format!("{ESCAPE}{}:{paste}", paste.len())),
                _ => {}
            }
        }
    }
}

/// The input that the text of a register stands for.
pub fn decode(mut text: &str, remap: bool) -> Vec<Item> {
    let escaped = |rest: &str| {
        if let Some((length, after)) = rest.split_once(':')
            && let Some(paste) = length.parse().ok().and_then(|length: usize| after.get(..length))
        {
            return Some((Item::Paste(paste.into()), length.len() + 1 + paste.len()));
        }
        let mut names = rest.match_indices('>').take(2).map(|(at, _)| &rest[..=at]);
        names.find_map(|name| Some((Item::Key { key: name.parse().ok()?, remap }, name.len())))
    };
    let mut items = Vec::new();
    while let Some(c) = text.chars().next() {
        text = &text[c.len_utf8()..];
        let special = if c == ESCAPE { escaped(text) } else { None };
        let (item, length) = special.unwrap_or((Item::Key { key: c.into(), remap }, 0));
        items.push(item);
        text = &text[length..];
    }
    items
}

fn repeat_change(editor: &mut Editor, dot: &Call) -> Outcome {
    require(editor.pending.operator.is_none() && editor.buffer.visual.is_none())?;
    let dot = editor.complete(dot.clone());
    let mid_insert = editor.resume.is_some_and(|resume| resume.interrupted);
    let change = if mid_insert { &editor.repeats.earlier } else { &editor.repeats.change };
    let Change { mut call, mut motion, extent, typed } = change.clone().ok_or(Stop::Failed)?;
    match &mut motion {
        Some((motion, _)) => motion.count = dot.count.or(motion.count),
        None if extent.is_none() => call.count = dot.count.or(call.count),
        None => {}
    }
    // `"1p` and then `u.u.` leafs through the numbered registers.
    call.register = match call.register {
        Some(number @ '1'..='8') => Some(char::from(number as u8 + 1)),
        register => register.or(dot.register),
    };
    let mut steps = vec![Step::Call(call)];
    if let Some((motion, force)) = motion {
        steps.extend(force.map(|shape| {
            Step::Call(Call::new(match shape {
                Shape::Char => "operator.force_charwise",
                Shape::Line => "operator.force_linewise",
                Shape::Block => "operator.force_blockwise",
            }))
        }));
        steps.push(Step::Call(motion));
    }
    if let Some(typed) = typed {
        steps.extend(typed);
        steps.push(Step::Call(Call::new("insert.leave")));
    }
    editor.pending = Default::default();
    editor.pending.extent = extent;
    editor.typeahead.push_front(steps.into_iter().map(Item::Step));
    Ok(())
}

fn record(editor: &mut Editor, call: &Call) -> Outcome {
    require(editor.pending.operator.is_none())?;
    if let Some(Recording { register, mut text, latest }) = editor.repeats.recording.take() {
        text.truncate(latest);
        editor.registers.write(register, Register::chars(text));
        editor.repeats.last_recorded = Some(register);
    } else if call.argument.is_none() {
        editor.ask(call.clone(), Argument::Register);
        return Ok(());
    } else if ":/?".contains(call.char()) {
        editor.start_ex(&format!("history {}", call.char()));
    } else {
        let register = call.char();
        require(register.is_ascii_alphanumeric() || register == '"')?;
        editor.repeats.recording = Some(Recording { register, text: String::new(), latest: 0 });
    }
    editor.cancel()
}

fn play_recorded(editor: &mut Editor, call: &Call) -> Outcome {
    let Some(name) = editor.repeats.last_recorded else { return error("no macro was recorded") };
    editor.play(name, call.times())
}

impl Editor {
    fn play(&mut self, name: char, times: usize) -> Outcome {
        let Some(name) = (if name == '@' { self.repeats.last_played } else { Some(name) }) else {
            return error("no macro has been played yet");
        };
        // An empty register is no error, so `:global` goes on.
        let text = self.register_text(name)?.ok_or(Stop::Failed)?;
        self.repeats.last_played = Some(name);
        let items: Arc<[Item]> = match name {
            ':' => [Item::Step(Step::Call(Call::new("cmdline.open").with_argument(text)))].into(),
            _ => decode(&text, true).into(),
        };
        // Over selected lines, Neovim plays the macro on each.
        if self.buffer.visual.is_some_and(|visual| visual.shape == Shape::Line) {
            self.buffer.end_visual();
            self.start_ex(&format!("'<,'>normal! @{name}"));
        } else if !items.is_empty() {
            // After `<C-o>`, the whole macro runs in Normal mode.
            let back = self.resume.take().map(|resume| Call::new(resume.typing.command()));
            self.typeahead.push_front(back.map(|call| Item::Step(Step::Call(call))));
            self.typeahead.push_front([Item::Repeat { items, times }]);
        }
        Ok(())
    }
}
