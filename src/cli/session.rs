//! `vireo session`.

use serde_json::json;

use super::args::{Format, Session};
use super::{Place, markdown, output};
use crate::protocol::{SessionInfo, SessionRequest, Snapshot, Timestamp};
use crate::store::State;
use crate::text::figures;

/// The layout of `export --format json`.
const EXPORT_VERSION: u32 = 1;

pub fn main(here: &Place, command: Session) -> anyhow::Result<()> {
    let (mut client, _engine) = here.connect()?;
    match command {
        Session::List { json } => {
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
        Session::Export { id, format } => {
            let snapshot: Box<Snapshot> = client.call(SessionRequest::Export { session: id })?;
            let Snapshot { info, page, .. } = *snapshot;
            match format {
                Format::Md => output::line(markdown::conversation(&info, &page.messages))?,
                Format::Json => output::json(
                    &json!({ "version": EXPORT_VERSION, "session": info, "messages": page.messages }),
                )?,
            }
        }
        Session::Delete { id } => {
            client.call::<()>(SessionRequest::Delete { session: id.clone() })?;
            State::open(&here.paths.state)?.forget(&id.0)?;
        }
    }
    Ok(())
}
