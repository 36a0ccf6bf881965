//! Prints for commands that have no interface. Nothing here lets a control sequence through, and
//! nothing panics when the reader has gone away.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::OnceLock;

use serde::Serialize;

use crate::config::Diagnostic;
use crate::protocol::{Level, PluginEvent, Secret};
use crate::text::display;

static KEYS: OnceLock<Vec<Secret>> = OnceLock::new();

/// Keeps these out of all that is printed from now on, which often ends up in a CI log.
pub fn hide(keys: Vec<Secret>) {
    let _ = KEYS.set(keys);
}

fn without_keys(text: &str) -> String {
    Secret::blank(KEYS.get().map_or(&[], Vec::as_slice), text)
}

fn safe(text: impl Display) -> String {
    display::printable_lines(&without_keys(&text.to_string()))
}

/// A line, or several, on stdout.
pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", safe(text))
}

/// One line of JSON on stdout, which decodes to the exact text.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    for character in without_keys(&serde_json::to_string(value)?).chars() {
        match character.is_control() {
            true => line += &format!("\\u{:04x}", u32::from(character)),
            false => line.push(character),
        }
    }
    writeln!(io::stdout(), "{line}")
}

/// Rows on stdout, with their columns lined up.
pub fn table<const N: usize>(rows: &[[String; N]]) -> io::Result<()> {
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter().map(|row| display::width(&row[column])).max().unwrap_or(0)
    });
    rows.iter().try_for_each(|row| {
        let cells = row.iter().zip(widths).map(|(cell, width)| {
            display::printable(cell) + &" ".repeat(width - display::width(cell) + 2)
        });
        line(cells.collect::<String>().trim_end())
    })
}

/// A line, or several, on stderr.
pub fn progress(text: impl Display) {
    let _ = writeln!(io::stderr(), "{}", safe(text));
}

pub fn problem(problem: &Diagnostic) {
    let level = if problem.level == Level::Error { "error" } else { "warning" };
    progress(format!("vireo: {level}: {problem}"));
}

pub fn plugin_event(event: &PluginEvent) {
    if let PluginEvent::Notice { text, .. } | PluginEvent::Problem { text, .. } = event {
        progress(format!("vireo: {text}"));
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
}
