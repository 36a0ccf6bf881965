//! Entering and leaving Insert and Replace mode.
//!
//! An [`Insert`] is one stretch of typing: one undo step, and what `.` repeats. Moving the cursor
//! ends it, and the next character typed starts another.

use std::mem;

use super::buffer::{LINE_END, Typing};
use super::command::{Builtin, Call, Kind, Outcome, action, change, in_insert, limit_growth};
use super::motion::word::Size;
use super::motion::{by_rows, vertically};
use super::operator::Operand;
use super::operator::indent::indent_width;
use super::region::spaces;
use super::repeat::Change;
use super::spread::{Side, Spread};
use super::typeahead::Step;
use super::walk::Direction::{self, Backward, Forward};
use super::walk::{Walker, indent_of, is_blank};
use super::{Buffer, Editor, Reach, Region, Register};
use crate::text::{Pos, grapheme};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    change("insert.before", "Insert before the cursor", |e, call| enter(e, call, |b| b.cursor)),
    change("insert.after", "Insert after the cursor", |e, call| enter(e, call, |b| b.text.next(b.cursor))),
    change("insert.before_text", "Insert before the line's text", |e, call| enter(e, call, |b| Pos { col: indent_of(&b.line()).len(), ..b.cursor })),
    change("insert.at_line_start", "Insert at the start of the line", |e, call| enter(e, call, |b| Pos { col: 0, ..b.cursor })),
    change("insert.at_line_end", "Insert at the end of the line", |e, call| enter(e, call, |b| b.text.line_end(b.cursor.line))),
    action("insert.at_last_insert", "Insert where the last insert ended", at_last_insert).edits(),
    change("insert.line_below", "Open a line below", |e, call| open_line(e, call, Forward)),
    change("insert.line_above", "Open a line above", |e, call| open_line(e, call, Backward)),
    change("insert.replace", "Replace mode", replace_mode),

    in_insert("insert.leave", "Leave Insert mode", leave),
    in_insert("insert.one_command", "Run one Normal-mode command", |e, _| { e.suspend_insert(true); Ok(()) }),
    in_insert("insert.one_command_in_place", "Run one command without moving the cursor", |e, _| { e.suspend_insert(false); Ok(()) }),
    in_insert("insert.toggle_replace", "Switch between Insert and Replace mode", toggle_replace).repeats(),
    in_insert("insert.break_undo", "Start a new undo step", |e, _| { e.buffer.undo.close(); Ok(()) }),
    in_insert("insert.left", "Left", |e, _| walk(e, |w| w.pos.col > 0 && w.back())),
    in_insert("insert.right", "Right", |e, _| walk(e, |w| w.along_line(1) > 0)),
    in_insert("insert.word_left", "Previous word", |e, _| walk(e, |w| Size::Small.to_start(w, false))),
    in_insert("insert.word_right", "Next word", |e, _| walk(e, |w| { Size::Small.to_next(w, false); true })),
    in_insert("insert.line_start", "Start of the line", |e, _| move_to(e, Pos { col: 0, ..e.buffer.cursor })),
    in_insert("insert.line_end", "End of the line", to_line_end),
    in_insert("insert.text_start", "Start of the text", |e, _| move_to(e, Pos::default())),
    in_insert("insert.text_end", "End of the text", |e, _| move_to(e, e.buffer.text.end())),
    in_insert("insert.up", "Up", |e, _| climb(e, vertically, Backward)),
    in_insert("insert.down", "Down", |e, _| climb(e, vertically, Forward)),
    in_insert("insert.row_up", "Up one screen row", |e, _| climb(e, by_rows, Backward)),
    in_insert("insert.row_down", "Down one screen row", |e, _| climb(e, by_rows, Forward)),
];

#[derive(Default)]
pub struct Insert {
    /// False after the cursor has moved, until something is typed.
    pub active: bool,
    /// Where what has been typed begins.
    pub start: Pos,
    /// Where deleting by word or by line pauses. As in Neovim, a backspace within the line moves
    /// it only once one of those has been used.
    pub pause: Pos,
    pub has_erased: bool,
    pub typed: Vec<Step>,
    /// How many more times to type it all.
    pub repeats: usize,
    /// What was typed before is being typed again.
    pub repeating: bool,
    /// Each repeat goes on a new line.
    pub opens_lines: bool,
    /// The line holds only an automatic indent, which goes again if nothing is typed.
    pub only_indent: bool,
    /// What each character typed in Replace mode took the place of.
    pub overwritten: Vec<String>,
    pub spread: Option<Spread>,
}

