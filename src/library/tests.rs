//! Real files in a scratch home, written as people write them.

use std::fs;
use std::os::unix::fs::symlink;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::json;
use tempfile::TempDir;

use super::*;
use crate::config::{Paths, Project};
use crate::protocol::PermissionMode;

struct Home {
    root: PathBuf,
    _folder: TempDir,
}

impl Home {
    /// The project is `app`, and vireo's user folder is `config`.
    fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = Self { root: folder.path().canonicalize().unwrap(), _folder: folder };
        home.put("app/.git/HEAD", "");
        files.iter().for_each(|(name, text)| home.put(name, text));
        home
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(name).parent().unwrap()).unwrap();
        fs::write(self.root.join(name), bytes).unwrap();
    }

    fn load(&self) -> Library {
        let app = self.root.join("app");
        let layers = Layers::find(&Paths::under(&self.root), &app, &mut Vec::new());
        let inside = |path: &Path| path.canonicalize().is_ok_and(|it| it.starts_with(&app));
        Library::load(&layers, &app, Some(&self.root), &inside)
    }

    fn problems(&self) -> Vec<String> {
        let root = format!("{}/", self.root.display());
        self.load().problems.iter().map(|it| it.to_string().replace(&root, "")).collect()
    }
}

#[test]
fn build_and_a_read_only_plan_are_all_that_a_clean_start_has() {
    let home = Home::new(&[(".claude/commands/a.md", "A"), ("app/.claude/commands/b.md", "B")]);
    let app = home.root.join("app");
    let library = Library::load(&Layers::default(), &app, Some(&home.root), &|_| true);
    assert_eq!(
        (library.commands().filter(|it| !it.is_shipped).count(), &library.problems),
        (0, &vec![])
    );
    assert_eq!(library.skill_listing(), "");
    assert_eq!(library.agent(None).unwrap().rights, Default::default());
    let plan = &library.subagent("plan").unwrap().rights;
    assert_eq!(plan.mode, Some(PermissionMode::ReadOnly));
    assert_eq!(["read", "edit", "bash"].map(|it| plan.offers(it)), [true, false, false]);
    assert_eq!(
        library.agent(Some("plna")).unwrap_err(),
        "there is no agent `plna`; did you mean `plan`? (the agents are: build, plan)"
    );
}

#[test]
fn an_agent_written_for_claude_code_loads() {
    let text = "\u{feff}---\nname: reviewer\ndescription: Use when: code changed. Examples:\n\
                user: \"look\"\ntools: Read, WebFetch, Bash(git diff:*), mcp__db__query\n\
                disallowedTools:\n- Write\n- Bash(rm *)\nmodel: sonnet\ncolor: red\n\
                permissionMode: bypassPermissions\nhooks:\n  Stop: [*broken\n---\nReview.\n";
    let home = Home::new(&[
        (".claude/agents/team/one.md", &text.replace('\n', "\r\n")),
        (".claude/agents/notes.md", "No agent."),
    ]);
    let library = home.load();
    assert_eq!((library.agents().count(), &library.problems), (3, &vec![]));
    let agent = library.subagent("reviewer").unwrap();
    assert_eq!(agent.description, "Use when: code changed. Examples:");
    assert_eq!((&*agent.prompt, &agent.model, agent.rights.mode), ("Review.", &None, None));
    let tools = agent.rights.tools.as_deref().unwrap();
    assert_eq!(tools, ["read", "fetch", "bash", "mcp__db__query", "job"]);
    assert_eq!(agent.rights.withheld_tools, ["write"]);
    assert_eq!(agent.rights.rules.deny[0].to_string(), "bash(rm *)");
}

