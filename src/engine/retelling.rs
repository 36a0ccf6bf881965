//! A conversation as plain text of a bounded length, for a model that was no part of it.

use std::borrow::Cow;

use super::{side, window};
use crate::protocol::{Message, Part, Prose, Role};

/// How much is told of a call's arguments, and of its output.
const CALL_BYTES: usize = 2000;

/// Reasoning and notes are left out. If it is still too long, so is its middle.
pub(super) fn retell(messages: &[Message], max_bytes: usize) -> String {
    tell(messages, max_bytes, CALL_BYTES)
}

/// As [`retell`], with calls and attachments whole as far as they fit.
pub(super) fn retell_in_full(messages: &[Message], max_bytes: usize) -> String {
    tell(messages, max_bytes, max_bytes)
}

fn tell(messages: &[Message], max_bytes: usize, call_bytes: usize) -> String {
    let mut blocks = Vec::new();
    for message in messages {
        let speaker = match message.role {
            Role::User => "user",
            Role::Assistant { .. } => "assistant",
            Role::Note { .. } => continue,
        };
        blocks.extend(message.parts.iter().filter_map(|part| {
            Some(match part {
                part if window::is_blank(part) || side::is_instruction(part) => return None,
                Part::Text(Prose { text, .. })
                | Part::Command { text, .. }
                | Part::Hidden { text } => {
                    format!("[{speaker}]\n{text}")
                }
                Part::Attachment { name, text } => {
                    format!("[attachment {name}]\n{}", shorten(text, call_bytes.saturating_mul(4)))
                }
                Part::Image(picture) => format!("[image {}]", picture.name),
                Part::Tool(call) => {
                    let [arguments, output] =
                        [&call.arguments, &call.result.output].map(|it| shorten(it, call_bytes));
                    format!("[{speaker} ran {} {arguments}]\n{output}", call.name)
                }
                Part::Reasoning(_) => return None,
            })
        }));
    }
    shorten(&blocks.join("\n\n"), max_bytes).into_owned()
}

/// The first third and the last two thirds of `max_bytes`.
pub(super) fn shorten(text: &str, max_bytes: usize) -> Cow<'_, str> {
    if text.len() <= max_bytes {
        return text.into();
    }
    let start = &text[..text.floor_char_boundary(max_bytes / 3)];
    let end = &text[text.ceil_char_boundary(text.len() - max_bytes / 3 * 2)..];
    format!("{start}\n[{} bytes left out]\n{end}", text.len() - start.len() - end.len()).into()
}
