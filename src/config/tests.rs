use std::fs;
use std::path::PathBuf;

use super::*;

struct Scratch {
    _root: tempfile::TempDir,
    paths: Paths,
    directory: PathBuf,
}

impl Scratch {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let directory = root.path().join("projekt ü");
        fs::create_dir_all(directory.join(".git")).unwrap();
        Self { paths: Paths::under(root.path()), directory, _root: root }
    }

    fn user(&self, bytes: impl AsRef<[u8]>) -> &Self {
        write_private(&self.paths.config.join(FILE), bytes.as_ref()).unwrap();
        self
    }

    fn write(&self, name: &str, text: &str) {
        write_private(&self.directory.join(name), text.as_bytes()).unwrap();
    }

    fn project(&self) -> Project {
        Project::containing(&self.directory, &self.paths)
    }

    /// The config, and each problem as `LINE: MESSAGE`.
    fn load(&self) -> (Config, Vec<String>) {
        let mut problems = Vec::new();
        let layers = Layers::find(&self.paths, &self.directory, &mut problems);
        let config = Config::load(&layers, &mut problems);
        let describe = |it: &Diagnostic| format!("{}: {}", it.line.unwrap_or(0), it.message);
        (config, problems.iter().map(describe).collect())
    }
}

const FULL: &str = r#"model = "mock/org/mock-1"
permission_mode = "auto-edit"

[provider.mock]
api = "openai-chat"
base_url = "http://127.0.0.1:1/v1"
models.mock-1 = { context_window = 1000000, input_price = 3 }

[permission]
deny = ["read(.env*)"]
"#;

#[test]
fn a_mark_and_crlf_change_nothing() {
    let scratch = Scratch::new();
    let (clean, problems) = scratch.user(FULL).load();
    assert_eq!(problems, [""; 0]);
    assert_eq!(clean.model.as_ref().unwrap().name, "org/mock-1");
    assert_eq!(clean.providers["mock"].models["mock-1"].input_price, Some(3.0));
    let windows = format!("\u{feff}{}", FULL.replace('\n', "\r\n"));
    assert_eq!(scratch.user(windows).load(), (clean, problems));
}

#[test]
fn each_bad_entry_is_named_and_the_rest_loads() {
    let text = "modle = \"a/b\"\neffort = \"high\"\npermission_mode = \"yolo\"\n\
        [provider.x]\nbase_ulr = \"u\"\n[permission]\ndeny = [\n\"bash(rm *)\",\n\"bsah(x)\",\n]\n";
    let (config, problems) = Scratch::new().user(text).load();
    assert_eq!(
        problems,
        [
            "1: unknown key `modle`; did you mean `model`?",
            "3: `permission_mode`: unknown permission mode `yolo`; \
             use one of read-only, ask, auto-edit, full-access",
            "5: unknown key `base_ulr`; did you mean `base_url`?",
            "9: the rule `bsah(x)` names no tool; did you mean `bash`?",
            "0: a rule may have been lost, so every call asks until this file is fixed",
        ]
    );
    assert_eq!((config.effort, config.permission.deny.len()), (Some(Effort::High), 1));
}

#[test]
fn a_syntax_error_names_its_line() {
    let (config, problems) = Scratch::new().user("effort = \"low\"\nmodel = a/b\n").load();
    assert!(problems[0].starts_with("2: "), "{problems:?}");
    assert_eq!(config, Config::default());
}

#[test]
fn a_broken_config_never_runs_unasked() {
    let load =
        |rest| Scratch::new().user(format!("permission_mode = 'full-access'\n{rest}")).load();
    let (config, problems) = load("mouse = 3");
    assert_eq!((config.permission_mode, config.permission.ask), (PermissionMode::Ask, vec![]));
    assert_eq!(problems[1], "0: the permission mode is `ask` until this file is fixed");
    for rest in [
        "[permision]\ndeny = ['bash']",
        "[permission]\ndney = 'bash'",
        "permission.ask = ['read(x'",
    ] {
        let (config, problems) = load(rest);
        assert!(config.permission.ask.contains(&"read".parse().unwrap()), "{rest}");
        assert!(problems[1].contains("every call asks"));
    }
}

#[test]
fn neither_the_home_folder_nor_the_root_is_a_project_for_what_is_below_it() {
    let scratch = Scratch::new();
    let below = scratch.directory.join("notes");
    assert_eq!(paths::root_below(&below, None), scratch.directory);
    assert_eq!(paths::root_below(&below, Some(&scratch.directory)), below);
}