impl Insert {
    fn take_spread(&mut self) -> Option<Spread> {
        let mut spread = self.spread.take()?;
        if self.active {
            spread.latest = self.pause;
        }
        Some(spread)
    }
}

/// The mode to go back to after one Normal-mode command.
#[derive(Debug, Clone, Copy)]
pub struct Resume {
    pub typing: Typing,
    /// Left in the midst of an insert, not after a move.
    pub interrupted: bool,
    /// The line at whose end the cursor was, and will be again.
    pub at_end_of: Option<usize>,
}

impl Typing {
    /// The command that enters this mode at the cursor.
    pub fn command(self) -> &'static str {
        match self {
            Self::Insert => "insert.before",
            Self::Replace => "insert.replace",
        }
    }
}

fn enter(editor: &mut Editor, call: &Call, place: fn(&Buffer) -> Pos) -> Outcome {
    editor.buffer.end_visual();
    editor.buffer.go(place(&editor.buffer));
    editor.start_insert(Insert { repeats: call.times() - 1, ..Insert::default() });
    Ok(())
}

/// `.` repeats it as a plain `i`.
fn at_last_insert(editor: &mut Editor, call: &Call) -> Outcome {
    editor
        .repeats
        .remember(Change::of(Call { id: Typing::Insert.command().into(), ..call.clone() }));
    enter(editor, call, |buffer| buffer.marks.get('^').unwrap_or(buffer.cursor))
}

fn replace_mode(editor: &mut Editor, call: &Call) -> Outcome {
    enter(editor, call, |buffer| buffer.cursor)?;
    editor.buffer.typing = Some(Typing::Replace);
    Ok(())
}

