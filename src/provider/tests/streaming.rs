//! Requests over a real socket: round trips, failures, repairs and proxies.

use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use futures_util::FutureExt;

use super::mock::http::Server;
use super::mock::{APIS, Gate, KEY, Mock, Reply, Said};
use super::*;
use crate::lock::held;

fn connected(api: &str) -> (Mock, Model) {
    let mock = Mock::start(api);
    let model = Setup::at(api, &mock.url()).model("mock/mock-1");
    (mock, model)
}

#[tokio::test]
async fn reasoning_and_parallel_calls_make_the_round_trip() {
    for api in APIS {
        let (mock, model) = connected(api);
        let calls = Reply::thinking("Two files.").say("On it.").call("read", json!({ "n": 1 }));
        mock.reply(calls.call("read", json!({ "n": 2 }))).reply(Reply::text("Cut sh").truncated());
        let first = greet(&model).await.unwrap();
        assert_eq!(first.finish, Finish::ToolCalls);
        assert_eq!(first.usage, Usage { input: 100, output: 20, ..Usage::default() });

        let parts = first.parts.into_iter().map(|part| answered(part, &[])).collect();
        let messages = history([user("hi"), assistant("mock/mock-1", parts)]);
        assert_eq!(step(&model, &prompt(&messages)).await.unwrap().finish, Finish::Length);
        let request = mock.wait_for_request(2);
        assert_eq!(
            request.said[2..4],
            [Said::Reasoning("Two files.".into()), Said::Assistant("On it.".into())]
        );
        assert_eq!(request.results(), ["ok", "ok"]);
        mock.assert_prefix_kept();
    }
}

#[tokio::test]
async fn giving_up_on_a_read_loses_nothing_and_dropping_hangs_up() {
    for api in APIS {
        let (mock, model) = connected(api);
        let gate = Gate::default();
        mock.reply(Reply::text("one ").hold(&gate).say("two").stall());
        let mut stream = model.stream(&prompt(&history([user("hi")]))).await.unwrap();
        let delta = |text: &str| Ok(Chunk::Delta { index: 0, text: text.into() });
        assert!(matches!(stream.next().await, Ok(Chunk::Open { .. })));
        assert_eq!(stream.next().await, delta("one "));
        assert_eq!(stream.next().now_or_never(), None);
        gate.open();
        assert_eq!(stream.next().await, delta("two"));
        drop(stream);
        tokio::task::spawn_blocking(move || mock.wait_until_idle()).await.unwrap();
    }
}

#[tokio::test]
async fn only_what_may_pass_is_retried() {
    let seconds = |delay: Option<Duration>| delay.map(|delay| delay.as_secs());
    let soon = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(300));
    for api in APIS {
        let (mock, model) = connected(api);
        let limited = |name, value| Reply::error(429, "slow down").header(name, value);
        for (reply, words, expected) in [
            (limited("retry-after", "7"), "429: slow down", Some(7..=7)),
            (limited("retry-after-ms", "2500"), "429", Some(2..=2)),
            (limited("retry-after", &soon), "429", Some(100..=300)),
            (limited("retry-after", "-1"), "429", Some(0..=0)),
            (limited("retry-after", "7200"), "wait 120 min", None),
            (Reply::error(429, "insufficient_quota"), "429", None),
            (Reply::error(503, ""), "503: Service Unavailable", Some(0..=0)),
            (Reply::text("Hal").cut(), "broke off", Some(0..=0)),
            (Reply::text("Hal").fail("Overloaded"), "Overloaded", Some(0..=0)),
            (Reply::error(400, "prompt is too long"), "start a new session", None),
            (Reply::error(400, "no"), "400: no", None),
            (Reply::error(404, "no such model"), "check the model's name", None),
            (Reply::error(307, "").header("location", &mock.url()), "307", None),
        ] {
            mock.reply(reply);
            let error = greet(&model).await.unwrap_err();
            match (seconds(model.retry_delay(&error, 1)), expected) {
                (Some(delay), Some(range)) => assert!(range.contains(&delay), "{error}: {delay}"),
                (delay, expected) => assert_eq!(delay.is_some(), expected.is_some(), "{error}"),
            }
            assert_says::<()>(Err(error), words);
        }
    }
}

#[tokio::test]
async fn backoff_grows_until_the_attempts_run_out() {
    let mock = Mock::start("openai-chat");
    let mut setup = Setup::at("openai-chat", &mock.url());
    (setup.provider("mock").stall_timeout, setup.provider("mock").max_retries) =
        (Some(0.05), Some(3));
    let model = setup.model("mock/mock-1");
    mock.reply(Reply::text("Hal").stall());
    let error = greet(&model).await.unwrap_err();
    assert_eq!(error.to_string(), "mock sent nothing for 0.05 s");
    let delays =
        [1, 2, 3, 4].map(|attempt| model.retry_delay(&error, attempt).map(|it| it.as_secs()));
    assert_eq!(delays, [Some(0), Some(1), Some(2), None]);
}

#[tokio::test]
async fn a_closed_port_is_given_up_within_seconds() {
    let url = closed_url().replace("//", "//me:hunter2@") + "/v1?key=hunter2";
    let model = Setup::at("openai-chat", &url).model("mock/mock-1");
    let error = greet(&model).await.unwrap_err();
    let waits = (1..).map_while(|attempt| model.retry_delay(&error, attempt));
    assert!(waits.sum::<Duration>() < Duration::from_secs(2));
    assert!(!format!("{error:?}").contains("hunter2"));
    assert_says::<()>(Err(error), "Connection refused; is the server running?");
}

