//! How an agent's own session stands to vireo's, and what it has yet to be told.
//!
//! Its session can be used only if it holds exactly what the log does. After an undo, or in a fork
//! of a conversation that has gone on since, it holds more, and a new one is told the story instead.

use serde_json::Value;

use super::terms::Terms;
use crate::acp::{Agent, prompt_blocks, text_block};
use crate::engine::extension::Hooks;
use crate::engine::retelling;
use crate::engine::run::Run;
use crate::protocol::{BackendLink, Change, Level, Message, MessageId, Record, Role, Seq, TurnId};
use crate::store::{Mark, StoreError};

const MAX_RETOLD_BYTES: usize = 192 * 1024;
const RETOLD: &str = "This part of our conversation took place elsewhere, so here is its transcript. \
    Take it as having happened, and do not answer it again.";
const RESUMED: &str = "You were cut off by a restart while you answered the message below. Go on from \
    where you were. A call that had no result may or may not have taken effect, so check before you \
    repeat it.";

/// The last on the current line of the conversation.
pub fn last_link(run: &Run, backend: &str) -> Result<Option<(Seq, BackendLink)>, StoreError> {
    let is_its = |(_, link): &(Seq, BackendLink)| link.backend == backend;
    Ok(match run.store.latest(&run.session, Mark::Backend)?.and_then(link) {
        Some(latest) if !is_its(&latest) => {
            let all = run.store.marked(&run.session, Mark::Backend, Seq(0))?;
            all.into_iter().filter_map(link).rfind(is_its)
        }
        latest => latest,
    })
}

/// [`last_link`], if the agent's session is still as it was then.
pub fn usable_link(run: &Run, backend: &str) -> Result<Option<(Seq, BackendLink)>, StoreError> {
    let Some((seq, last)) = last_link(run, backend)? else { return Ok(None) };
    // The owner of a fork's link may be gone.
    let since = run.store.marked_anywhere(&last.owner, Mark::Backend, Seq(seq.0 - 1));
    let uses = since.unwrap_or_default().into_iter().filter_map(link);
    let is_current = uses.filter(|(_, it)| it.remote == last.remote).map(|(at, _)| at).eq([seq]);
    let is_edited = run.store.latest_seq(&run.session, Mark::Edit)? > seq;
    Ok((is_current && !is_edited).then_some((seq, last)))
}

fn link(record: Record) -> Option<(Seq, BackendLink)> {
    if let Change::BackendLinked { link } = record.change { Some((record.seq, link)) } else { None }
}

pub fn unreadable(link: &BackendLink, account: &str) -> String {
    format!(
        "the account `{account}` cannot read this conversation, which is on `{}`; \
         fork the session to go on there",
        link.account
    )
}

/// The turn's input, with whatever the agent has missed. It knows all turns up to `known`.
pub fn prompt(
    hooks @ Hooks { run, turn }: Hooks<'_>,
    terms: &Terms,
    agent: &Agent,
    known: Option<TurnId>,
) -> Result<Vec<Value>, StoreError> {
    let history = run.history();
    let input = history.iter().position(|it| it.turn == turn.id).unwrap_or(history.len());
    let is_resumed = known == Some(turn.id) || history[input..].iter().any(Message::is_step);
    let earlier = if is_resumed { &history[..] } else { &history[..input] };
    let missed =
        &earlier[earlier.partition_point(|it| known.is_some_and(|known| it.turn <= known))..];
    let retold = retelling::retell(missed, MAX_RETOLD_BYTES);
    drop(history);

    let retold =
        (!retold.is_empty()).then(|| format!("{RETOLD}\n<transcript>\n{retold}\n</transcript>"));
    let instructions =
        terms.instructions.as_ref().map(|it| format!("For this message only:\n{it}"));
    let notes =
        retold.into_iter().chain(is_resumed.then(|| RESUMED.to_owned())).chain(instructions);
    let mut notes: Vec<_> = notes.map(|text| text_block(&text)).collect();
    let mut said = said_since(hooks, terms, agent, MessageId(turn.id.0))?;
    // An agent sees a command only at the very start.
    let command =
        said.iter().enumerate().find_map(|(at, it)| Some((at, own_command(it, terms, agent)?)));
    if let Some((at, command)) = command.filter(|_| !is_resumed) {
        said.remove(at);
        notes.insert(0, text_block(&command));
    }
    Ok([notes, said].concat())
}

/// `/BACKEND:NAME` reaches a command whose name vireo uses itself.
fn own_command(block: &Value, terms: &Terms, agent: &Agent) -> Option<String> {
    let line = block["text"].as_str()?.strip_prefix('/')?;
    if let Some(line) = line.strip_prefix(&format!("{}:", terms.backend.name)) {
        return Some(format!("/{line}"));
    }
    // One that has only just started may not have listed them yet.
    let (name, known) = (line.split_whitespace().next()?, &agent.offer.commands);
    let is_one = known.iter().any(|it| it.name == name) || known.is_empty() && !name.contains('/');
    is_one.then(|| format!("/{line}"))
}

/// The user's messages from `first` on.
pub fn said_since(
    Hooks { run, .. }: Hooks<'_>,
    terms: &Terms,
    agent: &Agent,
    first: MessageId,
) -> Result<Vec<Value>, StoreError> {
    let (history, takes) = (run.history(), &agent.capabilities()["promptCapabilities"]);
    let said = history[history.partition_point(|it| it.id < first)..].iter();
    let blocks = said.filter(|it| it.role == Role::User);
    let mut kept = Vec::new();
    for block in blocks.flat_map(|it| prompt_blocks(&it.parts, &run.directory, takes)) {
        match block {
            Ok(block) => kept.push(block),
            Err(image) => {
                let title = &terms.backend.title;
                run.note(
                    Level::Warning,
                    format!("{title} takes no images, so {image} is left out."),
                )?;
                kept.push(text_block(&format!("[The image {image} could not be sent.]")));
            }
        }
    }
    Ok(kept)
}
