//! Stands between a tool call and its running: judges it, and waits for the user where it must.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::extension::Hooks;
use super::means::Rulebook;
use super::run::Run;
use super::work::Stop;
use super::{Core, side};
use crate::config::Rule;
use crate::permission::Verdict;
use crate::protocol::{
    Access, Answer, Approval, ApprovalRequest, Failure, FileDiff, PartId, Question, Reply,
    Response, SessionEvent, SessionId, Status, ToolCall, ToolResult,
};
use crate::tool::ToolError;

/// Followed by a full stop, or by the user's own words.
pub(super) const DENIED: &str = "The user denied this call";
const NO_LONGER: &str = "that request no longer waits for an answer";

pub(super) fn handle(core: &Rc<Core>, request: ApprovalRequest) -> Result<Reply, Failure> {
    let invalid = |message: &str| Err(Failure::invalid(message));
    match request {
        ApprovalRequest::Answer { session, part, answer } => {
            let run = core.run(&session);
            let Some((run, rules)) =
                run.as_ref().and_then(|run| Some((run, run.desk.rules(part)?)))
            else {
                return invalid(NO_LONGER);
            };
            if answer == Answer::Always {
                for rule in rules {
                    run.store.save_rule(&core.setup.paths.origin_of(&run.directory), &rule)?;
                }
            }
            run.desk.answer(part, answer);
            run.changed().notify_waiters();
        }
        ApprovalRequest::SetMode { session, mode } => {
            if let Some(run) = core.run(&session) {
                run.set_mode(mode);
            }
        }
        ApprovalRequest::ListRules { directory } => {
            return Ok(Reply::Rules(
                core.store()?.saved_rules(&core.setup.paths.origin_of(&directory))?,
            ));
        }
        ApprovalRequest::RemoveRule { directory, rule } => {
            if !core.store()?.remove_rule(&core.setup.paths.origin_of(&directory), &rule)? {
                return invalid(&format!("this project has no saved rule `{rule}`"));
            }
        }
    }
    Ok(Reply::Done)
}

pub(super) fn respond(
    core: &Core,
    session: &SessionId,
    part: PartId,
    response: Response,
) -> Result<(), Failure> {
    let run = core.run(session).ok_or_else(|| Failure::invalid(NO_LONGER))?;
    match run.desk.questions.borrow_mut().get_mut(&part) {
        Some((_, slot @ None)) => *slot = Some(response),
        _ => return Err(Failure::invalid(NO_LONGER)),
    }
    run.changed().notify_waiters();
    Ok(())
}

/// What waits for the user in one session.
#[derive(Default)]
pub(super) struct Desk {
    approvals: RefCell<BTreeMap<PartId, (Approval, Option<Answer>)>>,
    questions: RefCell<BTreeMap<PartId, (Question, Option<Response>)>>,
}

impl Desk {
    pub fn approvals(&self) -> Vec<Approval> {
        self.approvals.borrow().values().map(|(approval, _)| approval.clone()).collect()
    }

    pub fn questions(&self) -> Vec<Question> {
        self.questions.borrow().values().map(|(question, _)| question.clone()).collect()
    }

    /// What "always" would save, if `part` still waits.
    fn rules(&self, part: PartId) -> Option<Vec<String>> {
        let approvals = self.approvals.borrow();
        let (approval, answer) = approvals.get(&part)?;
        answer.is_none().then(|| approval.rules.clone())
    }

    fn answer(&self, part: PartId, answer: Answer) {
        if let Some((_, slot)) = self.approvals.borrow_mut().get_mut(&part) {
            *slot = Some(answer);
        }
    }
}

/// An approval or a question on a desk, withdrawn when dropped.
struct Slip<'r> {
    run: &'r Run,
    part: PartId,
}

impl<'r> Slip<'r> {
    fn post(run: &'r Run, approval: Approval) -> Self {
        run.desk.approvals.borrow_mut().insert(approval.part, (approval.clone(), None));
        Self::announce(run, approval.part, SessionEvent::Asked(approval))
    }

    fn announce(run: &'r Run, part: PartId, event: SessionEvent) -> Self {
        run.publish(event);
        run.set_status(Status::Waiting);
        Self { run, part }
    }

    fn answer(&self) -> Option<Answer> {
        self.run.desk.approvals.borrow().get(&self.part)?.1.clone()
    }
}

