//! What went wrong, in words for the user, and whether trying again could help.

use std::time::{Duration, SystemTime};

use reqwest::header::HeaderMap;
use serde_json::Value;

/// A longer `Retry-After` is a usage limit rather than a hiccup, and is not retried.
const LONGEST_WAIT: Duration = Duration::from_secs(10 * 60);
const FIRST_BACKOFF: Duration = Duration::from_millis(500);
const LONGEST_BACKOFF: Duration = Duration::from_secs(30);
/// Enough for a server that is just restarting, and few enough to fail within seconds.
const UNREACHABLE_RETRIES: u32 = 2;
const MAX_MESSAGE_CHARS: usize = 500;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub(super) kind: Kind,
    pub(super) message: String,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A rate limit, a server fault, a stall or a dropped stream.
    Transient {
        retry_after: Option<Duration>,
    },
    /// No connection could be made.
    Unreachable,
    Unauthorized,
    /// The server found fault with what the request held.
    Rejected,
    /// The conversation does not fit the model's window.
    Overflow,
    /// An allowance is used up for this long.
    Limited(Duration),
    Fatal,
}

impl ProviderError {
    pub(super) fn new(kind: Kind, message: impl ToString) -> Self {
        Self { kind, message: message.to_string() }
    }

    pub(super) fn fatal(message: impl ToString) -> Self {
        Self::new(Kind::Fatal, message)
    }

    pub(super) fn transient(message: impl ToString) -> Self {
        Self::new(Kind::Transient { retry_after: None }, message)
    }

    pub fn is_overflow(&self) -> bool {
        self.kind == Kind::Overflow
    }

    /// How long until the usage limit that this is about is reset.
    pub fn reset_in(&self) -> Option<Duration> {
        if let Kind::Limited(wait) = self.kind { Some(wait) } else { None }
    }

    /// The wait before retry number `attempt`, counted from 1, if there is to be one.
    pub(super) fn retry_delay(&self, attempt: u32, max_retries: u32) -> Option<Duration> {
        let (retries, asked) = match self.kind {
            Kind::Transient { retry_after } => (max_retries, retry_after),
            Kind::Unreachable => (max_retries.min(UNREACHABLE_RETRIES), None),
            _ => return None,
        };
        let doubled = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(attempt.saturating_sub(1)));
        // Jitter keeps sessions that failed together from retrying together.
        let backoff = doubled.min(LONGEST_BACKOFF).mul_f64(1.0 + fastrand::f64() / 4.0);
        Some(asked.unwrap_or(backoff)).filter(|wait| attempt <= retries && *wait <= LONGEST_WAIT)
    }
}

/// An error as a server reported it, by status or inside a stream. Its text may quote the key.
#[derive(Debug, Default)]
pub(super) struct Fault {
    pub status: Option<u16>,
    pub code: String,
    pub message: String,
    pub retry_after: Option<Duration>,
}

impl Fault {
    pub fn from_response(status: u16, headers: &HeaderMap, body: &[u8]) -> Self {
        let fault = match serde_json::from_slice(body) {
            Ok(value) => Self::from_value(&value),
            // A gateway's HTML page says no more than its status does.
            Err(_) if body.trim_ascii_start().starts_with(b"<") => Self::default(),
            Err(_) => Self { message: String::from_utf8_lossy(body).into(), ..Self::default() },
        };
        let retry_after = retry_after(headers).or(fault.retry_after);
        Self { status: Some(status), retry_after, ..fault }
    }

