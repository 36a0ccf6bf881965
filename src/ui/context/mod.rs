//! `:context`: what the next request will hold, as a buffer. Deleting a line drops its item, and
//! nothing changes until the buffer is written.

mod sheet;

use anyhow::{Context, ensure};
use sheet::{Entry, Sheet};

use super::Ui;
use super::canvas::Label;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use super::place::Place;
use super::text_view::{Colors, Decor};
use crate::protocol::{
    ContextBill, ContextEdit, ContextListing, ContextRequest, Failure, Level, Part, PartId, Seq,
    SessionId, Treatment, TurnSettings,
};
use crate::text::figures::{count, counted, dollars};
use crate::text::{Pos, Token};
use crate::transcript::Position;
use crate::vim::{BufferId, BufferKind, Editor};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("context.open", "Edit what the next request holds", |ui, call| ui.open_context(call.bang)).ex(&["context"]).slash(&["context"]),
    Command::operator("context.pin", "Pin items of the context, or unpin them", Ui::pin).ex(&["pin"]).ranged(),
    Command::operator("context.summarise", "Summarise items of the context", Ui::summarise).ex(&["summarise", "summarize"]).ranged(),
    Command::operator("context.restore", "Restore items of the context", Ui::restore).ex(&["restore"]).ranged(),
    Command::new("context.go", "Read this item of the context", Ui::go_to_item),
];

pub(super) const DECOR: Decor = Decor { colors: Colors::Table, ..Decor::PLAIN };
const CLOSED: &str = "that works in :context";

pub(super) struct ContextBuffer {
    pub buffer: BufferId,
    sheet: Sheet,
    /// The session's last record when the listing was last asked for.
    asked: Seq,
    /// The title, and the buffer's tick when it was worked out.
    title: Option<(u64, Label)>,
}

impl ContextBuffer {
    pub fn title(&mut self, editor: &Editor) -> Label {
        let tick = editor.get(self.buffer).map_or(0, |buffer| buffer.tick());
        self.title.take_if(|(known, _)| *known != tick);
        let title = self.title.take().map_or_else(|| self.totals(editor), |(_, title)| title);
        self.title.insert((tick, title)).1.clone()
    }

    fn totals(&self, editor: &Editor) -> Label {
        match self.edits(editor) {
            Ok(edits) if edits.is_empty() => {
                let total = count(self.sheet.listing.bill(&[]).before);
                Label::new(format!("  {total} tokens"), Token::Muted)
            }
            Ok(edits) => {
                let change = change(self.sheet.listing.bill(&edits));
                Label::new(format!("  {change} [+]"), Token::Warning)
            }
            Err(error) => Label::new(format!("  {error}"), Token::Error),
        }
    }

    fn edits(&self, editor: &Editor) -> anyhow::Result<Vec<ContextEdit>> {
        self.sheet.edits(editor.get(self.buffer).context(CLOSED)?.text())
    }

    /// Edits that are not written yet are carried over as one undo step, and so are those that
    /// have just been. A text that cannot be read is left for the user to mend.
    fn relist(&mut self, listing: ContextListing, editor: &mut Editor) {
        if let Some(edits) = self.edits(editor).ok().filter(|_| listing != self.sheet.listing) {
            let before = self.sheet.treatments();
            self.sheet = Sheet::new(listing);
            self.fill(&before, &edits, editor);
        }
    }

    fn fill(&mut self, before: &[ContextEdit], after: &[ContextEdit], editor: &mut Editor) {
        let cursor = editor.get(self.buffer).map(|buffer| buffer.cursor()).unwrap_or_default();
        let (before, after) = (self.sheet.lines(before), self.sheet.lines(after));
        editor.splice_lines(self.buffer, 0..usize::MAX, &before);
        editor.clear_history(self.buffer);
        if after != before {
            editor.splice_lines(self.buffer, 0..usize::MAX, &after);
        }
        editor.set_cursor(self.buffer, cursor);
        self.title = None;
    }
}