impl Drop for Slip<'_> {
    fn drop(&mut self) {
        let Desk { approvals, questions } = &self.run.desk;
        approvals.borrow_mut().remove(&self.part);
        questions.borrow_mut().remove(&self.part);
        self.run.publish(SessionEvent::Answered(self.part));
        if approvals.borrow().is_empty() && questions.borrow().is_empty() {
            self.run.set_status(Status::Working);
        }
        self.run.changed().notify_waiters();
    }
}

pub(super) async fn ask(run: &Run, question: Question) -> Result<Response, Stop> {
    let part = question.part;
    run.desk.questions.borrow_mut().insert(part, (question.clone(), None));
    let _slip = Slip::announce(run, part, SessionEvent::Questioned(question));
    loop {
        run.unless_halted(run.changed().notified()).await?;
        if let Some((_, Some(response))) = run.desk.questions.borrow().get(&part) {
            return Ok(response.clone());
        }
    }
}

pub(super) enum Passage {
    Allowed,
    /// With what the model is told instead.
    Refused(ToolResult),
}

/// A subagent's approval is also on its parent's desk, under the `task` call and so one at a time.
/// An answer on either desk settles it.
pub(super) async fn pass(
    hooks @ Hooks { run, .. }: Hooks<'_>,
    rulebook: &Rulebook,
    part: PartId,
    call: &ToolCall,
    access: Access,
    preview: impl AsyncFn() -> Result<Option<FileDiff>, ToolError>,
) -> Result<Passage, Stop> {
    let denied = |why: String| Ok(Passage::Refused(ToolResult::new(why, "denied")));
    let judge = || -> Result<Verdict, Stop> {
        Ok(rulebook.policy(&run.core, &run.store)?.judge(run.mode(), &call.name, &access))
    };
    let ruling = hooks.ruling(call, subject(run, &access), judge).await?;
    let mut slips: Vec<Slip> = Vec::new();
    loop {
        let changed = run.changed().notified();
        let verdict = match judge()? {
            denial @ Verdict::Deny { .. } => denial,
            verdict => ruling.clone().unwrap_or(verdict),
        };
        let verdict = if run.is_side() { side::restrain(verdict, &access) } else { verdict };
        match (verdict, slips.iter().find_map(Slip::answer)) {
            (Verdict::Deny { reason }, _) => return denied(reason),
            (_, Some(Answer::Deny { message: None })) => {
                return denied(format!("{DENIED}."));
            }
            (_, Some(Answer::Deny { message: Some(message) })) => {
                return denied(format!("{DENIED}: {message}"));
            }
            (Verdict::Ask { reason, .. }, Some(Answer::Unattended)) => {
                return denied(format!("Denied: {reason}, and this run has nobody to ask."));
            }
            (Verdict::Allow, _) | (_, Some(Answer::Once | Answer::Always)) => {
                return Ok(Passage::Allowed);
            }
            (Verdict::Ask { reason, rules, advice }, None) if slips.is_empty() => {
                let diff = match preview().await {
                    Ok(diff) => diff,
                    Err(error) => return Ok(Passage::Refused(error.into())),
                };
                if run.parent.is_none() || run.desk.approvals.borrow().is_empty() {
                    let (tool, subject) = (call.name.clone(), subject(run, &access));
                    let rules = rules.iter().map(Rule::to_string).collect();
                    let approval = Approval { part, tool, subject, diff, reason, rules, advice };
                    slips.push(Slip::post(run, approval.clone()));
                    if let Some(parent) = &run.parent {
                        let reason =
                            format!("for the subagent “{}”: {}", parent.title, approval.reason);
                        slips.push(Slip::post(
                            &parent.run,
                            Approval { part: parent.part, reason, ..approval },
                        ));
                    }
                }
            }
            (Verdict::Ask { .. }, None) => {}
        }
        run.unless_halted(changed).await?;
    }
}

/// From what was judged rather than from the model's arguments, which may hold decoys.
fn subject(run: &Run, access: &Access) -> String {
    match access {
        Access::Command(text) | Access::Fetch(text) | Access::Tool { arguments: text, .. } => {
            text.clone()
        }
        Access::Sandboxed { command, .. } => command.clone(),
        Access::Read(path) | Access::Write(path) => {
            let short = path.strip_prefix(&run.directory).ok();
            short.filter(|it| !it.as_os_str().is_empty()).unwrap_or(path).display().to_string()
        }
    }
}
