//! The real binary on a pseudo-terminal.

mod approvals;
mod conversation;
mod first_run;
mod keys;
mod prompt;
mod reading;
mod terminal;
mod themes;

use crate::support::home::Home;
use crate::support::mock::Mock;

/// A model and a home that uses it. `extra` is more config.
fn setup(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), extra);
    (mock, home)
}
