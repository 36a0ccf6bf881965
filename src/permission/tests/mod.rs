//! Verdicts on calls in a small project with real files and links. No call is run here.

mod against_bash;
mod commands;
mod rights;

use std::fs;
use std::os::unix::fs::symlink;

use PermissionMode::{Ask, AutoEdit, FullAccess, ReadOnly};
use tempfile::TempDir;

use super::*;

/// What a verdict comes to.
#[derive(Debug, Clone, Copy, PartialEq)]
enum Is {
    Allowed,
    Asked,
    Denied,
}
use Is::{Allowed, Asked, Denied};

struct Setting {
    workspace: Workspace,
    rules: Rules,
    _folder: TempDir,
}

impl Setting {
    /// Each rule is written as `allow RULE`, `ask RULE` or `deny RULE`.
    fn new(written: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for name in ["app/.env", "app/.git/config", "app/src/main.rs", "out/notes", "data/keys"] {
            fs::create_dir_all(home.join(name).parent().unwrap()).unwrap();
            fs::write(home.join(name), "").unwrap();
        }
        for (link, target) in [
            ("app/exit", "../out"),
            ("app/innocent", ".env"),
            ("app/.env.link", "src/main.rs"),
            ("app/src/dangling", "../../out/new/file"),
            ("app/hooks", ".git/hooks"),
            ("app/loop", "loop"),
            ("entrance", "app"),
        ] {
            symlink(target, home.join(link)).unwrap();
        }
        let mut rules = Rules::default();
        for (list, rule) in written.iter().map(|it| it.split_once(' ').unwrap()) {
            let list = match list {
                "allow" => &mut rules.allow,
                "ask" => &mut rules.ask,
                _ => &mut rules.deny,
            };
            list.push(rule.parse().unwrap());
        }
        let workspace = Workspace {
            directory: home.join("entrance"),
            project_root: home.join("entrance"),
            extra_directories: vec![home.join("extra")],
            output_folder: home.join("data/outputs/this"),
            protected: vec![home.join("data"), home.join("app/settings")],
            home: Some(home),
        };
        Self { workspace, rules, _folder: folder }
    }

    fn policy(&self, saved: &[Rule]) -> Policy {
        Policy::new(self.workspace.clone(), &self.rules, saved)
    }

    /// `call` is a tool's name and its subject. Also checks that "always" keeps its promise.
    fn verdict(&self, mode: PermissionMode, call: &str) -> Verdict {
        let (tool, subject) = call.split_once(' ').unwrap();
        let access = match tool {
            "bash" => Access::Command(subject.into()),
            "fetch" => Access::Fetch(subject.into()),
            "edit" | "write" => Access::Write(self.workspace.directory.join(subject)),
            _ => Access::Read(self.workspace.directory.join(subject)),
        };
        let verdict = self.policy(&[]).judge(mode, tool, &access);
        if let Verdict::Ask { rules, .. } = &verdict
            && !rules.is_empty()
        {
            let stored: Vec<Rule> =
                rules.iter().map(|it| it.to_string().parse().unwrap()).collect();
            let again = self.policy(&stored).judge(mode, tool, &access);
            assert_eq!(again, Verdict::Allow, "{call:?} after saving {rules:?}");
        }
        verdict
    }

    fn judge(&self, mode: PermissionMode, call: &str) -> Is {
        match self.verdict(mode, call) {
            Verdict::Allow => Allowed,
            Verdict::Ask { .. } => Asked,
            Verdict::Deny { .. } => Denied,
        }
    }

    #[track_caller]
    fn check(&self, mode: PermissionMode, expected: Is, calls: &[impl AsRef<str>]) {
        let wrong: Vec<_> = (calls.iter().map(AsRef::as_ref))
            .filter(|call| self.judge(mode, call) != expected)
            .map(|call| format!("{call:?}: {:?}", self.verdict(mode, call)))
            .collect();
        assert!(wrong.is_empty(), "not {expected:?} in {mode}:\n{}", wrong.join("\n"));
    }

    fn always(&self, call: &str) -> Vec<String> {
        match self.verdict(Ask, call) {
            Verdict::Ask { rules, .. } => rules.iter().map(Rule::to_string).collect(),
            other => panic!("{call:?}: {other:?}"),
        }
    }
}

