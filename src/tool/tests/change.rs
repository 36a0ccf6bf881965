//! `edit` and `write`.

use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use super::*;

fn edit(old: &str, new: &str) -> Value {
    json!({ "path": "f", "old": old, "new": new })
}

#[tokio::test]
async fn a_loose_match_is_found_among_many_lines_that_repeat() {
    let project = Project::new(&[("f", &format!("{}b\n", "a\n".repeat(100_000)))]);
    project.output("edit", edit(&format!("{}b", "a \n".repeat(50_000)), "c")).await;
    assert!(project.text("f") == format!("{}c\n", "a\n".repeat(50_000)));
}

#[tokio::test]
async fn an_edit_matches_exactly_or_by_whole_lines_whitespace_aside() {
    for (before, old, new, after) in [
        ("a b c\n", "b", "x", "a x c\n"),
        ("a\r\nb\r\n", "a\nb", "a\nx\nb", "a\r\nx\r\nb\r\n"),
        ("a\nb\n", "a\r\nb", "x\r\ny", "x\ny\n"),
        // An exact match wins over any number of loose ones.
        ("a  b\na b\na   b\n", "a b", "x", "a  b\nx\na   b\n"),
        // Whitespace that the edit does not name stays.
        ("a  \nb \nc\n", "a\nb\nc\n", "a\nx\nc\n", "a  \nx \nc\n"),
        ("a \nb\nc\n", "a\nb\n", "", "c\n"),
        ("a \nb", "a\nb\n", "a\nc\n", "a \nc"),
        ("x =\u{a0}1\n", "x = 1", "x = 2", "x = 2\n"),
        (
            "    if a:\n        b\n",
            "if a:\n    b",
            "if a:\n    if c:\n        b",
            "    if a:\n        if c:\n            b\n",
        ),
        ("if a:\n  b\n", "  if a:\n    b", "  if a:\n    b\n      c", "if a:\n  b\n    c\n"),
        (
            "{\n\ta\n}\n",
            "{\n    a\n}",
            "{\n    if b {\n        a\n    }\n}",
            "{\n\tif b {\n\t\ta\n\t}\n}\n",
        ),
        ("{\n  a\n}\n", "{\n    a\n}", "{\n    b\n\n        c\n}", "{\n  b\n\n    c\n}\n"),
    ] {
        let project = Project::new(&[("f", before)]);
        project.output("edit", edit(old, new)).await;
        assert_eq!(project.text("f"), after, "{before:?}");
    }
}

#[tokio::test]
async fn an_edit_that_would_need_a_guess_changes_nothing() {
    for (before, old, new, says) in [
        ("a\nb\na\n", "a", "x", "occurs 2 times in f, at lines 1, 3. Include more"),
        ("aaa\n", "aa", "x", "occurs 2 times"),
        ("a  b\na\tb\n", "a b", "x", "whitespace aside, at lines 1, 2"),
        ("a\n", "a", "a", "nothing would change"),
        ("a \n", "a\n", "a \n", "already holds that text"),
        ("a\n", "", "x", "use write"),
        ("a\n\nb\n", " \n", "x", "is not in f"),
        ("ab\n", "a b", "x", "is not in f"),
        ("one\ntwo\nthree\n", "two\nfour", "x", "The nearest lines are:\n2\ttwo\n3\tthree"),
        (
            "let total = 1;\n",
            "1\tlet total = 1;",
            "x",
            "without line numbers. The nearest lines are:\n1\tlet",
        ),
        // One level deeper is four more spaces, or eight.
        ("        a \n", "    a\n", "    a\n        b\n", "unclear how to indent"),
        ("a\n    b\n", "a\nb", "a\nb\nc", "unclear how to indent"),
        ("\ta \n", "a\n", "a\n    b\n", "unclear how to indent"),
        ("a\0b", "a", "x", "is binary"),
    ] {
        let project = Project::new(&[("f", before)]);
        let error = project.error("edit", edit(old, new)).await;
        assert!(error.contains(says), "{before:?}: {error}");
        assert_eq!(project.text("f"), before);
    }
}

