//! A reply as it is put together. Whatever a decoder does to it, the chunks that come out are in
//! order: parts open at dense indexes, grow only while open, and all close before `Done`.

use std::collections::VecDeque;

use serde_json::Value;

use super::history::is_object;
use crate::protocol::{Finish, Part, Prose, ToolCall, Usage};

#[derive(Debug, Clone, PartialEq)]
pub enum Chunk {
    /// The part has no text yet. A call's name and id may also be filled in only when it closes.
    Open {
        index: usize,
        part: Part,
    },
    /// More of a part's text, or of a call's arguments.
    Delta {
        index: usize,
        text: String,
    },
    /// The part's final form, which replaces what the deltas built.
    Close {
        index: usize,
        part: Part,
    },
    Done {
        finish: Finish,
        usage: Usage,
    },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Voice {
    Text,
    Reasoning,
}

#[derive(Default)]
pub struct Reply {
    parts: Vec<Slot>,
    chunks: VecDeque<Chunk>,
    bytes: usize,
    /// The server's reason for stopping, once it has given one.
    pub finish: Option<Finish>,
    /// Text came after a reason for stopping: this server gives one on every chunk.
    cries_wolf: bool,
    pub usage: Usage,
    ended: bool,
}

struct Slot {
    part: Part,
    open: bool,
}

impl Reply {
    pub fn open_prose(&mut self, voice: Voice) -> usize {
        self.open(match voice {
            Voice::Text => Part::Text(Prose::default()),
            Voice::Reasoning => Part::Reasoning(Prose::default()),
        })
    }

    pub fn open_call(&mut self, id: &str, name: &str) -> usize {
        self.open(Part::Tool(ToolCall { id: id.into(), name: name.into(), ..ToolCall::default() }))
    }

    fn open(&mut self, part: Part) -> usize {
        let index = self.parts.len();
        self.chunks.push_back(Chunk::Open { index, part: part.clone() });
        self.parts.push(Slot { part, open: true });
        index
    }

    pub fn grow(&mut self, index: usize, text: &str) {
        if self.is_open(index) && !text.is_empty() {
            self.parts[index].part.grow(text);
            self.bytes += text.len();
            self.cries_wolf |= self.finish.is_some();
            self.chunks.push_back(Chunk::Delta { index, text: text.to_owned() });
        }
    }

    /// Takes the server's own word for a part's whole text over the sum of its deltas.
    pub fn settle(&mut self, index: usize, whole: &str) {
        match whole.strip_prefix(self.text(index)) {
            Some(rest) => self.grow(index, rest),
            None if whole.is_empty() || !self.is_open(index) => {}
            None => self.fields(index).into_iter().for_each(|(text, _)| whole.clone_into(text)),
        }
    }

    pub fn close(&mut self, index: usize) {
        let slot = &mut self.parts[index];
        if std::mem::take(&mut slot.open) {
            if let Part::Tool(call) = &mut slot.part
                && call.arguments.trim().is_empty()
            {
                call.arguments = "{}".to_owned();
            }
            self.chunks.push_back(Chunk::Close { index, part: slot.part.clone() });
        }
    }

    /// Closes what is open and ends the reply. Servers say `stop` after a call and `tool_calls`
    /// after none, so between those two the parts decide.
    pub fn end(&mut self) {
        if std::mem::replace(&mut self.ended, true) {
            return;
        }
        (0..self.parts.len()).for_each(|index| self.close(index));
        let finish = match self.finish {
            Some(finish @ (Finish::Length | Finish::Refusal)) => finish,
            _ if (0..self.parts.len()).any(|index| self.voice(index).is_none()) => {
                Finish::ToolCalls
            }
            _ => Finish::Stop,
        };
        self.chunks.push_back(Chunk::Done { finish, usage: self.usage });
    }

    pub fn pop(&mut self) -> Option<Chunk> {
        self.chunks.pop_front()
    }

    /// A part's text, or a call's arguments.
    pub fn text(&self, index: usize) -> &str {
        match &self.parts[index].part {
            Part::Text(Prose { text, .. })
            | Part::Reasoning(Prose { text, .. })
            | Part::Tool(ToolCall { arguments: text, .. }) => text,
            _ => "",
        }
    }

    /// Sets one entry of a part's `provider_data`.
    pub fn keep(&mut self, index: usize, key: &str, value: impl Into<Value>) {
        if let Some((_, data)) = self.fields(index) {
            data.get_or_insert_default()[key] = value.into();
        }
    }

    fn fields(&mut self, index: usize) -> Option<(&mut String, &mut Option<Box<Value>>)> {
        match &mut self.parts[index].part {
            Part::Text(prose) | Part::Reasoning(prose) => {
                Some((&mut prose.text, &mut prose.provider_data))
            }
            Part::Tool(call) => Some((&mut call.arguments, &mut call.provider_data)),
            _ => None,
        }
    }

    /// Gives a call the id and name that were missing, or different, when it opened.
    pub fn identify(&mut self, index: usize, id: &str, name: &str) {
        if let Part::Tool(call) = &mut self.parts[index].part {
            for (field, new) in [(&mut call.id, id), (&mut call.name, name)] {
                if !new.is_empty() {
                    new.clone_into(field);
                }
            }
        }
    }

    /// `None` for a call.
    pub fn voice(&self, index: usize) -> Option<Voice> {
        match self.parts[index].part {
            Part::Reasoning(_) => Some(Voice::Reasoning),
            Part::Tool(_) => None,
            _ => Some(Voice::Text),
        }
    }

    pub fn is_open(&self, index: usize) -> bool {
        self.parts[index].open
    }

    /// Whether the server has said that it stopped, and can be believed.
    pub fn has_stopped(&self) -> bool {
        self.finish.is_some() && !self.cries_wolf
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// Whether the last part is a call with all of its arguments.
    pub fn ends_in_a_whole_call(&self) -> bool {
        let last = self.parts.len().checked_sub(1);
        last.is_some_and(|last| self.voice(last).is_none() && is_object(self.text(last)))
    }

    pub fn part_count(&self) -> usize {
        self.parts.len()
    }

    /// The length of all text so far.
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}
