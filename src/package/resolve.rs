//! From specs to what is on disk now. This is on the way to the first frame.

use std::collections::HashMap;
use std::fmt::Write;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, panic, thread};

use serde_json::{Map, Value};

use super::files::Files;
use super::git::Remote;
use super::lockfile::{Lockfile, Revision};
use super::manifest::{self, Half, Manifest, Range};
use super::{Entry, Resolved, Source, Spec, digest, project_of};
use crate::config::{Diagnostic, Origin, Owner, Paths};

/// Fewer than this take less time to resolve than a thread takes to start.
const SPECS_PER_THREAD: usize = 24;
const MOST_THREADS: usize = 4;
const DEFAULT_ENTRY: &str = "init.lua";

/// In the order of `specs`. Of those that name one plugin, only the last of the highest layer is
/// left. A plugin that is skipped or not fetched yet gives a warning.
pub fn resolve(specs: &[Spec], paths: &Paths) -> Vec<Result<Resolved, Diagnostic>> {
    let mut shelves: HashMap<&Path, Shelf> = HashMap::new();
    for spec in specs {
        shelves.entry(&spec.folder).or_insert_with(|| Shelf::of(spec, specs, paths));
    }
    let some = |specs: &[Spec]| -> Vec<_> {
        specs.iter().map(|spec| shelves[spec.folder.as_path()].resolve(spec, paths)).collect()
    };
    let mut shares = specs.chunks(specs.len().div_ceil(MOST_THREADS).max(SPECS_PER_THREAD));
    let own = shares.next().unwrap_or_default();
    let found = thread::scope(|scope| {
        let start = |share| thread::Builder::new().spawn_scoped(scope, move || some(share));
        let threads: Vec<_> = shares.map(|share| (share, start(share))).collect();
        let mut found = some(own);
        for (share, thread) in threads {
            found.extend(match thread {
                Ok(thread) => thread.join().unwrap_or_else(|it| panic::resume_unwind(it)),
                Err(_) => some(share),
            });
        }
        found
    });
    without_duplicates(specs, found)
}

/// What the specs of one config share.
struct Shelf {
    files: Result<Files, String>,
    /// Read only if some spec is for git.
    lockfile: Result<Lockfile, Diagnostic>,
}

impl Shelf {
    fn of(spec: &Spec, all: &[Spec], paths: &Paths) -> Self {
        let files = project_of(spec, paths).map_or(Ok(Files::Disk), |it| Files::of(&it));
        let uses_git = all.iter().any(|it| matches!(it.origin, Origin::Git { .. }));
        let lockfile = match &files {
            Ok(files) if uses_git => Lockfile::read(&spec.folder, files),
            _ => Ok(Lockfile::default()),
        };
        Self { files, lockfile }
    }

    fn resolve(&self, spec: &Spec, paths: &Paths) -> Result<Resolved, Diagnostic> {
        let files = self.files.as_ref().map_err(|why| spec.error(why).into_warning())?;
        let url = match &spec.origin {
            Origin::Path(path) => return at_path(spec, path, files),
            Origin::Git { url, .. } => url,
        };
        let remote = Remote::new(url, paths);
        match self.lockfile.as_ref().map_err(Clone::clone)?.get(&spec.text) {
            Some(locked) if remote.tree(&locked.revision).is_dir() => {
                at_revision(spec, &remote, &locked.revision)
            }
            _ => Err(spec.error("not fetched yet; run `vireo plugin install`, with its spec if no config lists it").into_warning()),
        }
    }
}

pub(super) fn at_path(spec: &Spec, path: &Path, files: &Files) -> Result<Resolved, Diagnostic> {
    let missing = |error| spec.error(format!("cannot read {}: {error}", path.display()));
    let mut found = match fs::metadata(path).map_err(missing)?.is_dir() {
        true => in_folder(spec, path, files, Range::Ignored)?,
        false => module(spec, path.to_owned(), files),
    };
    let entries = found.tui.iter().chain(found.server.iter().filter(|_| !found.shared));
    let manifest = (!found.shared).then(|| found.root.join(manifest::FILE));
    let mut stamps = String::new();
    for file in entries.map(|it| &it.path).chain(&manifest).chain(&found.themes) {
        if !files.covers(file) {
            return Err(spec.error("trust does not cover it; list it in the project's config.toml"));
        }
        let metadata = fs::metadata(file).map_err(missing)?;
        let (seconds, nanoseconds) = (metadata.mtime(), metadata.mtime_nsec());
        found.modified =
            found.modified.max(Some(seconds.saturating_mul(1000) + nanoseconds / 1_000_000));
        let _ = write!(stamps, "{seconds}.{nanoseconds} {} ", metadata.len());
    }
    found.target = found.target.canonicalize().map_err(missing)?;
    Ok(found.stamped(&stamps))
}

