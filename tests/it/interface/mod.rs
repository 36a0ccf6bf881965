//! The real binary on a pseudo-terminal.

mod agents;
mod approvals;
mod attaching;
mod attachments;
mod branches;
mod context;
mod conversation;
mod delegating;
mod detaching;
mod first_run;
mod keys;
mod prompt;
mod queue;
mod reading;
mod shells;
mod side;
mod terminal;
mod themes;
mod undoing;
mod upkeep;

use crate::support::home::Home;
use crate::support::mock::Mock;

/// A model and a home that uses it. `extra` is more config.
fn setup(extra: &str) -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), extra);
    (mock, home)
}
