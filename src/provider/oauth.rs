//! The device grant (RFC 8628) and token refresh (RFC 6749) against a configured gateway.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, StatusCode, Url};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::{Instant, sleep};

use super::error::{Kind, tidy};
use super::http::{self, Http};
use super::{ProviderError, Result};
use crate::config::OauthConfig;
use crate::protocol::{Organization, Secret, Timestamp};

const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
/// The wait between polls where the gateway names none, and what `slow_down` adds to it.
const INTERVAL: Duration = Duration::from_secs(5);
const LEAST_INTERVAL: Duration = Duration::from_millis(50);
const LONGEST_LOGIN: Duration = Duration::from_secs(30 * 60);
/// How long before its expiry a token is replaced, unless that is most of its life.
const MARGIN: Duration = Duration::from_secs(60);
const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_ANSWER_BYTES: usize = 1 << 20;

/// What a login leaves behind. It names its own gateway, so that no later change of the config can
/// send the refresh token anywhere else.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Grant {
    token_url: String,
    client_id: String,
    pub access_token: Secret,
    pub refresh_token: Option<Secret>,
    issued: Timestamp,
    pub expires: Option<Timestamp>,
}

/// What the user must do to finish a login.
pub struct Invitation {
    pub url: String,
    pub code: String,
}

impl Grant {
    pub async fn obtain(
        http: &Http,
        gateway: &OauthConfig,
        invite: impl FnOnce(Invitation),
    ) -> Result<Self> {
        let need = |value: &Option<String>, key: &str| {
            let missing = || ProviderError::fatal(format!("the provider needs `oauth.{key}`"));
            value.clone().ok_or_else(missing)
        };
        let client_id = need(&gateway.client_id, "client_id")?;
        let token_url = secure(&need(&gateway.token_url, "token_url")?)?;
        let device_url = secure(&need(&gateway.device_url, "device_url")?)?;
        let scope = gateway.scope.as_deref().map(|scope| ("scope", scope));
        let form: Vec<_> = [("client_id", &*client_id)].into_iter().chain(scope).collect();
        let offer = post(http, &device_url, &form).await?.success()?;
        let device_code = offer.text("device_code")?;
        let url = (offer.text("verification_uri_complete"))
            .or_else(|_| offer.text("verification_url"))
            .or_else(|_| offer.text("verification_uri"))?;
        invite(Invitation { url: url.to_owned(), code: offer.text("user_code")?.to_owned() });

        let life = offer.seconds("expires_in").map_or(LONGEST_LOGIN, |it| it.min(LONGEST_LOGIN));
        let deadline = Instant::now() + life;
        let mut interval = offer.seconds("interval").unwrap_or(INTERVAL).max(LEAST_INTERVAL);
        let form =
            [("grant_type", DEVICE_GRANT), ("device_code", device_code), ("client_id", &client_id)];
        while interval < deadline.saturating_duration_since(Instant::now()) {
            sleep(interval).await;
            let answer = match post(http, &token_url, &form).await {
                Err(error) if error.kind == Kind::Fatal => return Err(error),
                Err(_) => {
                    interval *= 2;
                    continue;
                }
                Ok(answer) => answer,
            };
            match answer.body["error"].as_str() {
                Some("authorization_pending") => {}
                Some("slow_down") => interval += INTERVAL,
                Some("expired_token") => break,
                Some("access_denied") => return Err(ProviderError::fatal("the login was denied")),
                _ => return Self::new(&answer.success()?, &token_url, &client_id),
            }
        }
        Err(ProviderError::fatal("the code expired before the login was approved"))
    }

    fn new(answer: &Answer, token_url: &Url, client_id: &str) -> Result<Self> {
        let issued = Timestamp::now();
        Ok(Self {
            token_url: token_url.to_string(),
            client_id: client_id.to_owned(),
            access_token: Secret(answer.text("access_token")?.to_owned()),
            refresh_token: answer.text("refresh_token").ok().map(|it| Secret(it.to_owned())),
            expires: answer.seconds("expires_in").map(|life| issued.after(life)),
            issued,
        })
    }

    pub fn is_due(&self) -> bool {
        self.expires.is_some_and(|expires| {
            expires.since(Timestamp::now()) <= MARGIN.min(expires.since(self.issued) / 4)
        })
    }

