//! The operator that quotes text into the prompt. The keyboard stays where it is, so that it can be
//! repeated and recorded.

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Call, Command, Outcome};
use crate::text::{Pos, fenced, quoted};
use crate::vim::{Region, Register};

pub(super) const COMMANDS: &[Command] =
    &[Command::operator("operator.quote", "Quote into the prompt", Ui::quote)
        .ex(&["quote"])
        .ranged()];

impl Ui {
    /// A register that is named gets the quotation too.
    fn quote(&mut self, call: &Call) -> Outcome {
        ensure!(self.editor.current() != self.prompt.buffer, "this is the prompt already");
        let (text, cited) = self.excerpt(call).context("there is nothing to quote")?;
        let quotation = cited.map_or_else(|| quoted(&text), |cited| cited + "\n");
        if let Some(name) = call.register {
            let register = Register::lines(quotation.clone());
            self.editor.set_named_register(name, register).map_err(anyhow::Error::msg)?;
        }
        self.append_paragraph(&quotation);
        Ok(())
    }

    /// The text that an operator was given, unless it is blank. If it is a file's, also that text as
    /// code, under its path and lines.
    pub(super) fn excerpt(&self, call: &Call) -> Option<(String, Option<String>)> {
        let line = self.editor.buffer().cursor().line;
        let region = call.region.clone().unwrap_or(Region::Lines(line..line + 1));
        let text = region.contents(self.editor.buffer().text()).text;
        let text = Some(text.trim_end_matches('\n')).filter(|it| !it.trim().is_empty())?;
        let cited = self.files.get(self.editor.current()).map(|file| {
            let first = region.lines().start + 1;
            let last = first + text.matches('\n').count();
            let lines = if last > first { format!("{first}-{last}") } else { first.to_string() };
            let language = file.path.extension().unwrap_or_default().to_string_lossy();
            format!("{}:{lines}\n{}", file.name, fenced(text, &language))
        });
        let output = || self.terminals.get(self.editor.current()).map(|_| fenced(text, ""));
        Some((text.to_owned(), cited.or_else(output)))
    }

    /// Adds lines to the prompt with a blank line on each side, and leaves its cursor below them.
    pub(super) fn append_paragraph(&mut self, lines: &str) {
        let Some(text) = self.editor.get(self.prompt.buffer).map(|it| it.text()) else { return };
        let last = (0..text.line_count()).rfind(|line| !text.line(*line).trim().is_empty());
        let (start, gap) = last.map_or((Pos::default(), ""), |line| (text.line_end(line), "\n\n"));
        self.editor.replace(self.prompt.buffer, start..text.end(), &format!("{gap}{lines}\n"));
    }
}
