//! What vireo has to say to the user outside the conversation.

use std::collections::VecDeque;

use super::Ui;
use super::canvas::{Label, wrap};
use super::command::Command;
use crate::config::Diagnostic;
use crate::protocol::{Level, PluginEvent};
use crate::text::Token;

pub(super) const COMMANDS: &[Command] =
    &[Command::new("app.messages", "Show past messages", |ui, _| {
        let texts: Vec<_> = ui.notices.log.iter().map(|notice| notice.text.as_str()).collect();
        let text =
            if texts.is_empty() { "There are no messages.".to_owned() } else { texts.join("\n") };
        ui.open_plain_document("Messages", text);
        Ok(())
    })
    .ex(&["messages", "mes"])];

const KEPT: usize = 200;
const SHORT_LINES: usize = 3;

#[derive(PartialEq)]
struct Notice {
    level: Level,
    text: String,
}

#[derive(Default)]
pub(super) struct Notices {
    log: VecDeque<Notice>,
    /// How many of the newest are on screen.
    showing: usize,
    /// Whether they have been drawn. Until then no key can dismiss them.
    drawn: bool,
    /// How many of the newest [`Ui::fresh_notices`] has not given out.
    fresh: usize,
}

impl Notices {
    /// Takes the notices down once they have been seen. Typing on does not dismiss a warning or an
    /// error, since someone who is typing may not have looked up; any command does.
    pub fn dismiss(&mut self, typing: bool) {
        let serious = self.on_screen().any(|notice| notice.level != Level::Info);
        if self.drawn && !(typing && serious) {
            self.showing = 0;
        }
    }

    pub fn are_showing(&self) -> bool {
        self.showing > 0
    }

    fn on_screen(&self) -> impl Iterator<Item = &Notice> {
        self.log.iter().skip(self.log.len() - self.showing)
    }
}

impl Ui {
    pub fn notify(&mut self, level: Level, text: impl Into<String>) {
        let notices = &mut self.notices;
        if notices.log.len() == KEPT {
            notices.log.pop_front();
        }
        notices.log.push_back(Notice { level, text: text.into() });
        notices.showing = (notices.showing + 1).min(notices.log.len());
        notices.fresh = (notices.fresh + 1).min(notices.log.len());
        notices.drawn = false;
    }

    /// Says that something is done, in place of the last such report if only those are on screen.
    pub(super) fn report_done(&mut self, text: String) {
        if self.notices.on_screen().all(|notice| notice.level == Level::Info) {
            self.notices.showing = 0;
        }
        self.notify(Level::Info, text);
    }

    /// The notices since the last call, for where there is no screen to show them.
    pub fn fresh_notices(&mut self) -> impl Iterator<Item = (Level, &str)> {
        let Notices { log, fresh, .. } = &mut self.notices;
        log.iter().skip(log.len() - std::mem::take(fresh)).map(|it| (it.level, it.text.as_str()))
    }

    /// What a command printed: a notice if it is short, or else a document.
    pub fn say(&mut self, text: String) {
        match text.lines().nth(SHORT_LINES).filter(|_| !self.script.unattended) {
            Some(_) => self.open_plain_document("Output", text),
            None => self.notify(Level::Info, text),
        }
    }

    /// Forgets the problems that are solved.
    pub fn retract(&mut self, is_solved: impl Fn(&Diagnostic) -> bool) {
        self.problems.retain(|problem| !is_solved(problem));
    }

    pub fn report(&mut self, problems: Vec<Diagnostic>) {
        problems.iter().for_each(|problem| self.notify(problem.level, problem.to_string()));
        self.problems.extend(problems);
    }

    pub(super) fn plugin_event(&mut self, event: PluginEvent) {
        match event {
            PluginEvent::Problem { level, text } => {
                // Both VMs read the same config, and find the same faults in it.
                let is_known = self.problems.iter().any(|it| it.to_string() == text);
                if let Some((place, message)) = text.split_once(": ").filter(|_| !is_known) {
                    self.problems
                        .push(Diagnostic { level, ..Diagnostic::error(place, None, message) });
                }
                if !is_known {
                    self.notify(level, text);
                }
            }
            PluginEvent::Notice { level, text } => self.notify(level, text),
            PluginEvent::Message(_) | PluginEvent::Listed(_) => {}
        }
    }

    pub(super) fn notice_rows(&mut self, width: u16, height: usize) -> Vec<Label> {
        self.notices.drawn = true;
        let mut notices: Vec<_> = self.notices.on_screen().collect();
        // A held or mistaken key says the same many times. What was printed may be meant to.
        notices.dedup_by(|one, other| one.level != Level::Info && one == other);
        let rows = notices.into_iter().flat_map(|Notice { level, text }| {
            let token = match level {
                Level::Info => Token::Info,
                Level::Warning => Token::Warning,
                Level::Error => Token::Error,
            };
            wrap(text, token, width)
        });
        let mut rows: Vec<_> = rows.take(height + 1).collect();
        if rows.len() > height {
            rows.truncate(height.saturating_sub(1));
            rows.push(Label::new("… :messages shows the rest", Token::Muted));
        }
        rows
    }
}
