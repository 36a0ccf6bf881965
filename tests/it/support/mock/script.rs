//! What the mock is to answer, in terms that hold for every API.

use std::sync::{Arc, Condvar, Mutex};

use serde_json::Value;

#[derive(Clone)]
pub struct Reply {
    pub(super) status: u16,
    pub(super) headers: Vec<(&'static str, String)>,
    /// An error's message, or the whole body of a success.
    pub(super) verbatim: Option<Vec<u8>>,
    pub(super) beats: Vec<Beat>,
    pub(super) usage: (u64, u64),
    pub(super) truncated: bool,
}

#[derive(Clone)]
pub(super) enum Beat {
    Say(String),
    Think(String),
    Call { id: Option<String>, name: String, arguments: String },
    Hold(Gate),
    Stall,
    Cut,
    Fail(String),
}

impl Reply {
    /// A reply with nothing in it yet.
    pub fn empty() -> Self {
        let (headers, beats) = (Vec::new(), Vec::new());
        Self { status: 200, headers, verbatim: None, beats, usage: (100, 20), truncated: false }
    }

    pub fn text(text: &str) -> Self {
        Self::empty().say(text)
    }

    /// Begins with signed reasoning.
    pub fn thinking(thought: &str) -> Self {
        Self::empty().then(Beat::Think(thought.into()))
    }

    /// Begins with a tool call.
    pub fn tool(name: &str, arguments: Value) -> Self {
        Self::empty().call(name, arguments)
    }

    /// An HTTP error, in the API's own shape.
    pub fn error(status: u16, message: &str) -> Self {
        Self { status, ..Self::raw(message) }
    }

    /// Exactly this body.
    pub fn raw(body: impl AsRef<[u8]>) -> Self {
        Self { verbatim: Some(body.as_ref().into()), ..Self::empty() }
    }

    /// More text, a word at a time. It continues the text before it, even across a hold.
    pub fn say(self, text: &str) -> Self {
        self.then(Beat::Say(text.into()))
    }

    pub fn call(self, name: &str, arguments: Value) -> Self {
        self.then(Beat::Call { id: None, name: name.into(), arguments: arguments.to_string() })
    }

    /// A call whose id, name and arguments need not be sound.
    pub fn raw_call(self, id: &str, name: &str, arguments: &str) -> Self {
        self.then(Beat::Call {
            id: Some(id.into()),
            name: name.into(),
            arguments: arguments.into(),
        })
    }

    /// Pauses here until the gate is opened.
    pub fn hold(self, gate: &Gate) -> Self {
        self.then(Beat::Hold(gate.clone()))
    }

    /// Goes silent here until the client hangs up.
    pub fn stall(self) -> Self {
        self.then(Beat::Stall)
    }

    /// Drops the connection here.
    pub fn cut(self) -> Self {
        self.then(Beat::Cut)
    }

    /// Ends here with an error event that says the server is overloaded.
    pub fn fail(self, message: &str) -> Self {
        self.then(Beat::Fail(message.into()))
    }

    pub fn header(mut self, name: &'static str, value: &str) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// The tokens to report, instead of 100 and 20.
    pub fn usage(self, input: u64, output: u64) -> Self {
        Self { usage: (input, output), ..self }
    }

    /// Stops for having reached the output limit.
    pub fn truncated(self) -> Self {
        Self { truncated: true, ..self }
    }

    fn then(mut self, beat: Beat) -> Self {
        self.beats.push(beat);
        self
    }
}

/// Holds replies back until a test opens it.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Mutex<bool>, Condvar)>);

impl Gate {
    pub fn open(&self) {
        *self.0.0.lock().unwrap() = true;
        self.0.1.notify_all();
    }

    pub(super) fn wait(&self) {
        drop(self.0.1.wait_while(self.0.0.lock().unwrap(), |open| !*open));
    }
}
