//! `vireo plugin`, against real git repositories.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::support::home::{BINARY, Finished, Home};
use crate::support::pty::Pty;

const PROJECT_CONFIG: &str = ".vireo/config.toml";

struct Repository {
    folder: PathBuf,
    url: String,
}

impl Repository {
    /// A package of that name, with version 1.0.0 tagged.
    fn new(home: &Home, name: &str) -> Self {
        let folder = home.path(&format!("remotes/{name}"));
        fs::create_dir_all(&folder).unwrap();
        let repository = Self { url: format!("file://{}", folder.display()), folder };
        repository.git(&["init", "--initial-branch=trunk"]);
        repository.write("init.lua", "io.open(os.getenv('HOME') .. '/ran', 'w')\n");
        repository.release("1.0.0", "");
        repository
    }

    fn git(&self, arguments: &[&str]) -> String {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", "/usr/bin:/bin").current_dir(&self.folder);
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments);
        Finished::from(git.output().unwrap()).success().stdout.trim().to_owned()
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.folder.join(name), text).unwrap();
    }

    /// `more` follows the name and version in the manifest.
    fn release(&self, version: &str, more: &str) -> String {
        let name = self.folder.file_name().unwrap().display();
        let manifest = format!("name = '{name}'\nversion = '{version}'\ntui.entry = 'init.lua'\n");
        self.write("vireo.toml", &(manifest + more));
        self.commit(&format!("Release {version}"));
        self.git(&["tag", &format!("v{version}")]);
        self.git(&["rev-parse", "HEAD"])
    }

    fn commit(&self, subject: &str) {
        self.git(&["add", "--all"]);
        self.git(&["commit", "--message", subject]);
    }

    fn at(&self, version: &str) -> String {
        format!("{}@{version}", self.url)
    }
}

fn plugin(home: &Home, arguments: &[&str]) -> Finished {
    home.vireo(&[&["plugin"], arguments].concat())
}

fn listed(home: &Home) -> Vec<Value> {
    serde_json::from_str(&plugin(home, &["list", "--json"]).success().stdout).unwrap()
}

/// Each as `NAME VERSION SCOPE`.
fn versions(home: &Home) -> Vec<String> {
    let row = |it: &Value| {
        ["name", "version", "scope"].map(|key| it[key].as_str().unwrap_or("-")).join(" ")
    };
    listed(home).iter().map(row).collect()
}

#[test]
fn install_lists_a_package_with_its_defaults_and_remove_undoes_that() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    let revision = acme.release("1.1.0", "tui.options = { compact = true }");
    let before = "# mine\r\nplugins = [\r\n    # none yet\r\n]\r\n\r\n[options] # quick\r\ntimeoutlen = 1\r\n";
    home.write(PROJECT_CONFIG, before);
    home.vireo(&["trust"]).success();
    fs::create_dir(home.project.join("deep")).unwrap();
    let mut install = home.command(&["plug", "install", &acme.url]);
    let said = Finished::from(install.current_dir(home.project.join("deep")).output().unwrap());
    assert!(said.success().stdout.starts_with("Installed acme 1.1.0 ("));

    let entry = format!("    {{ spec = \"{}\", options = {{ compact = true }} }},\r\n]", acme.url);
    assert_eq!(home.read(PROJECT_CONFIG), before.replacen(']', &entry, 1));
    assert!(home.read(".vireo/vireo.lock").contains(&revision));
    assert_eq!(versions(&home), ["acme 1.1.0 project"], "it is still trusted");
    assert!(!home.path("ran").exists());

    plugin(&home, &["remove", "acmee"]).failure("did you mean `acme`?");
    plugin(&home, &["remove", "acme"]).success();
    assert_eq!(home.read(PROJECT_CONFIG), before);
    assert!(!home.read(".vireo/vireo.lock").contains(&revision));
    assert!(!plugin(&home, &["list"]).success().stderr.contains("trust"));
}

