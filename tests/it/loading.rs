//! Real plugins for the interface, as they load, fail, unload and run away.
//!
//! Under `vireo -l` what a plugin prints reaches stdout, so that is the record of what ran.

use crate::support::home::{Finished, Home, assert_has};
use crate::support::mock::Mock;
use crate::support::pty::{ESC, Pty};

/// `body` starts on its second line.
fn module(id: &str, body: &str) -> String {
    format!("return {{ id = '{id}', tui = function(api, options, meta)\n{body}\nend }}")
}

/// Lists each `(ID, BODY)` as the file `ID.lua`.
fn home_with(plugins: &[(&str, &str)]) -> Home {
    let home = Home::new();
    let specs: Vec<_> = plugins.iter().map(|(id, _)| format!("./{id}.lua")).collect();
    home.config(&format!("plugins = {specs:?}"));
    plugins.iter().for_each(|(id, body)| home.user_file(&format!("{id}.lua"), module(id, body)));
    home
}

/// With the plugin `acme`, and a model that is never asked anything.
fn connected(body: &str) -> (Mock, Home) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), "plugins = ['./acme.lua']");
    home.user_file("acme.lua", module("acme", body));
    (mock, home)
}

/// A folder with a manifest, whose module gives no id.
fn package(home: &Home, name: &str, manifest: &str, body: &str) {
    let manifest = format!("name = '{name}'\ntui.entry = 'init.lua'\n{manifest}");
    home.user_file(&format!("{name}/vireo.toml"), manifest);
    let module = format!("return {{ tui = function(api, options, meta)\n{body}\nend }}");
    home.user_file(&format!("{name}/init.lua"), module);
}

/// In `code`, `plugin(ID)` is that row of the list.
fn script(home: &Home, flags: &[&str], code: &str) -> Finished {
    let finder = "local function plugin(id) \
        for _, it in ipairs(vireo.plugins.list()) do if it.id == id then return it end end end";
    home.write("script.lua", format!("{finder}\n{code}"));
    home.vireo(&[flags, &["-l", "script.lua"]].concat()).success()
}

/// What is printed, on one line.
fn heard(home: &Home, code: &str) -> String {
    words(&script(home, &[], code).stdout)
}