#[tokio::test]
async fn a_failed_edit_quotes_nothing_from_a_file_that_may_not_be_read() {
    let project = Project::new(&[("secret", "name\nhunter2\n")]);
    let error =
        project.error("edit", json!({ "path": "secret", "old": "name\nx", "new": "" })).await;
    assert!(error.contains("is not in secret") && !error.contains("hunter2"), "{error}");
}

#[tokio::test]
async fn a_change_reports_its_diff() {
    let project = Project::new(&[("f", "a\r\nb\r\na")]);
    let all = json!({ "path": "f", "old": "a", "new": "x", "replace_all": "true" });
    let result = project.call("edit", all).await.unwrap();
    assert_eq!((&*result.output, &*result.summary), ("Edited f in 2 places.", "+2 -2"));
    let no_end = "\\ No newline at end of file";
    let hunks = format!("@@ -1,3 +1,3 @@\n-a\n+x\n b\n-a\n{no_end}\n+x\n{no_end}\n");
    assert_eq!(result.diff, Some(FileDiff { path: "f".into(), hunks, added: 2, removed: 2 }));

    let result =
        project.call("write", json!({ "path": "a/b/c", "content": "x\r\n" })).await.unwrap();
    assert_eq!(result.diff.unwrap().hunks, "@@ -0,0 +1 @@\n+x\n");
    assert_eq!(project.text("a/b/c"), "x\r\n");
    let mode = |name| project.path(name).metadata().unwrap().mode();
    assert_eq!(mode("a/b/c"), mode("f"), "a new file gets the usual mode");
}

#[tokio::test]
async fn a_file_that_changed_since_the_model_saw_it_is_stale() {
    let mut project = Project::new(&[("f", "a\n")]);
    symlink("f", project.path("link")).unwrap();
    let stamp = project.call("read", json!({ "path": "link" })).await.unwrap().stamp.unwrap();
    project.put("f", "a\nb\n");
    // As after a restart.
    project.context.stamps = Stamps::default();
    project.context.stamps.insert(*stamp);
    let stale = "f changed since you last saw it; read it again.";
    assert_eq!(project.error("edit", edit("a", "x")).await, stale);
    assert_eq!(project.error("write", json!({ "path": "f", "content": "" })).await, stale);

    project.output("read", json!({ "path": "f", "limit": 1 })).await;
    project.output("edit", edit("a", "x")).await;
    project.output("edit", edit("b", "y")).await;
    assert_eq!(project.text("f"), "x\ny\n");
}

#[tokio::test]
async fn a_run_writes_what_was_previewed_or_nothing() {
    type Meddling = fn(&Project);
    let meddlings: [(&str, Meddling); 3] = [
        ("f", |project| project.put("f", "theirs\n")),
        ("new", |project| project.put("new", "theirs\n")),
        ("f", |project| {
            fs::rename(project.path("f"), project.path("other")).unwrap();
            symlink("other", project.path("f")).unwrap();
        }),
    ];
    for (path, meddle) in meddlings {
        let project = Project::new(&[("f", "a\n")]);
        let call = project.prepare("write", json!({ "path": path, "content": "mine\n" })).unwrap();
        assert_eq!(call.preview().await.unwrap().unwrap().added, 1);
        meddle(&project);
        assert_eq!(run(&call).await.unwrap_err().summary, "stale");
        assert_ne!(project.text(path), "mine\n");
    }
    let project = Project::new(&[("f", "a\n")]);
    assert!(project.prepare("edit", edit("z", "b")).unwrap().preview().await.is_err());
    let call = project.prepare("edit", edit("a", "b")).unwrap();
    let previewed = call.preview().await.unwrap();
    assert_eq!(project.text("f"), "a\n");
    assert_eq!(run(&call).await.unwrap().diff, previewed);
}

