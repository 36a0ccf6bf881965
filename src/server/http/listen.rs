//! Takes connections, up to a limit.

use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use crate::protocol::{Failure, FailureCode};

pub(super) const MOST_CONNECTIONS: usize = 512;
/// So many more are told that the server is full. Any beyond those are just closed.
const MOST_TURNED_AWAY: usize = 64;
/// For a request's headers, and so also for an idle connection's next.
const HEADERS: Duration = Duration::from_secs(10);
/// After a failure to accept, as when no file can be opened.
const PAUSE: Duration = Duration::from_millis(200);
/// For the connections, and for the sessions' locks and models.
const FILES: u64 = 4096;

/// A connection's place within the limit, which each of its requests carries.
pub(super) type Seat = Arc<OwnedSemaphorePermit>;

pub(super) fn allow_enough_files() {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let current = current.map(|it| it.max(FILES).min(maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current, maximum });
}

pub(super) async fn accept(listener: TcpListener, router: Router) {
    let full = Router::new().fallback(async || {
        let message = format!("the server takes {MOST_CONNECTIONS} connections at once");
        Failure::new(FailureCode::TooManyConnections, message)
    });
    let rooms = [(MOST_CONNECTIONS, router), (MOST_TURNED_AWAY, full)]
        .map(|(seats, router)| (Arc::new(Semaphore::new(seats)), router));
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            tokio::time::sleep(PAUSE).await;
            continue;
        };
        let free = rooms.iter().find_map(|(seats, router)| {
            Some((Arc::clone(seats).try_acquire_owned().ok()?, router))
        });
        if let Some((seat, router)) = free {
            tokio::spawn(converse(stream, router.clone(), Arc::new(seat)));
        }
    }
}

async fn converse(stream: TcpStream, router: Router, seat: Seat) {
    let _ = stream.set_nodelay(true);
    let router = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: hyper::Request<hyper::body::Incoming>| {
        request.extensions_mut().insert(Arc::clone(&seat));
        router.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADERS);
    // How a connection ends is its client's business.
    let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
}