fn words(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn a_module_that_is_wrong_is_named_and_loading_goes_on() {
    let faults = [
        ("both", "return { id = 'b', tui = print, server = print }", "`tui` or `server`, not both"),
        ("neither", "return { id = 'n' }", "has no `tui` function"),
        ("nameless", "return { tui = print }", "needs an `id`"),
        ("spaced", "return { id = 'a b', tui = print }", "`id` must be one word"),
        ("twin", "return { id = 'early', tui = print }", "has the id `early` already"),
        ("usurper", "return { id = 'vireo.tips', tui = print }", "has the id `vireo.tips` already"),
        ("empty", "", "must return { id = ID, tui = FUNCTION }"),
        ("garbled", "\nreturn }", "garbled.lua:2: "),
    ];
    let mut plugins = vec![("early", "print(meta.id)")];
    plugins.extend(faults.map(|(name, ..)| (name, "")));
    plugins.push(("late", "print(meta.id)"));
    let home = home_with(&plugins);
    faults.iter().for_each(|(name, code, _)| home.user_file(&format!("{name}.lua"), code));
    // The second run goes by what the first has stored.
    for _ in 0..2 {
        let finished = script(&home, &[], "");
        assert_eq!(words(&finished.stdout), "early late");
        for (name, _, cause) in faults {
            let line = finished.stderr.lines().find(|it| it.contains(&format!("/{name}.lua")));
            assert_has(line.unwrap_or_default(), cause);
        }
    }
}

#[test]
fn a_start_that_fails_is_rolled_back_even_after_a_wait() {
    let body = "api.command.register({ id = 'a.b', title = 't', run = print })
        api.keymap.set('n', 'x', 'dd')
        api.defer_fn(function() print('timer') end, 30)
        api.lifecycle.on_dispose(function() print('cleaned') end)
        api.sleep(1)
        error('broke')";
    let home = home_with(&[("bad", body), ("good", "print('good')")]);
    let finished = script(
        &home,
        &[],
        "vireo.input('ab<Esc>x')
         vireo.sleep(60)
         print(vireo.buf.get_lines(0, 0, -1)[1], (pcall(vireo.command.trigger, 'a.b')))
         print(plugin('bad').enabled, plugin('bad').active)",
    );
    assert_eq!(words(&finished.stdout), "cleaned good a false true false");
    assert_has(&finished.stderr, "bad.lua:7: broke\nstack traceback:");
}

#[test]
fn only_what_is_listed_loads_each_with_its_own_globals_and_modules() {
    let home = Home::new();
    home.config("plugins = ['./plain', { spec = './pack', options = { a = 'mine' } }]");
    let body = "print(meta.id, require('word'), leak, vireo == api) leak = true";
    home.user_file("plain/init.lua", format!("\u{feff}{}\r\n", module("my.plain", body)));
    home.user_file("plain/word.lua", "return 'one'");
    let with_options = format!("{body} print(options.a, options.b)");
    package(&home, "pack", "tui.options = { a = 1, b = 2 }", &with_options);
    home.user_file("pack/lua/word/init.lua", "return 'two'");
    for folder in ["plugin", "plugins", "lua"] {
        home.user_file(&format!("{folder}/stray.lua"), module("stray", "print('stray')"));
    }
    assert_eq!(heard(&home, "print(leak)"), "my.plain one nil true pack two nil true mine 2 nil");
}

#[test]
fn plugins_start_in_order_init_lua_adds_more_and_pure_skips_them() {
    let mut home = home_with(&[("slow", "api.sleep(30) print('slow')"), ("next", "print('next')")]);
    assert_eq!(heard(&home, "print('script')"), "slow next script");

    home.config("");
    home.user_file("added.lua", module("added", "print(options.word)"));
    home.user_file(
        "init.lua",
        "vireo.plugins.add({ spec = './added.lua', options = { word = 'added' } })
         vireo.plugins.add('./next.lua')
         vireo.keymap.set('n', 'Q', 'x')",
    );
    assert_eq!(heard(&home, ""), "added next");
    assert!(home.vireo(&["keys", "--json"]).success().stdout.contains("init.lua:3"));

    home.config("plugins = ['./next.lua']");
    home.user_file("init.lua", "print('init') vireo.plugins.add('./added.lua')");
    assert_eq!(words(&script(&home, &["--pure"], "").stdout), "init");
    home.env.insert("VIREO_PURE".into(), "1".into());
    assert_eq!(heard(&home, ""), "init");
}

#[test]
fn a_lazy_plugin_starts_on_its_trigger_and_is_then_given_it() {
    let home = home_with(&[
        ("key", "print('key') api.keymap.set('n', 'gz', function(it) print(it.count) end)"),
        (
            "cmd",
            "print('cmd')
             api.command.register({ id = 'Say', title = 't', run = function(it) print(it.args) end })",
        ),
        ("event", "print('event') api.event.on('my.news', print)"),
    ]);
    home.config(
        "plugins = [
           { spec = './key.lua', keys = ['gz'] },
           { spec = './cmd.lua', commands = ['Say', 'Typo'] },
           { spec = './event.lua', events = ['my.news'] },
         ]",
    );
    let code = "print('before') vireo.input('<Esc>3gzgz') vireo.cmd('Say hi')
                vireo.event.emit('my.news', 'extra') vireo.sleep(10)";
    assert_eq!(heard(&home, code), "before key 3 0 cmd hi event extra");
    let typo = heard(&home, "print(select(2, pcall(vireo.cmd, 'Typo')))");
    assert_has(&typo, "the plugin that `Typo` loads has not registered");
}

#[test]
fn what_a_manifest_needs_starts_first_and_cannot_be_taken_away() {
    let home = Home::new();
    home.config(
        "plugins = ['./top', { spec = './base.lua', keys = ['gz'] }, './lost', './hen', './egg']",
    );
    home.user_file("base.lua", module("base", "api.sleep(10) print('base')"));
    for (name, need) in [("top", "base"), ("lost", "absent"), ("hen", "egg"), ("egg", "hen")] {
        package(&home, name, &format!("needs = ['{need}']"), "print(meta.id)");
    }
    let finished = script(&home, &[], "print(select(2, pcall(vireo.plugins.deactivate, 'base')))");
    assert_eq!(words(&finished.stdout), "base top vireo.plugins.deactivate: `top` needs `base`");
    assert_has(&finished.stderr, "it needs `absent`, which is not listed");
    assert_has(&finished.stderr, "it needs itself");
}

