//! Every view, at three sizes.

use super::rig::{Rig, Talk};
use super::*;

const REPLY: &str = "## 日本語 and emoji 👩‍💻\n\nThe test sleeps on the **wall clock**, so it fails \
    when the machine is slow. 修正は簡単です。\n\n| Case | 結果 |\n|---|--:|\n| idle 🎉 | 1 ms |\n\n\
    > Inject a clock.\n\n1. see [docs](https://example.com)\n\n```rust\nclock.sleep(wait); // 待つ\n```";
const FILE: &str = "// 時計 ⏰\nfn retry(wait: Duration) {\n\tsleep(wait); // a comment that is long enough to wrap\n}\n";

fn talk() -> Talk {
    let hunks = "@@ -3 +3 @@\n-\tsleep(wait);\n+\tclock.sleep(wait);\n".to_owned();
    let diff = Some(FileDiff { path: "src/net.rs".into(), hunks, added: 1, removed: 1 });
    let (status, result) = (ToolStatus::Completed, ToolResult { diff, ..ToolResult::default() });
    (Talk::default().user("なぜ flaky? 🤔").reply(REPLY))
        .step(vec![Part::Tool(ToolCall {
            name: "edit".into(),
            status,
            result,
            ..ToolCall::default()
        })])
        .call("cargo test", ToolStatus::Error, "失敗 ❌")
}

fn views(width: u16, height: u16) -> String {
    let opened = |keys: &[&str]| {
        let mut rig =
            Rig::new(talk()).with_file("src/net.rs", FILE).with_file("説明 📄.md", "# wait");
        rig.sessions.insert("t".into(), Talk::default().user("文書 pass 📝").0);
        (rig.diff, rig.staging) = (super::reviewing::diff(), super::reviewing::staging());
        rig.resize(width, height);
        for keys in keys {
            rig.keys(keys);
        }
        rig
    };
    let mut approval = opened(&[]);
    approval.tell("s", SessionEvent::Asked(snapshot().approvals.remove(0)));
    let mut home = Rig::at_home(talk());
    let views = [
        ("home", home.resize(width, height).screen().replace(env!("CARGO_PKG_VERSION"), "X.Y.Z")),
        ("transcript", opened(&["i次は 👍"]).screen()),
        ("scrolled", opened(&["<Tab>gg"]).screen()),
        ("approval", approval.screen()),
        ("file", opened(&[":e src/net.rs<CR>x"]).screen()),
        ("splits", opened(&[":vs src/net.rs<CR>", ":sp 説明 📄.md<CR>"]).screen()),
        ("quickfix", opened(&[":grep wait<CR>", ":copen<CR>"]).screen()),
        ("side panel", opened(&["i/btw なぜ?<CR>", "<C-g>bbそれで"]).screen()),
        ("context", opened(&[":context<CR>gppjdd"]).screen()),
        ("context bill", opened(&[":context<CR>jdd:w<CR>"]).screen()),
        ("staged", opened(&["<Tab>u"]).screen()),
        ("diff", opened(&[":diff<CR>/clock<CR>gcc時計?<CR>"]).screen()),
        ("side by side", opened(&[":diff<CR>gl]f]f"]).screen()),
        ("tabs", opened(&[":sessions t<CR>"]).screen()),
        ("file picker", opened(&["<Space>ff"]).screen()),
        ("grep picker", opened(&["<Space>fgsleep"]).screen()),
        ("session picker", opened(&["<Space>sl"]).screen()),
        ("completion", opened(&["i@"]).screen()),
        ("dialog", { approval.keys("<C-g>Nいいえ 🙅").screen() }),
        ("which-key", opened(&["<Tab>yi"]).screen()),
        ("toast", opened(&[":間違い<CR>"]).screen()),
        ("document", opened(&[":間違い<CR>:messages<CR>"]).screen()),
    ];
    views.map(|(name, screen)| format!("==== {name}\n{screen}")).concat()
}

at_three_sizes!(views);

#[test]
fn an_echo_paints_the_prompt_as_the_next_frame_does() {
    let (mut rig, mut echoes) = (Rig::new(Talk::default()), 0);
    rig.keys("i");
    for key in "日本 words ".repeat(30).chars() {
        let mut echoed = rig.frame.clone();
        rig.ui.key(key.into(), &mut Impatient);
        let echo = rig.ui.echo(&mut echoed);
        let caret = rig.ui.draw(&mut rig.frame);
        if let Some((_, own)) = echo {
            assert_eq!((&echoed, Some(own)), (&rig.frame, caret));
            echoes += 1;
        }
    }
    assert!((250..270).contains(&echoes), "{echoes} keys were echoed");
}