pub(super) fn at_revision(
    spec: &Spec,
    remote: &Remote,
    revision: &Revision,
) -> Result<Resolved, Diagnostic> {
    let found = in_folder(spec, &remote.tree(revision), &Files::Disk, Range::Checked)?;
    let found = Resolved {
        source: Source::Git,
        name: found.name.or_else(|| Some(remote.name().to_owned())),
        target: found.root.clone(),
        revision: Some(revision.as_str().to_owned()),
        ..found
    };
    Ok(found.stamped(""))
}

fn in_folder(
    spec: &Spec,
    root: &Path,
    files: &Files,
    range: Range,
) -> Result<Resolved, Diagnostic> {
    let about = |problem: Diagnostic| {
        let file = Path::new(&problem.file).strip_prefix(root).map(Path::display);
        let file = file.map_or_else(|_| problem.file.clone(), |file| file.to_string());
        Diagnostic { level: problem.level, ..spec.error(Diagnostic { file, ..problem }) }
    };
    let Some(manifest) = Manifest::read(root, files, range).map_err(about)? else {
        return match manifest::inside(root, Path::new(DEFAULT_ENTRY)) {
            Ok(entry) => Ok(module(spec, entry, files)),
            Err(why) if root.join(DEFAULT_ENTRY).exists() => {
                Err(spec.error(format!("`{DEFAULT_ENTRY}` {why}")))
            }
            Err(_) => {
                let why = format!("skipped: it has no {} or {DEFAULT_ENTRY}", manifest::FILE);
                Err(spec.error(why).into_warning())
            }
        };
    };
    let entry = |Half { entry, mut options }| {
        merge(&mut options, &spec.options);
        Entry { path: entry, options }
    };
    Ok(Resolved {
        name: Some(manifest.name),
        root: root.to_owned(),
        tui: manifest.tui.map(entry),
        server: manifest.server.map(entry),
        shared: false,
        needs: manifest.needs,
        version: manifest.version,
        warnings: manifest.warnings.into_iter().map(about).collect(),
        themes: manifest.themes,
        ..module(spec, root.to_owned(), files)
    })
}

/// A plugin that is one file.
fn module(spec: &Spec, path: PathBuf, files: &Files) -> Resolved {
    let entry = Entry { path: path.clone(), options: spec.options.clone() };
    Resolved {
        spec: spec.clone(),
        source: Source::File,
        name: None,
        root: path.parent().unwrap_or(&path).to_owned(),
        target: path,
        tui: Some(entry.clone()),
        server: Some(entry),
        shared: true,
        needs: Vec::new(),
        version: None,
        revision: None,
        modified: None,
        fingerprint: String::new(),
        warnings: Vec::new(),
        themes: Vec::new(),
        files: files.clone(),
    }
}

impl Resolved {
    fn stamped(mut self, stamps: &str) -> Self {
        // Themes go beside the config, so in another config the package is new.
        let home = if self.themes.is_empty() { Path::new("") } else { &self.spec.folder };
        self.fingerprint =
            digest(&format!("{} {stamps} {}", self.target.display(), home.display()));
        self
    }
}

/// Tables are merged key by key; anything else of the user's takes the default's place.
fn merge(defaults: &mut Map<String, Value>, own: &Map<String, Value>) {
    for (key, value) in own {
        match (defaults.get_mut(key), value) {
            (Some(Value::Object(defaults)), Value::Object(own)) => merge(defaults, own),
            _ => drop(defaults.insert(key.clone(), value.clone())),
        }
    }
}

/// What two specs have in common if they name one plugin.
#[derive(PartialEq, Eq, Hash)]
enum Identity<'a> {
    Name(&'a str),
    Path(&'a Path),
    Url(&'a str),
}

fn without_duplicates(
    specs: &[Spec],
    found: Vec<Result<Resolved, Diagnostic>>,
) -> Vec<Result<Resolved, Diagnostic>> {
    let mut ranked: Vec<_> = (0..specs.len()).collect();
    ranked.sort_by_key(|&at| specs[at].owner == Owner::Project);
    let mut taken = std::collections::HashSet::new();
    let mut kept = vec![true; specs.len()];
    for at in ranked.into_iter().rev() {
        let resolved = found[at].as_ref().ok();
        let place = match &specs[at].origin {
            Origin::Git { url, .. } => Identity::Url(Remote::plain(url)),
            Origin::Path(path) => Identity::Path(resolved.map_or(path, |it| &it.target)),
        };
        let name = resolved.and_then(|it| it.name.as_deref()).map(Identity::Name);
        for identity in name.into_iter().chain([place]) {
            kept[at] &= taken.insert(identity);
        }
    }
    found.into_iter().zip(kept).filter_map(|(found, kept)| kept.then_some(found)).collect()
}
