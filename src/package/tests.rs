use std::fs;
use std::os::unix::fs::symlink;

use serde_json::json;

use super::listing::Listing;
use super::*;
use crate::config::{Config, Layers, Trust, write_private};

struct Scratch {
    root: tempfile::TempDir,
    paths: Paths,
}

impl Scratch {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir_all(root.path().join("project/.git")).unwrap();
        Self { paths: Paths::under(root.path()), root }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    fn write(&self, name: &str, text: &str) -> &Self {
        write_private(&self.path(name), text.as_bytes()).unwrap();
        self
    }

    fn project(&self) -> Project {
        Project::containing(&self.path("project"), &self.paths)
    }

    fn config(&self) -> Config {
        let mut problems = Vec::new();
        let layers = Layers::find(&self.paths, &self.path("project"), &mut problems);
        let config = Config::load(&layers, &mut problems);
        assert_eq!(problems, []);
        config
    }

    fn resolve(&self) -> Vec<Result<Resolved, Diagnostic>> {
        resolve(&self.config().plugins.specs, &self.paths)
    }

    /// The user's one plugin, a folder with this manifest and an `init.lua`.
    fn package(&self, manifest: &str) -> Result<Resolved, Diagnostic> {
        self.write("config/config.toml", "plugins = [{ spec = './p', options = { a.y = 3 } }]");
        self.write("config/p/init.lua", "").write("config/p/vireo.toml", manifest);
        self.resolve().remove(0)
    }
}

#[test]
fn a_spec_is_a_path_unless_it_is_plainly_a_repository() {
    let origin = |text| Spec::new(text, Path::new("/no/config"), Owner::User).map(|it| it.origin);
    for (text, url, version) in [
        ("acme/demo", "https://github.com/acme/demo", None),
        (" acme/demo@fix/x ", "https://github.com/acme/demo", Some("fix/x")),
        ("acme/demo@latest", "https://github.com/acme/demo", None),
        ("https://me@example.com/a/b.git@^1.2", "https://me@example.com/a/b.git", Some("^1.2")),
        ("ssh://git@example.com/a/b", "ssh://git@example.com/a/b", None),
        ("git@example.com:a/b.git@v1", "git@example.com:a/b.git", Some("v1")),
        ("file:///no/acme.git@1.2.3", "file:///no/acme.git", Some("1.2.3")),
        ("file:///no/me@work/acme.git", "file:///no/me@work/acme.git", None),
    ] {
        let version = version.map(str::to_owned);
        assert_eq!(origin(text), Ok(Origin::Git { url: url.into(), version }), "{text}");
    }
    for text in ["a.lua", "plugins/a.lua", "./a/b", "--upload-pack=x", "ext::sh -c x", "a/b; x"] {
        assert_eq!(origin(text), Ok(Origin::Path(Path::new("/no/config").join(text))));
    }
    for text in ["", "a/b@", "a/b@--all", "a/b@$(x)", "ftp://x/y", "ssh://-oProxy/x", "a\nb"] {
        assert!(origin(text).is_err(), "{text}");
    }
}

#[test]
fn a_table_gives_options_and_triggers() {
    let spec = |value| Spec::from_value(value, Path::new("/"), Owner::User);
    let lazy = spec(json!({ "spec": "a.lua", "options": [], "keys": "gs", "events": {} })).unwrap();
    assert_eq!(lazy.lazy.keys, ["gs"]);
    assert!(!lazy.lazy.is_empty() && lazy.options.is_empty());
    let error = spec(json!({ "spec": "a.lua", "option": {} })).unwrap_err();
    assert_eq!(error, "unknown key `option` in a plugin; did you mean `options`?");
}

#[test]
fn the_higher_layer_wins_by_name_and_by_real_path() {
    let scratch = Scratch::new();
    let manifest = "name = 'acme'\ntui.entry = 'init.lua'";
    for folder in ["config/acme", "project/.vireo/own"] {
        scratch.write(&format!("{folder}/vireo.toml"), manifest);
        scratch.write(&format!("{folder}/init.lua"), "");
    }
    scratch.write("config/one/init.lua", "").write("config/two.lua", "");
    symlink("one/init.lua", scratch.path("config/link.lua")).unwrap();
    let user = "plugins = ['acme', 'link.lua', 'two.lua', './one']\n\
        plugin_enabled = { a.b = false, c = false }";
    scratch.write("config/config.toml", user);
    scratch.write("project/.vireo/config.toml", "plugins = ['./own']\nplugin_enabled.'a.b' = true");
    scratch.project().grant().unwrap();
    let mut specs = scratch.config().plugins.specs;
    let texts = |specs: &[Spec]| -> Vec<_> {
        resolve(specs, &scratch.paths).into_iter().map(|it| it.unwrap().spec.text).collect()
    };
    assert_eq!(texts(&specs), ["two.lua", "./one", "./own"]);
    specs.rotate_left(1);
    assert_eq!(texts(&specs), ["two.lua", "./one", "./own"], "wherever it stands in the list");
    let enabled = scratch.config().plugins.enabled;
    assert_eq!(enabled, [("a.b".into(), true), ("c".into(), false)].into());
}

