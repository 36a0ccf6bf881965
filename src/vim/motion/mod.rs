//! Motions. Each moves the cursor and says how far an operator would reach.

pub mod bracket;
pub mod prose;
mod screen;
pub mod word;

pub use screen::by_rows;

use super::buffer::LINE_END;
use super::command::{Builtin, Call, Outcome, Stop, motion, require};
use super::walk::Direction::{self, Backward, Forward};
use super::walk::is_blank;
use super::{Argument, Editor, Reach};
use crate::text::{Pos, grapheme};
use word::Size::{Big, Small};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    motion("motion.left", "Left", left),
    motion("motion.right", "Right", right),
    motion("motion.left_wrapping", "Left, or up to the line above", |e, call| wrapping(e, call, Backward)),
    motion("motion.right_wrapping", "Right, or down to the line below", |e, call| wrapping(e, call, Forward)),
    motion("motion.down", "Down", |e, call| vertically(e, Forward, call.times())),
    motion("motion.up", "Up", |e, call| vertically(e, Backward, call.times())),
    motion("motion.next_line", "First non-blank of the next line", |e, call| to_text_of_line(e, Forward, call.times())),
    motion("motion.previous_line", "First non-blank of the previous line", |e, call| to_text_of_line(e, Backward, call.times())),
    motion("motion.line", "This line", this_line),
    motion("motion.line_start", "Start of the line", line_start),
    motion("motion.first_non_blank", "First non-blank of the line", first_non_blank),
    motion("motion.line_end", "End of the line", line_end),
    motion("motion.last_non_blank", "Last non-blank of the line", last_non_blank),
    motion("motion.line_middle", "Middle of the line", line_middle),
    motion("motion.column", "Column number count", column),
    motion("motion.first_line", "First line, or line number count", |e, call| to_line(e, call.times())).jumps(),
    motion("motion.last_line", "Last line, or line number count", |e, call| to_line(e, call.count.unwrap_or(usize::MAX))).jumps(),
    motion("motion.byte", "Byte number count", byte).jumps(),
    motion("motion.word", "Next word", |e, call| word::next(e, call, Small)),
    motion("motion.big_word", "Next WORD", |e, call| word::next(e, call, Big)),
    motion("motion.word_back", "Previous word", |e, call| word::previous(e, call, Small)),
    motion("motion.big_word_back", "Previous WORD", |e, call| word::previous(e, call, Big)),
    motion("motion.word_end", "End of the word", |e, call| word::next_end(e, call, Small)),
    motion("motion.big_word_end", "End of the WORD", |e, call| word::next_end(e, call, Big)),
    motion("motion.word_end_back", "End of the previous word", |e, call| word::previous_end(e, call, Small)),
    motion("motion.big_word_end_back", "End of the previous WORD", |e, call| word::previous_end(e, call, Big)),
    motion("motion.find", "To a character", |e, call| find(e, call, Forward, false)).takes(Argument::Char),
    motion("motion.find_back", "Back to a character", |e, call| find(e, call, Backward, false)).takes(Argument::Char),
    motion("motion.till", "Up to a character", |e, call| find(e, call, Forward, true)).takes(Argument::Char),
    motion("motion.till_back", "Back up to a character", |e, call| find(e, call, Backward, true)).takes(Argument::Char),
    motion("motion.find_again", "Repeat the last character search", |e, call| find_again(e, call, false)),
    motion("motion.find_again_reversed", "Repeat the last character search backward", |e, call| find_again(e, call, true)),
    motion("motion.sentence", "Next sentence", |e, call| prose::sentence(e, call, Forward)).jumps().far(),
    motion("motion.sentence_back", "Previous sentence", |e, call| prose::sentence(e, call, Backward)).jumps().far(),
    motion("motion.paragraph", "Next paragraph", |e, call| prose::paragraph(e, call, Forward)).jumps().far(),
    motion("motion.paragraph_back", "Previous paragraph", |e, call| prose::paragraph(e, call, Backward)).jumps().far(),
    motion("motion.section", "Next `{` in the first column", |e, call| prose::section(e, call, Forward, '{')).jumps(),
    motion("motion.section_back", "Previous `{` in the first column", |e, call| prose::section(e, call, Backward, '{')).jumps(),
    motion("motion.section_end", "Next `}` in the first column", |e, call| prose::section(e, call, Forward, '}')).jumps(),
    motion("motion.section_end_back", "Previous `}` in the first column", |e, call| prose::section(e, call, Backward, '}')).jumps(),
    motion("motion.match", "Matching bracket, or count percent down", bracket::matching).jumps().far(),
    motion("motion.open_paren", "Enclosing `(`", |e, call| bracket::enclosing(e, call, bracket::PARENS, Backward)).jumps(),
    motion("motion.close_paren", "Enclosing `)`", |e, call| bracket::enclosing(e, call, bracket::PARENS, Forward)).jumps(),
    motion("motion.open_brace", "Enclosing `{`", |e, call| bracket::enclosing(e, call, bracket::BRACES, Backward)).jumps(),
    motion("motion.close_brace", "Enclosing `}`", |e, call| bracket::enclosing(e, call, bracket::BRACES, Forward)).jumps(),
    motion("motion.row_down", "Down one screen row", |e, call| by_rows(e, Forward, call.times())),
    motion("motion.row_up", "Up one screen row", |e, call| by_rows(e, Backward, call.times())),
    motion("motion.row_start", "Start of the screen row", screen::row_start),
    motion("motion.row_first_non_blank", "First non-blank of the screen row", screen::row_first_non_blank),
    motion("motion.row_end", "End of the screen row", screen::row_end),
    motion("motion.view_top", "Top line in view", screen::top).jumps(),
    motion("motion.view_middle", "Middle line in view", screen::middle).jumps(),
    motion("motion.view_bottom", "Bottom line in view", screen::bottom).jumps(),
];

