//! `vireo models`.

use super::{Place, output};
use crate::protocol::{ModelInfo, ModelList, ModelRequest};

#[derive(clap::Args)]
pub struct Models {
    /// First download current context windows and prices from models.dev
    #[arg(long)]
    pub refresh: bool,
    /// Print a JSON array
    #[arg(long)]
    pub json: bool,
}

pub fn main(here: &Place, args: &Models) -> anyhow::Result<()> {
    let (mut client, _engine) = here.connect()?;
    let request = if args.refresh { ModelRequest::Refresh } else { ModelRequest::List };
    let ModelList { models, problems } = client.call(request)?;
    problems.iter().for_each(|problem| output::progress(format!("vireo: warning: {problem}")));
    if args.json {
        return Ok(output::json(&models)?);
    }
    if models.is_empty() && problems.is_empty() {
        output::progress("No provider is set up: export a key, or run `vireo` to connect one.");
    }
    let row = |model: &ModelInfo| [model.id.to_string(), model.window_label(), model.price_label()];
    Ok(output::table(&models.iter().map(row).collect::<Vec<_>>())?)
}
