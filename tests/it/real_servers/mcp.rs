//! The reference servers of the Model Context Protocol.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};

use serde_json::json;

use super::start;
use crate::support::home::Home;
use crate::support::mock::{Mock, Reply};
use crate::support::servers::wait_until;
use crate::tools::play;

const CONFIG: &str = "permission.allow = ['tool(mcp__real__*)']\nmcp.real.wait = 60";

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn use_everything(mock: &Mock, home: &Home) {
    let calls = [
        ("mcp__real__echo", json!({ "message": "héllo" })),
        ("mcp__real__get-sum", json!({ "a": 2, "b": 3 })),
        ("mcp__real__get-sum", json!({ "a": "two" })),
        ("mcp__real__get-tiny-image", json!({})),
    ];
    let told = play(mock, home, &[], &calls);
    assert_eq!(told[..2], ["Echo: héllo", "The sum of 2 and 3 is 5."]);
    let calls = home.calls();
    assert_eq!(calls[2]["status"], "error", "{}", told[2]);
    assert_eq!(calls[3]["result"]["images"][0]["media_type"], "image/png");

    mock.reply(Reply::text("ok"));
    let prompt = "/real:args-prompt Oslo @real:demo://resource/dynamic/text/7";
    home.vireo(&["run", prompt]).success();
    let said = mock.requests().pop().unwrap().user_texts().concat();
    assert!(said.contains("weather in Oslo") && said.contains("Resource 7"), "{said}");
}

#[test]
#[ignore = "run by scripts/test-real"]
fn everything_on_stdio() {
    let (mock, home) =
        start("anthropic", &format!("{CONFIG}\nmcp.real.command = ['mcp-server-everything']"));
    use_everything(&mock, &home);
}

#[test]
#[ignore = "run by scripts/test-real"]
fn everything_on_http() {
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let (mock, home) =
        start("openai-responses", &format!("{CONFIG}\nmcp.real.url = 'http://{address}/mcp'"));
    let mut server = Command::new("mcp-server-everything");
    server
        .arg("streamableHttp")
        .env_clear()
        .envs(&home.env)
        .env("PORT", address.port().to_string());
    let _server = Running(server.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    wait_until("the server to listen", || TcpStream::connect(address).is_ok());
    use_everything(&mock, &home);
}

#[test]
#[ignore = "run by scripts/test-real"]
fn filesystem() {
    let (mock, home) = start(
        "openai-chat",
        &format!("{CONFIG}\nmcp.real.command = ['mcp-server-filesystem', '.']"),
    );
    let path = home.project.join("note.txt");
    let calls = [
        ("mcp__real__write_file", json!({ "path": path, "content": "by the server\n" })),
        ("mcp__real__read_text_file", json!({ "path": path })),
    ];
    assert_eq!(play(&mock, &home, &[], &calls)[1], "by the server\n");
    assert_eq!(home.read("note.txt"), "by the server\n");
}
