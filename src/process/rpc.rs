//! JSON-RPC 2.0 over a pair of pipes, as the Language Server and Agent Client protocols use it.
//!
//! What the other side sent before an answer is in the [`Inbox`] before that answer is given out.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;

use crate::lock::held;

/// A longer message ends the connection.
const MAX_MESSAGE_BYTES: usize = 64 << 20;
/// Past this many unread messages, the other side has to wait.
const INBOX_MESSAGES: usize = 256;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Framing {
    Lines,
    /// Each message follows a `Content-Length` header.
    Headers,
}

/// The way to the other side. The pipe to it closes with the last clone.
#[derive(Clone)]
pub struct Peer {
    outbox: mpsc::UnboundedSender<Value>,
    calls: Arc<Calls>,
    /// Fires once nothing more will be written.
    written: CancellationToken,
}

/// It ends when the other side's output does.
pub type Inbox = mpsc::Receiver<Incoming>;

/// A request, or without an id a notification.
#[derive(Debug)]
pub struct Incoming {
    pub id: Option<Value>,
    pub method: String,
    pub params: Value,
}

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: i64,
    pub message: String,
}

#[derive(Default)]
struct Calls(Mutex<Open>);

#[derive(Default)]
struct Open {
    last: u64,
    waiting: HashMap<u64, oneshot::Sender<Result<Value, RpcError>>>,
    is_closed: bool,
}

impl RpcError {
    /// Ours alone: no answer can come any more.
    pub const CLOSED: i64 = i64::MIN;
    const NO_SUCH_METHOD: i64 = -32601;
    pub const INVALID_PARAMS: i64 = -32602;
    pub const INTERNAL: i64 = -32603;
    /// These two are the Agent Client Protocol's.
    pub const LOGIN_NEEDED: i64 = -32000;
    pub const NOT_FOUND: i64 = -32002;

    pub fn new(code: i64, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    pub fn no_such_method(method: &str) -> Self {
        Self::new(Self::NO_SUCH_METHOD, format!("vireo has no method `{method}`"))
    }

    /// The cause is often in `data`, under a message that only names the code.
    fn read(error: &Value) -> Self {
        let data = &error["data"];
        let details =
            [data, &data["details"], &data["message"]].into_iter().find_map(Value::as_str);
        let texts: Vec<_> = error["message"].as_str().into_iter().chain(details).collect();
        Self::new(error["code"].as_i64().unwrap_or_default(), texts.join(": "))
    }
}

impl Peer {
    pub fn connect(
        from: impl AsyncRead + Unpin + Send + 'static,
        to: impl AsyncWrite + Unpin + Send + 'static,
        framing: Framing,
    ) -> (Self, Inbox) {
        let ((outbox, unsent), (incoming, inbox)) =
            (mpsc::unbounded_channel(), mpsc::channel(INBOX_MESSAGES));
        let calls = Arc::new(Calls::default());
        let written = CancellationToken::new();
        let writing = written.clone().drop_guard();
        tokio::spawn(async move {
            let _writing = writing;
            write_all(unsent, to, framing).await
        });
        tokio::spawn(read_all(BufReader::new(from), framing, Arc::clone(&calls), incoming));
        (Self { outbox, calls, written }, inbox)
    }

    /// Waits until the other clones are gone too, and all that was sent is written.
    pub async fn close(self) {
        drop(self.outbox);
        self.written.cancelled().await;
    }

    /// It is sent at once, whether or not the answer is awaited.
    pub fn request(
        &self,
        method: &str,
        params: Value,
    ) -> impl Future<Output = Result<Value, RpcError>> + use<> {
        let (answer, answered) = oneshot::channel();
        let mut open = self.calls.open();
        open.last += 1;
        let id = open.last;
        if !open.is_closed {
            open.waiting.retain(|_, caller| !caller.is_closed());
            open.waiting.insert(id, answer);
        }
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        async {
            answered
                .await
                .unwrap_or_else(|_| Err(RpcError::new(RpcError::CLOSED, "the connection closed")))
        }
    }

    pub fn notify(&self, method: &str, params: Value) {
        self.send(json!({ "jsonrpc": "2.0", "method": method, "params": params }));
    }

    /// Does nothing for a notification.
    pub fn respond(&self, id: Option<Value>, result: Result<Value, RpcError>) {
        let Some(id) = id else { return };
        self.send(match result {
            Ok(result) => json!({ "jsonrpc": "2.0", "id": id, "result": result }),
            Err(RpcError { code, message }) => {
                json!({ "jsonrpc": "2.0", "id": id, "error": { "code": code, "message": message } })
            }
        });
    }

