//! Turns any stored history into one that every API accepts, borrowing all that is sound.
//!
//! What a message becomes depends only on it and the messages before it. That is what makes each
//! request extend the last, and so keeps the provider's cache.

use std::borrow::Cow;
use std::collections::HashSet;

use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::repair::Repairs;
use crate::protocol::{Image, Message, ModelId, Part, Picture, Prose, Role, ToolCall, ToolStatus};

/// Anthropic's limit, which is the lowest.
const MAX_IMAGE_BASE64: usize = 5 * 1024 * 1024;
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_ID_BYTES: usize = 40;
const MAX_NAME_BYTES: usize = 64;
/// Stands in for the user where an API wants a word from them and they said none.
const CONTINUE: &str = "Continue.";

/// The first entry is the user's, and the last is the user's or has calls. None is empty.
pub enum Entry<'a> {
    /// Has text, which names each of the images.
    User(Vec<Cow<'a, str>>, Vec<&'a Image>),
    /// Has text or a call.
    Step(Vec<Item<'a>>),
}

pub enum Item<'a> {
    Text {
        text: &'a str,
        data: &'a Value,
    },
    /// Only ever the receiving model's own.
    Reasoning {
        text: &'a str,
        data: &'a Value,
    },
    Call(Call<'a>),
}

/// A call and its result.
pub struct Call<'a> {
    /// Legal, and unique in the history.
    pub id: Cow<'a, str>,
    pub name: Cow<'a, str>,
    /// A JSON object.
    pub arguments: &'a RawValue,
    pub data: &'a Value,
    /// Never blank.
    pub output: Cow<'a, str>,
    pub failed: bool,
    pub images: Vec<&'a Image>,
}

/// What the receiving model and its server accept.
pub struct Rules<'a> {
    pub model: &'a ModelId,
    pub ids: Ids,
    pub images: bool,
    pub repairs: &'a Repairs,
}

impl Rules<'_> {
    fn takes_images(&self, from: &Message) -> bool {
        self.images && Some(from.id) > self.repairs.images_through
    }
}

#[derive(Clone, Copy)]
pub enum Ids {
    /// Letters, digits, `_` and `-`.
    Word,
    /// A model's own ids also pass with punctuation: some go astray without their `functions.f:0`.
    OwnOrWord,
    /// Nine letters and digits.
    Short,
}

pub fn calls<'s, 'a>(items: &'s [Item<'a>]) -> impl Iterator<Item = &'s Call<'a>> {
    items.iter().filter_map(|item| match item {
        Item::Call(call) => Some(call),
        _ => None,
    })
}

/// A step up to its last text or call. Signed reasoning is refused unless something follows it.
pub fn without_trailing_reasoning<'s, 'a>(items: &'s [Item<'a>]) -> &'s [Item<'a>] {
    let last = items.iter().rposition(|item| !matches!(item, Item::Reasoning { .. }));
    &items[..last.map_or(0, |last| last + 1)]
}

pub fn prepare<'a>(messages: &'a [Message], rules: &Rules) -> Vec<Entry<'a>> {
    let mut entries = Vec::with_capacity(messages.len());
    let mut used_ids = HashSet::new();
    for message in messages {
        match &message.role {
            Role::User => entries.extend(user(message.parts.iter(), rules.takes_images(message))),
            Role::Assistant { model, .. } => {
                let items = step(message, model == rules.model, rules, &mut used_ids);
                if !without_trailing_reasoning(&items).is_empty() {
                    give_the_floor(&mut entries);
                    entries.push(Entry::Step(items));
                }
            }
            Role::Note { .. } => {
                let hidden = message.parts.iter().filter(|it| matches!(it, Part::Hidden { .. }));
                entries.extend(user(hidden, false));
            }
        }
    }
    give_the_floor(&mut entries);
    entries
}

/// Makes it the model's turn to speak.
fn give_the_floor(entries: &mut Vec<Entry>) {
    match entries.last() {
        Some(Entry::User(..)) => {}
        Some(Entry::Step(items)) if calls(items).next().is_some() => {}
        _ => entries.push(Entry::User(vec![CONTINUE.into()], Vec::new())),
    }
}

