//! What the user does with files from the interface: list, search, read and write them.
//!
//! It shares the tools' ways of walking, decoding and writing. Every function blocks.

use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc;
use std::{fs, io};

use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use regex::RegexBuilder;
use tokio_util::sync::CancellationToken;

use super::file::{MAX_FILE_BYTES, stamp};
use super::{atomic, upload, walk};
use crate::config::resolve_links;
use crate::protocol::{
    Branch, Failure, FailureCode, FileList, FileRequest, FileText, FileVersion, LineMatch, Reply,
};
use crate::text::TextFile;

const MAX_FILES: usize = 1_000_000;
const MAX_MATCHES: usize = 10_000;
const MAX_LINE_BYTES: usize = 300;
/// The longest line that is searched.
const MAX_HEAP_BYTES: usize = 64 << 20;

pub fn answer(
    request: FileRequest,
    uploads: &Path,
    cancel: &CancellationToken,
) -> Result<Reply, Failure> {
    Ok(match request {
        FileRequest::List { directory } => Reply::Files(list(&directory, cancel)),
        FileRequest::Folder { path } => {
            Reply::Files(names_in(&path).map_err(|error| failed("list", &path, &error))?)
        }
        FileRequest::Grep { directory, pattern, within } => {
            let mut roots: Vec<_> = within.iter().map(|path| directory.join(path)).collect();
            roots.extend(within.is_empty().then(|| directory.clone()));
            let found = roots.iter().map(|root| grep(root, &directory, &pattern, cancel));
            Reply::Matches(found.collect::<Result<Vec<_>, _>>()?.concat())
        }
        FileRequest::Branch { directory } => Reply::Branch(Branch { name: branch(&directory) }),
        FileRequest::Read { path, limit } => {
            Reply::File(read(&path, limit).map_err(|error| failed("read", &path, &error))?)
        }
        FileRequest::Upload { name, base64 } => {
            Reply::Uploaded(upload::keep(uploads, &name, &base64)?)
        }
        FileRequest::Write { path, text, over, like } => {
            Reply::Written(write(&path, &text, over, like.as_deref())?)
        }
    })
}

/// From git's own files, so that nothing is run in a project that is not trusted.
fn branch(directory: &Path) -> Option<String> {
    let line = |path: &Path| Some(read(path, Some(4096)).ok()?.text.lines().next()?.to_owned());
    let root = directory.ancestors().find(|folder| folder.join(".git").exists())?;
    // In a worktree or a submodule, `.git` is a file that says where the rest is.
    let elsewhere =
        line(&root.join(".git")).and_then(|it| Some(root.join(it.strip_prefix("gitdir: ")?)));
    let head = line(&elsewhere.unwrap_or_else(|| root.join(".git")).join("HEAD"))?;
    Some(head.strip_prefix("ref: refs/heads/").or(head.get(..7))?.to_owned())
}

fn list(directory: &Path, cancel: &CancellationToken) -> FileList {
    let (mut paths, cut) = gather(directory, directory, cancel, MAX_FILES, || {
        |file: &Path| vec![name(file, directory)]
    });
    paths.sort_unstable();
    FileList { paths, cut }
}

fn names_in(folder: &Path) -> io::Result<FileList> {
    let names = fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok()?;
        Some(if entry.path().is_dir() { name + "/" } else { name })
    });
    let mut paths: Vec<_> = names.take(MAX_FILES).collect();
    paths.sort_unstable();
    Ok(FileList { cut: paths.len() == MAX_FILES, paths })
}

fn grep(
    root: &Path,
    directory: &Path,
    pattern: &str,
    cancel: &CancellationToken,
) -> Result<Vec<LineMatch>, Failure> {
    fs::metadata(root).map_err(|error| failed("search", root, &error))?;
    let invalid = |error: &dyn std::error::Error| {
        let cause = error.to_string();
        let cause = cause.lines().last().unwrap_or_default().trim_start_matches("error: ");
        Failure::invalid(format!("invalid pattern: {cause}"))
    };
    let lines = RegexMatcherBuilder::new()
        .case_smart(true)
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .build(pattern)
        .map_err(|error| invalid(&error))?;
    let within = RegexBuilder::new(pattern)
        .case_insensitive(!pattern.contains(char::is_uppercase))
        .build()
        .map_err(|error| invalid(&error))?;
    let (mut matches, _) = gather(root, directory, cancel, MAX_MATCHES, || {
        let mut searcher = SearcherBuilder::new()
            .binary_detection(BinaryDetection::quit(0))
            .heap_limit(Some(MAX_HEAP_BYTES))
            .build();
        let (lines, within) = (&lines, &within);
        move |file: &Path| {
            let mut found = Vec::new();
            let sink = sinks::Lossy(|number, text| {
                let text = text.trim_end_matches(['\r', '\n']);
                found.push(LineMatch {
                    path: name(file, directory),
                    line: number as usize - 1,
                    col: within.find(text).map_or(0, |it| it.start()),
                    text: text[..text.floor_char_boundary(MAX_LINE_BYTES)].to_owned(),
                });
                Ok(found.len() < MAX_MATCHES)
            });
            // A file that cannot be read has no matches.
            let _ = searcher.search_path(lines, file, sink);
            found
        }
    });
    matches.sort_unstable();
    Ok(matches)
}

