//! Shows what the agent asks the user, and carries the answer back.
//!
//! Like an approval, a question never takes the keyboard, and is answered only once it was seen.

use std::collections::BTreeSet;
use std::rc::Rc;

use anyhow::Context;

use super::Ui;
use super::canvas::{Label, flow, gist, wrap};
use super::command::{Call, Command, Outcome};
use super::dialog::Dialog;
use super::picker::{Item, Picker};
use crate::protocol::{Failure, Level, Question, Response, SessionId, SessionRequest};
use crate::text::{Look, Token};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("question.answer", "Answer the agent's question", Ui::answer_question)
        .ex(&["answer"])
        .taking("TEXT")
        .slash(&["answer"]),
    Command::new("question.dismiss", "Dismiss the agent's question", |ui, _| {
        let asked = ui.seen_question()?;
        ui.respond(&asked, Response::Dismissed);
        Ok(())
    })
    .ex(&["dismiss"]),
];

const DOCUMENT: &str = "Question";

/// Values of the picker's items. Each holds a line break, so no typed answer is taken for one.
const CHOICE: &str = "\nchoice ";
const SEND: &str = "\nsend";
const DRAFT: &str = "\ndraft";
const OWN_WORDS: &str = "\nown words";

struct Asked {
    session: SessionId,
    question: Question,
}

impl Ui {
    /// The first waiting question in at most `height` rows, saying so if some of it is left out.
    pub(super) fn question_rows(&self, width: u16, height: usize) -> Vec<Label> {
        let asker = self.thread.asker();
        let Some(Question { text, choices, .. }) = asker.questions.first() else {
            return Vec::new();
        };
        let inner = width.saturating_sub(2);
        let text = format!("{}{}", asker.side_mark(), text.trim());
        let mut rows: Vec<_> = wrap(&text, Token::Approval, inner).take(height + 1).collect();
        let mut keys = Vec::new();
        // A picker lists the choices itself, and has its own keys.
        if self.overlays.open.is_none() {
            let choice = |(number, choice): (usize, &String)| {
                let rows = wrap(choice.trim(), Look::default(), inner.saturating_sub(2));
                let numbers =
                    [format!("{number} ")].into_iter().chain(["  ".to_owned()].into_iter().cycle());
                numbers
                    .zip(rows)
                    .map(|(number, row)| Label::new(number, Token::Muted).append(row))
                    .take(height + 1)
                    .collect::<Vec<_>>()
            };
            rows.extend((1..).zip(choices).flat_map(choice));
            let others = self.thread.requests() - 1;
            let others = if others > 0 { format!("+{others} more") } else { String::new() };
            let hints = [
                self.hint("question.answer", "answer"),
                self.hint("question.dismiss", "dismiss"),
                Label::new(others, Token::Warning),
            ];
            keys = flow(hints, inner);
        }
        let room = height.saturating_sub(keys.len()).max(1);
        let says_so = rows.len() > room && room > 2;
        rows.truncate(room - usize::from(says_so));
        rows.extend(says_so.then(|| self.more_row()));
        let mut rows = rows.into_iter().chain(keys);
        let first = rows.next().map(|row| Label::new("? ", Token::Approval).append(row));
        first.into_iter().chain(rows.map(Label::indented)).collect()
    }

    pub(super) fn view_question(&mut self) -> Outcome {
        let Question { text, choices, .. } = &self.seen_question()?.question;
        let choices = (1..).zip(choices).map(|(number, choice)| format!("\n{number} {choice}"));
        let text = format!("{text}\n{}", choices.collect::<String>());
        self.open_plain_document(DOCUMENT, text);
        Ok(())
    }

    fn seen_question(&self) -> anyhow::Result<Rc<Asked>> {
        let asker = self.thread.asker();
        let question = asker.questions.first().filter(|it| asker.seen == Some(it.part));
        let (session, question) = asker.id().zip(question).context("no question waits")?;
        Ok(Rc::new(Asked { session: session.clone(), question: question.clone() }))
    }