#[test]
fn a_second_install_does_nothing_unless_forced_which_keeps_options() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    acme.release("2.0.0", "tui.options = { label = 'default' }");
    let before =
        format!("[[plugins]]\nspec = '{}' # old\noptions.label = 'mine'\n", acme.at("1.0.0"));
    home.write(PROJECT_CONFIG, &before);
    home.vireo(&["trust"]).success();
    let again = plugin(&home, &["install", &acme.at("2.0.0")]).success();
    assert!(again.stdout.contains("already in"), "{again:?}");
    assert_eq!(
        (home.read(PROJECT_CONFIG), versions(&home)),
        (before.clone(), vec!["acme 1.0.0 project".into()])
    );

    // The same package from elsewhere is known by its name.
    let fork = home.path("fork.git").display().to_string();
    acme.git(&["clone", "--bare", ".", &fork]);
    let fork = format!("file://{fork}");
    assert!(plugin(&home, &["install", &fork]).success().stdout.contains("already in"));
    plugin(&home, &["install", "--force", &fork]).success();
    let after = before.replace(&format!("'{}'", acme.at("1.0.0")), &format!("\"{fork}\""));
    assert_eq!(
        (home.read(PROJECT_CONFIG), versions(&home)),
        (after, vec!["acme 2.0.0 project".into()])
    );
    assert!(!home.read(".vireo/vireo.lock").contains(&acme.url));
}

#[test]
fn a_projects_package_takes_the_place_of_the_users() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    acme.release("2.0.0", "");
    plugin(&home, &["install", "-g", &acme.url]).success();
    plugin(&home, &["install", &acme.at("v1.0.0")]).success();
    assert_eq!(versions(&home), ["acme 1.0.0 project"]);
    plugin(&home, &["remove", "acme"]).success();
    assert_eq!(versions(&home), ["acme 2.0.0 global"]);
}

#[test]
fn update_shows_the_log_and_moves_all_but_what_is_pinned() {
    let home = Home::new();
    let all = ["latest", "branch", "range", "tag", "commit"].map(|it| Repository::new(&home, it));
    let commit = all[4].git(&["rev-parse", "--short=10", "HEAD"]);
    for (repository, version) in all.iter().zip(["latest", "trunk", "^1", "1.0.0", &commit]) {
        plugin(&home, &["install", "-g", &repository.at(version)]).success();
        repository.release("1.1.0", "");
        repository.release("2.0.0", "");
    }
    all[3].git(&["tag", "--force", "v1.0.0"]);
    let numbers = || {
        listed(&home)
            .iter()
            .map(|it| it["version"].as_str().unwrap().to_owned())
            .collect::<Vec<_>>()
    };
    let shown = plugin(&home, &["update", "--dry-run"]).success().stdout;
    assert!(shown.contains("Release 1.1.0") && shown.contains("tag is pinned"), "{shown}");
    assert_eq!(numbers(), ["1.0.0"; 5]);

    for (answer, version) in [("n", "1.0.0"), ("y", "2.0.0")] {
        let mut terminal = Pty::spawn(&home, BINARY, &["plugin", "update", "branch"]);
        assert!(terminal.wait_for("Update? [y/N]").contains("Release 2.0.0"));
        assert_eq!(terminal.send(&format!("{answer}\r")).wait_exit(), 0);
        assert_eq!(numbers()[..2], ["1.0.0", version]);
    }
    let said = plugin(&home, &["update"]).success().stdout;
    assert!(said.find("Release 2.0.0").unwrap() < said.find("Updated").unwrap());
    assert_eq!(numbers(), ["2.0.0", "2.0.0", "1.1.0", "1.0.0", "1.0.0"]);

    all[0].release("3.0.0", "vireo = '>=99'");
    plugin(&home, &["update"]).failure("it needs vireo >=99");
    assert_eq!(numbers()[0], "2.0.0", "it stays at the last that can load");
}

