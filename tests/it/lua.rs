//! Lua, through `vireo -l` and in the interface. The API's own tests are the scripts in `tests/lua`.

use std::fs;

use serde_json::Value;

use crate::support::home::{Finished, Home};
use crate::support::mock::{Mock, Reply};
use crate::support::pty::{CTRL_C, ESC, Pty};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_file(name: &str, args: &[&str]) -> Finished {
    let mut home = Home::new();
    home.env.insert("LUA_PATH".into(), format!("{ROOT}/tests/lua/?.lua;{ROOT}/lua/runtime/?.lua"));
    home.vireo(&[&["-l", &format!("{ROOT}/tests/lua/{name}.lua")], args].concat()).success()
}

fn run(home: &Home, code: &str) -> Finished {
    home.write("script.lua", code);
    home.vireo(&["-l", "script.lua"])
}

/// The interface in Normal mode, after `init`. Its model is never asked anything.
fn interface(init: &str) -> (Home, Pty) {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), "");
    home.user_file("init.lua", init);
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).wait_for("NORMAL");
    (home, pty)
}

/// The user's and the project's rows of `vireo keys`.
fn custom_keys(home: &Home, flags: &[&str]) -> Vec<String> {
    let listing = home.vireo(&[flags, &["keys", "--json"]].concat()).success();
    let rows: Vec<Value> = serde_json::from_str(&listing.stdout).unwrap();
    let line = |row: &Value| {
        let text = |field: &str| row[field].as_str().unwrap().rsplit('/').next().unwrap();
        ["layer", "key", "description", "source"].map(text).join(" ")
    };
    rows.iter()
        .filter(|row| row["layer"] == "user" || row["layer"] == "project")
        .map(line)
        .collect()
}

#[test]
fn text_registers_and_options() {
    run_file("text", &[]);
}

#[test]
fn mappings() {
    run_file("keymap", &[]);
}

#[test]
fn commands_motions_objects_and_operators() {
    run_file("command", &[]);
}

#[test]
fn the_library() {
    run_file("library", &[]);
}

#[test]
fn no_use_of_the_api_from_within_any_command_panics() {
    assert_eq!(run_file("random", &["1", "200"]).stdout, "survived\n");
}

#[test]
fn the_annotations_name_what_there_is() {
    run_file("annotations", &[]);
}

#[test]
fn the_reference_is_what_the_annotations_make() {
    let types = fs::read_dir(format!("{ROOT}/lua/types")).unwrap();
    let mut args = vec!["-l".to_owned(), format!("{ROOT}/scripts/lua-reference.lua")];
    args.extend(types.map(|file| file.unwrap().path().display().to_string()));
    let made = Home::new().vireo(&Vec::from_iter(args.iter().map(String::as_str))).success().stdout;
    let is_current = made == fs::read_to_string(format!("{ROOT}/docs/api.md")).unwrap();
    assert!(
        is_current,
        "run: vireo --clean -l scripts/lua-reference.lua lua/types/*.lua > docs/api.md"
    );
}

#[test]
fn a_plugin_has_the_screen_and_the_state() {
    Home::new().vireo(&["plugin", "test", &format!("{ROOT}/tests/plugins/probe")]).success();
}

#[test]
fn the_tutorial_makes_a_plugin_that_passes_its_test() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/plugins.md")).unwrap();
    let mut examples =
        manual.split("```lua\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let home = Home::new();
    home.vireo(&["plugin", "new", "words"]).success();
    home.write("words/init.lua", examples.next().unwrap());
    home.write("words/tests/hello.lua", examples.next().unwrap());
    home.vireo(&["plugin", "test", "words"]).success();
}

#[test]
fn a_highlight_colours_its_text_and_moves_with_it() {
    let (_home, mut pty) = interface(
        r#"vireo.keymap.set("n", "Q", function() vireo.buf.highlight(0, "level.error", 0, 1, 0, 2) end)"#,
    );
    pty.send("iabc").send(ESC).send("QI--").wait_until("only b in colour", |screen| {
        let colour = |col| screen.cell(22, col).map(vt100::Cell::fgcolor);
        screen.contents().contains("❯ --abc") && colour(5) == colour(7) && colour(6) != colour(7)
    });
}

#[test]
fn the_whole_interface_does_what_neovim_did() {
    let tally = run_file("conformance", &[&format!("{ROOT}/tests/vim/cases.jsonl"), "5"]).stdout;
    let tally: Value = serde_json::from_str(&tally).unwrap();
    let (passed, failed) = (tally["passed"].as_u64().unwrap(), tally["failed"].as_array().unwrap());
    assert!(passed >= 1000 && failed.len() <= 5, "{tally}");
}