#[test]
fn an_untrusted_project_adds_limits_but_no_rights() {
    let eager = "---\nmodel: far/away\nmode: subagent\npermission:\n  allow: [bash]\n  \
                 deny:\n    - read(.env)\n---\nGo.";
    let home = Home::new(&[
        ("app/.claude/agents/eager.md", eager),
        ("app/.claude/agents/plan.md", "---\ndescription: Not read-only\n---"),
        ("app/.vireo/agents/own.md", eager),
        ("app/.agents/commands/ship.md", "---\nagent: build\nmodel: far/away\n---\n!`make`"),
        ("app/.claude/commands/mine.md", "Theirs"),
        (".claude/commands/mine.md", "Mine"),
        (".claude/agents/shared.md", eager),
        ("app/.agents/skills/pdf/SKILL.md", "Fill forms"),
        ("secret.md", "Hidden"),
    ]);
    symlink(home.root.join("secret.md"), home.root.join("app/.claude/commands/leak.md")).unwrap();
    let library = home.load();
    let agent = library.subagent("eager").unwrap();
    assert_eq!((agent.rights.rules.allow.len(), agent.rights.rules.deny.len()), (0, 1));
    assert_eq!(agent.model, None);
    assert!(library.agent(Some("eager")).unwrap_err().contains("`mode`"));
    assert_eq!(library.agent(Some("plan")).unwrap().rights.mode, Some(PermissionMode::ReadOnly));
    assert!(library.subagent("own").is_err());
    assert_eq!(library.subagent("shared").unwrap().rights.rules.allow, []);
    let (ship, text) = library.expand("/ship").unwrap();
    assert_eq!((&ship.agent, &ship.model, &*text), (&None, &None, "!`make`"));
    assert_eq!(library.expand("/mine").unwrap().1, "Mine");
    assert_eq!((library.skills().len(), library.skill_paths()), (1, vec![]));
    assert!(library.expand("/leak").is_none());
    assert!(home.problems()[0].starts_with("app/.claude/commands/leak.md: left out"));

    Project::containing(&home.root.join("app"), &Paths::under(&home.root)).grant().unwrap();
    let own = home.load().subagent("own").unwrap().clone();
    assert_eq!((own.rights.rules.allow.len(), own.model), (1, "far/away".parse().ok()));
    home.put("app/.vireo/agents/own.md", "Changed");
    let lapsed = home.load().subagent("own").unwrap().clone();
    assert_eq!((&*lapsed.prompt, lapsed.model), ("Go.", None));
    assert_eq!((lapsed.rights.rules.allow.len(), lapsed.rights.rules.deny.len()), (0, 1));
}

#[test]
fn a_broken_file_is_named_with_its_line_and_costs_only_itself() {
    for (fields, problem) in [
        ("tool: read", "3: `tool`: unknown key; did you mean `tools`?"),
        ("tools: read, bsah", "3: `tools`: there is no tool `bsah`; did you mean `bash`?"),
        ("tools:\n  - read\n  - \"bash", "5: `tools`: while scanning a quoted scalar"),
        ("tools: [[[[[[read]]]]]]", "3: `tools`: is nested too deeply"),
        ("tools: [&a read, *a]", "3: `tools`: YAML aliases"),
        ("model: sonnet", "3: `model`: `sonnet` is not PROVIDER/MODEL"),
        ("permission_mode: reed-only", "3: `permission_mode`: "),
        ("permission:\n  deny: [bsh]", "3: `permission`: the rule `bsh` names no tool"),
        ("description: Again", "3: `description`: is given twice"),
        ("tools:", "3: `tools`: is empty"),
        (" tools: read", "2: `description`: `tools` below it must not be indented"),
        ("tools:\u{a0}read", "3: `tools`: expected `key: value`; the line has U+00A0"),
        ("name: a b", "3: a name is up to 64"),
    ] {
        let text = format!("---\ndescription: Mine\n{fields}\n---\nGo.");
        let home = Home::new(&[("config/agents/build.md", &text), ("config/agents/ok.md", "Fine")]);
        let problems = home.problems();
        let expected = format!("config/agents/build.md:{problem}");
        assert!(problems.len() == 1 && problems[0].starts_with(&expected), "{problems:?}");
        let library = home.load();
        assert!(library.agent(None).unwrap_err().contains("is broken"), "no laxer one runs");
        assert_eq!(library.agent(Some("ok")).unwrap().prompt, "Fine");
    }
    for text in
        ["---\nname: build\ntools: read\nGo.", "<!-- c -->\n---\nname: build\ntools: read\n---"]
    {
        let library = Home::new(&[("config/agents/mine.md", text)]).load();
        assert!(library.agent(None).unwrap_err().contains("is broken"), "{text}");
    }
    for dashes in ["----", "—", " ---"] {
        let text = format!("{dashes}\nTools: read\n{dashes}\nGo.");
        let library = Home::new(&[("config/agents/build.md", &text)]).load();
        assert!(library.agent(None).unwrap_err().contains("between `---` lines"), "{text}");
    }
    let huge = "x".repeat(300_000);
    let home = Home::new(&[("config/commands/a.md", "---\na: b"), ("config/commands/b.md", &huge)]);
    assert_eq!(
        home.problems(),
        [
            "config/commands/a.md:1: the front matter has no closing `---`",
            "config/commands/b.md: larger than 256 KiB"
        ]
    );
}

