//! A terminal on a WebSocket, for an emulator such as xterm.js.
//!
//! A browser cannot give a WebSocket a password, and a URL ends up in logs. So the password buys a
//! ticket, which is good for one connection and for a moment.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Extension;
use axum::extract::State;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::http::Uri;
use axum::response::Response;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::line::Line;
use super::listen::{MOST_CONNECTIONS, Seat};
use super::refusal::{self, Payload, malformed};
use super::{Guard, Server};
use crate::lock::held;
use crate::protocol::{
    Event, Failure, FailureCode, RequestId, TerminalEvent, TerminalId, TerminalRequest,
    TerminalScreen, TerminalState, TerminalUpdate,
};

const LIFE: Duration = Duration::from_secs(30);
const MAX_MESSAGE_BYTES: usize = 1 << 20;
/// Of input, whose replies nobody waits for.
const UNHEEDED: RequestId = RequestId(1);

/// By their hashes, so that the time to look one up says nothing of the others.
#[derive(Default)]
pub(super) struct Tickets(Mutex<HashMap<Vec<u8>, (TerminalId, Instant)>>);

#[derive(Deserialize, JsonSchema)]
pub(super) struct TicketRequest {
    terminal: TerminalId,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Ticket {
    ticket: String,
}

impl Tickets {
    fn issue(&self, terminal: TerminalId, now: Instant) -> Result<String, Failure> {
        let (ticket, mut tickets) = (Guard::token()?, held(&self.0));
        tickets.retain(|_, (_, until)| now < *until);
        if tickets.len() >= MOST_CONNECTIONS {
            return Err(Failure::new(
                FailureCode::Conflict,
                format!("{MOST_CONNECTIONS} tickets are unused"),
            ));
        }
        tickets.insert(Sha256::digest(&ticket).to_vec(), (terminal, now + LIFE));
        Ok(ticket)
    }

    fn redeem(&self, ticket: &str, now: Instant) -> Option<TerminalId> {
        let (terminal, until) = held(&self.0).remove(Sha256::digest(ticket).as_slice())?;
        (now < until).then_some(terminal)
    }
}

pub(super) async fn ticket(
    State(server): State<Arc<Server>>,
    Payload(body): Payload,
) -> Result<Response, Failure> {
    let TicketRequest { terminal } = refusal::parse(body)?;
    attach(&mut Line::open(&server.engine), &terminal).await?;
    refusal::json(&Ticket { ticket: server.tickets.issue(terminal, Instant::now())? })
}

pub(super) async fn open(
    State(server): State<Arc<Server>>,
    Extension(seat): Extension<Seat>,
    uri: Uri,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let mut query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let ticket = query.find(|(name, _)| name == "ticket").map(|(_, ticket)| ticket);
    let refused = || {
        Failure::new(FailureCode::Unauthorized, "this takes an unused ticket from /terminal/ticket")
    };
    let terminal =
        ticket.and_then(|it| server.tickets.redeem(&it, Instant::now())).ok_or_else(refused)?;
    let upgrade = upgrade.map_err(|rejection| malformed(rejection.body_text()))?;
    let upgrade = upgrade.max_message_size(MAX_MESSAGE_BYTES).max_frame_size(MAX_MESSAGE_BYTES);
    Ok(upgrade.on_upgrade(async move |mut socket| {
        relay(&mut socket, Line::open(&server.engine), terminal).await;
        let _ = socket.send(Message::Close(None)).await;
        drop(seat);
    }))
}

async fn attach(line: &mut Line, terminal: &TerminalId) -> Result<Box<TerminalScreen>, Failure> {
    line.ask(TerminalRequest::Attach { terminal: terminal.clone() }).await
}

/// Until either end has gone.
async fn relay(socket: &mut WebSocket, mut line: Line, terminal: TerminalId) -> Option<()> {
    let mut rows = Vec::new();
    loop {
        let TerminalScreen { info, update } = *attach(&mut line, &terminal).await.ok()?;
        let afresh = format!("\x1b[2J\x1b[3J{}", drawing(&update, &mut rows));
        socket.send(Message::text(afresh)).await.ok().filter(|()| info.exit.is_none())?;
        loop {
            tokio::select! {
                event = line.next() => match event? {
                    Event::Terminal { event: TerminalEvent::Updated(update), .. } => {
                        socket.send(Message::text(drawing(&update, &mut rows))).await.ok()?;
                    }
                    Event::Terminal { event: TerminalEvent::Lagged, .. } => break,
                    Event::Terminal { .. } => return None,
                    _ => {}
                },
                message = socket.recv() => {
                    if let typed @ (Message::Text(_) | Message::Binary(_)) = message?.ok()? {
                        let text = String::from_utf8_lossy(&typed.into_data()).into_owned();
                        line.sender.send(UNHEEDED, TerminalRequest::Input { terminal: terminal.clone(), text }.into());
                    }
                }
            }
        }
    }
}

/// What brings an emulator of the terminal's size up to date, its own history included.
fn drawing(update: &TerminalUpdate, rows: &mut Vec<String>) -> String {
    update.apply(rows);
    let TerminalState { height, cursor: (row, column), .. } = update.state;
    let put = |at: usize, row: &str| format!("\x1b[{}H\x1b[2K{row}\x1b[m", at + 1);
    let mut text: String =
        update.scrolled.iter().map(|row| format!("{}\x1b[{height}H\n", put(0, row))).collect();
    match update.scrolled.is_empty() {
        true => text.extend(update.rows.iter().map(|(at, row)| put(usize::from(*at), row))),
        false => text.extend(rows.iter().enumerate().map(|(at, row)| put(at, row))),
    }
    let state = &update.state;
    let modes =
        [(1, state.application_cursor), (25, !state.hides_cursor), (2004, state.bracketed_paste)];
    text.extend(
        modes.map(|(mode, is_on)| format!("\x1b[?{mode}{}", if is_on { 'h' } else { 'l' })),
    );
    text + &format!("\x1b[{};{}H", row + 1, column + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_ticket_is_good_once_and_not_for_long() {
        let (tickets, terminal, now) =
            (Tickets::default(), TerminalId("t.1".into()), Instant::now());
        let [prompt, late] = [(); 2].map(|()| tickets.issue(terminal.clone(), now).unwrap());
        assert_eq!(
            [(); 2].map(|()| tickets.redeem(&prompt, now + LIFE / 2)),
            [Some(terminal), None]
        );
        assert_eq!(tickets.redeem(&late, now + LIFE), None);
    }
}
