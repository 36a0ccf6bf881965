//! Themes and the colours of code, as a terminal gets them.

use serde_json::json;
use vt100::{Color, Screen};

use super::setup;
use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

const DUSK: Color = Color::Rgb(0x1b, 0x1f, 0x2a);
const DAWN: Color = Color::Rgb(0xfa, 0xf4, 0xea);
const MAGENTA: Color = Color::Idx(5);

fn true_color(config: &str) -> (Mock, Home) {
    let (mock, mut home) = setup(config);
    home.env.extend([("COLORTERM".into(), "truecolor".into())]);
    (mock, home)
}

#[track_caller]
fn wait_for_background(pty: &Pty, color: Color) -> Screen {
    pty.wait_until(&format!("{color:?}"), |screen| screen.cell(0, 0).unwrap().bgcolor() == color)
}

/// The first cell of a word on a row that holds nothing wide.
fn cell<'s>(screen: &'s Screen, word: &str) -> Option<&'s vt100::Cell> {
    (0..).zip(screen.rows(0, 80)).find_map(|(y, row)| {
        screen.cell(y, row[..row.find(word)?].chars().count().try_into().unwrap())
    })
}

#[track_caller]
fn wait_for_color(pty: &Pty, word: &str, color: Color) -> Screen {
    pty.wait_until(word, |screen| cell(screen, word).is_some_and(|it| it.fgcolor() == color))
}

#[test]
fn code_is_coloured_with_no_key_pressed_in_a_reply_a_request_and_an_edit() {
    let (mock, home) = setup("");
    let write = json!({ "path": "a.py", "content": "import os\n" });
    mock.reply(Reply::text("```rust\nstruct A;\n```").call("write", write));
    mock.reply(Reply::text("Written."));
    let mut pty = Pty::start(&home, &[]);
    pty.say("x").wait_for("allow");
    wait_for_color(&pty, "struct", MAGENTA);
    wait_for_color(&pty, "import", MAGENTA);
    pty.send(CTRL_G).send("y").wait_for("Written.");
    wait_for_color(&pty, "import", MAGENTA);
}

#[test]
fn the_picker_previews_restores_and_saves() {
    let (_mock, home) = true_color("# mine");
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":colorscheme").send("dawn");
    wait_for_background(&pty, DAWN);
    pty.send(ESC);
    wait_for_background(&pty, Color::Default);

    pty.send(ESC).say(":theme.pick").say("dusk");
    wait_for_background(&pty, DUSK);
    pty.send(ESC).send(":colorscheme daw\t").send(ENTER);
    wait_for_background(&pty, DAWN);
    pty.quit();
    assert!(pty.output().contains("\x1b]12;#37302b") && pty.output().contains("\x1b]112"));

    assert!(
        std::fs::read_to_string(home.path(".config/vireo/config.toml")).unwrap().contains("# mine")
    );
    wait_for_background(&Pty::start(&home, &[]), DUSK);
}

#[test]
fn the_first_frame_does_not_wait_for_the_background_and_no_reply_is_typed() {
    let (_mock, home) = true_color("theme = { dark = 'dusk', light = 'dawn' }");
    let mut pty = Pty::start(&home, &[]);
    wait_for_background(&pty, DUSK);
    pty.send("a\x1b]11;rgb:ffff/ffff/ffff\x1b\\\x1b[?62;22cb").wait_for("❯ ab");
    wait_for_background(&pty, DAWN);

    pty.send("\x1b[?997;1n").wait_for_output(|output| output.matches("\x1b]11;?").count() == 2);
    pty.send("\x1b]11;rgb:1010/1010/1010\x07\x1b[?62;22cc").wait_for("❯ abc");
    wait_for_background(&pty, DUSK);
}

#[test]
fn a_broken_theme_is_reported_and_left_out_and_a_projects_needs_trust() {
    let (_mock, home) = true_color("");
    std::fs::create_dir(home.path(".config/vireo/themes")).unwrap();
    std::fs::write(home.path(".config/vireo/themes/torn.toml"), "[ui\n").unwrap();
    home.write(".vireo/themes/ours.toml", "ui.text = { bg = '#010203' }");
    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("torn.toml:1");
    pty.send(ESC).say(":colorscheme ours").wait_for("there is no theme `ours`");
    pty.quit();

    home.vireo(&["trust"]).success();
    let mut pty = Pty::start(&home, &[]);
    pty.send(ESC).say(":colorscheme").wait_for("10/10");
    pty.say("ours");
    wait_for_background(&pty, Color::Rgb(1, 2, 3));
}

#[test]
fn a_terminal_gets_only_the_colours_that_it_has() {
    let colored = regex::Regex::new(r"\x1b\[(\d*;)*([349]\d|10\d)[;m]").unwrap();
    for (name, value, background) in [
        ("TERM", "xterm-256color", Color::Idx(235)),
        ("TERM", "xterm", Color::Default),
        ("NO_COLOR", "1", Color::Default),
    ] {
        let (_mock, mut home) = setup("theme = 'dusk'");
        home.env.extend([(name.into(), value.into())]);
        let pty = Pty::start(&home, &[]);
        wait_for_background(&pty, background);
        assert!(!pty.output().contains("8;2;"));
        assert_eq!(colored.is_match(&pty.output()), name != "NO_COLOR");
    }
}

#[test]
fn setting_a_theme_that_is_not_there_gets_a_warning() {
    let home = Home::new();
    let set = |name| home.vireo(&["config", "set", "theme", name]).success().stderr;
    assert!(set("nope").contains("warning: theme: there is no theme `nope`"));
    assert_eq!(set("default"), "");
}