#[test]
fn layers_merge_and_a_switch_made_while_running_outlasts_them() {
    let says = "print(meta.id .. (options.by or ''))";
    let home = home_with(&[("a", says), ("b", says), ("c", says)]);
    home.config(
        "plugins = ['./a.lua', './b.lua', './c.lua']\nplugin_enabled = { a = false, b = false }",
    );
    home.write(".vireo/d.lua", module("d", says));
    home.write(
        ".vireo/config.toml",
        "plugins = [{ spec = '~/.config/vireo/c.lua', options = { by = '!' } }, './d.lua']
         plugin_enabled.b = true",
    );
    assert_eq!(heard(&home, ""), "c");
    home.vireo(&["trust"]).success();
    let switch = "assert(vireo.plugins.activate('a')) assert(vireo.plugins.deactivate('d'))";
    assert_eq!(heard(&home, switch), "b c! d a");
    assert_eq!(heard(&home, "print(plugin('d').enabled)"), "a b c! false");
    let listed = home.vireo(&["plugin", "list"]).success().stdout;
    let disabled: Vec<_> = listed.lines().filter(|it| it.ends_with("disabled")).collect();
    assert_eq!(words(&disabled.concat()).split(' ').next(), Some("d.lua"), "{listed}");
    assert_eq!(disabled.len(), 1);
}

#[test]
fn meta_says_whether_a_plugin_is_new_changed_or_the_same() {
    let body = "print(api.json.encode(meta))";
    let home = home_with(&[("acme", body)]);
    let load = || serde_json::from_str::<serde_json::Value>(&heard(&home, "")).unwrap();
    let (first, same) = (load(), load());
    home.user_file("acme.lua", module("acme", body) + "\n");
    let updated = load();
    let each = |field: &str| [&first, &same, &updated].map(|meta| meta[field].clone());
    assert_eq!(each("state"), ["first", "same", "updated"]);
    assert_eq!(each("load_count"), [1, 2, 3]);
    assert_eq!([&first["id"], &first["source"], &first["spec"]], ["acme", "file", "./acme.lua"]);
    assert_eq!(first["target"], home.path(".config/vireo/acme.lua").to_str().unwrap());
    for (field, changes) in [
        ("first_time", [false, false]),
        ("last_time", [true, true]),
        ("time_changed", [false, true]),
        ("modified", [false, true]),
        ("fingerprint", [false, true]),
    ] {
        let [first, same, updated] = each(field);
        assert_eq!([first != same, same != updated], changes, "{field}");
    }
}

#[test]
fn unloading_aborts_the_signal_and_then_awaits_each_cleanup_last_first() {
    let body = "local on = api.lifecycle.on_dispose
        on(function() print('first') end)
        on(function() error('broke') end)
        on(function() print('forgotten') end)()
        on(function() api.sleep(20) print('last', api.lifecycle.signal.aborted) end)
        print(api.lifecycle.signal.aborted)";
    let other = "api.lifecycle.on_dispose(function() print(meta.id) end)";
    let home = home_with(&[("one", other), ("acme", body), ("two", other)]);
    let finished = script(&home, &[], "vireo.plugins.deactivate('acme') print('gone')");
    assert_eq!(words(&finished.stdout), "false last true first gone two one");
    assert_has(&finished.stderr, "acme.lua:4: broke");
}

#[test]
fn cleanups_that_never_end_are_left_after_five_seconds() {
    let home = home_with(&[("acme", "api.lifecycle.on_dispose(function() api.sleep(1e9) end)")]);
    assert_has(&script(&home, &[], "").stderr, "plugin acme: its cleanups took over 5 seconds");
}

#[test]
fn nothing_of_a_plugin_outlasts_it() {
    let body =
        "api.command.register({ id = 'my.say', title = 't', run = function() print('over') end })
        api.keymap.set('n', 'x', function() print('mapped') end)
        api.event.on('my.news', print)
        api.slots.register('app', function() return 'in a slot' end)
        api.route.register('mine', function() return 'on a route' end)
        api.every(1, function() vireo.g.ticks = (vireo.g.ticks or 0) + 1 end)
        vireo.g.pid, vireo.g.api = api.system({ 'sleep', '600' }).pid, api";
    let under =
        "api.command.register({ id = 'my.say', title = 't', run = function() print('under') end })";
    let code = "local function try()
          vireo.input('<Esc>x') vireo.cmd('my.say') vireo.event.emit('my.news', 'news')
          vireo.g.ticks = nil
          vireo.sleep(20)
          vireo.route.navigate('mine')
          local screen = table.concat(vireo.test.screen())
          print(vireo.g.ticks ~= nil, screen:match('in a slot'), (screen:match('on a route')))
          vireo.route.navigate('home')
        end
        try()
        vireo.plugins.deactivate('acme')
        try()
        assert(vireo.wait(60000, function() return not os.execute('kill -0 ' .. vireo.g.pid) end))
        print(select(2, pcall(vireo.g.api.keymap.set, 'n', 'x', 'y')))";
    assert_eq!(
        heard(&home_with(&[("under", under), ("acme", body)]), code),
        "mapped over news true in a slot on a route under false nil nil \
         vireo.keymap.set: the plugin has been unloaded"
    );
}

