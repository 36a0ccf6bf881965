//! A session's messages and changes, as the `session/update`s that tell an editor of them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::acp::text_block;
use crate::protocol::{
    Approval, Change, Effect, FileDiff, Message, Part, PartId, Record, Role, Todo, TodoStatus,
    ToolCall, ToolStatus,
};
use crate::text::fenced;

pub struct Narrator {
    directory: PathBuf,
    /// Those of the turn under way.
    messages: Vec<Message>,
    /// How many bytes of each text have been told.
    told: HashMap<PartId, usize>,
}

impl Narrator {
    pub fn new(directory: &Path) -> Self {
        Self { directory: directory.to_owned(), messages: Vec::new(), told: HashMap::new() }
    }

    /// All of a message that is stored.
    pub fn replay(&self, message: &Message) -> Vec<Value> {
        let update = |(index, part): (usize, &Part)| {
            let text = match (part, &message.role) {
                (Part::Tool(call), _) => {
                    return Some(self.call(
                        "tool_call",
                        PartId { message: message.id, index },
                        call,
                    ));
                }
                (Part::Hidden { .. }, _) => return None,
                (Part::Text(prose), Role::Note { .. }) => return Some(aside(&prose.text)),
                (Part::Text(prose) | Part::Reasoning(prose), _) => prose.text.clone(),
                (Part::Command { typed, .. }, _) => typed.clone(),
                (Part::Attachment { name, .. }, _) => format!("\n[{name}]"),
                (Part::Image(picture), _) => format!("\n[{}]", picture.name),
            };
            Some(match message.role {
                Role::User => chunk("user_message_chunk", &text),
                _ => said(part, &text),
            })
        };
        message.parts.iter().enumerate().filter_map(update).collect()
    }

    pub fn record(&mut self, record: &Record) -> Vec<Value> {
        let effect = record.effect();
        let note = match &effect {
            Effect::AddMessage(it) if matches!(it.role, Role::Note { .. }) => self.replay(it),
            _ => Vec::new(),
        };
        effect.apply(&mut self.messages);
        match &record.change {
            Change::PartOpened { id, .. } => self.part("tool_call", *id),
            Change::PartClosed { id, .. }
            | Change::ToolStarted { id }
            | Change::TaskStarted { id, .. }
            | Change::ToolFinished { id, .. } => self.part("tool_call_update", *id),
            Change::StepDiscarded { message } => {
                let lost = self.told.keys().any(|id| id.message == *message);
                Vec::from_iter(lost.then(|| aside("That reply broke off, and is asked for again.")))
            }
            Change::TodosSet { todos } => vec![plan(todos)],
            Change::TitleSet { title } | Change::Renamed { title } => {
                vec![json!({ "sessionUpdate": "session_info_update", "title": title })]
            }
            // The answer to the prompt says how.
            Change::TurnEnded { .. } => {
                *self = Self::new(&self.directory);
                Vec::new()
            }
            _ => note,
        }
    }

    pub fn grow(&mut self, id: PartId, text: &str) -> Vec<Value> {
        let Some(part) = id.find_mut(&mut self.messages) else { return Vec::new() };
        part.grow(text);
        match part {
            Part::Tool(call) if call.status == ToolStatus::Pending => Vec::new(),
            _ => self.part("tool_call_update", id),
        }
    }

    /// Takes in all that has streamed of a part. What is new of it is told when it next grows.
    pub fn put(&mut self, id: PartId, part: &Part) {
        Effect::PutPart(id, part).apply(&mut self.messages);
    }

    /// The calls of a step that is about to be discarded, which would otherwise stay pending.
    pub fn withdrawn(&self, record: &Record) -> Vec<Value> {
        let Change::StepDiscarded { message } = record.change else { return Vec::new() };
        let calls = self.messages.iter().filter(|it| it.id == message).flat_map(Message::calls);
        let failed = |(index, _)| {
            let id = call_id(PartId { message, index });
            json!({ "sessionUpdate": "tool_call_update", "toolCallId": id, "status": "failed" })
        };
        calls.map(failed).collect()
    }

    /// The call that waits for approval. It is described as it was judged.
    pub fn asked(&self, Approval { part, tool, subject, diff, reason, .. }: &Approval) -> Value {
        let reason = json!({ "type": "content", "content": text_block(reason) });
        let content = diff.as_ref().map_or_else(|| json!([reason]), |diff| self.hunks(diff));
        let (id, title) = (call_id(*part), title(tool, subject));
        json!({ "toolCallId": id, "title": title, "kind": kind(tool), "content": content })
    }

