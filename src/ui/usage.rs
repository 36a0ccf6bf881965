//! What has been spent, by day, model and session, as a document.

use super::Ui;
use super::canvas::gist;
use super::command::{Command, Outcome};
use super::completion::words;
use crate::protocol::{Grouping, Part, SessionRequest, Spending};
use crate::text::{display, figures};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("usage.show", "Show usage and cost", |ui, call| match call.args.as_str() {
        "" => ui.show_usage(Grouping::ALL.to_vec(), OVERVIEW_ROWS, String::new()),
        by => {
            let by = by.parse().map_err(anyhow::Error::msg)?;
            ui.show_usage(vec![by], usize::MAX, String::new())
        }
    })
    .ex(&["usage", "cost"])
    .taking("GROUPING")
    .slash(&["usage", "cost"])
    .completing(|_| words(Grouping::ALL))];

const OVERVIEW_ROWS: usize = 7;
const NAME_CELLS: usize = 32;
/// A narrower screen gets one column for all tokens.
const WIDE: u16 = 64;

impl Ui {
    /// Adds a table to `text` for each of `groupings`, from the last, and then shows it.
    fn show_usage(&mut self, mut groupings: Vec<Grouping>, most: usize, text: String) -> Outcome {
        let Some(by) = groupings.pop() else {
            self.open_document("Usage", Part::text(text.trim_end()));
            return Ok(());
        };
        self.wait_for(SessionRequest::Usage { by }, move |ui, all| {
            let all: Vec<Spending> = all?;
            anyhow::ensure!(!all.is_empty(), "no model has been used yet");
            let wide = ui.thread.windows.active().area.width >= WIDE;
            ui.show_usage(groupings, most, text + &table(by, &all, most, wide) + "\n")
        })
    }
}

/// The first `most` groups, then the rest as one, then their total.
fn table(by: Grouping, all: &[Spending], most: usize, wide: bool) -> String {
    let columns: &[&str] =
        if wide { &["Requests", "In", "Cached", "Out", "Cost"] } else { &["Tokens", "Cost"] };
    let row = |name: &str, groups: &[Spending]| {
        let sum = |of: fn(&Spending) -> u64| {
            figures::count(groups.iter().map(of).fold(0, u64::saturating_add))
        };
        let cost = groups.iter().filter_map(|it| it.cost).reduce(|sum, cost| sum + cost);
        let counts = match wide {
            true => vec![
                sum(|it| it.requests),
                sum(|it| it.usage.input.saturating_add(it.usage.cache_write)),
                sum(|it| it.usage.cache_read),
                sum(|it| it.usage.output),
            ],
            false => vec![sum(|it| it.usage.total())],
        };
        let cost = cost.map_or_else(|| "?".to_owned(), figures::dollars);
        format!("| {name} | {} | {cost} |\n", counts.join(" | "))
    };
    let (shown, rest) = all.split_at(if all.len() - 1 > most { most } else { all.len() });
    let mut text =
        format!("| By {by} | {} |\n|---|{}\n", columns.join(" | "), "--:|".repeat(columns.len()));
    text.extend(shown.iter().map(|it| row(&name(it), std::slice::from_ref(it))));
    text.extend((!rest.is_empty()).then(|| row(&format!("*{} more*", rest.len()), rest)));
    text.extend((all.len() > 1).then(|| row("**Total**", all)));
    text
}

/// As Markdown that shows it letter for letter.
fn name(Spending { key, title, .. }: &Spending) -> String {
    if key.is_empty() {
        return "*deleted sessions*".to_owned();
    }
    let name = gist(title.as_ref().filter(|title| !title.is_empty()).unwrap_or(key));
    let escaped = |c| "\\`*_[]<>|~&".contains(c).then_some('\\').into_iter().chain([c]);
    display::truncate(&name, NAME_CELLS).chars().flat_map(escaped).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Usage;

    #[test]
    fn a_long_table_is_cut_without_changing_its_total() {
        let group = |(title, cost): (&str, Option<f64>)| Spending {
            key: "id".to_owned(),
            title: Some(title.to_owned()),
            requests: 2,
            usage: Usage { input: 100, cache_read: 50, cache_write: 10, output: 5 },
            cost,
        };
        let all = [("a|*b*", Some(1.0)), ("c", Some(0.5)), ("d", None)].map(group);
        let text = table(Grouping::Session, &all, 1, true);
        assert_eq!(
            Vec::from_iter(text.lines().skip(2)),
            [
                r"| a\|\*b\* | 2 | 110 | 50 | 5 | $1.00 |",
                "| *2 more* | 4 | 220 | 100 | 10 | $0.50 |",
                "| **Total** | 6 | 330 | 150 | 15 | $1.50 |",
            ]
        );
        assert!(table(Grouping::Session, &all, 2, false).contains("| d | 165 | ? |"));
    }
}
