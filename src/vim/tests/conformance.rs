//! Replays the cases in `tests/vim`, whose results were recorded from Neovim.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde::Deserialize;

use super::*;
use crate::keymap::{Keymap, Mapping, Origin, Scope, Target};

#[derive(Deserialize)]
struct Case {
    id: String,
    group: String,
    lines: Vec<String>,
    cursor: (usize, usize),
    #[serde(default)]
    textwidth: usize,
    #[serde(default)]
    maps: Vec<Map>,
    keys: String,
    expect: State,
}

#[derive(Deserialize)]
struct Map {
    mode: String,
    lhs: String,
    rhs: String,
    remap: bool,
    nowait: bool,
}

#[derive(Debug, PartialEq, Deserialize)]
struct State {
    lines: Vec<String>,
    cursor: (usize, usize),
    mode: String,
    register: Contents,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Contents {
    text: String,
    r#type: String,
}

/// `keymap` is lent to the case, since loading one for each would take most of the time.
fn run(case: &Case, keymap: &mut Keymap) -> State {
    let mut editor = Editor::default();
    std::mem::swap(&mut editor.keymap, keymap);
    let buffer = editor.current();
    editor.options.textwidth = case.textwidth;
    editor.set_text(buffer, &case.lines.join("\n"));
    editor.clear_history(buffer);
    editor.set_cursor(buffer, Pos::new(case.cursor.0 - 1, case.cursor.1));
    for map in &case.maps {
        editor.keymap.add(Mapping {
            layer: Layer::User,
            scope: Scope::GLOBAL.into(),
            mode: MapMode::from_letter(&map.mode).unwrap()[0],
            keys: Key::sequence(&map.lhs),
            target: Target::keys(&map.rhs, map.remap),
            description: None,
            nowait: map.nowait,
            origin: Origin { file: "case".into(), line: None },
        });
    }
    press(&mut editor, &case.keys);
    std::mem::swap(&mut editor.keymap, keymap);
    keymap.remove(|mapping| mapping.layer == Layer::User);
    let (cursor, register) =
        (editor.buffer().cursor(), editor.register('"').cloned().unwrap_or_default());
    State {
        lines: editor.buffer().text().to_string().split('\n').map(String::from).collect(),
        cursor: (cursor.line + 1, cursor.col),
        mode: editor.mode().code().to_owned(),
        register: Contents { r#type: register.type_code(), text: register.text },
    }
}

/// `VIREO_VIM_CASES` names another file to replay, such as a fresh recording.
#[test]
fn the_editor_does_what_neovim_did() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/vim");
    let shipped = vec![folder.join("cases.jsonl"), folder.join("random.jsonl")];
    let paths = std::env::var_os("VIREO_VIM_CASES").map_or(shipped, |path| vec![path.into()]);
    let cases: String = paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut keymap = editor().keymap;
    let mut tally = BTreeMap::<String, (usize, usize)>::new();
    for line in cases.lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        let got = run(&case, &mut keymap);
        if got != case.expect {
            println!("{}: {} at {:?} in {:?}", case.id, case.keys, case.cursor, case.lines);
            println!("  Neovim {:?}\n  vireo  {got:?}", case.expect);
        }
        for group in [&case.group, "all"] {
            let (passed, total) = tally.entry(group.to_owned()).or_default();
            (*passed, *total) = (*passed + usize::from(got == case.expect), *total + 1);
        }
    }
    println!("{tally:?}");
    for (group, (passed, total)) in tally {
        let per_mille = match &*group {
            "all" => 995,
            // Each of these stands for a fault that was fixed.
            "random" => 1000,
            _ => 980,
        };
        assert!(passed * 1000 >= total * per_mille, "{group}: {passed} of {total}");
    }
}
