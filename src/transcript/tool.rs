//! What a tool call looks like at each stage.
//!
//! Until the user opens or closes it, a call shows what is worth a glance: the end of a command that
//! runs or has failed, the start of another error or a diff, and otherwise only its header.

use super::block::{Fold, Kind, Presented};
use super::diff::Diff;
use super::output::Output;
use super::present::{self, BODY, FOLDED};
use super::rendition::Rendition;
use super::section::{Content, Fit, Label, Plain};
use crate::protocol::{ToolCall, ToolResult, ToolStatus};
use crate::text::figures::counted;
use crate::text::layout::{Breaks, Run};
use crate::text::{Look, Token};

const LIVE_LINES: usize = 5;
const ERROR_LINES: usize = 4;
const ERROR_ROWS_PER_LINE: usize = 3;
const DIFF_LINES: usize = 40;

/// How much of the arguments is searched for a subject while they stream.
const SEARCHED_BYTES: usize = 2048;

/// A longer subject may not fit in the header, so an open call repeats it in full.
const SHORT_SUBJECT: usize = 40;

pub fn present(call: &ToolCall, streaming: bool, fold: Option<Fold>) -> Presented {
    let subject = subject(call);
    let mut sections = Vec::new();
    if fold == Some(Fold::Open) && (subject.len() > SHORT_SUBJECT || subject.contains('\n')) {
        sections.push(match call.name.as_str() {
            "bash" => command(&subject),
            _ => Content::Plain(verbatim(&subject)),
        });
    }
    let Glance { content, earlier, more } = body(call, fold);
    let state = match fold {
        None if content.is_some() && earlier + more == 0 && call.status.has_ended() => Fold::Open,
        fold => fold.unwrap_or(Fold::Closed),
    };
    let hidden = |lines: usize, noun| {
        let label = || Label::default().then(&format!("… {}", counted(lines, noun)), Token::Muted);
        (lines > 0).then(label).map(Content::Label)
    };
    let body = [hidden(earlier, "earlier line"), content, hidden(more, "more line")];
    sections.extend(body.into_iter().flatten());
    let header = Content::Label(header(call, &subject, streaming, state)).at(BODY);
    let sections = [header].into_iter().chain(sections.into_iter().map(|it| it.at(FOLDED)));
    Presented { kind: Kind::Aside, fold: Some(state), sections: sections.collect() }
}

pub fn present_as(
    call: &ToolCall,
    own: &Rendition,
    streaming: bool,
    fold: Option<Fold>,
) -> Presented {
    let mut shown = present(call, streaming, fold);
    if let Some(body) = &own.body {
        shown.fold = fold.or(Some(Fold::Open));
        shown.sections.truncate(1);
        let body = || present::markdown(body, Look::default()).at(FOLDED);
        shown.sections.extend((shown.fold == Some(Fold::Open)).then(body));
    }
    let result =
        own.summary.as_ref().map_or_else(|| call.result.clone(), |it| ToolResult::new("", it));
    let subject = own.subject.clone().unwrap_or_else(|| subject(call));
    let call =
        ToolCall { name: call.name.clone(), status: call.status, result, ..ToolCall::default() };
    let header = header(&call, &subject, streaming, shown.fold.unwrap_or(Fold::Closed));
    shown.sections[0] = Content::Label(header).at(BODY);
    shown
}

/// A shell command with every character in sight.
pub fn command(text: &str) -> Content {
    Content::Plain(Plain { marker: Some(Run::decoration("$ ", Token::Muted)), ..verbatim(text) })
}

fn verbatim(text: &str) -> Plain {
    Plain::new(Output::literal(text), Token::ToolCommand, Fit::Wrap(Breaks::Anywhere))
}

fn header(call: &ToolCall, subject: &str, streaming: bool, fold: Fold) -> Label {
    let marker = match call.status {
        ToolStatus::Pending | ToolStatus::Completed => Token::ToolMarker,
        ToolStatus::Running => Token::ToolRunning,
        ToolStatus::Error => Token::Error,
    };
    let label = Label::marked(fold.marker(), marker)
        .then(&call.name, Token::ToolName)
        .then(subject, Look::default());
    let summary = call.result.summary.as_str();
    match (call.status, &call.result.diff) {
        (ToolStatus::Pending, _) if streaming && call.arguments.len() >= 1000 => {
            label.ending(&format!("{} kB…", call.arguments.len() / 1000), Token::ToolSummary)
        }
        (ToolStatus::Pending, _) => label.ending("…", Token::ToolSummary),
        (ToolStatus::Running, _) => label.ending("running", Token::ToolRunning),
        (ToolStatus::Error, _) if summary.is_empty() => label.ending("failed", Token::Error),
        (ToolStatus::Error, _) => label.ending(summary, Token::Error),
        (ToolStatus::Completed, Some(diff)) => label
            .ending(&format!("+{}", diff.added), Token::DiffAddedSign)
            .ending(&format!("-{}", diff.removed), Token::DiffRemovedSign),
        (ToolStatus::Completed, None) => label.ending(summary, Token::ToolSummary),
    }
}

