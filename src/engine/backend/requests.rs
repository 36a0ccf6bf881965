//! What an agent asks of vireo: leave for a call of its own, a file, or a terminal. Each passes the
//! rules, and the user where they say so, as a call of vireo's own would.

use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::rc::Rc;

use serde_json::{Value, json};
use tokio::sync::watch;

use super::exchange::Exchange;
use crate::acp::{command_line, text_block};
use crate::engine::approvals::{self, DENIED, Passage};
use crate::engine::calls::{self, Ending};
use crate::engine::checkpoints;
use crate::engine::feed::Feed;
use crate::engine::run::Run;
use crate::engine::work::Stop;
use crate::permission::Verdict;
use crate::process::{Incoming, RpcError};
use crate::protocol::loose::{items, word};
use crate::protocol::{
    Access, FileDiff, FileRequest, FileText, Part, PartId, ToolCall, ToolResult, ToolStatus,
};
use crate::text::figures::counted;
use crate::tool::{Call, Screen, Terminal, Toolbox, keep_end};

const ASK_LEAVE: &str = "session/request_permission";
const MAX_TERMINALS: usize = 256;
const MAX_STORED_BYTES: usize = 32 * 1024;

type Answer = Result<Value, RpcError>;

/// How an errand ended.
pub enum Sequel {
    Judged(Petition, Passage),
    Stopped(Incoming, Stop),
    /// With the result of the call that vireo has stored for it, if any.
    Done(Option<Value>, Answer, Option<(PartId, ToolStatus, ToolResult)>),
    Steered {
        left: Vec<Value>,
    },
}

pub struct Petition {
    request: Incoming,
    deed: Deed,
    part: PartId,
    /// The agent has reported no call for it, so vireo has stored one and has to end that.
    is_own: bool,
}

enum Deed {
    /// The agent does it itself.
    Leave(Vec<Access>),
    Read(PathBuf),
    Write(Call),
    Run(String),
}

impl<'t> Exchange<'t> {
    pub fn serve(&mut self, request: Incoming) -> Result<(), Stop> {
        let (method, params) = (request.method.as_str(), &request.params);
        let terminal = self.terminals.get(word(&params["terminalId"]));
        let answer = match (method, terminal) {
            (ASK_LEAVE, _) => return self.ask_leave(request),
            ("fs/read_text_file" | "fs/write_text_file" | "terminal/create", _) => {
                match self.read_deed(method, params) {
                    Ok((call, deed, access)) => return self.petition(request, call, deed, access),
                    Err(cause) => Err(RpcError::new(RpcError::INVALID_PARAMS, cause)),
                }
            }
            ("terminal/output", Some(terminal)) => {
                let Screen { text, bytes, exit, .. } = &*terminal.screen.borrow();
                let exit = exit.map(exit_status);
                Ok(json!({ "output": text, "truncated": *bytes > text.len(), "exitStatus": exit }))
            }
            ("terminal/wait_for_exit", Some(terminal)) => {
                let mut screen = terminal.screen.clone();
                self.errands.push(Box::pin(async move {
                    let exit =
                        screen.wait_for(|it| it.exit.is_some()).await.ok().and_then(|it| it.exit);
                    Sequel::Done(request.id, Ok(exit.map_or(json!({}), exit_status)), None)
                }));
                return Ok(());
            }
            // Its output is kept for the call that shows it.
            ("terminal/kill" | "terminal/release", Some(terminal)) => {
                terminal.kill();
                Ok(json!({}))
            }
            (_, None) if method.starts_with("terminal/") => {
                Err(RpcError::new(RpcError::NOT_FOUND, "there is no such terminal in this turn"))
            }
            _ => Err(RpcError::no_such_method(method)),
        };
        self.agent.peer.respond(request.id, answer);
        Ok(())
    }

    fn ask_leave(&mut self, request: Incoming) -> Result<(), Stop> {
        let key = self.scribe.report(&request.params["toolCall"])?;
        let Some(entry) = self.scribe.entries.get_mut(&key) else { return Ok(()) };
        entry.is_judged = true;
        let (part, call, diffs) = (entry.part, entry.report.call(), entry.report.foresee());
        let deed = Deed::Leave(entry.report.accesses().1);
        self.pass(Petition { request, deed, part, is_own: false }, call, diffs)
    }

