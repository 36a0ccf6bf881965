//! Stands between a tool call and its running: judges it, and waits for the user where it must.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::env;
use std::rc::Rc;
use std::sync::Arc;

use tokio::sync::Notify;

use super::Core;
use super::run::Run;
use super::turn::Stop;
use crate::config::{Rule, project_root};
use crate::permission::{Policy, Verdict, Workspace};
use crate::protocol::{
    Access, Answer, Approval, ApprovalRequest, Failure, FailureCode, PartId, Reply, SessionEvent,
    Status, ToolCall, ToolResult, TurnSettings,
};
use crate::store::StoreError;
use crate::tool::Call;

pub(super) fn handle(core: &Rc<Core>, request: ApprovalRequest) -> Result<Reply, Failure> {
    let invalid = |message: &str| Err(Failure::new(FailureCode::InvalidRequest, message));
    match request {
        ApprovalRequest::Answer { session, part, answer } => {
            let run = core.run(&session);
            let Some((run, rules)) =
                run.as_ref().and_then(|run| Some((run, run.desk.rules(part)?)))
            else {
                return invalid("that request no longer waits for an answer");
            };
            if answer == Answer::Always {
                for rule in rules {
                    run.store.save_rule(project_root(&run.directory), &rule)?;
                }
            }
            run.desk.answer(part, answer);
        }
        ApprovalRequest::SetMode { session, mode } => {
            if let Some(run) = core.run(&session) {
                run.mode.set(mode);
                run.desk.changed.notify_waiters();
            }
        }
        ApprovalRequest::ListRules { directory } => {
            return Ok(Reply::Rules(core.store()?.saved_rules(project_root(&directory))?));
        }
        ApprovalRequest::RemoveRule { directory, rule } => {
            if !core.store()?.remove_rule(project_root(&directory), &rule)? {
                return invalid(&format!("this project has no saved rule `{rule}`"));
            }
        }
    }
    Ok(Reply::Done)
}

/// The approvals of one session that wait for the user.
#[derive(Default)]
pub(super) struct Desk {
    slips: RefCell<BTreeMap<PartId, (Approval, Option<Answer>)>>,
    /// Wakes every waiting call: a new rule or mode may settle one that was not answered itself.
    changed: Notify,
}

impl Desk {
    pub fn waiting(&self) -> Vec<Approval> {
        self.slips.borrow().values().map(|(approval, _)| approval.clone()).collect()
    }

    /// What "always" would save, if `part` still waits.
    fn rules(&self, part: PartId) -> Option<Vec<String>> {
        let slips = self.slips.borrow();
        let (approval, answer) = slips.get(&part)?;
        answer.is_none().then(|| approval.rules.clone())
    }

    fn answer(&self, part: PartId, answer: Answer) {
        if let Some((_, slot)) = self.slips.borrow_mut().get_mut(&part) {
            *slot = Some(answer);
        }
        self.changed.notify_waiters();
    }
}

/// An approval on the desk, withdrawn when dropped.
struct Slip<'r> {
    run: &'r Run,
    part: PartId,
}

impl<'r> Slip<'r> {
    fn post(run: &'r Run, approval: Approval) -> Self {
        let part = approval.part;
        run.desk.slips.borrow_mut().insert(part, (approval.clone(), None));
        run.publish(SessionEvent::Asked(approval));
        run.set_status(Status::Waiting);
        Self { run, part }
    }

    fn answer(&self) -> Option<Answer> {
        self.run.desk.slips.borrow().get(&self.part)?.1.clone()
    }
}

impl Drop for Slip<'_> {
    fn drop(&mut self) {
        let mut slips = self.run.desk.slips.borrow_mut();
        slips.remove(&self.part);
        self.run.publish(SessionEvent::Answered(self.part));
        if slips.is_empty() {
            self.run.set_status(Status::Working);
        }
    }
}

pub(super) enum Passage {
    Allowed,
    /// With what the model is told instead.
    Refused(ToolResult),
}

pub(super) struct Gate<'r> {
    run: &'r Run,
    workspace: Workspace,
}

impl<'r> Gate<'r> {
    pub fn new(run: &'r Run, settings: &TurnSettings) -> Self {
        let paths = &run.core.setup.paths;
        let workspace = Workspace {
            directory: run.directory.clone(),
            project_root: project_root(&run.directory).to_owned(),
            extra_directories: settings.extra_directories.clone(),
            output_folder: run.core.outputs().join(&run.session.0),
            home: env::home_dir(),
            protected: vec![paths.config.clone(), paths.data.clone()],
        };
        Self { run, workspace }
    }

    /// Made anew each time, since another session or process may have saved or removed a rule.
    pub fn policy(&self) -> Result<Arc<Policy>, StoreError> {
        let saved = self.run.store.saved_rules(&self.workspace.project_root)?;
        let saved: Vec<Rule> = saved.iter().filter_map(|rule| rule.parse().ok()).collect();
        let rules = &self.run.core.setup.config.permission;
        Ok(Arc::new(Policy::new(self.workspace.clone(), rules, &saved)))
    }

    pub async fn pass(
        &self,
        part: PartId,
        call: &ToolCall,
        prepared: &Call,
    ) -> Result<Passage, Stop> {
        let (run, access) = (self.run, prepared.access());
        let denied = |why: String| Ok(Passage::Refused(ToolResult::new(why, "denied")));
        let mut slip: Option<Slip> = None;
        loop {
            let changed = run.desk.changed.notified();
            let verdict = self.policy()?.judge(run.mode.get(), &call.name, &access);
            match (verdict, slip.as_ref().and_then(Slip::answer)) {
                (Verdict::Deny { reason }, _) => return denied(reason),
                (_, Some(Answer::Deny { message: None })) => {
                    return denied("The user denied this call.".into());
                }
                (_, Some(Answer::Deny { message: Some(message) })) => {
                    return denied(format!("The user denied this call: {message}"));
                }
                (Verdict::Ask { reason, .. }, Some(Answer::Unattended)) => {
                    return denied(format!("Denied: {reason}, and this run has nobody to ask."));
                }
                (Verdict::Allow, _) | (_, Some(Answer::Once | Answer::Always)) => {
                    return Ok(Passage::Allowed);
                }
                (Verdict::Ask { reason, rules, advice }, None) if slip.is_none() => {
                    let diff = match prepared.preview().await {
                        Ok(diff) => diff,
                        Err(error) => return Ok(Passage::Refused(error.into())),
                    };
                    let (tool, subject) = (call.name.clone(), self.subject(&access));
                    let rules = rules.iter().map(Rule::to_string).collect();
                    let approval = Approval { part, tool, subject, diff, reason, rules, advice };
                    slip = Some(Slip::post(run, approval));
                }
                (Verdict::Ask { .. }, None) => {}
            }
            run.interrupted.run_until_cancelled(changed).await.ok_or(Stop::Interrupted)?;
        }
    }

    /// From what was judged rather than from the model's arguments, which may hold decoys.
    fn subject(&self, access: &Access) -> String {
        match access {
            Access::Command(text) | Access::Fetch(text) => text.clone(),
            Access::Read(path) | Access::Write(path) => {
                let short = path.strip_prefix(&self.run.directory).ok();
                short.filter(|it| !it.as_os_str().is_empty()).unwrap_or(path).display().to_string()
            }
        }
    }
}
