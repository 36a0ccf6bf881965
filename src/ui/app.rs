//! The commands for vireo as a whole: closing what is nearest, interrupting, suspending.

use super::command::{Command, Outcome};
use super::window::Content;
use super::{Effect, Ui};
use crate::protocol::{Level, SessionId, SessionRequest};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("app.quit", "Quit", |ui, call| ui.leave(call.bang))
        .ex(&["qall", "qa", "quitall"])
        .slash(&["quit", "exit"]),
    Command::new("app.close", "Close what is open, or else quit", |ui, call| ui.close(call.bang))
        .ex(&["quit", "q"]),
    Command::new("app.interrupt", "Interrupt the agent; twice when idle, quit", |ui, _| {
        ui.interrupt()
    }),
    Command::new("app.suspend", "Suspend to the shell", |ui, _| ui.effect(Effect::Suspend))
        .ex(&["suspend", "sus", "stop"]),
    Command::new("app.redraw", "Draw the whole screen again", |ui, _| ui.effect(Effect::Redraw))
        .ex(&["redraw"]),
];

impl Ui {
    /// Closes the nearest thing that is open: a picker, a window, what the last window shows in
    /// place of the conversation, a tab, or else vireo. `force` drops a file's changes.
    pub(super) fn close(&mut self, force: bool) -> Outcome {
        let (window, content) = (self.thread.windows.active().clone(), self.active_content());
        let is_document = content == Content::Document;
        if self.close_overlay() || self.leave_route() || is_document && self.close_document() {
            return Ok(());
        }
        if self.dismiss_terminal(force) {
            return Ok(());
        }
        if force && content == Content::Context {
            self.revert_context();
        }
        if self.close_window(window.id) {
            let is_hidden = self.threads().all(|it| it.windows.showing(window.buffer).is_none());
            if force && is_hidden && content == Content::File {
                self.drop_file(window.buffer);
            }
            return Ok(());
        }
        match content {
            Content::Transcript if self.tab_count() == 1 => return self.leave(force),
            Content::Transcript => return self.close_tab(),
            Content::File if force => self.drop_file(window.buffer),
            _ => self.ensure_saved(|it| it == window.buffer, "q")?,
        }
        self.show_buffer(self.thread.reader.buffer);
        self.leave_empty_transcript();
        Ok(())
    }

    fn interrupt(&mut self) -> Outcome {
        let is_busy = |session: &&SessionId| self.activity.of(session).is_some();
        let busy = match self.side_in_hand() {
            _ if self.prompt.is_sending() => self.addressee().id(),
            Some(side) => Some(side).filter(is_busy),
            None => self.thread.family().filter_map(|thread| thread.id()).find(is_busy),
        };
        if let Some(session) = busy.cloned() {
            self.tell(SessionRequest::Interrupt { session });
        } else if self.side_in_hand().is_some() {
            self.leave_side();
        } else if self.input.repeats_idle_interrupt() {
            self.stop_and_quit()?;
        } else {
            let key = self.key_for("app.interrupt").unwrap_or_else(|| "it".into());
            let others =
                if self.own_turns().is_empty() { "" } else { " and stop the other sessions" };
            self.notify(Level::Info, format!("Press {key} again to quit{others}."));
        }
        Ok(())
    }
}