#[test]
fn each_mode_allows_what_it_says() {
    let setting = Setting::new(&[]);
    let free = [Allowed; 4];
    let outside_read = [Asked, Asked, Asked, Allowed];
    let inside_write = [Denied, Asked, Allowed, Allowed];
    let other_write = [Denied, Asked, Asked, Allowed];
    for (call, expected) in [
        ("read src/main.rs", free),
        ("grep .", free),
        ("read .git/config", free),
        ("read ../extra/x", free),
        ("read ../data/outputs/this/x", free),
        ("read ../data/outputs/other/x", outside_read),
        ("read settings/keys", outside_read),
        ("read ../app-sibling/x", outside_read),
        ("read exit/notes", outside_read),
        ("glob ..", outside_read),
        ("fetch https://example.com/", outside_read),
        ("edit src/main.rs", inside_write),
        ("write new/folder/file", inside_write),
        ("write exit/../app/x", inside_write),
        ("write ../extra/x", inside_write),
        ("write .github/ci.yml", inside_write),
        ("write exit/../x", other_write),
        ("write exit/new/file", other_write),
        ("write missing/../exit/file", other_write),
        ("write src/dangling", other_write),
        ("write .git/config", other_write),
        ("write hooks/pre-commit", other_write),
        ("write src/.git", other_write),
        ("write .vireo/config.toml", other_write),
        ("write settings/config.toml", other_write),
        ("write ../data/outputs/this/x", other_write),
        ("bash ls", other_write),
        ("bash cd src", other_write),
        ("bash > file", other_write),
        ("read loop", [Denied; 4]),
    ] {
        let verdicts = [ReadOnly, Ask, AutoEdit, FullAccess].map(|mode| setting.judge(mode, call));
        assert_eq!(verdicts, expected, "{call}");
    }
}

#[test]
fn deny_beats_ask_beats_allow() {
    let setting = Setting::new(&["allow edit(src/**)", "ask edit(*.lock)", "deny edit(src/gen)"]);
    setting.check(Ask, Allowed, &["edit src/a/b.rs", "write src/b.rs"]);
    setting.check(Ask, Asked, &["edit lib/src/b.rs", "edit src/dangling"]);
    setting.check(ReadOnly, Denied, &["edit src/b.rs", "edit x.lock"]);
    for mode in [Ask, AutoEdit, FullAccess] {
        setting.check(mode, Asked, &["edit src/x.lock"]);
        setting.check(mode, Denied, &["write src/gen/x.lock", "bash echo > src/gen/x"]);
    }
    assert_eq!(setting.always("edit x.lock"), [""; 0], "saving cannot outrank an ask rule");
}

#[test]
fn path_patterns_read_as_in_gitignore() {
    for (pattern, covered, spared) in [
        (
            ".env*",
            &[".env", "a/.env.local", "innocent", ".env.link", "../out/.env"][..],
            &["a.env"][..],
        ),
        ("src/**", &["src", "src/a/b", "../app/src/a"], &["lib/src/a", "srcs"]),
        ("src/*.rs", &["src/a.rs"], &["src/a/b.rs", "a.rs"]),
        ("./a", &["a", "a/b"], &["src/a"]),
        ("keys/", &["keys/a", "src/keys/a"], &["keyset"]),
        ("**/keys/**", &["keys", "src/keys/a"], &["src/a"]),
        ("*/keys/**", &["src/keys/a"], &["keys/a"]),
        ("*.{pem,key}", &["a/b.pem", "b.key"], &["b.keys"]),
        ("~/out/**", &["../out/notes", "exit/notes"], &["out/notes"]),
        ("exit/**", &["../out/notes"], &["src/a"]),
        ("../out", &["exit/notes"], &["out"]),
        ("app", &["src/app/x"], &["src/main.rs"]),
        ("**", &[".", "a", "../out"], &[]),
    ] {
        let setting = Setting::new(&[&format!("deny read({pattern})")]);
        for tool in ["read", "grep", "glob", "edit"] {
            let calls =
                |paths: &[&str]| paths.iter().map(|it| format!("{tool} {it}")).collect::<Vec<_>>();
            setting.check(FullAccess, Denied, &calls(covered));
            setting.check(FullAccess, Allowed, &calls(spared));
        }
    }
}

