//! Other ways on from an earlier message: a fork, or the same session with the message changed.

use anyhow::{Context, ensure};

use super::command::{Call, Command, Outcome};
use super::{Focus, Ui};
use crate::protocol::{
    Extent, Level, Message, MessageId, Move, Part, Role, SessionId, SessionInfo, SessionRequest,
    TurnId,
};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("session.fork", "Fork the session, here or at its end", |ui, _| ui.fork()).ex(&["fork"]).slash(&["fork"]),
    Command::new("turn.edit", "Edit a message, to send it as a branch", Ui::edit_turn).ex(&["resend"]).slash(&["edit"]),
];

impl Ui {
    fn fork(&mut self) -> Outcome {
        let (session, at, fork) = (self.begun()?, self.message_at_cursor(), SessionId::generate());
        self.ensure_settled()?;
        self.wait_for(SessionRequest::Fork { session, at, fork }, |ui, made| {
            let SessionInfo { id, .. } = made?;
            ui.in_session(id, |ui| {
                let back = ui.key_for("tab.previous").map(|key| format!("; {key} goes back"));
                ui.notify(
                    Level::Info,
                    format!("Forked into a new tab{}.", back.unwrap_or_default()),
                );
                Ok(())
            })
        })
    }

    /// The turn under the cursor; from anywhere else, the last.
    fn edit_turn(&mut self, _: &Call) -> Outcome {
        let at = self.begun().map(|_| self.message_at_cursor())?;
        let mut messages = self.thread.reader.transcript.messages().iter();
        let turn = messages.rfind(|it| at.is_none_or(|at| it.id == at)).map(|it| it.turn);
        let turn =
            turn.filter(|turn| *turn != TurnId::ROOT).context("there is no message to edit")?;
        self.load_message(MessageId(turn.0), move |ui| {
            let messages = ui.thread.reader.transcript.messages().iter();
            let (text, lost) = as_typed(messages.filter(|it| it.turn == turn));
            ensure!(!text.is_empty(), "that message has no text to edit");
            ui.travel_then(Move::Before(turn), Extent::Both, move |ui| {
                ui.set_focus(Focus::Prompt);
                ui.resume_typing();
                ui.put_back(text);
                if !lost.is_empty() {
                    ui.notify(Level::Warning, format!("No longer attached: {}", lost.join(", ")));
                }
            })
        })
    }
}

/// All that the user said in a turn, and the names of the attachments that it does not mention.
fn as_typed<'m>(turn: impl Iterator<Item = &'m Message>) -> (String, Vec<String>) {
    let (mut texts, mut attached) = (Vec::new(), Vec::new());
    for part in turn.filter(|it| it.role == Role::User).flat_map(|it| &it.parts) {
        match part {
            Part::Text(prose) => texts.push(prose.text.clone()),
            Part::Command { typed, .. } => texts.push(typed.clone()),
            Part::Tool(call) => {
                let arguments = serde_json::from_str::<serde_json::Value>(&call.arguments);
                let arguments = arguments.unwrap_or_default();
                texts.extend(arguments["command"].as_str().map(|command| format!("!{command}")));
            }
            Part::Attachment { name, .. } => attached.push(name.clone()),
            Part::Image(picture) => attached.push(picture.name.clone()),
            Part::Reasoning(_) | Part::Hidden { .. } => {}
        }
    }
    let text = texts.join("\n\n");
    if text.contains('@') {
        attached.retain(|name| !text.contains(mentioned_as(name)));
    }
    (text, attached)
}

/// The path or the id in an attachment's name: `PATH`, `PATH:LINES` or `session ID: TITLE`.
fn mentioned_as(name: &str) -> &str {
    let name = name.strip_prefix("session ").unwrap_or(name);
    name.split(':').next().unwrap_or(name)
}