#[test]
fn a_thousand_loads_leave_no_registration_and_no_memory() {
    let body = "local load = ('x'):rep(10000) .. require('word')
        local function use() return load end
        api.command.register({ id = 'my.use', title = 't', run = use })
        api.keymap.set({ 'n', 'x' }, 'gz', use)
        api.event.on('my.news', use)
        api.event.receive('news', use)
        api.every(1e6, use)
        api.slots.register('statusline', use)
        api.route.register('mine', use)
        api.lifecycle.on_dispose(use)";
    let home = home_with(&[("acme", body)]);
    home.user_file("word.lua", "return ('y'):rep(10000)");
    script(
        &home,
        &[],
        "local function after(loads)
           assert(vireo.plugins.activate('acme'))
           for _ = 2, loads do assert(vireo.plugins.reload('acme')) end
           local loaded = vireo.test.holdings()
           assert(vireo.plugins.deactivate('acme'))
           return loaded, vireo.test.holdings()
         end
         local loaded, held, bytes = after(20)
         local _, held_later, bytes_later = after(1000)
         assert(held < loaded and held_later == held, held_later - held)
         assert(bytes_later - bytes < 20000, bytes_later - bytes)",
    );
}

#[test]
fn a_plugin_is_mended_and_reloaded_without_a_restart() {
    let body = "api.keymap.set('n', 'gz', function() api.ui.toast((require('word'))) end)";
    let (_mock, home) = connected("error('broke')");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).wait_for("broke");
    home.user_file("acme.lua", module("acme", body));
    for word in ["robin", "finch"] {
        home.user_file("word.lua", format!("return '{word}'"));
        pty.say(":plugin reload acme");
        pty.send("gz").wait_for(word);
    }
    pty.say(":plugin reload acne").wait_for("did you mean `acme`?");
    pty.quit();
}

#[test]
fn a_plugin_that_runs_away_is_stopped_and_named_wherever_it_runs() {
    let spin =
        "function() while true do pcall(coroutine.wrap(function() while true do end end)) end end";
    let bodies = [
        ("start", format!("({spin})()")),
        ("key", format!("api.keymap.set('n', 'gz', {spin})")),
        ("timer", format!("api.every(1, {spin})")),
        ("event", format!("api.event.on('my.news', {spin})")),
        ("cleanup", format!("api.lifecycle.on_dispose({spin})")),
    ];
    let home = home_with(&bodies.each_ref().map(|(id, body)| (*id, body.as_str())));
    let code = "vireo.input('<Esc>gz')
        for _ = 1, 2 do vireo.event.emit('my.news') vireo.sleep(10) end
        print('alive')";
    let finished = script(&home, &[], code);
    assert_eq!(finished.stdout, "alive\n");
    for (id, _) in bodies {
        let report = format!("/{id}.lua:2: stopped after running for a second");
        assert_eq!(finished.stderr.matches(&report).count(), 1, "{id}: {}", finished.stderr);
    }
}

#[test]
fn a_plugin_that_holds_all_the_memory_is_unloaded() {
    let body = "local hoard, megabyte = {}, ('x'):rep(1 << 20)
        api.keymap.set('n', 'gz', function()
          for _ = 1, 20 do hoard[#hoard + 1] = megabyte:rep(4) end
        end)";
    let code = "for _ = 1, 7 do vireo.input('<Esc>gz') end
        vireo.sleep(1)
        print(plugin('acme').error, select(2, vireo.test.holdings()) < 1e7)";
    assert_eq!(heard(&home_with(&[("acme", body)]), code), "out of memory true");
}

#[test]
fn a_plugin_that_multiplies_its_tasks_is_unloaded() {
    let body = "local function twice() api.schedule(twice) api.schedule(twice) end twice()";
    let code = "vireo.wait(60000, function() return not plugin('acme').active end)
        vireo.sleep(1)
        print(plugin('acme').error)";
    assert_eq!(heard(&home_with(&[("acme", body)]), code), "too many tasks");
}

#[test]
fn a_slow_timer_does_not_run_between_each_two_keys() {
    let body = "api.keymap.set('n', 'gz', function()
          local runs = 0
          api.keymap.set('n', 'gy', function() print('it ran ' .. runs .. ' times') end)
          api.every(1, function() runs = runs + 1 os.execute('sleep 0.2') end)
          api.defer_fn(function() print('begun') end, 1)
        end)";
    let (_mock, home) = connected(body);
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).send("gz").wait_for("begun");
    let screen = pty.send(&"l".repeat(100)).send("gy").wait_for(" times");
    let runs = screen.split("it ran ").nth(1).unwrap().split(' ').next().unwrap();
    assert!(runs.parse::<u32>().unwrap() < 50, "{runs}");
}
