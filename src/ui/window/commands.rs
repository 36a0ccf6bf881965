//! Vim's `<C-w>` family.

use anyhow::{Context, ensure};
use ratatui::layout::Position;

use super::Axis::{self, Columns, Rows};
use super::{Content, Side, WindowId};
use crate::ui::command::{Call, Command, Outcome, cycle};
use crate::ui::{Focus, Ui, files};

#[rustfmt::skip]
pub const COMMANDS: &[Command] = &[
    Command::new("focus.toggle", "Go between the prompt and the window", |ui, _| match ui.focus {
        Focus::Prompt => ui.visit(Some(ui.thread.windows.active().id)),
        Focus::Window => ui.visit(None),
    }),
    Command::new("focus.transcript", "Go to the transcript", |ui, _| {
        ensure!(ui.thread.reader.transcript.line_count() > 0, EMPTY);
        ui.enter_buffer(ui.thread.reader.buffer);
        Ok(())
    }),
    Command::new("focus.prompt", "Go to the prompt", |ui, _| ui.visit(None)),
    Command::new("focus.insert", "Type in the prompt", |ui, _| ui.visit(None).map(|()| ui.resume_typing())),

    Command::new("window.split", "Split the window", |ui, call| ui.split(call, Rows)).ex(&["split", "sp"]).taking(files::PATH).completing(files::paths),
    Command::new("window.split_vertically", "Split the window side by side", |ui, call| ui.split(call, Columns)).ex(&["vsplit", "vs"]).taking(files::PATH).completing(files::paths),
    Command::new("window.close", "Close the window", |ui, _| {
        ensure!(ui.close_window(ui.thread.windows.active().id), "this is the last window");
        Ok(())
    }).ex(&["close", "clo"]),
    Command::new("window.only", "Close the other windows", |ui, _| {
        let others: Vec<_> = ui.thread.windows.iter().skip(1).map(|window| window.id).collect();
        for id in others {
            ui.close_window(id);
        }
        Ok(())
    }).ex(&["only", "on"]),
    Command::new("window.alternate", "Show what the window showed before", |ui, _| {
        ui.show_buffer(ui.thread.windows.active().alternate().context("it has shown nothing else")?);
        Ok(())
    }),

    Command::new("window.left", "Go to the window on the left", |ui, call| ui.cross(call, Columns, Side::First)),
    Command::new("window.right", "Go to the window on the right", |ui, call| ui.cross(call, Columns, Side::Second)),
    Command::new("window.up", "Go to the window above", |ui, call| ui.cross(call, Rows, Side::First)),
    Command::new("window.down", "Go to the window below, or the prompt", |ui, call| ui.cross(call, Rows, Side::Second)),
    Command::new("window.next", "Go to the next window, or window number count", |ui, call| ui.step_window(call, 1)),
    Command::new("window.previous", "Go to the previous window", |ui, call| ui.step_window(call, -1)),
    Command::new("window.first", "Go to the top left window", |ui, _| ui.visit(ui.thread.windows.layout.windows().first().copied())),
    Command::new("window.last", "Go to the bottom right window", |ui, _| ui.visit(ui.thread.windows.layout.windows().last().copied())),
    Command::new("window.recent", "Go to the window last used", |ui, _| {
        let recent = ui.thread.windows.iter().nth(usize::from(ui.focus == Focus::Window)).map(|it| it.id);
        ui.visit(recent)
    }),

    Command::new("window.move_left", "Move the window to the far left", |ui, _| ui.move_window(Columns, Side::First)),
    Command::new("window.move_right", "Move the window to the far right", |ui, _| ui.move_window(Columns, Side::Second)),
    Command::new("window.move_up", "Move the window to the very top", |ui, _| ui.move_window(Rows, Side::First)),
    Command::new("window.move_down", "Move the window to the very bottom", |ui, _| ui.move_window(Rows, Side::Second)),
    Command::new("window.exchange", "Exchange the window with the next", |ui, _| ui.exchange()),
    Command::new("window.rotate", "Rotate the windows", |ui, _| ui.rotate(<[_]>::rotate_right)),
    Command::new("window.rotate_back", "Rotate the windows backward", |ui, _| ui.rotate(<[_]>::rotate_left)),

    Command::new("window.taller", "Make the window taller", |ui, call| ui.grow(Rows, call.times(), 1)),
    Command::new("window.shorter", "Make the window shorter", |ui, call| ui.grow(Rows, call.times(), -1)),
    Command::new("window.wider", "Make the window wider", |ui, call| ui.grow(Columns, call.times(), 1)),
    Command::new("window.narrower", "Make the window narrower", |ui, call| ui.grow(Columns, call.times(), -1)),
    Command::new("window.height", "Make the window count rows tall, or tallest", |ui, call| ui.set_length(call, Rows)).ex(&["resize", "res"]).taking("SIZE"),
    Command::new("window.width", "Make the window count cells wide, or widest", |ui, call| ui.set_length(call, Columns)).taking("SIZE"),
    Command::new("window.vertical", "Run :split or :resize side by side", Ui::vertically).ex(&["vertical", "vert"]).taking("COMMAND"),
    Command::new("window.equalize", "Make all windows the same size", |ui, _| {
        ui.thread.windows.layout.equalize();
        Ok(())
    }),
];

const EMPTY: &str = "there is no conversation yet";

