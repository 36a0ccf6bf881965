//! `vireo serve` in a scratch home, and just enough of an HTTP client for it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command};
use std::time::Duration;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD as BASE64;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use super::home::Home;

pub const PASSWORD: &str = "sesame, öffne dich";

pub struct Served {
    child: Child,
    /// `HOST:PORT`.
    pub address: String,
    pub password: String,
}

/// With its body unread.
pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    body: BufReader<TcpStream>,
}

#[derive(Debug, Default, Clone, PartialEq)]
pub struct Sent {
    pub id: String,
    pub name: String,
    pub data: Value,
}

impl Served {
    pub fn start(home: &Home) -> Self {
        Self::on_port(home, "0")
    }

    pub fn on_port(home: &Home, port: &str) -> Self {
        Self::spawn(home.command(&["serve", "--port", port]).env("VIREO_SERVER_PASSWORD", PASSWORD))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let (mut child, mut password) = (command.spawn().unwrap(), PASSWORD.to_owned());
        for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
            match line.strip_prefix("Listening on http://") {
                Some(address) => return Self { child, address: address.into(), password },
                None => password = line.rsplit(' ').next().unwrap().into(),
            }
        }
        panic!("the server did not start: {:?}", child.wait_with_output());
    }

    pub fn port(&self) -> &str {
        self.address.rsplit(':').next().unwrap()
    }

    /// Returns its exit status.
    pub fn end(&mut self, signal: Signal) -> Option<i32> {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
        self.child.wait().unwrap().code()
    }

    pub fn authorization(&self) -> String {
        format!("Authorization: Basic {}", BASE64.encode(format!("vireo:{}", self.password)))
    }

    /// `target` is such as `GET /doc`. `headers` take the place of the usual ones of their names.
    pub fn bare(&self, target: &str, headers: &[&str], body: &str) -> Response {
        let (host, length) =
            (format!("Host: {}", self.address), format!("Content-Length: {}", body.len()));
        let name = |header: &str| header.split(':').next().map(str::to_owned);
        let mut all = vec![&*host, &length, "Content-Type: application/json"];
        all.retain(|usual| headers.iter().all(|own| name(own) != name(usual)));
        all.extend(headers);
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        // In this version a body simply ends with its connection.
        stream
            .write_all(
                format!("{target} HTTP/1.0\r\n{}\r\n\r\n{body}", all.join("\r\n")).as_bytes(),
            )
            .unwrap();
        let mut body = BufReader::new(stream);
        let head: Vec<_> =
            (&mut body).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        Response {
            status: head[0][9..12].parse().unwrap(),
            head: head.join("\n").to_lowercase(),
            body,
        }
    }

    /// With the password.
    pub fn request(&self, target: &str, headers: &[&str], body: &str) -> Response {
        self.bare(target, &[headers, &[&self.authorization()]].concat(), body)
    }

    pub fn post(&self, route: &str, body: Value) -> Response {
        self.request(&format!("POST /{route}"), &[], &body.to_string())
    }

    /// The reply to a request that has to succeed.
    #[track_caller]
    pub fn call(&self, route: &str, body: Value) -> Value {
        let response = self.post(route, body);
        let (status, reply) = (response.status, response.json());
        assert!(status < 300, "{route} gave {status} {reply}");
        reply
    }

    pub fn events(&self, path: &str, after: &str) -> Response {
        let response =
            self.request(&format!("GET {path}"), &[&format!("Last-Event-ID: {after}")], "");
        assert!(response.head.contains("text/event-stream"), "{}", response.head);
        response
    }

    pub fn create(&self, home: &Home, session: &str) {
        self.call("session/create", json!({ "session": session, "directory": home.project }));
    }

    pub fn send(&self, session: &str, text: &str) {
        let settings = json!({ "model": "mock/mock-1", "permission_mode": "ask" });
        let input = json!({ "parts": [{ "type": "text", "text": text }], "settings": settings });
        self.call("session/send", json!({ "session": session, "input": input }));
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Response {
    pub fn text(mut self) -> String {
        let mut text = String::new();
        self.body.read_to_string(&mut text).unwrap();
        text
    }

    pub fn json(self) -> Value {
        serde_json::from_str(&self.text()).unwrap_or_default()
    }

    /// The status, and the code of the failure.
    pub fn refusal(self) -> String {
        let status = self.status;
        format!("{status} {}", self.json()["code"].as_str().unwrap_or_default())
    }

    /// The events up to and with the first whose data holds `text`.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> Vec<Sent> {
        let (mut events, mut open) = (Vec::new(), Sent::default());
        for line in (&mut self.body).lines().map_while(Result::ok) {
            match line.split_once(": ") {
                Some(("id", id)) => open.id = id.into(),
                Some(("event", name)) => open.name = name.into(),
                Some(("data", data)) => open.data = serde_json::from_str(data).unwrap(),
                _ if open.data.is_null() => {}
                _ => {
                    let is_last = open.data.to_string().contains(text);
                    events.push(std::mem::take(&mut open));
                    if is_last {
                        return events;
                    }
                }
            }
        }
        panic!("waited for {text:?}, but the events are {events:#?}");
    }
}
