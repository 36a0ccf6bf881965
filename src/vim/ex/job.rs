//! Ex commands that run others: `|`, `:global`, `:normal` and `:silent`.
//!
//! What they have still to do waits on a stack of jobs, not on the call stack, so any command
//! within them may be the host's.

use std::mem;
use std::ops::Range;

use super::Args;
use crate::text::Pos;
use crate::vim::buffer::Typing;
use crate::vim::command::{Call, Outcome, error};
use crate::vim::grammar::Pending;
use crate::vim::insert::Resume;
use crate::vim::marks::LineQueue;
use crate::vim::pattern::split_at_delimiter;
use crate::vim::repeat::decode;
use crate::vim::{BufferId, Cmdline, Editor, Mode, Reach};

const MAX_JOBS: usize = 600;

pub enum Job {
    /// Ends a command line. If an operator was waiting, the line was its motion.
    End {
        line: String,
        pending: Pending,
    },
    Line(String),
    Lines(std::vec::IntoIter<String>),
    /// Runs `line` on each line in the buffer's queue.
    Global {
        line: String,
        buffer: BufferId,
    },
    /// Runs `keys` on each of `lines`.
    Normal {
        keys: String,
        remap: bool,
        lines: Range<usize>,
    },
    /// The keys of one `:normal` are being read. Holds the state that they must not see.
    Keys(Box<Outer>),
    Silent {
        ignores_errors: bool,
    },
}

pub struct Outer {
    buffer: BufferId,
    typing: Option<Typing>,
    resume: Option<Resume>,
    cmdline: Option<Cmdline>,
    pending: Pending,
}

impl Editor {
    pub(in crate::vim) fn start_ex(&mut self, line: &str) {
        self.buffer.settle_want();
        let pending = mem::take(&mut self.pending);
        self.jobs.extend([Job::End { line: line.to_owned(), pending }, Job::Line(line.to_owned())]);
    }

    /// Runs the rest of a line after the command in hand.
    pub fn then(&mut self, rest: Option<&str>) {
        self.jobs.extend(rest.map(|rest| Job::Line(rest.to_owned())));
    }

    /// Whether a job can go on without input.
    pub(in crate::vim) fn job_is_ready(&self) -> bool {
        self.confirm.is_none() && !matches!(self.jobs.last(), None | Some(Job::Keys(_)))
    }

    pub(in crate::vim) fn advance_job(&mut self) -> Outcome {
        if self.jobs.len() > MAX_JOBS {
            self.abandon_jobs();
            return error("a command calls itself without end");
        }
        self.clamp_cursor();
        match self.jobs.pop() {
            Some(Job::End { line, pending }) => {
                self.pending = pending;
                if self.cmdline.is_none() {
                    return self
                        .moved(Call::new("cmdline.open").with_argument(line), Reach::Exclusive);
                }
            }
            Some(Job::Line(line)) => {
                let depth = self.jobs.len();
                let outcome = self.run_line(&line);
                if outcome.is_ok() || !self.postpone(&outcome) {
                    return outcome;
                }
                self.jobs.truncate(depth);
                self.jobs.push(Job::Line(line));
            }
            Some(Job::Lines(mut lines)) => {
                if let Some(line) = lines.next() {
                    self.buffer.undo.close();
                    self.jobs.extend([Job::Lines(lines), Job::Line(line)]);
                }
            }
            Some(Job::Global { line, buffer }) => {
                let queue = self.buffer.marks.queue.as_mut().filter(|_| buffer == self.current);
                match queue.and_then(LineQueue::pop) {
                    Some(next) => {
                        self.buffer.cursor = Pos::new(next, 0);
                        self.jobs
                            .extend([Job::Global { line: line.clone(), buffer }, Job::Line(line)]);
                    }
                    None => self.end_global(buffer),
                }
            }
            Some(Job::Normal { keys, remap, mut lines }) => {
                if let Some(line) = lines.next() {
                    self.buffer.cursor = self.buffer.text.clamp(Pos::new(line, 0));
                    self.jobs.push(Job::Normal { keys: keys.clone(), remap, lines });
                    self.start_keys(&keys, remap);
                }
            }
            Some(Job::Keys(_) | Job::Silent { .. }) | None => {}
        }
        Ok(())
    }

    fn end_global(&mut self, id: BufferId) {
        let buffer = self.others.get_mut(&id).unwrap_or(&mut self.buffer);
        buffer.marks.queue = None;
        if mem::take(&mut self.search.substituted_in_global) {
            buffer.go(buffer.first_non_blank(buffer.cursor.line));
        }
    }