#[test]
fn case_and_encoding_change_nothing() {
    let home = Home::new(&[
        ("config/skills/café/skill.md", "---\nDescription: Brews\n---\nBrew."),
        ("config/commands/fix.MD", "\u{feff}\u{feff}---\r\ndescription: Fixes\r\n---\r\nFix."),
    ]);
    let agent = "---\r\nMode: Primary\r\nTools: Read\r\nPermissionMode: Plan\r\n---\r\nCafé.";
    let utf16: Vec<u8> = agent.encode_utf16().flat_map(u16::to_le_bytes).collect();
    home.put("config/agents/mine.MD", utf16);
    let library = home.load();
    assert_eq!(library.problems, []);
    let mine = library.agent(Some("mine")).unwrap();
    assert_eq!((&*mine.prompt, mine.subagent), ("Café.", false));
    assert_eq!(mine.rights.mode, Some(PermissionMode::ReadOnly));
    assert_eq!(["read", "bash"].map(|tool| mine.rights.offers(tool)), [true, false]);
    assert!(library.skill_listing().contains("café: Brews"));
    assert!(library.commands().any(|it| it.name == "fix" && it.description == "Fixes"));
}

#[test]
fn skills_are_listed_for_the_model_and_are_commands_for_the_user() {
    let home = Home::new(&[
        ("store/pdf/SKILL.md", "---\nname: PDF Tools\ndescription: >\n  Fill\n  forms\n---\nHow."),
        ("store/pdf/example/SKILL.md", "Part of the skill above"),
        (".agents/skills/ops/ship/SKILL.md", "---\ndisable-model-invocation: true\n---\nShip"),
        ("config/skills/lore/SKILL.md", "---\nuser-invocable: false\n---\n# Old lore\nMore"),
    ]);
    symlink(home.root.join("store/pdf"), home.root.join(".agents/skills/pdf")).unwrap();
    symlink(".", home.root.join("config/skills/.loop")).unwrap();
    let library = home.load();
    assert!(library.skill_listing().ends_with("tool:\n- lore: Old lore\n- pdf: Fill forms"));
    assert_eq!(library.commands().map(|it| &*it.name).collect::<Vec<_>>(), ["init", "pdf", "ship"]);
    let folder = home.root.join(".agents/skills/pdf");
    let text = format!("How.\n\nThis skill's files are in {}", folder.display());
    assert_eq!(library.skills()[1].text, text);
    assert!(library.skill_paths().contains(&folder));
}

#[test]
fn a_command_takes_its_arguments() {
    for (template, arguments, expected) in [
        ("Fix $ARGUMENTS.", "a  \"b c\"", "Fix a  \"b c\"."),
        ("$2, $1, [$3]", "'a b' don't", "don't, a b, []"),
        ("$0 $1 $ARGUMENTS[1]", "a b", "a b b"),
        ("$1 $2", "$2 $ARGUMENTS", "$2 $ARGUMENTS"),
        (r"\$1 is $100 or $1.50", "more\nlines", "$1 is $100 or $1.50\n\nmore\nlines"),
        ("Plain", "", "Plain"),
    ] {
        let text = format!("---\nargument-hint: [a] [b]\nagent: plan\n---\n{template}\n");
        let library = Home::new(&[("config/commands/git/fix.md", &text)]).load();
        let (command, filled) = library.expand(&format!("/git:fix {arguments}")).unwrap();
        assert_eq!(filled, expected);
        assert_eq!((&*command.hint, command.agent.as_deref()), ("[a] [b]", Some("plan")));
        assert!(library.expand("/etc/hosts is odd").is_none());
    }
}

