//! Starting sessions in git worktrees of their own, and bringing their work back.

use std::path::PathBuf;

use anyhow::{Context, ensure};

use super::Ui;
use super::command::{Call, Command, Outcome};
use super::picker::{Item, Picker};
use crate::protocol::{
    Level, MAIN_WORKSPACE, SessionInfo, SessionRequest, WorkspaceInfo, WorkspaceRequest,
};

pub(super) const COMMANDS: &[Command] = &[
    Command::new("workspace.new", "Start a session in a new workspace", Ui::new_workspace)
        .ex(&["wsnew"])
        .taking("NAME"),
    Command::new("workspace.pick", "Switch to a workspace", |ui, call| {
        match call.args.is_empty() {
            true => ui.pick_workspace(),
            false => ui.with_workspace(&call.args, Ui::visit_workspace),
        }
    })
    .ex(&["workspace", "workspaces", "ws"])
    .taking("NAME")
    .slash(&["workspace"]),
    Command::new("workspace.merge", "Merge a workspace into the project", |ui, call| {
        ui.with_workspace(&call.args, |ui, workspace, _| ui.merge_workspace(workspace))
    })
    .ex(&["wsmerge"])
    .taking("NAME"),
    Command::new("workspace.remove", "Remove a workspace", |ui, call| {
        ui.remove_workspace(&call.args, call.bang)
    })
    .ex(&["wsremove"])
    .taking("NAME"),
];

impl Ui {
    /// Shows a session that has not begun, and will in `directory`, as will every new one.
    pub fn begin_in(&mut self, directory: PathBuf) -> Outcome {
        self.ensure_settled()?;
        self.workspace = directory;
        self.new_session()?;
        if self.directory != self.workspace {
            self.directory = self.workspace.clone();
            self.settle_model(None);
            self.list_recent();
        }
        Ok(())
    }

    fn new_workspace(&mut self, call: &Call) -> Outcome {
        let name = Some(call.args.clone()).filter(|name| !name.is_empty());
        let request = WorkspaceRequest::Create { directory: self.workspace.clone(), name };
        self.wait_for(request, |ui, made: Result<WorkspaceInfo, _>| {
            let WorkspaceInfo { name, directory, .. } = made?;
            ui.notify(Level::Info, format!("Made the workspace {name}."));
            ui.begin_in(directory)
        })
    }

    fn pick_workspace(&mut self) -> Outcome {
        let picker = Picker::new("Workspaces", |ui, item| {
            ui.with_workspace(&item.value, Ui::visit_workspace)
        });
        self.open_picker(picker.on_delete(|ui: &mut Ui, item: Item| {
            ui.close_overlay();
            ui.remove_workspace(&item.value, false)
        }));
        let request = WorkspaceRequest::List { directory: self.directory.clone() };
        self.ask_for_items(request, |_, all: Vec<WorkspaceInfo>| {
            let item = |it: WorkspaceInfo| Item {
                current: it.current,
                ..Item::new(&it.name, &it.name).detail(it.state())
            };
            all.into_iter().map(item).collect()
        });
        Ok(())
    }

    /// Does `then` with the workspace of that name, or else the one on screen, and with `main`.
    fn with_workspace(
        &mut self,
        name: &str,
        then: impl FnOnce(&mut Ui, WorkspaceInfo, WorkspaceInfo) -> Outcome + 'static,
    ) -> Outcome {
        let name = name.to_owned();
        let request = WorkspaceRequest::List { directory: self.directory.clone() };
        self.wait_for(request, move |ui, all: Result<Vec<WorkspaceInfo>, _>| {
            let all = all?;
            let named = |name: &str| {
                let found = all.iter().find(|it| it.name == name || name.is_empty() && it.current);
                found.cloned().with_context(|| format!("there is no workspace `{name}`"))
            };
            then(ui, named(&name)?, named(MAIN_WORKSPACE)?)
        })
    }

    /// Goes to its tab, or else its latest session, or else a new one.
    fn visit_workspace(
        &mut self,
        WorkspaceInfo { directory, .. }: WorkspaceInfo,
        _: WorkspaceInfo,
    ) -> Outcome {
        let is_there = |info: &&SessionInfo| info.directory == directory && info.parent.is_none();
        let open = self.threads().filter_map(|it| it.info.as_ref()).find(is_there).cloned();
        let latest = SessionRequest::List { directory: directory.clone(), limit: Some(1) };
        self.wait_for(latest, move |ui, latest: Result<Vec<SessionInfo>, _>| {
            match open.or(latest?.pop()) {
                Some(info) => ui.in_session(info.id, |ui| {
                    ui.workspace = directory;
                    Ok(())
                }),
                None => ui.begin_in(directory),
            }
        })
    }

    fn merge_workspace(
        &mut self,
        WorkspaceInfo { name, root, directory, .. }: WorkspaceInfo,
    ) -> Outcome {
        let files = self.files_under(&root);
        self.ensure_saved(|it| files.contains(&it), "e")?;
        let is_own = self.directory.starts_with(&root) && !self.thread.title().is_empty();
        let message = is_own.then(|| self.thread.title().to_owned());
        self.wait_for(
            WorkspaceRequest::Merge { directory, name: name.clone(), message },
            move |ui, done| {
                let () = done?;
                ui.notify(
                    Level::Info,
                    format!("Merged {name} into the project. :wsremove removes it."),
                );
                ui.check_files();
                Ok(())
            },
        )
    }

    /// Its files and its tabs close with it.
    fn remove_workspace(&mut self, name: &str, force: bool) -> Outcome {
        self.with_workspace(name, move |ui, WorkspaceInfo { name, root, .. }, main| {
            ensure!(name != MAIN_WORKSPACE, "this is the project itself; name a workspace");
            let files = ui.files_under(&root);
            ui.ensure_saved(|it| !force && files.contains(&it), "wsremove")?;
            let request =
                WorkspaceRequest::Remove { directory: main.root, name: name.clone(), force };
            ui.wait_for(request, move |ui, done| {
                let () = done?;
                ui.notify(Level::Info, format!("Removed the workspace {name}."));
                files.into_iter().for_each(|file| ui.drop_file(file));
                if ui.workspace.starts_with(&root) {
                    ui.workspace = main.directory;
                }
                let infos = ui.threads().filter_map(|thread| thread.info.as_ref());
                let gone: Vec<_> = infos
                    .filter(|it| it.directory.starts_with(&root))
                    .map(|it| it.id.clone())
                    .collect();
                gone.iter().try_for_each(|session| ui.close_tab_of(session))?;
                if ui.directory.starts_with(&root) {
                    ui.begin_in(ui.workspace.clone())
                } else {
                    Ok(())
                }
            })
        })
    }
}
