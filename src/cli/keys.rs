//! `vireo keys`.

use super::{Place, output, script};
use crate::config::Flags;

pub fn main(here: &Place, flags: Flags, json: bool) -> anyhow::Result<()> {
    let listing = script::instance(here, flags).keymap()?.listing();
    if json {
        return Ok(output::json(&listing)?);
    }
    let rows =
        listing.into_iter().map(|it| [it.scope, it.mode.into(), it.key, it.cmd, it.description]);
    Ok(output::table(&rows.collect::<Vec<_>>())?)
}
