//! The part of a session that a model is shown: a summary in place of what was compacted, old tool
//! output cut short, and images read from their files. The store keeps everything as it was.

use std::fs;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::Core;
use crate::protocol::{
    Change, Image, Message, MessageId, Part, Picture, Prose, Record, Role, Seq, SessionId,
    ToolCall, TurnId,
};
use crate::store::{Mark, Store, StoreError};

/// A rough mean over prose and code.
pub(super) const BYTES_PER_TOKEN: usize = 4;
const IMAGE_TOKENS: u64 = 1600;
/// How much of a pruned call's output stays.
const PRUNED_BYTES: usize = 400;

pub(super) fn is_reshaped_by(change: &Change) -> bool {
    use Change::{Compacted, ContextFrozen, HeadMoved, OutputsPruned};
    matches!(
        change,
        Compacted { .. } | HeadMoved { .. } | OutputsPruned { .. } | ContextFrozen { .. }
    )
}

/// The messages, and the last change that shortened them.
pub(super) fn load(
    core: &Core,
    store: &Store,
    session: &SessionId,
) -> Result<(Vec<Message>, Seq), StoreError> {
    let (mut messages, mut first, mut compacted) = (Vec::new(), MessageId(0), Seq(0));
    if let Some(Record { seq, at, change: Change::Compacted { before, summary, .. } }) =
        store.latest(session, Mark::Compaction)?
    {
        let text =
            format!("Our conversation so far, in summary:\n<summary>\n{summary}\n</summary>");
        let (id, turn, parts) = (MessageId(0), TurnId(0), vec![Part::Hidden { text }]);
        messages.push(Message { id, turn, created: at, role: Role::User, parts });
        (first, compacted) = (before, seq);
    }
    messages.extend(store.messages_from(session, first)?);

    // Updates to the system context belong to the baseline that they were made against.
    let epoch = store.latest_seq(session, Mark::Baseline)?.max(compacted);
    messages.retain(|it| !matches!(it.role, Role::Note { .. }) || it.id.0 > epoch.0);

    let mut pruned = Seq(0);
    if let Some(Record { seq, change: Change::OutputsPruned { before, .. }, .. }) =
        store.latest(session, Mark::Pruning)?
    {
        messages.iter_mut().take_while(|it| it.id < before).for_each(prune);
        pruned = seq;
    }
    messages.iter_mut().for_each(|message| load_images(core, session, message));
    Ok((messages, compacted.max(pruned)))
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

pub(super) fn prune(message: &mut Message) {
    for part in &mut message.parts {
        if let Part::Tool(call) = part
            && is_prunable(call)
        {
            let result = &mut call.result;
            result.output.truncate(result.output.floor_char_boundary(PRUNED_BYTES));
            result.output.push_str("\n[The rest was pruned to save room.]");
            result.images.clear();
        }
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
    let tokens = |part: &Part| match part {
        Part::Image(_) => IMAGE_TOKENS,
        Part::Tool(call) => tokens_in(call.arguments.len()) + result_tokens(call),
        Part::Hidden { text } => tokens_in(text.len()),
        _ if matches!(message.role, Role::Note { .. }) => 0,
        part => tokens_in(text_bytes(part)),
    };
    message.parts.iter().map(tokens).sum()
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