    fn start_keys(&mut self, keys: &str, remap: bool) {
        self.break_insert();
        self.jobs.push(Job::Keys(Box::new(Outer {
            buffer: self.current,
            typing: self.buffer.typing.take(),
            resume: self.resume.take(),
            cmdline: self.cmdline.take(),
            pending: mem::take(&mut self.pending),
        })));
        self.clamp_cursor();
        self.typeahead.suspend();
        self.typeahead.push_front(decode(keys, remap));
    }

    /// The keys of `:normal` have run out: ends what they left unfinished, as `<Esc>` would.
    pub(in crate::vim) fn wind_up_normal(&mut self) -> Outcome {
        self.abandon_command();
        self.resume_insert();
        if matches!(self.mode(), Mode::Insert | Mode::Replace) {
            return self.dispatch(Call::new("insert.leave"));
        }
        if let Some(Job::Keys(outer)) = self.jobs.pop_if(|job| matches!(job, Job::Keys(_))) {
            self.end_keys(*outer);
        }
        Ok(())
    }

    fn end_keys(&mut self, outer: Outer) {
        self.typeahead.restore();
        if outer.buffer == self.current {
            (self.buffer.typing, self.resume) = (outer.typing, outer.resume);
            (self.cmdline, self.pending) = (outer.cmdline, outer.pending);
        } else if let Some(buffer) = self.others.get_mut(&outer.buffer) {
            buffer.typing = outer.typing;
        }
    }

    /// After an error: drops the rest of the command line, and ends any `:global`.
    pub(in crate::vim) fn abort_jobs(&mut self) {
        while let Some(job) = self.jobs.pop_if(|job| !matches!(job, Job::Keys(_))) {
            self.drop_job(job);
        }
        if let Some(queue) = &mut self.buffer.marks.queue {
            *queue = LineQueue::new(Vec::new());
        }
    }

    pub(in crate::vim) fn abandon_jobs(&mut self) {
        while let Some(job) = self.jobs.pop() {
            self.drop_job(job);
        }
    }

    fn drop_job(&mut self, job: Job) {
        match job {
            Job::Global { buffer, .. } => self.end_global(buffer),
            Job::Keys(outer) => self.end_keys(*outer),
            _ => {}
        }
    }

    pub(in crate::vim) fn is_silent(&self) -> bool {
        self.jobs.iter().any(|job| matches!(job, Job::Silent { .. }))
    }

    pub(in crate::vim) fn ignores_errors(&self) -> bool {
        self.jobs.iter().any(|job| matches!(job, Job::Silent { ignores_errors: true }))
    }
}

pub(super) fn silent(editor: &mut Editor, args: &Args) -> Outcome {
    editor.jobs.push(Job::Silent { ignores_errors: args.bang });
    editor.then(Some(args.text));
    Ok(())
}

pub(super) fn normal(editor: &mut Editor, args: &Args) -> Outcome {
    match (args.text, args.range.given) {
        ("", _) => return error("`:normal` needs keys to run"),
        (keys, 0) => editor.start_keys(keys, !args.bang),
        (keys, _) => editor.jobs.push(Job::Normal {
            keys: keys.to_owned(),
            remap: !args.bang,
            lines: args.lines(),
        }),
    }
    Ok(())
}

pub(super) fn global(editor: &mut Editor, args: &Args, wanted: bool) -> Outcome {
    let Some(delimiter) = args.text.chars().next().filter(|c| !c.is_alphanumeric()) else {
        return error("`:global` needs a pattern, as in `:g/pattern/d`");
    };
    let (source, line) = split_at_delimiter(&args.text[delimiter.len_utf8()..], delimiter);
    let pattern = editor.use_pattern(&source, None)?;
    // Within another `:global`, it only tests that one's line.
    let nested = editor.buffer.marks.queue.is_some();
    let (mut matcher, mut lines) = (pattern.over(&editor.buffer.text), Vec::new());
    for line in if nested { args.lines() } else { args.lines_or_all(editor) } {
        if matcher.find(Pos::new(line, 0))?.is_some() == wanted {
            lines.push(line);
        }
    }
    let line = line.filter(|line| !line.is_empty()).unwrap_or("print");
    match (nested, lines.is_empty()) {
        (true, skipped) => editor.then((!skipped).then_some(line)),
        (false, true) => editor.message(format!("no line to run it on: {source}")),
        (false, false) => {
            editor.buffer.marks.jump_from(editor.buffer.cursor);
            editor.buffer.marks.queue = Some(LineQueue::new(lines));
            editor.jobs.push(Job::Global { line: line.to_owned(), buffer: editor.current });
        }
    }
    Ok(())
}
