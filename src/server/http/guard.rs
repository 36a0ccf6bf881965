//! Who may call: only one who has the password, and never a web page of another site.
//!
//! A browser adds a remembered password to whatever a page asks for, so the password alone would
//! not do. `Origin` gives such a page away. One that has pointed its own name at this address has
//! the right origin, and is given away by `Host`.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::header::{AUTHORIZATION, CACHE_CONTROL, HOST, ORIGIN, X_CONTENT_TYPE_OPTIONS};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName, HeaderValue};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use base64::Engine as _;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use super::Server;
use crate::protocol::{Failure, FailureCode, HTTP_USER, Secret};

const FETCH_SITE: HeaderName = HeaderName::from_static("sec-fetch-site");

pub struct Guard {
    /// A hash of `USER:PASSWORD`, so that not even its length shows in the time to compare.
    credentials: Vec<u8>,
    /// By which it may be called, besides `localhost` and any address.
    names: Vec<String>,
}

impl Guard {
    pub fn new(password: &Secret, names: Vec<String>) -> Self {
        Self { credentials: Sha256::digest(format!("{HTTP_USER}:{}", password.0)).to_vec(), names }
    }

    /// 192 random bits, as text that is safe in a URL.
    pub fn token() -> Result<String, Failure> {
        let mut bytes = [0; 24];
        getrandom::fill(&mut bytes).map_err(|error| {
            Failure::new(
                FailureCode::Storage,
                format!("the system gives no random numbers: {error}"),
            )
        })?;
        Ok(URL_SAFE_NO_PAD.encode(bytes))
    }

    fn check_site(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let refuse = |message: String| Err(Failure::new(FailureCode::Forbidden, message));
        let text = |name| headers.get(name).map(|it| it.to_str().unwrap_or_default());
        let host = text(HOST).unwrap_or_default();
        let name = host_of(host).unwrap_or_default();
        let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
        if !is_address && !name.eq_ignore_ascii_case("localhost") && !self.is_named(&name) {
            return refuse(format!(
                "the host `{name}` is not allowed; see `vireo serve --allow-host`"
            ));
        }
        // A proxy may have put its own target in `Host`.
        let is_own = |origin: &str| {
            origin
                .split_once("://")
                .is_some_and(|(_, site)| site.eq_ignore_ascii_case(host) || self.is_named(site))
        };
        let is_foreign = text(FETCH_SITE).is_some_and(|it| !["same-origin", "none"].contains(&it));
        if is_foreign || !text(ORIGIN).is_none_or(is_own) {
            return refuse("a web page of another origin may not call this server".to_owned());
        }
        Ok(())
    }

    fn is_named(&self, name: &str) -> bool {
        self.names.iter().any(|it| it.eq_ignore_ascii_case(name))
    }

    fn check_password(&self, headers: &HeaderMap) -> Result<(), Failure> {
        let header = headers.get(AUTHORIZATION).and_then(|it| it.to_str().ok()?.split_once(' '));
        let basic = header.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
        let given = basic.and_then(|(_, it)| STANDARD.decode(it.trim()).ok()).unwrap_or_default();
        if Sha256::digest(given).as_slice().ct_eq(&self.credentials).into() {
            return Ok(());
        }
        let message =
            format!("this takes basic auth: the user `{HTTP_USER}` and the server's password");
        Err(Failure::new(FailureCode::Unauthorized, message))
    }
}

fn host_of(authority: &str) -> Option<String> {
    Some(authority.parse::<Authority>().ok()?.host().to_owned())
}

pub(super) async fn site(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let mut response = match server.guard.check_site(request.headers()) {
        Ok(()) => next.run(request).await,
        Err(failure) => failure.into_response(),
    };
    let headers = response.headers_mut();
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

pub(super) async fn password(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Result<Response, Failure> {
    server.guard.check_password(request.headers())?;
    Ok(next.run(request).await)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_server_s_own_names_and_pages_get_through() {
        let guard = Guard::new(&Secret("x".into()), vec!["agents.example".into()]);
        let passes = |headers: &[(&'static str, &'static str)]| {
            let pairs = headers.iter().map(|(name, value)| {
                (HeaderName::from_static(name), HeaderValue::from_static(value))
            });
            guard.check_site(&pairs.collect()).is_ok()
        };
        for host in ["localhost:9", "127.0.0.1:7433", "[::1]:7433", "Agents.Example:443"] {
            assert!(passes(&[("host", host)]), "{host}");
        }
        for host in ["other.example", "localhost.other.example", "127.0.0.1.other.example", ""] {
            assert!(!passes(&[("host", host)]), "{host}");
        }
        let host = ("host", "localhost:7433");
        for origin in ["http://localhost:7433", "https://agents.example"] {
            assert!(passes(&[host, ("origin", origin)]), "{origin}");
        }
        for origin in ["http://localhost:3000", "https://agents.example:8443", "null", ""] {
            assert!(!passes(&[host, ("origin", origin)]), "{origin}");
        }
        assert!(passes(&[host, ("sec-fetch-site", "none")]));
        assert!(!passes(&[host, ("sec-fetch-site", "same-site")]) && !passes(&[]));
    }
}