    fn send(&self, message: Value) {
        // That the other side has gone shows in the inbox.
        let _ = self.outbox.send(message);
    }
}

impl Calls {
    fn open(&self) -> MutexGuard<'_, Open> {
        held(&self.0)
    }
}

async fn write_all(
    mut unsent: mpsc::UnboundedReceiver<Value>,
    mut to: impl AsyncWrite + Unpin,
    framing: Framing,
) -> io::Result<()> {
    while let Some(message) = unsent.recv().await {
        let body = message.to_string();
        let framed = match framing {
            Framing::Lines => body + "\n",
            Framing::Headers => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
        };
        to.write_all(framed.as_bytes()).await?;
        to.flush().await?;
    }
    Ok(())
}

/// Programs also log to their stdout, so what is no message is passed over.
async fn read_all(
    mut from: impl AsyncBufRead + Unpin,
    framing: Framing,
    calls: Arc<Calls>,
    incoming: mpsc::Sender<Incoming>,
) {
    while let Some(bytes) = read_frame(&mut from, framing).await {
        // A flood must not starve the rest of the thread.
        tokio::task::consume_budget().await;
        let Ok(Value::Object(mut message)) = serde_json::from_slice(&bytes) else { continue };
        let id = message.remove("id").filter(|id| !id.is_null());
        if let Some(Value::String(method)) = message.remove("method") {
            let params = message.remove("params").unwrap_or_default();
            let _ = incoming.send(Incoming { id, method, params }).await;
        } else if let Some(caller) = id.and_then(|id| calls.open().waiting.remove(&id.as_u64()?)) {
            let _ = caller.send(match message.get("error").filter(|error| !error.is_null()) {
                Some(error) => Err(RpcError::read(error)),
                None => Ok(message.remove("result").unwrap_or_default()),
            });
        }
    }
    *calls.open() = Open { is_closed: true, ..Open::default() };
}

async fn read_frame(from: &mut (impl AsyncBufRead + Unpin), framing: Framing) -> Option<Vec<u8>> {
    let mut length = None;
    loop {
        let mut line = Vec::new();
        let read = (&mut *from).take(MAX_MESSAGE_BYTES as u64).read_until(b'\n', &mut line).await;
        read.ok().filter(|read| (1..MAX_MESSAGE_BYTES).contains(read))?;
        if framing == Framing::Lines {
            return Some(line);
        }
        let line = String::from_utf8_lossy(&line).to_lowercase();
        match (line.trim().split_once("content-length:"), length) {
            (Some((_, value)), _) => length = value.trim().parse::<usize>().ok(),
            (None, Some(length)) if line.trim().is_empty() => {
                let mut body = (length <= MAX_MESSAGE_BYTES).then(|| vec![0; length])?;
                return from.read_exact(&mut body).await.ok().map(|_| body);
            }
            (None, _) => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn messages_cross_in_order_through_a_narrow_pipe() {
        for framing in [Framing::Lines, Framing::Headers] {
            let ((one_in, mut other_out), (other_in, one_out)) =
                (tokio::io::duplex(32), tokio::io::duplex(3));
            other_out.write_all(b"starting up\n\n[1]\n").await.unwrap();
            let (one, mut ones) = Peer::connect(one_in, one_out, framing);
            let (other, mut others) = Peer::connect(other_in, other_out, framing);
            let (first, second) = (one.request("a", json!("é\n")), one.request("b", json!(2)));
            let (a, b) = (others.recv().await.unwrap(), others.recv().await.unwrap());
            other.respond(b.id, Err(RpcError::no_such_method(&b.method)));
            other.notify("note", Value::Null);
            other.respond(a.id, Ok(a.params));
            assert_eq!(first.await, Ok(json!("é\n")));
            assert_eq!(ones.try_recv().unwrap().method, "note");
            assert_eq!(second.await, Err(RpcError::no_such_method("b")));

            let unanswered = one.request("c", Value::Null);
            drop(other);
            assert_eq!(unanswered.await.unwrap_err().code, RpcError::CLOSED);
            assert_eq!(one.request("d", Value::Null).await.unwrap_err().code, RpcError::CLOSED);
        }
    }

    #[tokio::test]
    async fn an_absurd_length_ends_the_connection() {
        let said = &b"Content-Length: 99999999999\r\n\r\n{}"[..];
        assert!(Peer::connect(said, tokio::io::sink(), Framing::Headers).1.recv().await.is_none());
    }
}
