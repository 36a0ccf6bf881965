//! Asking aside, and what can be done with the answer.

use anyhow::{Context, ensure};

use super::NO_ROOM;
use crate::protocol::{Delivery, Failure, Level, Message, Role, SessionId, SessionRequest};
use crate::text::{display, fenced, quoted};
use crate::ui::canvas::gist;
use crate::ui::command::{Call, Command, Outcome};
use crate::ui::dialog::Dialog;
use crate::ui::picker::{Item, Picker};
use crate::ui::thread::Thread;
use crate::ui::{Focus, Ui};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command::new("side.ask", "Ask aside, while the agent goes on", Ui::ask_aside).ex(&["btw"]).taking("QUESTION").ranged().slash(&["btw"]),
    Command::operator("operator.btw", "Ask aside about some text", Ui::ask_aside),
    Command::new("side.reply", "Follow up in the side panel, or go back", |ui, _| ui.reply_aside()),
    Command::new("side.toggle", "Show or hide the side panel", |ui, _| ui.toggle_panel()),
    Command::new("side.pick", "Pick a side conversation", |ui, _| ui.pick_side()).ex(&["sides"]),
    Command::new("side.quote", "Quote the side answer into the prompt", |ui, _| ui.quote_answer()),
    Command::new("side.promote", "Make the side conversation a session", |ui, _| ui.promote()).ex(&["promote"]).slash(&["promote"]),
    Command::new("side.discard", "Delete the side conversation", |ui, _| ui.discard(ui.current_side()?)).ex(&["discard"]).slash(&["discard"]),
];

const PREFIX: &str = "/btw";
const NONE: &str = "there is no side conversation; /btw QUESTION starts one";
/// Of a text that is asked about, this much names it.
const NAME_CELLS: usize = 40;

/// What follows `/btw`, on however many lines.
pub fn question_in(text: &str) -> Option<&str> {
    text.strip_prefix(PREFIX).filter(|rest| rest.starts_with(char::is_whitespace)).map(str::trim)
}

impl Ui {
    fn ask_aside(&mut self, call: &Call) -> Outcome {
        if call.region.is_none() && call.args.is_empty() {
            let help = "The answer opens in a panel, and the conversation never hears of it.";
            self.open_dialog(Dialog::new("Ask aside", help, |ui, question| {
                if !question.is_empty() {
                    ui.close_overlay();
                    ui.submit(format!("{PREFIX} {question}"), Delivery::Queue);
                }
            }));
            return Ok(());
        }
        let question = if call.region.is_some() { self.about(call)? } else { call.args.clone() };
        self.submit(format!("{PREFIX} {question}"), Delivery::Queue);
        Ok(())
    }

    /// Text that the user did not write goes as code, where an `@` attaches nothing.
    fn about(&self, call: &Call) -> anyhow::Result<String> {
        let (text, cited) = self.excerpt(call).context("there is no text to ask about")?;
        let name = display::truncate(&gist(&text).replace('`', ""), NAME_CELLS);
        Ok(match (call.args.as_str(), cited) {
            ("", _) if self.editor.current() == self.prompt.buffer => text,
            ("", Some(cited)) => format!("Explain {cited}"),
            ("", None) if name == text.trim() => format!("Explain `{name}`"),
            ("", None) => format!("Explain `{name}`\n\n{}", fenced(&text, "")),
            (asked, cited) => format!("{asked}\n\n{}", cited.unwrap_or_else(|| fenced(&text, ""))),
        })
    }

    /// The one in the panel, or else the one that was there last.
    fn current_thread(&self) -> anyhow::Result<&Thread> {
        self.thread.shown_side().or(self.thread.sides.all.last()).context(NONE)
    }

    fn current_side(&self) -> anyhow::Result<SessionId> {
        self.current_thread()?.id().cloned().context(NONE)
    }

    fn open_panel(&mut self, side: &SessionId) -> Outcome {
        ensure!(self.thread.show_side(side, self.screen.width), NO_ROOM);
        self.refocus();
        Ok(())
    }

    fn reply_aside(&mut self) -> Outcome {
        if self.addressed_side().is_some() {
            self.leave_side();
            return Ok(());
        }
        let (side, buffer) = (self.current_side()?, self.current_thread()?.reader.buffer);
        self.open_panel(&side)?;
        self.enter_buffer(buffer);
        self.address(Some(side));
        self.set_focus(Focus::Prompt);
        self.resume_typing();
        Ok(())
    }

    fn toggle_panel(&mut self) -> Outcome {
        let Some(buffer) = self.thread.shown_side().map(|side| side.reader.buffer) else {
            return self.open_panel(&self.current_side()?);
        };
        if self.side_in_hand().is_some() {
            self.leave_side();
        }
        self.thread.windows.close_all(buffer, self.thread.reader.buffer);
        Ok(())
    }

    fn pick_side(&mut self) -> Outcome {
        let current = self.current_side()?;
        let item = |side: &Thread| {
            let info = side.info.as_ref()?;
            let item = Item::new(&info.id.0, &info.title).detail(self.state_of(info).0);
            Some(Item { current: info.id == current, ..item.about(answer(side), 0) })
        };
        let items = self.thread.sides.all.iter().rev().filter_map(item).collect();
        let show = |ui: &mut Ui, item: Item| ui.open_panel(&SessionId(item.value));
        let picker = Picker::new("Side conversations", show).on_delete(|ui, item| {
            ui.close_overlay();
            ui.discard(SessionId(item.value))?;
            if ui.thread.sides.all.is_empty() { Ok(()) } else { ui.pick_side() }
        });
        self.open_picker(picker.previewing().with_items(items));
        Ok(())
    }

    fn quote_answer(&mut self) -> Outcome {
        let answer = answer(self.current_thread()?);
        ensure!(!answer.is_empty(), "the side conversation has no answer yet");
        self.leave_side();
        self.resume_typing();
        self.append_paragraph(&quoted(&answer));
        Ok(())
    }

    /// One that has lost its parent is opened as a tab, and can be promoted from there.
    fn promote(&mut self) -> Outcome {
        let own = self.thread.info.as_ref().filter(|info| info.is_side());
        let session = own.map_or_else(|| self.current_side(), |info| Ok(info.id.clone()))?;
        self.ensure_settled()?;
        let request = SessionRequest::Promote { session: session.clone() };
        self.wait_for(request, move |ui, done: Result<(), Failure>| {
            done?;
            ui.drop_side(&session);
            // It has only the messages that were its own.
            ui.close_tab_of(&session)?;
            ui.in_session(session, |_| Ok(()))
        })
    }

    fn discard(&mut self, session: SessionId) -> Outcome {
        self.drop_side(&session);
        self.try_ask(SessionRequest::Discard { session }, |ui, done: Result<(), Failure>| {
            if let Err(Failure { message, .. }) = done {
                let text = "The side conversation was not deleted, and is among the sessions";
                ui.notify(Level::Error, format!("{text}: {message}"));
            }
        });
        Ok(())
    }
}

/// The last thing that its model said.
fn answer(side: &Thread) -> String {
    let messages = side.reader.transcript.messages().iter().rev();
    let replies = messages.filter(|it| matches!(it.role, Role::Assistant { .. }));
    let said = replies.map(Message::text).find(|text| !text.trim().is_empty());
    said.unwrap_or_default().trim().to_owned()
}
