//! Vim's grammar: `["x][count] operator [count] motion`, and its shorter forms.
//!
//! Calls arrive one at a time. Prefixes and operators wait in [`Pending`], and the command that
//! completes the sentence empties it. The host's commands take the same path as built-in ones.

use std::mem;

use super::command::{Builtin, Call, Kind, Outcome, Run, Span, Stop, builtin, relay, require};
use super::operator::Operand;
use super::pipeline::Awaiting;
use super::register::Registers;
use super::repeat::{Change, Extent};
use super::typeahead::{Item, Step};
use super::{
    Answer, Argument, BufferId, BufferKind, Editor, Effect, Invocation, Reach, Region, Shape,
};
use crate::keymap::{Key, Role};
use crate::text::Pos;

/// The scope that is active while a count is being typed, where `0` is a digit.
pub const COUNT_SCOPE: &str = "count";
pub const LINE_MOTION: &str = "motion.line";

pub const MAX_COUNT: usize = 999_999_999;

#[rustfmt::skip]
pub const COMMANDS: &[Builtin] = &[
    prefix("count.0", "Count: 0", digit::<0>),
    prefix("count.1", "Count: 1", digit::<1>),
    prefix("count.2", "Count: 2", digit::<2>),
    prefix("count.3", "Count: 3", digit::<3>),
    prefix("count.4", "Count: 4", digit::<4>),
    prefix("count.5", "Count: 5", digit::<5>),
    prefix("count.6", "Count: 6", digit::<6>),
    prefix("count.7", "Count: 7", digit::<7>),
    prefix("count.8", "Count: 8", digit::<8>),
    prefix("count.9", "Count: 9", digit::<9>),
    prefix("count.delete_digit", "Remove the count's last digit", delete_digit),
    prefix("register.select", "Use a register", select_register).takes(Argument::Register),
    prefix("operator.force_charwise", "Work on characters", |e, _| e.force(Shape::Char)),
    prefix("operator.force_linewise", "Work on lines", |e, _| e.force(Shape::Line)),
    prefix("operator.force_blockwise", "Work on a block", |e, _| e.force(Shape::Block)),
    relay("mode.cancel", "Cancel the command being typed", |e, _| e.cancel()),
];

const fn prefix(id: &'static str, description: &'static str, run: Run) -> Builtin {
    builtin(id, description, Kind::Prefix(run))
}

/// The command being typed.
#[derive(Default, Clone)]
pub struct Pending {
    /// The count being typed.
    pub digits: Option<usize>,
    /// The product of the counts before it, as in `2"a3yy` or `2d3w`.
    factor: Option<usize>,
    register: Option<char>,
    pub operator: Option<Operator>,
    /// Set by `.` when it repeats an operator that was given a selection.
    pub extent: Option<Extent>,
    pub keys: Vec<Key>,
}

/// An operator that waits for its motion.
#[derive(Clone)]
pub struct Operator {
    call: Call,
    /// The last of the keys that ran it.
    pub key: Option<Key>,
    pub force: Option<Shape>,
    /// Where the cursor was, and the column that it wanted.
    pub origin: Pos,
    pub want: usize,
    /// The end of the text that the cursor is not on: the origin, or where a text object starts.
    pub anchor: Pos,
}

/// An operator that has its text, and waits for its character.
pub struct Held {
    operand: Operand,
    change: Change,
    /// The buffer and its tick. If a script edits it meanwhile, the operand is void.
    text: (BufferId, u64),
}

/// A call that the host is running.
#[derive(Default)]
pub struct Delegated {
    /// A motion or a text object, which needs an answer.
    question: Option<Call>,
    pub answer: Option<Answer>,
}

impl Pending {
    pub fn count(&self) -> Option<usize> {
        multiply(self.factor, self.digits)
    }

    pub fn is_operator(&self, ids: &[&str]) -> bool {
        self.operator.as_ref().is_some_and(|operator| ids.contains(&&*operator.call.id))
    }

    fn end_count(&mut self) {
        (self.factor, self.digits) = (self.count(), None);
    }
}

fn multiply(a: Option<usize>, b: Option<usize>) -> Option<usize> {
    a.zip(b).map(|(a, b)| a.saturating_mul(b)).or(a).or(b).map(|count| count.min(MAX_COUNT))
}

