//! Text as people save it and as terminals show it. No I/O.

mod changes;
mod decode;
mod digest;
pub mod display;
mod encoding;
pub mod figures;
pub mod grapheme;
mod hunks;
mod indent;
pub mod layout;
mod look;
mod quote;
mod rope;
mod suggest;
pub mod wrap;

pub use changes::{common_ends, line_changes};
pub use decode::decode;
pub use digest::{digest, hex};
pub use encoding::{Encoding, TextFile};
pub use hunks::unified_hunks;
pub use indent::Indent;
pub use look::{Look, Sgr, SgrColor, Token};
pub use quote::{fenced, quoted};
pub use rope::{Pos, Text};
pub use suggest::{did_you_mean, likely_slip};
