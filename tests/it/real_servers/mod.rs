//! vireo against other people's servers and agents, with the mock as the model.
//!
//! `scripts/test-real` installs them, and runs these where there is no network but loopback.

mod acp;
mod lsp;
mod mcp;

use std::env;

use crate::support::home::Home;
use crate::support::mock::Mock;

/// The folder that they are installed in.
fn tools() -> String {
    env::var("VIREO_REAL_SERVERS").expect("run scripts/test-real")
}

/// With all of them on the PATH.
fn start(api: &str, config: &str) -> (Mock, Home) {
    let mock = Mock::start(api);
    let mut home = Home::with_model(api, &mock.url(), config);
    let path = format!("{0}/node_modules/.bin:{0}/conda/bin:{0}/venv/bin:/usr/bin:/bin", tools());
    home.env.insert("PATH".into(), path);
    (mock, home)
}
