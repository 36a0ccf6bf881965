//! Finding, listing and connecting models.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use super::mock::http::Server;
use super::mock::{KEY, Mock, Reply};
use super::*;
use crate::provider::endpoint::Endpoint;

fn serving(status: u16, body: Value) -> Server {
    Server::start(move |exchange| exchange.respond(status, &[], body.to_string()))
}

async fn first_model(setup: &Setup) -> Option<String> {
    setup.start().resolve(None).await.unwrap().map(|info| info.id.to_string())
}

async fn connect_key(setup: &Setup, provider: &str, key: &str) -> Result<ModelInfo> {
    let connection = Connection::Key { provider: provider.into(), key: Secret(key.into()) };
    setup.start().connect(connection, |_| {}).await
}

async fn connect_url(setup: &Setup, url: &str, key: Option<&str>) -> Result<ModelInfo> {
    let connection = Connection::Url { url: url.into(), key: key.map(|key| Secret(key.into())) };
    setup.start().connect(connection, |_| {}).await
}

#[tokio::test]
async fn every_hosted_preset_starts_on_a_model_that_the_table_prices() {
    let presets = Setup::new().start().presets();
    assert_eq!(presets.len(), 8);
    for preset in presets {
        let providers = Setup::new().var(&preset.key_env, "key").start();
        let info = providers.resolve(None).await.unwrap().unwrap();
        assert_eq!(info.id.provider, preset.provider);
        assert!(info.context_window.is_some() && info.input_price.is_some(), "{info:?}");
        assert_eq!(providers.list().await.models[0], info);
        assert!(providers.key_variables().contains(&preset.key_env));
    }
}

#[tokio::test]
async fn a_first_run_prefers_a_key_then_the_config_then_a_server_on_this_host() {
    let mut setup = Setup::new().var("OPENAI_API_KEY", " ");
    let not_a_model_server = serving(200, json!("hello"));
    setup.provider("ollama").base_url = Some(not_a_model_server.url());
    assert_eq!(first_model(&setup).await, None);
    assert_eq!(setup.start().list().await, ModelList::default());

    let models =
        json!([{ "id": "nomic-embed-text" }, { "id": "org/coder", "max_model_len": 4096 }]);
    let vllm = serving(200, json!({ "data": models }));
    setup.provider("vllm").base_url = Some(vllm.url());
    let found = setup.start().resolve(None).await.unwrap().unwrap();
    assert_eq!((found.id, found.context_window), (id("vllm/org/coder"), Some(4096)));

    let own = Mock::without_key("openai-chat");
    setup.provider("work").base_url = Some(own.url());
    assert_eq!(first_model(&setup).await.unwrap(), "work/mock-1");
    assert_eq!(
        first_model(&setup.var("GOOGLE_API_KEY", "k")).await.unwrap(),
        "gemini/gemini-4-neon"
    );
}

#[tokio::test]
async fn a_provider_that_cannot_be_used_says_what_to_do() {
    let mut setup = Setup::at("openai-chat", &closed_url());
    setup.provider("bare");
    setup.provider("ftp").base_url = Some("ftp://example.invalid".into());
    setup.provider("groq").api_key_env = Some("sk-secret".into());
    let providers = setup.start();
    for (name, words) in [
        ("antropic/m", "did you mean `anthropic`?"),
        ("zzz/m", "add [provider.zzz]"),
        ("anthropic/m", "set ANTHROPIC_API_KEY"),
        ("bare/m", "[provider.bare] needs a base_url"),
        ("ftp/m", "must begin with http"),
        ("groq/m", "must name an environment variable"),
        ("local/m", "no local model `m`"),
    ] {
        assert_says(providers.resolve(Some(id(name))).await, words);
    }
    let problems = providers.list().await.problems;
    assert!(problems.len() == 3 && problems[2].starts_with("mock: cannot connect"), "{problems:?}");
}

#[test]
fn a_base_url_is_read_as_people_give_it() {
    for (api, given, expected) in [
        (Api::OpenaiChat, "localhost:11434", "http://localhost:11434/v1"),
        (Api::OpenaiChat, " example.com/api/v2/ ", "https://example.com/api/v2"),
        (Api::OpenaiChat, "http://[::1]:80/v1/chat/completions?v=1", "http://[::1]/v1?v=1"),
        (Api::Anthropic, "https://example.com/anthropic", "https://example.com/anthropic/v1"),
        (Api::Anthropic, "https://example.com/v1/messages", "https://example.com/v1"),
    ] {
        assert_eq!(Endpoint::new("x", api, given).unwrap().base_url.as_str(), expected);
    }
}

#[tokio::test]
async fn a_pasted_key_is_checked_saved_privately_and_outranks_the_environment() {
    let mock = Mock::start("anthropic");
    let setup =
        Setup::new().var("ANTHROPIC_BASE_URL", &mock.url()).var("ANTHROPIC_API_KEY", "stale");
    let info = connect_key(&setup, "anthropic", &format!(" \"{KEY}\"\n")).await.unwrap();
    let file = setup.paths().data.join("accounts.json");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(
        serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap(),
        json!({
            "version": 1,
            "last": "anthropic/claude-sonnet-5-5",
            "providers": { "anthropic": { "accounts": { "default": { "key": KEY } } } },
            "local_models": {},
        })
    );
    assert_eq!(setup.start().secrets(), [Secret("stale".into()), Secret(KEY.into())]);
    mock.reply(Reply::error(401, "revoked"));
    assert_says(greet(&setup.model(&info.id.to_string())).await, "the key saved in");
}

