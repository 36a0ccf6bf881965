//! What differs when the engine is a server's, and so may be on another machine.

use std::path::PathBuf;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;

use super::Ui;
use crate::protocol::FileRequest;

pub struct Remote {
    pub url: String,
    /// What `~` means there.
    pub home: Option<PathBuf>,
}

impl Ui {
    /// Whether these files, if dropped now, would be attached and are not the server's to read.
    pub fn needs_upload(&self, files: &[PathBuf]) -> bool {
        self.remote.is_some()
            && self.gap_for_mention().is_some()
            && files.iter().any(|file| !file.starts_with(&self.directory))
    }

    /// Has the engine keep a file, and mentions it at the prompt's cursor.
    pub fn upload(&mut self, name: &str, bytes: &[u8]) {
        let request = FileRequest::Upload { name: name.to_owned(), base64: BASE64.encode(bytes) };
        self.attempt(|ui| {
            ui.wait_for(request, |ui, file: Result<PathBuf, _>| {
                ui.attach(&file?);
                Ok(())
            })
        });
    }

    /// On the engine's side.
    pub(super) fn home_folder(&self) -> Option<PathBuf> {
        self.remote.as_ref().map_or_else(std::env::home_dir, |remote| remote.home.clone())
    }
}