impl Ui {
    /// Lists the context anew, if it is on screen and the session has moved on and come to rest.
    pub(super) fn relist_context_when_due(&mut self) {
        let (seq, windows) = (self.thread.seq, &self.thread.windows);
        let is_idle = self.session().is_some_and(|it| self.activity.of(it).is_none());
        let is_due = |it: &&mut ContextBuffer| {
            is_idle && it.asked != seq && windows.showing(it.buffer).is_some()
        };
        let Some(context) = self.thread.context.as_mut().filter(is_due) else { return };
        context.asked = seq;
        if let Ok((session, settings)) = self.next_request() {
            let request = ContextRequest::List { session: session.clone(), settings };
            self.ask(request, move |ui, listing| ui.take_listing(&session, listing));
        }
    }

    /// Shows what the edits will cost, unless forced, and applies them. Then does `then`.
    pub(super) fn write_context(&mut self, force: bool, then: fn(&mut Ui) -> Outcome) -> Outcome {
        self.with_listing(move |ui| {
            let context = ui.thread.context.as_ref().context(CLOSED)?;
            let (edits, listing) = (context.edits(&ui.editor)?, &context.sheet.listing);
            if edits.is_empty() {
                return then(ui);
            }
            if force {
                return ui.apply_edits(edits, then);
            }
            let bill = listing.bill(&edits);
            let title = format!("{}: {}", counted(edits.len(), "edit"), change(bill));
            let price = listing.miss_price.map(|price| dollars(price * bill.uncached as f64));
            let price = price.map(|price| format!(", {price}")).unwrap_or_default();
            let apply = match bill.uncached {
                0 => "Apply: no cache is lost".to_owned(),
                lost => format!("Apply: {} tokens uncached{price}", count(lost)),
            };
            let choices = vec![Item::new("apply", apply), Item::new("back", "Go on editing")];
            let picker = Picker::new(title, move |ui, item| match &*item.value {
                "apply" => ui.apply_edits(edits.clone(), then),
                _ => Ok(()),
            });
            ui.open_picker(picker.with_items(choices));
            Ok(())
        })
    }

    /// `afresh` drops the edits that are not written.
    pub(super) fn open_context(&mut self, afresh: bool) -> Outcome {
        self.begun()?;
        if afresh {
            self.revert_context();
        }
        self.with_listing(|ui| {
            ui.enter_buffer(ui.thread.context.as_ref().context(CLOSED)?.buffer);
            Ok(())
        })
    }

    pub(super) fn revert_context(&mut self) {
        self.thread.context.iter_mut().for_each(|it| it.fill(&[], &[], &mut self.editor));
    }

    pub(super) fn context_hint(&self) -> Label {
        let verbs = ["pin", "summarise", "restore"];
        let hints = verbs.map(|verb| self.hint(&format!("context.{verb}"), verb));
        Label::join(hints.into_iter().chain([Label::hint(":w".into(), "apply")]), "  ")
    }

    fn next_request(&self) -> anyhow::Result<(SessionId, TurnSettings)> {
        let session = self.session().cloned().context(CLOSED)?;
        let model = self.models.chosen.clone().context("pick a model first")?;
        Ok((session, self.turn_settings(model)))
    }

    fn with_listing(&mut self, then: impl FnOnce(&mut Ui) -> Outcome + 'static) -> Outcome {
        let (session, settings) = self.next_request()?;
        let request = ContextRequest::List { session: session.clone(), settings };
        self.wait_for(request, move |ui, listing| {
            ui.take_listing(&session, listing?);
            then(ui)
        })
    }

    fn take_listing(&mut self, session: &SessionId, listing: ContextListing) {
        if self.session() != Some(session) {
            return;
        }
        let (thread, editor) = (&mut self.thread, &mut self.editor);
        if let Some(context) = &mut thread.context {
            return context.relist(listing, editor);
        }
        let (buffer, first) = (editor.add_buffer(BufferKind::Editable), listing.fixed.len());
        let sheet = Sheet::new(listing);
        let context = ContextBuffer { buffer, sheet, asked: thread.seq, title: None };
        thread.context.insert(context).fill(&[], &[], editor);
        editor.set_cursor(buffer, Pos::new(first, 0));
    }

    fn apply_edits(&mut self, edits: Vec<ContextEdit>, then: fn(&mut Ui) -> Outcome) -> Outcome {
        let ((session, settings), applied) = (self.next_request()?, counted(edits.len(), "edit"));
        let request = ContextRequest::Edit { session, settings, edits };
        self.wait_for(request, move |ui, done: Result<(), Failure>| {
            done?;
            ui.report_done(format!("Applied {applied} to the context."));
            ui.with_listing(then)
        })
    }