#[tokio::test]
async fn a_connection_that_does_not_work_is_not_saved() {
    let refusing = serving(401, json!({ "error": { "message": "wrong-key is wrong" } }));
    let empty = serving(200, json!({ "data": null }));
    let setup = Setup::new().var("OPENAI_BASE_URL", &refusing.url());
    assert_says(
        connect_key(&setup, "openai", "wrong-key").await,
        "refused that key (401: *** is wrong)",
    );
    assert_says(connect_key(&setup, "openai", " ").await, "the key is empty");
    assert_says(connect_url(&setup, &refusing.url(), None).await, "wants a key");
    assert_says(connect_url(&setup, &empty.url(), None).await, "serves no chat model");
    assert_says(connect_url(&setup, &closed_url(), None).await, "is the server running?");
    assert_says(connect_url(&setup, "not a url", None).await, "is not a URL");
    assert!(!setup.paths().data.exists());
}

#[tokio::test]
async fn a_url_is_remembered_for_later_runs() {
    let mock = Mock::start("openai-chat");
    let setup = Setup::new().var("OPENAI_API_KEY", "other");
    let info = connect_url(&setup, &mock.url(), Some(KEY)).await.unwrap();
    assert!(info.id.provider.starts_with("localhost-"));
    assert_eq!(connect_url(&setup, &mock.url(), None).await.unwrap(), info);
    assert_eq!(first_model(&setup).await, Some(info.id.to_string()));
    mock.reply(Reply::text("hello"));
    assert_eq!(
        greet(&setup.model(&info.id.to_string())).await.unwrap().parts,
        [Part::text("hello")]
    );
}

#[tokio::test]
async fn an_accounts_file_is_never_made_to_lose_anything() {
    let mock = Mock::without_key("openai-chat");
    let setup = Setup::new().var("GROQ_API_KEY", "key");
    let file = setup.paths().data.join("accounts.json");
    for (text, words) in [
        (r#"{"version": 2}"#, "a newer vireo"),
        (r#"{"providers": "sk-secret"}"#, "line 1 is not valid"),
    ] {
        crate::config::write_private(&file, text.as_bytes()).unwrap();
        assert_says(connect_url(&setup, &mock.url(), None).await, words);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);
        assert_eq!(first_model(&setup).await.unwrap(), "groq/openai/gpt-oss-120b");
    }
    fs::write(
        &file,
        r#"{"version": 1, "providers": {"x": {"accounts": {"work": {"expiry": 7}}}}}"#,
    )
    .unwrap();
    connect_url(&setup, &mock.url(), None).await.unwrap();
    assert!(fs::read_to_string(&file).unwrap().contains(r#""expiry": 7"#));
}

#[tokio::test]
async fn a_refreshed_table_lasts_and_a_bad_download_changes_nothing() {
    let model = |tools: bool| {
        json!({
            "tool_call": tools,
            "limit": { "context": 5000, "output": 100 },
            "cost": { "input": 1, "output": 2, "tiers": [{ "tier": { "size": 1000 }, "input": 3, "output": 4 }] },
        })
    };
    let models =
        json!({ "gemini-new": model(true), "gemini-4-neon": model(true), "painter": model(false) });
    let good = serving(200, json!({ "google": { "models": models } }));
    let setup = Setup::new().var("GEMINI_API_KEY", "key").var("VIREO_MODELS_URL", &good.url());
    let listed = setup.start().refresh().await.unwrap();
    let window =
        |name: &str| listed.models.iter().find(|it| it.id.name == name).map(|it| it.context_window);
    assert_eq!(
        ["gemini-new", "gemini-4-neon", "painter"].map(window),
        [Some(Some(5000)), Some(Some(5000)), None]
    );
    let million = Usage { input: 1_000_000, output: 1_000_000, ..Usage::default() };
    assert_eq!(setup.model("gemini/gemini-new").cost(&million), Some(7.0));

    let bad = serving(200, json!({ "error": "maintenance" }));
    let setup = setup.var("VIREO_MODELS_URL", &bad.url());
    assert_says(setup.start().refresh().await, "the old table is kept");
    assert_eq!(setup.start().list().await, listed);
}

#[tokio::test]
async fn a_named_account_is_used_or_missed_but_never_replaced() {
    use crate::provider::Method;

    let mock = Mock::start("anthropic");
    let setup = Setup::new().var("ANTHROPIC_BASE_URL", &mock.url()).var("ANTHROPIC_API_KEY", KEY);
    let setup = setup.var("GROQ_API_KEY", "key");
    let (providers, id) = (setup.start(), "anthropic/m".parse().unwrap());
    assert_eq!(providers.account("anthropic"), Ok(None));
    for (name, key) in [("good", KEY), ("bad", "wrong-key")] {
        let method = Method::Key(Secret(key.into()));
        providers.login("anthropic", Some(name), method, |_| {}).await.unwrap();
    }
    assert_eq!(providers.account("anthropic"), Ok(Some("bad".into())));
    let key = providers.model(&id).unwrap().endpoint.key.clone().unwrap();
    assert_eq!(key.secret, Secret("wrong-key".into()));
    mock.reply(Reply::text("hi"));
    greet(&providers.model_as(&id, Some("good")).unwrap()).await.unwrap();

    let missed = "the anthropic account `bad` is not there";
    providers.logout("anthropic", Some("bad")).await.unwrap();
    assert_says(providers.model(&id).map(drop), missed);
    assert_says(providers.resolve(None).await, missed);
    providers.logout("anthropic", None).await.unwrap();
    assert_says(providers.model_as(&id, Some("bad")).map(drop), missed);
    assert_eq!(providers.account("anthropic"), Ok(None));
}
