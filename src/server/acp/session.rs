//! One session of an editor's: its requests go to the engine, and the engine's events come back.

use std::rc::Rc;

use anyhow::{Context, ensure};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::choices::Choices;
use super::link::Link;
use super::updates::{self, Narrator};
use super::{Host, Project, folder, prompt, rpc_error};
use crate::process::{Incoming, Peer, RpcError};
use crate::protocol::loose::items;
use crate::protocol::{
    Answer, Approval, ApprovalRequest, CatchUp, Change, Event, Finish, Input, LibraryInfo,
    LibraryRequest, Outcome, Question, Record, Request, Response, Seq, ServiceEvent, SessionEvent,
    SessionId, SessionInfo, SessionRequest, Snapshot, TurnId,
};

pub struct Session {
    id: SessionId,
    project: Rc<Project>,
    peer: Peer,
    link: Link,
    choices: Choices,
    narrator: Narrator,
    /// `None` until its first prompt: editors open many sessions that never get one.
    info: Option<SessionInfo>,
    /// The last change that it has heard of.
    seen: Seq,
    prompt: Option<Prompt>,
    /// What the editor has been asked. Each ends as the request that carries its answer.
    asking: JoinSet<Request>,
}

/// A `session/prompt` that waits for the end of its turn.
struct Prompt {
    request: Option<Value>,
    turn: Option<TurnId>,
    last_step: Finish,
}

impl Session {
    /// `opening` is the request that makes or loads it.
    pub async fn serve(
        host: Rc<Host>,
        project: Rc<Project>,
        peer: Peer,
        id: SessionId,
        opening: Incoming,
        mut orders: mpsc::UnboundedReceiver<Incoming>,
    ) {
        match Self::open(&host, project, peer.clone(), id, &opening).await {
            Ok(session) => session.follow(opening, &mut orders).await,
            Err(error) => peer.respond(opening.id, Err(rpc_error(error))),
        }
        orders.close();
        while let Some(order) = orders.recv().await {
            peer.respond(
                order.id,
                Err(RpcError::new(RpcError::NOT_FOUND, "the session is not open")),
            );
        }
    }

    async fn open(
        host: &Host,
        project: Rc<Project>,
        peer: Peer,
        id: SessionId,
        opening: &Incoming,
    ) -> anyhow::Result<Self> {
        let (mut link, mut info, mut last) = (Link::to(&project.engine), None, None);
        let mut seen = Seq(0);
        if opening.method != "session/new" {
            let attach = SessionRequest::Attach { session: id.clone() };
            let stored: Box<Snapshot> = link.call(attach).await?;
            let directory = &stored.info.directory;
            ensure!(*directory == project.directory, "that session is in {}", directory.display());
            (info, last, seen) = (Some(stored.info), stored.settings, stored.seq);
        }
        let mut choices = Choices::settle(&mut link, (host, &project), last.as_ref()).await?;
        for path in items(&opening.params["additionalDirectories"]) {
            choices.settings.extra_directories.push(folder(path)?);
        }
        let (narrator, asking) = (Narrator::new(&project.directory), JoinSet::new());
        Ok(Self { id, project, peer, link, choices, narrator, info, seen, prompt: None, asking })
    }

    async fn follow(mut self, opening: Incoming, orders: &mut mpsc::UnboundedReceiver<Incoming>) {
        self.obey(opening).await;
        loop {
            tokio::select! {
                order = orders.recv() => match order {
                    Some(order) if order.method == "session/close" => {
                        self.interrupt();
                        self.answer_prompt(Ok("cancelled"));
                        return self.peer.respond(order.id, Ok(json!({})));
                    }
                    Some(order) => self.obey(order).await,
                    None => return,
                },
                event = self.link.next() => match event {
                    Some(Event::Session { session, event }) if session == self.id => match event {
                        SessionEvent::Lagged => self.catch_up().await,
                        event => self.relay(event),
                    },
                    Some(Event::Service(ServiceEvent::Mcp { .. })) => self.list_commands().await,
                    Some(_) => {}
                    None => return self.answer_prompt(Err("the engine stopped".into())),
                },
                Some(Ok(answer)) = self.asking.join_next() => self.link.tell(answer),
            }
        }
    }

    async fn obey(&mut self, Incoming { id, method, params }: Incoming) {
        let word = |name: &str| params[name].as_str().unwrap_or_default();
        let (answer, opens) = match method.as_str() {
            "session/prompt" => match self.send(&params["prompt"], id.clone()).await {
                Ok(()) => return,
                Err(error) => (Err(error), false),
            },
            "session/cancel" => {
                self.interrupt();
                (Ok(json!({})), false)
            }
            "session/set_mode" => {
                (self.choose("mode", word("modeId")).await.map(|_| json!({})), false)
            }
            "session/set_config_option" => {
                (self.choose(word("configId"), word("value")).await, false)
            }
            _ => (self.present(&method).await, true),
        };
        self.peer.respond(id, answer.map_err(rpc_error));
        if opens {
            self.list_commands().await;
        }
    }

