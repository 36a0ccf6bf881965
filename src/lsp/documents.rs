//! The files that a server has been shown, kept in step with the disk.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use serde_json::json;

use super::wire;
use crate::config::read_text;
use crate::process::Peer;

/// Past this, the one that was used longest ago is closed.
const MAX_OPEN: usize = 64;

pub struct Documents {
    peer: Peer,
    /// Whether the server wants to hear of saves, which is when some run their slower checks.
    saves: bool,
    /// The latest used comes last.
    open: Vec<Document>,
}

pub struct Document {
    path: PathBuf,
    pub text: Arc<str>,
    pub version: i64,
    /// Whether diagnostics have come since it last changed.
    pub is_judged: bool,
    /// The file's time and size, if `text` is the file's.
    stamp: Option<(SystemTime, u64)>,
}

impl Documents {
    pub fn new(peer: Peer, saves: bool) -> Self {
        Self { peer, saves, open: Vec::new() }
    }

    pub fn get(&self, path: &Path) -> Option<&Document> {
        self.open.iter().find(|it| it.path == path)
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut Document> {
        self.open.iter_mut().find(|it| it.path == path)
    }

    /// Shows the server `unsaved`, or else the file. Says whether that was news to it.
    pub fn show(&mut self, path: &Path, unsaved: Option<&str>) -> bool {
        let stamp = stamp(path).filter(|_| unsaved.is_none());
        let text = unsaved.map(Arc::from).or_else(|| read(path).map(Arc::from));
        let known = self.open.iter().position(|it| it.path == path).map(|at| self.open.remove(at));
        let Some(text) = text else {
            known.iter().for_each(|document| self.close(document));
            return false;
        };
        let (uri, version) = (wire::uri(path), known.as_ref().map_or(1, |it| it.version + 1));
        match known {
            Some(known) if known.text == text => {
                self.open.push(Document { stamp, ..known });
                return false;
            }
            Some(_) => {
                let document = json!({ "uri": uri, "version": version });
                let change =
                    json!({ "textDocument": document, "contentChanges": [{ "text": text }] });
                self.peer.notify("textDocument/didChange", change);
                if self.saves && unsaved.is_none() {
                    self.peer
                        .notify("textDocument/didSave", json!({ "textDocument": { "uri": uri } }));
                }
            }
            None => {
                let language = wire::language(path);
                let document =
                    json!({ "uri": uri, "languageId": language, "version": version, "text": text });
                self.peer.notify("textDocument/didOpen", json!({ "textDocument": document }));
            }
        }
        self.open.push(Document { path: path.to_owned(), text, version, is_judged: false, stamp });
        if self.open.len() > MAX_OPEN {
            let oldest = self.open.remove(0);
            self.close(&oldest);
        }
        true
    }

    /// Catches up with the disk for all but one. Gives those that are gone from it.
    pub fn refresh(&mut self, except: Option<&Path>) -> Vec<PathBuf> {
        let is_stale = |it: &&Document| it.stamp.is_none() || it.stamp != stamp(&it.path);
        let others = self.open.iter().filter(|it| except != Some(&it.path));
        let mut stale: Vec<_> = others.filter(is_stale).map(|it| it.path.clone()).collect();
        stale.retain(|path| !self.show(path, None) && self.get(path).is_none());
        stale
    }

    fn close(&self, document: &Document) {
        let document = json!({ "uri": wire::uri(&document.path) });
        self.peer.notify("textDocument/didClose", json!({ "textDocument": document }));
    }
}

/// `None` for a file that is missing, over 4 MiB, or not text.
pub fn read(path: &Path) -> Option<String> {
    read_text(path).ok()?.filter(|text| !text.contains('\0'))
}

fn stamp(path: &Path) -> Option<(SystemTime, u64)> {
    let found = fs::metadata(path).ok()?;
    Some((found.modified().ok()?, found.len()))
}