#[test]
fn a_broad_allow_stops_at_the_project_and_at_guarded_folders() {
    for rule in ["allow edit(**)", "allow edit(*)", "allow write(./**)"] {
        let setting = Setting::new(&[rule]);
        setting.check(Ask, Allowed, &["edit a", "write src/b"]);
        setting.check(Ask, Asked, &["edit exit/a", "edit .git/config", "edit settings/a"]);
    }
    let setting = Setting::new(&["allow edit(exit/**)", "allow edit(.git/info/**)", "allow read"]);
    setting.check(Ask, Allowed, &["edit .git/info/exclude", "read ../out/notes"]);
    setting.check(Ask, Asked, &["edit exit/a", "edit .git/config", "read ../data/keys"]);
}

#[test]
fn always_names_just_the_file_or_site() {
    let setting = Setting::new(&[]);
    let home = setting.workspace.home.as_ref().unwrap().display();
    for (call, rule) in [
        ("write src/main.rs", "edit(src/main.rs)".to_owned()),
        ("edit README.md", "edit(./README.md)".into()),
        ("edit ~/x", "edit(./~/x)".into()),
        (r"edit app/[id]/{a,b}*?\ (1).tsx", r"edit(app/\[id\]/\{a,b\}\*\?\\ (1).tsx)".into()),
        ("edit .git/config", "edit(.git/config)".into()),
        ("grep exit", format!("read({home}/out)")),
        ("fetch https://Docs.Example.com/a?b", "fetch(docs.example.com)".into()),
        ("fetch http://[::1]:3000/", "fetch([::1]:3000)".into()),
    ] {
        assert_eq!(setting.always(call), [rule]);
    }
}

#[test]
fn searches_hide_what_could_not_be_read() {
    let setting = Setting::new(&["deny read(.env)", "ask read(private/**)", "deny glob"]);
    let (policy, at) = (setting.policy(&[]), |path| setting.workspace.directory.join(path));
    for (mode, root, found, shown) in [
        (Ask, ".", "src/main.rs", true),
        (FullAccess, ".", ".env", false),
        (FullAccess, ".", "innocent", false),
        (FullAccess, ".", "private/a", false),
        (Ask, "private", "private/a", true),
        (Ask, "private", "private/.env", false),
        (Ask, ".", "exit/notes", false),
        (FullAccess, ".", "exit/notes", true),
        (Ask, "exit", "exit/notes", true),
        (Ask, "..", "../out/notes", true),
        (Ask, "..", "../data/keys", false),
        (Ask, ".", "settings/keys", false),
    ] {
        assert_eq!(policy.may_list(mode, &at(root), &at(found)), shown, "{found} from {root}");
    }
}

#[test]
fn site_patterns_match_hosts_not_text() {
    let setting = Setting::new(&[
        "allow fetch(*.example.com)",
        "allow fetch(https://example.org/docs/*)",
        "allow fetch(example.net:3000)",
        "deny fetch(Private.example.com)",
    ]);
    let fetches = |urls: &[&str]| urls.iter().map(|url| format!("fetch {url}")).collect::<Vec<_>>();
    let allowed =
        ["http://a.example.com:81/x", "https://example.org/docs/a", "http://example.net:3000"];
    setting.check(Ask, Allowed, &fetches(&allowed));
    let asked = [
        "https://other.test/a.example.com",
        "https://a.example.com@other.test/",
        "https://a.example.com.other.test/",
        "https://example.org/docs/../admin",
        "http://example.org/docs/a",
        "http://example.net:3001",
    ];
    setting.check(Ask, Asked, &fetches(&asked));
    setting.check(FullAccess, Denied, &["fetch https://PRIVATE.example.com./"]);
}

#[test]
fn a_verdict_says_why_and_what_would_allow_it() {
    let setting = Setting::new(&["deny read(.env*)"]);
    let denied = |reason: &str| Verdict::Deny { reason: reason.into() };
    assert_eq!(
        setting.verdict(Ask, "read .env"),
        denied("the rule `read(.env*)` denies reading .env")
    );
    assert_eq!(
        setting.verdict(ReadOnly, "bash ls"),
        denied("read-only mode denies running commands")
    );
    let expected = Verdict::Ask {
        reason: "changing src/a needs approval".into(),
        rules: vec![Rule::new("edit", "src/a")],
        advice: "pass --permission-mode auto-edit, or add allow = [\"edit(src/a)\"] \
                 to [permission] in config.toml"
            .into(),
    };
    assert_eq!(setting.verdict(Ask, "edit src/a"), expected);
}
