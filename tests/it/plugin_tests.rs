//! `vireo plugin test`, and through it a package's two halves.

use std::fs;

use crate::support::home::{Finished, Home};

const MANIFEST: &str = "name = 'acme'\ntui.entry = 'init.lua'\nserver.entry = 'server.lua'";

/// The package `acme`, from the bodies of its two functions.
fn package(tui: &str, server: &str) -> Home {
    let home = Home::new();
    home.write("vireo.toml", MANIFEST);
    home.write("init.lua", format!("return {{ tui = function(api)\n{tui}\nend }}"));
    home.write("server.lua", format!("return {{ server = function(api)\n{server}\nend }}"));
    home
}

fn test(home: &Home, code: &str) -> Finished {
    home.write("tests/it.lua", format!("local t = vireo.test\n{code}"));
    home.vireo(&["plugin", "test"])
}

#[track_caller]
fn assert_fails(finished: &Finished, causes: &[&str]) {
    let has_all = causes.iter().all(|cause| finished.stdout.contains(cause));
    assert!(finished.code == Some(1) && has_all, "no {causes:?} in {finished:#?}");
}

#[test]
fn the_examples_and_a_new_package_pass_their_tests() {
    let home = Home::new();
    home.vireo(&["plugin", "new", "hello"]).success();
    let examples = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/examples/plugins")).unwrap();
    let examples = examples.map(|entry| entry.unwrap().path().display().to_string());
    for plugin in examples.chain(["hello".into(), "hello/tests/hello.lua".into()]) {
        assert!(home.vireo(&["plugin", "test", &plugin]).success().stdout.starts_with("ok "));
    }
}

#[test]
fn a_test_scripts_the_model_and_has_nothing_of_the_users() {
    let home = package("", "");
    home.user_file("init.lua", "vireo.g.mine = true");
    home.write("tests/support/init.lua", "error('this is no test')");
    home.write("tests/support/words.lua", "return 'one\\ntwo'");
    let passed = test(
        &home,
        "assert(not vireo.g.mine and not os.getenv('MOCK_KEY') and not vireo.fs.stat('vireo.toml'))
         t.reply({ text = 'Looking.', tool = 'glob', args = { pattern = '*' } })
         t.reply({ error = 'no more' })
         t.send(require('support.words'))
         t.expect('no more')
         local messages = t.requests()[2].messages
         t.equal({ messages[1], messages[2].text, messages[3].role }, { { role = 'user', text = 'one\\ntwo' }, 'Looking.', 'tool' })
         t.send('again')
         t.expect('no reply is left')
         local annotated = { vireo = { test = {} } }
         assert(loadfile('ROOT/lua/types/testing.lua', 't', annotated))()
         for name in pairs(annotated.vireo.test) do assert(t[name], name) end"
            .replace("ROOT", env!("CARGO_MANIFEST_DIR"))
            .as_str(),
    );
    assert!(passed.success().stdout.ends_with("1 passed, 0 failed.\n"));
    assert!(home.sessions().is_empty());
}

#[test]
fn a_failure_says_where_and_why() {
    let home = package("", "");
    home.vireo(&["plugin", "test"]).failure("has no tests/*.lua");
    home.vireo(&["plugin", "test", ".git"]).failure("is not a plugin's folder");
    home.write("tests/other.lua", "");
    let failed = test(&home, "vireo.input('typed')\nt.expect('absent', { timeout = 1 })");
    assert_fails(&failed, &["it.lua:3: waited for \"absent\"", "❯ typed", "1 passed, 1 failed."]);
    assert_fails(
        &test(&home, "t.reply({ text = 'a', tools = 'x' })"),
        &["it.lua:2: a reply takes no"],
    );
    home.write("tests/it.lua", "while true do end");
    assert_fails(
        &home.vireo(&["plugin", "test", "tests/it.lua", "--timeout", "1"]),
        &["stopped after 1 s"],
    );
    assert_fails(
        &test(&package("", "error('broke')"), ""),
        &["server.lua:2: broke", "did not start"],
    );

    home.write("vireo.toml", format!("needs = ['base']\n{MANIFEST}"));
    assert_fails(&test(&home, ""), &["it needs `base`"]);
    home.write("base.lua", "return { id = 'base', tui = function() end }");
    home.vireo(&["plugin", "test", "--with", "base.lua"]).success();
    home.write("vireo.toml", "name = 'acme'");
    assert_fails(&test(&home, ""), &["it has no [tui]", "a plugin was skipped"]);
}

