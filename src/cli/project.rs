//! `vireo trust`, `vireo permission` and `vireo config`: what applies in this project.

use super::args::{Config, Permission};
use super::{Place, output};
use crate::config::{Project, project_root, set_key};
use crate::protocol::ApprovalRequest;

pub fn trust(here: &Place, revoke: bool) -> anyhow::Result<()> {
    let project = Project::containing(&here.directory, &here.paths);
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
    let project = project.then(|| Project::containing(&here.directory, &here.paths));
    let file = set_key(&here.paths, project.as_ref(), &key, &value)?;
    Ok(output::line(format!("Set `{key}` in {}.", file.display()))?)
}