#[test]
fn many_specs_keep_their_order_and_a_bad_one_costs_only_itself() {
    let scratch = Scratch::new();
    let names: Vec<_> = (0..40).map(|number| format!("{number}.lua")).collect();
    for name in names.iter().filter(|name| *name != "17.lua") {
        scratch.write(&format!("config/{name}"), "");
    }
    let mut found =
        scratch.write("config/config.toml", &format!("\nplugins = {names:?}")).resolve();
    let missing = found.remove(17).unwrap_err();
    assert_eq!(missing.line, Some(2));
    assert!(missing.message.starts_with("plugin 17.lua: cannot read"), "{missing}");
    let found = found.into_iter().map(|it| it.unwrap().spec.text);
    assert!(found.eq(names.into_iter().filter(|name| name != "17.lua")));
}

#[test]
fn a_manifest_gives_entries_and_defaults() {
    let scratch = Scratch::new();
    let manifest = "\u{feff}name = 'acme'\r\nversion = '1.0.0'\r\nvireo = '>=99'\r\nneeds = ['b']\r\n\
        thems = []\r\n[tui]\r\nentry = './init.lua'\r\noptions = { a = { x = 1, y = 2 }, b = true }\r\n";
    let found = scratch.package(manifest).unwrap();
    let tui = found.tui.as_ref().unwrap();
    assert_eq!(json!(tui.options), json!({ "a": { "x": 1, "y": 3 }, "b": true }));
    assert_eq!((found.label(), &found.server, &found.needs), ("acme", &None, &vec!["b".into()]));
    assert!(found.warnings[0].message.ends_with("did you mean `themes`?"));

    assert_eq!(scratch.resolve().remove(0).unwrap().fingerprint, found.fingerprint);
    scratch.write("config/p/init.lua", "-- changed");
    assert_ne!(scratch.resolve().remove(0).unwrap().fingerprint, found.fingerprint);
}

#[test]
fn a_manifest_that_is_wrong_names_its_fault() {
    let scratch = Scratch::new();
    scratch.write("config/outside.lua", "").write("config/p/init.lua", "");
    symlink("..", scratch.path("config/p/up")).unwrap();
    for (rest, fault) in [
        ("tui.entry = '../outside.lua'", "vireo.toml:2: `../outside.lua` is outside the package"),
        ("tui.entry = 'up/outside.lua'", "vireo.toml:2: `up/outside.lua` is outside the package"),
        ("themes = ['/etc/x.toml']", "vireo.toml:2: `/etc/x.toml` must be relative"),
        ("server.entry = 'no.lua'", "vireo.toml:2: `no.lua` is not a file of the package"),
        ("[tui]", "vireo.toml:2: [tui] needs `entry`"),
        ("vireo = 'new'", "vireo.toml:2: `new` is not a range of versions"),
        ("", "vireo.toml: skipped: it has no [tui], [server] or themes"),
    ] {
        let problem = scratch.package(&format!("name = 'acme'\n{rest}")).unwrap_err();
        assert!(problem.message.starts_with(&format!("plugin ./p: {fault}")), "{problem}");
        assert_eq!(problem.level == crate::protocol::Level::Warning, rest.is_empty());
    }
    let problem = scratch.package("name = '../x'").unwrap_err();
    assert!(problem.message.contains("is not a name"), "{problem}");
}

#[test]
fn a_projects_plugin_is_read_only_as_it_was_trusted() {
    let scratch = Scratch::new();
    scratch.write("project/.vireo/config.toml", "plugins = ['../p.lua']");
    scratch.write("project/p.lua", "trusted").write("project/other.lua", "");
    scratch.project().grant().unwrap();
    let found = scratch.resolve().remove(0).unwrap();
    assert_eq!(found.read(&found.root.join("other.lua")).unwrap(), None);
    let unlisted = Spec::new("../other.lua", &found.spec.folder, Owner::Project).unwrap();
    let refused = resolve(&[unlisted], &scratch.paths).remove(0).unwrap_err();
    assert!(refused.message.contains("trust does not cover it"), "{refused}");

    scratch.write("project/p.lua", "changed");
    assert_eq!(found.read(&found.root.join("p.lua")).unwrap().unwrap(), "trusted");
    let again = resolve(&[found.spec], &scratch.paths).remove(0).unwrap_err();
    assert!(again.message.contains("vireo trust"), "{again}");
}

