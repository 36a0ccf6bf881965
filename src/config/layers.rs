//! The two places that settings come from: the user's folder and a trusted project's `.vireo/`.

use std::path::{Path, PathBuf};

use super::trust::{Contents, Former};
use super::{Diagnostic, Paths, Project, Trust, read_text};

#[derive(Debug, Clone, Default)]
pub struct Layers {
    /// `None` under `--clean`.
    user: Option<PathBuf>,
    project: Option<Contents>,
    /// What was last trusted, if that trust has lapsed.
    pub(super) lapsed: Option<Former>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    User,
    Project,
}

/// A file that the user wrote, as clean text.
pub struct UserFile {
    /// Its path, as errors show it.
    pub name: String,
    pub text: String,
}

impl Layers {
    /// Finds both layers for `directory`. A `.vireo/` that is not trusted is left out and reported.
    pub fn find(paths: &Paths, directory: &Path, problems: &mut Vec<Diagnostic>) -> Self {
        let project = Project::containing(directory, paths);
        let mut ignore = |why: &str| {
            let message = format!("{why}, so it is ignored; read it, then run `vireo trust`");
            let folder = project.covered().next().unwrap_or_else(|| project.folder());
            problems.push(Diagnostic::error(folder.display(), None, message).into_warning());
            None
        };
        let mut lapsed = None;
        let contents = match project.trust() {
            Ok(Trust::Trusted(contents)) => Some(contents),
            Ok(Trust::Empty) => None,
            Ok(Trust::Unknown) => ignore("not trusted"),
            Ok(Trust::Lapsed(former)) => {
                lapsed = Some(former);
                ignore("changed since it was trusted")
            }
            Err(error) => ignore(&format!("{error:#}")),
        };
        Self { user: Some(paths.config.clone()), project: contents, lapsed }
    }

    #[cfg(test)]
    pub fn of_user(folder: &Path) -> Self {
        Self { user: Some(folder.to_owned()), ..Self::default() }
    }

    /// The user's config folder, unless vireo runs without user and project files.
    pub fn user_folder(&self) -> Option<&Path> {
        self.user.as_deref()
    }

    /// The user's file of this name and then the project's, where there are any.
    pub fn files(&self, name: &str, problems: &mut Vec<Diagnostic>) -> Vec<(Owner, UserFile)> {
        let user = self.user_file(name, problems).map(|file| (Owner::User, file));
        // From the very bytes that were checked against the trust record, never from the disk.
        let project = self.project.as_ref().and_then(|contents| contents.file(name));
        user.into_iter().chain(project.map(|file| (Owner::Project, file))).collect()
    }

    /// The root of the project, if the user has trusted it as a whole.
    pub(super) fn vouched_project(&self) -> Option<PathBuf> {
        self.project.as_ref()?.vouched_root()
    }

    /// A trusted project's `.mcp.json`.
    pub(super) fn shared_mcp_file(&self) -> Option<UserFile> {
        self.project.as_ref()?.shared_mcp_file()
    }

    /// Every file of a trusted project, as it was when trust was checked.
    pub fn project_files(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        let files = self.project.iter().flat_map(|contents| &contents.files);
        files.map(|(path, bytes)| (path.as_path(), bytes.as_slice()))
    }

    /// The project's agents as they were last trusted, if that trust has lapsed.
    pub fn lapsed_agents(&self) -> impl Iterator<Item = (&Path, &[u8])> {
        let agents = self.lapsed.iter().flat_map(|former| &former.agents);
        agents.map(|(path, text)| (Path::new(path), text.as_bytes()))
    }

    /// The names of the files in a folder of the user's and of the project's.
    pub fn names_in(&self, folder: &str) -> Vec<String> {
        let user = self.user.iter().flat_map(|user| user.join(folder).read_dir()).flatten();
        let user = user.filter_map(|entry| entry.ok()?.file_name().into_string().ok());
        user.chain(self.project.iter().flat_map(|contents| contents.names_in(folder))).collect()
    }

    pub fn user_file(&self, name: &str, problems: &mut Vec<Diagnostic>) -> Option<UserFile> {
        let path = self.user.as_ref()?.join(name);
        let name = path.display().to_string();
        let text = read_text(&path).map_err(|e| problems.push(Diagnostic::error(&name, None, e)));
        Some(UserFile { text: text.ok()??, name })
    }
}
