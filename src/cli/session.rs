//! `vireo session`.

use anyhow::{Context, bail};
use clap::{Subcommand, ValueEnum};
use serde_json::json;

use super::args::{Resume, session_id};
use super::{Place, markdown, output};
use crate::client::Client;
use crate::config::Flags;
use crate::protocol::{
    Change, Extent, Grouping, Level, MessageId, Move, Note, SessionEvent, SessionId, SessionInfo,
    SessionRequest, Snapshot, Spending, Staging, Status, Timestamp, UndoRequest,
};
use crate::store::State;
use crate::text::figures;

/// The layout of `export --format json`.
const EXPORT_VERSION: u32 = 1;

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List this directory's sessions, newest first
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Print a whole conversation
    Export {
        #[arg(value_parser = session_id)]
        id: SessionId,
        #[arg(long, value_enum, default_value_t = Format::Md)]
        format: Format,
    },
    /// Make a new session that starts with this one's conversation, and print its id
    Fork {
        #[arg(value_parser = session_id)]
        id: SessionId,
        /// Stop after this message; `export --format json` shows their ids
        #[arg(long, value_name = "MESSAGE", value_parser = clap::value_parser!(i64).range(1..))]
        at: Option<i64>,
    },
    /// Take back a session's last turn, and what it did to the files
    Undo(Crossing),
    /// Bring back the turn that was undone last
    Redo(Crossing),
    /// Give a session a title of your own
    Rename {
        #[arg(value_parser = session_id)]
        id: SessionId,
        #[arg(required = true)]
        title: Vec<String>,
    },
    /// Have the model summarise a conversation, to make room in its window
    Compact {
        #[arg(value_parser = session_id)]
        id: SessionId,
        /// What the summary should dwell on
        focus: Vec<String>,
    },
    /// Put a note in a session's thread
    Note {
        #[arg(value_parser = session_id)]
        id: SessionId,
        text: String,
        #[arg(long, value_enum, default_value_t = NoteLevel::Info)]
        level: NoteLevel,
        /// Do nothing if the session has had a note under this name
        #[arg(long, value_name = "NAME")]
        once: Option<String>,
        /// Tell the model this ahead of the next message
        #[arg(long, value_name = "TEXT")]
        preamble: Option<String>,
    },
    /// Show the tokens and the cost of all sessions
    Usage {
        /// session, model or day
        #[arg(long, default_value = "day")]
        by: Grouping,
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Delete all that was said in a session, and keep the session
    Clear {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
    /// Delete a session with its attachments and saved tool output
    Delete {
        #[arg(value_parser = session_id)]
        id: SessionId,
    },
}

#[derive(clap::Args)]
pub struct Crossing {
    #[arg(value_parser = session_id)]
    pub id: SessionId,
    /// Move the conversation, and no file
    #[arg(long, conflicts_with = "files")]
    pub conversation: bool,
    /// Move the files, and not the conversation
    #[arg(long)]
    pub files: bool,
    /// Print what is staged as JSON
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum NoteLevel {
    Info,
    Warning,
    Error,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Md,
    Json,
}

pub fn main(mut here: Place, flags: &Flags, command: Command) -> anyhow::Result<()> {
    if let Command::Compact { id, .. } = &command {
        here = here.of_session(&Resume { latest: false, session: Some(id.clone()) })?;
    }
    let (mut client, _engine) = here.connect()?;
    match command {
        Command::List { json } => {
            let request = SessionRequest::List { directory: here.directory.clone(), limit: None };
            let sessions: Vec<SessionInfo> = client.call(request)?;
            if json {
                return Ok(output::json(&sessions)?);
            }
            if sessions.is_empty() {
                output::progress("This directory has no sessions.");
            }
            let age = |info: &SessionInfo| figures::age(Timestamp::now().since(info.updated));
            let row = |info: &SessionInfo| [info.id.to_string(), age(info), info.title.clone()];
            output::table(&sessions.iter().map(row).collect::<Vec<_>>())?;
        }
        Command::Export { id, format } => {
            let snapshot: Box<Snapshot> = client.call(SessionRequest::Export { session: id })?;
            let Snapshot { info, page, .. } = *snapshot;
            match format {
                Format::Md => output::line(markdown::conversation(&info, &page.messages))?,
                Format::Json => output::json(
                    &json!({ "version": EXPORT_VERSION, "session": info, "messages": page.messages }),
                )?,
            }
        }
        Command::Fork { id: session, at } => {
            let (at, fork) = (at.map(MessageId), SessionId::generate());
            output::line(
                client.call::<SessionInfo>(SessionRequest::Fork { session, at, fork })?.id.0,
            )?;
        }
        Command::Undo(how) => cross(&mut client, how, Move::Back(1))?,
        Command::Redo(how) => cross(&mut client, how, Move::Forward(1))?,
        Command::Rename { id, title } => {
            client.call::<()>(SessionRequest::Rename { session: id, title: title.join(" ") })?;
        }
        Command::Compact { id, focus } => compact(&mut client, flags, id, focus.join(" "))?,
        Command::Note { id: session, text, level, once, preamble } => {
            let level = match level {
                NoteLevel::Info => Level::Info,
                NoteLevel::Warning => Level::Warning,
                NoteLevel::Error => Level::Error,
            };
            let id = once.unwrap_or_else(|| format!("{:016x}", fastrand::u64(..)));
            let note = Note { id, level, text, preamble };
            client.call::<()>(SessionRequest::Note { session, note })?;
        }
        Command::Usage { by, json } => {
            let rows: Vec<Spending> = client.call(SessionRequest::Usage { by })?;
            if json { output::json(&rows)? } else { usage(by, &rows)? }
        }
        Command::Clear { id } => {
            client.call::<()>(SessionRequest::Clear { session: id, force: false })?;
        }
        Command::Delete { id } => {
            client.call::<()>(SessionRequest::Delete { session: id.clone() })?;
            State::open(&here.paths.state)?.forget(&id.0)?;
        }
    }
    Ok(())
}

/// Prints all that is staged afterwards.
fn cross(client: &mut Client, how: Crossing, to: Move) -> anyhow::Result<()> {
    let extent = match how {
        Crossing { conversation: true, .. } => Extent::Conversation,
        Crossing { files: true, .. } => Extent::Files,
        _ => Extent::Both,
    };
    let staging: Staging = client.call(UndoRequest::Move { session: how.id, to, extent })?;
    if how.json {
        return Ok(output::json(&staging)?);
    }
    if staging == Staging::default() {
        output::progress("The session is as its last turn left it.");
    }
    Ok(output::table(&staging.rows())?)
}

fn compact(
    client: &mut Client,
    flags: &Flags,
    session: SessionId,
    focus: String,
) -> anyhow::Result<()> {
    let snapshot: Box<Snapshot> =
        client.call(SessionRequest::Attach { session: session.clone() })?;
    let mut settings = snapshot.settings.context("the session has had no turn")?;
    flags.model.iter().for_each(|model| settings.switch_model(model));
    settings.account = flags.account.clone().or(settings.account);
    let focus = Some(focus).filter(|focus| !focus.trim().is_empty());
    client.call::<()>(SessionRequest::Compact { session: session.clone(), settings, focus })?;
    loop {
        match client.next_event(&session)? {
            SessionEvent::Recorded(record) => match record.change {
                Change::Compacted { summary, .. } => output::line(summary)?,
                Change::NoteAdded { level: Level::Error, text, .. } => bail!(text),
                Change::NoteAdded { text, .. } => output::progress(text),
                _ => {}
            },
            SessionEvent::Broken { error } => bail!(error),
            SessionEvent::Status(Status::Idle) => return Ok(()),
            _ => {}
        }
    }
}

fn usage(by: Grouping, rows: &[Spending]) -> std::io::Result<()> {
    let heads =
        [by.as_str(), "requests", "input", "cache read", "cache write", "output", "cost", ""];
    let row = |Spending { key, title, requests, usage, cost }: &Spending| {
        [
            if key.is_empty() { "(deleted)".into() } else { key.clone() },
            requests.to_string(),
            figures::count(usage.input),
            figures::count(usage.cache_read),
            figures::count(usage.cache_write),
            figures::count(usage.output),
            cost.map(figures::dollars).unwrap_or_default(),
            title.clone().unwrap_or_default(),
        ]
    };
    let table = [heads.map(String::from)].into_iter().chain(rows.iter().map(row));
    output::table(&table.collect::<Vec<_>>())
}
