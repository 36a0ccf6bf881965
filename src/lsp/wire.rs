//! The protocol's own forms: URIs, positions in UTF-16, and what each side says of itself.

use std::path::{Path, PathBuf};

use reqwest::Url;
use serde_json::{Value, json};

use crate::protocol::{CodeDiagnostic, Level, Spot};

const MAX_MESSAGE_BYTES: usize = 500;

/// The names of the symbol kinds, which are numbered from 1.
const KINDS: [&str; 26] = [
    "file",
    "module",
    "namespace",
    "package",
    "class",
    "method",
    "property",
    "field",
    "constructor",
    "enum",
    "interface",
    "function",
    "variable",
    "constant",
    "string",
    "number",
    "boolean",
    "array",
    "object",
    "key",
    "null",
    "variant",
    "struct",
    "event",
    "operator",
    "type parameter",
];

pub fn uri(path: &Path) -> String {
    Url::from_file_path(path).map(String::from).unwrap_or_default()
}

pub fn path(uri: &Value) -> Option<PathBuf> {
    Url::parse(uri.as_str()?).ok().filter(|url| url.scheme() == "file")?.to_file_path().ok()
}

pub fn kind(symbol: &Value) -> &'static str {
    let index = symbol["kind"].as_u64().and_then(|number| number.checked_sub(1));
    index.and_then(|index| KINDS.get(index as usize)).unwrap_or(&"symbol")
}

pub fn language(path: &Path) -> &str {
    match path.extension().and_then(|it| it.to_str()).unwrap_or_default() {
        "rs" => "rust",
        "py" | "pyi" => "python",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "h" => "c",
        "cc" | "cxx" | "hh" | "hpp" | "hxx" => "cpp",
        "cs" => "csharp",
        "rb" => "ruby",
        "sh" | "bash" => "shellscript",
        "md" => "markdown",
        "yml" => "yaml",
        same => same,
    }
}

pub fn position(text: &str, spot: &Spot) -> Value {
    let line = text.lines().nth(spot.line).unwrap_or_default();
    let before = &line[..line.floor_char_boundary(spot.col)];
    json!({ "line": spot.line, "character": before.encode_utf16().count() })
}

/// Where a range starts, in a file that has these `lines`.
pub fn spot(path: &Path, lines: &[&str], range: &Value) -> Spot {
    let number =
        |name| range["start"][name].as_u64().map_or(0, |it| it.min(u32::MAX.into()) as usize);
    let (line, mut units) = (number("line"), number("character"));
    let before = lines.get(line).unwrap_or(&"").chars().map_while(|character| {
        units = units.checked_sub(character.len_utf16())?;
        Some(character.len_utf8())
    });
    Spot { path: path.to_owned(), line, col: before.sum() }
}

/// Hints and remarks are left out.
pub fn diagnostic(server: &str, path: &Path, lines: &[&str], it: &Value) -> Option<CodeDiagnostic> {
    let level = match it["severity"].as_u64() {
        None | Some(1) => Level::Error,
        Some(2) => Level::Warning,
        Some(_) => return None,
    };
    let mut message = it["message"].as_str()?.split_whitespace().collect::<Vec<_>>().join(" ");
    message.truncate(message.floor_char_boundary(MAX_MESSAGE_BYTES));
    let source = match &it["code"] {
        Value::String(code) => format!("{server} {code}"),
        Value::Number(code) => format!("{server} {code}"),
        _ => server.to_owned(),
    };
    Some(CodeDiagnostic { spot: spot(path, lines, &it["range"]), level, message, source })
}

pub fn folders(project: &Path) -> Value {
    json!([{ "uri": uri(project), "name": project.file_name().unwrap_or_default().to_string_lossy() }])
}

pub fn greeting(project: &Path, options: &Value) -> Value {
    let mut greeting = json!({
        "processId": std::process::id(),
        "clientInfo": { "name": "vireo", "version": env!("CARGO_PKG_VERSION") },
        "rootUri": uri(project),
        "workspaceFolders": folders(project),
        "capabilities": {
            "workspace": { "configuration": true, "symbol": {} },
            "textDocument": {
                "synchronization": { "didSave": true },
                "publishDiagnostics": { "versionSupport": true },
                "definition": {},
                "references": {},
                "hover": { "contentFormat": ["markdown", "plaintext"] },
                "documentSymbol": { "hierarchicalDocumentSymbolSupport": true },
            },
        },
    });
    if !options.is_null() {
        greeting["initializationOptions"] = options.clone();
    }
    greeting
}

/// The contents of a hover as Markdown.
pub fn markdown(contents: &Value) -> String {
    let value = contents["value"].as_str().unwrap_or_default();
    match contents {
        Value::String(text) => text.clone(),
        Value::Array(parts) => parts.iter().map(markdown).collect::<Vec<_>>().join("\n\n"),
        _ if contents["kind"] == "markdown" || value.is_empty() => value.to_owned(),
        _ => format!("````{}\n{value}\n````", contents["language"].as_str().unwrap_or_default()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_place_survives_the_way_there_and_back() {
        let (file, text) = (Path::new("/a b/é#1.py"), "first\r\né😀 = x");
        assert_eq!(path(&uri(file).into()).unwrap(), file);
        let lines: Vec<_> = text.lines().collect();
        for (col, _) in lines[1].char_indices() {
            let here = Spot { path: file.into(), line: 1, col };
            assert_eq!(spot(file, &lines, &json!({ "start": position(text, &here) })), here);
        }
        let at = |character| {
            spot(file, &lines, &json!({ "start": { "line": 1, "character": character } })).col
        };
        assert_eq!([at(2), at(3), at(999)], [2, 6, 10]);
    }
}