#[test]
fn messages_go_both_ways_between_a_packages_halves_and_nowhere_else() {
    let home = package(
        "vireo.g.send = api.event.send
         api.event.receive('news', function(data) api.ui.toast('heard ' .. data[1]) end)",
        "api.event.receive('add', function(it) api.sleep(1) return { sum = it.a + it.b } end)
         api.event.receive('huge', function() return ('x'):rep(2 ^ 20) end)
         api.hook.on('turn.end', function(turn) api.event.send('news', { turn.text }) end)",
    );
    test(
        &home,
        "local send = vireo.g.send
         local function fails(cause, answer, why) assert(answer == nil and why:find(cause, 1, true), why) end
         t.equal(send('add', { a = 1, b = 2 }), { sum = 3 })
         fails('server.lua:2: attempt to perform arithmetic', send('add', { a = 1 }))
         fails('1 MiB', send('huge'))
         fails('the server half of acme does not receive `other`', send('other'))
         fails('server.lua does not receive `add`', vireo.event.send('add'))
         vireo.event.receive('news', function() vireo.g.overheard = true end)
         t.reply('all is well')
         t.send('go')
         t.expect('heard all is well')
         assert(not vireo.g.overheard)",
    )
    .success();
}

#[test]
fn adding_switching_and_reloading_reach_the_server_half() {
    let home = package("", "");
    home.write("vireo.toml", "name = 'acme'\ntui.entry = 'init.lua'");
    test(
        &home,
        r#"local function write(body)
             vireo.fs.write('late.lua', "return { id = 'late', server = function(api, options)\n" .. body .. "\nend }")
           end
           local function says(text)
             return "api.hook.on('prompt', function(it) it:append(" .. text .. ") end)"
           end
           local function heard()
             t.reply('ok')
             t.send('go')
             return table.remove(table.remove(t.requests()).messages).text
           end
           local function late() return table.remove(vireo.plugins.list()) end
           t.equal(vireo.client.request('plugin.list'), {})
           write(says('options.word'))
           assert(vireo.plugins.add({ spec = './late.lua', options = { word = 'first' } }))
           t.equal({ heard(), late().active }, { 'first', true })

           write(says("'lost'") .. " error('broke')")
           local ok, why = vireo.plugins.reload('late')
           assert(not ok and why:find('late.lua:2: broke'), why)
           t.equal({ heard(), late().active, late().error }, { 'go', false, why })

           write("api.sleep(50) " .. says("'second'"))
           vireo.cmd('plugin reload late')
           t.equal(heard(), 'second')
           assert(vireo.plugins.deactivate('late'))
           t.equal({ heard(), late().enabled }, { 'go', false })
           assert(vireo.plugins.activate('late'))
           t.equal(heard(), 'second')"#,
    )
    .success();
}

#[test]
fn a_thousand_reloads_leave_nothing_behind_in_the_server() {
    let home = package(
        "vireo.g.send = api.event.send",
        "local load = ('x'):rep(10000)
         api.tool.register({ name = 'one', description = 'd', run = function() return load end })
         api.hook.on('prompt', function(it) it:append('once') end)
         api.every(1e6, function() return load end)
         api.event.receive('size', function() collectgarbage() collectgarbage() return collectgarbage('count') end)",
    );
    test(
        &home,
        "local function size_after(reloads)
           for _ = 1, reloads do assert(vireo.client.request('plugin.reload', { id = 'acme' })) end
           return vireo.g.send('size')
         end
         local before, after = size_after(50), size_after(1000)
         assert(after < before + 50, ('from %d to %d KB'):format(before // 1, after // 1))
         t.reply('ok')
         t.send('go')
         t.equal(t.requests()[1].messages, { { role = 'user', text = 'go' }, { role = 'user', text = 'once' } })",
    )
    .success();
}

#[test]
fn the_manuals_test_passes() {
    let manual = include_str!("../../docs/packages.md");
    let (example, _) = manual.rsplit_once("```lua\n").unwrap().1.split_once("```").unwrap();
    test(&package("", ""), example).success();
}

#[test]
fn a_handler_that_fails_is_shown_though_its_test_passes() {
    let home = package("api.event.on('mode', function() error('unnoticed') end)", "");
    let passed = test(&home, "print('quiet') vireo.input('<Esc>')").success().stdout;
    assert!(passed.contains("init.lua:2: unnoticed") && !passed.contains("quiet"), "{passed}");
}

#[test]
fn a_failure_leaves_out_the_harness_and_blank_rows() {
    let code = "t.reply('ok') t.send('go') t.expect('absent', { timeout = 1 })";
    let failed = test(&package("", ""), code).stdout;
    assert!(failed.contains("│ Context") && failed.lines().count() < 25, "{failed}");
    assert!(!failed.contains("harness"), "{failed}");
}

#[test]
fn a_name_that_a_half_lacks_is_explained() {
    for (tui, server, advice) in [
        ("api.hook.on()", "", "there is no `vireo.hook` here; it is for `server` modules"),
        ("api.keymaps.set()", "", "here; did you mean `keymap`?"),
        ("", "api.ui.toast()", "there is no `vireo.ui` here; `:help api`"),
    ] {
        assert_fails(&test(&package(tui, server), ""), &[advice]);
    }
    test(&package("assert(not api.hook)", ""), "").success();
}
