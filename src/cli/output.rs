//! Prints for commands that have no interface. Nothing here lets a control sequence through, and
//! nothing panics when the reader has gone away.

use std::fmt::Display;
use std::io::{self, Write};

use serde::Serialize;

use crate::config::Diagnostic;
use crate::protocol::Level;
use crate::text::display;

/// A line, or several, on stdout.
pub fn line(text: impl Display) -> io::Result<()> {
    writeln!(io::stdout(), "{}", display::printable_lines(&text.to_string()))
}

/// One line of JSON on stdout, which decodes to the exact text.
pub fn json(value: &impl Serialize) -> io::Result<()> {
    let mut line = String::new();
    for character in serde_json::to_string(value)?.chars() {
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
    let _ = writeln!(io::stderr(), "{}", display::printable_lines(&text.to_string()));
}

pub fn problem(problem: &Diagnostic) {
    let level = if problem.level == Level::Error { "error" } else { "warning" };
    progress(format!("vireo: {level}: {problem}"));
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
}