#[tokio::test]
async fn a_refused_key_is_named_and_never_shown() {
    for (status, words) in [(401, "Bad key"), (400, "Incorrect API key provided:")] {
        let (mock, model) = connected("openai-chat");
        mock.reply(Reply::error(status, &format!("{words} {KEY}.")));
        let expected = format!(
            "mock refused the key in MOCK_KEY ({status}: {words} ***); set MOCK_KEY to a valid key"
        );
        assert_eq!(greet(&model).await.unwrap_err().to_string(), expected);
    }
    let model = Setup::at("anthropic", &closed_url()).var("MOCK_KEY", "a\nb").model("mock/m");
    assert_says(greet(&model).await, "the key in MOCK_KEY has a character that no key has");
}

#[tokio::test]
async fn what_a_server_rejects_is_left_out_from_then_on() {
    let signature = mock::rules::signature("mock-1", "hm");
    let data = json!({ "signature": signature, "encrypted_content": signature, "field": "reasoning_content" });
    let parts = vec![thought("hm", data), answered(call("a", "read", "{}"), &["image/png"])];
    let messages = history([user("hi"), assistant("mock/mock-1", parts)]);
    for api in APIS {
        let (mock, model) = connected(api);
        mock.reply(Reply::error(400, "Invalid `signature` in `thinking` block"))
            .reply(Reply::error(404, "No endpoints found that support image input"))
            .reply(Reply::text("a"))
            .reply(Reply::text("b"))
            .reply(Reply::error(400, "Invalid signature or image"));
        for _ in 0..2 {
            step(&model, &prompt(&messages)).await.unwrap();
        }
        assert_says(step(&model, &prompt(&messages)).await, "Invalid signature or image");
        let extras = mock.requests().into_iter().map(|request| {
            request
                .said
                .iter()
                .filter(|it| matches!(it, Said::Reasoning(_) | Said::Image(_)))
                .count()
        });
        assert_eq!(extras.collect::<Vec<_>>(), [2, 1, 0, 0, 0]);
    }
}

#[tokio::test]
async fn an_optional_field_that_a_server_does_not_know_is_dropped() {
    let (mock, model) = connected("openai-chat");
    mock.reply(Reply::error(422, "extra_forbidden: stream_options"))
        .reply(Reply::error(400, "this model does not support thinking"))
        .reply(Reply::text("a"));
    let messages = history([user("hi")]);
    step(&model, &Prompt { effort: Some(Effort::High), ..prompt(&messages) }).await.unwrap();
    let body = mock.wait_for_request(3).body;
    assert_eq!((body.get("stream_options"), body.get("reasoning_effort")), (None, None));
}

#[tokio::test]
async fn a_proxy_is_used_for_all_but_loopback() {
    let targets = Arc::new(Mutex::new(Vec::new()));
    let seen = targets.clone();
    let proxy = Server::start(move |exchange| {
        held(&seen).push(exchange.target.clone());
        exchange.respond(418, &[], "");
    });
    let through = |url: &str, variable| {
        Setup::at("openai-chat", url).var(variable, &proxy.url()).model("mock/m")
    };
    assert_says(greet(&through("http://models.invalid/v1", "HTTP_PROXY")).await, "418");
    assert_says(
        greet(&through("https://models.invalid/v1", "https_proxy")).await,
        "check the proxy in https_proxy",
    );
    let mock = Mock::start("openai-chat");
    mock.reply(Reply::text("direct"));
    greet(&through(&mock.url(), "ALL_PROXY")).await.unwrap();
    assert_eq!(
        *held(&targets),
        ["POST http://models.invalid/v1/chat/completions", "CONNECT models.invalid:443"]
    );
}

#[tokio::test]
async fn a_gateway_teaches_the_quirks_of_what_stands_behind_it() {
    let (mock, model) = connected("openai-chat");
    mock.reply(Reply::error(400, "The reasoning_content must be passed back to the API."))
        .reply(Reply::error(500, "Conversation roles must alternate"))
        .reply(Reply::error(400, "Tool call id must be a-z, A-Z, 0-9, with a length of 9."))
        .reply(Reply::text("a"));
    let called = assistant("other/model", vec![call("a", "read", "{}")]);
    step(&model, &prompt(&history([user("hi"), called, user("well?")]))).await.unwrap();
    let messages = &mock.wait_for_request(4).body["messages"];
    assert_eq!(messages[2]["reasoning_content"], "");
    assert_eq!(messages[3]["tool_call_id"], "c00000000");
    assert_eq!(messages[4]["role"], "assistant");
}

#[tokio::test]
async fn a_drop_after_a_stop_reason_is_an_end_unless_every_chunk_had_one() {
    for chunks in [1, 2] {
        let server = Server::start(move |exchange| {
            let event =
                json!({ "choices": [{ "delta": { "content": "a" }, "finish_reason": "stop" }] });
            exchange.begin(200, &[]);
            exchange.send(format!("data: {event}\n\n").repeat(chunks).as_bytes());
        });
        let reply = greet(&Setup::at("openai-chat", &server.url()).model("mock/m")).await;
        assert_eq!(reply.is_ok(), chunks == 1, "{reply:?}");
    }
}
