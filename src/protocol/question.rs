//! What the agent asks the user, and the list on which it keeps its plan.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::PartId;

/// A `question` call that waits for the user.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Question {
    pub part: PartId,
    pub text: String,
    /// May be empty. The user can always answer in their own words.
    pub choices: Vec<String>,
    /// Whether several choices may be picked.
    pub multiple: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// The choices that were picked, or the user's own words.
    Answers(Vec<String>),
    Dismissed,
    /// There is nobody to ask.
    Unattended,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Todo {
    #[serde(alias = "content")]
    pub text: String,
    #[serde(default)]
    pub status: TodoStatus,
}

/// The aliases are the words that models know from other agents.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TodoStatus {
    #[default]
    Pending,
    #[serde(alias = "in_progress")]
    Active,
    #[serde(alias = "completed")]
    Done,
}

impl std::fmt::Display for Todo {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let mark = match self.status {
            TodoStatus::Pending => ' ',
            TodoStatus::Active => '>',
            TodoStatus::Done => 'x',
        };
        write!(f, "[{mark}] {}", self.text)
    }
}
