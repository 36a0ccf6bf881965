//! The model table: the built-in rows, a downloaded table on top, and the user's overrides on top
//! of both. It only informs: a model that it lacks works all the same.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{ProviderError, Result, preset, unblock};
use crate::config::{self, ModelConfig};
use crate::lock::held;
use crate::protocol::{Effort, ModelId, ModelInfo, Usage};

/// Every effort level that some API knows, weakest first.
const LEVELS: [&str; 7] = ["none", "minimal", "low", "medium", "high", "xhigh", "max"];

/// Rows by provider, then by model.
type Table = BTreeMap<String, BTreeMap<String, Spec>>;

static BUILT_IN: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../runtime/models.toml")).expect("the model table is valid")
});

/// What is known of one model.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    pub context_window: Option<u64>,
    /// An output limit that the model accepts, for the API that insists on one.
    pub max_output: Option<u64>,
    price: Price,
    surcharge: Option<Surcharge>,
    /// The effort levels that the model takes: none if it does not reason.
    pub efforts: Option<Vec<String>>,
    /// Thinking is set by a number of tokens instead of a level.
    pub thinking_budget: bool,
    pub text_only: bool,
    /// The output limit that the user set, which every API is sent.
    #[serde(skip)]
    pub output_limit: Option<u64>,
    #[serde(skip)]
    pub temperature: Option<f64>,
}

/// US dollars per million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Price {
    input: Option<f64>,
    output: Option<f64>,
    cache_read: Option<f64>,
    cache_write: Option<f64>,
}

/// Factors on the prices of a step whose prompt is longer than `above` tokens.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Surcharge {
    above: u64,
    input: f64,
    output: f64,
}

impl Spec {
    pub fn overridden(self, user: Option<&ModelConfig>) -> Self {
        let Some(user) = user else { return self };
        Self {
            context_window: user.context_window.or(self.context_window),
            price: Price {
                input: user.input_price.or(self.price.input),
                output: user.output_price.or(self.price.output),
                cache_read: user.cache_read_price.or(self.price.cache_read),
                cache_write: user.cache_write_price.or(self.price.cache_write),
            },
            surcharge: self.surcharge.filter(|_| user.input_price.is_none()),
            output_limit: user.max_output.filter(|limit| *limit > 0),
            temperature: user.temperature,
            ..self
        }
    }

    pub fn info(&self, id: ModelId) -> ModelInfo {
        let Price { input: input_price, output: output_price, .. } = self.price;
        ModelInfo { id, context_window: self.context_window, input_price, output_price }
    }

    pub fn cost(&self, usage: &Usage) -> Option<f64> {
        let (input, output) = (self.price.input?, self.price.output?);
        let read = usage.input as f64 * input
            + usage.cache_read as f64 * self.price.cache_read.unwrap_or(input)
            + usage.cache_write as f64 * self.price.cache_write.unwrap_or(input);
        let written = usage.output as f64 * output;
        let dollars = match self.surcharge {
            Some(more) if usage.total() - usage.output > more.above => {
                read * more.input + written * more.output
            }
            _ => read + written,
        };
        Some(dollars / 1e6)
    }

    pub fn is_known_to_reason(&self) -> bool {
        self.efforts.as_ref().is_some_and(|levels| !levels.is_empty())
    }

    /// The level to ask for: the weakest that the model has which is at least `effort`.
    pub fn level(&self, effort: Effort) -> Option<&'static str> {
        let wanted = if effort == Effort::Off { "none" } else { effort.as_str() };
        let Some(taken) = &self.efforts else {
            return Some(if effort == Effort::Max { "high" } else { wanted });
        };
        let is_taken = |level: &&str| taken.iter().any(|it| it == level);
        let mut enough = LEVELS.into_iter().skip_while(|level| *level != wanted);
        enough.find(is_taken).or_else(|| LEVELS.into_iter().rfind(is_taken))
    }

    /// Reads one model of models.dev's `api.json`, unless it is of no use to an agent.
    fn from_models_dev(model: &Value) -> Option<Self> {
        let lacks = |list: &Value, word| list.as_array().is_some_and(|it| !it.contains(&word));
        let [takes, gives] = ["input", "output"].map(|side| &model["modalities"][side]);
        if model["tool_call"] != true
            || model["status"] == "deprecated"
            || lacks(gives, "text".into())
        {
            return None;
        }
        let options = model["reasoning_options"].as_array().map_or(&[][..], Vec::as_slice);
        let option = |kind: &str| options.iter().find(|option| option["type"] == kind);
        let mut efforts = option("effort").and_then(|it| Vec::deserialize(&it["values"]).ok());
        if let (Some(levels), Some(_)) = (&mut efforts, option("toggle")) {
            levels.push("none".to_owned());
        }
        // Models that have both kinds of control think adaptively if they have the level `max`.
        let adaptive = efforts.iter().flatten().any(|level| level == "max");
        let price = Price::deserialize(&model["cost"]).unwrap_or_default();
        let tier = &model["cost"]["tiers"][0];
        let factor = |side: &str, base: Option<f64>| {
            Some(tier[side].as_f64()? / base?).filter(|factor: &f64| factor.is_finite())
        };
        let limit = |name: &str| model["limit"][name].as_u64().filter(|tokens| *tokens > 0);
        Some(Self {
            context_window: limit("context"),
            max_output: limit("output"),
            price,
            surcharge: tier["tier"]["size"].as_u64().and_then(|above| {
                let (input, output) =
                    (factor("input", price.input)?, factor("output", price.output)?);
                Some(Surcharge { above, input, output })
            }),
            efforts: if model["reasoning"] == false { Some(Vec::new()) } else { efforts },
            thinking_budget: option("budget_tokens").is_some() && !adaptive,
            text_only: lacks(takes, "image".into()),
            ..Self::default()
        })
    }

    /// This row, with its gaps filled from an older one.
    fn or(self, older: &Self) -> Self {
        Self {
            context_window: self.context_window.or(older.context_window),
            max_output: self.max_output.or(older.max_output),
            price: if self.price.input.is_some() { self.price } else { older.price },
            surcharge: self.surcharge.or(older.surcharge),
            thinking_budget: self.thinking_budget || older.thinking_budget,
            efforts: self.efforts.or_else(|| older.efforts.clone()),
            ..self
        }
    }
}

