//! Every integration test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod acp;
mod auth;
mod layering;
mod loading;
mod lsp;
mod lua;
mod mcp;
mod packages;
mod permissions;
mod plugin_tests;
mod released;
mod server_plugins;
mod shell;
mod tools;
mod workspaces;

mod providers;

mod real_api;
mod real_model;
mod real_servers;

mod support;

mod context;
mod recovery;
mod run;
mod sandbox;

mod interface;
mod serving;
mod sessions;
mod undo;