/// At most `most` of what visitors find in the files, and whether there was more.
fn gather<T: Send, V: FnMut(&Path) -> Vec<T> + Send>(
    root: &Path,
    directory: &Path,
    cancel: &CancellationToken,
    most: usize,
    visitor: impl Fn() -> V,
) -> (Vec<T>, bool) {
    let (enough, count) = (cancel.child_token(), AtomicUsize::new(0));
    let (sender, found) = mpsc::channel();
    walk::visit(root, directory, &enough, || {
        let (mut visit, sender, count, enough) = (visitor(), &sender, &count, &enough);
        move |file: &Path| {
            // A name that is not Unicode could be shown, but never asked for again.
            let items = file.to_str().map_or_else(Vec::new, |_| visit(file));
            if count.fetch_add(items.len(), Ordering::Relaxed) + items.len() > most {
                enough.cancel();
            }
            let _ = sender.send(items);
        }
    });
    (found.try_iter().flatten().take(most).collect(), count.into_inner() > most)
}

fn name(file: &Path, directory: &Path) -> String {
    file.strip_prefix(directory).unwrap_or(file).to_string_lossy().into_owned()
}

fn read(path: &Path, limit: Option<u64>) -> io::Result<FileText> {
    let path = resolve_links(path)?;
    let bytes = load(&path, limit.unwrap_or(MAX_FILE_BYTES).min(MAX_FILE_BYTES))?;
    let version = version(&path, bytes.as_deref());
    let file = TextFile::decode(bytes.unwrap_or_default());
    let text = file.ok_or_else(|| io::Error::other("it is binary"))?.text().to_owned();
    Ok(FileText { path, text, version })
}

fn write(
    path: &Path,
    text: &str,
    over: Option<FileVersion>,
    like: Option<&Path>,
) -> Result<FileVersion, Failure> {
    let failed = |error: io::Error| failed("write", path, &error);
    let real = resolve_links(path).map_err(failed)?;
    let old = load(&real, MAX_FILE_BYTES).map_err(failed)?;
    if old.is_some() && over.is_some_and(|over| over != version(&real, old.as_deref())) {
        let message = format!("{} has changed on disk", path.display());
        return Err(Failure::new(FailureCode::Conflict, message));
    }
    let model = like.and_then(|like| load(like, MAX_FILE_BYTES).ok()?);
    let file = model.or_else(|| old.clone()).and_then(TextFile::decode).unwrap_or_default();
    let new = file.rewrite(text).map_err(|error| failed(io::Error::other(error)))?;
    match &old {
        Some(old) => atomic::replace(&real, old, &new),
        None => atomic::create(&real, &new),
    }
    .map_err(failed)?;
    Ok(version(&real, Some(&new)))
}

/// `None` if there is no such file.
fn load(path: &Path, limit: u64) -> io::Result<Option<Vec<u8>>> {
    // Asked before opening, since opening a pipe would wait for its writer.
    let why = match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(error),
        Ok(found) if found.is_dir() => "it is a folder".to_owned(),
        Ok(found) if !found.is_file() => "it is not a regular file".to_owned(),
        Ok(found) if found.len() > limit => format!("it is over the limit of {} MiB", limit >> 20),
        Ok(_) => return fs::read(path).map(Some),
    };
    Err(io::Error::other(why))
}

fn version(path: &Path, bytes: Option<&[u8]>) -> FileVersion {
    bytes.map(|bytes| FileVersion(stamp(path, bytes).hash)).unwrap_or_default()
}

fn failed(verb: &str, path: &Path, error: &io::Error) -> Failure {
    Failure::invalid(format!("cannot {verb} {}: {error}", path.display()))
}
