//! The one place where the loop sleeps. What wakes it is sorted by source, so that a key can be
//! answered ahead of a backlog of engine events.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use super::terminal::TerminalEvent;
use crate::engine::Parcel;

pub struct Inbox {
    pub terminal: VecDeque<TerminalEvent>,
    /// `None` marks the engine's end.
    pub engine: VecDeque<Option<Parcel>>,
    /// Whether work on another thread has made something new to draw.
    pub redraw: bool,
    channel: (Sender<Wake>, Receiver<Wake>),
}

enum Wake {
    Terminal(TerminalEvent),
    Engine(Option<Parcel>),
    Redraw,
}

/// Says so when the engine's thread has ended, however it did.
struct EngineLine(Sender<Wake>);

impl EngineLine {
    fn send(&self, event: Option<Parcel>) {
        let _ = self.0.send(Wake::Engine(event));
    }
}

impl Drop for EngineLine {
    fn drop(&mut self) {
        self.send(None);
    }
}

impl Default for Inbox {
    fn default() -> Self {
        Self {
            terminal: VecDeque::new(),
            engine: VecDeque::new(),
            redraw: false,
            channel: mpsc::channel(),
        }
    }
}

impl Inbox {
    pub fn terminal_line(&self) -> impl Fn(TerminalEvent) + Send + use<> {
        let sender = self.channel.0.clone();
        move |event| drop(sender.send(Wake::Terminal(event)))
    }

    pub fn engine_line(&self) -> impl Fn(Parcel) + Send + use<> {
        let line = EngineLine(self.channel.0.clone());
        move |event| line.send(Some(event))
    }

    pub fn redraw_line(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.channel.0.clone();
        move || drop(sender.send(Wake::Redraw))
    }

    /// Waits until something has happened, or until `deadline`.
    pub fn wait(&mut self, deadline: Option<Instant>) {
        if self.terminal.is_empty() && self.engine.is_empty() && !self.redraw {
            self.wait_for_more(deadline);
        }
        self.collect();
    }

    /// Waits for one more thing, whatever is here already.
    pub fn wait_for_more(&mut self, deadline: Option<Instant>) {
        let wakes = &self.channel.1;
        let first = match deadline {
            Some(at) => wakes.recv_timeout(at.saturating_duration_since(Instant::now())).ok(),
            None => wakes.recv().ok(),
        };
        first.into_iter().for_each(|wake| self.sort(wake));
    }

    /// Takes in what has happened so far, without waiting.
    pub fn collect(&mut self) {
        while let Ok(wake) = self.channel.1.try_recv() {
            self.sort(wake);
        }
    }

    fn sort(&mut self, wake: Wake) {
        match wake {
            Wake::Terminal(event) => self.terminal.push_back(event),
            Wake::Engine(event) => self.engine.push_back(event),
            Wake::Redraw => self.redraw = true,
        }
    }
}
