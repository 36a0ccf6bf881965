//! `vireo auth`, against a gateway that revokes a login whose refresh token is used twice.

use std::collections::HashMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::home::{Finished, Home};
use crate::support::mock::http::{Exchange, Server};

#[derive(Default)]
struct State {
    /// The errors that polls get before one succeeds, last first.
    polls: Vec<&'static str>,
    /// How many pairs of tokens have been issued. Only the latest works.
    issued: usize,
    is_access_revoked: bool,
    is_login_revoked: bool,
    /// The key and the organisation of each prompt that was answered.
    prompts: Vec<String>,
}

struct Gateway {
    home: Home,
    state: Arc<Mutex<State>>,
    _server: Server,
}

impl State {
    fn issue(&mut self) -> (u16, Value) {
        self.issued += 1;
        self.is_access_revoked = false;
        let [access, refresh] =
            ["access", "refresh"].map(|it| format!("{it}-token+{}", self.issued));
        (200, json!({ "access_token": access, "refresh_token": refresh, "expires_in": 3600 }))
    }

    fn answer(&mut self, exchange: &Exchange) -> (u16, Value) {
        let form: HashMap<_, _> = form_urlencoded::parse(&exchange.body).into_owned().collect();
        let field = |name: &str| form.get(name).map_or("", String::as_str);
        let header = |name: &str| exchange.headers.get(name).map_or("", String::as_str);
        let key = header("authorization").trim_start_matches("Bearer ");
        let is_valid = key.starts_with("key-")
            || key == format!("access-token+{}", self.issued) && !self.is_access_revoked;
        match (&*exchange.target, field("grant_type")) {
            ("POST /device" | "POST /token", _) if field("client_id") != "vireo cli" => {
                (401, json!({ "error": "invalid_client" }))
            }
            ("POST /device", _) => (
                200,
                json!({
                    "device_code": "d&1", "user_code": "WXYZ-1234", "interval": 0,
                    "verification_uri": "https://example.com/go", "expires_in": 600,
                }),
            ),
            ("POST /token", "urn:ietf:params:oauth:grant-type:device_code") => {
                assert_eq!(field("device_code"), "d&1");
                self.polls.pop().map_or_else(|| self.issue(), |it| (400, json!({ "error": it })))
            }
            ("POST /token", "refresh_token") => {
                let token = field("refresh_token");
                self.is_login_revoked |= token != format!("refresh-token+{}", self.issued);
                if self.is_login_revoked {
                    let said = format!("{token} is revoked");
                    return (400, json!({ "error": "invalid_grant", "error_description": said }));
                }
                // Time for the other processes to find that they need a token too.
                std::thread::sleep(Duration::from_millis(200));
                self.issue()
            }
            _ if !is_valid => (401, json!({ "error": { "message": format!("{key} is no good") } })),
            ("GET /orgs", _) => {
                (200, json!([{ "id": "o1", "name": "Home" }, { "id": "o2", "name": "Lab" }]))
            }
            ("GET /v1/models", _) => (200, json!({ "data": [{ "id": "listed" }] })),
            _ => {
                self.prompts.push(format!("{key} {}", header("x-org-id")).trim().to_owned());
                let choice = json!({ "delta": { "content": "hi" }, "finish_reason": "stop" });
                (200, json!({ "choices": [choice] }))
            }
        }
    }
}

impl Gateway {
    fn start() -> Self {
        let state = Arc::new(Mutex::new(State::default()));
        let shared = state.clone();
        let server = Server::start(move |exchange| {
            let (status, body) = shared.lock().unwrap().answer(&exchange);
            match body.get("choices") {
                Some(_) => exchange.respond(200, &[], format!("data: {body}\n\ndata: [DONE]\n\n")),
                None => exchange.respond(status, &[], body.to_string()),
            }
        });
        let (home, url) = (Home::new(), server.url());
        home.config(&format!(
            "model = 'work/m'\n[provider.work]\nbase_url = '{url}/v1'\n[provider.work.oauth]\n\
             client_id = 'vireo cli'\ndevice_url = '{url}/device'\ntoken_url = '{url}/token'\n\
             organizations_url = '{url}/orgs'\n"
        ));
        Self { home, state, _server: server }
    }

    fn auth(&self, words: &str) -> Finished {
        self.home.vireo(&["auth"].into_iter().chain(words.split(' ')).collect::<Vec<_>>())
    }

    fn add_key(&self, name: &str, key: &str) -> Finished {
        self.home.vireo_with_stdin(&["auth", "login", "work", name, "--key"], key.as_bytes())
    }

    /// The key and organisation that a new session's prompt is sent with.
    fn sender(&self) -> String {
        self.home.vireo(&["run", "hello"]).success();
        self.state.lock().unwrap().prompts.pop().unwrap()
    }