    /// What is new of a part. `update` is the name of the update if it is a call.
    fn part(&mut self, update: &str, id: PartId) -> Vec<Value> {
        match id.find(&self.messages) {
            Some(Part::Tool(call)) => vec![self.call(update, id, call)],
            Some(part @ (Part::Text(prose) | Part::Reasoning(prose))) => {
                let told = self.told.insert(id, prose.text.len()).unwrap_or(0);
                let new = prose.text.get(told..).filter(|new| !new.is_empty());
                Vec::from_iter(new.map(|new| said(part, new)))
            }
            _ => Vec::new(),
        }
    }

    fn call(&self, update: &str, id: PartId, call: &ToolCall) -> Value {
        let input: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
        let path = input["path"].as_str().map(|it| json!({ "path": self.directory.join(it) }));
        let content = match (&call.result.diff, call.result.output.trim_end()) {
            (Some(diff), _) => self.hunks(diff),
            (None, "") => json!([]),
            (None, output) => {
                // Editors read content as Markdown, and output must stay text.
                json!([{ "type": "content", "content": text_block(&fenced(output, "")) }])
            }
        };
        json!({
            "sessionUpdate": update,
            "toolCallId": call_id(id),
            "title": title(&call.name, &call.subject().unwrap_or_default()),
            "kind": kind(&call.name),
            "status": match call.status {
                ToolStatus::Pending => "pending",
                ToolStatus::Running => "in_progress",
                ToolStatus::Completed => "completed",
                ToolStatus::Error => "failed",
            },
            "locations": Vec::from_iter(path),
            "rawInput": input,
            "content": content,
        })
    }

    /// Each hunk as the text before and after it.
    fn hunks(&self, diff: &FileDiff) -> Value {
        let mut hunks: Vec<[String; 2]> = Vec::new();
        for line in diff.hunks.split_inclusive('\n') {
            match (line.split_at_checked(1), hunks.last_mut()) {
                (Some(("@", _)), _) => hunks.push(Default::default()),
                (Some((" ", text)), Some(both)) => both.iter_mut().for_each(|it| *it += text),
                (Some(("-", text)), Some([old, _])) => *old += text,
                (Some(("+", text)), Some([_, new])) => *new += text,
                _ => {}
            }
        }
        let path = self.directory.join(&diff.path);
        let content = |[old, new]: [String; 2]| {
            let old = Some(old).filter(|old| !old.is_empty());
            json!({ "type": "diff", "path": path, "oldText": old, "newText": new })
        };
        hunks.into_iter().map(content).collect()
    }
}

pub fn plan(todos: &[Todo]) -> Value {
    let entry = |Todo { text, status }: &Todo| {
        let status = match status {
            TodoStatus::Pending => "pending",
            TodoStatus::Active => "in_progress",
            TodoStatus::Done => "completed",
        };
        json!({ "content": text, "priority": "medium", "status": status })
    };
    json!({ "sessionUpdate": "plan", "entries": todos.iter().map(entry).collect::<Value>() })
}

/// A word from vireo, set off from the model's.
pub fn aside(text: &str) -> Value {
    chunk("agent_message_chunk", &format!("\n\n> {}\n\n", text.replace('\n', "\n> ")))
}

pub fn call_id(PartId { message, index }: PartId) -> String {
    format!("{}.{index}", message.0)
}

fn said(part: &Part, text: &str) -> Value {
    let is_thought = matches!(part, Part::Reasoning(_));
    chunk(if is_thought { "agent_thought_chunk" } else { "agent_message_chunk" }, text)
}

fn chunk(update: &str, text: &str) -> Value {
    json!({ "sessionUpdate": update, "content": text_block(text) })
}

fn title(tool: &str, subject: &str) -> String {
    match (tool, subject) {
        ("bash", "") => tool.to_owned(),
        ("bash", command) => command.to_owned(),
        _ => format!("{tool} {subject}").trim_end().to_owned(),
    }
}

fn kind(tool: &str) -> &'static str {
    match tool {
        "read" | "skill" => "read",
        "write" | "edit" => "edit",
        "grep" | "glob" | "lsp" => "search",
        "bash" | "job" => "execute",
        "fetch" => "fetch",
        "task" | "todo" => "think",
        _ => "other",
    }
}
