//! A whole turn on a real model, served by a real `llama-server`. `scripts/test-real` installs both
//! and runs this. The model is tiny: it proves the wire and the loop, not skill.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use crate::support::home::Home;
use crate::support::mock::{APIS, KEY};

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

struct LlamaServer {
    child: Child,
    address: SocketAddr,
}

impl LlamaServer {
    fn start(home: &Home, window: u32) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let child = Command::new(format!("{ROOT}/.tools/llama/bin/llama-server"))
            .args(["--model", &format!("{ROOT}/.tools/smollm2-135m.gguf")])
            .args(["--chat-template-file", &format!("{ROOT}/scripts/local-model/tools.jinja")])
            .args(["--port", &address.port().to_string(), "--api-key", KEY])
            .args(["--ctx-size", &window.to_string()])
            .args("--jinja --offline --parallel 1 --threads 1".split(' '))
            .env_clear()
            .envs(&home.env)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .expect("llama-server, which scripts/test-real installs");
        let (mut server, deadline) =
            (Self { child, address }, Instant::now() + Duration::from_secs(120));
        // The server announces nothing that lasts across its versions, so it has to be asked.
        while !server.is_healthy() {
            assert_eq!(server.child.try_wait().unwrap(), None, "llama-server stopped");
            assert!(Instant::now() < deadline, "llama-server did not come up");
            std::thread::sleep(Duration::from_millis(50));
        }
        server
    }

    fn is_healthy(&self) -> bool {
        let mut status = [0; 12];
        let asked = TcpStream::connect(self.address).and_then(|mut socket| {
            socket.write_all(b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n")?;
            socket.read_exact(&mut status)
        });
        asked.is_ok() && status.ends_with(b"200")
    }
}

impl Drop for LlamaServer {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn calls_a_tool_and_finishes_the_turn_on_every_api() {
    let scratch = Home::new();
    let server = LlamaServer::start(&scratch, 8192);
    for api in APIS {
        let sampling = "provider.mock.models.mock-1 = { temperature = 0, max_output = 200 }";
        let home = Home::with_model(api, &format!("http://{}/v1", server.address), sampling);
        home.write("README.md", "ok\n");
        let run =
            home.vireo(&["run", "--tools", "read", "Call read with path README.md."]).success();

        let (calls, messages) = (home.calls(), home.messages());
        assert!(!calls.is_empty(), "{api}: {messages:#?}");
        assert_eq!(
            (&calls[0]["name"], &calls[0]["status"]),
            (&"read".into(), &"completed".into()),
            "{api}: {messages:#?}"
        );
        assert!(calls[0]["result"]["output"].as_str().unwrap().contains("ok"));
        let last = &messages.last().unwrap()["result"];
        assert_eq!(last["finish"], "stop", "{api}: {messages:#?}");
        assert!(last["usage"]["output"].as_u64() > Some(0) && !run.stdout.trim().is_empty());
    }
}

#[test]
#[ignore = "needs scripts/test-real"]
fn goes_on_past_the_end_of_its_window_on_every_api() {
    let scratch = Home::new();
    let server = LlamaServer::start(&scratch, 1024);
    let prompt = format!("{}Say ok.", "The quick brown fox jumps over the lazy dog. ".repeat(40));
    for api in APIS {
        let sampling = "provider.mock.models.mock-1 = { temperature = 0, max_output = 40 }";
        let home = Home::with_model(api, &format!("http://{}/v1", server.address), sampling);
        // So small a model may well run into its output limit, which fails a turn but ends a step.
        let args = ["run", "--tools", "", "--system", "Be brief.", &prompt, "--continue"];
        for turn in 0..3 {
            home.vireo(&args[..if turn == 0 { 6 } else { 7 }]);
        }
        let messages = home.messages();
        let summary = messages.iter().position(|it| it["parts"][1]["name"] == "summary");
        let answer = messages.iter().rposition(|it| it["role"] == "assistant");
        assert!(summary.is_some() && summary < answer, "{api}: {messages:#?}");
    }
}
