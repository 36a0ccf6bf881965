//! Keymaps, and the ways of finding out what a key does.

use std::fs;

use serde_json::Value;

use super::setup;
use crate::support::home::Home;
use crate::support::mock::Reply;
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

const BACKSPACE: &str = "\x7f";

fn keymap(home: &Home, text: &str) {
    fs::write(home.path(".config/vireo/keymap.toml"), text).unwrap();
}

#[test]
fn which_key_lists_groups_and_goes_back_up() {
    let (_mock, home) = setup("");
    keymap(&home, "[global.normal]\n\"<leader>sn\" = false\n\"<leader>sx\" = \"app.redraw\"");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).send(" ").wait_for("s +sessions");
    let screen = pty.send("s").wait_for("x Draw the whole screen again");
    assert!(screen.contains("<Space>s sessions") && !screen.contains("Start a new"), "{screen}");
    pty.send(BACKSPACE).wait_for("m +models");
    pty.send("me").wait_for("Reasoning effort");
}

#[test]
fn which_key_lists_motions_objects_registers_and_marks() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    let screen = pty.send("alpha beta").send(ESC).send("\"qyiwmzd").wait_for("+around");
    assert!(screen.contains("d This line") && !screen.contains("c Change"), "{screen}");
    pty.send("i").wait_for("w Word");
    pty.send(ESC).send("\"").wait_for("q beta");
    pty.send(ESC).send("'").wait_for("z alpha beta");
    pty.send(ESC).send("A").send(CTRL_G).wait_for("y Allow once");
    pty.send(ESC).send("\x12").wait_for("q beta");
    pty.send("q").wait_for("❯ alpha betabeta");
}

#[test]
fn which_key_pages_and_stays_open_but_takes_no_key_that_has_a_meaning() {
    let (_mock, home) = setup("");
    keymap(&home, "[global.normal]\n\"<leader>j\" = { keys = \"x\", description = \"Nibble\" }");
    let mut pty = Pty::start(&home, &[]);
    pty.send("abcdefgh").send(ESC).send("d").wait_for("1/");
    pty.send("\x04").wait_for("2/");
    pty.send(BACKSPACE).wait_for("❯ abcdefh");

    pty.send("0 ").wait_for("j Nibble");
    assert!(pty.send("\tjjj").wait_for("❯ defh").contains("unpin"));
    pty.send(ESC).send("jA!").wait_for("❯ defh!");
}

#[test]
fn a_mapping_that_could_be_longer_runs_after_timeoutlen() {
    let (_mock, home) = setup("options = { timeoutlen = 30, whichkey = false, timeotlen = 1 }");
    keymap(&home, "[prompt.insert]\nj = { keys = \"short\" }\njk = { keys = \"long\" }");
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.wait_for("`timeoutlen`?").contains("config.toml:2:"));
    pty.send("jk j").wait_for("❯ long short");
}

#[test]
fn escape_and_a_letter_at_once_are_two_keys_unless_the_chord_is_mapped() {
    let (_mock, home) = setup("");
    keymap(&home, "[prompt.insert]\n\"alt+b\" = { keys = \"bold\" }");
    let mut pty = Pty::start(&home, &[]);
    pty.send("\x1bb!\x1bx").wait_until("Normal mode", |screen| {
        screen.contents().contains("NORMAL")
            && screen.contents().lines().any(|it| it.trim() == "❯ bold")
    });
}

#[test]
fn a_mistake_in_the_keymap_is_told_once() {
    let (_mock, home) = setup("");
    keymap(&home, "[global.nromal]");
    let pty = Pty::start(&home, &[]);
    let screen = pty.wait_for("keymap.toml:1");
    assert_eq!(screen.matches("keymap.toml:1").count(), 1, "{screen}");
}

#[test]
fn a_saved_keymap_decides_the_next_key() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    keymap(&home, "[prompt.insert]\nq = { keys = \"one\" }");
    pty.send("q").wait_for("❯ one");
    keymap(&home, "[prompt.insert\n");
    assert!(pty.send("q").wait_for("❯ oneone").contains("keymap.toml:1:"));
    fs::remove_file(home.path(".config/vireo/keymap.toml")).unwrap();
    pty.send("q").wait_for("❯ oneoneq");

    home.write(".vireo/keymap.toml", "[prompt.insert]\nq = { keys = \"two\" }");
    assert!(pty.send("q").wait_for("❯ oneoneqq").contains("vireo trust"));
    home.vireo(&["trust"]).success();
    pty.send("q").wait_for("❯ oneoneqqtwo");
    home.write(".vireo/keymap.toml", "[prompt.insert]\nq = { keys = \"three\" }");
    pty.send("q").wait_for("❯ oneoneqqtwoq");
}

