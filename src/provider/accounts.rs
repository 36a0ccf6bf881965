//! `accounts.json`: the accounts, URLs and local models that the user connected, readable by the owner
//! only. It is read anew on each use, so a connection made in one vireo holds in all. A file that
//! cannot be understood is never overwritten.

use std::collections::BTreeMap;
use std::fmt;
use std::fs::File;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::oauth::Grant;
use super::{ProviderError, Result, unblock};
use crate::config;
use crate::lock::FileLock;
use crate::protocol::{ModelId, Organization, Secret};

const VERSION: u64 = 1;
pub const DEFAULT_ACCOUNT: &str = "default";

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
    /// The account that new sessions use, unless that is the default one. It stays when that
    /// account is removed, so that no other takes its place unasked.
    #[serde(skip_serializing_if = "Option::is_none")]
    active: Option<String>,
    /// By account name.
    accounts: BTreeMap<String, Account>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Account {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<Secret>,
    /// A shell command that prints the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oauth: Option<Grant>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub organization: Option<Organization>,
    #[serde(flatten)]
    unknown: Map<String, Value>,
}

/// Names an account.
#[derive(Debug, Clone)]
pub struct Login {
    pub provider: String,
    pub name: String,
}

impl Login {
    pub fn new(provider: &str, name: &str) -> Self {
        Self { provider: provider.to_owned(), name: name.to_owned() }
    }

    pub fn advice(&self) -> String {
        format!("run `vireo auth login {} {}`", self.provider, self.name)
    }
}

impl fmt::Display for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} account `{}`", self.provider, self.name)
    }
}

impl Saved {
    pub fn keys(&self) -> impl Iterator<Item = &Secret> {
        self.providers.values().flat_map(|it| it.accounts.values()).flat_map(Account::secrets)
    }

    pub fn names(&self, provider: &str) -> Vec<&str> {
        let accounts = self.providers.get(provider).into_iter().flat_map(SavedProvider::accounts);
        accounts.map(|(name, _)| name.as_str()).collect()
    }

    pub fn account(&self, login: &Login) -> Result<&Account> {
        let provider = &login.provider;
        let account = self.providers.get(provider).and_then(|it| it.accounts.get(&login.name));
        account.filter(|it| it.kind().is_some()).ok_or_else(|| {
            let others = match self.names(provider).join("|") {
                names if names.is_empty() => names,
                names => format!(", or go on with `--account {names}` or `/account`; `vireo auth use` sets it for new sessions"),
            };
            ProviderError::fatal(format!("{login} is not there; {}{others}", login.advice()))
        })
    }

    pub fn account_mut(&mut self, login: &Login) -> Option<&mut Account> {
        self.providers.get_mut(&login.provider)?.accounts.get_mut(&login.name)
    }

    /// A provider that has no account left and no URL of its own is forgotten too.
    pub fn remove(&mut self, login: &Login) {
        let Some(provider) = self.providers.get_mut(&login.provider) else { return };
        provider.accounts.remove(&login.name);
        if provider.accounts.is_empty() && provider.base_url.is_none() {
            self.providers.remove(&login.provider);
        }
    }
}

impl SavedProvider {
    pub fn accounts(&self) -> impl Iterator<Item = (&String, &Account)> {
        self.accounts.iter().filter(|(_, account)| account.kind().is_some())
    }

    /// The name of the account for new sessions, which may be gone. `None` if there are none.
    pub fn active(&self) -> Option<&str> {
        self.accounts().next().map(|_| self.active.as_deref().unwrap_or(DEFAULT_ACCOUNT))
    }

    pub fn activate(&mut self, name: &str) {
        self.active = (name != DEFAULT_ACCOUNT).then(|| name.to_owned());
    }

    /// Adds or replaces an account, and activates it.
    pub fn put(&mut self, name: &str, mut account: Account) {
        account.unknown = self.accounts.remove(name).unwrap_or_default().unknown;
        self.accounts.insert(name.to_owned(), account);
        self.activate(name);
    }

    pub fn set_key(&mut self, key: Option<Secret>) {
        self.put(DEFAULT_ACCOUNT, Account { key, ..Account::default() });
    }
}

impl Account {
    /// `None` if it has no means of getting a key.
    pub fn kind(&self) -> Option<&'static str> {
        let key = self.key.as_ref().map(|_| "key");
        key.or(self.command.as_ref().map(|_| "command")).or(self.oauth.as_ref().map(|_| "oauth"))
    }

    fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let tokens =
            self.oauth.iter().flat_map(|it| it.refresh_token.iter().chain([&it.access_token]));
        self.key.iter().chain(tokens)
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
            let _guard = this.lock("lock")?;
            let mut saved = Saved { version: VERSION, ..this.load()? };
            change(&mut saved);
            let bytes = serde_json::to_vec_pretty(&saved).map_err(ProviderError::fatal)?;
            config::write_private(&this.file, &bytes).map_err(|error| this.error("write", error))
        })
        .await
    }

    /// Held while a token is refreshed. It is not the lock for writing, which waits for no network.
    pub async fn lock_refresh(&self) -> Result<FileLock> {
        let this = self.clone();
        unblock(move || this.lock("refresh.lock")).await
    }

    fn lock(&self, extension: &str) -> Result<FileLock> {
        let failed = |error| self.error("write", error);
        let folder = self.file.parent().unwrap_or(Path::new("."));
        config::create_private_folder(folder).map_err(failed)?;
        File::create(self.file.with_extension(extension)).and_then(FileLock::wait).map_err(failed)
    }

    fn error(&self, verb: &str, cause: impl fmt::Display) -> ProviderError {
        ProviderError::fatal(format!("cannot {verb} {}: {cause}", self.file.display()))
    }
}
