//! Puts a plugin in a config, or takes it out. All of this blocks, and none of it asks anything.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail};

use super::files::Files;
use super::git::Remote;
use super::listing::Listing;
use super::lockfile::{Locked, Lockfile, Revision};
use super::manifest::{Manifest, Range};
use super::resolve::{at_path, at_revision};
use super::{Resolved, Spec, editor_of};
use crate::config::{ConfigEditor, Origin, Owner, Paths, Project, resolve_links};
use crate::text::did_you_mean;

#[derive(Debug, Clone, Copy, Default)]
pub struct Install {
    /// In the user's config, rather than the project's.
    pub global: bool,
    /// Takes the place of the entry that names the same plugin.
    pub force: bool,
}

#[derive(Debug)]
pub struct Installed {
    /// What the config now names.
    pub resolved: Resolved,
    pub config: PathBuf,
    pub outcome: Outcome,
    /// Whether that config takes effect. It does not in a project that is not trusted.
    pub trusted: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Added,
    Replaced,
    AlreadyListed,
}

/// A relative path in `text` starts from `directory`. Nothing is changed unless the plugin can load.
pub fn install(
    paths: &Paths,
    directory: &Path,
    text: &str,
    how: Install,
) -> anyhow::Result<Installed> {
    let scope = Scope::new(paths, directory, how.global);
    let spec = scope.as_written(text, directory)?;
    // Before fetching, so that doing nothing needs no network.
    let editor = scope.edit()?;
    let listed = scope.find(&editor, |it, _| same_origin(it, &spec))?;
    drop(editor);
    if let Some((_, listed)) = listed.filter(|_| !how.force) {
        return scope.installed(&listed, Outcome::AlreadyListed);
    }

    let resolved = match &spec.origin {
        // It may be written through a `.vireo/` that is not there yet.
        Origin::Path(path) => at_path(&spec, &resolve_links(path)?, &Files::Disk)?,
        Origin::Git { .. } => fetch(&spec, paths, None)?,
    };
    let mut editor = scope.edit()?;
    let is_same = |it: &Spec, name: Option<&str>| {
        same_origin(it, &spec) || (name.is_some() && name == resolved.name.as_deref())
    };
    let mut listing = Listing(editor.config()?);
    let listed = scope.find(&editor, is_same)?;
    let outcome = match &listed {
        Some((_, listed)) if !how.force => {
            drop(editor);
            return scope.installed(listed, Outcome::AlreadyListed);
        }
        Some((index, _)) => listing.replace(*index, &spec.text).map(|()| Outcome::Replaced)?,
        None => {
            let manifest = match resolved.shared {
                true => None,
                false => Manifest::read(&resolved.root, &Files::Disk, Range::Ignored)?,
            };
            listing.add(&spec.text, &manifest.map(|it| it.defaults()).unwrap_or_default())?;
            Outcome::Added
        }
    };
    // In this order, so that whenever it stops, the config names only what is locked.
    Lockfile::set(&mut editor, &spec.text, locked(&resolved))?;
    editor.write_config(&listing.0)?;
    if let Some((_, old)) = listed.filter(|(_, old)| old.text != spec.text) {
        Lockfile::set(&mut editor, &old.text, None)?;
    }
    let listed = scope.find(&editor, |it, _| it.text == spec.text)?;
    drop(editor);
    scope.installed(&listed.map_or(spec, |(_, it)| it), outcome)
}

/// Makes sure that a listed package is on disk: at its locked commit, or else at the one that its
/// spec asks for, which is then locked.
pub fn restore(spec: &Spec, paths: &Paths) -> anyhow::Result<Resolved> {
    if let Origin::Path(path) = &spec.origin {
        return Ok(at_path(spec, path, &Files::Disk)?);
    }

    let lockfile = Lockfile::open(&editor_of(spec, paths)?)?;
    let resolved = fetch(spec, paths, lockfile.get(&spec.text).map(|it| &it.revision))?;
    Lockfile::set(&mut editor_of(spec, paths)?, &spec.text, locked(&resolved))?;
    Ok(resolved)
}

/// Takes out the entry with this name or spec: the project's if it has one, or else the user's.
/// Returns that spec and its config. Its themes stay, since one may be in use.
pub fn remove(
    paths: &Paths,
    directory: &Path,
    wanted: &str,
    global: bool,
) -> anyhow::Result<(Spec, PathBuf)> {
    let mut known = Vec::new();
    for global in [false, true].into_iter().skip(global.into()) {
        let scope = Scope::new(paths, directory, global);
        let mut editor = scope.edit()?;
        let typed = scope.as_written(wanted, directory).ok();
        let found = scope.find(&editor, |it, name| {
            known.push(name.unwrap_or(&it.text).to_owned());
            name == Some(wanted)
                || it.text == wanted
                || typed.as_ref().is_some_and(|typed| same_origin(it, typed))
        })?;
        if let Some((index, spec)) = found {
            let mut listing = Listing(editor.config()?);
            listing.remove(index)?;
            let config = editor.write_config(&listing.0)?;
            Lockfile::set(&mut editor, &spec.text, None)?;
            return Ok((spec, config));
        }
    }
    bail!("no config lists `{wanted}`{}", did_you_mean(wanted, known))
}

