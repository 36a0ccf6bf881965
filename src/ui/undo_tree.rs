//! A session's turns as a tree to pick from, with every branch that an undo has left behind.

use std::iter::successors;

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use super::undo::parse;
use crate::protocol::{Extent, Move, SessionRequest, Timestamp, Tree, TurnId};
use crate::text::figures;

pub(super) const COMMANDS: &[Command] = &[
    Command::new("turn.tree", "Pick a turn from the undo tree", Ui::pick_turn)
        .ex(&["undotree", "undolist"])
        .taking("files|conversation")
        .slash(&["undotree"]),
    Command::new("turn.go", "Go to a turn by its number in the undo tree", Ui::go_to_turn)
        .taking("NUMBER"),
];

impl Ui {
    fn pick_turn(&mut self, call: &Call) -> Outcome {
        let (number, extent) = parse(&call.args, Extent::Both)?;
        ensure!(number.is_none(), "the undo tree takes `files` or `conversation`");
        self.wait_for(SessionRequest::Tree { session: self.begun()? }, move |ui, tree| {
            let go = move |ui: &mut Ui, item: Item| {
                ui.travel(Move::To(TurnId(item.value.parse()?)), extent)
            };
            ui.open_picker(Picker::new("Undo tree", go).with_items(items(&tree?)));
            Ok(())
        })
    }

    fn go_to_turn(&mut self, call: &Call) -> Outcome {
        let (number, extent) = parse(&call.args, Extent::Both)?;
        let number =
            number.map_or(call.count, |it| it.parse().ok()).context("give the number of a turn")?;
        self.wait_for(
            SessionRequest::Tree { session: self.begun()? },
            move |ui, tree: Result<Tree, _>| {
                let turn = [TurnId::ROOT]
                    .into_iter()
                    .chain(tree?.turns.into_iter().map(|it| it.id))
                    .nth(number);
                ui.travel(
                    Move::To(turn.with_context(|| format!("there is no turn {number}"))?),
                    extent,
                )
            },
        )
    }
}

/// Newest first, numbered as they started.
fn items(tree: &Tree) -> Vec<Item> {
    let (now, digits) = (Timestamp::now(), tree.turns.len().to_string().len());
    let turns = tree
        .turns
        .iter()
        .rev()
        .map(|it| (it.id, it.prompt.as_str(), figures::age(now.since(it.started))));
    let rows = turns.chain([(TurnId::ROOT, "(the start)", String::new())]);
    let rows = rows.zip(graph(tree)).zip((0..=tree.turns.len()).rev());
    rows.map(|(((id, prompt, age), lanes), number)| Item {
        current: id == tree.head,
        ..Item::new(id.0.to_string(), format!("{lanes} {number:>digits$} {prompt}")).detail(age)
    })
    .collect()
}

/// A row for each turn, newest first, and one for the root. The turns of the conversation are filled.
fn graph(tree: &Tree) -> Vec<String> {
    let mut line = successors(Some(tree.head), |id| Some(tree.get(*id)?.parent)).peekable();
    // The turn that each lane leads down to. No two lead to the same.
    let (mut lanes, mut rows) = (Vec::<Option<TurnId>>::new(), Vec::new());
    let turns = tree.turns.iter().rev().map(|it| (it.id, Some(it.parent)));
    for (id, parent) in turns.chain([(TurnId::ROOT, None)]) {
        let find = |lanes: &[Option<TurnId>], turn| lanes.iter().position(|it| *it == turn);
        let own = find(&lanes, Some(id)).or(find(&lanes, None)).unwrap_or(lanes.len());
        lanes.resize(lanes.len().max(own + 1), None);
        let joined = parent.and_then(|_| find(&lanes, parent)).unwrap_or(own);
        lanes[own] = parent.filter(|_| joined == own);
        let (across, dot) =
            (own.min(joined)..own.max(joined), line.next_if_eq(&id).map_or('○', |_| '●'));
        let cells = lanes.iter().enumerate().flat_map(|(at, lane)| {
            let fill = if across.contains(&at) { '─' } else { ' ' };
            let mark = match lane {
                _ if at == own => dot,
                _ if at == joined && at < own => '├',
                _ if at == joined => '┤',
                Some(_) => '│',
                None => fill,
            };
            [mark, fill]
        });
        rows.push(cells.collect::<String>().trim_end().to_owned());
    }
    let width = rows.iter().map(|row| row.chars().count()).max().unwrap_or(0);
    rows.iter().map(|row| format!("{row:<width$}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::TurnNode;

    #[test]
    fn branches_join_their_parents_lane_and_the_conversation_is_filled() {
        let node = |(id, parent)| TurnNode {
            id: TurnId(id),
            parent: TurnId(parent),
            ..TurnNode::default()
        };
        let turns = [(1, 0), (2, 1), (3, 1), (4, 3), (5, 1), (6, 2)].map(node).into();
        let tree = Tree { head: TurnId(4), home: TurnId(6), turns };
        assert_eq!(graph(&tree), ["○    ", "│ ○  ", "│ │ ●", "│ ├─●", "○─┤  ", "  ●  ", "  ●  "]);
    }
}
