//! Follows one turn for `vireo run`, and prints it.
//!
//! A step's text is printed only once the step has finished, since one that breaks is asked for
//! again and a pipe cannot take text back. Only the last step's text goes to stdout.

use std::io;

use anyhow::bail;
use serde_json::json;

use super::output;
use crate::client::Client;
use crate::protocol::{
    Answer, Approval, ApprovalRequest, Change, Finish, Message, Outcome, Part, PartId, Question,
    Record, Response, Role, SessionEvent, SessionId, SessionRequest, Snapshot, Status, Timestamp,
    ToolStatus, TurnId,
};
use crate::text::{display, figures};

const SUBJECT_CELLS: usize = 100;

pub struct Watcher {
    client: Client,
    session: SessionId,
    json: bool,
    messages: Vec<Message>,
    /// Until it is known, records are of other turns: one that is being superseded, say.
    turn: Option<TurnId>,
    /// The turn's reply is a value that fits a schema, and no text.
    structured: bool,
}

impl Watcher {
    /// Watches the next turn to start, or else the open one of `interrupted`.
    pub fn new(
        client: Client,
        session: SessionId,
        json: bool,
        interrupted: Option<Snapshot>,
    ) -> Self {
        let Snapshot { info, page, settings, .. } = interrupted.unwrap_or_default();
        let structured = settings.is_some_and(|settings| settings.schema.is_some());
        Self { client, session, json, messages: page.messages, turn: info.open_turn, structured }
    }

    pub fn watch(mut self) -> anyhow::Result<Outcome> {
        self.emit(&json!({ "type": "session", "id": self.session }))?;
        loop {
            match self.client.next_event(&self.session)? {
                SessionEvent::Recorded(record) => {
                    self.emit(&record)?;
                    record.effect().apply(&mut self.messages);
                    match record.change {
                        Change::TurnStarted { input, .. } => {
                            self.turn = Some(TurnId(record.seq.0));
                            self.structured = input.settings.schema.is_some();
                        }
                        Change::TurnEnded { turn, outcome } if Some(turn) == self.turn => {
                            self.print_reply(turn)?;
                            return Ok(outcome);
                        }
                        _ if self.turn.is_some() => self.describe(&record)?,
                        _ => {}
                    }
                }
                SessionEvent::Delta { id, text } => {
                    self.emit(&json!({ "type": "delta", "id": id, "text": text }))?;
                }
                SessionEvent::Status(Status::Retrying { attempt, until, reason }) => {
                    let wait = until.since(Timestamp::now()).as_secs_f64();
                    output::progress(format!("{reason}\nretry {attempt} in {wait:.1} s"));
                    let event = json!({ "type": "retrying", "attempt": attempt, "until": until, "reason": reason });
                    self.emit(&event)?;
                }
                SessionEvent::Status(Status::Limited { until }) => {
                    let wait = figures::duration(until.since(Timestamp::now()));
                    output::progress(format!(
                        "vireo: going on in {wait}; set `wait_for_reset = false` to fail instead"
                    ));
                }
                SessionEvent::Asked(approval) => self.deny(approval),
                SessionEvent::Questioned(Question { part, .. }) => {
                    let (session, response) = (self.session.clone(), Response::Unattended);
                    // It fails only if an interrupt withdrew the question first.
                    let _ =
                        self.client.call::<()>(SessionRequest::Respond { session, part, response });
                }
                SessionEvent::Broken { error } => bail!(error),
                _ => {}
            }
        }
    }

    fn emit(&self, event: &impl serde::Serialize) -> io::Result<()> {
        if self.json { output::json(event) } else { Ok(()) }
    }

    fn print_reply(&self, turn: TurnId) -> io::Result<()> {
        let last = self.messages.iter().rfind(|it| !matches!(it.role, Role::Note { .. }));
        let is_reply = |step: &&Message| {
            matches!(&step.role, Role::Assistant { result: Some(it), .. } if it.finish != Finish::Aborted)
                && step.turn == turn
                && step.calls().next().is_none()
        };
        let text = last.filter(is_reply).map(Message::text).unwrap_or_default();
        match text.trim_end() {
            text if text.is_empty() || self.json || self.structured => Ok(()),
            text => output::line(text),
        }
    }

    fn describe(&mut self, record: &Record) -> io::Result<()> {
        match &record.change {
            Change::StepFinished { message, .. } if !self.json => {
                let step = self.messages.iter().rfind(|it| it.id == *message);
                let text = step.filter(|it| it.calls().next().is_some()).map(Message::text);
                if let Some(text) = text.filter(|text| !text.trim().is_empty()) {
                    output::progress(text.trim_end());
                }
            }
            Change::ToolFinished { id, .. } if !self.json => self.describe_call(*id),
            Change::OutputGiven { value, .. } if !self.json => output::json(value)?,
            _ => {
                let added = self.messages.last().filter(|it| it.id.0 == record.seq.0);
                let note =
                    added.filter(|it| matches!(it.role, Role::Note { .. })).map(Message::text);
                if let Some(text) = note.filter(|text| !text.is_empty()) {
                    output::progress(format!("vireo: {text}"));
                }
            }
        }
        Ok(())
    }

    fn describe_call(&mut self, id: PartId) {
        let Some(Part::Tool(call)) = id.find_mut(&mut self.messages) else { return };
        let subject = display::truncate(&call.subject().unwrap_or_default(), SUBJECT_CELLS);
        let mark = if call.status == ToolStatus::Error { '✗' } else { '▸' };
        output::progress(
            format!("{mark} {}  {subject}  {}", call.name, call.result.summary).trim_end(),
        );
        if call.status == ToolStatus::Error
            && let Some(cause) = call.result.output.lines().rfind(|line| !line.trim().is_empty())
        {
            output::progress(format!("  {}", display::truncate(cause, 2 * SUBJECT_CELLS)));
        }
    }

    fn deny(&mut self, approval: Approval) {
        let Approval { part, tool, subject, advice, .. } = approval;
        let subject = display::truncate(&subject, SUBJECT_CELLS);
        output::progress(format!(
            "vireo: denied {tool} `{subject}`, which needs approval; {advice}"
        ));
        let (session, answer) = (self.session.clone(), Answer::Unattended);
        // It fails only if an interrupt withdrew the request first.
        let _ = self.client.call::<()>(ApprovalRequest::Answer { session, part, answer });
    }
}
