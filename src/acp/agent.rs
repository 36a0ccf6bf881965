//! An agent's process, with one session open in it.

use std::pin::pin;
use std::time::Duration;

use futures_util::FutureExt;
use serde_json::{Value, json};
use tokio::time::timeout;

use super::{PROTOCOL_VERSION, identity};
use crate::config::Program;
use crate::process::{Framing, Inbox, Incoming, Peer, RpcError, Sidecar, Site};
use crate::protocol::loose::{items, word};
use crate::protocol::{BackendOption, Offer, OptionValue, SlashCommand};

/// For anything but a prompt. A first start through `npx` downloads the agent.
const PATIENCE: Duration = Duration::from_secs(180);
/// After so long without a message, no more are taken to be on their way.
const QUIET: Duration = Duration::from_millis(100);

/// Dropping it kills the agent and all that it started.
pub struct Agent {
    pub peer: Peer,
    inbox: Inbox,
    /// `None` once it is known to have ended.
    sidecar: Option<Sidecar>,
    /// Its answer to `initialize`.
    introduction: Value,
    pub session: String,
    pub offer: Offer,
    /// The options that it gave in the older ways, as `modes` and `models`.
    older_options: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Opening<'s> {
    New,
    Resume(&'s str),
    Fork(&'s str),
}

impl Agent {
    pub async fn start(program: &Program, site: &Site) -> Result<Self, String> {
        let (sidecar, from, to) = Sidecar::start(program, site).map_err(|it| format!("{it:#}"))?;
        let (peer, inbox) = Peer::connect(from, to, Framing::Lines);
        let (introduction, session, offer, older_options) = Default::default();
        let sidecar = Some(sidecar);
        let mut agent = Self { peer, inbox, sidecar, introduction, session, offer, older_options };
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientInfo": identity(),
            "clientCapabilities": {
                "fs": { "readTextFile": true, "writeTextFile": true },
                "terminal": true,
                "session": { "notices": {} },
            },
        });
        agent.introduction = agent.call("initialize", hello).await.map_err(|it| it.message)?;
        match &agent.introduction["protocolVersion"] {
            version if *version == PROTOCOL_VERSION => Ok(agent),
            other => Err(format!("it speaks version {other} of ACP, and vireo {PROTOCOL_VERSION}")),
        }
    }

    pub fn capabilities(&self) -> &Value {
        &self.introduction["agentCapabilities"]
    }

    pub fn can(&self, session_capability: &str) -> bool {
        self.capabilities()["sessionCapabilities"][session_capability].is_object()
    }

    /// Whether it takes a message in the middle of a prompt, by an extension of the protocol.
    pub fn can_be_steered(&self) -> bool {
        self.introduction["_meta"]["steering"]["supported"] == true
    }

    /// What it says about logging in.
    pub fn login_advice(&self) -> Option<&str> {
        items(&self.introduction["authMethods"]).iter().find_map(|it| it["description"].as_str())
    }

    /// Says whether the agent has that way to open a session. `params` are those of a new one.
    pub async fn open(
        &mut self,
        opening: Opening<'_>,
        mut params: Value,
    ) -> Result<bool, RpcError> {
        let (method, earlier) = match opening {
            Opening::New => ("session/new", None),
            Opening::Resume(id) if self.can("resume") => ("session/resume", Some(id)),
            Opening::Resume(id) if self.capabilities()["loadSession"] == true => {
                ("session/load", Some(id))
            }
            Opening::Fork(id) if self.can("fork") => ("session/fork", Some(id)),
            _ => return Ok(false),
        };
        if let Some(id) = earlier {
            params["sessionId"] = id.into();
        }
        let opened = self.call(method, params).await?;
        // An agent that answers a load before it has replayed all would seem to say it anew.
        while method == "session/load"
            && let Ok(Some(late)) = timeout(QUIET, self.next()).await
        {
            self.pass_over(late);
        }
        let id =
            if let Opening::Resume(id) = opening { Some(id) } else { opened["sessionId"].as_str() };
        let id =
            id.ok_or_else(|| RpcError::new(RpcError::INTERNAL, "it gave its session no id"))?;
        self.session = id.to_owned();
        self.offer.options = items(&opened["configOptions"]).iter().filter_map(option).collect();
        for (id, group, current, list, key) in [
            (BackendOption::MODE, "modes", "currentModeId", "availableModes", "id"),
            (BackendOption::MODEL, "models", "currentModelId", "availableModels", "modelId"),
        ] {
            let values: Vec<_> =
                items(&opened[group][list]).iter().map(|it| value(it, key)).collect();
            if !values.is_empty() && self.offer.of_category(id).is_none() {
                let current = word(&opened[group][current]).to_owned();
                let [id, name, category] = [id; 3].map(str::to_owned);
                self.older_options.push(id.clone());
                self.offer.options.push(BackendOption { id, name, category, current, values });
            }
        }
        Ok(true)
    }

