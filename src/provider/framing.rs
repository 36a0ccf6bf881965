//! Cuts a response body into JSON events, however its bytes were split on the way.
//!
//! It reads server-sent events and what servers send in their stead: events with no blank line
//! between them, bare JSON lines, and one whole document. An SSE crate would drop those silently.

use std::collections::VecDeque;

use serde_json::Value;

use super::outline::Outline;

/// In one event.
pub const MAX_VALUES: usize = 500_000;

#[derive(Debug, PartialEq)]
pub enum Frame {
    /// An object. Its `type` is the event's name if it had none of its own.
    Json(Value),
    /// `[DONE]`
    End,
    /// Began as JSON and was not, so a piece of the reply is missing.
    Garbled,
    /// Has more than [`MAX_VALUES`], and was not parsed.
    Crowded,
}

#[derive(Default)]
pub struct Framer {
    line: Vec<u8>,
    after_cr: bool,
    name: String,
    /// The lines of an event whose JSON is not whole yet.
    data: String,
    outline: Outline,
    frames: VecDeque<Frame>,
}

impl Framer {
    pub fn push(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| matches!(byte, b'\n' | b'\r')) {
            let ends_crlf = self.after_cr && piece == b"\n";
            self.after_cr = piece.ends_with(b"\r");
            match piece {
                _ if ends_crlf => {}
                [text @ .., b'\n' | b'\r'] => {
                    self.line.extend_from_slice(text);
                    self.end_line();
                }
                text => self.line.extend_from_slice(text),
            }
        }
    }

    /// Takes in what is left when the body ends. An event cut short there is dropped.
    pub fn finish(&mut self) {
        if !self.line.is_empty() {
            self.end_line();
        }
    }

    pub fn pop(&mut self) -> Option<Frame> {
        self.frames.pop_front()
    }

    /// The bytes held for an event that has not ended.
    pub fn pending_bytes(&self) -> usize {
        self.line.len() + self.data.len()
    }

    fn end_line(&mut self) {
        let mut bytes = std::mem::take(&mut self.line);
        let line = String::from_utf8_lossy(&bytes);
        let line = line.trim_start_matches('\u{feff}');
        match line.trim_start().split_once(':') {
            Some(("data", data)) => self.add(data.strip_prefix(' ').unwrap_or(data)),
            Some(("event", name)) => name.trim().clone_into(&mut self.name),
            // llama-server once reported errors in a field of their own.
            Some(("error", data)) => self.add(&format!("{{\"error\":{data}}}")),
            Some(("" | "id" | "retry", _)) => {}
            None if line.trim().is_empty() => {
                self.abandon();
                self.name.clear();
            }
            _ => self.add(line),
        }
        bytes.clear();
        self.line = bytes;
    }

    fn add(&mut self, text: &str) {
        if text.trim() == "[DONE]" {
            self.abandon();
            self.frames.push_back(Frame::End);
        } else if !self.data.is_empty() || text.trim_start().starts_with(['{', '[']) {
            self.data.push_str(text);
            self.outline.push(text);
            if self.outline.values() > MAX_VALUES {
                self.frames.push_back(Frame::Crowded);
                self.clear();
            } else if self.outline.is_closed() {
                self.parse();
            }
        } else if self.name == "error" {
            self.frames.push_back(Frame::Json(serde_json::json!({ "error": text })));
        }
    }

    /// Ends an event, and so gives up on any JSON that it left open.
    fn abandon(&mut self) {
        if !self.data.is_empty() {
            self.frames.push_back(Frame::Garbled);
            self.clear();
        }
    }

    fn clear(&mut self) {
        self.data.clear();
        self.outline = Outline::default();
    }

    /// Turns the data held into frames.
    fn parse(&mut self) {
        let read = |text: &str| -> Option<Vec<Value>> {
            serde_json::Deserializer::from_str(text).into_iter().map(Result::ok).collect()
        };
        let Some(values) = read(&self.data).or_else(|| read(&mend_surrogates(&self.data))) else {
            return self.abandon();
        };
        let events = values.into_iter().flat_map(|value| match value {
            Value::Array(events) => events,
            event => vec![event],
        });
        for event in events {
            let Value::Object(mut event) = event else { continue };
            if !self.name.is_empty() && !event.contains_key("type") {
                event.insert("type".to_owned(), self.name.as_str().into());
            }
            self.frames.push_back(Frame::Json(event.into()));
        }
        self.clear();
    }
}

/// Replaces each escaped half of a surrogate pair that stands alone, as when a server splits an
/// emoji between two events.
fn mend_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        mended.push_str(&rest[..at]);
        rest = &rest[at..];
        let (kept, length) = match (unit(rest), rest.get(6..).and_then(unit)) {
            (Some(0xD800..0xDC00), Some(0xDC00..0xE000)) => (&rest[..12], 12),
            (Some(0xD800..0xE000), _) => ("\u{fffd}", 6),
            _ if rest.starts_with("\\\\") => ("\\\\", 2),
            _ => ("\\", 1),
        };
        mended.push_str(kept);
        rest = &rest[length..];
    }
    mended + rest
}
