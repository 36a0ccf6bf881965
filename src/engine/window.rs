//! The part of a session that a model is shown: a summary in place of what was compacted, old tool
//! output cut short, the user's edits, and images read from their files. The store keeps everything
//! as it was.
//!
//! A part that is left out becomes a blank one, so that every other keeps its id.

use std::collections::BTreeMap;
use std::fs;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::run::Run;
use super::{Core, side};
use crate::protocol::{
    Change, Image, Message, MessageId, PageAt, Part, PartId, Picture, Prose, Record, Role, Seq,
    SessionId, ToolCall, Treatment, TurnId,
};
use crate::store::{Mark, Store, StoreError};

/// A rough mean over prose and code.
pub(super) const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: u64 = 1600;
/// How much of a pruned call's output stays.
const PRUNED_BYTES: usize = 400;

/// The id of the message that holds a compaction's summary.
pub(super) const SUMMARY: MessageId = MessageId(0);
const BLANK: Part = Part::Hidden { text: String::new() };

pub(super) fn is_reshaped_by(change: &Change) -> bool {
    use Change::{Compacted, ContextEdited, ContextFrozen, HeadMoved, OutputsPruned, Promoted};
    matches!(
        change,
        Compacted { .. }
            | ContextEdited { .. }
            | ContextFrozen { .. }
            | HeadMoved { .. }
            | OutputsPruned { .. }
            | Promoted
    )
}

/// The messages, and the last change that shortened them.
pub(super) fn load(
    core: &Core,
    store: &Store,
    session: &SessionId,
) -> Result<(Vec<Message>, Seq), StoreError> {
    let (mut window, fork) = (Window::read(store, session)?, store.head(session)?.info.fork);
    let mut messages = std::mem::take(&mut window.messages);
    for message in &mut messages {
        let treatments = window.treatments(message);
        let parts = std::mem::take(&mut message.parts).into_iter().zip(treatments);
        message.parts = parts.map(|(part, how)| window.treat(message, part, how)).collect();
        load_images(core, session, message);
        let made = if message.id == SUMMARY { window.compacted } else { Seq(message.id.0) };
        fork.iter().for_each(|fork| side::instruct(fork, made, message));
    }
    Ok((messages, window.reshaped))
}

/// What may be pruned or compacted of the history.
pub(super) fn unpinned(run: &Run) -> Result<Vec<Message>, StoreError> {
    let mut messages = Vec::clone(&run.history());
    let compacted = run.store.latest_seq(&run.session, Mark::Compaction)?;
    for id in pins(&edits(&run.store, &run.session, compacted)?) {
        id.find_mut(&mut messages).into_iter().for_each(|part| *part = BLANK);
    }
    messages.iter_mut().for_each(|it| it.parts.retain(|part| !side::is_instruction(part)));
    Ok(messages)
}

/// What the model's window is made from.
#[derive(Default)]
pub(super) struct Window {
    /// As they were said: the summary, those before it with a pinned part, and those after it.
    pub messages: Vec<Message>,
    edits: BTreeMap<PartId, Treatment>,
    /// The first message that is not compacted, and the first that is not pruned.
    first: MessageId,
    unpruned: MessageId,
    /// Updates to the system context belong to the baseline that they were made against.
    epoch: Seq,
    compacted: Seq,
    reshaped: Seq,
}

impl Window {
    pub fn read(store: &Store, session: &SessionId) -> Result<Self, StoreError> {
        let mut window = Self::default();
        if let Some(Record { seq, at, change: Change::Compacted { before, summary, .. } }) =
            store.latest(session, Mark::Compaction)?
        {
            let text =
                format!("Our conversation so far, in summary:\n<summary>\n{summary}\n</summary>");
            let (turn, parts) = (TurnId::ROOT, vec![Part::Hidden { text }]);
            window.messages.push(Message {
                id: SUMMARY,
                turn,
                created: at,
                role: Role::User,
                parts,
            });
            (window.first, window.compacted, window.reshaped) = (before, seq, seq);
        }
        window.epoch = store.latest_seq(session, Mark::Baseline)?.max(window.compacted);
        window.edits = edits(store, session, window.compacted)?;
        let mut pinned: Vec<_> = pins(&window.edits).map(|part| part.message).collect();
        pinned.dedup();
        for &id in pinned.iter().filter(|id| **id != SUMMARY && **id < window.first) {
            window.messages.extend(store.page(session, PageAt::From(id), 1)?.messages);
        }
        let mut messages = store.messages_from(session, window.first)?;
        messages.retain(|it| window.holds(it) || pinned.binary_search(&it.id).is_ok());
        window.messages.extend(messages);

        if let Some(Record { seq, change: Change::OutputsPruned { before, .. }, .. }) =
            store.latest(session, Mark::Pruning)?
        {
            (window.unpruned, window.reshaped) = (before, window.reshaped.max(seq));
        }
        window.reshaped = window.reshaped.max(store.latest_seq(session, Mark::Edit)?);
        Ok(window)
    }

    /// Whether a message is there without being pinned.
    pub fn holds(&self, message: &Message) -> bool {
        let is_outdated = matches!(message.role, Role::Note { .. }) && message.id.0 <= self.epoch.0;
        message.id == SUMMARY || message.id >= self.first && !is_outdated
    }

    /// One for each part. Providers refuse a call without the thinking that led to it, so that
    /// stays for as long as any call of its step does.
    pub fn treatments(&self, message: &Message) -> Vec<&Treatment> {
        let own = |index| {
            self.edits.get(&PartId { message: message.id, index }).unwrap_or(&Treatment::Kept)
        };
        let of_calls = [&Treatment::Pinned, &Treatment::Kept]
            .into_iter()
            .find(|wanted| message.calls().any(|(index, _)| own(index) == *wanted));
        let treatment = |(index, part)| match goes_with_calls(message, part) {
            true => of_calls.unwrap_or(&Treatment::Dropped),
            false => own(index),
        };
        message.parts.iter().enumerate().map(treatment).collect()
    }

