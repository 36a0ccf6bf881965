//! Every integration test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod auth;
mod layering;
mod lua;
mod packages;
mod permissions;
mod tools;

mod providers;

mod real_model;

mod support;

mod context;
mod recovery;
mod run;

mod interface;
mod sessions;