    /// The argument is the answer, and a count the number of a choice.
    fn answer_question(&mut self, call: &Call) -> Outcome {
        let asked = self.seen_question()?;
        let choices = &asked.question.choices;
        let answer = match call.count {
            _ if !call.args.is_empty() => &call.args,
            Some(number) => (choices.get(number.wrapping_sub(1)))
                .with_context(|| format!("there is no choice {number}"))?,
            None => return self.pick_answer(asked, BTreeSet::new(), None),
        };
        self.respond(&asked, Response::Answers(vec![answer.clone()]));
        Ok(())
    }

    /// Of several choices, `ticked` have been picked so far, and `last` was just changed.
    fn pick_answer(
        &mut self,
        asked: Rc<Asked>,
        ticked: BTreeSet<usize>,
        last: Option<usize>,
    ) -> Outcome {
        let Question { choices, multiple, .. } = &asked.question;
        let choice = |(at, choice): (usize, &String)| {
            let tick = match (multiple, ticked.contains(&at)) {
                (false, _) => "",
                (true, false) => "[ ] ",
                (true, true) => "[x] ",
            };
            let item =
                Item::new(format!("{CHOICE}{at}"), format!("{} {tick}{}", at + 1, gist(choice)));
            Item { current: last == Some(at), ..item }
        };
        let mut items: Vec<_> = choices.iter().enumerate().map(choice).collect();
        items.extend((!ticked.is_empty()).then(|| Item::new(SEND, "Send these")));
        let draft = gist(&self.text_of(self.prompt.buffer));
        items.extend((!draft.is_empty()).then(|| Item::new(DRAFT, "With the draft").detail(draft)));
        if items.is_empty() {
            self.ask_for_words(asked, ticked);
            return Ok(());
        }
        items.push(Item::new(OWN_WORDS, "In your own words"));
        let picker = Picker::new("Answer", move |ui, item| {
            ui.take_answer(Rc::clone(&asked), ticked.clone(), item.value)
        });
        let picker = picker.accepting_any_text().when_empty("This is sent as your answer.");
        self.open_picker(picker.with_items(items));
        Ok(())
    }

    fn take_answer(
        &mut self,
        asked: Rc<Asked>,
        mut ticked: BTreeSet<usize>,
        value: String,
    ) -> Outcome {
        if let Some(at) = value.strip_prefix(CHOICE).and_then(|at| at.parse().ok()) {
            if !ticked.remove(&at) {
                ticked.insert(at);
            }
            match asked.question.multiple {
                true => return self.pick_answer(asked, ticked, Some(at)),
                false => self.send_answer(&asked, &ticked, ""),
            }
            return Ok(());
        }
        match value.as_str() {
            SEND => self.send_answer(&asked, &ticked, ""),
            OWN_WORDS => self.ask_for_words(asked, ticked),
            DRAFT => {
                let draft = self.text_of(self.prompt.buffer);
                self.set_draft("");
                self.send_answer(&asked, &ticked, &draft);
            }
            words => self.send_answer(&asked, &ticked, words),
        }
        Ok(())
    }

    fn ask_for_words(&mut self, asked: Rc<Asked>, ticked: BTreeSet<usize>) {
        self.open_dialog(Dialog::new("Answer", "", move |ui, words| {
            if !words.is_empty() {
                ui.send_answer(&asked, &ticked, words);
            }
        }));
    }

    fn send_answer(&mut self, asked: &Asked, ticked: &BTreeSet<usize>, words: &str) {
        let choices = ticked.iter().filter_map(|at| asked.question.choices.get(*at).cloned());
        let words = (!words.is_empty()).then(|| words.to_owned());
        self.respond(asked, Response::Answers(choices.chain(words).collect()));
    }

    /// An answer that comes too late is left in the prompt.
    fn respond(&mut self, Asked { session, question }: &Asked, response: Response) {
        self.close_overlay();
        if self.is_reading(DOCUMENT) {
            self.close_document();
        }
        let (session, part) = (session.clone(), question.part);
        if let Some(thread) = self.thread_of(&session) {
            thread.withdraw(part);
        }
        let said =
            if let Response::Answers(all) = &response { all.join("\n") } else { String::new() };
        self.try_ask(SessionRequest::Respond { session, part, response }, |ui, done| {
            if let Err::<(), Failure>(failure) = done {
                ui.put_back(said);
                ui.notify(Level::Error, failure.message);
            }
        });
    }
}
