//! Offers an engine to other programs.

pub mod http;
