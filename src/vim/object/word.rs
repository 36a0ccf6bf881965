//! `iw` and `aw`. For `iw`, a run of blanks counts as a word.

use super::Cover::{self, Around};
use crate::text::Pos;
use crate::vim::command::{Call, Outcome, Span, Stop};
use crate::vim::motion::word::Size;
use crate::vim::walk::Direction::{Backward, Forward};
use crate::vim::walk::Walker;
use crate::vim::{Editor, Reach};

pub fn select(editor: &mut Editor, call: &Call, size: Size, cover: Cover) -> Outcome<Span> {
    let mut walker = editor.buffer.walker();
    match (Words { size, cover }).span(&mut walker, editor.anchor_to_extend(), call.times()) {
        Some(span) if editor.buffer.visual.is_some() => {
            Ok(Span { reach: Reach::Inclusive, ..span })
        }
        Some(span) => Ok(span),
        None => {
            editor.buffer.go(walker.pos);
            Err(Stop::Failed)
        }
    }
}

#[derive(Clone, Copy)]
struct Words {
    size: Size,
    cover: Cover,
}

impl Words {
    fn span(self, walker: &mut Walker, anchor: Option<Pos>, mut count: usize) -> Option<Span> {
        let (mut from, mut wants_blanks) = (anchor.unwrap_or_default(), false);
        if anchor.is_none() {
            self.to_run_start(walker);
            from = walker.pos;
            wants_blanks = self.cover == Around && !self.size.on_gap(walker);
            self.over_first(walker)?;
            count -= 1;
        }
        let mut reach = Reach::Inclusive;
        for nth in 1..=count {
            match anchor {
                Some(anchor) if walker.pos < anchor => self.extend_back(walker)?,
                _ => reach = self.extend(walker, nth == count)?,
            }
        }
        // With no blanks after the words, `aw` takes those before them, unless they are the indent.
        if wants_blanks && (!self.size.on_gap(walker) || reach == Reach::Exclusive) && from.col > 0
        {
            let mut before = Walker::new(walker.text, walker.text.previous(from));
            self.to_run_start(&mut before);
            if self.size.on_gap(&before) && before.pos.col > 0 {
                from = before.pos;
            }
        }
        Some(Span { from, to: walker.pos, reach })
    }

    /// Whether the piece that starts here ends with a word, and not with blanks.
    fn ends_with_word(self, walker: &Walker) -> bool {
        self.size.on_gap(walker) == (self.cover == Around)
    }

    fn to_run_start(self, walker: &mut Walker) {
        let (class, line) = (self.size.class(walker), walker.pos.line);
        if walker.skip(Backward, |w| w.pos.line == line && self.size.class(w) == class) {
            walker.forward();
        }
    }

    fn over_first(self, walker: &mut Walker) -> Option<()> {
        if self.ends_with_word(walker) {
            return self.size.to_end(walker, true, true).then_some(());
        }
        self.size.to_next(walker, true);
        walker.hop(Backward);
        Some(())
    }

    fn extend(self, walker: &mut Walker, is_last: bool) -> Option<Reach> {
        walker.hop(Forward).then_some(())?;
        if self.ends_with_word(walker) {
            return self.size.to_end(walker, true, true).then_some(Reach::Inclusive);
        }
        (self.size.to_next(walker, true) || is_last).then_some(())?;
        let stepped_back = walker.pos.col > 0 && walker.back();
        Some(if stepped_back { Reach::Inclusive } else { Reach::Exclusive })
    }

    fn extend_back(self, walker: &mut Walker) -> Option<()> {
        walker.hop(Backward).then_some(())?;
        if self.ends_with_word(walker) {
            return self.size.to_start(walker, true).then_some(());
        }
        self.size.to_previous_end(walker, true).then_some(())?;
        walker.hop(Forward);
        Some(())
    }
}