#[test]
fn themes_go_beside_the_config_and_over_nothing_but_their_own_copies() {
    let scratch = Scratch::new();
    let manifest = "name = 'acme'\nthemes = ['new.toml', 'edited.toml', 'mine.toml', 'dusk.toml']";
    let release = |text| {
        for name in ["new", "edited", "mine", "dusk"] {
            scratch.write(&format!("project/.vireo/p/{name}.toml"), text);
        }
        scratch.project().grant().unwrap();
        let themes = scratch.resolve().remove(0).unwrap().install_themes(&scratch.paths);
        assert!(matches!(scratch.project().trust(), Ok(Trust::Trusted(_))));
        (themes.installed.join(" "), themes.problems.len())
    };
    scratch.write("project/.vireo/config.toml", "plugins = './p'");
    scratch.write("project/.vireo/p/vireo.toml", manifest).write("config/themes/mine.toml", "");
    assert_eq!(release("# one\n"), ("new edited".into(), 2));
    assert_eq!(release("# one\n"), (String::new(), 2));

    let read = |name| fs::read_to_string(scratch.path("project/.vireo/themes").join(name)).unwrap();
    let edited = read("edited.toml") + "# my change\n";
    scratch.write("project/.vireo/themes/edited.toml", &edited);
    assert_eq!(release("# two\n"), ("new".into(), 3));
    assert!(read("new.toml").ends_with("# two\n"));
    assert_eq!(read("edited.toml"), edited);
}

#[test]
fn adding_and_removing_keep_the_layout() {
    for (before, added) in [
        ("plugins = [\"a\"] # c\n", "plugins = [\"a\", \"n\"] # c\n"),
        ("plugins = [ \"a\" ]\n", "plugins = [ \"a\", \"n\" ]\n"),
        ("plugins = []\n", "plugins = [\"n\"]\n"),
        (
            "plugins = [\n    # first\n    \"a\", # mine\n    # \"off\",\n]\n[x]\n",
            "plugins = [\n    # first\n    \"a\", # mine\n    # \"off\",\n    \"n\",\n]\n[x]\n",
        ),
        ("plugins = [\n  \"a\" # mine\n]\n", "plugins = [\n  \"a\", # mine\n  \"n\"\n]\n"),
        ("[[plugins]]\nspec = \"a\"\n", "[[plugins]]\nspec = \"a\"\n\n[[plugins]]\nspec = \"n\"\n"),
    ] {
        let mut listing = Listing(before.parse().unwrap());
        listing.add("n", &Map::new()).unwrap();
        assert_eq!(listing.0.to_string(), added);
        let mut listing = Listing(added.parse().unwrap());
        listing.remove(listing.specs().len() - 1).unwrap();
        assert_eq!(
            listing.0.to_string().replace("\"a\" ]", "\"a\"]"),
            before.replace("\"a\" ]", "\"a\"]")
        );
    }
    for (before, added) in [
        ("# mine", "# mine\nplugins = [\n  \"n\",\n]\n"),
        ("a = 1\n\n# x\n[x]\n", "a = 1\nplugins = [\n  \"n\",\n]\n\n# x\n[x]\n"),
        ("plugins = 'a' # c\n", "plugins = ['a', \"n\"] # c\n"),
    ] {
        let mut listing = Listing(before.parse().unwrap());
        listing.add("n", &Map::new()).unwrap();
        assert_eq!(listing.0.to_string(), added);
    }
    let three = "plugins = [\n  'a', # one\n  # about\n  'b', # two\n  'c', # three\n]\n";
    let mut listing = Listing(three.parse().unwrap());
    listing.remove(1).unwrap();
    assert_eq!(listing.0.to_string(), three.replace("  'b', # two\n", ""));
}

#[test]
fn every_file_of_annotations_is_embedded() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("lua/types");
    for file in fs::read_dir(folder).unwrap() {
        let name = file.unwrap().file_name();
        assert!(scaffold::TYPES.iter().any(|(it, _)| name == *it), "add {name:?} to TYPES");
    }
}