impl Ui {
    /// Goes to a window, or to the prompt.
    fn visit(&mut self, window: Option<WindowId>) -> Outcome {
        let Some(id) = window else {
            self.close_overlay();
            self.set_focus(Focus::Prompt);
            return Ok(());
        };
        let alone =
            self.thread.windows.count() == 1 && self.active_content() == Content::Transcript;
        ensure!(!alone || self.thread.reader.transcript.line_count() > 0, EMPTY);
        self.enter_window(id);
        Ok(())
    }

    fn split(&mut self, call: &Call, axis: Axis) -> Outcome {
        match call.args.as_str() {
            "" => self.split_window(axis, None),
            _ => self.edit(call, Some(axis)),
        }
    }

    /// Any other command runs in a new window beside this one.
    fn vertically(&mut self, call: &Call) -> Outcome {
        let (name, args) = call.args.split_once(' ').unwrap_or((&call.args, ""));
        let inner = Call { args: args.trim().to_owned(), ..Call::default() };
        match Command::named(name).map(|command| command.id) {
            Some("window.height") => self.set_length(&inner, Columns),
            Some("window.split") => self.split(&inner, Columns),
            _ => self.split_window(Columns, None).map(|()| self.editor.run_ex(&call.args)),
        }
    }

    /// The prompt comes after the last window.
    fn step_window(&mut self, call: &Call, by: isize) -> Outcome {
        let order = self.thread.windows.layout.windows();
        let active = self.thread.windows.active().id;
        let here = order.iter().position(|id| *id == active && self.focus == Focus::Window);
        let next = cycle(here.unwrap_or(order.len()), by, order.len() + 1);
        self.visit(order.get(call.count.map_or(next, |number| number - 1)).copied())
    }

    /// Goes to the neighbour on one side that is level with the cursor.
    fn cross(&mut self, call: &Call, axis: Axis, side: Side) -> Outcome {
        let windows = &self.thread.windows;
        let (arranged, whole) = (windows.arranged(), windows.area);
        let mut here = (self.focus == Focus::Window).then_some(windows.active().id);
        for _ in 0..call.times().min(arranged.len() + 1) {
            let Some((_, area)) = arranged.iter().find(|(id, _)| Some(*id) == here) else {
                if (axis, side) == (Rows, Side::First) {
                    let lowest = |id| {
                        arranged.iter().any(|it| it.0 == id && it.1.bottom() == whole.bottom())
                    };
                    here = windows.iter().map(|window| window.id).find(|id| lowest(*id));
                }
                continue;
            };
            let Position { x, y } =
                self.caret.filter(|it| area.contains(*it)).unwrap_or(area.as_position());
            let beyond = match (axis, side) {
                (Columns, Side::First) => Position::new(area.x.wrapping_sub(1), y),
                (Columns, Side::Second) => Position::new(area.right(), y),
                (Rows, Side::First) => Position::new(x, area.y.wrapping_sub(1)),
                (Rows, Side::Second) => Position::new(x, area.bottom()),
            };
            here = windows.at(beyond).or(here.filter(|_| (axis, side) != (Rows, Side::Second)));
        }
        self.visit(here)
    }

    fn move_window(&mut self, axis: Axis, side: Side) -> Outcome {
        let windows = &mut self.thread.windows;
        let id = windows.active().id;
        if windows.layout.remove(id).is_some() {
            windows.layout.split(None, axis, side, id);
            windows.layout.equalize();
        }
        Ok(())
    }

    /// The keyboard stays in the same place on the screen.
    fn exchange(&mut self) -> Outcome {
        let windows = &mut self.thread.windows;
        let (order, own) = (windows.layout.windows(), windows.active().id);
        let at = order.iter().position(|id| *id == own).unwrap_or_default();
        let other = *order.get(at + 1).unwrap_or(&order[at.saturating_sub(1)]);
        windows.layout.rename(&|id| match id {
            _ if id == own => other,
            _ if id == other => own,
            _ => id,
        });
        windows.activate(other);
        self.refocus();
        Ok(())
    }

    fn rotate(&mut self, rotate: fn(&mut [WindowId], usize)) -> Outcome {
        let layout = &mut self.thread.windows.layout;
        let [before, mut after] = [layout.windows(), layout.windows()];
        rotate(&mut after, 1);
        layout.rename(&|id| before.iter().position(|it| *it == id).map_or(id, |at| after[at]));
        Ok(())
    }

    fn grow(&mut self, axis: Axis, cells: usize, sign: i32) -> Outcome {
        let windows = &mut self.thread.windows;
        let (id, by) = (windows.active().id, i32::from(crate::ui::canvas::cells(cells)) * sign);
        windows.grow(id, axis, by);
        Ok(())
    }

    /// The argument is a length, or with a sign a change of it.
    fn set_length(&mut self, call: &Call, axis: Axis) -> Outcome {
        let number =
            |text: &str| text.parse().with_context(|| format!("`{}` is not a size", call.args));
        match call.args.split_at_checked(1) {
            Some(("+", cells)) => return self.grow(axis, number(cells)?, 1),
            Some(("-", cells)) => return self.grow(axis, number(cells)?, -1),
            _ if call.args.is_empty() => self.resize_window(axis, call.count.unwrap_or(usize::MAX)),
            _ => self.resize_window(axis, number(&call.args)?),
        }
        Ok(())
    }
}