    /// The call of vireo's that would do the same, and what a leave for it would have been about.
    fn read_deed(&self, method: &str, params: &Value) -> Result<(ToolCall, Deed, Access), String> {
        let run = self.hooks.run;
        let call = |name: &str, arguments: Value| ToolCall {
            name: name.to_owned(),
            arguments: arguments.to_string(),
            ..ToolCall::default()
        };
        if method == "terminal/create" {
            let line = command_line(params, &run.directory).ok_or("`command` is missing")?;
            let export = |it: &Value| {
                let pair = format!("{}={}", word(&it["name"]), word(&it["value"]));
                shlex::try_quote(&pair)
                    .map(|pair| format!("export {pair}; "))
                    .map_err(|it| it.to_string())
            };
            let script =
                items(&params["env"]).iter().map(export).collect::<Result<String, _>>()? + &line;
            return Ok((
                call("bash", json!({ "command": script })),
                Deed::Run(script),
                Access::Command(line),
            ));
        }
        let path = run.directory.join(params["path"].as_str().ok_or("`path` is missing")?);
        let name = path.strip_prefix(&run.directory).unwrap_or(&path);
        if method == "fs/read_text_file" {
            let call = call("read", json!({ "path": name }));
            return Ok((call, Deed::Read(path.clone()), Access::Read(path)));
        }
        let content = params["content"].as_str().ok_or("`content` is missing")?;
        let call = call("write", json!({ "path": name, "content": content }));
        let toolbox = Toolbox::new(None).map_err(|it| it.to_string())?;
        let write = toolbox.prepare(&call, &calls::context(run)).map_err(|it| it.to_string())?;
        let access = write.access();
        Ok((call, Deed::Write(write), access))
    }

    fn petition(
        &mut self,
        request: Incoming,
        call: ToolCall,
        deed: Deed,
        access: Access,
    ) -> Result<(), Stop> {
        if let Some(at) = self.granted.iter().position(|(it, _)| *it == access) {
            let part = self.granted.remove(at).1;
            return self.perform(Petition { request, deed, part, is_own: false });
        }
        if let Deed::Read(path) = &deed
            && self.judge("read", &access)? == Verdict::Allow
        {
            self.read(request, path.clone(), None);
            return Ok(());
        }
        let mut open = self.scribe.entries.values_mut().filter(|it| !it.report.status.has_ended());
        let reported = open.find(|it| it.report.accesses().1.contains(&access)).map(|entry| {
            entry.is_judged = true;
            entry.part
        });
        let part = reported.map_or_else(|| self.scribe.open(Part::Tool(call.clone())), Ok)?;
        self.pass(Petition { request, deed, part, is_own: reported.is_none() }, call, Vec::new())
    }

    fn pass(
        &mut self,
        petition: Petition,
        call: ToolCall,
        diffs: Vec<(PathBuf, FileDiff)>,
    ) -> Result<(), Stop> {
        self.scribe.hold(petition.part)?;
        let accesses = match &petition.deed {
            Deed::Leave(accesses) => accesses.clone(),
            Deed::Read(path) => vec![Access::Read(path.clone())],
            Deed::Write(write) => vec![write.access()],
            Deed::Run(command) => vec![match self.terms.confinement.sandbox() {
                Some(_) => Access::Sandboxed { command: command.clone(), is_confined: true },
                None => Access::Command(command.clone()),
            }],
        };
        // Nobody is asked about one file of an edit that another makes impossible.
        let withheld = !self.terms.rulebook.rights.offers(&call.name);
        let mut denial =
            withheld.then(|| format!("this agent of vireo's may not use {}", call.name));
        for access in &accesses {
            if let Verdict::Deny { reason } = self.judge(&call.name, access)? {
                denial = Some(reason);
            }
        }
        if let Some(reason) = denial {
            let refusal = Passage::Refused(ToolResult::new(reason, "denied"));
            return self.go_on(Sequel::Judged(petition, refusal));
        }
        let (hooks, rulebook, asking) = (self.hooks, &self.terms.rulebook, Rc::clone(&self.asking));
        self.errands.push(Box::pin(async move {
            let _asking = asking.lock().await;
            let mut passage = Ok(Passage::Allowed);
            for access in accesses {
                let foreseen = diffs.iter().find(|(path, _)| access == Access::Write(path.clone()));
                let preview = async || match &petition.deed {
                    Deed::Write(write) => write.preview().await,
                    _ => Ok(foreseen.map(|(_, diff)| diff.clone())),
                };
                passage =
                    approvals::pass(hooks, rulebook, petition.part, &call, access.clone(), preview)
                        .await;
                if !matches!(passage, Ok(Passage::Allowed)) {
                    break;
                }
            }
            match passage {
                Ok(passage) if !hooks.run.halted().is_cancelled() => {
                    Sequel::Judged(petition, passage)
                }
                other => Sequel::Stopped(petition.request, other.err().unwrap_or(Stop::Halted)),
            }
        }));
        Ok(())
    }

