//! `vireo acp`.

use std::path::Path;

use anyhow::bail;

use super::{Place, output, run};
use crate::config::Flags;
use crate::protocol::Level;
use crate::server::acp::{self, Host};

pub fn main(here: Place, flags: Flags) -> anyhow::Result<()> {
    let last_picked = run::last_picked(&here);
    let load = move |directory: &Path| {
        let (setup, problems) = Place { directory: directory.to_owned(), ..here.clone() }.load();
        problems.iter().for_each(output::problem);
        // An editor hides stderr, and what failed to load may have been a deny rule.
        match problems.iter().find(|it| it.level == Level::Error) {
            Some(problem) => bail!("{problem}"),
            None => Ok(setup),
        }
    };
    acp::serve(Host { flags, last_picked, load: Box::new(load), report: output::plugin_event })
}