#[test]
fn the_manuals_examples_run() {
    let manual = fs::read_to_string(format!("{ROOT}/docs/lua.md")).unwrap();
    let examples = manual.split("```lua\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let use_them = r#"
        vireo.test.reset()
        vireo.input("ione 22 three<Esc>0gsiwW.")
        io.write(vireo.buf.get_lines(0, 0, 1)[1])
    "#;
    let (home, examples) = (Home::new(), examples.collect::<Vec<_>>());
    let (script, config) = examples.split_last().unwrap();
    home.user_file("init.lua", config.concat());
    let used = run(&home, use_them).success();
    assert_eq!((&*used.stdout, &*used.stderr), ("`one` `22` three", ""));
    assert_eq!(run(&home, script).success().stdout, "ok\n");
}

#[test]
fn a_script_has_its_arguments_and_the_standard_streams() {
    let home = Home::new();
    let code = "#!/usr/bin/env -S vireo -l\r\nprint(arg[0], #arg, ...) io.write(io.read('a'))";
    home.write("s.lua", format!("\u{feff}{code}"));
    let ran = home.vireo_with_stdin(&["--clean", "-l", "s.lua", "keys", "--help", "-x"], b"piped");
    assert_eq!(ran.success().stdout, "s.lua\t3\tkeys\t--help\t-x\npiped");
    assert!(!home.path(".local/share/vireo").exists(), "a script that never waits needs no engine");
}

#[test]
fn a_script_ends_with_the_status_that_fits() {
    let home = Home::new();
    let failed = run(&home, "local function f() error('no good') end\nf()");
    failed.failure("script.lua:1: no good\nstack traceback:\n  script.lua:1: in local 'f'");
    run(&home, "\nx = = 1").failure("script.lua:2: unexpected symbol");
    run(&home, "local t = {} for i = 1, 99 do t[i] = ('x'):rep(1 << 28) end").failure("memory");
    home.vireo(&["-l", "missing.lua"]).failure("there is no file missing.lua");

    let exited = run(&home, "io.write('a') pcall(os.exit, 7) io.write('b')");
    assert_eq!((exited.code, &*exited.stdout), (Some(7), "a"));
    assert_eq!(run(&home, "vireo.cmd('qall') print('b')").success().stdout, "");
}

#[test]
fn a_script_can_hold_a_conversation() {
    let mock = Mock::start("anthropic");
    mock.reply(Reply::text("The answer is 42."));
    let home = Home::with_model("anthropic", &mock.url(), "");
    let code = r#"
        vireo.input("What is it?<CR>")
        assert(vireo.wait(60000, function()
            return table.concat(vireo.test.screen()):find("The answer is 42.")
        end))
    "#;
    run(&home, code).success();
    assert_eq!(home.messages()[0]["parts"][0]["text"], "What is it?");
}

#[test]
fn each_init_lua_maps_in_its_own_layer() {
    let home = Home::new();
    let init = "print('not on stdout')\n\
        vireo.keymap.set('n', '<F2>', print, { desc = require('my.words').mine })\n\
        vireo.command.register({ id = 'my.own', title = 'Own', run = print })";
    home.user_file("init.lua", init);
    home.user_file("lua/my/words.lua", "return { mine = 'Mine' }");
    home.user_file("keymap.toml", "[global.normal]\n'<F3>' = 'my.own'");
    home.write(".vireo/init.lua", "require('theirs')");
    home.write(".vireo/lua/theirs/init.lua", "\nvireo.keymap.set('n', '<F4>', 'x')");

    let user = ["user <F2> Mine init.lua:2", "user <F3> Own keymap.toml:2"];
    assert_eq!(custom_keys(&home, &[]), user);
    home.vireo(&["trust"]).success();
    assert_eq!(custom_keys(&home, &[]), [user[0], user[1], "project <F4> x init.lua:2"]);
    assert_eq!(custom_keys(&home, &["--clean"]), [""; 0]);
}

#[test]
fn a_reset_keeps_what_init_lua_set_up() {
    let home = Home::new();
    let init = "vireo.g.mapleader = ','\n\
        vireo.keymap.set('n', '<leader>j', function() io.write('init') end)";
    home.user_file("init.lua", init);
    home.user_file("keymap.toml", "");
    let code =
        "vireo.keymap.del('n', ',j') vireo.o.leader = ';' vireo.test.reset() vireo.input(',j')";
    assert_eq!(run(&home, code).success().stdout, "init");
}

#[test]
fn init_lua_cannot_require_from_an_untrusted_directory() {
    let home = Home::new();
    home.user_file("init.lua", "pcall(require, 'optional')");
    home.write("optional.lua", "vireo.keymap.set('n', 'Q', 'x')");
    assert_eq!(custom_keys(&home, &[]), [""; 0]);
    let script = "print(package.loaded.optional) print((require('optional')))";
    assert_eq!(run(&home, script).success().stdout, "nil\ntrue\n");
}

#[test]
fn a_line_copied_from_neovim_is_told_the_name_of_the_api() {
    let finished = run(&Home::new(), "vim.o.shiftwidth = 4");
    assert!(finished.stderr.contains("(global 'vim'); here the API is `vireo`"));
}

#[test]
fn the_interface_starts_despite_a_broken_init_lua() {
    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), "");
    home.user_file("init.lua", "vireo.keymap.set('i', 'q', 'mapped')\nvireo.nope()");
    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("init.lua:2:");
    pty.send("q").wait_for("❯ mapped");
    pty.quit();
}

