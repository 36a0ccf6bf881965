//! What holds for any body on any of the three APIs, and the means to check it. No I/O.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::endpoint::Endpoint;
use super::reply::Chunk;
use super::stream::{Ending, Parser};
use super::{ProviderError, Result};
use crate::protocol::{Api, Finish, Part, Usage};

/// As a body, the bytes read the same however they are cut and however their lines end. As a
/// model's words, they come through unchanged.
pub fn model_stream(data: &[u8]) {
    let size = data.len() % 7 + 1;
    let lines: Vec<_> = data.split(|&byte| byte == b'\n').collect();
    let recut = if data.contains(&b'\r') { data.to_vec() } else { lines.join(&b"\r\n"[..]) };
    for &api in Api::ALL {
        let whole = read_in_pieces(api, data, usize::MAX);
        assert_eq!(read_in_pieces(api, &recut, size), whole);
        if let Ok(Step { usage, .. }) = whole {
            assert!(i64::try_from(usage.total()).is_ok(), "the store cannot hold {usage:?}");
        }
    }

    let words = format!("x{}", String::from_utf8_lossy(&data[..data.len().min(40)]));
    let api = Api::ALL[data.len() % Api::ALL.len()];
    let step = read_in_pieces(api, saying(api, &words).as_bytes(), size);
    assert_eq!(step.map(|step| step.parts), Ok(vec![Part::text(&words)]));
}

fn saying(api: Api, words: &str) -> String {
    let pieces = words.split_inclusive([' ', '\n']);
    let ended = |delta: fn(&str) -> Value, end: &str| {
        sse(pieces.clone().map(delta).chain([json!({ "type": end })]))
    };
    match api {
        Api::OpenaiChat => chat(pieces.clone().map(|text| json!({ "content": text }))),
        Api::Anthropic => ended(
            |text| json!({ "type": "content_block_delta", "delta": { "text": text } }),
            "message_stop",
        ),
        Api::OpenaiResponses => ended(
            |text| json!({ "type": "response.output_text.delta", "delta": text }),
            "response.completed",
        ),
    }
}

pub fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|event| format!("data: {event}\n\n")).collect()
}

pub fn chat(deltas: impl IntoIterator<Item = Value>) -> String {
    sse(deltas.into_iter().map(|delta| json!({ "choices": [{ "delta": delta }] })))
        + "data: [DONE]\n\n"
}

pub fn read_in_pieces(api: Api, body: &[u8], size: usize) -> Result<Step> {
    let endpoint = Endpoint::new("mock", api, "localhost").map_err(ProviderError::fatal)?;
    let mut parser = Parser::new(Arc::new(endpoint));
    let (mut pieces, mut collector) = (body.chunks(size), Collector::default());
    loop {
        match parser.next()? {
            Some(chunk) => match collector.add(chunk) {
                Some(step) => return Ok(step),
                None => continue,
            },
            None => match pieces.next() {
                Some(piece) => parser.push(piece),
                None => parser.close(Ending::Clean),
            },
        }
    }
}

/// A whole reply.
#[derive(Debug, PartialEq)]
pub struct Step {
    pub parts: Vec<Part>,
    pub finish: Finish,
    pub usage: Usage,
}

/// Builds a step from chunks, checking the order that they promise.
#[derive(Default)]
pub struct Collector {
    parts: Vec<Part>,
    open: BTreeSet<usize>,
}

impl Collector {
    pub fn add(&mut self, chunk: Chunk) -> Option<Step> {
        match chunk {
            Chunk::Open { index, part } => {
                assert_eq!(index, self.parts.len());
                self.open.insert(index);
                self.parts.push(part);
            }
            Chunk::Delta { index, text } => assert!(self.open.contains(&index) && !text.is_empty()),
            Chunk::Close { index, part } => {
                assert!(self.open.remove(&index));
                self.parts[index] = part;
            }
            Chunk::Done { finish, usage } => {
                assert!(self.open.is_empty());
                return Some(Step { parts: std::mem::take(&mut self.parts), finish, usage });
            }
        }
        None
    }
}
