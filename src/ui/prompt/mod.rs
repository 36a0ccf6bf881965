//! The prompt: its draft and history, and sending it.
//!
//! Text that the user typed is always in one of three places: the buffer, the list of messages that
//! the engine has not acknowledged, or the engine's store. The saved draft covers the first two.

use std::collections::VecDeque;
use std::mem::{replace, take};
use std::time::{Duration, Instant};

use anyhow::{anyhow, bail, ensure};
use ratatui::layout::Rect;

use super::command::{Command, Outcome};
use super::picker::{Item, Picker};
use super::side::question_in;
use super::{Effect, Focus, Host, Ui};
use crate::protocol::{
    Delivery, Failure, Input, Level, Part, SessionId, SessionInfo, SessionRequest, SlashCommand,
};
use crate::text::Pos;
use crate::vim::{BufferId, BufferKind, Mode};

mod habits;
mod slash;
pub(super) mod suggest;
mod view;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("prompt.send", "Send, or queue while the agent works", |ui, _| ui.send())
        .ex(&["send"]),
    Command::new("prompt.shell", "Run a shell command into the conversation", |ui, call| {
        ensure!(!call.args.is_empty(), "give a command, as in `:!git status`");
        ui.submit(format!("!{}", call.args), Delivery::Queue);
        Ok(())
    })
    .ex(&["!"])
    .taking("COMMAND"),
    Command::new("prompt.edit", "Edit the prompt in $EDITOR", |ui, _| {
        ui.effect(Effect::EditDraft(ui.text_of(ui.prompt.buffer)))
    }),
    Command::new("prompt.older", "Recall an older prompt", |ui, _| ui.recall(Age::Older)),
    Command::new("prompt.newer", "Recall a newer prompt", |ui, _| ui.recall(Age::Newer)),
    Command::new("prompt.up", "Up a row, or recall an older prompt", |ui, call| {
        ui.step_or_recall(Age::Older, call.count)
    }),
    Command::new("prompt.down", "Down a row, or recall a newer prompt", |ui, call| {
        ui.step_or_recall(Age::Newer, call.count)
    }),
    Command::new("prompt.history", "Search earlier prompts", |ui, _| ui.pick_from_history())
        .ex(&["prompts"]),
];

/// A draft up to this size is saved after every change, and a larger one after a pause.
const SMALL_DRAFT_BYTES: usize = 16 * 1024;
const LARGE_DRAFT_PAUSE: Duration = Duration::from_secs(1);
/// A longer prompt is not kept in the history.
const HISTORY_ENTRY_BYTES: usize = 64 * 1024;

pub(super) struct Prompt {
    pub buffer: BufferId,
    pub save_by: Option<Instant>,
    /// Under whose name the draft is saved. While the first session opens, nobody's: what is
    /// typed meanwhile goes to that session.
    owner: Option<String>,
    /// The buffer's tick and the number of unacknowledged messages when the draft was last saved.
    saved: Option<(u64, usize)>,
    /// Sent by the user, but there is no session or model to take them yet.
    waiting: VecDeque<Waiting>,
    /// Sent to the engine, which has not replied yet.
    in_flight: VecDeque<String>,
    recall: Option<Recall>,
    suggestions: Option<suggest::Suggestions>,
    /// The start of the word whose suggestions the user closed.
    dismissed: Option<Pos>,
    /// The user's slash commands, as they were last listed.
    commands: Vec<SlashCommand>,
    /// The start of the first row in view.
    top: Pos,
    /// Where its text was last drawn.
    pub area: Rect,
}

struct Waiting {
    text: String,
    delivery: Delivery,
    /// The side conversation that it follows up on.
    side: Option<SessionId>,
}

/// The draft of a conversation that the prompt is not turned to, with its undo history.
pub(super) struct Shelved {
    pub buffer: BufferId,
    owner: String,
    recall: Option<Recall>,
}

/// A walk through the history, whose last entry is the draft that it began from.
struct Recall {
    entries: Vec<String>,
    at: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Age {
    Older,
    Newer,
}

impl Prompt {
    pub fn new(buffer: BufferId) -> Self {
        Self {
            buffer,
            save_by: None,
            owner: None,
            saved: None,
            waiting: VecDeque::new(),
            in_flight: VecDeque::new(),
            recall: None,
            suggestions: None,
            dismissed: None,
            commands: Vec::new(),
            top: Pos::default(),
            area: Rect::new(0, 0, u16::MAX, 0),
        }
    }