pub struct Catalog {
    file: PathBuf,
    downloaded: Mutex<Option<Arc<Table>>>,
    /// The windows that servers gave when they listed their models.
    reported: Mutex<HashMap<ModelId, u64>>,
}

impl Catalog {
    pub fn new(cache: &Path) -> Self {
        let file = cache.join("models.json");
        Self { file, downloaded: Mutex::default(), reported: Mutex::default() }
    }

    pub fn spec(&self, id: &ModelId) -> Spec {
        let names = [id.name.as_str(), undated(&id.name)];
        let row =
            |table: &Table| names.iter().find_map(|n| table.get(&id.provider)?.get(*n)).cloned();
        let mut spec = match (row(&self.downloaded()), row(&BUILT_IN)) {
            (Some(new), Some(old)) => new.or(&old),
            (Some(only), None) | (None, Some(only)) => only,
            // Behind a gateway a model can do the same things, but at the gateway's prices.
            (None, None) => {
                let mut rows = BUILT_IN.values().filter_map(|models| models.get(names[1]));
                let same = rows.next().cloned().unwrap_or_default();
                Spec { price: Price::default(), surcharge: None, ..same }
            }
        };
        spec.context_window = held(&self.reported).get(id).copied().or(spec.context_window);
        spec
    }

    pub fn names(&self, provider: &str) -> BTreeSet<String> {
        let tables = [&*BUILT_IN, &*self.downloaded()].map(|table| table.get(provider).cloned());
        tables.into_iter().flatten().flat_map(BTreeMap::into_keys).collect()
    }

    pub fn report_window(&self, id: ModelId, tokens: u64) {
        held(&self.reported).insert(id, tokens);
    }

    /// Replaces the downloaded table with the presets' part of models.dev's `api.json`.
    pub async fn replace(&self, api_json: Vec<u8>) -> Result<()> {
        let file = self.file.clone();
        let table = unblock(move || {
            let table = read_models_dev(&serde_json::from_slice(&api_json).unwrap_or_default());
            if table.values().all(BTreeMap::is_empty) {
                let message = "the download is not a model table; the old table is kept";
                return Err(ProviderError::fatal(message));
            }
            let bytes = serde_json::to_vec(&table).map_err(ProviderError::fatal)?;
            config::write_private(&file, &bytes).map_err(|error| {
                ProviderError::fatal(format!("cannot write {}: {error}", file.display()))
            })?;
            Ok(table)
        });
        let table = Arc::new(table.await?);
        *held(&self.downloaded) = Some(table);
        Ok(())
    }

    /// A cache that cannot be read is as good as none.
    fn downloaded(&self) -> Arc<Table> {
        let read = || serde_json::from_str(&config::read_text(&self.file).ok()??).ok();
        held(&self.downloaded).get_or_insert_with(|| Arc::new(read().unwrap_or_default())).clone()
    }
}

fn read_models_dev(api: &Value) -> Table {
    let hosted = preset::all().iter().filter(|preset| preset.is_hosted());
    hosted
        .map(|preset| {
            let models = api[preset.catalog.as_ref().unwrap_or(&preset.name)]["models"].as_object();
            let rows = models.into_iter().flatten();
            let rows =
                rows.filter_map(|(name, it)| Some((name.clone(), Spec::from_models_dev(it)?)));
            (preset.name.clone(), rows.collect())
        })
        .collect()
}

/// The name without a snapshot's `-20251001` or `-2025-10-01`.
fn undated(name: &str) -> &str {
    let is_date = |tail: &str| tail.bytes().filter(u8::is_ascii_digit).count() == 8;
    match name.rfind("-20") {
        Some(at) if name.len() - at <= "-2025-10-01".len() && is_date(&name[at..]) => &name[..at],
        _ => name,
    }
}
