//! An engine behind HTTP.
//!
//! The server is one more client of the engine, on a thread of its own, and knows nothing of what a
//! request means. [`routes`] names them, and the protocol's types give their schemas.

mod feed;
mod guard;
mod line;
mod listen;
mod openapi;
mod page;
mod refusal;
mod routes;
mod socket;
mod streams;

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use tokio_util::sync::CancellationToken;

pub use self::guard::Guard;
use self::line::Line;
use self::streams::Streams;
use crate::engine::{Engine, Sender, Setup};
use crate::protocol::{FailureCode, PermissionMode, SessionInfo, SessionRequest};

struct Server {
    engine: Sender,
    guard: Guard,
    streams: Streams,
    tickets: socket::Tickets,
}

/// Serves the project of `directory` until its engine is told to end.
pub fn serve(
    setup: Setup,
    directory: &Path,
    listener: TcpListener,
    guard: Guard,
) -> anyhow::Result<()> {
    listen::allow_enough_files();
    listener.set_nonblocking(true)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let listener = runtime.block_on(async { tokio::net::TcpListener::from_std(listener) })?;
    let (mode, ended) = (setup.config.permission_mode, CancellationToken::new());
    let engine = Engine::start_server(setup, directory, ended.clone().drop_guard())?;
    let server = Arc::new(Server {
        engine: engine.sender(),
        guard,
        streams: Streams::default(),
        tickets: Default::default(),
    });
    runtime.block_on(ended.run_until_cancelled(async {
        resume_turns(&server, mode).await;
        listen::accept(listener, routes::router(server)).await;
    }));
    Ok(())
}

/// Nobody opens a server's sessions by hand, so it goes on with those that were cut off.
async fn resume_turns(server: &Server, mode: PermissionMode) {
    let mut line = Line::open(&server.engine);
    let interrupted = line.ask::<Vec<SessionInfo>>(SessionRequest::Interrupted { directory: None });
    for SessionInfo { id, .. } in interrupted.await.unwrap_or_default() {
        let resumed = line.ask::<()>(SessionRequest::Resume { session: id.clone(), mode }).await;
        if let Some(error) = resumed.err().filter(|it| it.code != FailureCode::OtherProject) {
            tracing::warn!(session = %id, %error, "a turn is not resumed");
        }
    }
}
