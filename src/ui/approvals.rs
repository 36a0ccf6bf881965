//! Shows what the agent asks leave to do, and carries the answer back.
//!
//! A request never takes the keyboard, and only one that has been on screen can be answered, so a
//! key typed ahead cannot allow what nobody saw.

use anyhow::{Context, ensure};

use super::Ui;
use super::canvas::{Label, flow, wrap};
use super::command::{Command, Outcome};
use super::completion::words;
use super::dialog::Dialog;
use super::picker::{Item, Picker};
use crate::protocol::{
    Answer, Approval, ApprovalRequest, Level, Part, PartId, PermissionMode, SessionId, ToolCall,
    ToolResult, ToolStatus,
};
use crate::text::Token;
use crate::transcript::{Row, command_rows, diff_rows};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("approval.allow", "Allow once", |ui, _| ui.answer(Answer::Once)).ex(&["allow"]),
    Command::new("approval.always", "Allow always in this project", |ui, _| ui.allow_always()),
    Command::new("approval.deny", "Deny", |ui, call| ui.answer(denial(&call.args)))
        .ex(&["deny"])
        .taking("MESSAGE"),
    Command::new("approval.explain", "Deny and say why", |ui, _| ui.deny_with_message()),
    Command::new("approval.view", "Read the whole request", |ui, _| ui.view_approval()),
    Command::new("permission.rules", "List and remove saved rules", |ui, _| ui.pick_rule())
        .ex(&["rules"]),
    Command::new("permission.mode", "Set what runs without asking", |ui, call| {
        match call.args.as_str() {
            "" => ui.pick_permission_mode(),
            mode => ui.set_permission_mode(mode),
        }
    })
    .ex(&["permissions"])
    .taking("MODE")
    .slash(&["permissions"])
    .completing(|_| words(PermissionMode::ALL)),
];

const REQUEST: &str = "Request";

impl Ui {
    fn seen_approval(&self) -> anyhow::Result<(SessionId, Approval)> {
        let asker = self.thread.asker();
        let first = asker.approvals.first().filter(|it| asker.seen == Some(it.part));
        asker.id().cloned().zip(first.cloned()).context("nothing waits for an answer")
    }

    fn answer(&mut self, answer: Answer) -> Outcome {
        let (session, Approval { part, .. }) = self.seen_approval()?;
        self.answer_part(session, part, answer);
        Ok(())
    }

    fn answer_part(&mut self, session: SessionId, part: PartId, answer: Answer) {
        self.close_overlay();
        if self.is_reading(REQUEST) {
            self.close_document();
        }
        if let Some(thread) = self.thread_of(&session) {
            thread.withdraw(part);
        }
        self.tell(ApprovalRequest::Answer { session, part, answer });
    }

    /// No rule is saved unseen: if they did not fit beside the key, they are listed first.
    fn allow_always(&mut self) -> Outcome {
        let (session, Approval { part, rules, .. }) = self.seen_approval()?;
        ensure!(!rules.is_empty(), "no saved rule could allow this; allow it once instead");
        let listed = format!("Allow these from now on, in this project?\n{}", rules.join("\n"));
        let save = move |ui: &mut Ui, _: &str| {
            ui.notify(Level::Info, format!("Saved for this project: {}", rules.join(", ")));
            ui.answer_part(session.clone(), part, Answer::Always);
        };
        match self.rules_on_screen {
            true => save(self, ""),
            false => self.open_dialog(Dialog::new("Always allow", listed, save)),
        }
        Ok(())
    }

    fn deny_with_message(&mut self) -> Outcome {
        let (session, Approval { part, .. }) = self.seen_approval()?;
        let accept = move |ui: &mut Ui, message: &str| {
            ui.answer_part(session.clone(), part, denial(message))
        };
        self.open_dialog(Dialog::new("Deny", "Tell the agent why, or what to do instead.", accept));
        Ok(())
    }

    fn view_approval(&mut self) -> Outcome {
        if self.thread.asker().approvals.is_empty() && self.thread.asker().is_asking() {
            return self.view_question();
        }
        let (_, Approval { tool, subject, diff, .. }) = self.seen_approval()?;
        let call = ToolCall {
            name: tool,
            arguments: serde_json::json!({ "command": subject }).to_string(),
            status: ToolStatus::Completed,
            result: ToolResult { diff, ..ToolResult::default() },
            ..ToolCall::default()
        };
        self.open_document(REQUEST, Part::Tool(call));
        Ok(())
    }

