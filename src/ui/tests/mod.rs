//! The interface with no process around it, under input that nobody would think to write down.

/// Tests that compare what a function draws on screens of three sizes with their snapshots.
macro_rules! at_three_sizes {
    ($views:ident) => {
        at_three_sizes!($views: small 40 10, usual 80 24, large 160 50);
    };
    ($views:ident: $($name:ident $width:literal $height:literal),+) => {$(
        #[test]
        fn $name() {
            insta::assert_snapshot!($views($width, $height));
        }
    )+};
}

mod habits;
mod reading;
mod reviewing;
mod rig;
mod screens;
mod side;
mod turns;
mod windows;

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::{Effect, *};
use crate::config::Layers;
use crate::keymap::Key;
use crate::protocol::*;
use crate::theme::{Colors, Themes};

/// Stops a macro that runs long, as a user would.
struct Impatient;

impl Host for Impatient {
    fn copy(&mut self, _: char, _: &str) {}
    fn paste(&mut self, _: char) -> Option<String> {
        Some("pasted\n".into())
    }
    fn pending_keys(&mut self) -> Vec<Key> {
        Vec::new()
    }
    fn is_closing(&mut self) -> bool {
        true
    }
    fn exchange(&mut self, _: Vec<(RequestId, Request)>) -> anyhow::Result<Option<Event>> {
        Ok(None)
    }
}

fn unstarted(options: &str) -> Ui {
    let (config, layers) = (Config::default(), Layers::default());
    let mut editor = editor(&config, &layers, &mut Vec::new());
    options.split_whitespace().for_each(|word| editor.set(word).unwrap());
    let mut ui = Ui::new(Surroundings {
        editor,
        config,
        flags: Flags { model: Some("a/b".parse().unwrap()), ..Flags::default() },
        directory: "/project".into(),
        themes: Themes::new(&layers, None, Colors::True, &mut Vec::new()),
        memory: Box::new(Forgetful),
    });
    crate::plugin::Plugins::built_in(&mut ui).unwrap();
    ui
}

/// On a turn that is still running, with a file to open.
fn interface(options: &str) -> rig::Rig {
    let Snapshot { page, mut approvals, .. } = snapshot();
    let mut rig = rig::Rig::new(rig::Talk(page.messages)).with_file("a", "日\t本 a\n\nx\n");
    options.split_whitespace().for_each(|word| rig.ui.editor.set(word).unwrap());
    rig.tell("s", SessionEvent::Status(Status::Waiting));
    rig.tell("s", SessionEvent::Asked(approvals.remove(0)));
    turns::fill(&mut rig);
    rig
}

/// A turn that is still running, with a request that waits.
fn snapshot() -> Snapshot {
    let message = |id, role, parts| Message {
        id: MessageId(id),
        turn: TurnId(1),
        created: Timestamp(0),
        role,
        parts,
    };
    let diff = FileDiff {
        path: "a".into(),
        hunks: "@@ -1 +1 @@\n-é\n+日\t本\n".into(),
        added: 1,
        removed: 1,
    };
    let result = ToolResult { diff: Some(diff.clone()), ..ToolResult::new("out\nput", "") };
    let call = ToolCall {
        name: "edit".into(),
        status: ToolStatus::Completed,
        result,
        ..ToolCall::default()
    };
    let reply = Part::text(
        "# 👩‍💻 **a**\n\n| x | y |\n|---|---|\n| `1` | 日本語 |\n\n```\n\tcode\n```\n- [l](u) e\u{301}",
    );
    let step = Role::Assistant { model: "a/b".parse().unwrap(), result: None };
    let messages = vec![
        message(1, Role::User, vec![Part::text("ask\n\n ∀x")]),
        message(2, step, vec![Part::Tool(call), reply]),
    ];
    let [tool, subject, reason, advice] = ["edit", "a", "why", "how"].map(String::from);
    let (part, rules) = (PartId { message: MessageId(2), index: 0 }, vec!["edit(a)".into()]);
    let (id, directory, now) = (SessionId("s".into()), "/project".into(), Timestamp(0));
    Snapshot {
        info: SessionInfo {
            id,
            title: "ask".into(),
            directory,
            created: now,
            updated: now,
            ..SessionInfo::default()
        },
        seq: Seq(2),
        page: Page { messages, has_earlier: false },
        settings: None,
        status: Status::Waiting,
        queue: Vec::new(),
        approvals: vec![Approval { part, tool, subject, diff: Some(diff), reason, rules, advice }],
        ..Snapshot::default()
    }
}

