//! MCP over HTTP: headers, and a login against a strict authorization server.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::Url;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::listed;
use crate::support::home::Home;
use crate::support::mock::http::{Exchange, Server};

const JSON: &[(&str, &str)] = &[("content-type", "application/json")];

/// What the server takes as proof.
#[derive(Default)]
struct Gate {
    token: String,
    challenge: String,
    issued: usize,
}

fn serve(gate: &Arc<Mutex<Gate>>) -> Server {
    let gate = Arc::clone(gate);
    Server::start(move |exchange| {
        let base = format!("http://{}", exchange.headers["host"]);
        let gate = &mut *gate.lock().unwrap();
        let body = match exchange.target.as_str() {
            "GET /.well-known/oauth-protected-resource/mcp" => {
                json!({ "resource": format!("{base}/mcp"), "authorization_servers": [base] })
            }
            "GET /.well-known/oauth-authorization-server" => json!({
                "issuer": base,
                "authorization_endpoint": format!("{base}/authorize"),
                "token_endpoint": format!("{base}/token"),
                "registration_endpoint": format!("{base}/register"),
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
            }),
            "POST /register" => {
                let asked: Value = serde_json::from_slice(&exchange.body).unwrap();
                json!({ "client_id": "client", "redirect_uris": asked["redirect_uris"] })
            }
            "POST /token" => return token(gate, &exchange),
            target if target.ends_with(" /mcp") => return mcp(gate, &base, &exchange),
            _ => return exchange.respond(404, &[], ""),
        };
        exchange.respond(200, JSON, body.to_string());
    })
}

fn token(gate: &mut Gate, exchange: &Exchange) {
    let form: HashMap<_, _> = form_urlencoded::parse(&exchange.body).into_owned().collect();
    let is_sound = match form["grant_type"].as_str() {
        "refresh_token" => form["refresh_token"] == format!("refresh-{}", gate.issued),
        _ => URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])) == gate.challenge,
    };
    if !is_sound {
        return exchange.respond(400, JSON, r#"{"error":"invalid_grant"}"#);
    }
    gate.issued += 1;
    gate.token = format!("access-{}", gate.issued);
    let refresh = format!("refresh-{}", gate.issued);
    let grant =
        json!({ "access_token": gate.token, "token_type": "Bearer", "refresh_token": refresh });
    exchange.respond(200, JSON, grant.to_string());
}

fn mcp(gate: &Gate, base: &str, exchange: &Exchange) {
    if exchange.headers.get("authorization") != Some(&format!("Bearer {}", gate.token)) {
        let challenge =
            format!("Bearer resource_metadata=\"{base}/.well-known/oauth-protected-resource/mcp\"");
        return exchange.respond(401, &[("www-authenticate", &challenge)], "");
    }
    let message: Value = serde_json::from_slice(&exchange.body).unwrap_or_default();
    let result = match message["method"].as_str() {
        Some("initialize") => json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "tools": {} },
            "serverInfo": { "name": "web", "version": "1" },
        }),
        Some("tools/list") => json!({ "tools": [{ "name": "ping", "inputSchema": {} }] }),
        Some(_) => return exchange.respond(202, &[], ""),
        None => return exchange.respond(405, &[], ""),
    };
    let reply = json!({ "jsonrpc": "2.0", "id": message["id"], "result": result });
    exchange.respond(200, JSON, reply.to_string());
}

/// Plays the browser: approves the login that vireo prints, after a visit with the wrong state.
fn log_in(home: &Home, gate: &Mutex<Gate>) {
    let mut login = home.command(&["mcp", "login", "web"]).env("BROWSER", "true").spawn().unwrap();
    let mut said = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let url: Url = said.find_map(|line| line.parse().ok().filter(Url::has_host)).unwrap();
    let query: HashMap<_, _> = url.query_pairs().into_owned().collect();
    gate.lock().unwrap().challenge = query["code_challenge"].clone();
    let back: Url = query["redirect_uri"].parse().unwrap();
    let visit = |state: &str| {
        let mut socket = TcpStream::connect(back.authority()).unwrap();
        write!(socket, "GET {}?code=c&state={state} HTTP/1.1\r\n\r\n", back.path()).unwrap();
        let mut page = String::new();
        socket.read_to_string(&mut page).map(|_| page).unwrap()
    };
    assert_eq!(visit("stale"), "");
    assert!(visit(&query["state"]).contains("logged in"), "{:?}", said.collect::<Vec<_>>());
    assert!(login.wait().unwrap().success());
}

#[test]
fn a_header_takes_its_key_from_the_environment() {
    let server = serve(&Arc::new(Mutex::new(Gate { token: "k".into(), ..Gate::default() })));
    let (mut home, url) = (Home::new(), format!("{}/mcp", server.url()));
    home.vireo(&["mcp", "add", "web", &url, "--header", "Authorization: Bearer ${KEY}"]).success();
    assert_eq!(listed(&home)[0]["detail"], "the variable KEY is not set");
    home.env.insert("KEY".into(), "k".into());
    assert_eq!(listed(&home), json!([{ "name": "web", "state": "ready", "detail": "1 tool" }]));
}

#[test]
fn a_login_is_kept_renewed_and_forgotten() {
    let gate = Arc::new(Mutex::new(Gate { token: "none yet".into(), ..Gate::default() }));
    let (server, home) = (serve(&gate), Home::new());
    home.vireo(&["mcp", "add", "web", &format!("{}/mcp", server.url())]).success();
    let state = || listed(&home)[0]["state"].clone();
    assert_eq!(listed(&home)[0]["detail"], "run `vireo mcp login web`");

    log_in(&home, &gate);
    assert_eq!(state(), "ready");
    let saved = fs::read_dir(home.path(".local/share/vireo/mcp")).unwrap().next().unwrap().unwrap();
    assert_eq!(saved.metadata().unwrap().permissions().mode() & 0o077, 0);

    for issued in [2, 3] {
        gate.lock().unwrap().token = "expired".into();
        assert_eq!((state(), gate.lock().unwrap().issued), (json!("ready"), issued));
    }
    home.vireo(&["mcp", "logout", "web"]).success();
    assert_eq!(state(), "needs-login");
}
