//! One model of one provider, ready to be prompted.

use std::mem;
use std::sync::Arc;
use std::time::Duration;

use super::catalog::Spec;
use super::endpoint::Endpoint;
use super::error::Kind;
use super::http::Http;
use super::local::Launch;
use super::repair::{RepairLog, Repairs};
use super::wire::Request;
use super::{ProviderError, Result, Stream};
use crate::protocol::{Effort, Message, ModelId, ModelInfo, ToolSpec, Usage};

/// Everything that one step sends.
#[derive(Debug, Clone, Copy)]
pub struct Prompt<'a> {
    pub system: &'a str,
    pub messages: &'a [Message],
    pub tools: &'a [ToolSpec],
    pub effort: Option<Effort>,
    /// The same for every step of a conversation, such as the session's id.
    pub cache_key: &'a str,
}

#[derive(Clone)]
pub struct Model {
    pub(super) id: ModelId,
    pub(super) endpoint: Arc<Endpoint>,
    pub(super) spec: Spec,
    pub(super) http: Arc<Http>,
    /// How to start the server, if that falls to vireo.
    pub(super) launch: Option<Launch>,
    pub(super) repairs: Arc<RepairLog>,
}

impl Model {
    pub fn info(&self) -> ModelInfo {
        self.spec.info(self.id.clone())
    }

    /// In US dollars, where the prices are known.
    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        self.spec.cost(usage)
    }

    /// How long to wait before retry number `attempt`, counted from 1. `None` means give up.
    pub fn retry_delay(&self, error: &ProviderError, attempt: u32) -> Option<Duration> {
        error.retry_delay(attempt, self.endpoint.max_retries)
    }

    /// Sends the prompt, and returns once the server has accepted it.
    pub async fn stream(&self, prompt: &Prompt<'_>) -> Result<Stream> {
        let mut endpoint = match &self.launch {
            Some(launch) => Arc::new(launch.start(&self.endpoint, &|_| {}).await?),
            None => Arc::new(self.endpoint.signed(None).await?),
        };
        let mut may_renew = endpoint.renewer.is_some();
        let known = self.repairs.get(&self.id, prompt.cache_key);
        let mut repairs = known.unwrap_or_else(|| Repairs::none(&endpoint.quirks));
        loop {
            let (path, body) = self.encode(prompt, &repairs)?;
            let error = match endpoint.send(&self.http, path, Some(body)).await {
                Ok(response) => {
                    self.repairs.set(&self.id, prompt.cache_key, repairs);
                    return Ok(Stream::new(endpoint, response));
                }
                Err(error) => error,
            };
            if error.kind == Kind::Unauthorized && mem::take(&mut may_renew) {
                endpoint = Arc::new(endpoint.signed(endpoint.key.as_ref()).await?);
                continue;
            }
            let Some(next) = self.repair(prompt, &repairs, &error) else { return Err(error) };
            tracing::warn!(%error, ?next, "sending the request again, repaired");
            repairs = next;
        }
    }

    /// Repairs that answer `error` and make a difference to the request.
    fn repair(&self, prompt: &Prompt, tried: &Repairs, error: &ProviderError) -> Option<Repairs> {
        if error.kind != Kind::Rejected {
            return None;
        }
        let sent = self.encode(prompt, tried);
        let candidates = tried.candidates(&error.message, prompt.messages);
        candidates.into_iter().find(|candidate| self.encode(prompt, candidate) != sent)
    }

    pub(super) fn encode(
        &self,
        prompt: &Prompt,
        repairs: &Repairs,
    ) -> Result<(&'static str, Vec<u8>)> {
        Request::new(&self.id, self.endpoint.api, &self.spec, prompt, repairs).encode()
    }
}