    /// The answer to a request that opens it. A load is told the whole conversation first.
    async fn present(&mut self, method: &str) -> anyhow::Result<Value> {
        if method == "session/load" && self.info.is_some() {
            let export = SessionRequest::Export { session: self.id.clone() };
            let whole: Box<Snapshot> = self.link.call(export).await?;
            self.tell(whole.page.messages.iter().flat_map(|it| self.narrator.replay(it)));
            self.tell((!whole.todos.is_empty()).then(|| updates::plan(&whole.todos)));
        }
        let (modes, options) = (self.choices.modes(), self.choices.options());
        Ok(json!({ "sessionId": self.id, "modes": modes, "configOptions": options }))
    }

    async fn list_commands(&mut self) {
        let list = LibraryRequest::List { directory: self.project.directory.clone() };
        let Ok(LibraryInfo { commands, .. }) = self.link.call(list).await else { return };
        let commands = commands.into_iter().map(|it| {
            json!({ "name": it.name, "description": it.description, "input": { "hint": it.hint } })
        });
        let commands: Value = commands.collect();
        self.tell([
            json!({ "sessionUpdate": "available_commands_update", "availableCommands": commands }),
        ]);
    }

    async fn choose(&mut self, option: &str, value: &str) -> anyhow::Result<Value> {
        self.choices.set(&mut self.link, option, value).await?;
        let options = self.choices.options();
        if option == "mode" {
            let (session, mode) = (self.id.clone(), self.choices.settings.permission_mode);
            self.link.tell(ApprovalRequest::SetMode { session, mode });
            // The mode is offered in two ways, and a client may show the other one too.
            self.tell([
                json!({ "sessionUpdate": "current_mode_update", "currentModeId": mode }),
                json!({ "sessionUpdate": "config_option_update", "configOptions": options }),
            ]);
        }
        Ok(json!({ "configOptions": options }))
    }

    async fn send(&mut self, blocks: &Value, request: Option<Value>) -> anyhow::Result<()> {
        ensure!(self.prompt.is_none(), "the session is working; wait for it or cancel it");
        let parts = Some(prompt::parts(blocks)?).filter(|parts| !parts.is_empty());
        let input =
            Input::new(parts.context("the prompt is empty")?, self.choices.settings.clone());
        let (session, directory) = (self.id.clone(), self.project.directory.clone());
        if self.info.is_none() {
            self.info = Some(self.link.call(SessionRequest::Create { session, directory }).await?);
        } else {
            // Another vireo may have gone on with it, and then it is no longer attached.
            let now: Box<Snapshot> = self.link.call(SessionRequest::Attach { session }).await?;
            (self.info, self.seen) = (Some(now.info), now.seq);
        }
        self.link.call::<()>(SessionRequest::Send { session: self.id.clone(), input }).await?;
        self.prompt = Some(Prompt { request, turn: None, last_step: Finish::Stop });
        Ok(())
    }

    fn interrupt(&mut self) {
        if self.prompt.is_some() {
            self.link.tell(SessionRequest::Interrupt { session: self.id.clone() });
        }
    }

    /// The session has changed hands. Without a prompt, that can wait for the next.
    async fn catch_up(&mut self) {
        if self.prompt.is_none() {
            return;
        }
        let request = SessionRequest::CatchUp { session: self.id.clone(), after: self.seen };
        match self.link.call(request).await {
            Ok(CatchUp::Missed { records, live, approvals, questions, .. }) => {
                records.into_iter().for_each(|it| self.relay(SessionEvent::Recorded(it)));
                live.iter().for_each(|(id, part)| self.narrator.put(*id, part));
                self.asking.abort_all();
                approvals.iter().for_each(|approval| self.ask_leave(approval));
                questions.into_iter().for_each(|question| self.ask_question(question));
            }
            Ok(CatchUp::Stale(_)) => {
                self.answer_prompt(Err("the session has gone on in another vireo".into()));
            }
            Err(error) => self.answer_prompt(Err(error.to_string())),
        }
    }

    fn relay(&mut self, event: SessionEvent) {
        match event {
            SessionEvent::Recorded(record) if record.seq > self.seen => {
                self.seen = record.seq;
                let updates = [self.narrator.withdrawn(&record), self.narrator.record(&record)];
                self.tell(updates.into_iter().flatten());
                self.keep_count(&record);
                self.follow_prompt(record);
            }
            SessionEvent::Delta { id, text } => {
                let updates = self.narrator.grow(id, &text);
                self.tell(updates);
            }
            SessionEvent::Asked(approval) => self.ask_leave(&approval),
            SessionEvent::Questioned(question) => self.ask_question(question),
            SessionEvent::Broken { error } => self.answer_prompt(Err(error)),
            _ => {}
        }
    }