    pub fn go_on(&mut self, sequel: Sequel) -> Result<(), Stop> {
        match sequel {
            Sequel::Judged(petition, Passage::Allowed) => {
                self.scribe.start(petition.part)?;
                self.perform(petition)?;
            }
            Sequel::Judged(petition, Passage::Refused(result)) => self.refuse(petition, result)?,
            Sequel::Stopped(Incoming { id, method, params }, Stop::Halted) => {
                self.agent.peer.respond(
                    id,
                    match method.as_str() {
                        ASK_LEAVE => Ok(selection(&params, &[])),
                        _ => Err(RpcError::new(RpcError::INTERNAL, "the turn was interrupted")),
                    },
                );
            }
            Sequel::Stopped(_, stop) => return Err(stop),
            Sequel::Done(id, answer, ending) => {
                ending
                    .map(|(part, status, result)| self.scribe.end(part, status, result))
                    .transpose()?;
                self.agent.peer.respond(id, answer);
            }
            Sequel::Steered { left } => {
                self.steering -= 1;
                self.unsent.extend(left);
            }
        }
        Ok(())
    }

    fn refuse(
        &mut self,
        Petition { request, deed, part, .. }: Petition,
        result: ToolResult,
    ) -> Result<(), Stop> {
        let (is_leave, why) = (matches!(deed, Deed::Leave(_)), result.output.clone());
        let answer = if is_leave {
            Ok(selection(&request.params, &["reject_once"]))
        } else {
            written(&result)
        };
        self.go_on(Sequel::Done(request.id, answer, Some((part, ToolStatus::Error, result))))?;
        // That answer has no room for a reason.
        self.denial = match why.strip_prefix(DENIED) {
            _ if !is_leave => None,
            Some(".") => None,
            Some(_) => {
                self.interject(vec![text_block(&why)]);
                Some((why, true))
            }
            None => Some((format!("That call was not allowed. {why}\nGo on without it."), false)),
        };
        Ok(())
    }

    fn perform(&mut self, Petition { request, deed, part, is_own }: Petition) -> Result<(), Stop> {
        let (run, own) = (self.hooks.run, is_own.then_some(part));
        match deed {
            // "Always" is a rule of vireo's, so that the agent goes on asking and a deny rule holds.
            Deed::Leave(accesses) => {
                self.granted.extend(accesses.into_iter().map(|access| (access, part)));
                let answer = selection(&request.params, &["allow_once", "allow_always"]);
                self.agent.peer.respond(request.id, Ok(answer));
            }
            Deed::Read(path) => self.read(request, path, own),
            Deed::Write(write) => self.errands.push(Box::pin(async move {
                let (answer, status, result) = match checkpoints::execute(run, part, write).await {
                    Ok(Ending::Completed(result)) => (Ok(json!({})), ToolStatus::Completed, result),
                    Ok(Ending::Failed(result)) => (written(&result), ToolStatus::Error, result),
                    Err(stop) => return Sequel::Stopped(request, stop),
                };
                Sequel::Done(request.id, answer, own.map(|part| (part, status, result)))
            })),
            Deed::Run(script) => {
                let started = self.start_terminal(&script, &request.params, part, own);
                let failed = started.as_ref().err().map(|cause| ToolResult::new(cause, "failed"));
                let ending =
                    own.zip(failed).map(|(part, result)| (part, ToolStatus::Error, result));
                let answer = started.map_err(|cause| RpcError::new(RpcError::INTERNAL, cause));
                self.go_on(Sequel::Done(request.id, answer, ending))?;
            }
        }
        Ok(())
    }

