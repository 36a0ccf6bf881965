//! Undo and redo of whole turns, and what is shown of them until the next send.

use std::time::Duration;

use anyhow::{Context, bail, ensure};

use super::canvas::{Label, flow, wrap};
use super::command::{Call, Command, Outcome};
use super::window::Content;
use super::{Focus, Ui};
use crate::protocol::{
    Change, Direction, Extent, Failure, Fate, Level, Move, SessionId, StagedFile, StagedTurn,
    Staging, UndoRequest,
};
use crate::text::figures::counted;
use crate::text::{Look, Token, display};

#[rustfmt::skip]
pub(super) const COMMANDS: &[Command] = &[
    Command::new("turn.undo", "Undo a turn and its file changes", |ui, call| ui.step(call, Move::Back, Extent::Both)).taking(HOW).slash(&["undo"]),
    Command::new("turn.redo", "Redo a turn and its file changes", |ui, call| ui.step(call, Move::Forward, Extent::Both)).taking(HOW).slash(&["redo"]),
    Command::new("turn.undo_files", "Undo a turn's file changes only", |ui, call| ui.step(call, Move::Back, Extent::Files)),
    Command::new("turn.redo_files", "Redo a turn's file changes only", |ui, call| ui.step(call, Move::Forward, Extent::Files)),
    Command::new("turn.undo_conversation", "Undo a turn, keeping the files", |ui, call| ui.step(call, Move::Back, Extent::Conversation)),
    Command::new("turn.redo_conversation", "Redo a turn, keeping the files", |ui, call| ui.step(call, Move::Forward, Extent::Conversation)),
    Command::new("turn.earlier", "Go to an older turn, on any branch", |ui, call| ui.by_time(call, Move::Older, Move::Earlier)).taking("TIME"),
    Command::new("turn.later", "Go to a newer turn, on any branch", |ui, call| ui.by_time(call, Move::Newer, Move::Later)).taking("TIME"),
    Command::new("turn.staged", "List all that is undone", |ui, _| ui.list_staged()).ex(&["staged"]),
];

const HOW: &str = "files|conversation";
const TITLE: &str = "Staged";

/// What a session has undone and redone since its last send.
#[derive(Default)]
pub(super) struct Stage {
    staging: Staging,
    /// It has to be asked for.
    is_due: bool,
    /// Counts what makes a reply old news.
    changes: u64,
}

impl Stage {
    pub fn doubt(&mut self) {
        (self.is_due, self.changes) = (true, self.changes + 1);
    }

    pub fn follow(&mut self, change: &Change) {
        match change {
            Change::TurnStarted { .. } | Change::ShellStarted { .. } => {
                self.set(Staging::default())
            }
            Change::HeadMoved { .. } | Change::HostNoted { .. } | Change::Cleared { .. } => {
                self.doubt()
            }
            _ => {}
        }
    }

    fn set(&mut self, staging: Staging) {
        *self = Self { staging, is_due: false, changes: self.changes + 1 };
    }
}

/// The command that stands in for one of Vim's, where that has no text to work on.
pub(super) fn stand_in(name: &str, args: &str) -> Option<&'static str> {
    Some(match name {
        "undo" if args.starts_with(|c: char| c.is_ascii_digit()) => "turn.go",
        "undo" => "turn.undo",
        "redo" => "turn.redo",
        "earlier" => "turn.earlier",
        "later" => "turn.later",
        _ => return None,
    })
}

/// Splits an argument into how far to go, and what is to move.
pub(super) fn parse(args: &str, extent: Extent) -> anyhow::Result<(Option<&str>, Extent)> {
    let mut words = args.split_whitespace().peekable();
    let amount = words.next_if(|word| word.starts_with(|c: char| c.is_ascii_digit()));
    let extent = words.next().map_or(Ok(extent), str::parse).map_err(anyhow::Error::msg)?;
    match words.next() {
        Some(word) => bail!("unexpected `{word}` after the command"),
        None => Ok((amount, extent)),
    }
}