    /// What a request would hold of a part of `message`.
    pub fn treat(&self, message: &Message, mut part: Part, treatment: &Treatment) -> Part {
        match (treatment, &message.role) {
            (Treatment::Pinned, _) => return part,
            _ if !self.holds(message) => return BLANK,
            (Treatment::Dropped, _) => return BLANK,
            (Treatment::Summarised { text, .. }, Role::Assistant { .. }) => {
                return Part::text(framed(text));
            }
            (Treatment::Summarised { text, .. }, _) => return Part::Hidden { text: framed(text) },
            (Treatment::Kept, _) => {}
        }
        if message.id < self.unpruned {
            prune(&mut part);
        }
        part
    }
}

pub(super) fn goes_with_calls(message: &Message, part: &Part) -> bool {
    matches!(part, Part::Reasoning(_)) && message.calls().next().is_some()
}

/// The last edit of each part. One of a summary goes with that, at the next compaction.
fn edits(
    store: &Store,
    session: &SessionId,
    compacted: Seq,
) -> Result<BTreeMap<PartId, Treatment>, StoreError> {
    let mut all = BTreeMap::new();
    for Record { seq, change, .. } in store.marked(session, Mark::Edit, Seq(0))? {
        if let Change::ContextEdited { edits, .. } = change {
            let current =
                edits.into_iter().filter(|it| it.part.message != SUMMARY || seq > compacted);
            all.extend(current.map(|it| (it.part, it.treatment)));
        }
    }
    Ok(all)
}

fn pins(edits: &BTreeMap<PartId, Treatment>) -> impl Iterator<Item = PartId> {
    edits.iter().filter(|(_, treatment)| **treatment == Treatment::Pinned).map(|(part, _)| *part)
}

pub(super) fn is_blank(part: &Part) -> bool {
    *part == BLANK
}

pub(super) fn framed(summary: &str) -> String {
    format!("[In summary, in place of what was said and done here: {summary}]")
}

/// An image whose file is gone stays without content, and the model is told so.
pub(super) fn load_images(core: &Core, session: &SessionId, message: &mut Message) {
    for part in &mut message.parts {
        if let Part::Image(Picture { file, content, .. }) = part
            && let Some((_, kind)) = file.rsplit_once('.')
            && let Some(bytes) = read_image(core, session, file)
        {
            *content =
                Some(Image { media_type: format!("image/{kind}"), base64: BASE64.encode(bytes) });
        }
    }
}

/// A fork finds the images that it inherited with the session that they were sent in.
pub(super) fn read_image(core: &Core, session: &SessionId, file: &str) -> Option<Vec<u8>> {
    let lineage = core.store().ok()?.lineage(session).ok()?;
    lineage.iter().find_map(|holder| fs::read(core.attachments(holder).join(file)).ok())
}

pub(super) fn prune(part: &mut Part) {
    if let Part::Tool(call) = part
        && is_prunable(call)
    {
        let result = &mut call.result;
        result.output.truncate(result.output.floor_char_boundary(PRUNED_BYTES));
        result.output.push_str("\n[The rest was pruned to save room.]");
        result.images.clear();
    }
}

/// The user's answers, a subagent's findings and a skill's instructions cannot simply be read again.
fn is_prunable(ToolCall { name, result, .. }: &ToolCall) -> bool {
    let is_long = result.output.len() > 2 * PRUNED_BYTES || !result.images.is_empty();
    is_long && !["question", "task", "skill"].contains(&name.as_str())
}

/// About how many tokens `history` makes of a request whose system prompt and tools take `fixed`:
/// the provider's last count if that is from after `reshaped`, and an estimate of what followed.
pub(super) fn tokens(history: &[Message], reshaped: MessageId, fixed: u64) -> u64 {
    let mut since = 0_u64;
    for message in history.iter().rev() {
        if let Role::Assistant { result: Some(result), .. } = &message.role
            && result.usage.total() > 0
            && message.id > reshaped
        {
            let results = message.calls().map(|(_, call)| result_tokens(call));
            return result.usage.total().saturating_add(since + results.sum::<u64>());
        }
        since += estimate(message);
    }
    since + fixed
}

pub(super) fn estimate(message: &Message) -> u64 {
    message.parts.iter().map(|part| part_tokens(&message.role, part)).sum()
}

pub(super) fn part_tokens(role: &Role, part: &Part) -> u64 {
    match part {
        Part::Image(_) => IMAGE_TOKENS,
        Part::Tool(call) => tokens_in(call.arguments.len()) + result_tokens(call),
        Part::Hidden { text } => tokens_in(text.len()),
        _ if matches!(role, Role::Note { .. }) => 0,
        part => tokens_in(text_bytes(part)),
    }
}

fn result_tokens(ToolCall { result, .. }: &ToolCall) -> u64 {
    tokens_in(result.output.len()) + result.images.len() as u64 * IMAGE_TOKENS
}

pub(super) fn tokens_in(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}

pub(super) fn text_bytes(part: &Part) -> usize {
    match part {
        Part::Text(Prose { text, .. })
        | Part::Reasoning(Prose { text, .. })
        | Part::Tool(ToolCall { arguments: text, .. })
        | Part::Attachment { text, .. }
        | Part::Command { text, .. }
        | Part::Hidden { text } => text.len(),
        Part::Image(_) => 0,
    }
}
