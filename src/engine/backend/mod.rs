//! Turns that another agent answers, over the Agent Client Protocol.
//!
//! The log stays the truth. What the agent reports is stored as ordinary steps and calls, and what
//! it asks for passes the same rules as a call of vireo's own. Its own session is only a copy, which
//! is made again from the log whenever it no longer matches.

mod catalog;
mod exchange;
mod guest;
mod requests;
mod scribe;
mod terms;
mod thread;

use std::mem;

use serde_json::Value;
use tokio::sync::mpsc;

pub(super) use self::catalog::{accounts, compaction, describe, list, models, use_account};
use self::exchange::Exchange;
use self::guest::Guest;
pub(super) use self::guest::Guests;
pub(super) use self::terms::{Terms, account};
use super::checkpoints::{self, Opened};
use super::extension::Hooks;
use super::run::Run;
use super::turn::Turn;
use super::work::Stop;
use crate::checkpoint::Reach;
use crate::protocol::{Change, Level};

pub(super) async fn answer(run: &Run, turn: &Turn) -> Result<(), Stop> {
    let hooks = Hooks { run, turn };
    hooks.open_turn().await?;
    let terms = Terms::of(run, &turn.settings)?;
    let (mut guest, known) = run.unless_halted(Guest::reach(run, &terms)).await??;
    let result = async {
        run.unless_halted(guest.adjust(hooks, &terms)).await??;
        let prompt = thread::prompt(hooks, &terms, &guest.agent, known)?;
        let (checkpoint, (wrote, writes)) =
            (checkpoints::open(run, Reach::Anything).await?, mpsc::channel(1));
        let conversation = converse(hooks, &terms, &mut guest, prompt, wrote);
        let (result, recorded) = tokio::join!(conversation, record_files(run, checkpoint, writes));
        recorded.and(result)
    };
    let result = result.await;
    catalog::remember(run, &terms.backend, &guest.agent.offer);
    run.core.guests.keep(run, guest);
    result
}

/// The agent writes files by itself and need not say so first, so checkpoints cover the whole turn.
/// A new one after each of its `writes` lets the diff follow it.
async fn record_files(
    run: &Run,
    mut open: Opened,
    mut writes: mpsc::Receiver<()>,
) -> Result<(), Stop> {
    while writes.recv().await.is_some() {
        // One that is opened after a halt records nothing, and the agent may still be writing.
        let next = checkpoints::open(run, Reach::Anything).await?;
        let done = if run.halted().is_cancelled() { next } else { mem::replace(&mut open, next) };
        done.close(run).await?;
    }
    open.close(run).await
}

/// The link is stored before and after, so that a fork of half a turn is known from a whole one.
async fn converse(
    hooks @ Hooks { run, turn }: Hooks<'_>,
    terms: &Terms,
    guest: &mut Guest,
    prompt: Vec<Value>,
    wrote: mpsc::Sender<()>,
) -> Result<(), Stop> {
    if run.halted().is_cancelled() {
        return Err(Stop::Halted);
    }
    let mut link = terms.link(hooks, guest);
    guest.linked = run.record(Change::BackendLinked { link: link.clone() })?;
    let mut exchange = Exchange::new(hooks, terms, &mut guest.agent, guest.cost, wrote);
    let result = exchange.answer(prompt).await;
    link.cost = exchange.into_cost();
    guest.cost = link.cost;
    guest.linked = run.record(Change::BackendLinked { link })?;
    if result.is_ok() && super::turn::steps_of(&run.history(), turn.id).next().is_none() {
        run.note(Level::Info, format!("{} is done, and had nothing to say.", terms.backend.title))?;
    }
    result
}