impl Editor {
    fn is_operating(&self) -> bool {
        self.pending.operator.is_some()
    }

    fn arrive(&mut self, pos: Pos, reach: Reach) -> Outcome<Reach> {
        self.buffer.go(pos);
        Ok(reach)
    }

    /// After `<C-o>`, typing goes on before the first character even if that is also the last.
    fn arrive_at_start(&mut self, pos: Pos) -> Outcome<Reach> {
        self.resume.iter_mut().for_each(|resume| resume.at_end_of = None);
        self.arrive(pos, Reach::Exclusive)
    }

    /// A motion that runs into the end of a line stops on its last character, and includes it.
    fn arrive_within_line(&mut self, pos: Pos, reach: Reach) -> Outcome<Reach> {
        let text = &self.buffer.text;
        if pos.col > 0 && text.char_at(pos).is_none() && self.buffer.visual.is_none() {
            return self.arrive(text.previous(pos), Reach::Inclusive);
        }
        self.arrive(pos, reach)
    }

    /// The line `count` away, or the last one that way. Fails if it cannot move at all.
    fn line_at(&self, direction: Direction, count: usize) -> Outcome<usize> {
        let (text, line) = (&self.buffer.text, self.buffer.cursor.line);
        require(count == 0 || direction.next_line(text, line).is_some())?;
        Ok(match direction {
            Forward => line.saturating_add(count).min(text.last_line()),
            Backward => line.saturating_sub(count),
        })
    }
}

fn left(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let mut walker = editor.buffer.walker();
    let moved = (0..call.times()).take_while(|_| walker.pos.col > 0 && walker.back()).count();
    require(moved > 0 || editor.is_operating())?;
    editor.arrive(walker.pos, Reach::Exclusive)
}

fn right(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let mut walker = editor.buffer.walker();
    walker.along_line(call.times());
    let mut pos = walker.pos;
    if walker.at_line_end() && !editor.is_operating() && !editor.allows_line_end() {
        pos = editor.buffer.text.previous(pos);
    }
    require(pos != editor.buffer.cursor || editor.is_operating())?;
    if editor.is_operating() && pos != editor.buffer.cursor {
        return editor.arrive_within_line(pos, Reach::Exclusive);
    }
    editor.arrive(pos, Reach::Exclusive)
}

fn wrapping(editor: &mut Editor, call: &Call, direction: Direction) -> Outcome<Reach> {
    let erases = editor.pending.is_operator(&["operator.delete", "operator.change"]);
    let on_breaks =
        erases || editor.allows_line_end() || (editor.is_operating() && direction == Forward);
    let mut walker = editor.buffer.walker();
    let step = |_: &usize| if on_breaks { walker.step(direction) } else { walker.hop(direction) };
    require((0..call.times()).take_while(step).count() > 0 || editor.is_operating())?;
    let exact = erases && direction == Backward && !walker.on_empty_line();
    editor.arrive(walker.pos, if exact { Reach::Exact } else { Reach::Exclusive })
}

pub fn vertically(editor: &mut Editor, direction: Direction, count: usize) -> Outcome<Reach> {
    editor.buffer.go_to_line(editor.line_at(direction, count)?, editor.allows_line_end());
    Ok(Reach::Linewise)
}