fn digit<const DIGIT: usize>(editor: &mut Editor, _: &Call) -> Outcome {
    let count = editor.pending.digits.unwrap_or(0).saturating_mul(10).saturating_add(DIGIT);
    editor.pending.digits = (count > 0).then_some(count.min(MAX_COUNT));
    Ok(())
}

fn delete_digit(editor: &mut Editor, _: &Call) -> Outcome {
    editor.pending.digits =
        editor.pending.digits.map(|count| count / 10).filter(|count| *count > 0);
    Ok(())
}

fn select_register(editor: &mut Editor, call: &Call) -> Outcome {
    require(Registers::is_name(call.char()) && editor.pending.operator.is_none())?;
    editor.pending.end_count();
    editor.pending.register = Some(call.char());
    Ok(())
}

impl Editor {
    /// Takes the next call of the sentence.
    pub(super) fn dispatch(&mut self, call: Call) -> Outcome {
        let before = (self.buffer.cursor, self.buffer.visual);
        let outcome = match Builtin::get(&call.id) {
            Some(builtin) => self.dispatch_builtin(builtin, call.clone()),
            None => self.dispatch_to_host(call.clone()),
        };
        if matches!(outcome, Err(Stop::Needs(_))) {
            (self.buffer.cursor, self.buffer.visual) = before;
        }
        if outcome.is_err() && self.postpone(&outcome) {
            self.typeahead.push_front([Item::Step(Step::Call(call))]);
        } else if let Some(elsewhere) = outcome.as_ref().err().and_then(|_| self.elsewhere(&call)) {
            self.effects.push_back(Effect::Elsewhere(elsewhere));
            self.delegated = Some(Delegated { question: Some(call), answer: None });
        } else {
            return outcome;
        }
        Ok(())
    }

    fn dispatch_builtin(&mut self, builtin: &'static Builtin, call: Call) -> Outcome {
        if builtin.edits && self.buffer.kind == BufferKind::ReadOnly {
            return Err(Stop::ReadOnly);
        }
        match builtin.kind {
            Kind::Cmdline(_) => require(self.cmdline.is_some())?,
            Kind::Insert(_) => require(self.cmdline.is_none() && self.buffer.typing.is_some())?,
            _ => self.prepare_normal()?,
        }
        if let (Some(argument), None) = (builtin.argument, &call.argument) {
            self.ask(call, argument);
            return Ok(());
        }
        if self.buffer.partial && self.cmdline.is_none() {
            self.need_for(builtin, &call)?;
        }
        match builtin.kind {
            Kind::Prefix(run) | Kind::Relay(run) => run(self, &call),
            Kind::Cmdline(run) => run(self, &call).map(|()| self.preview_search()),
            Kind::Insert(run) => {
                self.pending = Pending::default();
                let state = |it: &Self| (it.buffer.tick(), it.buffer.cursor, it.buffer.typing);
                let before = state(self);
                run(self, &call)?;
                if builtin.repeats && self.insert.active && state(self) != before {
                    self.insert.typed.push(Step::Call(call));
                }
                Ok(())
            }
            Kind::Motion(run) => {
                let (call, origin) = (self.complete(call), self.buffer.cursor);
                let reach = run(self, &call)?;
                if builtin.jumps {
                    self.buffer.marks.jump(origin, self.buffer.cursor);
                }
                self.moved(call, reach)
            }
            Kind::Object(run) => {
                let (call, origin) = (self.complete(call), self.buffer.cursor);
                let span = run(self, &call);
                if builtin.jumps {
                    self.buffer.marks.jump(origin, span.as_ref().map_or(origin, |span| span.to));
                }
                self.selected(call, span?)
            }
            Kind::Operator(_) => self.begin_operator(call),
            Kind::Shorthand(operator, motion) => {
                require(self.pending.operator.is_none())?;
                self.dispatch(Call { id: operator.into(), ..call })?;
                // A selection has given the operator its text already.
                if self.pending.operator.is_some() {
                    self.dispatch(Call::new(motion))
                } else {
                    Ok(())
                }
            }
            Kind::Action(run) => {
                require(self.pending.operator.is_none())?;
                let call = self.complete(call);
                run(self, &call)?;
                if builtin.repeats {
                    self.repeats.remember(Change::of(call));
                }
                self.finish();
                Ok(())
            }
        }
    }

