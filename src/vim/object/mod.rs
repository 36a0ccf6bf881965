//! Text objects. Given a selection of more than one character, each extends it instead.

mod block;
mod prose;
mod quote;
mod tag;
mod word;

use super::command::{Builtin, object};
use super::motion::bracket::{ANGLES, BRACES, BRACKETS, PARENS};
use super::motion::word::Size::{Big, Small};
use super::{Editor, Shape};
use crate::text::Pos;
use Cover::{Around, Inner};

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    object("object.inner_word", "Word", |e, call| word::select(e, call, Small, Inner)),
    object("object.around_word", "Word and its blanks", |e, call| word::select(e, call, Small, Around)),
    object("object.inner_big_word", "WORD", |e, call| word::select(e, call, Big, Inner)),
    object("object.around_big_word", "WORD and its blanks", |e, call| word::select(e, call, Big, Around)),
    object("object.inner_sentence", "Sentence", |e, call| prose::sentence(e, call, Inner)).jumps(),
    object("object.around_sentence", "Sentence and its blanks", |e, call| prose::sentence(e, call, Around)).jumps(),
    object("object.inner_paragraph", "Paragraph", |e, call| prose::paragraph(e, call, Inner)),
    object("object.around_paragraph", "Paragraph and its blank lines", |e, call| prose::paragraph(e, call, Around)),
    object("object.inner_parens", "Inside ( )", |e, call| block::select(e, call, PARENS, Inner)).jumps(),
    object("object.around_parens", "( ) and all inside", |e, call| block::select(e, call, PARENS, Around)).jumps(),
    object("object.inner_brackets", "Inside [ ]", |e, call| block::select(e, call, BRACKETS, Inner)).jumps(),
    object("object.around_brackets", "[ ] and all inside", |e, call| block::select(e, call, BRACKETS, Around)).jumps(),
    object("object.inner_braces", "Inside { }", |e, call| block::select(e, call, BRACES, Inner)).jumps(),
    object("object.around_braces", "{ } and all inside", |e, call| block::select(e, call, BRACES, Around)).jumps(),
    object("object.inner_angles", "Inside < >", |e, call| block::select(e, call, ANGLES, Inner)).jumps(),
    object("object.around_angles", "< > and all inside", |e, call| block::select(e, call, ANGLES, Around)).jumps(),
    object("object.inner_tag", "Inside a pair of tags", |e, call| tag::select(e, call, Inner)).jumps(),
    object("object.around_tag", "A pair of tags and all inside", |e, call| tag::select(e, call, Around)).jumps(),
    object("object.inner_double_quotes", "Inside \" \"", |e, call| quote::select(e, call, b'"', Inner)),
    object("object.around_double_quotes", "\" \" and all inside", |e, call| quote::select(e, call, b'"', Around)),
    object("object.inner_single_quotes", "Inside ' '", |e, call| quote::select(e, call, b'\'', Inner)),
    object("object.around_single_quotes", "' ' and all inside", |e, call| quote::select(e, call, b'\'', Around)),
    object("object.inner_backticks", "Inside ` `", |e, call| quote::select(e, call, b'`', Inner)),
    object("object.around_backticks", "` ` and all inside", |e, call| quote::select(e, call, b'`', Around)),
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Cover {
    Inner,
    Around,
}

impl Editor {
    /// The anchor of a selection that an object should extend.
    fn anchor_to_extend(&self) -> Option<Pos> {
        self.buffer
            .visual
            .map(|visual| visual.anchor)
            .filter(|anchor| *anchor != self.buffer.cursor)
    }

    /// Makes the selection characterwise, for objects that cannot be blocks.
    fn select_characters(&mut self) {
        if let Some(visual) = &mut self.buffer.visual {
            visual.shape = Shape::Char;
        }
    }
}
