//! `vireo trust`, `vireo permission` and `vireo config`: what applies in this project.

use clap::Subcommand;

use super::{Place, output};
use crate::config::{project_root, set_key};
use crate::engine::Setup;
use crate::protocol::ApprovalRequest;
use crate::theme::{Colors, Themes};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Permission {
    /// Print the saved rules, one a line
    List,
    /// Remove one, written as `list` prints it
    Remove { rule: String },
}

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Config {
    /// Set one key, keeping the file's comments and layout
    Set {
        /// Dotted, such as provider.ollama.base_url
        key: String,
        /// A TOML value, or plain text
        value: String,
        /// Change this project's .vireo/config.toml rather than yours
        #[arg(long)]
        project: bool,
    },
}

pub fn trust(here: &Place, revoke: bool) -> anyhow::Result<()> {
    let project = here.project();
    let (root, folder) = (project_root(&here.directory), project.folder());
    if revoke {
        project.revoke()?;
        return Ok(output::line(format!("{} is not trusted.", root.display()))?);
    }
    let files = project.grant()?;
    let until = match files.is_empty() {
        true => "it gets a .vireo/ or a .mcp.json.",
        false => "one of these files changes:",
    };
    output::line(format!("{} is trusted until {until}", root.display()))?;
    for file in files {
        let name = file.strip_prefix(&folder).or_else(|_| file.strip_prefix(root));
        output::line(format!("  {}", name.unwrap_or(&file).display()))?;
    }
    Ok(())
}

pub fn permission(here: &Place, command: Permission) -> anyhow::Result<()> {
    let (mut client, _engine) = here.connect()?;
    let directory = here.directory.clone();
    match command {
        Permission::List => {
            let rules: Vec<String> = client.call(ApprovalRequest::ListRules { directory })?;
            Ok(rules.iter().try_for_each(output::line)?)
        }
        Permission::Remove { rule } => client.call(ApprovalRequest::RemoveRule { directory, rule }),
    }
}

pub fn config(here: &Place, Config::Set { key, value, project }: Config) -> anyhow::Result<()> {
    let project = project.then(|| here.project());
    let file = set_key(&here.paths, project.as_ref(), &key, &value)?;
    if key.split('.').next() == Some("theme") {
        // Only a warning, since the theme may be installed next.
        let (Setup { config, layers, .. }, mut problems) = (here.load().0, Vec::new());
        Themes::new(&layers, config.theme, Colors::True, &mut problems);
        problems.into_iter().for_each(|problem| output::problem(&problem.into_warning()));
    }
    Ok(output::line(format!("Set `{key}` in {}.", file.display()))?)
}
