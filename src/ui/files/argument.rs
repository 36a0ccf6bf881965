//! A file's name as it is written on the command line, and its completion.

use std::env;
use std::sync::LazyLock;

use anyhow::{Context, bail, ensure};
use regex::{Captures, Regex};

use crate::protocol::{FileList, FileRequest};
use crate::text::Pos;
use crate::ui::Ui;
use crate::ui::command::{Command, Outcome};
use crate::ui::completion::{Candidate, words};

/// The name of the argument of the commands that take a file.
pub const PATH: &str = "PATH";

/// An escaped character, a buffer with its modifiers, or a variable.
static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\(.)|(%|^#)((?::[hrte])*)|\$([A-Za-z_]\w*)").expect("the pattern is valid")
});
static NUMBERED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\+([0-9]*) +(.+)$|^(.+?):([0-9]+)(?::([0-9]+))?:?$")
        .expect("the pattern is valid")
});

/// What is in the folder that the path being typed has come to, if that has been listed.
pub fn paths(ui: &Ui) -> Vec<Candidate> {
    let listed =
        ui.files.folder.as_ref().filter(|(folder, _)| Some(&**folder) == ui.typed_folder());
    words(listed.into_iter().flat_map(|(folder, names)| {
        names.iter().map(move |name| folder.clone() + &name.replace('%', "\\%"))
    }))
}

impl Ui {
    /// As in Vim, `%` is this file and `#` the one before, each with `:h`, `:t`, `:r` or `:e`;
    /// `$NAME` is a variable, and a backslash escapes.
    pub(in crate::ui) fn file_named(&self, written: &str) -> anyhow::Result<String> {
        let unknown = ["!", ">>", "+"].into_iter().find(|it| written.starts_with(it));
        if let Some(start) = unknown {
            bail!(
                "a file argument with `{start}` is not supported; for that name, write ./{written}"
            );
        }
        let mut fault = None;
        let name = SPECIAL.replace_all(written, |found: &Captures| {
            self.special(found).unwrap_or_else(|error| {
                fault = Some(error);
                String::new()
            })
        });
        fault.map_or(Ok(name.into_owned()), Err)
    }

    /// As [`Self::file_named`], and the place that `+LINE PATH` or `PATH:LINE:COLUMN` gives.
    pub(super) fn place_named(&self, written: &str) -> anyhow::Result<(String, Option<Pos>)> {
        let Some(found) = NUMBERED.captures(written) else {
            return Ok((self.file_named(written)?, None));
        };
        let group = |one, other| found.get(one).or(found.get(other)).map(|it| it.as_str());
        // No number is the last line.
        let index = |number: &str| number.parse().unwrap_or(usize::MAX).saturating_sub(1);
        let at = Pos::new(group(1, 4).map_or(0, index), group(5, 5).map_or(0, index));
        Ok((self.file_named(group(2, 3).unwrap_or_default())?, Some(at)))
    }

    /// Lists the folder that the path being typed has come to, and then does `then`. Says whether
    /// it has to.
    pub(in crate::ui) fn list_folder_first(
        &mut self,
        then: impl FnOnce(&mut Ui) -> Outcome + 'static,
    ) -> anyhow::Result<bool> {
        let known = self.files.folder.as_ref().map(|(folder, _)| folder.as_str());
        let Some(folder) = self.typed_folder().filter(|it| Some(*it) != known).map(str::to_owned)
        else {
            return Ok(false);
        };
        let path = self.locate(&self.file_named(&folder)?);
        self.wait_for(FileRequest::Folder { path }, |ui, list: Result<FileList, _>| {
            ui.files.folder = Some((folder, list.unwrap_or_default().paths));
            then(ui)
        })?;
        Ok(true)
    }

    fn typed_folder(&self) -> Option<&str> {
        let (name, rest) = self.editor.cmdline()?.text.split_once(' ')?;
        Command::named(name.trim_end_matches('!')).filter(|it| it.argument == Some(PATH))?;
        let typed = rest.rsplit(' ').next()?;
        Some(&typed[..typed.rfind('/').map_or(0, |at| at + 1)])
    }

    fn special(&self, found: &Captures) -> anyhow::Result<String> {
        if let Some(escaped) = found.get(1) {
            return Ok(escaped.as_str().to_owned());
        }
        if let Some(name) = found.get(4) {
            // Some frameworks name files `$id.tsx`.
            return Ok(env::var(name.as_str()).unwrap_or_else(|_| found[0].to_owned()));
        }
        let window = self.thread.windows.active();
        let buffer = if &found[2] == "%" { Some(window.buffer) } else { window.alternate() };
        let file = buffer.and_then(|buffer| self.files.get(buffer));
        let mut name =
            file.with_context(|| format!("`{}` stands for no file here", &found[2]))?.name.as_str();
        for modifier in found[3].split(':').skip(1) {
            let (head, tail) = name.rsplit_once('/').unwrap_or((".", name));
            let dot = tail.rfind('.').filter(|at| *at > 0).map(|at| name.len() - tail.len() + at);
            name = match modifier {
                "h" => head,
                "t" => tail,
                "r" => &name[..dot.unwrap_or(name.len())],
                _ => dot.map_or("", |at| &name[at + 1..]),
            };
        }
        ensure!(!name.is_empty(), "`{}` is empty", &found[0]);
        Ok(name.to_owned())
    }
}
