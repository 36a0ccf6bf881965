//! The folders that agents, skills and commands are kept in, and how far each is believed.

use std::path::{Path, PathBuf};

use crate::config::{Diagnostic, Layers, project_root, read_text};

/// The folders that other agents read too.
const SHARED: [&str; 2] = [".agents", ".claude"];
const AGENTS: &[(&str, &str)] = &[
    ("agents/build.md", include_str!("../../runtime/agents/build.md")),
    ("agents/plan.md", include_str!("../../runtime/agents/plan.md")),
];
const COMMANDS: &[(&str, &str)] =
    &[("commands/init.md", include_str!("../../runtime/commands/init.md"))];
const MAX_DEPTH: usize = 4;
/// Of one kind on one shelf.
const MAX_FILES: usize = 500;
const MAX_ENTRIES: usize = 20_000;
const MAX_FILE_BYTES: usize = 256 * 1024;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Agent,
    Skill,
    Command,
}

pub struct Shelf<'a> {
    folder: PathBuf,
    source: Source<'a>,
    /// Whether its files may grant anything.
    pub is_trusted: bool,
    /// Whether its files are written for vireo, so that what vireo does not know is a mistake.
    pub is_native: bool,
}

enum Source<'a> {
    Shipped(&'static [(&'static str, &'static str)]),
    /// The very bytes that were trusted, never what is on the disk now.
    Checked(Vec<(&'a Path, &'a [u8])>),
    /// With the test of whether a file may be read.
    Disk(&'a dyn Fn(&Path) -> bool),
}

pub struct File {
    pub path: PathBuf,
    /// As its place on the shelf gives it.
    pub name: String,
    pub text: Result<String, Diagnostic>,
}

impl<'a> Shelf<'a> {
    /// Best first.
    pub fn all(
        layers: &'a Layers,
        directory: &Path,
        home: Option<&Path>,
        readable: &'a dyn Fn(&Path) -> bool,
    ) -> Vec<Self> {
        let native = |folder, source| Self { folder, source, is_trusted: true, is_native: true };
        // Unlike vireo's agents, its commands give way to anyone's of the same name.
        let [shipped, last] =
            [AGENTS, COMMANDS].map(|it| native("runtime".into(), Source::Shipped(it)));
        let Some(user) = layers.user_folder() else { return vec![shipped, last] };
        let shared = |base: &Path, readable, is_trusted| {
            SHARED.map(|name| Self {
                folder: base.join(name),
                source: Source::Disk(readable),
                is_trusted,
                is_native: false,
            })
        };
        let root = project_root(directory);
        let mut shelves = vec![
            native(root.join(".vireo"), Source::Checked(layers.project_files().collect())),
            // Losing trust must never put a laxer agent in the place of the project's.
            Self {
                is_trusted: false,
                ..native(root.join(".vireo"), Source::Checked(layers.lapsed_agents().collect()))
            },
            native(user.to_owned(), Source::Disk(&|_| true)),
            shipped,
        ];
        shelves.extend(home.into_iter().flat_map(|home| shared(home, &|_| true, true)));
        let folders = directory.ancestors().take_while(|it| it.starts_with(root));
        let folders = folders.filter(|folder| Some(*folder) != home);
        shelves.extend(folders.flat_map(|folder| shared(folder, readable, false)));
        shelves.push(last);
        shelves
    }

    pub fn is_shipped(&self) -> bool {
        matches!(self.source, Source::Shipped(_))
    }

    pub fn files(&self, kind: Kind, problems: &mut Vec<Diagnostic>) -> Vec<File> {
        let folder = self.folder.join(kind.folder());
        let file = |path: PathBuf, read: &dyn Fn(&Path) -> Result<String, String>| {
            let name = kind.name(path.strip_prefix(&folder).ok()?)?;
            let text = read(&path).and_then(|text| match text.len() {
                0..=MAX_FILE_BYTES => Ok(text),
                _ => Err(format!("larger than {} KiB", MAX_FILE_BYTES / 1024)),
            });
            let text = text.map_err(|cause| Diagnostic::error(path.display(), None, cause));
            Some(File { path, name, text })
        };
        let files: Box<dyn Iterator<Item = Option<File>>> =
            match self.source {
                Source::Shipped(files) => {
                    Box::new(files.iter().map(|(name, text)| {
                        file(self.folder.join(name), &|_| Ok((*text).to_owned()))
                    }))
                }
                Source::Checked(ref files) => Box::new(files.iter().map(|&(path, bytes)| {
                    file(path.to_owned(), &|_| Ok(crate::text::decode(bytes)))
                })),
                Source::Disk(readable) => Box::new(
                    walk(&folder, kind, problems)
                        .into_iter()
                        .map(move |path| file(path, &|path| read(path, readable))),
                ),
            };
        let mut files: Vec<_> = files.flatten().take(MAX_FILES + 1).collect();
        if files.len() > MAX_FILES {
            files.pop();
            let message = format!("only the first {MAX_FILES} files are used");
            problems.push(Diagnostic::error(folder.display(), None, message).into_warning());
        }
        files
    }
}

impl Kind {
    fn folder(self) -> &'static str {
        match self {
            Self::Agent => "agents",
            Self::Skill => "skills",
            Self::Command => "commands",
        }
    }

    /// The name of the file at `path` in this kind's folder, if it is of this kind.
    fn name(self, path: &Path) -> Option<String> {
        let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
        let (file, folders) = parts.split_last()?;
        let (stem, extension) = file.rsplit_once('.')?;
        if !extension.eq_ignore_ascii_case("md") || stem.eq_ignore_ascii_case("readme") {
            return None;
        }
        if parts.len() > MAX_DEPTH || parts.iter().any(|part| part.starts_with('.')) {
            return None;
        }
        match self {
            Self::Agent => Some(stem.to_owned()),
            Self::Skill => folders
                .last()
                .filter(|_| stem.eq_ignore_ascii_case("skill"))
                .map(|it| it.to_string()),
            Self::Command => {
                Some(folders.iter().map(|it| format!("{it}:")).collect::<String>() + stem)
            }
        }
    }
}

