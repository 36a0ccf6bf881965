//! The one place where the loop sleeps. What wakes it is sorted by source, so that a key can be
//! answered ahead of a backlog of engine events.

use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::Instant;

use super::terminal::TerminalEvent;

pub struct Inbox {
    pub terminal: VecDeque<TerminalEvent>,
    /// Whether the link has events.
    pub engine: bool,
    /// Whether work on another thread has made something new to draw.
    pub redraw: bool,
    channel: (Sender<Wake>, Receiver<Wake>),
}

enum Wake {
    Terminal(TerminalEvent),
    Engine,
    Redraw,
}

impl Default for Inbox {
    fn default() -> Self {
        Self { terminal: VecDeque::new(), engine: false, redraw: false, channel: mpsc::channel() }
    }
}

impl Inbox {
    pub fn terminal_line(&self) -> impl Fn(TerminalEvent) + Send + use<> {
        let sender = self.channel.0.clone();
        move |event| drop(sender.send(Wake::Terminal(event)))
    }

    pub fn engine_line(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.channel.0.clone();
        move || drop(sender.send(Wake::Engine))
    }

    pub fn redraw_line(&self) -> impl Fn() + Send + Sync + use<> {
        let sender = self.channel.0.clone();
        move || drop(sender.send(Wake::Redraw))
    }

    /// Waits until something has happened, or until `deadline`.
    pub fn wait(&mut self, deadline: Option<Instant>) {
        if self.terminal.is_empty() && !self.engine && !self.redraw {
            self.wait_for_more(deadline);
        }
        self.collect();
    }

    fn wait_for_more(&mut self, deadline: Option<Instant>) {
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
            Wake::Engine => self.engine = true,
            Wake::Redraw => self.redraw = true,
        }
    }
}
