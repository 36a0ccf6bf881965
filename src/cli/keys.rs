//! `vireo keys`.

use super::{Place, output};
use crate::ui;

pub fn main(here: &Place, json: bool) -> anyhow::Result<()> {
    let mut keymap = ui::editor().keymap;
    ui::load_keymaps(&mut keymap, &here.load().0.layers).iter().for_each(output::problem);
    let listing = keymap.listing();
    if json {
        return Ok(output::json(&listing)?);
    }
    let rows =
        listing.into_iter().map(|it| [it.scope, it.mode.into(), it.key, it.cmd, it.description]);
    Ok(output::table(&rows.collect::<Vec<_>>())?)
}