    /// Reads any of the shapes in which servers put an error.
    pub fn from_value(value: &Value) -> Self {
        let value = value.get(0).unwrap_or(value);
        let error = value.get("error").filter(|error| !error.is_null()).unwrap_or(value);
        let said = [&error["message"], &error["detail"], &value["message"]];
        let message = said.into_iter().find(|it| !it.is_null()).unwrap_or(error);
        let mut message = message.as_str().map_or_else(|| message.to_string(), str::to_owned);
        // OpenRouter keeps the upstream provider's own words here.
        if let Some(raw) = error["metadata"]["raw"].as_str() {
            message = format!("{message}: {raw}");
        }
        let labels = [&error["code"], &error["type"], &error["status"]];
        let number = |it: &Value| it.as_u64().or_else(|| it.as_str()?.parse().ok());
        let status = labels.into_iter().filter_map(number).find(|it| (400..600).contains(it));
        Self {
            status: status.map(|status| status as u16),
            code: labels.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" "),
            message,
            retry_after: reset(error),
        }
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        let text = format!("{} {}", self.code, self.message).to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }

    /// Whether the conversation no longer fits the model's window.
    pub fn is_overflow(&self) -> bool {
        const PHRASES: &[&str] = &[
            "context_length_exceeded",
            "exceed_context_size",
            "exceeds the context window",
            "exceeds the available context",
            "maximum context length",
            "maximum prompt length",
            "prompt is too long",
            "input token count",
        ];
        self.status != Some(429) && self.mentions(PHRASES)
    }

    pub fn kind(&self) -> Kind {
        // Gemini and xAI answer a wrong key with 400.
        const BAD_KEY: &[&str] =
            &["authentication_error", "api key not valid", "valid api key", "incorrect api key"];
        let is_limit = |wait: &Duration| {
            self.mentions(&["usage_limit"]) || self.status == Some(429) && *wait > LONGEST_WAIT
        };
        if let Some(wait) = self.retry_after.filter(is_limit) {
            return Kind::Limited(wait);
        }
        match self.status {
            _ if self.is_overflow() => Kind::Overflow,
            _ if self.mentions(&["insufficient_quota"]) => Kind::Fatal,
            Some(401) => Kind::Unauthorized,
            None | Some(400 | 403) if self.mentions(BAD_KEY) => Kind::Unauthorized,
            // llama-server answers 500 to what its model or chat template cannot take.
            Some(500) if self.mentions(&["image input is not supported", "must alternate"]) => {
                Kind::Rejected
            }
            Some(408 | 409 | 425 | 429 | 500 | 502..) => {
                Kind::Transient { retry_after: self.retry_after }
            }
            Some(400 | 404 | 413 | 415 | 422) => Kind::Rejected,
            Some(_) => Kind::Fatal,
            None if self.mentions(&["invalid_", "permission_error", "not_found"]) => Kind::Fatal,
            None => Kind::Transient { retry_after: None },
        }
    }
}

/// A server's words on one line of modest length, with no control characters.
pub(super) fn tidy(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let mut line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    if let Some((end, _)) = line.char_indices().nth(MAX_MESSAGE_CHARS) {
        line.replace_range(end.., "…");
    }
    line
}

/// The time until the reset that an error's body names, in seconds or as a Unix time.
fn reset(error: &Value) -> Option<Duration> {
    let seconds = |field: &str| Duration::try_from_secs_f64(error[field].as_f64()?).ok();
    seconds("resets_in_seconds").or_else(|| {
        Some(seconds("resets_at")?.saturating_sub(SystemTime::UNIX_EPOCH.elapsed().ok()?))
    })
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    if let Some(wait) = header("retry-after-ms").and_then(seconds) {
        return Some(wait / 1000);
    }
    let text = header("retry-after")?;
    seconds(text).or_else(|| {
        let when = httpdate::parse_http_date(text).ok()?;
        when.duration_since(SystemTime::now()).ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_usage_limit_is_told_from_a_rate_limit_by_its_name_or_its_length() {
        let kind =
            |body: &str| Fault::from_response(429, &HeaderMap::new(), body.as_bytes()).kind();
        let named = r#"{"error":{"type":"usage_limit_reached","resets_in_seconds":90}}"#;
        assert_eq!(kind(named), Kind::Limited(Duration::from_secs(90)));
        let past = r#"{"error":{"type":"usage_limit_reached","resets_at":1}}"#;
        assert_eq!(kind(past), Kind::Limited(Duration::ZERO));
        assert!(matches!(kind(r#"{"error":{"resets_at":99999999999}}"#), Kind::Limited(_)));
        for brief in ["90", "-1", "1e999", "\"soon\""] {
            let body = format!(r#"{{"error":{{"resets_in_seconds":{brief}}}}}"#);
            assert!(matches!(kind(&body), Kind::Transient { .. }), "{brief}");
        }
    }
}
