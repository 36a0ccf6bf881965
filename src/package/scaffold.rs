//! A new package that loads, passes its test and completes in an editor.

use std::fs;
use std::path::Path;

use anyhow::{Context, ensure};
use serde_json::json;

use super::manifest::check_name;
use crate::config::{Paths, write_private};

macro_rules! embedded {
    ($folder:literal: $($name:literal),+) => {
        &[$(($name, include_str!(concat!("../../", $folder, "/", $name)))),+]
    };
}

const TEMPLATE: &[(&str, &str)] =
    embedded!("runtime/package": "vireo.toml", "init.lua", "tests/hello.lua");
pub(super) const TYPES: &[(&str, &str)] = embedded!("lua/types":
    "common.lua", "compat.lua", "engine.lua", "events.lua", "screen.lua", "server.lua", "state.lua",
    "testing.lua", "vireo.lua");

/// `folder` must be new, or hold none of the files that this writes.
pub fn scaffold(folder: &Path, paths: &Paths) -> anyhow::Result<()> {
    let folder = crate::config::resolve_links(folder)?;
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name).map_err(anyhow::Error::msg)?;
    let types = paths.data.join("types");
    let luarc = json!({
        "runtime.version": "Lua 5.4",
        "workspace.library": [types.display().to_string()],
        "workspace.checkThirdParty": false,
    });
    let fill = |text: &str| {
        text.replace("VIREO_VERSION", env!("CARGO_PKG_VERSION")).replace("PACKAGE", &name)
    };
    let mut files: Vec<_> =
        TEMPLATE.iter().map(|(file, text)| (folder.join(file), fill(text))).collect();
    files.push((folder.join(".luarc.json"), format!("{luarc:#}\n")));
    for (path, _) in &files {
        ensure!(path.symlink_metadata().is_err(), "{} is there already", path.display());
    }
    for (file, text) in TYPES {
        write_private(&types.join(file), text.as_bytes())
            .with_context(|| format!("cannot write in {}", types.display()))?;
    }
    files.iter().try_for_each(|(path, text)| {
        fs::create_dir_all(path.parent().unwrap_or(&folder))
            .and_then(|()| fs::write(path, text))
            .with_context(|| format!("cannot write {}", path.display()))
    })
}
