//! Messages that wait for the running turn to end.

use anyhow::Context;

use super::Ui;
use super::canvas::Label;
use super::command::{Command, Outcome};
use crate::protocol::{Input, SessionRequest};
use crate::text::Token;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("queue.edit", "Take the last queued message back to the prompt", |ui, _| {
        ui.unqueue(Ui::put_back)
    }),
    Command::new("queue.drop", "Drop the last queued message", |ui, _| ui.unqueue(|_, _| {})),
];

impl Ui {
    /// Starts what an interrupted or failed turn left in the queue.
    pub(super) fn run_queue(&mut self) -> Outcome {
        if let Some(session) = self.thread.id().cloned().filter(|_| !self.thread.queue.is_empty()) {
            self.tell(SessionRequest::RunQueue { session, mode: self.permission_mode });
        }
        Ok(())
    }

    pub(super) fn queue_rows(&self, height: usize) -> Vec<Label> {
        let queue = &self.thread.queue;
        let row = |(_, input): &(_, Input)| {
            let text = input.text();
            let words: Vec<_> = text.split_whitespace().take(100).collect();
            Label::new("↳ ", Token::Accent).then(words.join(" "), Token::Muted)
        };
        let mut rows: Vec<_> =
            queue[queue.len().saturating_sub(height)..].iter().map(row).collect();
        if !queue.is_empty() && self.status().is_none() {
            let held = Label::new("  held", Token::Warning);
            let hints = [held, self.hint("prompt.send", "send"), self.hint("queue.edit", "edit")];
            rows.push(Label::join(hints, "  "));
        }
        rows
    }

    fn unqueue(&mut self, then: fn(&mut Ui, String)) -> Outcome {
        let last = self.thread.id().cloned().zip(self.thread.queue.last());
        let (session, (input, content)) = last.context("nothing is queued")?;
        let text = content.text();
        self.ask(SessionRequest::Unqueue { session, input: *input }, move |ui, ()| then(ui, text));
        Ok(())
    }
}
