//! The plugins that run with the engine, and what their two halves say to each other.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Level;

/// All but `Message` reply with the list of [`PluginInfo`], once the plugin has come to rest.
/// An id that has no server half is left alone.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PluginRequest {
    /// Lists the plugins that have a server half, and starts them if nothing has yet.
    List,
    /// Starts or stops a plugin, now and in later runs.
    Switch { id: String, on: bool },
    /// Starts a plugin again from its files as they are now.
    Reload { id: String },
    /// Loads one more plugin until the engine stops.
    Add {
        /// As in a config: a string, or `{ spec, options }`.
        spec: Value,
        /// Where a relative path starts, and where the lockfile is.
        folder: PathBuf,
        /// Whether that folder is a project's `.vireo/`, and so has to be trusted.
        #[serde(default)]
        of_project: bool,
    },
    /// Hands a message to a plugin's server half. Replies with a [`PluginAnswer`].
    Message(PluginMessage),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginMessage {
    /// The plugin's id. With none, it goes between `init.lua` and `server.lua`.
    pub plugin: Option<String>,
    pub name: String,
    #[serde(default)]
    pub data: Value,
}

/// What the handler of a message returned.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginAnswer(pub Value);

/// A plugin's server half.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PluginInfo {
    pub id: String,
    /// `file` or `git`.
    pub source: String,
    pub spec: String,
    pub version: Option<String>,
    /// It is wanted.
    pub enabled: bool,
    /// It is running.
    pub active: bool,
    pub error: Option<String>,
    pub load_ms: f64,
}

/// Every client hears these.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PluginEvent {
    /// For a plugin's interface half.
    Message(PluginMessage),
    /// The list has changed.
    Listed(Vec<PluginInfo>),
    /// What a plugin printed, or an error that no caller was there to take.
    Notice { level: Level, text: String },
    /// Why a plugin is not running. An interface that reads the same config may know already.
    Problem { level: Level, text: String },
}
