//! `lsp`: the model's way to ask. It names a symbol and a line, since models miscount columns.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Hub, Readable, documents};
use crate::config::resolve_links;
use crate::protocol::{Location, Spot, ToolResult, ToolSpec};
use crate::text::figures::counted;
use crate::tool::{Foreign, Handler, ToolError};

#[derive(Clone)]
struct Asker {
    hub: Arc<Hub>,
    directory: PathBuf,
    readable: Readable,
}

#[derive(Deserialize)]
struct Question {
    find: Wanted,
    path: PathBuf,
    symbol: Option<String>,
    line: Option<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Wanted {
    Definition,
    References,
    Symbols,
}

impl Hub {
    pub fn tool(self: Arc<Self>, directory: PathBuf, readable: Readable) -> Foreign {
        let description = "Ask a language server for the definition of or references to a symbol \
            that occurs in path. symbols outlines path, or with symbol searches the project.";
        let properties = json!({
            "find": { "type": "string", "enum": ["definition", "references", "symbols"] },
            "path": { "type": "string" },
            "symbol": { "type": "string" },
            "line": { "type": "integer", "description": "Where symbol occurs" },
        });
        let parameters =
            json!({ "type": "object", "properties": properties, "required": ["find", "path"] });
        Foreign {
            spec: ToolSpec { name: "lsp".into(), description: description.into(), parameters },
            read_only: true,
            file: Some("path".into()),
            handler: Arc::new(Asker { hub: self, directory, readable }),
        }
    }
}

impl Handler for Asker {
    fn check(&self, arguments: &Value) -> Result<(), String> {
        Question::deserialize(arguments).map(drop).map_err(|error| error.to_string())
    }

    fn run(
        &self,
        arguments: Value,
        _: mpsc::Sender<String>,
    ) -> BoxFuture<'static, Result<ToolResult, ToolError>> {
        let asker = self.clone();
        Box::pin(
            async move { asker.answer(arguments).await.map_err(|it| ToolError::new("failed", it)) },
        )
    }
}

impl Asker {
    async fn answer(&self, arguments: Value) -> Result<ToolResult, String> {
        let Question { find, path, symbol, line } =
            serde_json::from_value(arguments).map_err(|it| it.to_string())?;
        let path = resolve_links(&path).map_err(|error| error.to_string())?;
        let (symbol, line) = (symbol.filter(|it| !it.is_empty()), line.filter(|&it| it > 0));
        let spot = || locate(&path, symbol.as_deref().ok_or("`symbol` is missing")?, line);
        let found = match (find, &symbol) {
            (Wanted::Definition, _) => self.hub.definition(&spot()?, None).await?,
            (Wanted::References, _) => self.hub.references(&spot()?, None).await?,
            (Wanted::Symbols, Some(name)) => self.hub.search(&path, name).await?,
            (Wanted::Symbols, None) => self.hub.outline(&path).await?,
        };
        // It may be told where a name is, and then has to ask to read that file.
        let show = |Location { spot, text }: &Location| {
            let name = spot.path.strip_prefix(&self.directory).unwrap_or(&spot.path).display();
            let text = if spot.path == path || (self.readable)(&spot.path) { text } else { "" };
            format!("{name}:{}:{text}", spot.line + 1)
        };
        Ok(match found.iter().map(show).collect::<Vec<_>>() {
            none if none.is_empty() => ToolResult::new(
                "[Nothing found. A server that has just started may still be indexing.]",
                "nothing",
            ),
            lines => ToolResult::new(lines.join("\n"), counted(lines.len(), "result")),
        })
    }
}

/// The last part of `symbol`, where it occurs as a whole word nearest to `line`, or else first.
fn locate(path: &Path, symbol: &str, line: Option<usize>) -> Result<Spot, String> {
    let text = documents::read(path).ok_or_else(|| format!("cannot read {}", path.display()))?;
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let word = symbol.rsplit(|c| !is_word(c)).find(|it| !it.is_empty()).unwrap_or(symbol);
    let spots = text.lines().enumerate().filter_map(|(line, text)| {
        let is_whole = |&col: &usize| {
            !text[..col].ends_with(is_word) && !text[col + word.len()..].starts_with(is_word)
        };
        Some((line, text.match_indices(word).map(|it| it.0).find(is_whole)?))
    });
    let nearest = spots.min_by_key(|(at, _)| at.abs_diff(line.map_or(0, |line| line - 1)));
    let (line, col) =
        nearest.ok_or_else(|| format!("`{word}` does not occur in {}", path.display()))?;
    Ok(Spot { path: path.to_owned(), line, col })
}
