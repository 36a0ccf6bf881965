//! Offers an engine to other programs.

pub mod acp;
pub mod http;
