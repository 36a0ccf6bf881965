//! What each message header and part looks like: a pure function of the message and a fold.

use super::block::{Fold, Kind, Presented};
use super::output::Output;
use super::section::{Content, Fit, Label, Plain};
use super::tool;
use crate::markdown::Document;
use crate::protocol::{Level, Message, Part, Prose, Role};
use crate::text::figures::counted;
use crate::text::layout::{Breaks, Run};
use crate::text::{Look, Token};

/// The indent of a message's parts, and of what is inside a fold.
pub const BODY: usize = 2;
pub const FOLDED: usize = 4;

/// A step that carries on from `previous` shares its header, unless it has a bookmark to show.
pub fn header(message: &Message, previous: Option<&Message>, bookmark: Option<&str>) -> Presented {
    let (kind, name, token) = match &message.role {
        Role::User => (Kind::UserHeader, "you", Token::UserHeader),
        Role::Assistant { model, .. } => {
            let carries_on = previous.is_some_and(|previous| {
                previous.turn == message.turn
                    && matches!(&previous.role, Role::Assistant { model: same, .. } if same == model)
            });
            if carries_on && bookmark.is_none() {
                return Presented::default();
            }
            (Kind::AssistantHeader, model.name.as_str(), Token::AssistantHeader)
        }
        Role::Note { .. } => return Presented::default(),
    };
    let bookmark = bookmark.map(|name| format!("★ {name}")).unwrap_or_default();
    let label = Label::default().then(name, token).then(&bookmark, Token::Bookmark);
    Presented::fixed(kind, Content::Label(label).at(0))
}

/// `streaming` says that the model is still writing this part.
pub fn part(role: &Role, part: &Part, streaming: bool, fold: Option<Fold>) -> Presented {
    let literal = |text: &str, look: Look| {
        Plain::new(
            Output::literal(&text.trim_end().replace("\r\n", "\n")),
            look,
            Fit::Wrap(Breaks::Words),
        )
    };
    match (part, role) {
        (Part::Text(prose), Role::Assistant { .. }) => {
            Presented::fixed(Kind::Prose, markdown(&prose.text, Look::default()).at(BODY))
        }
        (Part::Text(Prose { text, .. }), Role::User) | (Part::Command { typed: text, .. }, _) => {
            Presented::fixed(Kind::Prose, Content::Plain(literal(text, Look::default())).at(BODY))
        }
        (Part::Text(prose), Role::Note { level }) => {
            let (marker, token) = match level {
                Level::Info => ("· ", Token::Info),
                Level::Warning => ("! ", Token::Warning),
                Level::Error => ("✗ ", Token::Error),
            };
            let marker = Some(Run::decoration(marker, token));
            let note = Plain { marker, ..literal(&prose.text, token.into()) };
            Presented::fixed(Kind::Note, Content::Plain(note).at(0))
        }
        (Part::Reasoning(prose), _) => reasoning(&prose.text, streaming, fold),
        (Part::Hidden { .. }, _) => Presented::default(),
        (Part::Image(picture), _) => {
            let label = Label::marked("▪ ", Token::ToolMarker)
                .then(&picture.name, Token::ToolName)
                .ending("image", Token::ToolSummary);
            Presented::fixed(Kind::Aside, Content::Label(label).at(BODY))
        }
        // The user ran this command in order to see its output.
        (Part::Tool(call), Role::User) if call.status.has_ended() => {
            tool::present(call, streaming, fold.or(Some(Fold::Open)))
        }
        (Part::Tool(call), _) => tool::present(call, streaming, fold),
        (Part::Attachment { name, text }, _) if name.is_empty() => {
            Presented::fixed(Kind::Prose, Content::Plain(literal(text, Look::default())).at(BODY))
        }
        (Part::Attachment { name, text }, _) => {
            let fold = fold.unwrap_or(Fold::Closed);
            let label = Label::marked(fold.marker(), Token::ToolMarker)
                .then(name, Token::ToolName)
                .ending(&counted(text.lines().count(), "line"), Token::ToolSummary);
            let mut sections = vec![Content::Label(label).at(BODY)];
            if fold == Fold::Open {
                let fit = Fit::Wrap(Breaks::Anywhere);
                let text = Plain::new(Output::interpret(text), Token::ToolOutput, fit);
                sections.push(Content::Plain(text).at(FOLDED));
            }
            Presented { kind: Kind::Aside, fold: Some(fold), sections }
        }
    }
}

fn reasoning(text: &str, streaming: bool, fold: Option<Fold>) -> Presented {
    // Some providers send only a signature.
    if !streaming && text.trim().is_empty() {
        return Presented::default();
    }
    let fold = fold.unwrap_or(if streaming { Fold::Open } else { Fold::Closed });
    let mut label = Label::marked(fold.marker(), Token::ToolMarker)
        .then(if streaming { "thinking" } else { "thought" }, Token::Muted);
    if fold == Fold::Closed && !streaming {
        let first = text.trim_start().lines().next().unwrap_or_default();
        label = label.then(first.trim_matches(['*', '#', ' ']), Token::Reasoning);
    }
    let mut sections = vec![Content::Label(label).at(BODY)];
    if fold == Fold::Open {
        sections.push(markdown(text, Token::Reasoning.into()).at(FOLDED));
    }
    Presented { kind: Kind::Aside, fold: Some(fold), sections }
}

pub fn markdown(text: &str, look: Look) -> Content {
    Content::Markdown(Box::new(Document::new(text)), look)
}
