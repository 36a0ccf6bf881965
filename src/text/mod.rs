//! Text as people save it and as terminals show it. No I/O.

mod decode;

mod suggest;

pub use decode::decode;

pub use suggest::did_you_mean;
