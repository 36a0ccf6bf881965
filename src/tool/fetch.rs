//! `fetch`: a web page as text. It talks only to the host that was judged; a redirect elsewhere is
//! reported to the model, whose next call is judged in its turn.

use std::error::Error;
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{io, iter};

use encoding_rs::Encoding;
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};
use reqwest::{Client, Response, Url, redirect};
use tokio_util::sync::CancellationToken;

use super::arguments::{Arguments, spec};
use super::output::{Favour, Output};
use super::{Action, Call, Context, Pending, Progress, Tool, ToolError, blocking, cancellable};
use crate::protocol::{Access, ToolResult, ToolSpec};
use crate::text::TextFile;
use crate::text::figures::counted;

const MAX_BYTES: usize = 5 << 20;
const MAX_REDIRECTS: usize = 10;
const TIMEOUT: Duration = Duration::from_secs(30);
const PARSE_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Fetch;

impl Tool for Fetch {
    fn spec(&self) -> ToolSpec {
        spec("fetch", "Get an http(s) URL as text.", &[("url", "string", "")], &[])
    }

    fn prepare(&self, arguments: &Arguments, context: &Context) -> Result<Call, ToolError> {
        match Url::parse(&arguments.name("url")?) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => {
                Ok(Call::new(Request { url, context: context.clone() }))
            }
            _ => {
                Err(arguments
                    .invalid("`url` must be a whole URL that starts with http:// or https://"))
            }
        }
    }
}

struct Request {
    url: Url,
    context: Context,
}

impl Action for Request {
    fn access(&self) -> Access {
        Access::Fetch(self.url.to_string())
    }

    fn run(self: Arc<Self>, _: Progress, cancel: CancellationToken) -> Pending<ToolResult> {
        cancellable(cancel, async move {
            let timed_out = |_| self.failed(&format!("it took over {} s", TIMEOUT.as_secs()));
            tokio::time::timeout(TIMEOUT, self.fetch()).await.map_err(timed_out)?
        })
    }
}

impl Request {
    async fn fetch(&self) -> Result<ToolResult, ToolError> {
        let mut response = self.send().await?;
        let status = response.status();
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        if let Some(location) = header(LOCATION).filter(|_| status.is_redirection()) {
            let to = response.url().join(location).map_or(location.to_owned(), String::from);
            let advice = "which is another site. Fetch that URL if you want it";
            return Err(ToolError::new("redirected", format!("Redirected to {to}, {advice}.")));
        }
        let content_type = header(CONTENT_TYPE).unwrap_or_default().to_lowercase();

        let mut body = Vec::new();
        while body.len() <= MAX_BYTES
            && let Some(chunk) = response.chunk().await.map_err(|error| self.broken(error))?
        {
            body.extend_from_slice(&chunk);
        }
        let cut = body.len() > MAX_BYTES;
        body.truncate(MAX_BYTES);
        let text = blocking(move || Ok(to_text(body, &content_type))).await?;

        let mut output = Output::default();
        output.push(&text.map_err(|problem| self.failed(&problem))?);
        let lines = output.lines();
        let mut text = output.finish(Favour::Start, &self.context.output_folder).await?;
        if cut {
            text.push_str(&format!("\n[Only the first {} MiB were fetched.]", MAX_BYTES >> 20));
        }
        match status.is_success() {
            true if lines == 0 => Ok(ToolResult::new("[The page is empty.]", "empty")),
            true => Ok(ToolResult::new(text, counted(lines, "line"))),
            false => {
                let summary = format!("HTTP {}", status.as_u16());
                Err(ToolError::new(summary, format!("HTTP {status}\n{text}")))
            }
        }
    }

    async fn send(&self) -> Result<Response, ToolError> {
        let judged = self.url.clone();
        let redirects = redirect::Policy::custom(move |attempt| {
            if attempt.previous().len() > MAX_REDIRECTS {
                attempt.error("too many redirects")
            } else if is_same_site(&judged, attempt.url()) {
                attempt.follow()
            } else {
                attempt.stop()
            }
        });
        let mut builder = Client::builder()
            .user_agent(concat!("vireo/", env!("CARGO_PKG_VERSION")))
            .redirect(redirects);
        // A proxy's loopback is not the user's.
        if matches!(self.url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            builder = builder.no_proxy();
        }
        // Building reads the system's certificates.
        let client = blocking(|| Ok(builder.build())).await?.map_err(|error| self.broken(error))?;
        let accept = "text/markdown, text/html;q=0.9, */*;q=0.8";
        let request = client.get(self.url.clone()).header(ACCEPT, accept);
        request.send().await.map_err(|error| self.broken(error))
    }

    /// reqwest's own message is general; the last in its chain names the cause.
    fn broken(&self, error: reqwest::Error) -> ToolError {
        let chain = iter::successors(Some(&error as &dyn Error), |&error| error.source());
        self.failed(&chain.last().unwrap_or(&error).to_string())
    }

    fn failed(&self, problem: &str) -> ToolError {
        ToolError::new("failed", format!("Cannot fetch {}: {problem}.", self.url))
    }
}

/// The same origin, or the same host moving from plain HTTP to HTTPS.
fn is_same_site(judged: &Url, to: &Url) -> bool {
    let upgraded = to.scheme() == "https" && judged.port().is_none() && to.port().is_none();
    judged.origin() == to.origin() || upgraded && judged.host() == to.host()
}

fn to_text(body: Vec<u8>, content_type: &str) -> Result<String, String> {
    let declared = content_type.split_once("charset=").and_then(|(_, label)| {
        Encoding::for_label(label.split(';').next()?.trim_matches(['"', ' ']).as_bytes())
    });
    let text = match declared.or_else(|| declared_in_page(&body)) {
        Some(encoding) => Some(encoding.decode(&body).0.into_owned()).filter(|t| !t.contains('\0')),
        None => TextFile::decode(body).map(|file| file.text().to_owned()),
    };
    let text =
        text.ok_or_else(|| format!("it is not text ({content_type}); download it with bash"))?;
    let opening = text.trim_start().chars().take(14).collect::<String>().to_lowercase();
    let looks_like_html = opening.starts_with("<!doctype html") || opening.starts_with("<html");
    if !(content_type.contains("html") || content_type.is_empty() && looks_like_html) {
        return Ok(text);
    }
    let page = Hurried { bytes: text.as_bytes(), deadline: Instant::now() + PARSE_TIMEOUT };
    // Wide enough that a paragraph is one line, and short enough for `read` to show it whole.
    let converter = html2text::config::plain().raw_mode(true).allow_width_overflow();
    (converter.no_link_wrapping().string_from_read(page, 1000))
        .map_err(|_| "its HTML is too complex to convert; download it with bash".to_owned())
}

/// Input that runs out at a deadline. Absurdly nested HTML takes the parser quadratic time, on a
/// thread that nothing else could stop.
struct Hurried<'a> {
    bytes: &'a [u8],
    deadline: Instant,
}

impl io::Read for Hurried<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match Instant::now() < self.deadline {
            true => self.bytes.read(buffer),
            false => Err(io::ErrorKind::TimedOut.into()),
        }
    }
}

/// The encoding that an early `<meta>` names.
fn declared_in_page(body: &[u8]) -> Option<&'static Encoding> {
    let start = String::from_utf8_lossy(&body[..body.len().min(1024)]).to_lowercase();
    let (_, label) = start.split_once("<meta")?.1.split_once("charset=")?;
    let label = label.trim_start_matches(['"', '\'']).split(['"', '\'', ' ', '/', '>']).next()?;
    Encoding::for_label(label.as_bytes()).map(Encoding::output_encoding)
}
