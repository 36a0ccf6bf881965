//! Messages that wait for the running turn, and the ways to send one sooner.
//!
//! A command works on the message whose number is its count or argument, or else on the last.

use anyhow::{Context, ensure};

use super::Ui;
use super::canvas::{Label, flow, gist};
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{Delivery, Input, InputId, Part, SessionId, SessionRequest};
use crate::text::Token;

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("prompt.steer", "Send into the running turn, at its next step", |ui, call| ui.hurry(call, Delivery::Steer))
        .ex(&["steer"]).taking("MESSAGE").slash(&["steer"]),
    Command::new("prompt.now", "Interrupt the turn and send", |ui, call| ui.hurry(call, Delivery::Now))
        .ex(&["now"]).taking("MESSAGE").slash(&["now"]),
    Command::new("queue.pick", "List the queued messages", |ui, _| ui.pick_queued())
        .ex(&["queue"]).slash(&["queue"]),
    Command::new("queue.edit", "Take a queued message back to the prompt", |ui, call| ui.on_queued(call, Ui::take_back)).taking("NUMBER"),
    Command::new("queue.amend", "Edit a queued line where it stands", |ui, call| ui.on_queued(call, Ui::amend)).taking("NUMBER"),
    Command::new("queue.drop", "Drop a queued message", |ui, call| ui.on_queued(call, Ui::drop_queued)).taking("NUMBER"),
    Command::new("queue.steer", "Steer with a queued message, or no longer", |ui, call| ui.on_queued(call, Ui::toggle_steering)).taking("NUMBER"),
    Command::new("queue.now", "Interrupt the turn with a queued message", |ui, call| ui.on_queued(call, Ui::send_now)).taking("NUMBER"),
];

#[derive(Clone)]
struct Queued {
    session: SessionId,
    id: InputId,
    input: Input,
}

type Action = fn(&mut Ui, Queued) -> Outcome;

impl Ui {
    /// Starts what an interrupted or failed turn left in the queue.
    pub(super) fn run_queue(&mut self) -> Outcome {
        if let Some(session) =
            self.addressee().id().cloned().filter(|_| !self.addressee().queue.is_empty())
        {
            self.tell(SessionRequest::RunQueue { session, mode: self.effective_mode() });
        }
        Ok(())
    }

    /// The last `height` messages, and what can be done about them.
    pub(super) fn queue_rows(&self, width: u16, height: usize) -> Vec<Label> {
        let queue = &self.addressee().queue;
        let Some((_, last)) = queue.last() else {
            return Vec::new();
        };
        let row = |(number, (_, input)): (usize, &(_, Input))| {
            let number = if queue.len() > 1 { format!("{number} ") } else { String::new() };
            let mark = Label::new(format!("{number}↳ "), Token::Accent);
            let state = Label::new(state(input), Token::Accent);
            mark.append(Label::join([state, Label::new(gist(&input.text()), Token::Muted)], ": "))
        };
        let mut rows: Vec<_> =
            (1..).zip(queue).skip(queue.len().saturating_sub(height)).map(row).collect();
        let change = match queue.len() {
            1 => self.hint("queue.edit", "edit"),
            _ => self.hint("queue.pick", "list"),
        };
        let hints = match self.status() {
            // They would only compete with the request's keys.
            _ if self.thread.asker().is_asking() => return rows,
            None => [Label::new("held", Token::Warning), self.hint("prompt.send", "send"), change],
            Some(_) if last.delivery != Delivery::Queue || height < 2 => return rows,
            Some(_) => [self.hint("prompt.steer", "steer"), self.hint("prompt.now", "now"), change],
        };
        rows.extend(flow(hints, width.saturating_sub(2)).into_iter().take(1).map(Label::indented));
        rows
    }

    /// Sends the argument, or else the draft, or else the last queued message.
    fn hurry(&mut self, call: &Call, delivery: Delivery) -> Outcome {
        if !call.args.is_empty() {
            self.submit(call.args.clone(), delivery);
        } else if !self.text_of(self.prompt.buffer).trim().is_empty() {
            self.send_as(delivery)?;
        } else {
            let queued = self.queued(None).context("there is nothing to send")?;
            self.deliver(queued, delivery)?;
        }
        Ok(())
    }

    /// By its number from 1, or else the last.
    fn queued(&self, number: Option<usize>) -> Option<Queued> {
        let queue = &self.addressee().queue;
        let (id, input) = queue.get(number.unwrap_or(queue.len()).checked_sub(1)?)?.clone();
        Some(Queued { session: self.addressee().id()?.clone(), id, input })
    }