fn to_text_of_line(editor: &mut Editor, direction: Direction, count: usize) -> Outcome<Reach> {
    let line = editor.line_at(direction, count)?;
    editor.arrive(editor.buffer.first_non_blank(line), Reach::Linewise)
}

fn this_line(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let forced = editor.pending.operator.as_ref().is_some_and(|it| it.force.is_some());
    let keeps_column =
        editor.pending.is_operator(&["operator.indent", "operator.dedent", "operator.yank"])
            || (editor.pending.is_operator(&["operator.delete"]) && !forced);
    let motion = if keeps_column { vertically } else { to_text_of_line };
    motion(editor, Forward, call.times() - 1)
}

fn to_line(editor: &mut Editor, number: usize) -> Outcome<Reach> {
    editor.buffer.go_to_line(number.saturating_sub(1), editor.allows_line_end());
    Ok(Reach::Linewise)
}

fn line_start(editor: &mut Editor, _: &Call) -> Outcome<Reach> {
    editor.arrive_at_start(Pos::new(editor.buffer.cursor.line, 0))
}

fn first_non_blank(editor: &mut Editor, _: &Call) -> Outcome<Reach> {
    editor.arrive_at_start(editor.buffer.first_non_blank(editor.buffer.cursor.line))
}

fn line_end(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    editor.buffer.set_want(LINE_END);
    vertically(editor, Forward, call.times() - 1)?;
    Ok(Reach::Inclusive)
}

fn last_non_blank(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    editor.buffer.set_want(LINE_END);
    let line = editor.line_at(Forward, call.times() - 1)?;
    let end = editor.buffer.text.line(line).trim_end_matches(is_blank).len();
    editor.arrive(editor.buffer.text.previous(Pos::new(line, end)), Reach::Inclusive)
}

fn line_middle(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    let buffer = &editor.buffer;
    let percent = call.count.filter(|count| *count <= 100).unwrap_or(50);
    let column = grapheme::width(&buffer.line()) * percent / 100;
    let pos = buffer.at_column(buffer.cursor.line, column, editor.allows_line_end());
    editor.arrive(pos, Reach::Exclusive)
}

fn column(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    editor.buffer.set_want(call.times() - 1);
    vertically(editor, Forward, 0)?;
    Ok(Reach::Exclusive)
}

fn byte(editor: &mut Editor, call: &Call) -> Outcome<Reach> {
    editor.buffer.go(editor.buffer.text.pos_at(call.times() - 1));
    editor.clamp_cursor();
    Ok(Reach::Exclusive)
}

/// A search for a character within the line.
#[derive(Debug, Clone)]
pub struct Find {
    target: String,
    direction: Direction,
    /// Stops one short of the character.
    till: bool,
}

fn find(editor: &mut Editor, call: &Call, direction: Direction, till: bool) -> Outcome<Reach> {
    let find = Find { target: call.text().to_owned(), direction, till };
    editor.last_find = Some(find.clone());
    seek(editor, &find, call.times(), false)
}

fn find_again(editor: &mut Editor, call: &Call, reversed: bool) -> Outcome<Reach> {
    let mut find = editor.last_find.clone().ok_or(Stop::Failed)?;
    if reversed {
        find.direction = find.direction.reversed();
    }
    // Otherwise `t` would find the character that it already stands before.
    seek(editor, &find, call.times(), find.till && call.times() == 1)
}

fn seek(editor: &mut Editor, find: &Find, count: usize, skip_neighbour: bool) -> Outcome<Reach> {
    let (line, Pos { col, line: number }) = (editor.buffer.line(), editor.buffer.cursor);
    let step = |col: &usize, direction| match direction {
        Forward => Some(grapheme::next(&line, *col)).filter(|next| *next < line.len()),
        Backward => (*col > 0).then(|| grapheme::previous(&line, *col)),
    };
    let ahead = std::iter::successors(Some(col), |col| step(col, find.direction));
    let ahead = ahead.skip(1 + usize::from(skip_neighbour));
    let found = ahead.filter(|col| line[*col..].starts_with(&find.target)).nth(count - 1);
    let found = found.ok_or(Stop::Failed)?;
    let (short, reach) = match find.direction {
        Forward => (grapheme::previous(&line, found), Reach::Inclusive),
        Backward => (grapheme::next(&line, found), Reach::Exclusive),
    };
    editor.arrive(Pos::new(number, if find.till { short } else { found }), reach)
}
