//! What a prompt hook adds to one request. It can only add, and only to a copy of the history.

use std::borrow::Cow;

use serde::Serialize;

use super::extension::Origin;
use crate::protocol::{Message, MessageId, ModelId, Part, Role, StepResult};

/// A request, as a hook is shown it.
#[derive(Serialize)]
pub struct Draft {
    #[serde(flatten)]
    origin: Origin,
    system: String,
    pub messages: Vec<Outline>,
}

#[derive(Serialize)]
pub struct Outline {
    pub id: MessageId,
    pub role: Speaker,
    text: String,
    /// The names of the tools that it calls.
    tools: Vec<String>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Speaker {
    System,
    User,
    Assistant,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Amendment {
    pub place: Place,
    pub speaker: Speaker,
    pub text: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Start,
    End,
    Before(MessageId),
    After(MessageId),
    /// Within the speaker's last stored message.
    Last,
}

impl Draft {
    pub(super) fn new(origin: Origin, system: &str, history: &[Message]) -> Self {
        let outline = |message: &Message| {
            let tools = message.calls().map(|(_, call)| call.name.clone()).collect();
            Some(Outline { id: message.id, role: speaker(message)?, text: message.text(), tools })
        };
        let messages = history.iter().filter_map(outline).collect();
        Self { origin, system: system.to_owned(), messages }
    }
}

/// Those for one place keep their order. A new message borrows its id and time from a neighbour.
pub(super) fn amend<'p>(
    system: &'p str,
    history: &'p [Message],
    amendments: &[Amendment],
    model: &ModelId,
) -> (Cow<'p, str>, Cow<'p, [Message]>) {
    if amendments.is_empty() {
        return (system.into(), history.into());
    }
    let (of_system, spoken): (Vec<_>, Vec<_>) =
        amendments.iter().partition(|it| it.speaker == Speaker::System);
    let around = |is_before| {
        let there = of_system.iter().filter(move |it| (it.place == Place::Start) == is_before);
        there.map(|it| it.text.as_str())
    };
    let system: Vec<_> = around(true).chain([system]).chain(around(false)).collect();

    let added = |place: Place, beside: &Message| -> Vec<Message> {
        let there = spoken.iter().filter(|it| it.place == place);
        there.map(|it| it.message(beside, model)).collect()
    };
    let last_of = |role| history.iter().rposition(|it| speaker(it) == Some(role));
    let lasts = [Speaker::User, Speaker::Assistant].map(|role| (role, last_of(role)));
    let mut messages = Vec::with_capacity(history.len() + spoken.len());
    messages.extend(history.first().into_iter().flat_map(|first| added(Place::Start, first)));
    for (at, stored) in history.iter().enumerate() {
        let mut message = stored.clone();
        let is_here =
            |it: &&&Amendment| it.place == Place::Last && lasts.contains(&(it.speaker, Some(at)));
        // A step's calls have to be the last that it says.
        let end = stored
            .calls()
            .next()
            .filter(|_| stored.is_step())
            .map_or(stored.parts.len(), |it| it.0);
        message
            .parts
            .splice(end..end, spoken.iter().filter(is_here).map(|it| Part::text(&it.text)));
        messages.extend(added(Place::Before(stored.id), stored));
        messages.push(message);
        messages.extend(added(Place::After(stored.id), stored));
    }
    messages.extend(history.last().into_iter().flat_map(|last| added(Place::End, last)));
    (system.join("\n\n").into(), messages.into())
}

impl Amendment {
    fn message(&self, &Message { id, turn, created, .. }: &Message, model: &ModelId) -> Message {
        let role = match self.speaker {
            Speaker::Assistant => {
                Role::Assistant { model: model.clone(), result: Some(StepResult::default()) }
            }
            Speaker::User | Speaker::System => Role::User,
        };
        Message { id, turn, created, role, parts: vec![Part::text(&self.text)] }
    }
}

fn speaker(message: &Message) -> Option<Speaker> {
    match message.role {
        Role::User => Some(Speaker::User),
        Role::Assistant { .. } => Some(Speaker::Assistant),
        Role::Note { .. } => None,
    }
}