/// A checkout can make its file a link to any of the user's.
fn read(path: &Path, readable: &dyn Fn(&Path) -> bool) -> Result<String, String> {
    if !readable(path) {
        return Err("left out, since the agent may not read it unasked".to_owned());
    }
    read_text(path).map_err(|error| error.to_string())?.ok_or("a link to nothing".to_owned())
}

/// The files under `root` in order, through links, and not those that a skill brings along.
fn walk(root: &Path, kind: Kind, problems: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
    let mut warn = |path: &Path, message: String| {
        problems.push(Diagnostic::error(path.display(), None, message).into_warning());
    };
    let (mut files, mut seen) = (Vec::new(), 0);
    let mut folders = Vec::from_iter(root.is_dir().then(|| (root.to_owned(), 1)));
    while let Some((folder, depth)) = folders.pop() {
        let skill = folder.join("SKILL.md");
        if kind == Kind::Skill && depth > 1 && skill.symlink_metadata().is_ok() {
            files.push(skill);
            continue;
        }
        let entries = folder.read_dir().map_err(|error| warn(&folder, error.to_string()));
        for entry in entries.into_iter().flatten().flatten() {
            seen += 1;
            if seen > MAX_ENTRIES {
                warn(root, format!("left out, since it has more than {MAX_ENTRIES} entries"));
                return Vec::new();
            }
            match entry.path() {
                _ if entry.file_name().as_encoded_bytes().starts_with(b".") => {}
                path if !path.is_dir() => files.push(path),
                path if depth < MAX_DEPTH => folders.push((path, depth + 1)),
                _ => {}
            }
        }
    }
    files.sort();
    files
}
