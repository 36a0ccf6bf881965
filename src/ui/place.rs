//! Places in any file or session, and ways to them: `gf`, `gx`, capital marks and the jump list.

use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Context, ensure};
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::command::{Command, Outcome};
use super::reader::{point, pos};
use super::window::{Axis, Content};
use super::{Effect, Focus, Ui};
use crate::markdown::bare_url;
use crate::protocol::{FileRequest, FileText, SessionId};
use crate::text::Pos;
use crate::transcript::{Edge, Position};
use crate::vim::{Answer, Elsewhere, Mode};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("go.file", "Open the file named under the cursor", |ui, _| ui.go_to_file(None)),
    Command::new("go.file_in_split", "Open the file named under the cursor in a split", |ui, _| {
        ui.go_to_file(Some(Axis::Rows))
    }),
    Command::new("go.link", "Open the link under the cursor", |ui, _| ui.go_to_link()),
];

/// Capital marks are stored in this form.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Place {
    File {
        path: PathBuf,
        line: usize,
        col: usize,
    },
    /// With no position, its end.
    Session {
        session: SessionId,
        at: Option<Position>,
        /// To go to within the message at that position.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        word: Option<String>,
    },
}

impl Place {
    pub fn file(path: impl AsRef<Path>, Pos { line, col }: Pos) -> Self {
        Self::File { path: path.as_ref().to_owned(), line, col }
    }

    pub fn end_of(session: SessionId) -> Self {
        Self::Session { session, at: None, word: None }
    }
}

impl Ui {
    /// Goes there, and then does `then`. The keys are held back meanwhile.
    pub(super) fn go_to(
        &mut self,
        place: Place,
        split: Option<Axis>,
        then: fn(&mut Ui),
    ) -> Outcome {
        match place {
            Place::File { path, line, col } => {
                self.read_file(self.directory.join(path), move |ui, file| {
                    ui.enter_file(file, split, Some(Pos::new(line, col))).map(|()| then(ui))
                })
            }
            Place::Session { session, at: None, .. } => {
                self.open_session(session);
                Ok(())
            }
            Place::Session { session, at: Some(at), word } => self.in_session(session, move |ui| {
                ui.load_message(at.message(), move |ui| {
                    split.map_or(Ok(()), |axis| ui.split_window(axis, None))?;
                    ui.enter_buffer(ui.thread.reader.buffer);
                    let to = ui
                        .at_cursor()?
                        .change(|transcript| transcript.uncover(at, word.as_deref()));
                    ui.editor.jump_to(pos(to));
                    ui.align(Edge::Middle).map(|()| then(ui))
                })
            }),
        }
    }

    /// Stores the capital marks that have just been set. One in the prompt is not worth keeping.
    pub(super) fn remember_marks(&mut self) {
        for (name, at) in self.editor.take_capital_marks() {
            let place = at.and_then(|at| self.place_of(at));
            let stored = place.and_then(|place| serde_json::to_string(&place).ok());
            self.memory.set(&mark_key(name), &stored.unwrap_or_default());
        }
    }

    pub(super) fn go_elsewhere(&mut self, elsewhere: Elsewhere) -> Outcome {
        let (name, exact) = match elsewhere {
            Elsewhere::Mark { name, exact } => (name, exact),
            Elsewhere::Jump { older } => {
                if self.focused_window().is_some() && self.retrace(older) {
                    self.editor.answer(Answer::Left);
                }
                return Ok(());
            }
        };
        let arrive: fn(&mut Ui) = match exact {
            true => |_| {},
            false => |ui| ui.editor.trigger("motion.first_non_blank", None),
        };
        self.editor.answer(Answer::Left);
        // A buffer that is open has kept its mark on its text.
        let place = match self.editor.find_mark(name) {
            Some((buffer, at)) if buffer == self.prompt.buffer => {
                self.set_focus(Focus::Prompt);
                self.editor.set_mode(Mode::Normal);
                self.editor.jump_to(at);
                arrive(self);
                return Ok(());
            }
            found => {
                found.and_then(|(buffer, at)| Some(Place::file(&self.files.get(buffer)?.path, at)))
            }
        };
        let stored = || serde_json::from_str(&self.memory.get(&mark_key(name))?).ok();
        let place = place.or_else(stored).with_context(|| format!("mark `{name}` is not set"))?;
        self.go_to(place, None, arrive)
    }

    /// For a position in the current buffer.
    fn place_of(&self, at: Pos) -> Option<Place> {
        let buffer = self.editor.current();
        if self.content(buffer) != Content::Transcript {
            return Some(Place::file(&self.files.get(buffer)?.path, at));
        }
        let at = Some(self.thread.reader.transcript.position(point(at))?);
        Some(Place::Session { session: self.thread.id()?.clone(), at, word: None })
    }

    fn go_to_file(&mut self, split: Option<Axis>) -> Outcome {
        let (link, buffer) = (self.link(), self.editor.buffer());
        let (cursor, text) = (buffer.cursor(), buffer.text());
        let selected = buffer.selection().map(|region| region.contents(text).text);
        let mut named = match selected.or(link.filter(|link| !is_url(link))) {
            Some(name) => vec![reference(name.trim().trim_start_matches("file://"))],
            None => references_at(&text.line(cursor.line), cursor.col),
        };
        let changed = self.reading().and_then(|read| {
            let (path, line) = read.transcript().file_at(cursor.line)?;
            Some((path.to_owned(), line.map(|line| Pos::new(line, 0))))
        });
        let name = changed.iter().chain(&named).next().context("no file is named here")?.0.clone();
        named.extend(changed);
        self.editor.set_mode(Mode::Normal);

        // From the project, and then from the current file's folder.
        let folder = self.files.get(self.editor.current()).and_then(|file| file.path.parent());
        let places = named.iter().flat_map(|(name, at)| {
            let paths = [Some(self.locate(name)), folder.map(|folder| folder.join(name))];
            paths.into_iter().flatten().map(|path| (path, *at))
        });
        self.open_first(name, places.collect(), split)
    }

