//! Text between a pair of XML or HTML tags.

use std::ops::Range;

use super::Cover::{self, Around};
use crate::vim::command::{Call, Outcome, Span, Stop};
use crate::vim::walk::Direction::Forward;
use crate::vim::{Editor, Reach};

/// Byte offsets in the whole text.
struct Element {
    outer: Range<usize>,
    inner: Range<usize>,
}

/// Every element, each before those that hold it. A tag that is never closed makes none.
fn elements(text: &str) -> Vec<Element> {
    let mut open: Vec<(&str, Range<usize>)> = Vec::new();
    let mut elements = Vec::new();
    for (start, _) in text.match_indices('<') {
        let rest = &text[start + 1..];
        let Some(length) = rest.find(['<', '>']).filter(|at| rest[*at..].starts_with('>')) else {
            continue;
        };
        let (tag, end) = (&rest[..length], start + length + 2);
        let name = tag.trim_start_matches('/').split([' ', '\t', '\n', '/']).next().unwrap_or("");
        if !tag.starts_with('/') {
            if !name.is_empty() && !name.starts_with('!') && !tag.ends_with('/') {
                open.push((name, start..end));
            }
        } else if let Some(at) = open.iter().rposition(|(it, _)| it.eq_ignore_ascii_case(name)) {
            let opening = &open[at].1;
            elements.push(Element { outer: opening.start..end, inner: opening.end..start });
            open.truncate(at);
        }
    }
    elements
}

pub fn select(editor: &mut Editor, call: &Call, cover: Cover) -> Outcome<Span> {
    let (text, anchor) = (&editor.buffer.text, editor.anchor_to_extend());
    let mut walker = editor.buffer.walker();
    walker.skip(Forward, |walker| anchor.is_none() && walker.in_indent());
    let (here, anchor) = (walker.pos, anchor.unwrap_or(walker.pos));
    let selected = text.offset(anchor.min(here))..text.offset(text.next(anchor.max(here)));

    let holds = |it: &Element| {
        it.outer.start <= selected.start && selected.end <= it.outer.end && it.outer != selected
    };
    let mut around = elements(&text.to_string()).into_iter().filter(holds);
    let element = around.nth(call.times() - 1).ok_or(Stop::Failed)?;
    let range = match (element.inner, editor.buffer.visual) {
        _ if cover == Around => element.outer,
        (inner, None) => inner,
        // A selection cannot be empty, so it takes the `><` of an empty element.
        (inner, Some(_)) => {
            let inner = if inner.is_empty() { inner.start - 1..inner.end + 1 } else { inner };
            if inner == selected { element.outer } else { inner }
        }
    };
    let (from, to) = (text.clamp(text.pos_at(range.start)), text.clamp(text.pos_at(range.end)));
    editor.select_characters();
    Ok(Span { from, to, reach: Reach::Exact })
}
