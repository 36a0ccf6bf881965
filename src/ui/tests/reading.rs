//! The transcript as a Vim buffer.

use super::rig::{Rig, Talk};
use super::*;

const DONE: ToolStatus = ToolStatus::Completed;

fn talk() -> Talk {
    Talk::default()
        .user("first question")
        .reply("One **way**:\n\n```rust\nlet a = 1;\n\tlet b = 2;\n```\n\nor\n\n```\nsecond()\n```")
        .call("cargo test", DONE, "\x1b[32mok\x1b[0m 1\nneedle 2")
        .call("false", ToolStatus::Error, "it broke")
        .user("second question")
        .reply(
            "See `src/a.rs:2:3` and [the docs](https://example.com/a) or [this](javascript://x).",
        )
}

fn reading(talk: Talk) -> Rig {
    let mut rig = Rig::new(talk);
    rig.keys("<Tab>gg");
    rig
}

#[test]
fn motions_stop_at_the_structure_and_take_counts() {
    for (keys, line) in [
        ("]]", "|you"),
        ("]]j", "|second question"),
        ("]mj", "|One **way**:"),
        ("3]mjw", "See |`src/a.rs:2:3`"),
        ("]c", "|let a = 1;"),
        ("2]c", "|second()"),
        ("9]c[c", "|let a = 1;"),
        ("]t", "|bash  cargo test"),
        ("]e", "|bash  false"),
        ("G2[t", "|bash  cargo test"),
        ("]e]c", "|bash  false"),
        ("]t]e<C-o>", "|bash  cargo test"),
    ] {
        let found = reading(talk()).keys(keys).line();
        assert!(found.starts_with(line), "{keys}: {found}");
    }
}

#[test]
fn a_yank_of_a_text_object_is_its_source() {
    for (keys, text) in [
        ("yim", "first question\n"),
        ("jyam", "you\nfirst question\n"),
        ("yic", "let a = 1;\n\tlet b = 2;\n"),
        ("2]cyac", "```\nsecond()\n```\n"),
        ("]cy2ic", "let a = 1;\n\tlet b = 2;\n```\n\nor\n\n```\nsecond()\n"),
        ("yio", "ok 1\nneedle 2\n"),
        ("]evaoy", "bash  false  failed\nit broke\n"),
        ("]mjy$", "One **way**:"),
    ] {
        assert_eq!(reading(talk()).resize(12, 10).keys(keys).yanked(), text, "{keys}");
    }
}

#[test]
fn quoting_takes_registers_dot_and_selections_and_leaves_the_cursor() {
    let mut rig = reading(talk());
    rig.keys("]c\"agsic]c.");
    assert_eq!(rig.line(), "|second()");
    assert_eq!(rig.ui.editor.register('a').unwrap().text, "> second()\n");
    rig.keys("ggjvegs").keys("iWhy?");
    assert_eq!(rig.prompt(), "> let a = 1;\n> \tlet b = 2;\n\n> second()\n\n> first\n\nWhy?");
}

#[test]
fn a_search_opens_just_the_fold_that_it_stops_in() {
    let calls = |talk: Talk, n| talk.call(&format!("job {n}"), DONE, &format!("needle {n}"));
    let mut rig = reading((1..4).fold(Talk::default().user("go"), calls));
    assert_eq!(rig.hides("needle").keys("/needle<CR>").line(), "|needle 1");
    assert_eq!(rig.hides("needle 2").keys("N").line(), "|needle 3");
    assert_eq!(rig.hides("needle 2").keys("zMgg2n").line(), "|needle 2");
}

#[test]
fn commands_see_the_whole_of_a_session_that_is_not_loaded() {
    let whole: String =
        (0..400).map(|n| format!("you\nask {n}.\n\nmodel\nanswer {n}.\n\n")).collect();
    for (keys, line) in [
        ("ggj", "|ask 0."),
        ("?ask 7\\.<CR>", "|ask 7."),
        ("/answer 123<CR>", "|answer 123."),
        ("gg/answer 123<CR>", "|answer 123."),
        ("300[[j", "|ask 100."),
        ("gg300]]j", "|ask 300."),
        ("gg601j", "|ask 100."),
        ("602G", "|ask 100."),
        (":602<CR>", "|ask 100."),
        ("qa[[q199@aj", "|ask 200."),
        ("ggjmaG`a", "|ask 0."),
    ] {
        assert_eq!(Rig::new(Talk::of_turns(400)).keys("<Tab>").keys(keys).line(), line, "{keys}");
    }
    for keys in ["ygg", "Vggy", "ggyG", ":%y<CR>", "ggmaGy'a"] {
        let mut rig = Rig::new(Talk::of_turns(400));
        assert!(rig.keys("<Tab>").keys(keys).yanked() == &whole[..whole.len() - 1], "{keys}");
    }
}

