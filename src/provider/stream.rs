//! A reply on its way in. It ends with `Done` only if it is whole; anything less is an error.

use std::sync::Arc;
use std::time::Duration;

use reqwest::Response;
use tokio::time::{Instant, timeout_at};

use super::endpoint::Endpoint;
use super::framing::{Frame, Framer, MAX_VALUES};
use super::reply::{Chunk, Reply};
use super::wire::{self, Decoder};
use super::{ProviderError, Result, http};

/// How long to wait for usage and an end marker once the server has said why it stopped.
const EPILOGUE_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_REPLY_BYTES: usize = 32 * 1024 * 1024;
const MAX_PARTS: usize = 4096;
/// With all that surrounds the text. It bounds what decoders keep aside, such as signatures.
const MAX_BODY_BYTES: usize = 256 * 1024 * 1024;

/// Dropping it closes the connection, which cancels the request.
pub struct Stream {
    response: Response,
    last_heard: Instant,
    parser: Parser,
}

impl Stream {
    pub(super) fn new(endpoint: Arc<Endpoint>, response: Response) -> Self {
        Self { response, last_heard: Instant::now(), parser: Parser::new(endpoint) }
    }

    /// The next chunk. Cancel-safe: nothing is lost, and the stall clock runs on.
    pub async fn next(&mut self) -> Result<Chunk> {
        loop {
            if let Some(chunk) = self.parser.next()? {
                return Ok(chunk);
            }
            let endpoint = &self.parser.endpoint;
            let patience = match self.parser.reply.has_stopped() {
                true => EPILOGUE_TIMEOUT.min(endpoint.stall_timeout),
                false => endpoint.stall_timeout,
            };
            match timeout_at(self.last_heard + patience, self.response.chunk()).await {
                Ok(Ok(Some(bytes))) => {
                    self.last_heard = Instant::now();
                    self.parser.push(&bytes);
                }
                Ok(Ok(None)) => self.parser.close(Ending::Clean),
                Ok(Err(error)) => {
                    let (name, cause) = (&endpoint.name, http::cause(&error));
                    let message = format!("the reply from {name} broke off: {cause}");
                    self.parser.close(Ending::Broken(ProviderError::transient(message)));
                }
                Err(_) => self.parser.close(Ending::Broken(endpoint.stalled())),
            }
        }
    }
}

/// How the body ended, as far as HTTP can tell.
pub(super) enum Ending {
    Clean,
    Broken(ProviderError),
}

/// Bytes in, chunks out, with no I/O.
pub(super) struct Parser {
    endpoint: Arc<Endpoint>,
    framer: Framer,
    decoder: Box<dyn Decoder>,
    reply: Reply,
    /// The first byte that is not white space, which tells a web page from an API.
    first_byte: Option<u8>,
    body_bytes: usize,
    ending: Option<Ending>,
}

impl Parser {
    pub fn new(endpoint: Arc<Endpoint>) -> Self {
        Self {
            decoder: wire::decoder(endpoint.api),
            endpoint,
            framer: Framer::default(),
            reply: Reply::default(),
            first_byte: None,
            body_bytes: 0,
            ending: None,
        }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.first_byte = self.first_byte.or_else(|| bytes.trim_ascii_start().first().copied());
        self.body_bytes += bytes.len();
        if self.body_bytes <= MAX_BODY_BYTES {
            self.framer.push(bytes);
        }
    }

    pub fn close(&mut self, ending: Ending) {
        self.framer.finish();
        self.ending = Some(ending);
    }

    /// The next chunk, or `None` if that takes more bytes.
    pub fn next(&mut self) -> Result<Option<Chunk>> {
        loop {
            if let Some(chunk) = self.reply.pop() {
                return Ok(Some(chunk));
            }
            if self.reply.has_ended() {
                return Err(ProviderError::fatal("the reply has ended"));
            }
            self.check()?;
            match self.framer.pop() {
                Some(Frame::Json(event)) => {
                    let decoded = self.decoder.event(&event, &mut self.reply);
                    decoded.map_err(|fault| self.endpoint.error(fault))?;
                }
                Some(Frame::End) if self.reply.part_count() > 0 => self.end(),
                Some(Frame::End | Frame::Garbled) if self.reply.has_stopped() => self.end(),
                Some(Frame::End) => return Err(self.flaw("was empty")),
                Some(Frame::Garbled) => return Err(self.flaw("was garbled")),
                Some(Frame::Crowded) => {
                    return Err(self.excess(&format!("{MAX_VALUES} values in one event")));
                }
                None => match &self.ending {
                    None => return Ok(None),
                    Some(_) if self.reply.has_stopped() => self.end(),
                    Some(Ending::Broken(error)) => return Err(error.clone()),
                    Some(Ending::Clean) if self.reply.finish.is_some() => self.end(),
                    Some(Ending::Clean) if self.reply.ends_in_a_whole_call() => self.end(),
                    Some(Ending::Clean) => return Err(self.flaw("ended early")),
                },
            }
        }
    }

    fn end(&mut self) {
        self.decoder.flush(&mut self.reply);
        self.reply.end();
    }

    /// Refuses a body that is no reply, or one too large to be meant.
    fn check(&self) -> Result<()> {
        if self.first_byte == Some(b'<') {
            let url = http::display(&self.endpoint.base_url);
            return Err(ProviderError::fatal(format!("{url} sent a web page; check the URL")));
        }
        if self.body_bytes > MAX_BODY_BYTES {
            return Err(self.excess(&format!("{} MiB as sent", MAX_BODY_BYTES >> 20)));
        }
        let bytes = self.reply.bytes() + self.framer.pending_bytes();
        if bytes > MAX_REPLY_BYTES || self.reply.part_count() > MAX_PARTS {
            return Err(self.excess(&format!("{} MiB or {MAX_PARTS} parts", MAX_REPLY_BYTES >> 20)));
        }
        Ok(())
    }

    fn excess(&self, limit: &str) -> ProviderError {
        ProviderError::fatal(format!("the reply from {} is over {limit}", self.endpoint.name))
    }

    fn flaw(&self, what: &str) -> ProviderError {
        ProviderError::transient(format!("the reply from {} {what}", self.endpoint.name))
    }
}
