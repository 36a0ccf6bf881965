//! `vireo.fs`. A relative path starts from the directory that vireo runs in.

use std::fs::{self, File, FileType};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use anyhow::{Context as _, ensure};
use mlua::BString;
use serde_json::{Value as Json, json};

use super::{Context, Functions};
use crate::plugin::runtime::args::Args;
use crate::plugin::runtime::{Promise, Reply};
use crate::tool::atomic;

pub const PUBLIC: Functions = &[
    ("fs.list", |it, args| on_path(it, args.next("path").path()?, "list", list)),
    ("fs.mkdir", |it, args| {
        on_path(it, args.next("path").path()?, "make", |path| done(fs::create_dir_all(path)))
    }),
    ("fs.read", read),
    ("fs.remove", remove),
    ("fs.rename", |it, args| {
        let (from, to) = (args.next("from").path()?, args.next("to").path()?);
        on_path(it, from, "rename", move |from| done(fs::rename(from, to)))
    }),
    ("fs.stat", |it, args| on_path(it, args.next("path").path()?, "find", stat)),
    ("fs.write", write),
];

const MAX_READ_MB: u64 = 64;

fn on_path(
    context: &mut Context,
    path: PathBuf,
    verb: &'static str,
    work: impl FnOnce(&Path) -> anyhow::Result<Json> + Send + 'static,
) -> Reply {
    off_thread(context, move |promise| {
        promise.settle(work(&path).with_context(|| format!("cannot {verb} {}", path.display())));
    })
}

fn off_thread(context: &mut Context, work: impl FnOnce(Promise) + Send + 'static) -> Reply {
    context.runtime.later(context.owner, |promise| async {
        let _ = tokio::task::spawn_blocking(|| work(promise)).await;
    })
}

fn done(result: io::Result<()>) -> anyhow::Result<Json> {
    Ok(result.map(|()| Json::Bool(true))?)
}

fn read(context: &mut Context, args: &mut Args) -> Reply {
    let path = args.next("path").path()?;
    let read = |path: &PathBuf| {
        // Opening a pipe would wait for a writer for ever.
        ensure!(fs::metadata(path)?.is_file(), "it is not a file");
        let mut bytes = Vec::new();
        File::open(path)?.take((MAX_READ_MB << 20) + 1).read_to_end(&mut bytes)?;
        ensure!(bytes.len() as u64 <= MAX_READ_MB << 20, "it is over {MAX_READ_MB} MB");
        Ok(BString::from(bytes))
    };
    off_thread(context, move |promise| match read(&path) {
        Ok(bytes) => promise.keep(bytes),
        Err(error) => promise.settle(Err(error.context(format!("cannot read {}", path.display())))),
    })
}

fn write(context: &mut Context, args: &mut Args) -> Reply {
    let (path, bytes) = (args.next("path").path()?, args.next("text").bytes()?);
    let append = args.next("opts").fields(&["append"])?.get("append").flag()?;
    on_path(context, path, "write", move |path| {
        let old = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                return done(atomic::create(path, &bytes));
            }
            metadata => metadata?,
        };
        ensure!(old.is_file(), "it is not a file");
        done(match append {
            true => File::options().append(true).open(path)?.write_all(&bytes),
            false => atomic::replace(&fs::canonicalize(path)?, &fs::read(path)?, &bytes),
        })
    })
}

fn remove(context: &mut Context, args: &mut Args) -> Reply {
    let path = args.next("path").path()?;
    let recursive = args.next("opts").fields(&["recursive"])?.get("recursive").flag()?;
    on_path(context, path, "remove", move |path| {
        done(match (fs::symlink_metadata(path)?.is_dir(), recursive) {
            (false, _) => fs::remove_file(path),
            (true, false) => fs::remove_dir(path),
            (true, true) => fs::remove_dir_all(path),
        })
    })
}

fn list(path: &Path) -> anyhow::Result<Json> {
    let mut entries = fs::read_dir(path)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    let row = |entry: fs::DirEntry| {
        Ok(json!({ "name": entry.file_name().to_string_lossy(), "type": kind(entry.file_type()?) }))
    };
    entries.into_iter().map(row).collect()
}

fn stat(path: &Path) -> anyhow::Result<Json> {
    let metadata = fs::metadata(path)?;
    let modified = metadata.modified()?.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
    Ok(json!({ "type": kind(metadata.file_type()), "size": metadata.len(), "modified": modified }))
}

fn kind(kind: FileType) -> &'static str {
    match kind {
        _ if kind.is_file() => "file",
        _ if kind.is_dir() => "directory",
        _ if kind.is_symlink() => "link",
        _ => "other",
    }
}