    pub fn is_sending(&self) -> bool {
        self.unacknowledged().next().is_some()
    }

    /// Whether a message has yet to find a session and a model.
    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// The draft, while an older prompt is shown in its place.
    fn set_aside(&self) -> Option<&String> {
        self.recall.as_ref().filter(|it| it.at + 1 < it.entries.len())?.entries.last()
    }

    fn unacknowledged(&self) -> impl Iterator<Item = &String> {
        self.in_flight.iter().chain(self.waiting.iter().map(|it| &it.text))
    }
}

impl Ui {
    pub fn set_draft(&mut self, text: &str) {
        self.editor.set_text(self.prompt.buffer, text);
    }

    pub(super) fn save_draft(&mut self) {
        self.prompt.save_by = None;
        let Some(owner) = self.prompt.owner.as_ref().filter(|_| self.draft_is_unsaved()) else {
            return;
        };
        let draft = self.text_of(self.prompt.buffer);
        let texts = self.prompt.unacknowledged().chain(self.prompt.set_aside()).chain([&draft]);
        self.memory.set_draft(owner, &paragraphs(texts));
        self.prompt.saved = Some(self.draft_state());
    }

    pub(super) fn save_draft_when_due(&mut self) {
        if self.draft_is_unsaved() {
            let size = self.editor.get(self.prompt.buffer).map_or(0, |buffer| buffer.text().size());
            let due =
                *self.prompt.save_by.get_or_insert_with(|| Instant::now() + LARGE_DRAFT_PAUSE);
            if size > SMALL_DRAFT_BYTES && due > Instant::now() {
                return;
            }
        }
        self.save_draft();
    }

    /// Brings back the draft of the session on screen, ahead of anything typed since it opened.
    pub(super) fn load_draft(&mut self) {
        if self.prompt.owner.is_none() {
            let owner = self
                .addressee()
                .id()
                .map_or_else(|| self.memory.own_draft(&self.directory), SessionId::to_string);
            self.put_back(self.memory.draft(&owner));
            self.prompt.owner = Some(owner);
        }
    }

    /// Takes the draft out of the prompt, for its tab to keep. What is typed before any session
    /// has opened stays, for that one.
    pub(super) fn shelve_draft(&mut self) -> Option<Shelved> {
        // What the engine has or will be given must not come back as a draft as well.
        let unacknowledged = (take(&mut self.prompt.in_flight), take(&mut self.prompt.waiting));
        self.save_draft();
        (self.prompt.in_flight, self.prompt.waiting) = unacknowledged;
        let owner = self.prompt.owner.take()?;
        let buffer = replace(&mut self.prompt.buffer, self.editor.add_buffer(BufferKind::Editable));
        self.prompt.saved = None;
        Some(Shelved { buffer, owner, recall: self.prompt.recall.take() })
    }

    /// Puts a tab's draft in the prompt, after [`Self::shelve_draft`].
    pub(super) fn unshelve_draft(&mut self, shelved: Option<Shelved>) {
        let Some(Shelved { buffer, owner, recall }) = shelved else { return self.load_draft() };
        self.editor.remove_buffer(replace(&mut self.prompt.buffer, buffer));
        (self.prompt.owner, self.prompt.recall) = (Some(owner), recall);
    }

    /// Puts text in the prompt ahead of what is there.
    pub(super) fn put_back(&mut self, text: String) {
        if !text.is_empty() {
            self.set_draft(&paragraphs([&text, &self.text_of(self.prompt.buffer)]));
        }
    }

    pub(super) fn text_of(&self, buffer: BufferId) -> String {
        self.editor.get(buffer).map(|buffer| buffer.text().to_string()).unwrap_or_default()
    }

    /// Enters Insert mode in the prompt, after the last character if the cursor is on it.
    pub(super) fn resume_typing(&mut self) {
        let (text, cursor) = (self.editor.buffer().text(), self.editor.buffer().cursor());
        let end = Some(text.end()).filter(|end| text.next(cursor) == *end);
        self.editor.set_mode(Mode::Insert);
        if let Some(end) = end {
            self.editor.set_cursor(self.prompt.buffer, end);
        }
    }

