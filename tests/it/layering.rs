//! Enforces who may import whom.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// What each module may import. Arrows are transitive, and anyone may import a leaf.
const ARROWS: &[(&str, &[&str])] = &[
    ("cli", &["app", "server"]),
    ("app", &["ui", "plugin", "client"]),
    ("server", &["engine"]),
    ("plugin", &["ui", "engine", "package"]),
    ("package", &["theme"]),
    ("ui", &["vim", "keymap", "transcript", "theme"]),
    ("vim", &["keymap"]),
    ("keymap", &[]),
    ("theme", &[]),
    ("transcript", &["markdown", "syntax"]),
    ("markdown", &[]),
    ("syntax", &[]),
    ("client", &[]),
    ("engine", &["store", "library", "mcp", "lsp", "acp", "checkpoint", "workspace"]),
    ("acp", &["tool"]),
    ("workspace", &[]),
    ("lsp", &["tool"]),
    ("mcp", &["provider", "tool"]),
    ("checkpoint", &[]),
    ("library", &["tool", "permission"]),
    ("store", &[]),
    ("provider", &[]),
    ("tool", &["sandbox"]),
    ("sandbox", &[]),
    ("permission", &[]),
];

/// Each leaf may import only those before it, which rules out cycles among them.
const LEAVES: &[&str] = &["ahead", "lock", "text", "protocol", "config", "process"];

/// Words that only some modules may use.
const CONFINED: &[(&str, &[&str])] =
    &[("rusqlite", &["store"]), ("mlua", &["plugin"]), ("rmcp", &["mcp"])];

fn reachable(module: &str) -> BTreeSet<&'static str> {
    if let Some(rank) = LEAVES.iter().position(|leaf| *leaf == module) {
        return LEAVES[..rank].iter().copied().collect();
    }
    let (_, direct) = ARROWS
        .iter()
        .find(|(name, _)| *name == module)
        .unwrap_or_else(|| panic!("`{module}` has no place in the layering"));
    let below = direct.iter().flat_map(|next| reachable(next));
    direct.iter().chain(LEAVES).copied().chain(below).collect()
}

/// Every source file inside a module: the module, the path, and the code without comments.
fn sources() -> Vec<(String, PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = ignore::Walk::new(&root).map(|entry| entry.unwrap().into_path());
    files
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"))
        .filter(|path| path.parent() != Some(&root))
        .map(|path| {
            let relative = path.strip_prefix(&root).unwrap().to_owned();
            let module = relative.iter().next().unwrap().to_string_lossy().into_owned();
            let text = fs::read_to_string(&path).unwrap();
            let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
            (module, relative, code.collect::<Vec<_>>().join("\n"))
        })
        .collect()
}

#[test]
fn modules_import_only_what_is_below_them() {
    let import = Regex::new(r"\b(?:crate|((?:super::)*)super)::(\w+|\{)").unwrap();
    let mut faults = Vec::new();
    for (module, path, code) in sources() {
        let allowed = reachable(&module);
        assert!(!allowed.contains(module.as_str()), "`{module}` is part of a cycle");
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let outside_tests = code.find("#[cfg(test)]\nmod tests {").unwrap_or(code.len());
        for found in import.captures_iter(&code) {
            let inline = usize::from(found.get(0).unwrap().start() > outside_tests);
            let climbs = found.get(1).map(|supers| supers.as_str().matches("super").count() + 1);
            let target = &found[2];
            let from_root = climbs.is_none_or(|climbs| climbs >= depth + inline);
            // The screens that the interface's tests look at are partly drawn by the built-in plugins.
            let is_rig = path == Path::new("ui/tests/mod.rs") && target == "plugin";
            if from_root && !is_rig && target != module && !allowed.contains(target) {
                faults.push(format!("{} imports {}", path.display(), &found[0]));
            }
        }
    }
    assert_eq!(faults, Vec::<String>::new(), "write one `use crate::MODULE` per module");
}

#[test]
fn confined_crates_stay_in_their_modules() {
    for (module, path, code) in sources() {
        for (name, owners) in CONFINED {
            let used = code.contains(&format!("{name}::"));
            assert!(!used || owners.contains(&module.as_str()), "{} uses {name}", path.display());
        }
    }
}

#[test]
fn the_editor_and_the_keymap_are_pure() {
    let impure =
        Regex::new(r"std::(fs|process|net|env|thread)|Instant|SystemTime|tokio::").unwrap();
    for (module, path, code) in sources() {
        if ["vim", "keymap"].contains(&module.as_str()) && !path.to_string_lossy().contains("tests")
        {
            assert_eq!(impure.find(&code).map(|found| found.as_str()), None, "{}", path.display());
        }
    }
}