    /// A keymap without modes binds Normal mode's commands in Insert mode, which then steps aside.
    fn prepare_normal(&mut self) -> Outcome {
        require(self.cmdline.is_none())?;
        self.suspend_insert(false);
        self.buffer.relays = false;
        self.buffer.settle_want();
        Ok(())
    }

    fn dispatch_to_host(&mut self, call: Call) -> Outcome {
        let role = self.keymap.commands.find(&call.id).map_err(Stop::Error)?.role;
        if role != Role::Operator && self.lacks_char(&call) {
            self.ask(call, Argument::Char);
            return Ok(());
        }
        if role == Role::Expression {
            self.delegate(&self.complete(call), None);
            self.delegated = None;
            return Ok(());
        }
        if role != Role::Action {
            self.prepare_normal()?;
        }
        if role == Role::Operator {
            self.need_selection()?;
            return self.begin_operator(call);
        }
        let call = self.complete(call);
        self.delegate(&call, None);
        if role != Role::Action {
            self.delegated = Some(Delegated { question: Some(call), answer: None });
        } else if self.cmdline.is_none() {
            self.pending = Pending::default();
        }
        Ok(())
    }

    fn lacks_char(&self, call: &Call) -> bool {
        call.argument.is_none()
            && self.keymap.commands.get(&call.id).is_some_and(|it| it.takes_char)
    }

    fn delegate(&mut self, call: &Call, region: Option<Region>) {
        let Call { id, count, register, argument: char } = call.clone();
        self.effects.push_back(Effect::Command(Invocation { id, count, register, region, char }));
        self.delegated = Some(Delegated::default());
    }

    /// Goes on after the host has run its command.
    pub(super) fn take_back(&mut self, delegated: Delegated) -> Outcome {
        let Some(call) = delegated.question else { return self.cancel() };
        let text = &self.buffer.text;
        match delegated.answer.ok_or(Stop::Failed)? {
            Answer::Motion { to, reach, jump } => {
                let to = text.clamp(to);
                if jump {
                    self.buffer.marks.jump(self.buffer.cursor, to);
                }
                self.buffer.go(to);
                self.moved(call, reach)
            }
            Answer::Left => self.cancel(),
            Answer::Object { start, end, reach } => {
                self.selected(call, Span { from: text.clamp(start), to: text.clamp(end), reach })
            }
        }
    }

    pub(super) fn ask(&mut self, call: Call, argument: Argument) {
        match argument {
            Argument::Line(prompt) => self.open_cmdline(prompt, call),
            _ => self.reader.awaiting = Some(Awaiting::new(call, argument)),
        }
    }

    /// Goes on with a call that now has its argument.
    pub(super) fn supply(&mut self, call: Call, held: Option<Box<Held>>) -> Outcome {
        let Some(Held { operand, change, text }) = held.map(|held| *held) else {
            return self.dispatch(call);
        };
        require(text == (self.current, self.buffer.tick()))?;
        self.operate(operand, Change { call, ..change })
    }

    /// Gives a call the count and the register that were typed before it.
    pub(super) fn complete(&self, call: Call) -> Call {
        let count = multiply(self.pending.count(), call.count);
        Call { count, register: call.register.or(self.pending.register), ..call }
    }

    fn force(&mut self, shape: Shape) -> Outcome {
        self.pending.end_count();
        self.pending.operator.as_mut().ok_or(Stop::Failed)?.force = Some(shape);
        Ok(())
    }

    fn begin_operator(&mut self, call: Call) -> Outcome {
        if let Some(pending) = &self.pending.operator {
            require(pending.call.id == call.id)?;
            return self.dispatch(Call::new(LINE_MOTION));
        }
        let call = self.complete(call);
        if let Some((operand, extent)) = self.take_selection(works_on_lines(&call)) {
            return self.operate(operand, Change { extent: Some(extent), ..Change::of(call) });
        }
        // In `gww`, the second `w` is the motion, which happens to stay on its line.
        let key =
            self.pending.keys.last().copied().filter(|_| &*call.id != "operator.format_in_place");
        self.pending = Pending {
            factor: call.count,
            operator: Some(Operator {
                call: Call { count: None, ..call },
                key,
                force: None,
                origin: self.buffer.cursor,
                anchor: self.buffer.cursor,
                want: self.buffer.want,
            }),
            keys: mem::take(&mut self.pending.keys),
            ..Pending::default()
        };
        Ok(())
    }