    /// Sends the messages that were waiting, if there is somewhere to send them now.
    pub(super) fn send_waiting(&mut self) {
        while let Some(Waiting { text, delivery, side }) =
            self.prompt.waiting.front().filter(|_| self.opening == 0)
        {
            let (command, question) = (shell_command(text).map(str::to_owned), question_in(text));
            let settings = self.models.chosen.clone().map(|model| self.turn_settings(model));
            if command.is_none() && self.models.searching {
                return;
            }
            let parts = vec![Part::text(question.unwrap_or(text))];
            let input = settings.map(|settings| Input { parts, settings, delivery: *delivery });
            let begins_side = question.is_some() && side.is_none();
            let session = match side.as_ref().or(self.thread.id()) {
                _ if command.is_none() && input.is_none() => {
                    self.take_back_waiting();
                    return self.open_connect();
                }
                None if begins_side => {
                    self.take_back_waiting();
                    return self.notify(Level::Error, "there is no conversation to ask beside yet");
                }
                None => return self.create_session(),
                Some(session) => session.clone(),
            };
            self.prompt.in_flight.extend(self.prompt.waiting.pop_front().map(|it| it.text));
            match (command, input) {
                (Some(command), _) => {
                    self.post(session.clone(), SessionRequest::Shell { session, command });
                }
                (None, Some(input)) if begins_side => self.begin_side(session, input),
                (None, Some(input)) => {
                    self.post(session.clone(), SessionRequest::Send { session, input });
                }
                (None, None) => {}
            }
        }
    }

    fn post(&mut self, session: SessionId, request: SessionRequest) {
        self.try_ask(request, move |ui, sent: Result<(), _>| {
            ui.acknowledge(&session, sent);
        });
    }

    /// Takes the reply to the oldest message in flight. One that was refused is back in the prompt.
    pub(super) fn acknowledge<T>(
        &mut self,
        session: &SessionId,
        reply: Result<T, Failure>,
    ) -> Option<T> {
        let text = self.prompt.in_flight.pop_front().unwrap_or_default();
        let take_back = |failure| {
            self.put_back(text);
            self.refused(session, failure);
        };
        reply.map_err(take_back).ok()
    }

    pub(super) fn take_back_waiting(&mut self) {
        let waiting = take(&mut self.prompt.waiting);
        self.put_back(paragraphs(waiting.iter().map(|it| &it.text)));
    }

    fn send(&mut self) -> Outcome {
        self.send_as(Delivery::Queue)
    }

    pub(super) fn send_as(&mut self, delivery: Delivery) -> Outcome {
        let text = self.text_of(self.prompt.buffer);
        if text.trim().is_empty() {
            return self.run_queue();
        }
        match self.unknown_command(&text) {
            Some(_) => self.send_if_known(text, delivery),
            None => self.send_draft(text, delivery),
        }
    }

    fn send_draft(&mut self, text: String, delivery: Delivery) -> Outcome {
        if text.len() <= HISTORY_ENTRY_BYTES {
            self.memory.add_history(self.prompt.owner.as_deref().unwrap_or_default(), &text);
        }
        // A draft that was set aside to recall this prompt comes back.
        self.set_draft(&self.prompt.set_aside().cloned().unwrap_or_default());
        self.prompt.recall = None;
        if let Some((command, call)) = slash::own_command(&text) {
            let outcome =
                command.run_typed(self, text.split(' ').next().unwrap_or_default(), &call);
            // What follows the name may have been meant for the model.
            if outcome.is_err() && !call.args.is_empty() {
                self.put_back(text);
            }
            return outcome;
        }
        match self.script_command(&text) {
            Some(call) => self.script.slashed = Some((call, text)),
            None if delivery != Delivery::Queue => self.submit(text, delivery),
            None => {
                self.stray_answer(&text).map_or(Ok(()), |advice| Err(anyhow!(advice)))?;
                if shell_command(&text).or(question_in(&text)).is_none() {
                    self.recall_question();
                }
                self.submit(text, delivery);
            }
        }
        Ok(())
    }

    /// Sends a text to the model and leaves the draft, or else sends the draft.
    pub fn send_text(&mut self, text: Option<String>, host: &mut dyn Host) -> Outcome {
        match text {
            Some(text) if text.trim().is_empty() => bail!("there is nothing to send"),
            Some(text) => self.submit_to(None, text, Delivery::Queue),
            None => self.send()?,
        }
        self.run_slashed(host)
    }

    /// Sends a message or runs a slash command, and leaves the draft.
    pub fn send_as_typed(&mut self, text: String, host: &mut dyn Host) {
        let draft = self.text_of(self.prompt.buffer);
        self.attempt(|ui| ui.send_draft(text, Delivery::Queue).and_then(|()| ui.run_slashed(host)));
        self.put_back(draft);
    }