    fn read(&mut self, Incoming { id, params, .. }: Incoming, path: PathBuf, own: Option<PartId>) {
        let reading =
            Rc::clone(&self.hooks.run.core).files(None, FileRequest::Read { path, limit: None });
        self.errands.push(Box::pin(async move {
            let count = |name: &str| params[name].as_u64().map(|it| it as usize);
            let text = match reading.await.map(FileText::try_from) {
                Ok(Ok(FileText { text, version, .. })) if version.exists() => {
                    let lines = text
                        .split_inclusive('\n')
                        .skip(count("line").unwrap_or(1).saturating_sub(1));
                    Ok(lines.take(count("limit").unwrap_or(usize::MAX)).collect::<String>())
                }
                Ok(_) => Err(RpcError::new(
                    RpcError::NOT_FOUND,
                    format!("Resource not found: {}", word(&params["path"])),
                )),
                Err(failure) => Err(RpcError::new(RpcError::INTERNAL, failure)),
            };
            let ending = own.map(|part| match &text {
                Ok(text) => (
                    part,
                    ToolStatus::Completed,
                    stored(text, counted(text.lines().count(), "line")),
                ),
                Err(error) => {
                    (part, ToolStatus::Error, ToolResult::new(error.to_string(), "failed"))
                }
            });
            Sequel::Done(id, text.map(|text| json!({ "content": text })), ending)
        }));
    }

    fn start_terminal(
        &mut self,
        script: &str,
        params: &Value,
        part: PartId,
        own: Option<PartId>,
    ) -> Result<Value, String> {
        let (run, sandbox) = (self.hooks.run, self.terms.confinement.sandbox());
        if self.terminals.values().filter(|it| it.screen.borrow().exit.is_none()).count()
            >= MAX_TERMINALS
        {
            return Err(format!("{MAX_TERMINALS} terminals are running already"));
        }
        let limit = params["outputByteLimit"].as_u64().map(|it| it as usize);
        let terminal =
            Terminal::start(script, &calls::context(run), sandbox.map(|it| &**it), limit);
        let terminal = terminal.map_err(|error| format!("cannot run bash: {error}"))?;
        let (id, screen) =
            (format!("terminal-{}", self.terminals.len() + 1), terminal.screen.clone());
        self.errands.push(Box::pin(async move {
            let (status, result) = watch_terminal(run, part, screen).await;
            Sequel::Done(None, Ok(Value::Null), own.map(|part| (part, status, result)))
        }));
        self.terminals.insert(id.clone(), terminal);
        Ok(json!({ "terminalId": id }))
    }
}

/// Shows its output live, as that of `part`, and gives what a `bash` call would have.
async fn watch_terminal(
    run: &Run,
    part: PartId,
    mut screen: watch::Receiver<Screen>,
) -> (ToolStatus, ToolResult) {
    let (mut feed, mut shown) = (Feed::new(run), 0);
    loop {
        let is_gone = tokio::select! {
            changed = screen.changed() => changed.is_err(),
            () = feed.due() => feed.tick().is_err(),
        };
        let Screen { text, bytes, exit, .. } = &*screen.borrow();
        let new = &text[text.ceil_char_boundary(text.len().saturating_sub(bytes - shown))..];
        shown = *bytes;
        match exit.map(|it| it.code()) {
            Some(Some(0)) => {
                return (
                    ToolStatus::Completed,
                    stored(text, counted(text.lines().count(), "line")),
                );
            }
            Some(Some(code)) => return (ToolStatus::Error, stored(text, format!("exit {code}"))),
            _ if is_gone || exit.is_some() => {
                return (ToolStatus::Error, stored(text, "stopped".into()));
            }
            _ if new.is_empty() => {}
            _ => feed.push_output(part, new),
        }
    }
}

fn stored(text: &str, summary: String) -> ToolResult {
    let mut result = ToolResult::new(text, summary);
    keep_end(&mut result.output, MAX_STORED_BYTES);
    result
}

/// The answer for what did not happen. A file that already holds the text is as good as written.
fn written(result: &ToolResult) -> Answer {
    match result.summary.as_str() {
        "no change" => Ok(json!({})),
        _ => Err(RpcError::new(RpcError::INTERNAL, &result.output)),
    }
}

/// The first of the request's options that is of the best of `kinds`.
fn selection(request: &Value, kinds: &[&str]) -> Value {
    let options = items(&request["options"]);
    let option = kinds.iter().find_map(|kind| options.iter().find(|it| it["kind"] == *kind));
    json!({ "outcome": match option {
        Some(option) => json!({ "outcome": "selected", "optionId": option["optionId"] }),
        None => json!({ "outcome": "cancelled" }),
    } })
}

fn exit_status(exit: ExitStatus) -> Value {
    let signal = exit.signal().and_then(signal_hook::low_level::signal_name);
    json!({ "exitCode": exit.code(), "signal": signal })
}