fn count(amount: Option<&str>, call: &Call) -> anyhow::Result<u32> {
    let Some(amount) = amount else { return Ok(call.times().try_into().unwrap_or(u32::MAX)) };
    let count = amount.parse().ok().filter(|count| *count > 0);
    count.with_context(|| format!("`{amount}` is no number of turns"))
}

/// As Vim writes it: `10s`, `10m`, `10h` or `10d`.
fn time(amount: &str) -> Option<Duration> {
    let units = [('s', 1), ('m', 60), ('h', 3_600), ('d', 86_400)];
    units.into_iter().find_map(|(unit, seconds)| {
        Some(Duration::from_secs(
            u64::from(amount.strip_suffix(unit)?.parse::<u32>().ok()?) * seconds,
        ))
    })
}

impl Ui {
    /// In a file or a document, `:earlier 10m` is not meant for the conversation.
    pub(super) fn ensure_in_conversation(&self, name: &str) -> Outcome {
        match self.active_content() {
            _ if self.focus == Focus::Prompt => Ok(()),
            Content::Transcript => Ok(()),
            Content::File => bail!("in a file, :{name} takes only a number"),
            _ => bail!("this text has no history; :{name} moves turns from the transcript"),
        }
    }

    pub(super) fn travel(&mut self, to: Move, extent: Extent) -> Outcome {
        self.travel_then(to, extent, |ui| {
            if ui.thread.stage.staging == Staging::default() {
                ui.report_done("Back at the latest turn.".into());
            }
        })
    }

    pub(super) fn travel_then(
        &mut self,
        to: Move,
        extent: Extent,
        then: impl FnOnce(&mut Self) + 'static,
    ) -> Outcome {
        let session = self.begun()?;
        let request = UndoRequest::Move { session: session.clone(), to, extent };
        self.wait_for(request, move |ui, staging: Result<Staging, Failure>| {
            let Some(thread) = ui.thread_of(&session) else { return Ok(()) };
            // A move that fails may have been cut off.
            thread.stage.doubt();
            thread.stage.set(staging?);
            if ui.thread.windows.showing(ui.thread.reader.buffer).is_some() {
                ui.follow_transcript();
            }
            then(ui);
            Ok(())
        })
    }

    pub(super) fn fetch_staging_when_due(&mut self) {
        let is_due = std::mem::take(&mut self.thread.stage.is_due);
        let Some(session) = self.thread.id().filter(|_| is_due).cloned() else { return };
        let asked = self.thread.stage.changes;
        self.try_ask(UndoRequest::Staging { session: session.clone() }, move |ui, staging| {
            ui.take_staging(&session, asked, staging);
        });
    }

    /// In at most `height` rows: a summary, then the files that most need a look.
    pub(super) fn stage_rows(&self, width: u16, height: usize) -> Vec<Label> {
        let Staging { turns, files, cut_off } = &self.thread.stage.staging;
        if let Some(way) = cut_off {
            let text = format!(
                "The last {way} was cut off. /{way} completes it, and /{} rolls it back.",
                way.opposite()
            );
            return wrap(&text, Token::Warning, width).take(height).collect();
        }
        if turns.is_empty() && files.is_empty() {
            return Vec::new();
        }
        let (back, meaning) = match turns.first().map(|it| (it.direction, it.extent)) {
            Some((Direction::Undo, Extent::Files)) => ("turn.redo_files", "redo"),
            Some((Direction::Redo, Extent::Files)) => ("turn.undo_files", "undo"),
            _ if turns.iter().any(|it| it.direction == Direction::Redo) => ("turn.tree", "tree"),
            _ => ("turn.redo", "redo"),
        };
        let mut rows = flow([summary(turns, files), self.hint(back, meaning)], width);
        let mut files: Vec<_> = files.iter().collect();
        files.sort_by_key(|it| (it.fate != Fate::Conflict, it.fate.is_moved(), !it.unsure));
        let gaps = turns.iter().filter(|it| it.gap.is_some() && it.extent != Extent::Conversation);
        let gaps: Vec<_> =
            gaps.map(|it| Label::new(it.remark(), Token::Warning).indented()).collect();
        let all = rows.len() + gaps.len() + files.len();
        files.truncate(height);
        let paths = files.iter().map(|it| Label::plain(&it.path).width());
        let column = paths.filter(|path| *path < usize::from(width / 2)).max().unwrap_or(0);
        let files = files.into_iter().map(|file| file_row(file, column));
        rows.extend(gaps.into_iter().chain(files).take(height));
        if all > height {
            rows.truncate(height.saturating_sub(1).max(1));
            let more = format!("  … :staged lists {} more", all - rows.len());
            rows.extend((rows.len() < height).then(|| Label::new(more, Token::Muted)));
        }
        rows
    }

