//! The interface on a server's engine, from a home that has neither its files nor its model.

use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use rustix::process::Signal;
use serde_json::json;

use super::setup;
use crate::support::home::{BINARY, Home};
use crate::support::mock::http::Server;
use crate::support::mock::{Gate, Reply};
use crate::support::pty::{CTRL_G, ENTER, ESC, Pty};
use crate::support::served::{PASSWORD, Served};

fn laptop() -> Home {
    let mut home = Home::new();
    home.env.insert("VIREO_SERVER_PASSWORD".into(), PASSWORD.into());
    home
}

/// Passes connections on to `target`. Gives its own address, and what cuts them all.
fn relay(target: String) -> (String, impl Fn()) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (address, open) = (listener.local_addr().unwrap(), Arc::new(Mutex::new(Vec::new())));
    let accepted = Arc::clone(&open);
    thread::spawn(move || {
        for near in listener.incoming().flatten() {
            let Ok(far) = TcpStream::connect(&target) else { return };
            let copy = |stream: &TcpStream| stream.try_clone().unwrap();
            accepted.lock().unwrap().push(copy(&near));
            for (mut from, mut to) in [(copy(&near), copy(&far)), (far, near)] {
                thread::spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
        }
    });
    let cut = move || {
        open.lock().unwrap().drain(..).for_each(|it: TcpStream| drop(it.shutdown(Shutdown::Both)))
    };
    (address.to_string(), cut)
}

#[test]
fn the_interface_works_on_the_server_s_files_and_sends_its_own_along() {
    let ((mock, home), laptop) = (setup(""), laptop());
    home.write("far_side.txt", "old\n");
    laptop.write("near.txt", "from the laptop\n");
    let server = Served::start(&home);
    mock.reply(Reply::tool("write", json!({ "path": "made.txt", "content": "fresh\n" })));
    mock.reply(Reply::text("Written."));
    let mut pty = Pty::start(&laptop, &["attach", &server.address]);
    pty.wait_for(&format!("http://{}", server.address));
    pty.send("see @far").wait_for("far_side.txt");
    pty.send("_side.txt ").paste(laptop.project.join("near.txt").to_str().unwrap()).send(ENTER);
    pty.wait_for("+ fresh");
    pty.send(CTRL_G).send("y").wait_for("Written.");
    assert_eq!(home.read("made.txt"), "fresh\n");
    let said = mock.requests()[0].user_texts().concat();
    assert!(said.contains("old") && said.contains("from the laptop"), "{said}");

    pty.send(ESC).say(":diff").wait_for("@@");
    pty.say(":q").say(":e ~/project/far_side.txt").wait_for("1 old");
    pty.quit();
    assert!(laptop.engines().is_empty() && pty.output().contains("vireo attach http://"));
    Pty::start(&laptop, &["attach", &server.address, "--continue"]).wait_for("Written.");
}

#[test]
fn a_cut_connection_and_a_restarted_server_leave_no_gap_and_no_duplicate() {
    let ((mock, home), laptop) = (setup(""), laptop());
    let (mut server, gate) = (Served::start(&home), Gate::default());
    let (address, cut) = relay(server.address.clone());
    mock.reply(Reply::text("one two").hold(&gate).say(" three four."));
    let mut pty = Pty::start(&laptop, &["attach", &address]);
    pty.say("x").wait_for("one two");
    cut();
    gate.open();
    let screen = pty.wait_for("one two three four.");
    assert!(screen.matches("one").count() == 1 && !screen.contains("draft is kept"), "{screen}");

    mock.reply(Reply::text("Partly").stall()).reply(Reply::text("The rest."));
    let mut pty = Pty::start(&laptop, &["attach", &server.address, "--continue"]);
    pty.wait_for("four.");
    pty.say("again").wait_for("Partly");
    pty.send("my draft").wait_for("❯ my draft");
    server.end(Signal::TERM);
    pty.wait_for("cannot reach");
    let _server = Served::on_port(&home, server.port());
    let screen = pty.wait_for("The rest.");
    assert!(screen.matches("Partly").count() == 1 && screen.contains("❯ my draft"), "{screen}");
}

#[test]
fn a_forced_quit_stops_its_own_turn_and_not_the_server() {
    let ((mock, home), laptop) = (setup(""), laptop());
    let server = Served::start(&home);
    mock.reply(Reply::text("Going").stall());
    let mut pty = Pty::start(&laptop, &["attach", &server.address]);
    pty.say("x").wait_for("Going");
    assert_eq!(pty.send(ESC).say(":qa!").wait_exit(), 0);
    Pty::start(&laptop, &["attach", &server.address, "-c"]).wait_for("Interrupted.");
}

#[test]
fn what_keeps_it_from_attaching_is_named_and_a_missing_password_is_asked_for() {
    let ((_mock, home), mut laptop) = (setup(""), laptop());
    let server = Served::start(&home);
    let old = Server::start(|exchange| exchange.respond(200, &[], r#"{"version":"0.0.1"}"#));
    laptop.vireo(&["attach", &old.url()]).failure("is vireo 0.0.1, and this is");
    laptop
        .vireo(&["attach", &format!("http://vireo:x@{}", server.address)])
        .failure("set VIREO_SERVER");
    laptop.env.insert("VIREO_SERVER_PASSWORD".into(), "wrong".into());
    laptop.vireo(&["attach", &server.address]).failure("refuses the password");

    laptop.env.remove("VIREO_SERVER_PASSWORD");
    let mut pty = Pty::spawn(&laptop, BINARY, &["attach", &server.address]);
    pty.wait_for("password:");
    pty.say(PASSWORD).wait_for("❯");
    assert!(!pty.output().contains("sesame"));
}
