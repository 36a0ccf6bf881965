//! `vireo keys`.

use super::{Place, output};
use crate::ui;

pub fn main(here: &Place, json: bool) -> anyhow::Result<()> {
    let (setup, mut problems) = here.load();
    let mut keymap = ui::editor(&setup.config, &setup.layers, &mut problems).keymap;
    problems.extend(ui::load_keymaps(&mut keymap, &setup.layers));
    problems.iter().for_each(output::problem);
    let listing = keymap.listing();
    if json {
        return Ok(output::json(&listing)?);
    }
    let rows =
        listing.into_iter().map(|it| [it.scope, it.mode.into(), it.key, it.cmd, it.description]);
    Ok(output::table(&rows.collect::<Vec<_>>())?)
}
