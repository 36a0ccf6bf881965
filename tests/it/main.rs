//! Every integration test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod auth;
mod layering;
mod loading;
mod lua;
mod packages;
mod permissions;
mod plugin_tests;
mod server_plugins;
mod tools;

mod providers;

mod real_model;

mod support;

mod context;
mod recovery;
mod run;

mod interface;
mod sessions;
