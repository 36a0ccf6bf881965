//! The thread on which a VM's I/O runs. It exists once some has been asked for.

use std::sync::Arc;
use std::{io, thread};

use tokio::runtime::{Builder, Handle};
use tokio::sync::oneshot;

use crate::provider::Http;

/// More calls on files than this wait their turn.
const BLOCKING_THREADS: usize = 8;

pub(super) struct Worker {
    pub handle: Handle,
    pub http: Arc<Http>,
    /// The thread ends when this is dropped.
    _running: oneshot::Sender<()>,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let mut builder = Builder::new_current_thread();
        let runtime = builder.enable_all().max_blocking_threads(BLOCKING_THREADS).build()?;
        let (handle, (running, ended)) = (runtime.handle().clone(), oneshot::channel());
        thread::Builder::new().name("lua-io".into()).spawn(move || {
            let _ = runtime.block_on(ended);
            runtime.shutdown_background();
        })?;
        Ok(Self { handle, http: Http::from_env().into(), _running: running })
    }
}