    pub fn focus_prompt(&mut self) {
        self.set_focus(Focus::Prompt);
        if self.editor.current() == self.prompt.buffer {
            self.resume_typing();
        }
    }

    pub(super) fn submit(&mut self, text: String, delivery: Delivery) {
        self.submit_to(self.addressed_side().cloned(), text, delivery);
    }

    fn submit_to(&mut self, side: Option<SessionId>, text: String, delivery: Delivery) {
        if side.is_some() {
            self.follow_transcript();
        } else if question_in(&text).is_none() {
            self.close_document();
            self.follow_transcript();
        }
        self.prompt.waiting.push_back(Waiting { text, delivery, side });
        self.send_waiting();
    }

    fn create_session(&mut self) {
        self.opening += 1;
        let (session, directory) = (SessionId::generate(), self.directory.clone());
        self.try_ask(
            SessionRequest::Create { session, directory },
            |ui, info: Result<SessionInfo, Failure>| {
                ui.opening -= 1;
                match info {
                    Ok(info) => ui.begin_session(info),
                    Err(failure) => {
                        ui.take_back_waiting();
                        ui.notify(Level::Error, failure.message);
                    }
                }
            },
        );
    }

    /// The session that has just begun takes over what was typed before it.
    fn begin_session(&mut self, info: SessionInfo) {
        if let Some(previous) = self.prompt.owner.replace(info.id.to_string()) {
            self.memory.hand_over(&previous, &info.id.0);
        }
        self.thread.info = Some(info);
    }

    fn draft_is_unsaved(&self) -> bool {
        self.prompt.saved != Some(self.draft_state())
    }

    fn draft_state(&self) -> (u64, usize) {
        let tick = self.editor.get(self.prompt.buffer).map_or(0, |buffer| buffer.tick());
        (tick, self.prompt.unacknowledged().count())
    }

    fn step_or_recall(&mut self, age: Age, count: Option<usize>) -> Outcome {
        if !self.has_row_beside_cursor(age == Age::Older) {
            return self.recall(age);
        }
        let step = match (self.editor.mode().map_mode().takes_text(), age) {
            (true, Age::Older) => "insert.row_up",
            (true, Age::Newer) => "insert.row_down",
            (false, Age::Older) => "motion.row_up",
            (false, Age::Newer) => "motion.row_down",
        };
        self.editor.run(step, count);
        Ok(())
    }

    fn recall(&mut self, age: Age) -> Outcome {
        let draft = self.text_of(self.prompt.buffer);
        let recall = self.prompt.recall.get_or_insert_with(|| {
            let mut entries = self.memory.history();
            entries.push(String::new());
            Recall { at: entries.len() - 1, entries }
        });
        let next = if age == Age::Older { recall.at.wrapping_sub(1) } else { recall.at + 1 };
        if let Some(text) = recall.entries.get(next).cloned() {
            // Edits to an entry last for as long as the walk does.
            recall.entries[recall.at] = draft;
            recall.at = next;
            self.set_draft(&text);
        }
        Ok(())
    }

    fn pick_from_history(&mut self) -> Outcome {
        let history = self.memory.history();
        ensure!(!history.is_empty(), "no prompt has been sent yet");
        let item = |text: String| {
            let words: Vec<_> = text.split_whitespace().take(200).collect();
            Item::new(&text, words.join(" ")).about(text.as_str(), 0)
        };
        let picker = Picker::new("Earlier prompts", |ui, item| {
            ui.set_focus(Focus::Prompt);
            ui.put_back(item.value);
            Ok(())
        });
        self.open_picker(
            picker.previewing().with_items(history.into_iter().rev().map(item).collect()),
        );
        Ok(())
    }
}

/// What follows a leading `!`. A Markdown image is no command.
fn shell_command(text: &str) -> Option<&str> {
    text.strip_prefix('!')
        .filter(|rest| !rest.starts_with('[') || rest.starts_with("[ "))
        .map(str::trim)
        .filter(|it| !it.is_empty())
}

/// The texts that are not empty, a blank line apart.
fn paragraphs<'t>(texts: impl IntoIterator<Item = &'t String>) -> String {
    let texts = texts.into_iter().map(String::as_str).filter(|text| !text.is_empty());
    texts.collect::<Vec<_>>().join("\n\n")
}
