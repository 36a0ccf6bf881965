//! Files by drag, the clipboard's image, and other sessions.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::setup;
use crate::support::mock::{Reply, Said};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};

/// The start of an image of one pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0";

#[test]
fn a_dragged_file_is_attached_and_other_pastes_stay_text() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Seen."));
    home.write("my notes.md", "the secret word");
    fs::write(home.path("shot.png"), PNG).unwrap();
    let [notes, shot] =
        ["project/my notes.md", "shot.png"].map(|it| home.path(it).display().to_string());
    let mut pty = Pty::start(&home, &[]);
    pty.send("see ")
        .paste(&format!("'{notes}' {shot} "))
        .wait_for("see @\"my notes.md\" @~/shot.png");
    pty.send("at=").paste(&shot).wait_for(&format!("at={shot}"));
    pty.send(ESC).paste(&notes).wait_for(&format!("at={shot} @"));
    pty.send(ENTER).wait_for("Seen.");
    let request = &mock.requests()[0];
    assert!(request.body.to_string().contains("the secret word"));
    assert_eq!(request.said.iter().filter(|it| matches!(it, Said::Image(_))).count(), 1);
}

#[test]
fn the_image_on_the_clipboard_is_attached_and_outlasts_a_restart() {
    let (mock, mut home) = setup("");
    mock.reply(Reply::text("Seen."));
    Pty::start(&home, &[]).say("/image").wait_for("takes wl-paste, xclip or pngpaste");
    home.write("bin/wl-paste", "#!/bin/sh\n[ \"$*\" = '--type image/png' ] && cat clipboard\n");
    fs::set_permissions(home.project.join("bin/wl-paste"), PermissionsExt::from_mode(0o755))
        .unwrap();
    home.env.insert("PATH".into(), format!("{}/bin:/usr/bin:/bin", home.project.display()));
    home.env.insert("WAYLAND_DISPLAY".into(), "scratch".into());

    let mut pty = Pty::start(&home, &[]);
    home.write("clipboard", "only text");
    pty.send(CTRL_G).send("ii").wait_for("the clipboard holds no PNG image");
    home.write("clipboard", PNG);
    pty.send("what is").send(CTRL_G).send("iithis?").wait_for(".png this?");
    pty.quit();

    let mut pty = Pty::start(&home, &[]);
    pty.wait_for("what is @~/.cache/vireo/pasted/");
    pty.send(ENTER).wait_for("Seen.");
    assert!(mock.requests()[0].said.iter().any(|it| matches!(it, Said::Image(_))));
}

#[test]
fn another_session_is_attached_from_a_picker_or_by_completion() {
    let (mock, home) = setup("");
    mock.reply(Reply::text("Use a fake clock.")).reply(Reply::text("Seen."));
    home.vireo(&["run", "about flaky tests"]).success();
    let mut pty = Pty::start(&home, &[]);
    pty.send("as in").send(CTRL_G).send("is").say("flaky").say("please").wait_for("Seen.");
    assert!(mock.requests()[1].body.to_string().contains("Use a fake clock."));
    let id = home.sessions()[1]["id"].as_str().unwrap().to_owned();
    pty.send("@session:flak").wait_for("complete");
    pty.send("\t").wait_for(&format!("❯ @session:{id}"));
}