#[tokio::test]
async fn a_file_is_replaced_in_one_step_and_keeps_its_attributes() {
    let project = Project::new(&[("f", "old\n")]);
    let (path, flags) = (project.path("f"), rustix::fs::XattrFlags::empty());
    let has_attributes = rustix::fs::setxattr(&path, "user.note", b"kept", flags).is_ok();
    let opened_before = fs::File::open(&path).unwrap();
    project.output("edit", edit("old", "new")).await;
    assert_eq!(std::io::read_to_string(opened_before).unwrap(), "old\n");
    let mut note = [0; 4];
    let _ = rustix::fs::getxattr(&path, "user.note", &mut note[..]);
    assert_eq!(&note == b"kept", has_attributes);
}

#[tokio::test]
async fn writing_through_a_dangling_link_creates_its_target() {
    let project = Project::new(&[]);
    symlink("made/here", project.path("link")).unwrap();
    project.output("write", json!({ "path": "link", "content": "x" })).await;
    assert_eq!(project.text("made/here"), "x");
    assert!(project.path("link").is_symlink());
}

/// Builds each file's bytes twice, from lines before and after the change, and never decodes.
#[tokio::test]
async fn a_change_keeps_every_byte_that_it_does_not_name() {
    let encoders: [fn(&str) -> Vec<u8>; 7] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("\u{feff}{text}").chars().flat_map(|c| u32::from(c).to_be_bytes()).collect(),
        |text| encoding_rs::WINDOWS_1252.encode(text).0.into(),
    ];
    let endings: [&[&str]; 4] = [&["\n"], &["\r\n"], &["\r"], &["\n", "\r\n"]];
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (encode, endings) = (random.choice(encoders).unwrap(), random.choice(endings).unwrap());
        let mut lines: Vec<(String, &str)> = (0..random.usize(2..9))
            .map(|number| {
                let [indent, trail] = [(); 2].map(|()| random.choice(["", " ", "\t"]).unwrap());
                (format!("{indent}<{number}> café €{trail}"), *random.choice(endings).unwrap())
            })
            .collect();
        if random.bool() {
            lines.last_mut().unwrap().1 = "";
        }
        let saved = |lines: &[(String, &str)]| {
            encode(&lines.iter().flat_map(|(text, end)| [text, *end]).collect::<String>())
        };
        let quoted = |lines: &[(String, &str)]| {
            lines.iter().map(|line| &*line.0).collect::<Vec<_>>().join("\n")
        };

        let project = Project::new(&[]);
        project.put("real", saved(&lines));
        let mode = random.choice([0o600, 0o644, 0o755, 0o664, 0o4751]).unwrap();
        fs::set_permissions(project.path("real"), fs::Permissions::from_mode(mode)).unwrap();
        let path = random.choice(["real", "soft", "hard"]).unwrap();
        symlink("real", project.path("soft")).unwrap();
        if path == "hard" {
            fs::hard_link(project.path("real"), project.path("hard")).unwrap();
        }

        let first = random.usize(..lines.len());
        let span = first..random.usize(first..lines.len()) + 1;
        let old = quoted(&lines[span.clone()]);
        let changed = random.usize(span.clone());
        lines[changed].0 =
            lines[changed].0.replace("café", random.choice(["", "thé à deux"]).unwrap());
        if random.bool() {
            let new = quoted(&lines[span]);
            project.output("edit", json!({ "path": path, "old": old, "new": new })).await;
        } else {
            let end = if lines.last().unwrap().1.is_empty() { "" } else { "\n" };
            project.output("write", json!({ "path": path, "content": quoted(&lines) + end })).await;
        }

        for name in ["real", path] {
            assert_eq!(fs::read(project.path(name)).unwrap(), saved(&lines), "seed {seed}");
        }
        assert_eq!(project.path("real").metadata().unwrap().mode() & 0o7777, mode, "seed {seed}");
        assert!(project.path("soft").is_symlink());
        let files = fs::read_dir(project.path("")).unwrap().count();
        assert_eq!(files, 2 + usize::from(path == "hard"), "no temporary file is left");
    }
}
