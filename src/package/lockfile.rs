//! `vireo.lock`: the commit of each git package that the config beside it names.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::files::Files;
use crate::config::{ConfigEditor, Diagnostic, Source};

pub const FILE: &str = "vireo.lock";
const HEADING: &str =
    "# Written by `vireo plugin`. `vireo plugin install` fetches these commits.\n\n";

/// By spec, so that a spec that is changed by hand is no longer locked.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Lockfile(BTreeMap<String, Locked>);

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Locked {
    pub name: String,
    pub revision: Revision,
}

/// A whole commit hash, and so safe in a path and as an argument.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Revision(String);

impl TryFrom<String> for Revision {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match matches!(text.len(), 40 | 64) && text.bytes().all(|it| it.is_ascii_hexdigit()) {
            true => Ok(Self(text)),
            false => Err(format!("`{text}` is not the hash of a commit")),
        }
    }
}

impl Revision {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Lockfile {
    pub fn read(folder: &Path, files: &Files) -> Result<Self, Diagnostic> {
        let path = folder.join(FILE);
        let text = files.read(&path).map_err(|it| Diagnostic::error(path.display(), None, it))?;
        Self::parse(&path, &text.unwrap_or_default())
    }

    pub fn open(editor: &ConfigEditor) -> anyhow::Result<Self> {
        let text = editor.read(FILE)?.unwrap_or_default();
        Ok(Self::parse(&editor.folder().join(FILE), &text)?)
    }

    fn parse(path: &Path, text: &str) -> Result<Self, Diagnostic> {
        let advise = |problem: Diagnostic| Diagnostic {
            message: format!("{}; mend it, or delete it and install again", problem.message),
            ..problem
        };
        Source::parse(&path.display().to_string(), text).map_err(advise)?;
        toml::from_str(text).map_err(|error| {
            let line = error.span().map(|span| text[..span.start].matches('\n').count() + 1);
            advise(Diagnostic::error(path.display(), line, error.message()))
        })
    }

    pub fn get(&self, spec: &str) -> Option<&Locked> {
        self.0.get(spec)
    }

    /// Records or forgets a spec's commit. The file is written only if that changes it.
    pub fn set(
        editor: &mut ConfigEditor,
        spec: &str,
        locked: Option<Locked>,
    ) -> anyhow::Result<()> {
        let mut file = Self::open(editor)?;
        let before = match locked.clone() {
            Some(locked) => file.0.insert(spec.to_owned(), locked),
            None => file.0.remove(spec),
        };
        if before != locked {
            editor.write(FILE, &format!("{HEADING}{}", toml::to_string(&file)?))?;
        }
        Ok(())
    }
}