#[test]
fn a_project_counts_only_while_its_trusted_bytes_stand() {
    let scratch = Scratch::new();
    scratch.user(FULL);
    let text =
        "effort = \"low\"\nplugins = [{ spec = \"../p.lua\" }]\npermission.deny = \"bash\"\n";
    scratch.write(".vireo/config.toml", text);
    scratch.write("p.lua", "return {}");
    let effort = || scratch.load().0.effort;
    assert_eq!(effort(), None);
    assert!(scratch.load().1[0].contains("not trusted"));

    for changed in ["p.lua", ".vireo/init.lua", ".vireo/themes/new.toml"] {
        scratch.project().grant().unwrap();
        assert_eq!(effort(), Some(Effort::Low));
        assert_eq!(scratch.load().0.permission.deny.len(), 2);
        scratch.write(changed, "-- changed");
        assert_eq!(effort(), None, "{changed}");
        assert_eq!(scratch.load().0.permission.deny.len(), 2, "what was forbidden stays so");
        assert!(scratch.load().1[0].contains("changed since it was trusted"));
    }

    scratch.project().grant().unwrap();
    scratch.project().revoke().unwrap();
    assert_eq!((effort(), scratch.load().0.permission.deny.len()), (None, 1));
}

#[test]
fn an_edit_by_vireo_keeps_trust_but_never_gives_it() {
    let scratch = Scratch::new();
    let set = |value| set_key(&scratch.paths, Some(&scratch.project()), "effort", value).unwrap();
    set("low");
    set("high");
    assert_eq!(scratch.load().0.effort, Some(Effort::High));

    scratch.write(".vireo/keymap.toml", "");
    set("max");
    assert_eq!(scratch.load().0.effort, None);
}

#[test]
fn an_edit_keeps_comments_and_refuses_what_would_not_load() {
    let scratch = Scratch::new();
    scratch.user("# mine\nmodel = \"a/b\"  # cheap\n");
    let set = |key, value| set_key(&scratch.paths, None, key, value);
    set("model", "c/d").unwrap();
    let file = set("provider.c.max_retries", "2").unwrap();
    let error = set("efort", "low").unwrap_err().to_string();
    assert_eq!(error, "unknown key `efort`; did you mean `effort`?");
    let text = fs::read_to_string(file).unwrap();
    assert_eq!(text, "# mine\nmodel = \"c/d\"  # cheap\n\n[provider.c]\nmax_retries = 2\n");
}

#[test]
fn a_command_prefix_may_be_written_with_a_colon() {
    assert_eq!("Bash(npm test:*)".parse::<Rule>(), "bash(npm test *)".parse());
}

#[test]
fn a_line_that_does_not_parse_is_told_what_slipped_in() {
    for (line, slip) in [
        ("mouse\u{a0}= false", "U+00A0"),
        ("theme = “dusk”", "curly quotes"),
        ("```toml", "Markdown fence"),
        ("// mine", "no such comments"),
        ("<<<<<<< HEAD", "merge conflict"),
        (r#"plugins = ["C:\Users\me"]"#, "backslash"),
    ] {
        let (_, problems) = Scratch::new().user(format!("effort = 'low'\n{line}\n")).load();
        assert!(problems[0].starts_with("2: ") && problems[0].contains(slip), "{problems:?}");
    }
}

#[test]
fn dotted_keys_within_braces_cannot_nest_without_bound() {
    let level = format!("{{ {}a = ", "a.".repeat(70));
    let text = format!("\noptions = {}1{}", level.repeat(70), " }".repeat(70));
    assert_eq!(Scratch::new().user(text).load().1, ["2: values nest over 32 deep"]);
}

#[test]
fn a_shared_server_may_spell_its_type_in_any_case_or_not_at_all() {
    let read = |text: &str| {
        let (mut servers, mut problems) = (McpServers::default(), Vec::new());
        servers
            .add_shared(&UserFile { name: ".mcp.json".into(), text: text.into() }, &mut problems);
        (servers, problems)
    };
    let typed =
        |kind| read(&format!(r#"{{"mcpServers":{{"a":{{"type":{kind},"command":"b"}}}}}}"#));
    assert_eq!(typed("\"stdio\"").0.0.len(), 1);
    assert_eq!([typed("\" STDIO\""), typed("null")], [typed("\"stdio\""), typed("\"stdio\"")]);
    assert!(read("// mine\n{}").1[0].message.ends_with("no such comments"));
}
