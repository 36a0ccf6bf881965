//! `vireo.http`, by the same proxies and certificates as requests to a model.

use std::time::Duration;

use anyhow::{Context as _, anyhow, ensure};
use mlua::{IntoLuaMulti, Lua, MultiValue};
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use reqwest::{Method, Url};

use super::{Context, Functions};
use crate::plugin::runtime::Reply;
use crate::plugin::runtime::args::{Arg, Args};
use crate::provider::Http;

pub const PUBLIC: Functions = &[("http.request", request)];

const TIMEOUT: Duration = Duration::from_secs(30);
const MAX_BODY_MB: usize = 64;

struct Request {
    method: Method,
    url: Url,
    headers: HeaderMap,
    body: Option<Vec<u8>>,
}

struct Response {
    status: u16,
    headers: HeaderMap,
    body: Vec<u8>,
}

fn request(context: &mut Context, args: &mut Args) -> Reply {
    let (url, opts) = (args.next("url"), args.next("opts"));
    let opts = opts.fields(&["method", "headers", "body", "timeout"])?;
    let is_web = |url: &Url| matches!(url.scheme(), "http" | "https");
    let parsed = Url::parse(&url.string()?).ok().filter(is_web);
    let url = parsed.ok_or_else(|| url.expected("an http or https URL"))?;
    let body = opts.get("body").optional(Arg::bytes)?;
    let method = opts.get("method").optional(|it| {
        it.string()?.to_uppercase().parse().map_err(|_| it.expected("a method, such as \"GET\""))
    })?;
    let method = method.unwrap_or(if body.is_some() { Method::POST } else { Method::GET });
    let headers = opts.get("headers").optional(headers)?.unwrap_or_default();
    let timeout = opts.get("timeout").optional(Arg::milliseconds)?.unwrap_or(TIMEOUT);

    let (http, request) =
        (context.runtime.worker()?.http.clone(), Request { method, url, headers, body });
    context.runtime.later(context.owner, |promise| async move {
        let late = |_| Err(anyhow!("there was no whole answer within {} ms", timeout.as_millis()));
        match tokio::time::timeout(timeout, request.send(&http)).await.unwrap_or_else(late) {
            Ok(response) => promise.keep_with(|lua| response.into_lua(lua)),
            Err(error) => promise.settle(Err(error)),
        }
    })
}

/// A line break in a value is refused, so text cannot add a header.
fn headers(arg: &Arg) -> anyhow::Result<HeaderMap> {
    let header = |(name, value): (String, Vec<u8>)| {
        let parsed = HeaderName::try_from(&name).ok().zip(HeaderValue::from_bytes(&value).ok());
        parsed.with_context(|| format!("the header {name:?} has a character that no header may"))
    };
    arg.map(Arg::bytes)?.into_iter().map(header).collect()
}

impl Request {
    async fn send(self, http: &Http) -> anyhow::Result<Response> {
        let Self { method, url, headers, body } = self;
        let mut response = match (method, body) {
            (Method::GET, None) => http.follow(url.clone(), headers).await?,
            (method, body) => {
                let request = http.request(method, &url).await?.headers(headers);
                let sent = request.body(body.unwrap_or_default()).send().await;
                sent.map_err(|error| http.failure(&url, &error))?
            }
        };
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|it| http.failure(&url, &it))? {
            body.extend(chunk);
            ensure!(body.len() <= MAX_BODY_MB << 20, "the answer is over {MAX_BODY_MB} MB");
        }
        Ok(Response {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body,
        })
    }
}

impl Response {
    fn into_lua(self, lua: &Lua) -> mlua::Result<MultiValue> {
        let (response, headers) = (lua.create_table()?, lua.create_table()?);
        for name in self.headers.keys() {
            let values: Vec<_> =
                self.headers.get_all(name).iter().map(|it| it.as_bytes()).collect();
            headers.raw_set(name.as_str(), lua.create_string(values.join(&b", "[..]))?)?;
        }
        response.raw_set("status", self.status)?;
        response.raw_set("headers", headers)?;
        response.raw_set("body", lua.create_string(self.body)?)?;
        response.into_lua_multi(lua)
    }
}
