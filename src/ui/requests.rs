//! Asks the engine for things without waiting: each request carries what to do with its reply.

use std::collections::HashMap;

use super::{Effect, Ui};
use crate::protocol::{Event, Failure, FailureCode, Level, Reply, Request, RequestId};

type Continuation = Box<dyn FnOnce(&mut Ui, Result<Reply, Failure>)>;

#[derive(Default)]
pub(super) struct Requests {
    last: RequestId,
    pending: HashMap<RequestId, Continuation>,
}

impl Ui {
    /// Takes in something that the engine said.
    pub fn event(&mut self, event: Event) {
        self.outdate_state(Some(&event));
        self.script.scripts.iter().for_each(|scripts| scripts.hear(&event));
        match event {
            Event::Reply { request, result } => {
                if let Some(then) = self.requests.pending.remove(&request) {
                    then(self, result);
                }
            }
            Event::Plugin(event) => self.plugin_event(event),
            Event::Progress { progress, .. } => self.models.progress = Some(progress),
            Event::Service(event) => self.service_event(event),
            Event::Session { session, event } => self.session_event(session, event),
            Event::Terminal { terminal, event } => self.terminal_event(terminal, event),
            Event::Lost { cause } => self.lose_engine(&cause),
            Event::Restored => self.regain_engine(),
        }
        self.send_waiting();
    }

    /// For a request whose reply says nothing. A failure becomes a notice.
    pub(super) fn tell(&mut self, request: impl Into<Request>) {
        self.ask(request, |_, ()| {});
    }

    /// For a request whose failure the user could do nothing about.
    pub(super) fn tell_quietly(&mut self, request: impl Into<Request>) {
        self.try_ask(request, |_, _: Result<(), _>| {});
    }

    /// A failure becomes a notice.
    pub(super) fn ask<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
        then: impl FnOnce(&mut Ui, T) + 'static,
    ) {
        self.try_ask(request, |ui, result| match result {
            Ok(content) => then(ui, content),
            Err(failure) => ui.notify(Level::Error, failure.message),
        });
    }

    pub fn try_ask<T: TryFrom<Reply>>(
        &mut self,
        request: impl Into<Request>,
        then: impl FnOnce(&mut Ui, Result<T, Failure>) + 'static,
    ) {
        let unexpected = |_| Failure::new(FailureCode::InvalidRequest, "an unexpected reply came");
        let typed = move |ui: &mut Ui, result: Result<Reply, Failure>| {
            then(ui, result.and_then(|reply| T::try_from(reply).map_err(unexpected)));
        };
        self.requests.last.0 += 1;
        self.requests.pending.insert(self.requests.last, Box::new(typed));
        self.effects.push_back(Effect::Request(self.requests.last, Box::new(request.into())));
    }
}