    fn file(&self) -> std::path::PathBuf {
        self.home.path(".local/share/vireo/accounts.json")
    }
}

#[test]
fn accounts_are_added_chosen_and_removed_but_never_swapped() {
    let gateway = Gateway::start();
    gateway.add_key("one", "\u{feff}key-first\r\n").success();
    gateway.add_key("two", "key-second").success();
    assert_eq!(fs::metadata(gateway.file()).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(gateway.auth("list").success().stdout, "   work  one  key\n*  work  two  key\n");
    assert!(!gateway.auth("list --json").success().stdout.contains("key-"));
    assert_eq!(gateway.sender(), "key-second");
    gateway.auth("use work one").success();
    assert_eq!(gateway.sender(), "key-first");

    gateway.auth("logout work").failure("name one of these accounts: one, two");
    gateway.auth("logout work one").success();
    assert!(!fs::read_to_string(gateway.file()).unwrap().contains("key-first"));
    gateway.home.vireo(&["run", "hello"]).failure("vireo auth login work one");
    gateway.auth("use work two").success();
    assert_eq!(gateway.sender(), "key-second");
}

#[test]
fn a_bad_login_saves_nothing() {
    let gateway = Gateway::start();
    gateway.add_key("a", " \n").failure("the key is empty");
    gateway.add_key("a", "two\nlines").failure("a character that no key has");
    gateway.add_key("a", &"k".repeat(20_000)).failure("over 16 KiB");
    gateway.add_key("a/b", "key-a").failure("an account's name is");
    gateway.auth("login wrok").failure("did you mean `work`?");
    gateway.auth("login work --command true").failure("it printed nothing");
    gateway.auth("login work --command false").failure("exit status: 1");
    gateway.auth("login work --organization Moon").failure("(there are: Home, Lab)");
    gateway.auth("use work a").failure("is not there");
    for (error, cause) in [("access_denied", "was denied"), ("expired_token", "code expired")] {
        gateway.state.lock().unwrap().polls = vec![error, "authorization_pending"];
        gateway.auth("login work").failure(cause);
    }
    let set = ["config", "set", "provider.work.oauth.token_url", "ftp://127.0.0.1/token"];
    gateway.home.vireo(&set).success();
    gateway.auth("login work").failure("must begin with https://");
    assert!(!gateway.file().exists());
}

#[test]
fn a_command_prints_the_key_and_is_asked_again_if_it_is_refused() {
    let gateway = Gateway::start();
    let command = "echo >> runs; case $(wc -l < runs) in *2) echo stale ;; \
                   *) echo KEY-PRINTED | tr A-Z a-z; echo note ;; esac";
    gateway.home.vireo(&["auth", "login", "work", "--command", command]).success();
    assert_eq!(gateway.sender(), "key-printed");
    assert_eq!(fs::read_to_string(gateway.home.path("runs")).unwrap(), "\n\n\n");
    assert!(!fs::read_to_string(gateway.file()).unwrap().contains("key-printed"));
}

#[test]
fn a_device_login_is_renewed_until_the_gateway_revokes_it() {
    let gateway = Gateway::start();
    gateway.state.lock().unwrap().polls = vec!["authorization_pending"; 2];
    let login = gateway.auth("login work").success();
    assert_eq!(login.stderr, "Open https://example.com/go and enter the code WXYZ-1234\n");
    assert_eq!(gateway.sender(), "access-token+1 o1");
    assert!(gateway.home.vireo(&["models"]).success().stdout.contains("work/listed"));
    gateway.auth("use work default --organization Lab").success();

    gateway.state.lock().unwrap().is_access_revoked = true;
    assert_eq!(gateway.sender(), "access-token+2 o2");

    let mut state = gateway.state.lock().unwrap();
    (state.is_access_revoked, state.is_login_revoked) = (true, true);
    drop(state);
    let run = gateway.home.vireo(&["run", "hello"]).failure("vireo auth login work default");
    assert!(run.stderr.contains("*** is revoked"), "{run:?}");
}

#[test]
fn an_expired_token_is_refreshed_once_by_many_processes() {
    let gateway = Gateway::start();
    gateway.auth("login work").success();
    gateway.sender();
    let mut saved: Value = serde_json::from_slice(&fs::read(gateway.file()).unwrap()).unwrap();
    saved["providers"]["work"]["accounts"]["default"]["oauth"]["expires"] = json!(1);
    fs::write(gateway.file(), saved.to_string()).unwrap();

    let runs = [(); 5].map(|()| gateway.home.command(&["run", "hello"]).spawn().unwrap());
    for run in runs {
        Finished::from(run.wait_with_output().unwrap()).success();
    }
    let state = gateway.state.lock().unwrap();
    assert_eq!(
        (state.issued, &state.prompts[..]),
        (2, &["access-token+2 o1"; 5].map(String::from)[..])
    );
}
