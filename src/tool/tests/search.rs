//! `grep` and `glob`.

use std::os::unix::fs::symlink;

use super::*;

fn tree() -> Project {
    let project = Project::new(&[
        (".git/config", "needle"),
        (".gitignore", "target/\n*.log\n"),
        (".github/ci.yml", "needle\n"),
        ("a.log", "needle"),
        ("blob", "needle\0\x01\x02"),
        ("secret.rs", "needle"),
        ("src/deep/b.rs", "one\ntwo needle\nthree\n"),
        ("src/a.rs", "Needle\n"),
        ("src/c.log", "needle\n"),
        ("target/out.rs", "needle\n"),
    ]);
    symlink("..", project.path("src/up")).unwrap();
    project
}

#[tokio::test]
async fn grep_skips_what_is_ignored_binary_or_unreadable() {
    let project = tree();
    for (arguments, expected) in [
        (json!({ "pattern": "needle" }), ".github/ci.yml:1:needle\nsrc/deep/b.rs:2:two needle"),
        (json!({ "pattern": "(?i)^needle$", "path": "src" }), "src/a.rs:1:Needle"),
        (json!({ "pattern": "needle", "glob": "*.{yml,toml}" }), ".github/ci.yml:1:needle"),
        (json!({ "pattern": "one", "path": "src", "glob": "src/**/*.rs" }), "src/deep/b.rs:1:one"),
        (json!({ "pattern": "needle", "path": "target" }), "target/out.rs:1:needle"),
        (json!({ "pattern": "needle", "path": "a.log" }), "a.log:1:needle"),
        (
            json!({ "pattern": "three", "context": 1 }),
            "src/deep/b.rs-2-two needle\nsrc/deep/b.rs:3:three",
        ),
        (json!({ "pattern": "hay" }), "No matches."),
        (
            json!({ "pattern": "needle", "path": "blob" }),
            "No matches.\n[1 file could not be searched. blob: it is binary]",
        ),
    ] {
        assert_eq!(project.output("grep", arguments).await, expected);
    }
    assert!(project.error("grep", json!({ "pattern": "f(" })).await.contains("unclosed group"));
    let missing = project.error("grep", json!({ "pattern": "x", "path": "srcc" })).await;
    assert_eq!(missing, "srcc does not exist; did you mean `src`?");
}

#[tokio::test]
async fn grep_reads_files_however_they_were_saved() {
    let project = Project::new(&[("bom", "\u{feff}café\r\n"), ("cr", "x\rcafé\r")]);
    project.put("large", "x\r\n".repeat(1 << 20) + "café\r\n");
    project.put("latin", b"caf\xe9\n");
    project.put("wide", "café\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert_eq!(
        project.output("grep", json!({ "pattern": "^café$" })).await,
        "bom:1:café\ncr:2:café\nlarge:1048577:café\nlatin:1:café\nwide:1:café"
    );
}

#[tokio::test]
async fn glob_finds_files_by_name() {
    let project = tree();
    for (pattern, expected) in [
        ("*.rs", "src/a.rs\nsrc/deep/b.rs"),
        ("**/*.{yml,log}", ".github/ci.yml"),
        ("src/*.rs", "src/a.rs"),
        ("./src/**", "src/a.rs\nsrc/deep/b.rs"),
        ("src/deep/", "src/deep/b.rs"),
        ("*/a.rs", "src/a.rs"),
        ("target/*", "target/out.rs"),
        ("*.py", "No files match."),
    ] {
        assert_eq!(
            project.output("glob", json!({ "pattern": pattern })).await,
            expected,
            "{pattern}"
        );
    }
    assert!(project.error("glob", json!({ "pattern": "[a" })).await.starts_with("Invalid glob"));
}

#[tokio::test]
async fn too_many_results_are_the_first_in_path_order() {
    let project = Project::new(&[]);
    let names: Vec<_> = (0..400).map(|n| format!("{}/{n:03}", n / 50)).collect();
    names.iter().for_each(|name| project.put(name, "x\n"));

    let found = project.output("grep", json!({ "pattern": "x" })).await;
    let lines: String = names[..200].iter().map(|name| format!("{name}:1:x\n")).collect();
    assert_eq!(found, lines + "[The first 200 matches. Narrow the pattern, path or glob.]");
    let found = project.output("glob", json!({ "pattern": "*" })).await;
    assert_eq!(found, names[..300].join("\n") + "\n[The first 300. Narrow the pattern or path.]");
}
