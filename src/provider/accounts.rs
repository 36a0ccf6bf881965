//! `accounts.json`: the keys, URLs and local models that the user connected, readable by the owner
//! only. It is read anew on each use, so a connection made in one vireo holds in all. A file that
//! cannot be understood is never overwritten.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::{ProviderError, Result, unblock};
use crate::config;
use crate::protocol::{ModelId, Secret};

const VERSION: u64 = 1;
const DEFAULT_ACCOUNT: &str = "default";

#[derive(Clone)]
pub struct Accounts {
    file: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Saved {
    version: u64,
    /// The model of the last connection made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last: Option<ModelId>,
    pub providers: BTreeMap<String, SavedProvider>,
    /// What to start `llama-server` on, by model name: a GGUF file's path or a repository.
    pub local_models: BTreeMap<String, String>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SavedProvider {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base_url: Option<String>,
    /// By account name.
    accounts: BTreeMap<String, Account>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Account {
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Secret>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

impl Saved {
    pub fn keys(&self) -> impl Iterator<Item = &Secret> {
        self.providers.values().flat_map(|it| it.accounts.values()).flat_map(|it| &it.key)
    }
}

impl SavedProvider {
    pub fn key(&self) -> Option<&Secret> {
        self.accounts.get(DEFAULT_ACCOUNT)?.key.as_ref()
    }

    pub fn set_key(&mut self, key: Option<Secret>) {
        self.accounts.entry(DEFAULT_ACCOUNT.to_owned()).or_default().key = key;
    }
}

impl Accounts {
    pub fn new(data: &Path) -> Self {
        Self { file: data.join("accounts.json") }
    }

    pub fn path(&self) -> &Path {
        &self.file
    }

    pub fn load(&self) -> Result<Saved> {
        let text = config::read_text(&self.file).map_err(|error| self.error("read", error))?;
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else {
            return Ok(Saved::default());
        };
        let version =
            serde_json::from_str::<Value>(&text).ok().and_then(|it| it["version"].as_u64());
        if version > Some(VERSION) {
            return Err(self.error("read", "a newer vireo wrote it; upgrade"));
        }
        // The parser's own message may quote a key.
        serde_json::from_str(&text).map_err(|error| {
            self.error(
                "read",
                format!("line {} is not valid; mend or delete the file", error.line()),
            )
        })
    }

    /// Changes the file under a lock, so that two processes keep each other's connections.
    pub async fn update(&self, change: impl FnOnce(&mut Saved) + Send + 'static) -> Result<()> {
        let this = self.clone();
        unblock(move || {
            let folder = this.file.parent().unwrap_or(Path::new("."));
            let failed = |error| this.error("write", error);
            config::create_private_folder(folder).map_err(failed)?;
            let guard = File::create(this.file.with_extension("lock")).map_err(failed)?;
            guard.lock().map_err(failed)?;
            let mut saved = Saved { version: VERSION, ..this.load()? };
            change(&mut saved);
            let bytes = serde_json::to_vec_pretty(&saved).map_err(ProviderError::fatal)?;
            config::write_private(&this.file, &bytes).map_err(failed)
        })
        .await
    }

    fn error(&self, verb: &str, cause: impl std::fmt::Display) -> ProviderError {
        ProviderError::fatal(format!("cannot {verb} {}: {cause}", self.file.display()))
    }
}
