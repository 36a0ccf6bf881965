//! Other programs that vireo runs: shells, servers and agents. None of them outlives it.

mod family;
mod rpc;
mod sidecar;

pub use family::Family;
pub use rpc::{Framing, Inbox, Incoming, Peer, RpcError};
pub use sidecar::{Sidecar, Site};