    pub async fn set(&mut self, id: &str, value: &str) -> Result<(), RpcError> {
        let (session, is_older) = (&self.session, self.older_options.iter().any(|it| it == id));
        let (method, params) = match id {
            BackendOption::MODE if is_older => {
                ("session/set_mode", json!({ "sessionId": session, "modeId": value }))
            }
            _ if is_older => {
                ("session/set_model", json!({ "sessionId": session, "modelId": value }))
            }
            _ => (
                "session/set_config_option",
                json!({ "sessionId": session, "configId": id, "value": value }),
            ),
        };
        let answer = self.call(method, params).await?;
        self.mark(|option| option.id == id, value);
        self.replace_options(&answer["configOptions"]);
        Ok(())
    }

    /// Takes in what an update says of the agent itself.
    pub fn learn(&mut self, update: &Value) {
        match word(&update["sessionUpdate"]) {
            "config_option_update" => self.replace_options(&update["configOptions"]),
            "current_mode_update" => {
                self.mark(|it| it.category == BackendOption::MODE, word(&update["currentModeId"]));
            }
            "available_commands_update" => {
                let command = |it: &Value| SlashCommand {
                    name: word(&it["name"]).to_owned(),
                    description: word(&it["description"]).lines().next().unwrap_or_default().into(),
                    hint: word(&it["input"]["hint"]).to_owned(),
                };
                self.offer.commands =
                    items(&update["availableCommands"]).iter().map(command).collect();
            }
            "usage_update" => {
                self.offer.context_window = update["size"].as_u64().filter(|it| *it > 0);
                self.offer.context_tokens = update["used"].as_u64();
            }
            _ => {}
        }
    }

    fn mark(&mut self, is_it: impl Fn(&BackendOption) -> bool, value: &str) {
        for option in self.offer.options.iter_mut().filter(|option| is_it(option)) {
            value.clone_into(&mut option.current);
        }
    }

    fn replace_options(&mut self, list: &Value) {
        if let Some(list) = list.as_array() {
            self.offer.options.retain(|option| self.older_options.contains(&option.id));
            self.offer.options.extend(list.iter().filter_map(option));
        }
    }

    /// `None` once it has ended. Loses nothing if it is dropped.
    pub async fn next(&mut self) -> Option<Incoming> {
        let sidecar = self.sidecar.as_mut()?;
        tokio::select! {
            biased;
            message = self.inbox.recv() => message,
            // Something that it started may hold the pipe open.
            () = sidecar.exited() => timeout(QUIET, self.inbox.recv()).await.ok().flatten(),
        }
    }

    /// Deals with what it sends while no prompt is open, until it ends. Such as a conversation that
    /// it replays: that is in vireo's own log already.
    pub async fn idle(&mut self) {
        while let Some(message) = self.next().await {
            self.pass_over(message);
        }
    }

    fn pass_over(&mut self, Incoming { id, params, .. }: Incoming) {
        self.learn(&params["update"]);
        self.peer.respond(id, Err(RpcError::new(RpcError::INTERNAL, "no turn is running")));
    }

    async fn call(&mut self, method: &str, params: Value) -> Result<Value, RpcError> {
        let mut answer = pin!(self.peer.request(method, params));
        let answer = tokio::select! {
            biased;
            _ = timeout(PATIENCE, self.idle()) => answer.as_mut().now_or_never(),
            answer = &mut answer => Some(answer),
        };
        self.settle(answer).await
    }

    /// An answer, or for want of one how the agent ended.
    pub async fn settle(
        &mut self,
        answer: Option<Result<Value, RpcError>>,
    ) -> Result<Value, RpcError> {
        match answer {
            Some(answer) if !answer.as_ref().is_err_and(|it| it.code == RpcError::CLOSED) => answer,
            _ => Err(RpcError::new(
                RpcError::CLOSED,
                match self.sidecar.take() {
                    Some(sidecar) => sidecar.epitaph().await,
                    None => "it has ended".to_owned(),
                },
            )),
        }
    }

    pub fn is_alive(&self) -> bool {
        self.sidecar.is_some()
    }

    pub async fn stop(&mut self) {
        if let Some(sidecar) = self.sidecar.take() {
            sidecar.stop().await;
        }
    }
}

/// Only those that offer a list of values, which may be in groups.
fn option(option: &Value) -> Option<BackendOption> {
    let values = items(&option["options"]).iter().flat_map(|it| match it.get("options") {
        Some(group) => items(group),
        None => std::slice::from_ref(it),
    });
    Some(BackendOption {
        id: option["id"].as_str()?.to_owned(),
        name: word(&option["name"]).to_owned(),
        category: word(&option["category"]).to_owned(),
        current: option["currentValue"].as_str()?.to_owned(),
        values: values.map(|it| value(it, "value")).collect(),
    })
}

fn value(choice: &Value, key: &str) -> OptionValue {
    let description = choice["description"].as_str().unwrap_or(word(&choice["name"]));
    OptionValue { value: word(&choice[key]).to_owned(), description: description.to_owned() }
}
