use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// A keymap with the commands `a.0` to `a.9`, and these layers.
fn keymap(layers: &[(Layer, &str)]) -> Keymap {
    let mut keymap = Keymap::default();
    (0..10)
        .for_each(|n| keymap.commands.register(Command::new(format!("a.{n}"), format!("Do {n}"))));
    for (layer, text) in layers {
        assert_eq!(keymap.load(*layer, layer.name(), text), []);
    }
    keymap
}

fn resolve(keymap: &Keymap, mode: MapMode, scopes: &[Scope], keys: &str) -> String {
    let keys = Key::sequence(keys).into_iter().map(|key| (key, true));
    match keymap.resolver(mode, scopes).resolve(keys) {
        Resolution::Run(found) => found.mapping.target.to_string(),
        Resolution::Wait { times_out: true, .. } => "wait a while".to_owned(),
        Resolution::Wait { .. } => "wait".to_owned(),
        Resolution::Unbound { .. } => "nothing".to_owned(),
    }
}

fn normal(keymap: &Keymap, keys: &str) -> String {
    resolve(keymap, MapMode::Normal, &[], keys)
}

#[test]
fn a_table_may_be_in_any_case_and_a_misspelt_scope_is_pointed_out() {
    let mut keymap = keymap(&[
        (Layer::Default, "global.normal.x = 'a.0'"),
        (Layer::User, "Global.NORMAL.x = 'a.1'\nmy_panel.normal.x = 'a.2'"),
    ]);
    assert_eq!(normal(&keymap, "x"), "a.1");
    let problems = keymap.load(Layer::Project, "mine", "\n[golbal.normal]\nx = 'a.3'");
    let problems: Vec<_> = problems.iter().map(ToString::to_string).collect();
    assert_eq!(problems, ["mine:2: vireo has no scope `golbal`; did you mean `global`?"]);
}

#[test]
fn an_overlay_wins_then_the_higher_layer_then_the_nearer_scope() {
    let keymap = keymap(&[
        (
            Layer::Default,
            "global.normal = { x = 'a.0', y = 'a.0', z = 'a.0' }\nview.normal = { x = 'a.1', y = 'a.1' }\ntop.normal.y = 'a.2'\neditor.normal.w = 'a.4'",
        ),
        (Layer::User, "global.normal.y = 'a.3'"),
    ]);
    let under = |top: &[Scope]| {
        let scopes = [top, &[Scope::view("view")]].concat();
        ["x", "y", "z", "w"].map(|key| resolve(&keymap, MapMode::Normal, &scopes, key))
    };
    assert_eq!(under(&[]), ["a.1", "a.3", "a.0", "a.4"]);
    assert_eq!(under(&[Scope::overlay("top")]), ["a.1", "a.2", "a.0", "a.4"]);
    assert_eq!(under(&[Scope::opaque("top")]), ["nothing", "a.2", "nothing", "a.4"]);
    assert_eq!(under(&[Scope::modal("top")]), ["nothing", "a.2", "nothing", "nothing"]);
}

#[test]
fn only_keys_that_mean_something_as_they_stand_time_out() {
    let keymap = keymap(&[
        (
            Layer::Default,
            "global.normal = { gg = 'a.0', zz = 'a.0', s = 'a.1', '<leader>a' = 'a.2' }",
        ),
        (
            Layer::User,
            "global.normal = { ss = 'a.3', z = 'a.4', ' ' = { keys = '<Nop>' } }\nglobal.insert.jk = 'a.5'",
        ),
    ]);
    let results = ["g", "s", "sx", "z", " ", " a"].map(|keys| normal(&keymap, keys));
    assert_eq!(results, ["wait", "wait a while", "a.1", "a.4", "wait", "a.2"]);
    assert_eq!(resolve(&keymap, MapMode::Insert, &[], "j"), "wait a while");
}

#[test]
fn false_masks_a_key_and_all_below_it_until_the_file_is_reloaded() {
    let mut keymap = keymap(&[
        (Layer::Default, "global.normal = { '<leader>da' = 'a.0', '<leader>db' = 'a.1' }"),
        (Layer::User, "global.normal = { '<leader>d' = false, '<leader>db' = 'a.2' }"),
    ]);
    assert_eq!([" da", " db"].map(|keys| normal(&keymap, keys)), ["nothing", "a.2"]);
    assert_eq!(keymap.load(Layer::User, "user", "[broken").len(), 1);
    assert_eq!(normal(&keymap, " db"), "a.2");
    assert_eq!(keymap.load(Layer::User, "user", ""), []);
    keymap.set_leaders(','.into(), '\\'.into());
    assert_eq!([",da", ",db", " "].map(|keys| normal(&keymap, keys)), ["a.0", "a.1", "nothing"]);
}