    /// Opens the first of `places` that is a file.
    fn open_first(
        &mut self,
        name: String,
        mut places: VecDeque<(PathBuf, Option<Pos>)>,
        split: Option<Axis>,
    ) -> Outcome {
        let (path, at) = places.pop_front().with_context(|| format!("there is no file {name}"))?;
        self.wait_for(
            FileRequest::Read { path, limit: None },
            move |ui, read: Result<FileText, _>| {
                let is_file = read.as_ref().map_or(places.is_empty(), |it| it.version.exists());
                if !is_file {
                    return ui.open_first(name, places, split);
                }
                ui.enter_file(read?, split, at)?;
                // So that <C-o> leads straight back.
                ui.editor.clear_jumps();
                Ok(())
            },
        )
    }

    fn go_to_link(&mut self) -> Outcome {
        let link = self.link().context("there is no link here")?;
        if !is_url(&link) {
            return self.go_to_file(None);
        }
        // Any other scheme would let a model's text start a program of its choice.
        let known =
            ["https://", "http://", "mailto:"].iter().any(|it| link.to_lowercase().starts_with(it));
        ensure!(known, "only web and mail links are opened, not {link}");
        ensure!(!link.contains(char::is_control), "that link has a control character in it");
        self.effect(Effect::OpenLink(link))
    }

    fn link(&mut self) -> Option<String> {
        let Pos { line, col } = self.editor.buffer().cursor();
        match self.reading() {
            Some(read) => read.transcript().link_at(line, col),
            None => bare_url(&self.editor.buffer().text().line(line), col).map(Into::into),
        }
    }
}

fn mark_key(name: char) -> String {
    format!("mark.{name}")
}

fn is_url(link: &str) -> bool {
    link.starts_with("mailto:") || link.contains("://") && !link.starts_with("file://")
}

/// What the text at a byte of a line may name, the likeliest first: a plain path, one with the
/// brackets that some frameworks use, or all of a code span.
fn references_at(line: &str, col: usize) -> Vec<(String, Option<Pos>)> {
    let (before, after) = line.split_at(line.floor_char_boundary(col));
    let span = before.rsplit_once('`').zip(after.split_once('`'));
    let span = span.map(|((_, start), (end, _))| reference(&format!("{start}{end}")));
    let mut all: Vec<_> = [reference_at(line, col, ""), reference_at(line, col, "[]()@"), span]
        .into_iter()
        .flatten()
        .collect();
    all.dedup();
    all
}

/// The path under or after a byte, and the place in it that follows.
fn reference_at(line: &str, col: usize, also: &str) -> Option<(String, Option<Pos>)> {
    let in_name = |c: char| c.is_alphanumeric() || "/._-+~%$=:#".contains(c) || also.contains(c);
    let first = col + line.get(col..)?.find(in_name)?;
    let start =
        line[..first].rfind(|c| !in_name(c)).map_or(0, |at| line.ceil_char_boundary(at + 1));
    let end = line[first..].find(|c| !in_name(c)).map_or(line.len(), |at| first + at);
    let (name, at) = reference(&line[start..end]);
    // As compilers and Python write it: `a.c(12,3)` and `"a.py", line 12`.
    static AFTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^(?:\(|["'`]?,? line )(\d+)"#).expect("the pattern is valid")
    });
    let after = || AFTER.captures(&line[end..])?[1].parse::<usize>().ok();
    let at = at.or_else(|| after().map(|line| Pos::new(line.saturating_sub(1), 0)));
    (!name.is_empty()).then_some((name, at))
}

/// Reads `PATH`, `PATH:LINE`, `PATH:LINE:COLUMN`, `PATH:FROM-TO` or `PATH#LLINE`.
fn reference(text: &str) -> (String, Option<Pos>) {
    let (name, rest) = text.split_at(text.find([':', '#']).unwrap_or(text.len()));
    let mut numbers = rest.split([':', '#']).skip(1).map(|it| {
        let digits = it.trim_start_matches('L').split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<usize>().ok().map(|number| number.saturating_sub(1))
    });
    let at =
        numbers.next().flatten().map(|line| Pos::new(line, numbers.next().flatten().unwrap_or(0)));
    (name.trim_end_matches('.').to_owned(), at)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_read_as_tools_and_models_write_it() {
        let cases = [
            ("see `src/a.rs:12`.", 7, "src/a.rs", Some((11, 0))),
            (" --> src/a.rs:12:5", 15, "src/a.rs", Some((11, 4))),
            ("in @src/a.rs:3-9, then", 3, "src/a.rs", Some((2, 0))),
            ("a/b.md#L7-L9", 0, "a/b.md", Some((6, 0))),
            ("  File \"x/日本.py\", line 40, in f", 9, "x/日本.py", Some((39, 0))),
            ("main.c(8,2): error", 1, "main.c", Some((7, 0))),
            ("Edit「README.md.", 7, "README.md", None),
            ("in app/[id]/page.tsx:2", 14, "app/[id]/page.tsx", Some((1, 0))),
            ("see `my file.txt`", 5, "my file.txt", None),
            ("a.txt:3:text", 0, "a.txt", Some((2, 0))),
        ];
        for (line, col, name, at) in cases {
            let expected = (name.to_owned(), at.map(|(line, col)| Pos::new(line, col)));
            assert!(references_at(line, col).contains(&expected), "{line}");
        }
        assert_eq!(references_at("a   ", 2), []);
    }
}