#[test]
fn the_lockfile_gives_another_machine_the_same_commit_and_nothing_else_needs_git() {
    let (first, mut second) = (Home::new(), Home::new());
    let acme = Repository::new(&first, "acme");
    plugin(&first, &["install", &acme.url]).success();
    acme.release("2.0.0", "");
    for file in [PROJECT_CONFIG, ".vireo/vireo.lock"] {
        second.write(file, first.read(file));
    }
    plugin(&second, &["install"]).success();
    assert!(!second.path(".local/share/vireo/packages").exists(), "it is not trusted yet");
    second.vireo(&["trust"]).success();
    let warned = plugin(&second, &["list"]).success().stderr;
    assert!(
        warned.contains("config.toml:2: ") && warned.contains("run `vireo plugin install`"),
        "{warned}"
    );
    plugin(&second, &["install"]).success();

    second.env.insert("PATH".into(), "/no/git".into());
    assert_eq!(versions(&second), ["acme 1.0.0 project"]);
    plugin(&second, &["install", &acme.url]).success();
    plugin(&second, &["update"]).failure("cannot run git");
}

#[test]
fn installing_keeps_trust_but_never_gives_it() {
    let home = Home::new();
    home.write("tools/mine.lua", "return {}");
    plugin(&home, &["install", "tools/mine.lua"]).success();
    assert_eq!(home.read(PROJECT_CONFIG), "plugins = [\n  \"../tools/mine.lua\",\n]\n");
    assert_eq!(listed(&home).len(), 1);

    home.write("tools/mine.lua", "return { changed = true }");
    let acme = Repository::new(&home, "acme");
    assert!(plugin(&home, &["install", &acme.url]).success().stdout.contains("`vireo trust`"));
    assert_eq!(listed(&home).len(), 0);
    home.vireo(&["trust"]).success();
    plugin(&home, &["remove", "tools/mine.lua"]).success();
    assert_eq!(versions(&home), ["acme 1.0.0 project"]);
}

#[test]
fn what_cannot_load_is_refused_and_changes_nothing() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    acme.release("2.0.0", "vireo = '>=99'");
    symlink(home.path(".config/vireo/config.toml"), acme.folder.join("out.lua")).unwrap();
    acme.release("3.0.0", "server.entry = 'out.lua'");
    acme.write("vireo.toml", "name = 'acme'");
    acme.commit("Empty it");
    for (spec, cause) in [
        (acme.at("2.0.0"), "it needs vireo >=99"),
        (acme.at("3.0.0"), "`out.lua` is outside the package"),
        (acme.url.clone(), "it has no [tui], [server] or themes"),
        (acme.at("1.0.1"), "has no tag, branch or commit `1.0.1`"),
        (format!("{}-gone", acme.url), "cannot fetch"),
        (acme.at("--all"), "is not a tag, branch"),
        (format!("{}; touch ran", acme.url), "cannot fetch"),
        ("--upload-pack=touch ran".into(), "cannot read"),
        ("ext::sh -c touch% ran".into(), "cannot read"),
    ] {
        plugin(&home, &["install", "--", &spec]).failure(cause);
    }
    assert_eq!(fs::read_dir(&home.project).unwrap().count(), 1, "only .git is there");

    home.write(PROJECT_CONFIG, "plugins = [");
    plugin(&home, &["install", &acme.at("1.0.0")]).failure("cannot edit");
    assert_eq!(home.read(PROJECT_CONFIG), "plugins = [");
}

#[test]
fn files_arrive_as_committed_and_no_hook_or_filter_runs() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    let script = format!("#!/bin/sh\ntouch '{}'\ncat\n", home.path("ran").display());
    for hook in ["post-checkout", "reference-transaction"] {
        acme.write(hook, &script);
        fs::set_permissions(acme.folder.join(hook), fs::Permissions::from_mode(0o755)).unwrap();
    }
    acme.write(".gitattributes", "* filter=x export-ignore\n");
    fs::remove_file(acme.folder.join("vireo.toml")).unwrap();
    acme.commit("Add scripts");
    let settings = format!(
        "[core]\nhooksPath = {0}\n[filter \"x\"]\nsmudge = {0}/post-checkout\n",
        acme.folder.display()
    );
    fs::write(home.path(".gitconfig"), settings).unwrap();
    plugin(&home, &["install", &acme.url]).success();
    assert!(!home.path("ran").exists());
    assert_eq!(versions(&home), ["acme - project"], "with no manifest, it is named after its URL");
    let hook = Path::new(listed(&home)[0]["path"].as_str().unwrap()).join("post-checkout");
    assert_eq!(fs::read_to_string(&hook).unwrap(), script);
    assert_ne!(fs::metadata(hook).unwrap().permissions().mode() & 0o100, 0);
}

