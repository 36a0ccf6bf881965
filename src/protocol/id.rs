//! Names for things, and the one notion of time.
//!
//! Inside a session, a turn, a message or a queued input is named by the sequence number of the
//! change that made it, so ids are small, ordered and the same on every replay.

use std::fmt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident;)+) => {$(
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub i64);
    )+};
}

numbers! {
    /// The position of a change in its session's log, from 1.
    Seq;
    TurnId;
    MessageId;
    /// An input that waits in a session's queue.
    InputId;
    /// Chosen by the client, to match a reply with its request.
    RequestId;
    /// Milliseconds since the Unix epoch.
    Timestamp;
}

impl Timestamp {
    pub fn now() -> Self {
        Self(0).after(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default())
    }

    pub fn after(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(i64::try_from(wait.as_millis()).unwrap_or(i64::MAX)))
    }

    /// The time from `earlier` to this, or zero if that is later.
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_millis(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

/// A part, by its message and its position there.
#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct PartId {
    pub message: MessageId,
    pub index: usize,
}

#[derive(
    Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(transparent)]
pub struct SessionId(pub String);

impl SessionId {
    /// A new id: 60 random bits in letters and digits that are hard to misread.
    pub fn generate() -> Self {
        use std::hash::{BuildHasher, RandomState};
        const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
        let bits = RandomState::new().hash_one(Timestamp::now());
        Self((0..12).map(|place| ALPHABET[(bits >> (5 * place)) as usize % 32] as char).collect())
    }
}

impl fmt::Display for SessionId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