/// Mostly whole mappings, so that commands are reached, and some text between them.
fn random_keys(ui: &Ui, random: &mut fastrand::Rng) -> Vec<Key> {
    let next = ui.editor.continuations();
    let whole = [
        "<Esc>",
        "<Esc><Tab>",
        "<CR>",
        "日",
        "a b",
        "\u{301}",
        "@",
        "<Esc><C-w>",
        "<Esc>:vs a<CR>",
        "<Esc>:grep a<CR>:copen<CR>",
        "<Esc><C-w>s",
        "<Esc><Space>f",
        "<Esc>:btw why<CR>",
        "<Esc><Space>b",
        "<Esc>:context<CR>",
    ];
    match random.u8(..10) {
        0 | 1 => Key::sequence(random.choice(whole).unwrap()),
        _ => vec![random.choice(next).map_or(Key::from('a'), |it| it.key)],
    }
}

#[test]
fn no_input_panics_at_any_size_while_a_reply_streams() {
    let seeds = std::env::var("VIREO_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        eprintln!("seed {seed}");
        let mut random = fastrand::Rng::with_seed(seed);
        let mut rig = interface("");
        for step in 0..150 {
            let keys = random_keys(&rig.ui, &mut random);
            keys.into_iter().for_each(|key| rig.ui.key(key, &mut Impatient));
            match random.u8(..16) {
                0 => rig.ui.paste("two\n\tlines 👍🏽".into(), &mut Impatient),
                1 | 2 => {
                    let wheel = Pointer::Wheel(random.isize(-9..9));
                    let all = [Pointer::Press, Pointer::Drag, Pointer::Release, wheel];
                    rig.point(random.choice(all).unwrap(), (random.u16(..30), random.u16(..14)));
                }
                3 | 4 => {
                    let text = random.choice(["*x", "\n", "日 ", "```", "|"]).unwrap().into();
                    let id = PartId { message: MessageId(2), index: 1 };
                    rig.tell("s", SessionEvent::Delta { id, text });
                }
                _ => {}
            }
            if step % 10 == 0 {
                let most = random.choice([4, 12, 50]).unwrap();
                rig.resize(random.u16(1..2 * most), random.u16(1..most));
            }
            rig.settle();
        }
    }
}

#[test]
fn which_key_never_changes_what_keys_do() {
    for seed in 0..6 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut both = ["whichkey", "nowhichkey"].map(interface);
        for _ in 0..120 {
            let mut keys = random_keys(&both[1].ui, &mut random);
            // Anything else may be one of the menu's own keys, where it would only have cancelled.
            keys.truncate(if both[1].ui.editor.pending_keys().is_empty() { usize::MAX } else { 1 });
            let [with, without] = both.each_mut().map(|rig| {
                keys.iter().for_each(|key| rig.ui.key(*key, &mut Impatient));
                let editor = &rig.resize(50, 14).ui.editor;
                let buffer = editor.buffer();
                (buffer.text().to_string(), buffer.cursor(), editor.mode(), editor.pending_keys())
            });
            assert_eq!(with, without, "seed {seed}");
        }
    }
}

#[test]
fn no_two_commands_share_an_id_or_a_name() {
    let editor = Editor::new();
    let mut names: Vec<_> = crate::vim::ex_commands().map(|(name, _)| name).collect();
    names.extend(editor.keymap.commands.iter().map(|it| it.id.to_string()));
    for command in command::Command::all() {
        assert!(command.id.contains('.') && !command.description.is_empty(), "{}", command.id);
        for name in command.names.iter().chain([&command.id]) {
            assert!(!names.iter().any(|known| known == name), "{name}");
            names.push((*name).to_owned());
        }
    }
}