#[test]
fn the_work_for_a_key_is_the_same_at_a_hundred_messages_and_a_hundred_thousand() {
    let [few, many] = [50, 50_000].map(|turns| {
        let mut rig = Rig::new(Talk::of_turns(turns));
        let mut layouts = vec![rig.ui.thread.reader.transcript.layouts()];
        for keys in ["<Tab>", "gg", "<C-d>", "G", "<C-b>", "k"] {
            layouts.push(rig.keys(keys).ui.thread.reader.transcript.layouts());
        }
        layouts.push(rig.resize(60, 30).ui.thread.reader.transcript.layouts());
        (layouts, rig.served)
    });
    assert_eq!(few.0, many.0);
    assert!(many.1 <= 200, "{} messages were loaded", many.1);
}

#[test]
fn an_interrupt_gives_up_waiting_for_the_engine() {
    let mut rig = Rig::new(Talk::of_turns(400));
    assert_eq!(rig.keys("<Tab>").keys("ggj<C-c>kk").line(), "|");
    assert!(rig.effects.is_empty());
}

#[test]
fn a_view_that_is_scrolled_up_stays_and_says_that_more_has_come() {
    let mut rig = Rig::new(Talk::of_turns(20));
    let id = PartId { message: rig.sessions["s"][39].id, index: 0 };
    let grow =
        |rig: &mut Rig| rig.tell("s", SessionEvent::Delta { id, text: "\n\nmore".into() }).screen();
    assert!(grow(&mut rig).contains("more"));
    let before = rig.keys("<C-b>").screen();
    assert_eq!(
        grow(&mut rig).lines().take(20).collect::<Vec<_>>(),
        before.lines().take(20).collect::<Vec<_>>()
    );
    let top = before.lines().nth(2).unwrap().trim().to_owned();
    assert_eq!(
        rig.shows("↓ new below").resize(50, 20).screen().lines().nth(2).unwrap().trim(),
        top
    );

    let selected = rig.keys("<Tab>Gvk").screen();
    assert_eq!(
        grow(&mut rig).lines().take(16).collect::<Vec<_>>(),
        selected.lines().take(16).collect::<Vec<_>>()
    );
}

#[test]
fn rows_of_a_wrapped_line_are_reached_by_gj_and_gk() {
    let mut rig = reading(Talk::default().user("aaaa bbbb cccc dddd eeee ffff\nend"));
    assert_eq!(rig.resize(15, 12).keys("jlgj").line(), "aaaa bbbb c|ccc dddd eeee ffff");
    assert_eq!(rig.keys("g$").line(), "aaaa bbbb cccc ddd|d eeee ffff");
    assert_eq!(rig.keys("2gj").line(), "en|d");
    assert_eq!(rig.keys("gkg0").line(), "aaaa bbbb cccc dddd |eeee ffff");
}

#[test]
fn gf_opens_a_path_at_its_line_and_gx_only_a_web_link() {
    let mut rig = reading(talk()).with_file("src/a.rs", "one\ntwo\n");
    assert_eq!(rig.keys("Gwlgf").line(), "tw|o");
    assert!(rig.keys("<C-o>").line().starts_with("See `|src"));
    assert_eq!(rig.keys("<C-i>").line(), "tw|o");
    rig.keys("<C-^>0gf").shows("there is no file See");
    rig.keys("f[lgx;lgx").shows("only web and mail links");
    assert_eq!(rig.effects, [Effect::OpenLink("https://example.com/a".into())]);
}

#[test]
fn the_mouse_scrolls_clicks_and_selects() {
    let mut rig = Rig::new(Talk::of_turns(20).call("ls", DONE, "inside"));
    rig.point(Pointer::Wheel(-12), (5, 5)).hides("answer 19").point(Pointer::Wheel(99), (5, 5));
    let (from, to) = (rig.find("18."), rig.find("ask 19"));
    assert_eq!(rig.point(Pointer::Press, from).line(), "ask |18.");
    rig.point(Pointer::Drag, to).point(Pointer::Release, to).keys("y");
    assert_eq!(rig.yanked(), "18.\n\nmodel\nanswer 18.\n\nyou\na");

    let fold = rig.hides("inside").find("bash");
    rig.point(Pointer::Press, fold).point(Pointer::Press, fold).keys("j").shows("inside");
    let word = rig.keys("ione two<Esc><Tab>").find("wo");
    assert_eq!(rig.point(Pointer::Press, word).line(), "one t|wo");
    assert_eq!(rig.point(Pointer::Press, word).keys("y").yanked(), "two");
}

#[test]
fn a_jump_into_a_long_turn_that_is_not_loaded_lands_on_its_word() {
    let step = |talk: Talk, n| talk.call(&format!("job {n}"), DONE, &format!("a\nthe X{n} here"));
    let mut rig = Rig::new((0..400).fold(Talk::default().user("go"), step));
    let at = Some(crate::transcript::Position::start_of(rig.sessions["s"][201].id));
    let place =
        place::Place::Session { session: SessionId("s".into()), at, word: Some("x200".into()) };
    rig.ui.go_to(place, None, |_| {}).unwrap();
    assert_eq!(rig.settle().shows("job 195").shows("job 205").line(), "the |X200 here");
    assert!(rig.keys("yim").yanked().starts_with("bash  job 0\n"));
}