fn open_line(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome {
    let (buffer, options) = (&mut editor.buffer, &editor.options);
    buffer.end_visual();
    let indent =
        options.blanks(0..if options.autoindent { indent_width(&buffer.line()) } else { 0 });
    let line = buffer.cursor.line + usize::from(direction == Forward);
    buffer.replace_lines(line..line, &[&indent]);
    buffer.go(Pos::new(line, indent.len()));
    let (repeats, only_indent) = (call.times() - 1, options.autoindent);
    editor.start_insert(Insert { repeats, opens_lines: true, only_indent, ..Insert::default() });
    (editor.insert.start.col, editor.insert.pause.col) = (0, 0);
    Ok(())
}

pub fn before_operand(editor: &mut Editor, call: &Call, operand: Operand) -> Outcome {
    let spread = Spread::over(operand.region, Side::Left);
    editor.start_insert(Insert { repeats: call.times() - 1, spread, ..Insert::default() });
    Ok(())
}

pub fn after_operand(editor: &mut Editor, call: &Call, operand: Operand) -> Outcome {
    let (buffer, first) = (&mut editor.buffer, operand.start.line);
    let (line, line_end) = (buffer.text.line(first), buffer.text.line_end(first));
    let place = match &operand.region {
        Region::Block(block) if block.ragged => line_end,
        Region::Block(block) => match block.columns.end.checked_sub(grapheme::width(&line)) {
            Some(short @ 1..) => buffer.insert(line_end, &spaces(short)),
            _ => Pos::new(first, block.cut(&line).touched.end),
        },
        _ if buffer.columns_at(operand.end).end == 1 => operand.end,
        _ if operand.want == LINE_END => buffer.text.previous(buffer.text.next(operand.end)),
        _ => buffer.text.next(operand.end),
    };
    buffer.go(place);
    let spread = Spread::over(operand.region, Side::Right);
    editor.start_insert(Insert { repeats: call.times() - 1, spread, ..Insert::default() });
    Ok(())
}

fn leave(editor: &mut Editor, _: &Call) -> Outcome {
    let repeated = editor.repeat_typed();
    let (spread, typed_to) = (editor.insert.take_spread(), editor.buffer.cursor);
    editor.end_insert(true);
    let buffer = &mut editor.buffer;
    buffer.marks.set('^', buffer.cursor);
    buffer.typing = None;
    // `j` and `k` aim for the end of an indent that has just been dropped.
    buffer.keeps_want = buffer.cursor != typed_to;
    if editor.resume.is_none() {
        buffer.cursor = buffer.text.previous(buffer.cursor);
    }
    if let Some(pos) = spread.and_then(|spread| spread.apply(buffer)) {
        buffer.go(pos);
    }
    editor.finish();
    repeated
}

fn toggle_replace(editor: &mut Editor, _: &Call) -> Outcome {
    let replacing = editor.buffer.typing == Some(Typing::Replace);
    editor.buffer.typing = Some(if replacing { Typing::Insert } else { Typing::Replace });
    Ok(())
}

fn move_to(editor: &mut Editor, to: Pos) -> Outcome {
    editor.move_while_typing(to);
    editor.buffer.keeps_want = false;
    Ok(())
}

fn walk(editor: &mut Editor, step: impl Fn(&mut Walker) -> bool) -> Outcome {
    let mut walker = editor.buffer.walker();
    if step(&mut walker) { move_to(editor, walker.pos) } else { Ok(()) }
}

fn to_line_end(editor: &mut Editor, _: &Call) -> Outcome {
    editor.move_while_typing(editor.buffer.text.line_end(editor.buffer.cursor.line));
    editor.buffer.set_want(LINE_END);
    Ok(())
}

fn climb(
    editor: &mut Editor,
    motion: fn(&mut Editor, Direction, usize) -> Outcome<Reach>,
    direction: Direction,
) -> Outcome {
    // With a count, the column wanted is still the one from before the insert.
    editor.buffer.keeps_want |= editor.insert.repeats > 0;
    editor.buffer.settle_want();
    let from = editor.buffer.cursor;
    let moved = motion(editor, direction, 1).is_ok();
    let to = mem::replace(&mut editor.buffer.cursor, from);
    if moved {
        editor.move_while_typing(to);
    }
    Ok(())
}

impl Editor {
    pub(super) fn start_insert(&mut self, mut insert: Insert) {
        let buffer = &mut self.buffer;
        buffer.typing = Some(Typing::Insert);
        buffer.cursor = buffer.text.clamp(buffer.cursor);
        if let Some(spread) = &mut insert.spread {
            spread.origin = (buffer.cursor, buffer.line());
        }
        self.insert = Insert { active: true, start: buffer.cursor, pause: buffer.cursor, ..insert };
        // `<C-o>A` simply goes on typing, but `<C-o>.` has an `<Esc>` of its own to come.
        if !self.typeahead.is_replaying() {
            self.resume = None;
        }
    }

    /// Called before each edit: after a move, what follows is repeated as a plain `i`.
    pub(super) fn keep_typing(&mut self) {
        if !self.insert.active {
            let id = self.buffer.typing.unwrap_or(Typing::Insert).command();
            self.repeats.remember(Change::of(Call::new(id)));
            (self.insert.start, self.insert.pause) = (self.buffer.cursor, self.buffer.cursor);
            self.insert.active = true;
        }
    }

    /// Does steps of typing again, without remembering them.
    pub(super) fn retype(&mut self, steps: &[Step]) -> Outcome {
        for step in steps {
            match step {
                Step::Text(text) => {
                    self.put_typed(text);
                    self.buffer.mark_batch(text);
                }
                Step::Call(call) => {
                    if let Some(Kind::Insert(run)) = Builtin::get(&call.id).map(|it| it.kind) {
                        run(self, call)?;
                    }
                }
            }
        }
        Ok(())
    }

    fn repeat_typed(&mut self) -> Outcome {
        let (repeats, mut steps) = (mem::take(&mut self.insert.repeats), self.insert.typed.clone());
        if self.insert.opens_lines {
            steps.insert(0, Step::Call(Call::new("insert.newline")));
        }
        match &steps[..] {
            [] => {}
            _ if repeats == 0 => {}
            [Step::Text(text)] => {
                limit_growth(text.len(), repeats)?;
                self.put_typed(&text.repeat(repeats));
                self.buffer.mark_batch(text);
            }
            _ => {
                // Each step is an edit of its own, which costs far more than its text.
                let cost =
                    |step: &Step| 100 + if let Step::Text(text) = step { text.len() } else { 0 };
                limit_growth(steps.iter().map(cost).sum(), repeats)?;
                self.insert.repeating = true;
                (0..repeats).try_for_each(|_| self.retype(&steps))?;
            }
        }
        Ok(())
    }

    /// Ends the stretch of typing, and keeps it for `.`, `<C-a>` and the `.` register.
    fn end_insert(&mut self, drop_indent: bool) {
        if drop_indent {
            self.drop_unused_indent();
        }
        let Insert { active: true, start, typed, .. } = mem::take(&mut self.insert) else { return };
        self.buffer.marks.set_changed(start, self.buffer.cursor);
        self.remember_inserted(typed.clone());
        if let Some(change) = &mut self.repeats.change {
            change.typed = Some(typed);
        }
    }

    pub(super) fn remember_inserted(&mut self, typed: Vec<Step>) {
        self.registers.write('.', Register::chars(text_of(&typed)));
        self.repeats.inserted = typed;
    }

    /// Takes back an automatic indent after which nothing was typed.
    pub(super) fn drop_unused_indent(&mut self) {
        let (line, cursor) = (self.buffer.line(), self.buffer.cursor);
        let kept = line.trim_end_matches(is_blank).len();
        if mem::take(&mut self.insert.only_indent) && kept <= cursor.col && kept < line.len() {
            self.buffer.settle_want();
            self.buffer.cursor = self.buffer.replace_in(cursor.line, kept..line.len(), "");
        }
    }

    fn move_while_typing(&mut self, to: Pos) {
        let spread = self.insert.take_spread();
        self.end_insert(to.line != self.buffer.cursor.line);
        self.insert.spread = spread;
        self.buffer.undo.close();
        self.buffer.cursor = self.buffer.text.clamp(to);
    }

    /// Ends the stretch of typing, if any, because something else is about to happen.
    pub(super) fn break_insert(&mut self) {
        self.end_insert(false);
    }

    /// Leaves Insert mode, if in it, for one command. `onto_text` moves off the end of the line.
    pub(super) fn suspend_insert(&mut self, onto_text: bool) {
        let Some(typing) = self.buffer.typing else { return };
        let (interrupted, spread) = (self.insert.active, self.insert.take_spread());
        self.end_insert(true);
        let buffer = &mut self.buffer;
        buffer.marks.set('^', buffer.cursor);
        if let Some(pos) = spread.and_then(|spread| spread.apply(buffer)) {
            buffer.go(pos);
        }
        buffer.undo.close();
        buffer.settle_want();
        buffer.typing = None;
        let at_end = onto_text && buffer.text.char_at(buffer.cursor).is_none();
        self.resume =
            Some(Resume { typing, interrupted, at_end_of: at_end.then_some(buffer.cursor.line) });
        if at_end {
            buffer.cursor = buffer.text.previous(buffer.cursor);
        }
    }

    pub(super) fn resume_insert(&mut self) {
        let buffer = &mut self.buffer;
        let Some(resume) = self.resume.take_if(|_| buffer.typing.is_none()) else { return };
        buffer.end_visual();
        buffer.typing = Some(resume.typing);
        buffer.undo.close();
        let (cursor, next) = (buffer.cursor, buffer.text.next(buffer.cursor));
        let wants_more = buffer.keeps_want && buffer.want > buffer.columns_at(cursor).start;
        if (resume.at_end_of == Some(cursor.line) || wants_more)
            && buffer.text.char_at(next).is_none()
        {
            buffer.cursor = next;
        }
    }
}

/// The text that some typing amounts to.
fn text_of(typed: &[Step]) -> String {
    let mut text = String::new();
    for step in typed {
        match step {
            Step::Text(more) => text.push_str(more),
            Step::Call(call) => match &*call.id {
                "insert.newline" => text.push('\n'),
                "insert.tab" => text.push('\t'),
                "insert.backspace" => text.truncate(grapheme::previous(&text, text.len())),
                "insert.delete_word" => text.truncate(super::typing::start_of_last_word(&text)),
                _ => {}
            },
        }
    }
    text
}
