//! `task`: a subagent, as a child session that runs one turn with no more rights than its parent.

use std::rc::Rc;

use serde::Deserialize;

use super::calls::{Ending, Workbench};
use super::run::{Halt, Run};
use super::work::{self, Stop, Work};
use super::{hosted, retelling, title, turn};
use crate::permission::Rights;
use crate::protocol::{
    Change, DEFAULT_AGENT, Input, Message, Outcome, Part, PartId, Seq, SessionId, ToolCall,
    ToolResult, TurnSettings,
};

pub(super) const MOST_AT_ONCE: usize = 8;
const MAX_REPORT_BYTES: usize = 48 * 1024;

#[derive(Deserialize)]
pub(super) struct Task {
    description: Option<String>,
    pub prompt: String,
    agent: Option<String>,
}

/// What a subagent knows of the call that it answers.
pub(super) struct Parent {
    pub run: Rc<Run>,
    pub part: PartId,
    pub rights: Rights,
    pub title: String,
}

impl Parent {
    /// Shows a call of the subagent's as live output of the `task`.
    pub fn report(&self, call: &ToolCall) {
        let subject = call.subject().and_then(|it| title::tidy(&it)).unwrap_or_default();
        self.run.grow(self.part, format!("{} {subject}\n", call.name));
    }
}

pub(super) async fn run(bench: &Workbench<'_>, id: PartId, task: Task) -> Result<Ending, Stop> {
    let Workbench { run, turn, means, .. } = *bench;
    let name = task.agent.as_deref().filter(|name| !name.is_empty()).unwrap_or(DEFAULT_AGENT);
    let agent = match means.library.subagent(name) {
        Ok(agent) => agent,
        Err(error) => return Ok(Ending::Failed(ToolResult::new(error, "unknown agent"))),
    };
    let mut settings = TurnSettings {
        agent: Some(agent.name.clone()),
        effort: agent.effort.or(turn.settings.effort),
        permission_mode: run.mode(),
        system: None,
        schema: None,
        ..turn.settings.clone()
    };
    agent.model.iter().for_each(|model| settings.switch_model(model));
    let mut rights = means.rulebook.rights.clone();
    rights.withheld_tools.extend(hosted::NAMES.map(String::from));
    let title = task.description.as_deref().and_then(title::tidy);
    let title = title.or_else(|| title::tidy(&task.prompt)).unwrap_or_default();

    let _seat = run.unless_halted(bench.seats.acquire()).await?;
    let session = SessionId::generate();
    run.store.create(&session, &run.directory, Some(&run.session))?;
    run.record(Change::TaskStarted { id, child: session.clone() })?;
    let own = run.core.run(&run.session).ok_or(Stop::Halted)?;
    let parent = Parent { run: own, part: id, rights, title: title.clone() };
    let child = Run::claim(&run.core, &session, Some(parent))?;
    child.record(Change::TitleSet { title })?;
    let begun = turn::begin(&child, Input::new(vec![Part::text(task.prompt)], settings), None)?;
    let turn = begun.id;
    work::drive(Rc::clone(&child), Work::Turn(begun, None));
    child.ended.cancelled().await;
    if run.halted_by() == Some(Halt::Suspend) {
        return Err(Stop::Halted);
    }

    let (head, history) = (run.store.head(&session)?, child.history());
    let last = run.store.records(&session, Seq(head.seq.0 - 1), head.seq)?.pop();
    let said = turn::steps_of(&history, turn).map(Message::text).find(|it| !it.trim().is_empty());
    let said = retelling::shorten(said.as_deref().unwrap_or_default(), MAX_REPORT_BYTES);
    let result = |output: &str, summary: &str| ToolResult {
        child: Some(session.clone()),
        cost: head.info.cost,
        ..ToolResult::new(output, summary)
    };
    let unfinished = |why: &str, summary| {
        let last_words = if said.is_empty() { "" } else { " It last said:\n" };
        Ending::Failed(result(
            &format!("{why} Its work may be half done.{last_words}{said}"),
            summary,
        ))
    };
    Ok(match last.map(|record| record.change) {
        Some(Change::TurnEnded { outcome: Outcome::Completed, .. }) => {
            Ending::Completed(result(&said, "done"))
        }
        Some(Change::TurnEnded { outcome: Outcome::Failed { error }, .. }) => {
            unfinished(&format!("The subagent failed: {error}"), "failed")
        }
        Some(Change::TurnEnded { .. }) => unfinished("The user stopped the subagent.", "stopped"),
        _ => unfinished("The subagent broke off.", "failed"),
    })
}