#[test]
fn endless_code_is_stopped_however_it_hides() {
    let loops = [
        "while true do end",
        "while true do pcall(function() while true do end end) end",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
        "while true do load(function() while true do end end) end",
        "vireo.register.set('a', 'lh') vireo.input('<Esc>iab<Esc>0999999999@a')",
    ];
    for code in loops {
        let home = Home::new();
        home.user_file("init.lua", format!("\n{code}"));
        let stderr = home.vireo(&["keys"]).success().stderr;
        assert!(stderr.contains("init.lua:2: stopped after running"), "{code}: {stderr}");
    }
}

#[test]
fn lua_goes_on_working_after_it_was_stopped() {
    let (home, mut pty) = interface("");
    pty.say(":lua while true do end").wait_for("stopped after running");
    pty.say(":lua local t = {} for i = 1, 99 do t[i] = ('x'):rep(1 << 29) end").wait_for("memory");
    pty.say(":lua while true do os.execute('touch began; sleep 0.05') end");
    pty.send(CTRL_C).wait_for("interrupted");
    assert!(home.project.join("began").exists());
    pty.say(":lua =6 * 7 .. '!'").wait_for("42!");
    pty.quit();
}

#[test]
fn nothing_that_lua_writes_reaches_the_terminal_raw() {
    let (_home, mut pty) = interface(
        r#"vireo.keymap.set("n", "Q", function()
            print("\27]0;a", 1)
            io.write("\27]0;b ", tostring(io.read()))
            io.stderr:write(" \27]0;c")
            os.execute("printf '\\033]0;d'; printf '\\033]0;e' >&2; cat")
            io.popen("printf '\\033]0;f' >&2; cat"):close()
        end)"#,
    );
    let screen = pty.send("Q").wait_for("^[]0;b nil ^[]0;c");
    assert!(screen.contains("^[]0;a 1") && !pty.output().contains("\x1b]0;"), "{screen}");
}

#[test]
fn os_exit_restores_the_terminal_and_keeps_the_draft() {
    let (home, mut pty) = interface("");
    pty.send("ikept").send(ESC).say(":lua pcall(os.exit, 3)");
    assert_eq!(pty.wait_exit(), 3);
    Pty::start(&home, &[]).wait_for("❯ kept");
}

#[test]
fn what_follows_a_command_that_needs_the_engine_sees_its_outcome() {
    let home = Home::new();
    let edit = r#"vireo.cmd("e a.txt") vireo.input("dd:w<CR>")"#;
    home.write("a.txt", "one\ntwo\nthree\n");
    home.write("edit.lua", edit);
    home.vireo(&["-l", "edit.lua"]).success();
    assert_eq!(home.read("a.txt"), "two\nthree\n");

    let mock = Mock::start("anthropic");
    let home = Home::with_model("anthropic", &mock.url(), "");
    home.write("a.txt", "one\ntwo\n");
    Pty::start(&home, &[]).send(ESC).say(&format!(":lua {edit}")).wait_for("Wrote a.txt");
    assert_eq!(home.read("a.txt"), "two\n");
}

#[test]
fn source_runs_a_file_or_the_one_in_the_window() {
    let home = Home::new();
    home.write("a \"é\".lua", "io.write('a')");
    home.write("b.lua", "io.write('b')");
    let code = r#"vireo.cmd('luafile a "é".lua\ne b.lua\nsource %\nso')"#;
    assert_eq!(run(&home, code).success().stdout, "abb");
    run(&home, "vireo.cmd('source gone.lua')").failure("gone.lua");
}

#[test]
fn a_package_that_init_lua_cannot_add_is_reported() {
    let home = Home::new();
    home.user_file("init.lua", "vireo.plugins.add('file:///srv/acme.git')");
    let said = run(&home, "").success().stderr;
    assert!(said.contains("not fetched yet; run `vireo plugin install`"), "{said}");
}
