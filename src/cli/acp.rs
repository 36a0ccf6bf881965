//! `vireo acp`.

use std::path::Path;

use super::{Place, output, run};
use crate::config::Flags;
use crate::server::acp::{self, Host};

pub fn main(here: Place, flags: Flags) -> anyhow::Result<()> {
    let last_picked = run::last_picked(&here);
    let load = move |directory: &Path| {
        let (setup, error) = Place { directory: directory.to_owned(), ..here.clone() }.load_aloud();
        // An editor hides stderr, and what failed to load may have been a deny rule.
        error.map_or(Ok(setup), |error| Err(error.into()))
    };
    acp::serve(Host { flags, last_picked, load: Box::new(load), report: output::plugin_event })
}
