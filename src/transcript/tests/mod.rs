//! Drives a transcript as the interface does: with records and deltas, through a viewport.

mod highlighting;
mod looks;
mod properties;
mod scrolling;
mod shedding;

use super::*;
use crate::protocol::{
    Change, Finish, Input, Part, Seq, StepResult, Timestamp, ToolCall, ToolResult, ToolStatus,
    TurnId, TurnSettings, Usage,
};

#[derive(Default)]
struct Session {
    transcript: Transcript,
    seq: i64,
    turn: TurnId,
    step: MessageId,
}

impl Session {
    fn record(&mut self, change: Change) {
        self.seq += 1;
        self.transcript.apply(&Record { seq: Seq(self.seq), at: Timestamp(0), change });
    }

    fn ask_with(&mut self, parts: Vec<Part>) {
        let input = Input::new(parts, TurnSettings::default());
        self.record(Change::TurnStarted { input, queued: None });
        self.turn = TurnId(self.seq);
    }

    fn ask(&mut self, text: &str) {
        self.ask_with(vec![Part::text(text)]);
    }

    fn step(&mut self) {
        self.record(Change::StepStarted { turn: self.turn, model: "acme/wren-2".parse().unwrap() });
        self.step = MessageId(self.seq);
    }

    fn open(&mut self, part: Part) -> PartId {
        let index = self.transcript.messages().last().unwrap().parts.len();
        let id = PartId { message: self.step, index };
        self.record(Change::PartOpened { id, part });
        id
    }

    fn call(&mut self, name: &str, arguments: &str) -> PartId {
        let (name, arguments) = (name.into(), arguments.into());
        self.open(Part::Tool(ToolCall { name, arguments, ..ToolCall::default() }))
    }

    fn finish_step(&mut self) {
        let result = StepResult { finish: Finish::Stop, usage: Usage::default(), cost: None };
        self.record(Change::StepFinished { message: self.step, result });
    }

    fn finish_call(&mut self, id: PartId, status: ToolStatus, result: ToolResult) {
        self.record(Change::ToolFinished { id, status, result });
    }

    /// A turn whose reply has started with `text`.
    fn replying(text: &str) -> (Self, PartId) {
        let mut session = Self::default();
        session.ask("go");
        session.step();
        let id = session.open(Part::text(text));
        (session, id)
    }

    /// Whole turns: a question, and a reply that wraps at 40 columns.
    fn of_turns(turns: usize) -> Self {
        let mut session = Self::default();
        for turn in 0..turns {
            session.ask(&format!("question {turn}"));
            session.step();
            session.open(Part::text(format!("answer {turn} {}end {turn}", "and more ".repeat(8))));
            session.finish_step();
        }
        session
    }
}

fn viewport(width: usize, height: usize) -> Viewport {
    let mut viewport = Viewport::default();
    viewport.resize(width, height);
    viewport
}

fn shown(row: &Row) -> String {
    row.spans.iter().map(|span| span.text.as_str()).collect::<String>().trim_end().to_owned()
}

fn screen(viewport: &mut Viewport, transcript: &mut Transcript) -> Vec<String> {
    viewport.rows(transcript).iter().map(shown).collect()
}

fn all_rows(transcript: &mut Transcript, width: usize) -> Vec<Row> {
    viewport(width, 10_000).rows(transcript)
}

fn reopened(transcript: &Transcript) -> Transcript {
    Transcript::new(Page { messages: transcript.messages().to_vec(), has_earlier: false })
}

fn lines(transcript: &Transcript) -> Vec<String> {
    let of = |block: &Block| {
        (0..block.len()).map(|line| block.shown.text(line).to_owned()).collect::<Vec<_>>()
    };
    transcript.blocks.iter().flat_map(of).collect()
}

fn line_of(transcript: &Transcript, start: &str) -> usize {
    lines(transcript).iter().position(|line| line.starts_with(start)).unwrap()
}
