//! Emphasis, code and links within a line: what to conceal, and how the rest looks.

use std::ops::Range;

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TagEnd};

use super::scan::leading;
use crate::text::layout::Run;
use crate::text::{Look, Token};

/// Put before the text, so that the parser takes it for the middle of a paragraph.
pub const LEAD_IN: &str = "x ";

/// The runs of `line[bytes]`.
pub fn runs(line: &str, bytes: Range<usize>, look: Look) -> Vec<Run> {
    runs_between("", line, bytes, "", look)
}

/// The runs of `line[bytes]`, where its paragraph has `before` and `after` on other lines.
pub fn runs_between(
    before: &str,
    line: &str,
    bytes: Range<usize>,
    after: &str,
    look: Look,
) -> Vec<Run> {
    let pieces = [LEAD_IN, before, &line[bytes.clone()], after];
    if !pieces.iter().any(|text| text.bytes().any(|byte| b"*_`[<~\\&".contains(&byte))) {
        return vec![Run::text(bytes, look)];
    }
    // A carriage return would start a new line for the parser, which might then see a block.
    let source = pieces.concat().replace(['\r', '\0'], "?");
    let start = LEAD_IN.len() + before.len();
    let to_line = |at: usize| at.clamp(start, start + bytes.len()) - start + bytes.start;
    let own = parse(&source, look).into_iter().filter_map(|run| {
        let source = to_line(run.source.start)..to_line(run.source.end);
        (!source.is_empty()).then_some(Run { source, ..run })
    });
    own.collect()
}

fn parse(source: &str, base: Look) -> Vec<Run> {
    let mut runs = Vec::new();
    let mut looks = Vec::new();
    // Where the last event ended, which at the end of a link is where its text does.
    let mut reached = 0;
    for (event, range) in Parser::new_ext(source, Options::ENABLE_STRIKETHROUGH).into_offset_iter()
    {
        let (look, _) = looks.last().copied().unwrap_or((base, None));
        let text = &source[range.clone()];
        match event {
            Event::Start(tag) => {
                let kept = kept_marks(&tag, text);
                runs.push(Run::text(range.start..range.start + kept, look));
                let (token, link) = match tag {
                    Tag::Link { link_type, .. } | Tag::Image { link_type, .. } => {
                        (Some(Token::Link), Some(link_type))
                    }
                    _ if kept > 0 => (None, None),
                    Tag::Emphasis => (Some(Token::Emphasis), None),
                    Tag::Strong => (Some(Token::Strong), None),
                    Tag::Strikethrough => (Some(Token::Strikethrough), None),
                    _ => (None, None),
                };
                looks.push((token.map_or(look, |token| look.with(token)), link));
                reached = range.start;
                continue;
            }
            Event::End(tag) => {
                let link = looks.pop().and_then(|(_, link)| link);
                let kept = match tag {
                    TagEnd::Strong => kept_marks(&Tag::Strong, text),
                    TagEnd::Strikethrough => kept_marks(&Tag::Strikethrough, text),
                    _ => 0,
                };
                runs.push(Run::text(range.end - kept..range.end, look));
                // The target stays in sight: a link must not seem to lead somewhere else.
                if link == Some(LinkType::Inline)
                    && let Some(found) = source[reached..range.end].find("](")
                {
                    let (bracket, url) = (reached + found, base.with(Token::Url));
                    runs.push(Run::replace(bracket..bracket + 1, " ", url));
                    runs.push(Run::text(bracket + 1..range.end, url));
                }
            }
            Event::Code(code) => {
                let ticks = leading(text, b'`');
                let padded = code.len() + 2 * ticks + 2 == text.len();
                let marks = ticks + usize::from(padded);
                runs.push(Run::text(
                    range.start + marks..range.end - marks,
                    look.with(Token::Code),
                ));
            }
            Event::Text(shown) if *shown != *text => {
                runs.push(Run::replace(range.clone(), shown.into_string(), look));
            }
            _ => runs.push(Run::text(range.clone(), look)),
        }
        reached = range.end;
    }
    runs
}

/// The length of the marks around `text` if they are more likely meant as they stand, as in
/// `__init__.py` or `~5 to ~6`.
fn kept_marks(tag: &Tag, text: &str) -> usize {
    match tag {
        Tag::Strong if text.starts_with('_') && !text.contains(' ') => 2,
        Tag::Strikethrough if !text.starts_with("~~") => 1,
        _ => 0,
    }
}
