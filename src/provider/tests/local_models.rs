//! Downloading weights and starting `llama-server`. The server here is a script that notes its
//! arguments and fails; the ignored test uses the real one, which `scripts/test-real` provides.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::sync::Mutex;

use sha2::{Digest, Sha256};

use super::mock::http::Server;
use super::*;
use crate::lock::held;

const WEIGHTS: &str = "GGUF, and then a great many numbers";

fn with_failing_server(setup: Setup) -> Setup {
    let program = setup.folder.path().join("llama-server");
    fs::write(&program, "#!/bin/sh\necho \"error: $2 $OPENAI_API_KEY.\"\necho exiting\n").unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o755)).unwrap();
    let path = setup.folder.path().display().to_string();
    setup.var("PATH", &path).var("OPENAI_API_KEY", "private")
}

async fn connect(providers: &Providers, model: &str) -> (Result<ModelInfo>, Vec<(u64, u64)>) {
    let bytes = Mutex::new(Vec::new());
    let report = |progress: Progress| held(&bytes).extend(progress.bytes);
    let result = providers.connect(Connection::Local { model: model.into() }, report).await;
    (result, bytes.into_inner().unwrap())
}

/// A hub that redirects to `storage` for the contents of files.
fn hub(storage: &Server) -> Server {
    let storage = storage.url();
    Server::start(move |exchange| {
        let oid: String =
            Sha256::digest(WEIGHTS).iter().map(|byte| format!("{byte:02x}")).collect();
        let files = [
            "mmproj-Q4_K_M.gguf",
            "m-Q4_K_M.gguf",
            "../m-Q2.gguf",
            "Q8_0/m-00002-of-00002.gguf",
            "Q8_0/m-00001-of-00002.gguf",
        ];
        let files =
            files.map(|path| json!({ "path": path, "size": WEIGHTS.len(), "lfs": { "oid": oid } }));
        match exchange.target.as_str() {
            "GET /api/models/o/r/tree/main?recursive=true" => {
                exchange.respond(200, &[], json!(files).to_string())
            }
            file if file.starts_with("GET /o/r/resolve/main/") => {
                exchange.respond(302, &[("location", &storage)], "")
            }
            _ => exchange.respond(401, &[], ""),
        }
    })
}

#[tokio::test]
async fn a_download_resumes_reports_progress_and_is_needed_only_once() {
    let storage =
        Server::start(|exchange| match exchange.headers.get("range").map(String::as_str) {
            _ if exchange.headers.contains_key("authorization") => exchange.respond(403, &[], ""),
            Some("bytes=10-") => exchange.respond(206, &[], &WEIGHTS[10..]),
            _ => {
                exchange.begin(200, &[]);
                exchange.send(&WEIGHTS.as_bytes()[..10]);
            }
        });
    let hub = hub(&storage);
    let setup =
        with_failing_server(Setup::new().var("HF_ENDPOINT", &hub.url()).var("HF_TOKEN", "t"));
    assert_says(connect(&setup.start(), "o/r").await.0, "connect again to go on");

    let (result, progress) = connect(&setup.start(), "o/r").await;
    let (file, size) = (setup.paths().cache.join("models/o/r/m-Q4_K_M.gguf"), WEIGHTS.len() as u64);
    let started_without_keys = format!("llama-server stopped: error: {} .;", file.display());
    assert_says(result, &started_without_keys);
    assert_eq!((progress.first(), progress.last()), (Some(&(10, size)), Some(&(size, size))));
    assert_eq!(fs::read_to_string(file).unwrap(), WEIGHTS);

    let offline = setup.var("HF_ENDPOINT", &closed_url());
    assert_says(connect(&offline.start(), "o/r").await.0, &started_without_keys);
}

#[tokio::test]
async fn a_split_model_is_fetched_whole_and_loaded_by_its_first_file() {
    let storage = Server::start(|exchange| exchange.respond(200, &[], WEIGHTS));
    let hub = hub(&storage);
    let setup = with_failing_server(Setup::new().var("HF_ENDPOINT", &hub.url()));
    let (result, progress) = connect(&setup.start(), "hf.co/o/r:q8_0").await;
    assert_says(result, "Q8_0/m-00001-of-00002.gguf");
    let size = 2 * WEIGHTS.len() as u64;
    assert_eq!(progress.last(), Some(&(size, size)));
}

#[tokio::test]
async fn what_cannot_be_run_is_refused_with_its_cause() {
    let storage = Server::start(|exchange| exchange.respond(200, &[], WEIGHTS.to_uppercase()));
    let hub = hub(&storage);
    let setup = Setup::new().var("HF_ENDPOINT", &hub.url());
    assert_says(connect(&setup.start(), "").await.0, "llama-server is not on PATH");
    let setup = with_failing_server(setup);
    let not_weights = setup.folder.path().join("llama-server").display().to_string();
    for (model, words) in [
        ("o/r", "arrived damaged"),
        ("o/r:Q2", "has no Q2; it has m-Q4_K_M.gguf"),
        ("o/gone", "was not found"),
        ("o/../r", "is neither a GGUF file nor OWNER/REPO"),
        ("missing.gguf", "there is no file"),
        (&not_weights, "is not a GGUF file"),
    ] {
        assert_says(connect(&setup.start(), model).await.0, words);
    }
    assert_eq!(fs::read_dir(setup.paths().cache.join("models/o/r")).unwrap().count(), 0);
    assert!(!setup.paths().data.exists());
}

#[tokio::test]
#[ignore = "needs scripts/test-real"]
async fn real_model_is_connected_and_started_again_in_a_later_run() {
    let tools = concat!(env!("CARGO_MANIFEST_DIR"), "/.tools");
    let mut setup = Setup::new().var("PATH", &format!("{tools}/llama/bin"));
    let limits = crate::config::ModelConfig {
        context_window: Some(2048),
        max_output: Some(8),
        ..Default::default()
    };
    setup.provider("local").models.insert("smollm2-135m".into(), limits);
    let info = connect(&setup.start(), &format!("{tools}/smollm2-135m.gguf")).await.0.unwrap();
    assert_eq!(info.id, id("local/smollm2-135m"));

    let later = setup.start();
    assert_eq!(later.resolve(None).await, Ok(Some(info.clone())));
    let messages = history([user("Say hello.")]);
    let reply = step(&later.model(&info.id).unwrap(), &Prompt { tools: &[], ..prompt(&messages) })
        .await
        .unwrap();
    assert!(matches!(&reply.parts[..], [Part::Text(_)]) && reply.usage.output > 0, "{reply:?}");
}