fn user<'a>(parts: impl Iterator<Item = &'a Part>, with_images: bool) -> Option<Entry<'a>> {
    let mut images = Vec::new();
    let text = |part: &'a Part| match part {
        Part::Text(Prose { text, .. }) | Part::Command { text, .. } | Part::Hidden { text } => {
            (!is_blank(text)).then(|| text.into())
        }
        Part::Attachment { name, text } => {
            Some(format!("<attachment name={name:?}>\n{text}\n</attachment>").into())
        }
        Part::Image(Picture { name, content, .. }) => Some(Cow::from(match content {
            Some(image) if with_images && is_sendable(image) => {
                images.push(image);
                format!("(The image {name:?} is attached.)")
            }
            Some(_) => format!("(The image {name:?} is left out: this model cannot take it.)"),
            None => format!("(The image {name:?} is left out: its file is gone.)"),
        })),
        Part::Tool(call) => {
            let (command, output) = (call.subject().unwrap_or_default(), result(call, false).0);
            let output = output.trim_end();
            Some(format!("I ran this command:\n<shell>\n$ {command}\n{output}\n</shell>").into())
        }
        Part::Reasoning(_) => None,
    };
    let texts: Vec<_> = parts.filter_map(text).collect();
    (!texts.is_empty()).then_some(Entry::User(texts, images))
}

fn is_sendable(image: &Image) -> bool {
    (1..=MAX_IMAGE_BASE64).contains(&image.base64.len())
        && IMAGE_TYPES.contains(&image.media_type.as_str())
}

fn step<'a>(
    message: &'a Message,
    own: bool,
    rules: &Rules,
    used_ids: &mut HashSet<Cow<'a, str>>,
) -> Vec<Item<'a>> {
    let signed = own && Some(message.id) > rules.repairs.reasoning_through;
    let with_images = rules.takes_images(message);
    let data =
        |data: &'a Option<Box<Value>>| data.as_deref().filter(|_| signed).unwrap_or(&Value::Null);
    let item = |part: &'a Part| match part {
        Part::Text(Prose { text, provider_data }) if !is_blank(text) => {
            Some(Item::Text { text, data: data(provider_data) })
        }
        Part::Reasoning(Prose { text, provider_data: Some(data) }) if signed => {
            Some(Item::Reasoning { text, data })
        }
        Part::Tool(call) => {
            let (output, images) = result(call, with_images);
            Some(Item::Call(Call {
                id: call_id(&call.id, own, rules.ids, used_ids),
                name: tool_name(&call.name),
                arguments: arguments(&call.arguments),
                data: data(&call.provider_data),
                output,
                failed: call.status != ToolStatus::Completed,
                images,
            }))
        }
        _ => None,
    };
    message.parts.iter().filter_map(item).collect()
}

fn result(call: &ToolCall, with_images: bool) -> (Cow<'_, str>, Vec<&Image>) {
    let mut output = Cow::from(match call.status {
        ToolStatus::Pending => return ("The call was interrupted before it ran.".into(), vec![]),
        ToolStatus::Running => {
            return ("The call was interrupted, and its effect is unknown.".into(), vec![]);
        }
        _ if is_blank(&call.result.output) => "(no output)",
        _ => &call.result.output,
    });
    let fits = |image: &&Image| with_images && is_sendable(image);
    let images: Vec<_> = call.result.images.iter().filter(fits).collect();
    if images.len() < call.result.images.len() {
        output.to_mut().push_str("\n(An image is left out: this model cannot take it.)");
    }
    (output, images)
}

fn call_id<'a>(
    id: &'a str,
    own: bool,
    rule: Ids,
    used: &mut HashSet<Cow<'a, str>>,
) -> Cow<'a, str> {
    let legal = match rule {
        Ids::Short => id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric()),
        Ids::OwnOrWord if own => id.chars().all(|c| c.is_ascii_graphic()),
        Ids::OwnOrWord | Ids::Word => id.chars().all(is_word),
    };
    let mut id = Cow::from(id);
    let mut acceptable = legal && (1..=MAX_ID_BYTES).contains(&id.len());
    let mut number = used.len();
    while !acceptable || used.contains(&id) {
        id = format!("c{number:08}").into();
        (acceptable, number) = (true, number + 1);
    }
    used.insert(id.clone());
    id
}

fn tool_name(name: &str) -> Cow<'_, str> {
    match name.len() {
        0 => "unnamed".into(),
        ..=MAX_NAME_BYTES if name.chars().all(is_word) => name.into(),
        _ => name.chars().map(|c| if is_word(c) { c } else { '_' }).take(MAX_NAME_BYTES).collect(),
    }
}

/// The arguments as written, or `{}` if they are no object. The call's result says what was wrong.
fn arguments(text: &str) -> &RawValue {
    let text = if is_object(text) { text } else { "{}" };
    serde_json::from_str(text).unwrap_or(RawValue::NULL)
}

/// Parses in full, since skipping over JSON lets through escapes and numbers that servers refuse.
pub fn is_object(text: &str) -> bool {
    text.trim_end().ends_with('}') && serde_json::from_str::<Map<String, Value>>(text).is_ok()
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_' || c == '-'
}

fn is_blank(text: &str) -> bool {
    text.trim_start().is_empty()
}