#[test]
fn a_mirror_reaches_normal_modes_keys_but_its_own_come_first() {
    let keymap = keymap(&[
        (
            Layer::Default,
            "global.insert = { '<C-g>' = { group = 'leader', mirror = '<leader>' }, '<C-g>y' = 'a.0' }",
        ),
        (Layer::User, "global.normal = { '<leader>y' = 'a.1', '<leader>sn' = 'a.2' }"),
    ]);
    let insert = keymap.resolver(MapMode::Insert, &[]);
    assert_eq!(insert.keys_for("a.2"), [Key::sequence("<C-g>sn")]);
    assert_eq!(insert.keys_for("a.1"), [[]; 0]);
    assert_eq!(resolve(&keymap, MapMode::Insert, &[], "<C-g>y"), "a.0");
}

#[test]
fn a_bad_entry_names_its_line_and_the_others_still_load() {
    let mut keymap = keymap(&[]);
    keymap.commands.register(Command::new("session.new", "New session"));
    let text = "[global.normal]\na = 'sesion.new'\n'<Ctrl-Escpe>' = 'a.0'\nb = true\nc = {}\n\
                'ctrl+q' = { cmd = 'a.1', description = 'Leave' }\n[global.insrt]\n[normal]\n";
    let problems: Vec<_> =
        keymap.load(Layer::User, "k.toml", text).iter().map(ToString::to_string).collect();
    assert_eq!(
        problems,
        [
            "k.toml:2: unknown command `sesion.new`; did you mean `session.new`?",
            "k.toml:3: `<Ctrl-Escpe>` is not a key; write keys like `x`, `<C-w>` or `ctrl+w`, and `<lt>` for `<`",
            "k.toml:4: a mapping is a command id, a table or `false`",
            "k.toml:5: a mapping needs exactly one of `cmd`, `keys` and `group`",
            "k.toml:7: unknown mode `insrt`; did you mean `insert`?",
            "k.toml:8: `normal` is a mode: write `[global.normal]`",
        ]
    );
    assert_eq!(
        serde_json::to_value(keymap.listing()).unwrap(),
        serde_json::json!([{
            "mode": "normal", "scope": "global", "key": "<C-q>", "cmd": "a.1", "description": "Leave", "layer": "user", "source": "k.toml:6",
        }])
    );
}

const KEYS: [char; 3] = ['a', 'b', 'c'];
const SCOPES: [&str; 5] = ["global", "editor", "one", "two", "three"];

fn any_mapping() -> impl Strategy<Value = Mapping> {
    let keys = prop::collection::vec(prop::sample::select(&KEYS[..]).prop_map(Key::from), 1..4);
    (0..4_usize, 0..5_usize, any::<bool>(), keys, 0..14, 0..8).prop_map(
        |(layer, scope, insert, keys, target, nowait)| Mapping {
            layer: Layer::ALL[layer],
            scope: SCOPES[scope].into(),
            mode: if insert { MapMode::Insert } else { MapMode::Normal },
            keys,
            target: match target {
                10 => Target::Unbind,
                11 => Target::keys("<Nop>", false),
                12 => Target::Group { name: "group".into(), mirror: None },
                13 => Target::Group { name: "mirror".into(), mirror: Some(vec!['a'.into()]) },
                n => Target::command(&format!("a.{n}")),
            },
            description: None,
            nowait: nowait == 0,
            origin: Origin { file: "random".into(), line: None },
        },
    )
}

fn any_scope() -> impl Strategy<Value = Scope> {
    let kinds = [Scope::view, Scope::view, Scope::overlay, Scope::opaque, Scope::modal];
    (0..5_usize, 2..5_usize).prop_map(move |(kind, name)| kinds[kind](SCOPES[name]))
}

/// Checks every key after `typed`, and goes on wherever more keys are promised.
fn check_continuations(root: &Resolver, typed: &[Key]) {
    let listed = root.after(typed).continuations();
    for key in KEYS.map(Key::from) {
        let keys = [typed, &[key]].concat();
        let (found, waits) = match root.clone().resolve(keys.iter().map(|key| (*key, true))) {
            Resolution::Run(found) => (Some(found), false),
            Resolution::Wait { fallback, .. } => (fallback, true),
            Resolution::Unbound { .. } => (None, false),
        };
        let runs = found.filter(|found| found.len == keys.len()).map(|found| &found.mapping.target);
        let entry = listed.iter().find(|it| it.key == key);
        assert_eq!(
            entry.map_or((None, false), |it| (it.target.as_ref(), it.is_prefix)),
            (runs, waits),
            "{keys:?}"
        );
        if waits {
            assert!(!root.after(&keys).continuations().is_empty(), "{keys:?} is a dead end");
            check_continuations(root, &keys);
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn what_is_listed_is_what_runs(
        mappings in prop::collection::vec(any_mapping(), 0..40),
        scopes in prop::collection::vec(any_scope(), 0..3),
    ) {
        let mut keymap = keymap(&[]);
        mappings.into_iter().for_each(|mapping| keymap.add(mapping));
        for mode in [MapMode::Normal, MapMode::Insert] {
            check_continuations(&keymap.resolver(mode, &scopes), &[]);
        }
    }
}

#[test]
fn keys_in_place_of_a_command_are_told_how_to_be_written() {
    let problems = keymap(&[]).load(Layer::User, "k.toml", "[prompt.insert]\njk = '<Esc>'");
    assert!(problems[0].message.ends_with(r#"write { keys = "<Esc>" }"#), "{problems:?}");
}