#[test]
fn a_package_starts_with_its_themes_which_come_only_when_it_is_new_or_changed() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    acme.write(
        "init.lua",
        "return { tui = function(api, _, meta)
           local theme = io.open(os.getenv('HOME') .. '/.config/vireo/themes/mist.toml')
           print(meta.id, meta.source, meta.state, meta.requested, meta.version, theme ~= nil)
         end }",
    );
    acme.write("mist.toml", "inherits = 'dusk'");
    acme.release("1.1.0", "themes = ['mist.toml']");
    let run = |code: &str| {
        home.write("script.lua", code);
        home.vireo(&["-l", "script.lua"]).success().stdout.replace('\t', " ")
    };
    let install = format!(
        "local it = assert(vireo.plugins.install('{}', {{ global = true }}))
         print('installed')
         assert(vireo.plugins.add(it.spec))",
        acme.at("^1")
    );
    assert_eq!(run(&install), "installed\nacme git first ^1 1.1.0 true\n");
    fs::remove_file(home.path(".config/vireo/themes/mist.toml")).unwrap();
    assert_eq!(run(""), "acme git same ^1 1.1.0 false\n");
    acme.release("1.2.0", "themes = ['mist.toml']");
    plugin(&home, &["update", "--yes"]).success();
    assert_eq!(run(""), "acme git updated ^1 1.2.0 true\n");

    let only = Repository::new(&home, "only");
    only.write("vireo.toml", "name = 'only'\nthemes = ['fog.toml']");
    only.write("fog.toml", "inherits = 'dusk'");
    only.commit("Keep only a theme");
    plugin(&home, &["install", "-g", &only.url]).success();
    assert!(run("print(table.remove(vireo.plugins.list()).active)").ends_with("\ntrue\n"));
    assert!(home.path(".config/vireo/themes/fog.toml").exists());
}

#[test]
fn what_lua_installs_in_a_project_loads_only_if_that_is_trusted() {
    let home = Home::new();
    let acme = Repository::new(&home, "acme");
    acme.write("init.lua", "return { tui = function() print('started') end }");
    acme.commit("Start");
    home.write(PROJECT_CONFIG, "theme = 'dusk'");
    let install = format!("local it = vireo.plugins.install('{}')", acme.url);
    home.write("script.lua", install + " assert(vireo.plugins.add(it.spec))");
    assert_eq!(home.vireo(&["-l", "script.lua"]).failure("trust").stdout, "");
    plugin(&home, &["remove", "acme"]).success();
    home.vireo(&["trust"]).success();
    assert_eq!(home.vireo(&["-l", "script.lua"]).success().stdout, "started\n");
}

#[test]
fn installs_at_the_same_moment_all_count() {
    let home = Home::new();
    let all: Vec<_> = (0..6).map(|number| Repository::new(&home, &format!("p{number}"))).collect();
    let start = |it: &Repository| home.command(&["plugin", "install", &it.url]).spawn().unwrap();
    for child in all.iter().chain(&all[..2]).map(start).collect::<Vec<_>>() {
        Finished::from(child.wait_with_output().unwrap()).success();
    }
    assert_eq!(listed(&home).len(), 6);
    assert_eq!(home.read(PROJECT_CONFIG).matches("file://").count(), 6);
}

#[test]
fn new_makes_a_package_that_installs_and_knows_the_api() {
    let home = Home::new();
    plugin(&home, &["new", "hello"]).success();
    let luarc: Value = serde_json::from_str(&home.read("hello/.luarc.json")).unwrap();
    let types = Path::new(luarc["workspace.library"][0].as_str().unwrap());
    assert!(fs::read_to_string(types.join("vireo.lua")).unwrap().starts_with("---@meta"));
    plugin(&home, &["install", "-g", "./hello"]).success();
    assert_eq!(versions(&home), ["hello 0.1.0 global"]);

    home.write("hello/init.lua", "mine");
    plugin(&home, &["new", "hello"]).failure("is there already");
    assert_eq!(home.read("hello/init.lua"), "mine");
    plugin(&home, &["new", "a \"b\""]).failure("is not a name");
}
