//! `vireo workspace`, and the flag that starts in one.

use clap::Subcommand;

use super::{Place, output};
use crate::protocol::{Failure, FailureCode, WorkspaceInfo, WorkspaceRequest};

#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// List this project's workspaces, and what each has to merge
    List {
        /// Print a JSON array
        #[arg(long)]
        json: bool,
    },
    /// Make one from the last commit, and print its directory
    New { name: Option<String> },
    /// Commit what has changed in one, and merge it into the project
    Merge {
        name: String,
        /// For that commit
        #[arg(long, value_name = "TEXT")]
        message: Option<String>,
    },
    /// Delete one with its branch
    Remove {
        name: String,
        /// Even if it has work that is not merged
        #[arg(long)]
        force: bool,
    },
}

pub fn main(here: &Place, command: Command) -> anyhow::Result<()> {
    let ((mut client, _engine), directory) = (here.connect()?, here.directory.clone());
    match command {
        Command::List { json } => {
            let all: Vec<WorkspaceInfo> = client.call(WorkspaceRequest::List { directory })?;
            let row = |it: &WorkspaceInfo| {
                let name = format!("{} {}", if it.current { '*' } else { ' ' }, it.name);
                [
                    name,
                    it.branch.clone().unwrap_or_default(),
                    it.root.display().to_string(),
                    it.state(),
                ]
            };
            Ok(if json {
                output::json(&all)
            } else {
                output::table(&all.iter().map(row).collect::<Vec<_>>())
            }?)
        }
        Command::New { name } => {
            let made: WorkspaceInfo = client.call(WorkspaceRequest::Create { directory, name })?;
            Ok(output::line(made.directory.display())?)
        }
        Command::Merge { name, message } => {
            client.call(WorkspaceRequest::Merge { directory, name, message })
        }
        Command::Remove { name, force } => {
            client.call(WorkspaceRequest::Remove { directory, name, force })
        }
    }
}

/// The same place in the workspace of that name, which is made if there is none.
pub fn enter(here: Place, name: String) -> anyhow::Result<Place> {
    let ((mut client, _engine), directory) = (here.connect()?, here.directory.clone());
    let create =
        WorkspaceRequest::Create { directory: directory.clone(), name: Some(name.clone()) };
    let workspace: WorkspaceInfo = client.call(create).or_else(|error: anyhow::Error| {
        if error.downcast_ref::<Failure>().is_none_or(|it| it.code != FailureCode::Conflict) {
            return Err(error);
        }
        let all: Vec<WorkspaceInfo> = client.call(WorkspaceRequest::List { directory })?;
        all.into_iter().find(|it| it.name == name).ok_or(error)
    })?;
    Ok(Place { directory: workspace.directory, ..here })
}
