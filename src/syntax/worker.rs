//! The thread. It starts with the first job, sleeps between jobs, and ends with its [`Worker`].

use std::cell::OnceCell;
use std::sync::Arc;
use std::sync::mpsc::{self, Sender};
use std::thread;

use super::parse::Grammars;

/// Says whether it made anything to draw.
type Job = Box<dyn FnOnce(&mut Grammars) -> bool + Send>;

/// Only touched pages count as memory, and a deeply nested text needs many.
const STACK_BYTES: usize = 64 * 1024 * 1024;

pub struct Worker {
    wake: Arc<dyn Fn() + Send + Sync>,
    jobs: OnceCell<Sender<Job>>,
    #[cfg(test)]
    asked: std::cell::Cell<bool>,
}

impl Worker {
    pub fn new(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self {
            wake: Arc::new(wake),
            jobs: OnceCell::new(),
            #[cfg(test)]
            asked: false.into(),
        }
    }

    /// Without a thread the job is dropped, and its text stays plain.
    pub fn run(&self, job: impl FnOnce(&mut Grammars) -> bool + Send + 'static) {
        #[cfg(test)]
        self.asked.set(true);
        let _ = self.jobs.get_or_init(|| self.spawn()).send(Box::new(job));
    }

    fn spawn(&self) -> Sender<Job> {
        let (sender, jobs) = mpsc::channel::<Job>();
        let wake = Arc::clone(&self.wake);
        let work = move || {
            let mut grammars = Grammars::default();
            for job in jobs {
                if job(&mut grammars) {
                    wake();
                }
            }
        };
        let work = || {
            // A key must not wait for a core behind a parse. Elsewhere it would slow every thread.
            #[cfg(target_os = "linux")]
            let _ = rustix::process::nice(10);
            work();
        };
        let thread = thread::Builder::new().name("syntax".into()).stack_size(STACK_BYTES);
        if let Err(error) = thread.spawn(work) {
            tracing::error!("cannot start highlighting: {error}");
        }
        sender
    }

    /// Waits for the jobs since the last wait, and says whether there were any.
    #[cfg(test)]
    pub fn wait(&self) -> bool {
        if self.asked.get() {
            let (reached, end) = mpsc::channel();
            self.run(move |_| reached.send(()).is_err());
            end.recv().expect("the thread has died");
        }
        self.asked.take()
    }
}
