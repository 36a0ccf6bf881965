//! The tools that act on the session rather than on the machine: `task`, `question` and `todo`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::calls::{Ending, Workbench};
use super::run::Run;
use super::subagent::{self, Task};
use super::work::Stop;
use super::{approvals, title};
use crate::library::{Agent, Library};
use crate::protocol::{
    Change, PartId, Question, Response, Todo, TodoStatus, ToolCall, ToolResult, ToolSpec,
};
use crate::tool::ToolError;

pub(super) const NAMES: [&str; 3] = ["task", "question", "todo"];
/// Past this, subagents are listed by name alone.
const MAX_LISTING_BYTES: usize = 8 * 1024;
const MAX_CHOICES: usize = 20;
const MAX_TODOS: usize = 100;

/// A call to one of them, with sound arguments.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Errand {
    Task(Task),
    Question { question: String, choices: Option<Vec<String>>, multiple: Option<bool> },
    Todo { todos: Vec<Todo> },
}

pub(super) fn specs(library: &Library) -> Vec<ToolSpec> {
    let spec = |name: &str, description: &str, properties: Value, required: &[&str]| ToolSpec {
        name: name.into(),
        description: description.into(),
        parameters: json!({ "type": "object", "properties": properties, "required": required }),
    };
    let agents = library.agents().filter(|agent| agent.subagent);
    let mut listing = String::new();
    for Agent { name, description, .. } in agents {
        listing += &match listing.len() + description.len() <= MAX_LISTING_BYTES {
            true => format!("{name}: {description}\n"),
            false => format!("{name}\n"),
        };
    }
    let text = json!({ "type": "string" });
    let status = json!({ "type": "string", "enum": ["pending", "active", "done"] });
    let todo = json!({ "type": "object", "properties": { "text": text, "status": status } });
    vec![
        spec(
            "task",
            "Hand a sizeable, self-contained job to a subagent and get its report. It sees only \
             your prompt. Tasks in one step run in parallel.",
            json!({
                "description": { "type": "string", "description": "A few words" },
                "prompt": text,
                "agent": { "type": "string", "description": listing.trim_end() },
            }),
            &["description", "prompt"],
        ),
        spec(
            "question",
            "Ask the user for a decision that you cannot make. They may answer in their own words.",
            json!({
                "question": text,
                "choices": { "type": "array", "items": text },
                "multiple": { "type": "boolean" },
            }),
            &["question"],
        ),
        spec(
            "todo",
            "Replace the todo list that the user sees. For work of many steps; keep it current.",
            json!({ "todos": { "type": "array", "items": todo } }),
            &["todos"],
        ),
    ]
}

impl Errand {
    pub fn parse(call: &ToolCall, arguments: Value) -> Result<Self, ToolError> {
        let name = call.name.as_str();
        let fault = match serde_json::from_value(json!({ name: arguments })) {
            Ok(Self::Task(task)) if task.prompt.trim().is_empty() => "`prompt` is empty".into(),
            Ok(Self::Question { question, .. }) if question.trim().is_empty() => {
                "`question` is empty".into()
            }
            Ok(Self::Question { choices: Some(choices), .. }) if choices.len() > MAX_CHOICES => {
                format!("there may be {MAX_CHOICES} choices at most")
            }
            Ok(Self::Todo { todos }) if todos.len() > MAX_TODOS => {
                format!("there may be {MAX_TODOS} todos at most")
            }
            Ok(errand) => return Ok(errand),
            Err(error) => error.to_string(),
        };
        Err(ToolError::new("bad arguments", format!("Bad arguments: {fault}. Call {name} again.")))
    }

    pub async fn run(self, bench: &Workbench<'_>, id: PartId) -> Result<Ending, Stop> {
        match self {
            Self::Task(task) => subagent::run(bench, id, task).await,
            Self::Question { question, choices, multiple } => {
                let (choices, multiple) = (choices.unwrap_or_default(), multiple == Some(true));
                ask(bench.run, Question { part: id, text: question, choices, multiple }).await
            }
            Self::Todo { todos } => {
                let done = todos.iter().filter(|todo| todo.status == TodoStatus::Done).count();
                let summary = format!("{done} of {} done", todos.len());
                let list: Vec<_> = todos.iter().map(Todo::to_string).collect();
                bench.run.record(Change::TodosSet { todos })?;
                Ok(Ending::Completed(ToolResult::new(list.join("\n"), summary)))
            }
        }
    }
}

/// The call stays pending meanwhile: if the turn ends first, nothing has happened.
async fn ask(run: &Run, question: Question) -> Result<Ending, Stop> {
    let unanswered = |why, summary| {
        Ending::Completed(ToolResult::new(
            format!("{why} Go on with your best judgement, and say what you chose."),
            summary,
        ))
    };
    Ok(match approvals::ask(run, question).await? {
        Response::Answers(answers) if answers.iter().any(|it| !it.trim().is_empty()) => {
            let summary = title::tidy(&answers.join(", ")).unwrap_or_default();
            Ending::Completed(ToolResult::new(
                format!("The user answered: {}", answers.join("\n")),
                summary,
            ))
        }
        Response::Answers(_) | Response::Dismissed => {
            unanswered("The user dismissed the question.", "dismissed")
        }
        Response::Unattended => unanswered("This run has nobody to ask.", "nobody to ask"),
    })
}