    fn pick_rule(&mut self) -> Outcome {
        let remove = |ui: &mut Ui, item: Item| {
            let (directory, rule) = (ui.directory.clone(), item.value);
            ui.tell(ApprovalRequest::RemoveRule { directory, rule });
            ui.pick_rule()
        };
        let picker = Picker::new("Saved rules", |_, _| Ok(())).on_delete(remove);
        self.open_picker(picker.when_empty("Nothing is saved for this project."));
        let list = ApprovalRequest::ListRules { directory: self.directory.clone() };
        self.ask_for_items(list, |_, rules: Vec<String>| {
            rules.iter().map(|rule| Item::new(rule, rule)).collect()
        });
        Ok(())
    }

    fn pick_permission_mode(&mut self) -> Outcome {
        let item = |&mode: &PermissionMode| {
            let item = Item::new(mode.as_str(), mode.as_str()).detail(mode.meaning());
            Item { current: mode == self.permission_mode, ..item }
        };
        let picker = Picker::new("Permission mode", |ui, item| ui.set_permission_mode(&item.value));
        self.open_picker(picker.with_items(PermissionMode::ALL.iter().map(item).collect()));
        Ok(())
    }

    /// The status line shows one mode, so it holds for every session that runs.
    fn set_permission_mode(&mut self, name: &str) -> Outcome {
        self.permission_mode = name.parse().map_err(anyhow::Error::msg)?;
        let running: Vec<_> = self.activity.iter().map(|(session, _)| session.clone()).collect();
        for session in running.into_iter().chain(self.thread.id().cloned()) {
            self.impose_mode(session);
        }
        Ok(())
    }

    /// Says that some of a request is left out.
    pub(super) fn more_row(&self) -> Label {
        let more = Label::new("… there is more", Token::Warning);
        Label::join([more, self.hint("approval.view", "read it")], "  ")
    }

    /// The first waiting approval, or else question, in at most `height` rows.
    pub(super) fn request_rows(&mut self, width: u16, height: usize) -> Vec<Label> {
        self.thread.see_request();
        let asker = self.thread.asker();
        let Some(approval) = asker.approvals.first() else {
            return self.question_rows(width, height);
        };
        let inner = width.saturating_sub(2);

        let has_rules = !approval.rules.is_empty();
        let rules = format!("always allow {}", approval.rules.join(", "));
        let mut always = self.hint("approval.always", &rules);
        self.rules_on_screen = !always.is_empty() && always.width() <= inner.into();
        if !self.rules_on_screen {
            always = self.hint("approval.always", "always…");
        }
        let keys = [
            self.hint("approval.allow", "allow"),
            self.hint("approval.deny", "deny"),
            if inner > 60 { self.hint("approval.explain", "say why") } else { Label::default() },
            if has_rules { always } else { Label::default() },
        ];
        let keys = flow(keys, inner);

        let room = height.saturating_sub(1 + keys.len()).max(1);
        let label = |row: Row| Label::from(&*row.spans);
        let mut body: Vec<_> = match (&approval.diff, approval.tool.as_str()) {
            (Some(diff), _) => {
                let rows = diff_rows(diff, inner.into(), room + 1, &self.highlighter);
                rows.into_iter().map(label).collect()
            }
            (None, "bash") => {
                command_rows(&approval.subject, inner.into()).map(label).take(room + 1).collect()
            }
            (None, _) => {
                wrap(&approval.subject, Token::ToolCommand, inner).take(room + 1).collect()
            }
        };
        if body.len() > room {
            body.truncate(room - 1);
            body.push(self.more_row());
        }

        let title = format!("! {}{}", asker.side_mark(), question(approval));
        let mut title = Label::new(title, Token::Approval);
        if let others @ 1.. = self.thread.requests() - 1 {
            title = title.then(format!("  +{others} more"), Token::Warning);
        }
        // The keys already name the rules that are missing, but not the subagent that asks.
        let call = approval.part.find(asker.reader.transcript.messages());
        let is_relayed = matches!(call, Some(Part::Tool(call)) if call.result.child.is_some());
        let is_obvious = approval.tool == "bash"
            || approval.diff.is_some()
                && approval.reason.ends_with(&format!(" {} needs approval", approval.subject));
        if is_relayed || !has_rules || !is_obvious {
            title = title.then(format!("  {}", approval.reason), Token::Muted);
        }
        [title].into_iter().chain(body.into_iter().chain(keys).map(Label::indented)).collect()
    }
}

fn question(Approval { tool, subject, diff, .. }: &Approval) -> String {
    match (tool.as_str(), diff) {
        ("bash", _) => "run this?".to_owned(),
        (_, Some(diff)) => format!("{tool} {subject} (+{} -{})?", diff.added, diff.removed),
        ("read" | "write" | "edit" | "grep" | "glob" | "fetch", None) => format!("{tool} this?"),
        (_, None) => format!("call {tool}?"),
    }
}

fn denial(message: &str) -> Answer {
    Answer::Deny { message: Some(message.trim().to_owned()).filter(|it| !it.is_empty()) }
}