    /// Completes a motion that has moved the cursor, or made a selection.
    pub(super) fn moved(&mut self, motion: Call, reach: Reach) -> Outcome {
        let Some(operator) = self.pending.operator.take() else { return self.cancel() };
        if operator.force == Some(Shape::Block) && self.buffer.visual.is_none() {
            // A forced block counts as a selection, for `gv`.
            self.buffer.select(operator.anchor, Shape::Block);
            self.buffer.end_visual();
        }
        let mut operand = match self.take_selection(works_on_lines(&operator.call)) {
            Some((selection, _)) => selection,
            None => Operand::of_motion(&self.buffer, &operator, reach),
        };
        operand.far = Builtin::get(&motion.id).is_some_and(|builtin| builtin.far);
        let motion = Some((motion, operator.force));
        self.operate(operand, Change { motion, ..Change::of(operator.call) })
    }

    /// Completes a text object, for an operator or as the selection.
    fn selected(&mut self, object: Call, span: Span) -> Outcome {
        let Span { from, mut to, reach } = span;
        if let Some(operator) = &mut self.pending.operator {
            operator.anchor = from;
        } else {
            if matches!(reach, Reach::Exclusive | Reach::Exact) && from < to {
                to = self.buffer.before(to);
            }
            let shape = match self.buffer.visual.map(|visual| visual.shape) {
                _ if reach == Reach::Linewise => Shape::Line,
                Some(Shape::Block) => Shape::Block,
                _ => Shape::Char,
            };
            self.buffer.select(from, shape);
        }
        self.buffer.go(to);
        self.moved(object, reach)
    }

    fn operate(&mut self, operand: Operand, change: Change) -> Outcome {
        let call = change.call.clone();
        if self.lacks_char(&call) {
            self.pending =
                Pending { keys: mem::take(&mut self.pending.keys), ..Pending::default() };
            self.buffer.go(operand.start);
            let held = Held { operand, change, text: (self.current, self.buffer.tick()) };
            self.reader.awaiting =
                Some(Awaiting { held: Some(held.into()), ..Awaiting::new(call, Argument::Char) });
            return Ok(());
        }
        let builtin = Builtin::get(&call.id);
        if builtin.is_none_or(|builtin| builtin.repeats) {
            self.repeats.remember(change);
        }
        self.pending = Pending::default();
        self.buffer.go(operand.start);
        match builtin.map(|builtin| builtin.kind) {
            Some(Kind::Operator(run)) => run(self, &call, operand).map(|()| self.finish())?,
            _ => self.delegate(&call, Some(operand.region)),
        }
        Ok(())
    }

    /// Ends a command, however it went. While an ex command runs, that is left to its end.
    pub(super) fn finish(&mut self) {
        if self.cmdline.is_some() || self.job_is_ready() {
            return;
        }
        self.pending = Pending::default();
        self.clamp_cursor();
        if self.buffer.visual.is_none() && self.confirm.is_none() && !self.typeahead.is_replaying()
        {
            self.resume_insert();
        }
    }

    pub(super) fn clamp_cursor(&mut self) {
        self.buffer.settle(self.resume.is_some());
    }

    /// Whether the cursor may now rest after the last character of a line.
    pub(super) fn allows_line_end(&self) -> bool {
        self.buffer.allows_line_end() || self.resume.is_some()
    }

    /// Ends the command being typed. That is no failure, so a macro goes on.
    pub(super) fn cancel(&mut self) -> Outcome {
        self.finish();
        Ok(())
    }

    /// Forgets a command that is partly typed.
    pub(super) fn abandon_command(&mut self) {
        self.pending = Pending::default();
        self.reader.awaiting = None;
        self.cmdline = None;
        self.confirm = None;
    }

    pub(super) fn stop(&mut self, stop: Stop) {
        let report = match stop {
            Stop::Failed | Stop::NeedsClipboard(_) | Stop::Needs(_) => None,
            Stop::Error(message) => Some(Effect::Error(message)),
            Stop::ReadOnly => Some(Effect::ReadOnly),
        };
        if !self.ignores_errors() {
            self.typeahead.drop_untyped();
            if let Some(report) = report {
                self.effects.push_back(report);
                self.abort_jobs();
            }
        }
        (self.reader.awaiting, self.provided) = (None, false);
        self.finish();
    }
}

fn works_on_lines(operator: &Call) -> bool {
    Builtin::get(&operator.id).is_some_and(|builtin| builtin.on_lines)
}