    fn take_staging(&mut self, session: &SessionId, asked: u64, staging: Result<Staging, Failure>) {
        match (self.thread_of(session).filter(|it| it.stage.changes == asked), staging) {
            (Some(thread), Ok(staging)) => thread.stage.set(staging),
            (Some(_), Err(failure)) => self.notify(Level::Warning, failure.message),
            (None, _) => {}
        }
    }

    fn step(&mut self, call: &Call, way: fn(u32) -> Move, extent: Extent) -> Outcome {
        let (amount, extent) = parse(&call.args, extent)?;
        self.travel(way(count(amount, call)?), extent)
    }

    fn by_time(
        &mut self,
        call: &Call,
        turns: fn(u32) -> Move,
        timed: fn(Duration) -> Move,
    ) -> Outcome {
        let (amount, extent) = parse(&call.args, Extent::Both)?;
        let to = match amount.and_then(time) {
            Some(time) => timed(time),
            None => turns(
                count(amount, call)
                    .context("give a count, or a time such as 30s, 10m, 2h or 1d")?,
            ),
        };
        self.travel(to, extent)
    }

    fn list_staged(&mut self) -> Outcome {
        let rows = self.thread.stage.staging.rows();
        ensure!(!rows.is_empty(), "nothing has been undone since the last send");
        let line = |[what, name, remark]: &[String; 3]| {
            display::printable(format!("{what:<8}  {name}  {remark}").trim_end())
        };
        let text = rows.iter().map(line).collect::<Vec<_>>().join("\n");
        self.open_plain_document(TITLE, text);
        Ok(())
    }
}

fn summary(turns: &[StagedTurn], files: &[StagedFile]) -> Label {
    let moved = Direction::ALL.iter().filter_map(|way| {
        let count = turns.iter().filter(|it| it.direction == *way).count();
        (count > 0).then(|| format!("{} {}", counted(count, "turn"), way.done()))
    });
    let mut said: Vec<_> = moved.collect();
    let only = |extent: &Extent| !turns.is_empty() && turns.iter().all(|it| it.extent == *extent);
    said.extend(
        [Extent::Conversation, Extent::Files].into_iter().find(only).map(|it| format!("{it} only")),
    );
    let conflicts = files.iter().filter(|it| it.fate == Fate::Conflict).count();
    said.extend((conflicts > 0).then(|| counted(conflicts, "conflict")));
    Label::new("Staged: ", Token::Accent)
        .then(said.join(", "), Look::default())
        .then(" · a send keeps it", Token::Muted)
}

/// `column` is the cells for its path.
fn file_row(file: &StagedFile, column: usize) -> Label {
    let (fate, remark) = file.describe();
    let token = match file.fate {
        Fate::Conflict => Token::Error,
        Fate::Skipped(_) => Token::Warning,
        _ => Token::Muted,
    };
    let gap = " ".repeat(column.saturating_sub(Label::plain(&file.path).width()) + 2);
    Label::new(format!("  {fate:<8} "), token)
        .then(&file.path, Look::default())
        .then(gap + remark, Token::Muted)
}
