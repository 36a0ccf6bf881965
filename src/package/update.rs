//! Moves a git package on, in two steps, so that its log can be read before anything changes.

use anyhow::Context;

use super::git::Remote;
use super::install::locked;
use super::lockfile::Lockfile;
use super::resolve::at_revision;
use super::{Resolved, Spec, editor_of};
use crate::config::{Origin, Paths};

pub enum Standing {
    /// It is a path, which vireo does not manage.
    Local,
    Pinned,
    Current,
    Behind(Box<Update>),
}

/// A newer commit that is fetched and can load, but is not in use yet.
pub struct Update {
    /// The commit that is in use, if any is.
    pub from: Option<String>,
    pub to: Resolved,
    pub log: Vec<String>,
}

/// Fetches, and changes nothing that is loaded.
pub fn check(spec: &Spec, paths: &Paths) -> anyhow::Result<Standing> {
    let Origin::Git { url, version } = &spec.origin else { return Ok(Standing::Local) };
    let lockfile = Lockfile::open(&editor_of(spec, paths)?)?;
    let from = lockfile.get(&spec.text).map(|locked| &locked.revision);
    let remote = Remote::new(url, paths);
    let repository = remote.fetch()?;
    let choice = repository.choose(version.as_deref())?;
    // Even if its tag has been moved.
    if let Some(from) = from.filter(|_| choice.is_pinned) {
        return repository.unpack(from).map(|()| Standing::Pinned);
    }
    repository.unpack(&choice.revision).with_context(|| format!("cannot unpack {url}"))?;
    if from == Some(&choice.revision) {
        return Ok(Standing::Current);
    }
    Ok(Standing::Behind(Box::new(Update {
        log: from
            .map(|from| repository.log(from, &choice.revision))
            .transpose()?
            .unwrap_or_default(),
        from: from.map(|from| from.as_str().to_owned()),
        to: at_revision(spec, &remote, &choice.revision)?,
    })))
}

impl Update {
    pub fn apply(&self, paths: &Paths) -> anyhow::Result<()> {
        let spec = &self.to.spec;
        let mut editor = editor_of(spec, paths)?;
        Lockfile::set(&mut editor, &spec.text, locked(&self.to))
    }
}