#[derive(Default)]
struct Glance {
    content: Option<Content>,
    /// How many lines come before those that are shown, and after them.
    earlier: usize,
    more: usize,
}

fn body(call: &ToolCall, fold: Option<Fold>) -> Glance {
    let raw = call.result.output.as_str();
    let plain = |raw, fit| Plain::new(Output::interpret(raw), Token::ToolOutput, fit);
    let (content, more) = match (fold, call.status, &call.result.diff) {
        (Some(Fold::Closed), ..) => return Glance::default(),
        (_, _, Some(diff)) => {
            let diff = Diff::new(diff);
            let (shown, hidden) =
                split(diff.len(), if fold.is_some() { usize::MAX } else { DIFF_LINES });
            (Content::Diff(diff, shown), hidden)
        }
        (Some(Fold::Open), ..) => (Content::Plain(plain(raw, Fit::Wrap(Breaks::Anywhere))), 0),
        (None, ToolStatus::Running, _) => {
            let start = raw.trim_end().rmatch_indices('\n').nth(LIVE_LINES - 1);
            (Content::Plain(plain(&raw[start.map_or(0, |(at, _)| at + 1)..], Fit::Clip(1))), 0)
        }
        (None, ToolStatus::Error, _) if call.name == "bash" => {
            let all = plain(raw, Fit::Clip(ERROR_ROWS_PER_LINE));
            let (shown, earlier) = split(all.lines.len(), LIVE_LINES);
            let content = Some(Content::Plain(Plain { lines: earlier..earlier + shown, ..all }));
            return Glance { content, earlier, more: 0 };
        }
        (None, ToolStatus::Error, _) => {
            let all = plain(raw, Fit::Clip(ERROR_ROWS_PER_LINE));
            let (shown, hidden) = split(all.lines.len(), ERROR_LINES);
            (Content::Plain(Plain { lines: 0..shown, ..all }), hidden)
        }
        (None, ToolStatus::Pending | ToolStatus::Completed, _) => return Glance::default(),
    };
    Glance { content: Some(content), earlier: 0, more }
}

/// Lines shown and lines hidden. One line is not worth the line that would say it is hidden.
fn split(lines: usize, limit: usize) -> (usize, usize) {
    if lines.saturating_sub(limit) > 1 { (limit, lines - limit) } else { (lines, 0) }
}

/// What the call is about, as far as its arguments have arrived.
fn subject(call: &ToolCall) -> String {
    if let Some(diff) = &call.result.diff {
        return diff.path.clone();
    }
    let start = &call.arguments[..call.arguments.floor_char_boundary(SEARCHED_BYTES)];
    if call.status != ToolStatus::Pending {
        let arguments = match (call.name.as_str(), call.arguments.trim()) {
            // Its output is the same list, in a form that can be read.
            ("todo", _) | (_, "{}") => "",
            (_, arguments) => arguments,
        };
        return call.subject().unwrap_or_else(|| arguments.into());
    }
    ToolCall::SUBJECTS.iter().find_map(|key| partial_string(start, key)).unwrap_or_default()
}

/// The string under `key` in JSON that may stop anywhere.
fn partial_string(json: &str, key: &str) -> Option<String> {
    /// The longest escape that a cut can leave unfinished: a pair of surrogates.
    const LONGEST_ESCAPE: usize = 12;
    let (_, after) = json.split_once(&format!("\"{key}\""))?;
    let value = after.trim_start().strip_prefix(':')?.trim_start();
    (0..LONGEST_ESCAPE).find_map(|cut| {
        let closed = format!("{}\"", value.get(..value.len().checked_sub(cut)?)?);
        serde_json::Deserializer::from_str(&closed).into_iter::<String>().next()?.ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_subject_grows_with_its_arguments_wherever_they_are_cut() {
        let arguments = r#"{"timeout": 5, "command": "echo \"日\" \ud83d\udc4d\nls", "path": "x"}"#;
        let whole = "echo \"日\" 👍\nls";
        let mut last = String::new();
        for (end, _) in arguments.char_indices() {
            let now =
                subject(&ToolCall { arguments: arguments[..end].into(), ..ToolCall::default() });
            assert!(now.starts_with(&last) && whole.starts_with(&now), "{last:?} became {now:?}");
            last = now;
        }
        assert_eq!(last, whole);
    }
}
