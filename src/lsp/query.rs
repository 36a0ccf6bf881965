//! Questions about names. The first server that has an answer gives it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::{Hub, documents, wire};
use crate::protocol::loose::items;
use crate::protocol::{Location, Spot};

const MAX_RESULTS: usize = 1000;
const MAX_LINE_BYTES: usize = 200;

const DEFINITION: (&str, &str) = ("definitionProvider", "textDocument/definition");
const REFERENCES: (&str, &str) = ("referencesProvider", "textDocument/references");
const HOVER: (&str, &str) = ("hoverProvider", "textDocument/hover");
const OUTLINE: (&str, &str) = ("documentSymbolProvider", "textDocument/documentSymbol");
const SEARCH: (&str, &str) = ("workspaceSymbolProvider", "workspace/symbol");

type Answer<T> = Result<T, String>;

/// `unsaved` stands in for the text of the spot's file.
impl Hub {
    pub async fn definition(&self, spot: &Spot, unsaved: Option<&str>) -> Answer<Vec<Location>> {
        Ok(locations(&self.ask_at(DEFINITION, spot, unsaved).await?, (&spot.path, unsaved)))
    }

    pub async fn references(&self, spot: &Spot, unsaved: Option<&str>) -> Answer<Vec<Location>> {
        Ok(locations(&self.ask_at(REFERENCES, spot, unsaved).await?, (&spot.path, unsaved)))
    }

    /// Markdown, which is empty if there is nothing to say.
    pub async fn hover(&self, spot: &Spot, unsaved: Option<&str>) -> Answer<String> {
        Ok(wire::markdown(&self.ask_at(HOVER, spot, unsaved).await?["contents"]))
    }

    /// A file's symbols, each with its kind and indented under the one that holds it.
    pub(super) async fn outline(&self, path: &Path) -> Answer<Vec<Location>> {
        fn add(path: &Path, symbols: &Value, depth: usize, outline: &mut Vec<Location>) {
            for symbol in items(symbols) {
                outline.push(named(path, symbol, depth));
                // What a function holds is its local variables.
                if !matches!(wire::kind(symbol), "function" | "method" | "constructor") {
                    add(path, &symbol["children"], depth + 1, outline);
                }
            }
        }
        let params = json!({ "textDocument": { "uri": wire::uri(path) } });
        let mut outline = Vec::new();
        add(path, &self.ask(OUTLINE, (path, None), params).await?, 0, &mut outline);
        outline.sort_by_key(|symbol| symbol.spot.line);
        Ok(outline)
    }

    /// The project's symbols that are like `name`, in the language of `path`.
    pub(super) async fn search(&self, path: &Path, name: &str) -> Answer<Vec<Location>> {
        let found = self.ask(SEARCH, (path, None), json!({ "query": name })).await?;
        let located = |it: &Value| Some(named(&wire::path(&it["location"]["uri"])?, it, 0));
        Ok(items(&found).iter().filter_map(located).take(MAX_RESULTS).collect())
    }

    async fn ask_at(
        &self,
        what: (&str, &str),
        spot: &Spot,
        unsaved: Option<&str>,
    ) -> Answer<Value> {
        let text = unsaved.map(str::to_owned).or_else(|| documents::read(&spot.path));
        let text = text.ok_or_else(|| format!("cannot read {}", spot.path.display()))?;
        let document = json!({ "uri": wire::uri(&spot.path) });
        let mut params =
            json!({ "textDocument": document, "position": wire::position(&text, spot) });
        if what == REFERENCES {
            params["context"] = json!({ "includeDeclaration": true });
        }
        self.ask(what, (&spot.path, unsaved), params).await
    }

    async fn ask(
        &self,
        what: (&str, &str),
        file: (&Path, Option<&str>),
        params: Value,
    ) -> Answer<Value> {
        let name = file.0.file_name().unwrap_or_default().display();
        let mut best = Err(format!("no language server on the PATH answers that for {name}"));
        for server in self.serving(file.0) {
            match server.ask(what, file, params.clone()).await {
                Ok(Some(empty)) if empty.is_null() || empty == json!([]) => best = Ok(empty),
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => {}
                Err(cause) => best = best.or(Err(cause)),
            }
        }
        best
    }
}

/// Each with the text of its line.
fn locations(answer: &Value, (own, unsaved): (&Path, Option<&str>)) -> Vec<Location> {
    let all = if answer.is_object() { std::slice::from_ref(answer) } else { items(answer) };
    let mut ranges = BTreeMap::<PathBuf, Vec<_>>::new();
    for it in all.iter().take(MAX_RESULTS) {
        let (uri, range) = match it.get("targetUri") {
            Some(uri) => (uri, &it["targetSelectionRange"]),
            None => (&it["uri"], &it["range"]),
        };
        wire::path(uri).into_iter().for_each(|path| ranges.entry(path).or_default().push(range));
    }
    let mut found = Vec::new();
    for (path, ranges) in ranges {
        let text = unsaved.filter(|_| path == own).map(str::to_owned);
        let text = text.or_else(|| documents::read(&path)).unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        found.extend(ranges.into_iter().map(|range| {
            let spot = wire::spot(&path, &lines, range);
            let line = lines.get(spot.line).unwrap_or(&"").trim();
            Location { text: line[..line.floor_char_boundary(MAX_LINE_BYTES)].to_owned(), spot }
        }));
    }
    found.sort_by(|one, other| one.spot.cmp(&other.spot));
    found.dedup();
    found
}

/// A symbol in either of the protocol's two forms, at the start of its line.
fn named(path: &Path, symbol: &Value, depth: usize) -> Location {
    let range = symbol.get("selectionRange").unwrap_or(&symbol["location"]["range"]);
    let (kind, name) = (wire::kind(symbol), symbol["name"].as_str().unwrap_or_default());
    Location {
        spot: wire::spot(path, &[], range),
        text: format!("{}{kind} {name}", "  ".repeat(depth)),
    }
}