    /// Fails as [`Kind::Unauthorized`] if only a new login can help.
    pub async fn refresh(&self, http: &Http) -> Result<Self> {
        let over = |why: &str| ProviderError::new(Kind::Unauthorized, why);
        let token = self.refresh_token.as_ref().ok_or_else(|| over("it cannot be renewed"))?;
        let form = [
            ("grant_type", "refresh_token"),
            ("refresh_token", &token.0),
            ("client_id", &self.client_id),
        ];
        let url = secure(&self.token_url)?;
        let answer = post(http, &url, &form).await?.success();
        let answer = answer.map_err(|it| over(&it.message.replace(&token.0, "***")))?;
        let new = Self::new(&answer, &url, &self.client_id)?;
        Ok(Self { refresh_token: new.refresh_token.or(Some(token.clone())), ..new })
    }
}

/// The organisations that a token can act for.
pub async fn organizations(http: &Http, url: &str, token: &Secret) -> Result<Vec<Organization>> {
    let url = secure(url)?;
    let request = http.request(Method::GET, &url).await?.bearer_auth(&token.0);
    let answer = exchange(http, &url, request).await?.success();
    let answer = answer.map_err(|it| ProviderError::fatal(it.message.replace(&token.0, "***")))?;
    let organization = |row: &Value| {
        let id = row["id"]
            .as_str()
            .map(str::to_owned)
            .or(row["id"].as_u64().map(|id| id.to_string()))?;
        Some(Organization { name: tidy(row["name"].as_str().unwrap_or(&id)), id })
    };
    let rows = answer.body.as_array().or(answer.body["data"].as_array());
    let all = rows.and_then(|rows| rows.iter().map(organization).collect());
    all.ok_or_else(|| ProviderError::fatal(format!("{} is no list of organisations", answer.from)))
}

fn secure(text: &str) -> Result<Url> {
    let url = Url::parse(text).ok();
    let is_secure = |url: &Url| match url.scheme() {
        "http" => http::is_loopback(url),
        scheme => scheme == "https",
    };
    let message = "each URL under `oauth` must begin with https://, or http:// on this host";
    url.filter(is_secure).ok_or_else(|| ProviderError::fatal(message))
}

struct Answer {
    from: String,
    status: StatusCode,
    body: Value,
}

async fn post(http: &Http, url: &Url, form: &[(&str, &str)]) -> Result<Answer> {
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    let request = http.request(Method::POST, url).await?;
    let request = request.header("content-type", "application/x-www-form-urlencoded").body(body);
    exchange(http, url, request).await
}

/// Fails only where there is no verdict from the gateway.
async fn exchange(http: &Http, url: &Url, request: RequestBuilder) -> Result<Answer> {
    let exchange = async {
        let response = request.header("accept", "application/json").send().await;
        let response = response.map_err(|error| http.failure(url, &error))?;
        let (from, status) = (http::display(url), response.status());
        let body = http::read(response, MAX_ANSWER_BYTES).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        let is_busy = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
        if is_busy && body["error"] != "slow_down" {
            return Err(ProviderError::transient(format!("{from} answered {status}")));
        }
        Ok(Answer { from, status, body })
    };
    http::within(TIMEOUT, url, exchange).await
}

impl Answer {
    /// Some gateways give their errors with status 200.
    fn success(self) -> Result<Self> {
        if self.status.is_success() && self.body["error"].is_null() {
            return Ok(self);
        }
        let said = self.text("error_description").or_else(|_| self.text("error"));
        let said = said.map_or_else(|_| self.status.to_string(), tidy);
        Err(ProviderError::fatal(format!("{} answered: {said}", self.from)))
    }

    fn text(&self, field: &str) -> Result<&str> {
        let text = self.body[field].as_str().filter(|text| !text.is_empty());
        text.ok_or_else(|| ProviderError::fatal(format!("{} gave no `{field}`", self.from)))
    }

    fn seconds(&self, field: &str) -> Option<Duration> {
        let value = &self.body[field];
        Duration::try_from_secs_f64(value.as_f64().or_else(|| value.as_str()?.parse().ok())?).ok()
    }
}
