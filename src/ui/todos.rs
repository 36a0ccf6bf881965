//! The agent's todo list: one row while any of it is left to do, or all of it on request.

use anyhow::ensure;

use super::Ui;
use super::canvas::{Label, gist};
use super::command::Command;
use crate::protocol::{Todo, TodoStatus};
use crate::text::{Look, Token};

pub(super) const COMMANDS: &[Command] =
    &[Command::new("todo.toggle", "Show or hide the whole todo list", |ui, _| {
        let Todos { items, shown } = &mut ui.thread.todos;
        ensure!(!items.is_empty(), "the agent keeps no todo list in this session");
        *shown = if *shown == Shown::All { Shown::Nothing } else { Shown::All };
        Ok(())
    })
    .ex(&["todo"])
    .slash(&["todos", "todo"])];

#[derive(Default)]
pub(super) struct Todos {
    pub items: Vec<Todo>,
    shown: Shown,
}

#[derive(Default, PartialEq)]
enum Shown {
    #[default]
    InHand,
    All,
    /// Until the list changes. An agent may leave one unfinished for good.
    Nothing,
}

impl Todos {
    pub fn set(&mut self, items: Vec<Todo>) {
        if self.shown == Shown::Nothing && self.items != items {
            self.shown = Shown::InHand;
        }
        self.items = items;
    }
}

impl Ui {
    /// In at most `height` rows. A list that is longer is shown around the item in hand.
    pub(super) fn todo_rows(&self, width: u16, height: usize) -> Vec<Label> {
        let Todos { items: todos, shown } = &self.thread.todos;
        if todos.is_empty() || *shown == Shown::Nothing {
            return Vec::new();
        }
        let first = |status| todos.iter().position(|todo| todo.status == status);
        let in_hand = first(TodoStatus::Active).or_else(|| first(TodoStatus::Pending));
        let done = todos.iter().filter(|todo| todo.status == TodoStatus::Done).count();
        let title = Label::new(format!("Todo {done}/{}", todos.len()), Token::Muted);

        if *shown == Shown::All {
            let room = height.saturating_sub(1).max(1);
            let top = in_hand.map_or(todos.len(), |at| at.saturating_sub(room / 3));
            let shown = todos.iter().skip(top.min(todos.len().saturating_sub(room))).take(room);
            let title = title.with_hint(self.hint("todo.toggle", "hide"), width);
            return [title].into_iter().chain(shown.map(|todo| row(todo).indented())).collect();
        }
        let summary = |at: usize| {
            Label::join([title, row(&todos[at])], " ")
                .with_hint(self.hint("todo.toggle", "all"), width)
        };
        Vec::from_iter(in_hand.filter(|_| !self.extensions.has_sidebar).map(summary))
    }
}

fn row(Todo { text, status }: &Todo) -> Label {
    let (mark, token, look) = match status {
        TodoStatus::Pending => ("· ", Token::Muted, Look::default()),
        TodoStatus::Active => ("▸ ", Token::Accent, Look::default()),
        TodoStatus::Done => ("✓ ", Token::Success, Token::Muted.into()),
    };
    Label::new(mark, token).then(gist(text), look)
}
