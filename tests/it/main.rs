//! Every integration test, in one binary so that it links once.
#![allow(clippy::unwrap_used)]

mod layering;

mod providers;

mod real_model;

mod support;

mod run;

mod sessions;
