//! Logging in and out, and choosing among a provider's accounts.

use super::accounts::{Account, DEFAULT_ACCOUNT, Login};
use super::connect::pasted;
use super::oauth::{self, Grant, Invitation};
use super::{ProviderError, Providers, Result};
use crate::protocol::{AccountInfo, Organization, Secret};

const MAX_NAME_CHARS: usize = 64;

/// How an account gets its key.
pub enum Method {
    Key(Secret),
    Command(String),
    Oauth { organization: Option<String> },
}

impl Providers {
    /// The account that a new session would use. `None` if its key, if any, is in the environment.
    pub fn account(&self, provider: &str) -> Result<Option<String>> {
        Ok(self.endpoint_as(provider, None)?.account)
    }

    pub fn accounts(&self) -> Result<Vec<AccountInfo>> {
        let mut all = Vec::new();
        for (provider, saved) in &self.accounts.load()?.providers {
            let active = self.account(provider).ok().flatten();
            all.extend(saved.accounts().map(|(name, account)| AccountInfo {
                provider: provider.clone(),
                name: name.clone(),
                kind: account.kind().unwrap_or("unknown").to_owned(),
                active: active.as_ref() == Some(name),
                organization: account.organization.clone(),
                expires: account.oauth.as_ref().and_then(|grant| grant.expires),
            }));
        }
        Ok(all)
    }

    /// Checks what can be known of a login before the user is asked for anything, and says whether
    /// the provider has a gateway for device login.
    pub fn prepare_login(&self, provider: &str, name: Option<&str>) -> Result<bool> {
        self.accounts.load()?;
        self.endpoint_without_key(provider)?;
        let name = name.unwrap_or(DEFAULT_ACCOUNT);
        let is_plain = name.chars().all(|c| c.is_alphanumeric() || "-_.@+".contains(c));
        if !is_plain || !(1..=MAX_NAME_CHARS).contains(&name.chars().count()) {
            return Err(ProviderError::fatal(format!(
                "an account's name is 1 to {MAX_NAME_CHARS} letters, digits and `-_.@+`"
            )));
        }
        Ok(self.config.get(provider).is_some_and(|config| config.oauth.is_some()))
    }

    /// Saves an account, in place of any of that name, and makes it the active one.
    pub async fn login(
        &self,
        provider: &str,
        name: Option<&str>,
        method: Method,
        invite: impl FnOnce(Invitation),
    ) -> Result<AccountInfo> {
        self.prepare_login(provider, name)?;
        let mut account = Account::default();
        match method {
            Method::Key(key) => {
                let key = pasted(&key).ok_or_else(|| ProviderError::fatal("the key is empty"))?;
                if !key.secret.0.bytes().all(|byte| byte.is_ascii_graphic()) {
                    return Err(ProviderError::fatal("the key has a character that no key has"));
                }
                account.key = Some(key.secret);
            }
            Method::Command(command) => {
                self.commands.key(&command, None).await?;
                account.command = Some(command);
            }
            Method::Oauth { organization } => {
                let gateway = self.config.get(provider).and_then(|it| it.oauth.clone());
                let grant = Grant::obtain(&self.http, &gateway.unwrap_or_default(), invite).await?;
                let chosen = self.organization(provider, &grant.access_token, organization);
                account.organization = chosen.await?;
                account.oauth = Some(grant);
            }
        }
        let login = Login::new(provider, name.unwrap_or(DEFAULT_ACCOUNT));
        let Login { provider, name } = login.clone();
        let save = self.accounts.update(move |saved| {
            saved.providers.entry(provider).or_default().put(&name, account);
        });
        save.await?;
        self.describe(&login)
    }

    /// Makes an account the one that new sessions use, and perhaps changes its organisation.
    pub async fn use_account(
        &self,
        provider: &str,
        name: &str,
        organization: Option<String>,
    ) -> Result<AccountInfo> {
        let login = Login::new(provider, name);
        let is_oauth = self.accounts.load()?.account(&login)?.oauth.is_some();
        let mut chosen = None;
        if organization.is_some() {
            let key = match is_oauth {
                true => self.endpoint_as(provider, Some(name))?.signed(None).await?.key,
                false => None,
            };
            let key =
                key.ok_or_else(|| ProviderError::fatal(format!("{login} has no organisations")))?;
            chosen = self.organization(provider, &key.secret, organization).await?;
        }
        let target = login.clone();
        let save = self.accounts.update(move |saved| {
            if let Some(account) = saved.account_mut(&target) {
                account.organization = chosen.or(account.organization.take());
                saved.providers.entry(target.provider).or_default().activate(&target.name);
            }
        });
        save.await?;
        self.describe(&login)
    }

    /// Forgets an account, or else the provider's only one, and returns its name.
    pub async fn logout(&self, provider: &str, name: Option<&str>) -> Result<String> {
        let saved = self.accounts.load()?;
        let name = match (name, &saved.names(provider)[..]) {
            (Some(name), _) | (None, &[name]) => name,
            (None, []) => return Err(ProviderError::fatal(format!("{provider} has no account"))),
            (None, names) => {
                let names = names.join(", ");
                return Err(ProviderError::fatal(format!("name one of these accounts: {names}")));
            }
        };
        let login = Login::new(provider, name);
        saved.account(&login)?;
        self.accounts.update(move |saved| saved.remove(&login)).await.map(|()| name.to_owned())
    }

    fn describe(&self, login: &Login) -> Result<AccountInfo> {
        let mut accounts = self.accounts()?.into_iter();
        let found = accounts.find(|it| it.provider == login.provider && it.name == login.name);
        found.ok_or_else(|| ProviderError::fatal(format!("{login} has just been removed")))
    }

    /// The one `wanted`, by id or name, or else the gateway's first. A gateway that lists none
    /// takes any id.
    async fn organization(
        &self,
        provider: &str,
        token: &Secret,
        wanted: Option<String>,
    ) -> Result<Option<Organization>> {
        let gateway = self.config.get(provider).and_then(|it| it.oauth.as_ref());
        let Some(url) = gateway.and_then(|it| it.organizations_url.as_ref()) else {
            return Ok(wanted.map(|id| Organization { name: id.clone(), id }));
        };
        let all = oauth::organizations(&self.http, url, token).await?;
        let Some(wanted) = wanted else { return Ok(all.into_iter().next()) };
        let by_name = || all.iter().find(|it| it.name == wanted);
        let found = all.iter().find(|it| it.id == wanted).or_else(by_name);
        found.cloned().map(Some).ok_or_else(|| {
            let names = all.iter().map(|it| &*it.name).collect::<Vec<_>>().join(", ");
            ProviderError::fatal(format!(
                "there is no organisation `{wanted}` (there are: {names})"
            ))
        })
    }
}