    /// The items on the lines that an operator was given, or else on the cursor's.
    fn items_in(&self, call: &Call) -> anyhow::Result<Vec<(PartId, Treatment)>> {
        let context = self.thread.context.as_ref().filter(|it| it.buffer == self.editor.current());
        let (sheet, buffer) = (&context.context(CLOSED)?.sheet, self.editor.buffer());
        let line = buffer.cursor().line;
        let lines = call.region.as_ref().map_or(line..line + 1, |region| region.lines());
        let entries = sheet.read(buffer.text())?.into_iter().filter(|(at, _)| lines.contains(at));
        let items: Vec<_> = entries.map(|(_, it)| (sheet.part(it), it.treatment.clone())).collect();
        ensure!(!items.is_empty(), "that is in every request, and cannot be edited");
        Ok(items)
    }

    /// Writes the lines of some items anew, as one undo step. `treat` gets each one's place among them.
    fn treat(&mut self, parts: &[PartId], treat: impl Fn(usize) -> Treatment) -> Outcome {
        let ContextBuffer { buffer, sheet, .. } = self.thread.context.as_mut().context(CLOSED)?;
        let entries = sheet.read(self.editor.get(*buffer).context(CLOSED)?.text())?;
        let changed = entries.into_iter().rev().filter_map(|(at, entry)| {
            let place = parts.iter().position(|part| *part == sheet.part(entry))?;
            Some((at, Entry { index: entry.index, treatment: treat(place) }))
        });
        let changed: Vec<_> = changed.collect();
        let lines: Vec<_> = changed.into_iter().map(|(at, it)| (at, sheet.line(it))).collect();
        let splices = lines.iter().map(|(at, it)| (*at..at + 1, Vec::from_iter(it.as_deref())));
        self.editor.splice_all(*buffer, splices.collect());
        if let Some((first, _)) = lines.last() {
            self.editor.set_cursor(*buffer, Pos::new(*first, 0));
        }
        Ok(())
    }

    fn pin(&mut self, call: &Call) -> Outcome {
        let (parts, now): (Vec<_>, Vec<_>) = self.items_in(call)?.into_iter().unzip();
        let unpins = now.iter().all(|it| *it == Treatment::Pinned);
        self.treat(&parts, |_| if unpins { Treatment::Kept } else { Treatment::Pinned })
    }

    fn restore(&mut self, call: &Call) -> Outcome {
        let parts: Vec<_> = self.items_in(call)?.into_iter().map(|(part, _)| part).collect();
        self.treat(&parts, |_| Treatment::Kept)
    }

    /// The summary stands in for the first of the items, and the others are dropped.
    fn summarise(&mut self, call: &Call) -> Outcome {
        let sent = self.items_in(call)?.into_iter().filter(|(_, it)| *it != Treatment::Dropped);
        let parts: Vec<_> = sent.map(|(part, _)| part).collect();
        ensure!(!parts.is_empty(), "that is dropped already");
        let (session, settings) = self.next_request()?;
        let key = self.key_for("app.interrupt").map(|key| format!(" {key} gives up."));
        let items = counted(parts.len(), "item");
        self.notify(Level::Info, format!("Summarising {items}…{}", key.unwrap_or_default()));
        let request = ContextRequest::Summarise { session, settings, parts: parts.clone() };
        self.wait_for(request, move |ui, summary: Result<Treatment, Failure>| {
            ui.notices.dismiss(true);
            let summary = summary?;
            ui.treat(&parts, |place| if place == 0 { summary.clone() } else { Treatment::Dropped })
        })
    }

    fn go_to_item(&mut self, call: &Call) -> Outcome {
        let (part, treatment) = self.items_in(call)?.swap_remove(0);
        if let Treatment::Summarised { text, .. } = treatment {
            self.open_document("Summary", Part::text(text));
            return Ok(());
        }
        ensure!(part.message.0 > 0, "that is the summary from the last compaction");
        let (session, at) = (self.begun()?, Some(Position::start_of(part.message)));
        self.go_to(Place::Session { session, at, word: None }, None, |_| {})
    }
}

fn change(ContextBill { before, after, .. }: ContextBill) -> String {
    format!("{} → {} tokens", count(before), count(after))
}
