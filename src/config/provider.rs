//! The `[provider.NAME]` tables. Every field is optional, since a table may only adjust a preset.

use std::collections::BTreeMap;

use super::{Diagnostic, Entry, each};
use crate::protocol::Api;

#[derive(Debug, Clone, Default, PartialEq)]
pub struct ProviderConfig {
    pub api: Option<Api>,
    pub base_url: Option<String>,
    pub api_key_env: Option<String>,
    /// Seconds of silence after which a stream counts as stalled.
    pub stall_timeout: Option<f64>,
    pub max_retries: Option<u32>,
    pub models: BTreeMap<String, ModelConfig>,
    pub oauth: Option<OauthConfig>,
}

/// A gateway for device login.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct OauthConfig {
    pub client_id: Option<String>,
    pub device_url: Option<String>,
    pub token_url: Option<String>,
    pub scope: Option<String>,
    pub organizations_url: Option<String>,
    pub organization_header: Option<String>,
}

/// Overrides for one row of the model table. Prices are US dollars per million tokens.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct ModelConfig {
    pub context_window: Option<u64>,
    pub max_output: Option<u64>,
    pub input_price: Option<f64>,
    pub output_price: Option<f64>,
    pub cache_read_price: Option<f64>,
    pub cache_write_price: Option<f64>,
    pub temperature: Option<f64>,
}

impl ProviderConfig {
    pub(super) fn set(
        &mut self,
        entry: Entry,
        problems: &mut Vec<Diagnostic>,
    ) -> Result<(), Diagnostic> {
        const KEYS: &[&str] =
            &["api", "base_url", "api_key_env", "stall_timeout", "max_retries", "models", "oauth"];
        match entry.key {
            "api" => self.api = Some(entry.get()?),
            "base_url" => self.base_url = Some(entry.get()?),
            "api_key_env" => self.api_key_env = Some(entry.get()?),
            "stall_timeout" => self.stall_timeout = Some(amount(entry)?),
            "max_retries" => self.max_retries = Some(entry.get()?),
            "models" => each(entry.entries()?, problems, |model, problems| {
                let config = self.models.entry(model.key.to_owned()).or_default();
                each(model.entries()?, problems, |field, _| config.set(field));
                Ok(())
            }),
            "oauth" => each(entry.entries()?, problems, |field, _| {
                self.oauth.get_or_insert_default().set(field)
            }),
            _ => return Err(entry.unknown(KEYS)),
        }
        Ok(())
    }
}

impl OauthConfig {
    fn set(&mut self, entry: Entry) -> Result<(), Diagnostic> {
        let fields = [
            ("client_id", &mut self.client_id),
            ("device_url", &mut self.device_url),
            ("token_url", &mut self.token_url),
            ("scope", &mut self.scope),
            ("organizations_url", &mut self.organizations_url),
            ("organization_header", &mut self.organization_header),
        ];
        let keys = fields.each_ref().map(|(key, _)| *key);
        let field = fields.into_iter().find(|(key, _)| *key == entry.key);
        *field.ok_or_else(|| entry.unknown(&keys))?.1 = Some(entry.get()?);
        Ok(())
    }
}

impl ModelConfig {
    fn set(&mut self, entry: Entry) -> Result<(), Diagnostic> {
        const KEYS: &[&str] = &[
            "context_window",
            "max_output",
            "input_price",
            "output_price",
            "cache_read_price",
            "cache_write_price",
            "temperature",
        ];
        match entry.key {
            "context_window" => self.context_window = Some(entry.get()?),
            "max_output" => self.max_output = Some(entry.get()?),
            "input_price" => self.input_price = Some(amount(entry)?),
            "output_price" => self.output_price = Some(amount(entry)?),
            "cache_read_price" => self.cache_read_price = Some(amount(entry)?),
            "cache_write_price" => self.cache_write_price = Some(amount(entry)?),
            "temperature" => self.temperature = Some(amount(entry)?),
            _ => return Err(entry.unknown(KEYS)),
        }
        Ok(())
    }
}

fn amount(entry: Entry) -> Result<f64, Diagnostic> {
    match entry.get::<f64>()? {
        value if (0.0..=1e6).contains(&value) => Ok(value),
        _ => Err(entry.error(format!("`{}` must be a number from 0 to a million", entry.key))),
    }
}