#[test]
fn with_an_empty_keymap_keys_only_insert_text() {
    let (mock, home) = setup("keymap = \"empty\"");
    fs::create_dir(home.path(".config/vireo/keymaps")).unwrap();
    fs::write(home.path(".config/vireo/keymaps/empty.toml"), "").unwrap();
    let controls: String = (0..0x20).chain([0x7f]).filter(|c| *c != 0x1b).map(char::from).collect();
    let mut pty = Pty::start(&home, &[]);
    pty.send("a")
        .send(&controls)
        .send(ESC)
        .send("\x1b[A\x1b[D\x1b[3~\x1b[5~\x1bOP\x03\x03:q")
        .send(ENTER);
    assert!(pty.send("z").wait_for("❯ a:qz").contains("INSERT"));
    assert!(mock.requests().is_empty());
    assert_eq!(home.vireo(&["keys", "--json"]).success().stdout, "[]\n");
}

#[test]
fn the_modeless_keymap_edits_as_readline_does() {
    let (mock, home) = setup("keymap = \"modeless\"");
    mock.reply(Reply::tool("bash", serde_json::json!({ "command": "true" })))
        .reply(Reply::text("Ran."));
    let mut pty = Pty::start(&home, &[]);
    for (keys, line, column) in [
        ("one two-x three\x17", "one two-x", 10),
        ("\x01\x19 ", "three one two-x", 6),
        ("\x1bd", "three  two-x", 6),
        ("\x05\x1b\x7f", "three  two-", 11),
        ("\x02\x02\x0b", "three  tw", 9),
        ("\x1f", "three  two-", 9),
        ("\x01\x06\x06\x15\x04", "ee  two-", 0),
        ("\x1b[27u\x05!", "ee  two-!", 9),
    ] {
        pty.send(keys).wait_until(keys, |screen| {
            let row = screen.rows(3, 70).nth(22).unwrap();
            row.trim_end() == line && screen.cursor_position() == (22, 3 + column)
        });
    }
    assert!(pty.send(ENTER).wait_for("<C-x>y allow").contains("INSERT"));
    pty.send("\x18y").wait_for("Ran.");
    pty.send("\x18h").wait_for("The vireo manual");
    pty.send("q").send("back").wait_for("❯ back");
    pty.send("\x18:").say("set sw?").wait_for("shiftwidth=2");
    pty.send("\x18\x03");
    assert_eq!(pty.wait_exit(), 0);
}

#[test]
fn every_shipped_mapping_loads_and_has_a_description() {
    for name in ["default", "modeless"] {
        let (_mock, home) = setup(&format!("keymap = \"{name}\""));
        let keys = home.vireo(&["keys", "--json"]).success();
        assert_eq!(keys.stderr, "");
        let rows: Vec<Value> = serde_json::from_str(&keys.stdout).unwrap();
        assert!(rows.iter().any(|row| row["key"] == "<CR>" && row["cmd"] == "prompt.send"));
        for row in rows {
            let text = |field: &str| row[field].as_str().unwrap();
            assert!(
                ["mode", "scope", "key", "cmd", "description"]
                    .iter()
                    .all(|it| !text(it).is_empty()),
                "{row}"
            );
            let home = match text("layer") {
                "plugin" => "lua/plugins/".to_owned(),
                _ => format!("keymaps/{name}.toml:"),
            };
            assert!(
                text("description") != text("cmd") && text("source").starts_with(&home),
                "{row}"
            );
        }
    }
}

#[test]
fn the_command_line_completes_and_reaches_every_command() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    assert!(pty.send(ESC).send(":perm").wait_for("permission.rules").contains("permissions"));
    pty.send("\t").wait_for("\n:permissions");
    pty.send(" auto\t").send(ENTER).wait_for("mock-1 · auto-edit");
    pty.send(":set noautoc\t").wait_for(":set noautocomplete");
    pty.send(ENTER).say(":sesions").wait_for("did you mean `sessions`?");
    pty.send(":se\x1b[A").wait_for(":sesions");
    pty.send(ESC).say(":insert.before").wait_for("INSERT");
    pty.send("\x10").say("how hard").wait_for("Reasoning effort");
}

#[test]
fn an_earlier_command_line_or_search_can_be_picked_and_edited() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    pty.send("one two one").send(ESC).say("/one").wait_for("[1/2]");
    pty.say(":s/one/1/").say(":=6*7").wait_for("42");
    pty.send("q:").wait_for(":=6*7");
    pty.say("one").wait_for("\n:s/one/1/");
    pty.say("g").wait_for("1 two 1");
    pty.send("uq?").wait_for("?one");
    pty.send(ENTER).send(ENTER).wait_for("[1/1]");
}

