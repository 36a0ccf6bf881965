//! Writes a conversation as one Markdown document.

use crate::protocol::{Message, Part, Role, SessionInfo, ToolCall, ToolStatus};
use crate::text::fenced;

pub fn conversation(info: &SessionInfo, messages: &[Message]) -> String {
    let mut blocks = vec![format!("# {}", info.title)];
    let mut last_heading = None;
    for message in messages {
        let heading = match &message.role {
            Role::User => "## You".to_owned(),
            Role::Assistant { model, .. } => format!("## {model}"),
            Role::Note { .. } => {
                blocks.extend(Some(quoted(&message.text())).filter(|block| !block.is_empty()));
                continue;
            }
        };
        // The steps of one turn share a heading.
        if last_heading.replace((message.turn, heading.clone())) != last_heading {
            blocks.push(heading);
        }
        blocks.extend(message.parts.iter().map(part).filter(|block| !block.is_empty()));
    }
    blocks.join("\n\n")
}

fn part(part: &Part) -> String {
    match part {
        Part::Text(prose) => prose.text.trim_end().to_owned(),
        Part::Reasoning(prose) => quoted(&prose.text),
        Part::Attachment { name, text } => format!("**{name}**\n\n{}", code("", text)),
        Part::Command { typed, text, .. } => format!("{}\n\n{}", typed.trim_end(), quoted(text)),
        Part::Image(picture) => format!("**{}** (image)", picture.name),
        Part::Tool(call) => tool(call),
        Part::Hidden { .. } => String::new(),
    }
}

fn tool(call: &ToolCall) -> String {
    let failed = if call.status == ToolStatus::Error { " (failed)" } else { "" };
    let mut blocks = vec![format!("**{}**{failed}", call.name), code("json", &call.arguments)];
    blocks.extend(call.result.diff.as_ref().map(|diff| code("diff", &diff.hunks)));
    blocks.push(code("", &call.result.output));
    blocks.join("\n\n")
}

fn quoted(text: &str) -> String {
    let lines = text.trim().lines().map(|line| format!("> {line}").trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

fn code(language: &str, text: &str) -> String {
    fenced(text.trim_end_matches('\n'), language)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_own_fence() {
        assert_eq!(code("", "a\n"), "```\na\n```");
        assert_eq!(code("md", "```\nb\n````"), "`````md\n```\nb\n````\n`````");
    }
}