    fn on_queued(&mut self, call: &Call, action: Action) -> Outcome {
        let count = self.addressee().queue.len();
        ensure!(count > 0, "nothing is queued");
        let queued = self.queued(call.number());
        action(self, queued.with_context(|| format!("the queued messages are 1 to {count}"))?)
    }

    fn pick_queued(&mut self) -> Outcome {
        let all: Vec<_> = (1..).map_while(|number| self.queued(Some(number))).collect();
        ensure!(!all.is_empty(), "nothing is queued");
        let item = |(number, Queued { input, .. }): (usize, &Queued)| {
            let text = input.text();
            let item = Item::new(number.to_string(), format!("{number} {}", gist(&text)));
            item.detail(state(input)).about(text, 0)
        };
        let items = (1..).zip(&all).map(item).collect();
        // The queue may move on meanwhile, so a number stands for what was listed under it.
        let with = |action: Action| {
            let all = all.clone();
            move |ui: &mut Ui, item: Item| {
                ui.close_overlay();
                action(ui, all[item.value.parse::<usize>()? - 1].clone())
            }
        };
        let picker =
            Picker::new("Queue", with(Ui::pick_for_queued)).on_delete(with(Ui::drop_queued));
        self.open_picker(picker.previewing().with_items(items));
        Ok(())
    }

    fn pick_for_queued(&mut self, queued: Queued) -> Outcome {
        let text = queued.input.text();
        let steer = match queued.input.delivery {
            Delivery::Steer => "Let it wait for the turn's end",
            _ => "Steer with it",
        };
        let mut actions: Vec<(&str, Action)> = vec![
            (steer, Ui::toggle_steering),
            ("Send it now", Ui::send_now),
            ("Take it back to the prompt", Ui::take_back),
            ("Drop it", Ui::drop_queued),
        ];
        if !text.contains('\n') {
            actions.insert(0, ("Edit it", Ui::amend));
        }
        let items = actions.iter().map(|(label, _)| Item::new(*label, *label)).collect();
        let picker = Picker::new(format!("“{}”", gist(&text)), move |ui, item| {
            let chosen = actions.iter().find(|(label, _)| *label == item.value);
            chosen.map_or(Ok(()), |(_, action)| action(ui, queued.clone()))
        });
        self.open_picker(picker.with_items(items));
        Ok(())
    }

    fn take_back(&mut self, Queued { session, id, input }: Queued) -> Outcome {
        // Not `wait_for`, whose sequel an interrupt drops: the text would be in neither place.
        self.input.pause();
        self.try_ask(SessionRequest::Unqueue { session, input: id }, move |ui, done| {
            ui.input.resume();
            ui.attempt(|ui| Ok(done.map(|()| ui.put_back(input.text()))?));
        });
        Ok(())
    }

    fn drop_queued(&mut self, Queued { session, id, .. }: Queued) -> Outcome {
        self.wait_until_done(SessionRequest::Unqueue { session, input: id })
    }

    fn amend(&mut self, queued: Queued) -> Outcome {
        let text = queued.input.text();
        ensure!(!text.contains('\n'), "it has several lines; take it back to the prompt instead");
        self.edit_line("Queued message", "It keeps its place.", &text, move |ui, text| {
            ui.replace_queued(queued.clone(), text.to_owned())
        });
        Ok(())
    }

    fn replace_queued(&mut self, queued: Queued, text: String) -> Outcome {
        if text.is_empty() {
            return self.drop_queued(queued);
        }
        let Queued { session, id, input } = queued;
        // The engine attaches anew what the text mentions.
        let input = Input { parts: vec![Part::text(&text)], ..input };
        self.wait_for(SessionRequest::Requeue { session, id, input }, |ui, done| {
            Ok(done.inspect_err(|_| ui.put_back(text))?)
        })
    }

    fn toggle_steering(&mut self, queued: Queued) -> Outcome {
        let steers = queued.input.delivery == Delivery::Steer && self.status().is_some();
        self.deliver(queued, if steers { Delivery::Queue } else { Delivery::Steer })
    }

    fn send_now(&mut self, queued: Queued) -> Outcome {
        self.deliver(queued, Delivery::Now)
    }

    fn deliver(&mut self, Queued { session, id, .. }: Queued, delivery: Delivery) -> Outcome {
        let mode = self.effective_mode();
        self.wait_until_done(SessionRequest::Deliver { session, id, delivery, mode })
    }
}

fn state(input: &Input) -> &'static str {
    match input.delivery {
        Delivery::Queue => "",
        Delivery::Steer => "next step",
        Delivery::Now => "now",
    }
}