#[test]
fn a_tab_is_drawn_as_wide_as_it_is_counted_and_enter_ends_an_abbreviation() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Gone."));
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":iabbrev pls please").send("ia\x16\tb").wait_for("❯ a       b");
    assert!(pty.say("\x15go pls").wait_for("Gone.").contains("go please"));
}

#[test]
fn help_finds_pages_commands_options_and_keys_and_follows_links() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":help").wait_for("The vireo manual");
    pty.say("/Keymaps").send(ENTER).wait_for("Help: keymaps");
    pty.send("\x14").wait_for("Help: index");
    for (topic, first_line) in [
        ("trust", "Trust"),
        ("'timeoutlen'", "timeoutlen (tm)"),
        ("gg", "motion.first_line"),
        ("i_<C-w>", "insert.delete_word"),
        ("<leader>sn", "session.new"),
        ("sort", ":sort"),
        ("i_CTRL-K", "insert.digraph"),
        ("dd", "operator.delete"),
        ("text-objects", "Text objects"),
    ] {
        pty.say(&format!(":help {topic}")).wait_until(topic, |screen| {
            let (row, _) = screen.cursor_position();
            screen.rows(0, 80).nth(row.into()).unwrap().contains(first_line) && row < 22
        });
    }
    pty.say(":help permisions").wait_for("did you mean `permissions`?");
    pty.send(":help stora\t").wait_for(":help storage");
    pty.send(ENTER).say(":q").wait_for("vireo 0.");
}

#[test]
fn the_keys_of_a_scope_and_the_tutor_show_the_users_own_keys() {
    let (_mock, home) = setup("");
    keymap(&home, "[global.normal]\n\"<F2>\" = \"focus.toggle\"");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).send(" ?").wait_for("Keys that work here");
    pty.say("/F2").wait_for("Go between the prompt");
    pty.say(":Tutor").wait_for("Press <F2>");
    assert!(pty.send("ithe fox").wait_for("❯ the fox").contains("Two places"));
}

#[test]
fn checkhealth_finds_no_conflict_among_the_shipped_keys() {
    let (_mock, home) = setup("");
    Pty::start(&home, &[]).send(ESC).say(":checkhealth").wait_for("None of your mappings hides");
}

#[test]
fn checkhealth_reports_conflicts_unsendable_keys_and_providers() {
    let (_mock, home) = setup("mouse = 3");
    keymap(
        &home,
        "[global.normal]\nx = \"app.redraw\"\n\"ux\" = \"app.redraw\"\n\"<C-S-p>\" = \"app.redraw\"",
    );
    let mut pty = Pty::start(&home, &[]);
    pty.resize(200, 50);
    let screen = pty.send(ESC).say(":checkhealth").wait_for("mock: 1 listed");
    for finding in [
        "config.toml:2: `mouse`",
        "hides x (",
        "waits timeoutlen for ux",
        "<C-S-p>",
        "No clipboard command",
    ] {
        assert!(screen.contains(finding), "no {finding:?} in\n{screen}");
    }
    pty.send("\x1b[?5u").say(":checkhealth").wait_for("so it can send every key");
}

#[test]
fn the_clipboard_registers_use_osc_52_and_the_desktops_command() {
    use std::os::unix::fs::PermissionsExt;
    let (_mock, mut home) = setup("");
    home.write(
        "bin/xclip",
        "#!/bin/sh\nif [ $1 = -in ]; then cat > \"$HOME/$3\"; else cat \"$HOME/$3\"; fi\n",
    );
    fs::set_permissions(home.project.join("bin/xclip"), PermissionsExt::from_mode(0o755)).unwrap();
    home.env.insert("PATH".into(), format!("{}/bin:/usr/bin:/bin", home.project.display()));
    home.env.insert("DISPLAY".into(), "unused".into());
    fs::write(home.path("primary"), "from outside").unwrap();

    let mut pty = Pty::start(&home, &[]);
    pty.send("copy ").send(ESC).send("0\"+yiw$\"*p").wait_for("❯ copy from outside");
    assert_eq!(fs::read_to_string(home.path("clipboard")).unwrap(), "copy");
    assert!(pty.output().contains("\x1b]52;c;Y29weQ==\x1b\\"));
}

#[test]
fn a_macro_that_runs_on_and_on_can_be_interrupted() {
    let (_mock, home) = setup("");
    let mut pty = Pty::start(&home, &[]);
    pty.send("ab").send(ESC).send("qahlq999999999@a\x03").send("Adone").wait_for("❯ abdone");
}