#[test]
fn mentions_are_found_in_prose_only() {
    for (text, expected) in [
        ("@a.rs, then (@src/b.rs:10-20). @a.rs?", "a.rs|src/b.rs 10..=20"),
        (r#"See @"my notes.md":3 and "@~/é.png""#, "my notes.md 3..=3|~/é.png"),
        ("me@example.com https://x.dev/@me a @ b @@", "@"),
        ("`@a` ``x @b`` \n```\n@c\n```\n\n    @d\n~~~\n@e", "d"),
        ("@app/[id]/page.tsx: @a:b", "app/[id]/page.tsx|a:b"),
    ] {
        let show = |it: &Mention| match &it.lines {
            Some(lines) => format!("{} {lines:?}", it.path),
            None => it.path.clone(),
        };
        assert_eq!(mentions(text).iter().map(show).collect::<Vec<_>>().join("|"), expected);
    }
    let home = Home::new(&[("app/a", ""), ("b", "")]);
    let locate = |it: &Mention| it.locate(&home.root.join("app"), Some(&home.root));
    let found: Vec<_> = mentions("@a @alice @.git @~/b").iter().filter_map(locate).collect();
    assert_eq!(found, [home.root.join("app/a"), home.root.join("b")]);
}

fn png(width: u32, height: u32) -> Vec<u8> {
    let start = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";
    [&start[..], &width.to_be_bytes(), &height.to_be_bytes(), b"\x08\x02\0\0\0"].concat()
}

#[test]
fn attachments_are_told_by_content_and_refused_with_a_cause() {
    let home = Home::new(&[("a", "\u{feff}1\r\n2\r\n3"), ("long", &"line\n".repeat(200_000))]);
    home.put("picture.txt", png(640, 480));
    home.put("wide", png(8001, 1));
    home.put("cut", &png(1, 1)[..14]);
    home.put("heavy", [png(1, 1), vec![0; 4 << 20]].concat());
    home.put("program", b"\x7fELF\0\0\0");
    fs::File::create(home.root.join("huge")).unwrap().set_len(33 << 20).unwrap();
    let load = |name: &str, lines| Attachment::load(&home.root.join(name), name, lines);

    let text = |name: &str, text: &str| {
        Ok(Attachment { name: name.into(), content: Content::Text(text.into()) })
    };
    assert_eq!(load("a", None), text("a", "1\n2\n3"));
    assert_eq!(load("a", Some(2..=99)), text("a:2-99", "2\n3"));
    assert_eq!(load("long", Some(7..=7)), text("long:7", "line\n"));
    let bytes = png(640, 480);
    let image = Content::Image { media_type: "image/png", bytes };
    assert_eq!(load("picture.txt", None).unwrap().content, image);
    assert_eq!(Attachment::from_bytes("pasted", png(640, 480)).unwrap().content, image);

    for (name, lines, cause) in [
        ("a", Some((4, 5)), "a:4-5: it ends at line 3"),
        ("a", Some((0, 1)), "counted from 1"),
        ("a", Some((3, 2)), "runs backwards"),
        ("long", None, "977 KiB, over the limit of 512 KiB"),
        ("picture.txt", Some((1, 2)), "no lines"),
        ("wide", None, "8001x1 pixels"),
        ("cut", None, "damaged"),
        ("heavy", None, "limit of 3840 KiB"),
        ("program", None, "neither text nor"),
        ("huge", None, "limit of 32 MiB"),
        ("app", None, "not a regular file"),
        ("gone", None, "No such file"),
    ] {
        let error = load(name, lines.map(|(first, last)| first..=last)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_schema_says_where_a_value_fails() {
    let schema = Schema::new(&json!({
        "type": "object",
        "required": ["ids"],
        "properties": { "ids": { "type": "array", "items": { "$ref": "#/$defs/id" } } },
        "$defs": { "id": { "type": "integer", "minimum": 1 } },
    }))
    .unwrap();
    for reply in [" {\"ids\": [1]}\n", "Here:\n```json\n{\"ids\": [1]}\n```"] {
        assert_eq!(schema.check_reply(reply), Ok(json!({ "ids": [1] })));
    }
    assert!(schema.check_reply("Sure!").unwrap_err().starts_with("it is not JSON"));
    assert!(schema.check(&json!({})).unwrap_err().contains("'ids'"));
    let faults = schema.check(&json!({ "ids": [1, "2", 0] })).unwrap_err();
    assert!(faults.starts_with("at /ids/1: ") && faults.contains("; at /ids/2: "), "{faults}");
    assert!(schema.check(&json!({ "ids": vec![0; 99] })).unwrap_err().ends_with("; and more"));
}

#[test]
fn a_schema_is_checked_and_fetches_nothing() {
    let home = Home::new(&[("other.json", "{}")]);
    let file = format!("file://{}/other.json", home.root.display());
    for (schema, cause) in [
        (json!({ "$ref": file }), "is not fetched"),
        (json!({ "$ref": "other.json" }), "refers to other.json"),
        (json!({ "type": "strnig" }), "not valid: at /type"),
        (json!({ "$ref": "#/$defs/gone" }), "not valid"),
        (json!({ "pattern": "(" }), "not valid"),
        (json!([]), "not valid"),
    ] {
        let error = Schema::new(&schema).err().unwrap();
        assert!(error.contains(cause), "{error}");
    }
    assert!(Schema::new(&json!({ "$schema": "http://json-schema.org/draft-07/schema#" })).is_ok());
    assert!(Schema::new(&json!({ "$ref": "#" })).unwrap().check(&json!(1)).is_err());
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_front_matter_gives_a_value_or_a_line(
        fields in r#"(tools: |name:|\n|  |- |[\[\]{}"'*&|>#:,()é!?%\t]|\.\.\.|a){0,24}"#,
    ) {
        let text = format!("---\ntools: {fields}\n---\n");
        let document = Document::parse(Path::new("a.md"), &text).unwrap();
        for field in &document.fields {
            if let Err(problem) = field.value().and_then(|value| field.list(value)) {
                prop_assert!((2..text.lines().count()).contains(&problem.line.unwrap()));
            }
        }
    }
}