/// A git spec's files at `revision`, or else at the commit that it asks for.
fn fetch(spec: &Spec, paths: &Paths, revision: Option<&Revision>) -> anyhow::Result<Resolved> {
    let Origin::Git { url, version } = &spec.origin else { bail!("{} is not in git", spec.text) };
    let remote = Remote::new(url, paths);
    if let Some(revision) = revision.filter(|it| remote.tree(it).is_dir()) {
        return Ok(at_revision(spec, &remote, revision)?);
    }
    let repository = remote.fetch()?;
    let revision = match revision {
        Some(revision) => revision.clone(),
        None => repository.choose(version.as_deref())?.revision,
    };
    repository.unpack(&revision).with_context(|| format!("cannot unpack {url}"))?;
    Ok(at_revision(spec, &remote, &revision)?)
}

pub(super) fn locked(resolved: &Resolved) -> Option<Locked> {
    let revision = resolved.revision.clone()?.try_into().ok()?;
    Some(Locked { name: resolved.name.clone()?, revision })
}

fn same_origin(one: &Spec, other: &Spec) -> bool {
    let real = |path: &Path| {
        let path = resolve_links(path).unwrap_or_else(|_| path.to_owned());
        if path.is_dir() { path.join("init.lua") } else { path }
    };
    match (&one.origin, &other.origin) {
        (Origin::Path(one), Origin::Path(other)) => real(one) == real(other),
        (Origin::Git { url: one, .. }, Origin::Git { url: other, .. }) => {
            Remote::plain(one) == Remote::plain(other)
        }
        _ => false,
    }
}

/// The config that is being changed.
struct Scope<'p> {
    paths: &'p Paths,
    project: Option<Project>,
    owner: Owner,
    folder: PathBuf,
}

impl<'p> Scope<'p> {
    fn new(paths: &'p Paths, directory: &Path, global: bool) -> Self {
        let project = (!global).then(|| Project::containing(directory, paths));
        let folder = project.as_ref().map_or_else(|| paths.config.clone(), Project::folder);
        Self { paths, project, owner: if global { Owner::User } else { Owner::Project }, folder }
    }

    fn edit(&self) -> anyhow::Result<ConfigEditor> {
        ConfigEditor::open(self.paths, self.project.as_ref())
    }

    /// A spec that was typed in `directory`, as this config has to write it. A path within the
    /// project or the config folder is relative, so that it holds on other machines too.
    fn as_written(&self, text: &str, directory: &Path) -> anyhow::Result<Spec> {
        let spec =
            |text: &str, folder| Spec::new(text, folder, self.owner).map_err(anyhow::Error::msg);
        let typed = spec(text, directory)?;
        let Origin::Path(path) = &typed.origin else { return spec(text, &self.folder) };
        let (path, folder) = (resolve_links(path)?, resolve_links(&self.folder)?);
        let root = folder.parent().filter(|_| self.project.is_some());
        let relative = match (path.strip_prefix(&folder), root.map(|root| path.strip_prefix(root)))
        {
            (Ok(rest), _) => Path::new(".").join(rest),
            (_, Some(Ok(rest))) => Path::new("..").join(rest),
            _ => path,
        };
        spec(relative.to_str().context("the path is not UTF-8")?, &self.folder)
    }

    /// The first entry, and its place in the list, that `wanted` takes by its spec and its name.
    fn find(
        &self,
        editor: &ConfigEditor,
        mut wanted: impl FnMut(&Spec, Option<&str>) -> bool,
    ) -> anyhow::Result<Option<(usize, Spec)>> {
        let lockfile = Lockfile::open(editor)?;
        let name = |spec: &Spec| match &spec.origin {
            Origin::Path(path) => at_path(spec, path, &Files::Disk).ok()?.name,
            Origin::Git { .. } => lockfile.get(&spec.text).map(|locked| locked.name.clone()),
        };
        let texts = Listing(editor.config()?).specs();
        let whole = editor.plugin_specs()?;
        let mut specs = texts.iter().enumerate().filter_map(|(index, text)| {
            let spec = whole.iter().find(|it| it.text == *text).cloned();
            Some((index, spec.or_else(|| Spec::new(text, &self.folder, self.owner).ok())?))
        });
        Ok(specs.find(|(_, spec)| wanted(spec, name(spec).as_deref())))
    }

    fn installed(&self, spec: &Spec, outcome: Outcome) -> anyhow::Result<Installed> {
        let resolved = restore(spec, self.paths)?;
        let editor = self.edit()?;
        let trusted = editor.is_trusted();
        // Once more where it can be, so that a project's plugin is read as it is trusted.
        let checked = super::resolve(std::slice::from_ref(spec), self.paths).pop();
        let resolved = checked.and_then(Result::ok).unwrap_or(resolved);
        Ok(Installed { resolved, config: editor.config_file(), outcome, trusted })
    }
}