    fn keep_count(&mut self, record: &Record) {
        let Some(info) = &mut self.info else { return };
        let before = (info.context_tokens, info.cost);
        info.apply(record);
        let (used, cost) = (info.context_tokens, info.cost);
        if let Some(size) = self.choices.context_window.filter(|_| (used, cost) != before) {
            let cost = cost.map(|amount| json!({ "amount": amount, "currency": "USD" }));
            self.tell([json!({ "sessionUpdate": "usage_update", "used": used, "size": size, "cost": cost })]);
        }
    }

    fn follow_prompt(&mut self, Record { seq, change, .. }: Record) {
        let Some(prompt) = &mut self.prompt else { return };
        match change {
            Change::TurnStarted { .. } => prompt.turn = Some(TurnId(seq.0)),
            Change::StepFinished { result, .. } => prompt.last_step = result.finish,
            Change::TurnEnded { turn, outcome } if prompt.turn == Some(turn) => {
                let reason = match (outcome, prompt.last_step) {
                    (Outcome::Completed, _) => Ok("end_turn"),
                    (Outcome::Interrupted | Outcome::Abandoned { .. }, _) => Ok("cancelled"),
                    (Outcome::Failed { .. }, Finish::Length) => Ok("max_tokens"),
                    (Outcome::Failed { .. }, Finish::Refusal) => Ok("refusal"),
                    (Outcome::Failed { error }, _) => Err(error),
                };
                self.answer_prompt(reason);
            }
            _ => {}
        }
    }

    fn answer_prompt(&mut self, reason: Result<&str, String>) {
        self.asking.abort_all();
        if let Some(Prompt { request, .. }) = self.prompt.take() {
            let answer = reason.map(|reason| json!({ "stopReason": reason }));
            self.peer.respond(request, answer.map_err(|it| RpcError::new(RpcError::INTERNAL, it)));
        }
    }

    fn ask_leave(&mut self, approval: &Approval) {
        let always = format!("Always allow {}", approval.rules.join(", "));
        let mut options = vec![("allow_once", "Allow".to_owned(), Answer::Once)];
        options.extend(approval.rules.first().map(|_| ("allow_always", always, Answer::Always)));
        options.push(("reject_once", "Deny".to_owned(), Answer::Deny { message: None }));
        let (session, part) = (self.id.clone(), approval.part);
        self.ask(self.narrator.asked(approval), options, move |answer| {
            let answer = answer.unwrap_or(Answer::Deny { message: None });
            ApprovalRequest::Answer { session, part, answer }.into()
        });
    }

    /// The protocol can only offer choices, so an open question goes back to the model.
    fn ask_question(&mut self, Question { part, text, choices, .. }: Question) {
        let session = self.id.clone();
        let respond =
            move |response| Request::from(SessionRequest::Respond { session, part, response });
        if choices.is_empty() {
            return self.link.tell(respond(Response::Unattended));
        }
        let pick = |it: String| ("allow_once", it.clone(), Response::Answers(vec![it]));
        let dismiss = ("reject_once", "None of these".to_owned(), Response::Dismissed);
        let options = choices.into_iter().map(pick).chain([dismiss]).collect();
        let call = json!({ "toolCallId": updates::call_id(part), "title": text });
        self.ask(call, options, |response| respond(response.unwrap_or(Response::Dismissed)));
    }

    /// Each option is a kind, a name and what it means. `then` gets that of the one chosen, if any.
    fn ask<T: 'static>(
        &mut self,
        call: Value,
        options: Vec<(&str, String, T)>,
        then: impl FnOnce(Option<T>) -> Request + 'static,
    ) {
        let (offered, meanings): (Vec<_>, Vec<_>) = (options.into_iter().enumerate())
            .map(|(at, (kind, name, meaning))| {
                (json!({ "optionId": at.to_string(), "kind": kind, "name": name }), meaning)
            })
            .unzip();
        let params = json!({ "sessionId": self.id, "toolCall": call, "options": offered });
        let asked = self.peer.request("session/request_permission", params);
        self.asking.spawn_local(async move {
            let answer = asked.await.unwrap_or_default();
            let at = answer["outcome"]["optionId"].as_str().and_then(|it| it.parse().ok());
            let at = at.filter(|_| answer["outcome"]["outcome"] == "selected");
            then(at.and_then(|at| meanings.into_iter().nth(at)))
        });
    }

    fn tell(&self, updates: impl IntoIterator<Item = Value>) {
        for update in updates {
            self.peer.notify("session/update", json!({ "sessionId": self.id, "update": update }));
        }
    }
}
