//! What someone types who is used to another agent, and would otherwise reach the model.

use crate::protocol::Level;
use crate::ui::Ui;
use crate::ui::command::Command;

impl Ui {
    /// Says how to answer, if `text` is a bare answer to the request on screen. Queued, it would
    /// answer nothing now, and reach the model later as a reply to whatever that said last.
    pub(super) fn stray_answer(&self, text: &str) -> Option<String> {
        let (text, asker) = (text.trim(), self.thread.asker());
        let is_bare = ["y", "n", "yes", "no"].iter().any(|it| it.eq_ignore_ascii_case(text))
            || text.len() <= 2 && text.parse::<u8>().is_ok();
        if !is_bare || !asker.is_asking() {
            return None;
        }
        let how = match asker.approvals.is_empty() {
            true => format!("{} answers", self.way_to("question.answer")),
            false => {
                let (allow, deny) = (self.way_to("approval.allow"), self.way_to("approval.deny"));
                format!("{allow} allows and {deny} denies")
            }
        };
        Some(format!("“{text}” was not sent: {how}"))
    }

    /// A longer text may be a message or an answer, so it is queued, and the user told as much.
    pub(super) fn recall_question(&mut self) {
        let asker = self.thread.asker();
        if asker.approvals.is_empty() && asker.is_asking() {
            let key = self.way_to("question.answer");
            self.notify(Level::Info, format!("That is a message, not an answer: {key} answers."));
        }
    }

    /// Adds to the error of a search that was probably meant as a slash command.
    pub(in crate::ui) fn explain_search(&self, error: String) -> String {
        let sought = error.strip_prefix("pattern not found: ").and_then(|it| it.split(' ').next());
        match sought.filter(|name| Command::slashed(name).is_some()) {
            Some(name) => format!("{error}; to run /{name}, type it in the prompt's Insert mode"),
            None => error,
        }
    }

    fn way_to(&self, id: &str) -> String {
        self.key_for(id).unwrap_or_else(|| format!(":{id}"))
    }
}
