//! Whatever the history holds, the request is valid; and each vendor gets its own dialect.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::mock::rules::{self, Said};
use super::*;
use crate::config::ModelConfig;
use crate::protocol::Picture;
use crate::provider::repair::Repairs;

fn body(model: &Model, prompt: &Prompt) -> Value {
    let repairs = Repairs::none(&model.endpoint.quirks);
    serde_json::from_slice(&model.encode(prompt, &repairs).unwrap().1).unwrap()
}

/// A preset's model, with a key for it.
fn hosted(name: &str) -> Model {
    let variable = &preset::find(&id(name).provider).unwrap().key_env[0];
    Setup::new().var(variable, "key").model(name)
}

fn any_part() -> impl Strategy<Value = Part> {
    let text = || select(&["", " \n", "hello", "é\0\u{1b}\""][..]);
    let ids = select(
        &[
            "",
            "a",
            "c00000001",
            "functions.read:0",
            "é 1",
            "0123456789012345678901234567890123456789x",
        ][..],
    );
    let names = select(&["read", "", "multi_tool_use.parallel", "é"][..]);
    let arguments = select(
        &["{}", " {\"n\": 1}\n", "", "{\"n\":", "[]", "null", r#"{"a":"\ud83d"}"#, "{}{}"][..],
    );
    let statuses = select(
        &[ToolStatus::Pending, ToolStatus::Running, ToolStatus::Completed, ToolStatus::Error][..],
    );
    let images = prop::collection::vec(select(&["image/png", "image/tiff"][..]), 0..3);
    prop_oneof![
        text().prop_map(Part::text),
        text().prop_map(|text| Part::Attachment { name: "stdin".into(), text: text.into() }),
        text().prop_map(|text| Part::Hidden { text: text.into() }),
        text().prop_map(|text| Part::Command {
            typed: "/x".into(),
            text: text.into(),
            agent: None,
            model: None
        }),
        prop::option::of((select(&["image/png", "image/tiff"][..]), select(&["", "AAAA"][..])))
            .prop_map(|image| {
                let content = image
                    .map(|(kind, data)| Image { media_type: kind.into(), base64: data.into() });
                Part::Image(Picture { content, ..Picture::default() })
            }),
        text().prop_map(|text| Part::Reasoning(Prose { text: text.into(), provider_data: None })),
        text().prop_map(|text| thought(text, json!("to be signed"))),
        text().prop_map(|text| thought(text, json!({ "id": "rs_1" }))),
        (ids, names, arguments, statuses, text(), images).prop_map(
            |(id, name, arguments, status, output, images)| {
                let Part::Tool(mut call) = answered(call(id, name, arguments), &images) else {
                    unreachable!()
                };
                (call.status, call.result.output) = (status, output.into());
                Part::Tool(call)
            }
        ),
    ]
}

fn any_message() -> impl Strategy<Value = (Role, Vec<Part>)> {
    let roles = vec![
        Role::User,
        Role::Note { level: Level::Info },
        assistant("mock/mock-1", vec![]).0,
        assistant("mock/other", vec![]).0,
    ];
    (select(roles), prop::collection::vec(any_part(), 0..5)).prop_map(|(role, mut parts)| {
        for part in &mut parts {
            if let (Part::Reasoning(prose), Role::Assistant { model, .. }) = (part, &role)
                && prose.provider_data.as_deref().is_some_and(Value::is_string)
            {
                let signature = rules::signature(&model.name, &prose.text);
                let data = json!({ "signature": signature, "encrypted_content": signature, "field": "reasoning_content" });
                prose.provider_data = Some(data.into());
            }
        }
        (role, parts)
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_history_gives_a_valid_request_that_extends_the_last(
        messages in prop::collection::vec(any_message(), 0..7),
        effort in prop::option::of(select(Effort::ALL)),
    ) {
        let messages = history(messages);
        for api in mock::APIS {
            let model = Setup::at(api, "localhost").model("mock/mock-1");
            let mut previous = String::new();
            for end in 0..=messages.len() {
                let body = body(&model, &Prompt { effort, ..prompt(&messages[..end]) });
                let said = rules::read(api, &body).map_err(|cause| TestCaseError::fail(format!("{cause} in {body}")))?;
                let prefix = rules::prefix(&body);
                prop_assert!(prefix.starts_with(&previous), "{previous}\nbecame\n{prefix}");
                // A stand-in for the user's next message gives way to the real one.
                if said.last() != Some(&Said::User("Continue.".into())) {
                    previous = prefix;
                }
            }
        }
    }
}

#[test]
fn a_conversation_says_the_same_on_every_api() {
    let attachment = Part::Attachment { name: "stdin".into(), text: "log".into() };
    let messages = history([
        (Role::User, vec![attachment]),
        (Role::Note { level: Level::Info }, vec![Part::text("unseen")]),
        assistant(
            "mock/other",
            vec![
                thought(
                    "foreign",
                    json!({ "signature": "s", "encrypted_content": "s", "field": "reasoning_content" }),
                ),
                Part::text("Looking."),
                call("a", "re ad", "{"),
                answered(call("a", "read", r#"{"n":1}"#), &["image/png"]),
            ],
        ),
    ]);
    let expected = [
        Said::System("Be brief.".into()),
        Said::User("<attachment name=\"stdin\">\nlog\n</attachment>".into()),
        Said::Assistant("Looking.".into()),
        Said::Call { id: "a".into(), name: "re_ad".into(), arguments: json!({}) },
        Said::Call { id: "c00000001".into(), name: "read".into(), arguments: json!({ "n": 1 }) },
        Said::Result { id: "a".into(), output: "The call was interrupted before it ran.".into() },
        Said::Result { id: "c00000001".into(), output: "ok".into() },
        Said::Image("image/png".into()),
    ];
    for api in mock::APIS {
        let model = Setup::at(api, "localhost").model("mock/mock-1");
        let mut said = rules::read(api, &body(&model, &prompt(&messages))).unwrap();
        said.retain(|said| *said != Said::User("The image from call c00000001:".into()));
        assert_eq!(said, expected, "{api}");
    }
}

#[test]
fn effort_is_put_in_each_models_own_terms() {
    use Effort::*;
    let adaptive = json!({ "type": "adaptive", "display": "summarized" });
    let cases = [
        ("anthropic/claude-sonnet-5-5", None, json!({ "thinking": adaptive })),
        (
            "anthropic/claude-sonnet-5-5",
            Some(Off),
            json!({ "thinking": adaptive, "output_config": { "effort": "low" } }),
        ),
        ("anthropic/claude-haiku-5-5", Some(Off), json!({ "thinking": { "type": "disabled" } })),
        (
            "anthropic/claude-of-next-year",
            Some(High),
            json!({ "thinking": adaptive, "output_config": { "effort": "high" } }),
        ),
        ("anthropic/claude-haiku-4-5", None, json!({})),
        (
            "anthropic/claude-haiku-4-5-20251001",
            Some(Medium),
            json!({ "thinking": { "type": "enabled", "budget_tokens": 8192 } }),
        ),
        (
            "openai/gpt-6.2-sol",
            Some(Max),
            json!({ "reasoning": { "effort": "max", "summary": "auto" } }),
        ),
        ("openai/gpt-4.1", Some(High), json!({})),
        (
            "xai/grok-4.7",
            Some(Max),
            json!({ "reasoning": { "effort": "xhigh", "summary": "auto" } }),
        ),
        ("openrouter/any/model", Some(Low), json!({ "reasoning": { "effort": "low" } })),
        ("deepseek/deepseek-flash", Some(Off), json!({ "thinking": { "type": "disabled" } })),
        ("deepseek/deepseek-flash", Some(Medium), json!({ "reasoning_effort": "high" })),
        ("mistral/mistral-medium-latest", Some(Low), json!({ "reasoning_effort": "high" })),
        ("gemini/gemini-4-neon", None, json!({})),
    ];
    for (name, effort, expected) in cases {
        let mut body = body(&hosted(name), &Prompt { effort, ..prompt(&history([user("hi")])) });
        let fields = ["thinking", "output_config", "reasoning", "reasoning_effort"];
        body.as_object_mut().unwrap().retain(|key, _| fields.contains(&key.as_str()));
        assert_eq!(body, expected, "{name} at {effort:?}");
    }
}

#[test]
fn a_thinking_budget_is_not_turned_on_amid_calls() {
    let name = "anthropic/claude-haiku-4-5";
    let thinks = |mut parts: Vec<Part>| {
        parts.push(answered(call("a", "read", "{}"), &[]));
        let messages = history([user("hi"), assistant(name, parts)]);
        body(&hosted(name), &Prompt { effort: Some(Effort::Low), ..prompt(&messages) })["thinking"]
            .is_object()
    };
    assert!(!thinks(vec![]));
    assert!(thinks(vec![thought("", json!({ "redacted": "data" }))]));
}

#[test]
fn cache_breakpoints_end_the_system_prompt_and_the_last_two_requests() {
    let name = "anthropic/claude-sonnet-5-5";
    let calling = || assistant(name, vec![answered(call("", "read", "{}"), &[])]);
    let body = body(&hosted(name), &prompt(&history([user("hi"), calling(), calling()])));
    let messages = body["messages"].as_array().unwrap().iter().map(|it| &it["content"]);
    let marked =
        [&body["system"]].into_iter().chain(messages).map(|it| it[0]["cache_control"].is_object());
    assert_eq!(marked.collect::<Vec<_>>(), [true, false, false, true, false, true]);
}

#[test]
fn each_chat_vendor_gets_its_own_dialect() {
    let sent = |name: &str, data: Value| {
        let parts =
            vec![thought("hm", data), answered(call("call_1", "read", "{}"), &["image/png"])];
        body(&hosted(name), &prompt(&history([user("hi"), assistant(name, parts)])))
    };
    let mistral = sent("mistral/mistral-medium-latest", json!({ "field": "content" }));
    let roles: Vec<_> =
        mistral["messages"].as_array().unwrap().iter().map(|it| &it["role"]).collect();
    assert_eq!(roles, ["system", "user", "assistant", "tool", "assistant", "user"]);
    assert_eq!(mistral.get("stream_options"), None);
    assert_eq!(
        mistral["messages"][2],
        json!({
            "role": "assistant",
            "content": [{ "type": "thinking", "thinking": [{ "type": "text", "text": "hm" }] }],
            "tool_calls": [{ "type": "function", "id": "c00000000", "function": { "name": "read", "arguments": "{}" } }],
        })
    );

    let gemini = sent("gemini/gemini-4-neon", json!({}));
    let signature =
        &gemini["messages"][2]["tool_calls"][0]["extra_content"]["google"]["thought_signature"];
    assert_eq!(signature, "skip_thought_signature_validator");

    assert_eq!(sent("deepseek/deepseek-flash", json!({}))["messages"][2]["reasoning_content"], "");

    let details = json!([{ "type": "reasoning.encrypted", "data": "x" }]);
    let openrouter = sent(
        "openrouter/anthropic/claude-sonnet-5.5",
        json!({ "field": "reasoning", "details": details }),
    );
    assert_eq!(openrouter["messages"][2]["reasoning_details"], details);
    assert_eq!(openrouter["cache_control"]["type"], "ephemeral");

    let groq = sent("groq/openai/gpt-oss-120b", json!({ "field": "reasoning" }));
    assert_eq!(groq["messages"][2]["reasoning"], "hm");
    assert!(
        groq.to_string().contains("An image is left out") && !groq.to_string().contains("base64")
    );
}

#[test]
fn an_output_limit_goes_by_the_name_that_the_server_knows() {
    for (api, url, field) in [
        ("anthropic", "localhost", "max_tokens"),
        ("openai-responses", "localhost", "max_output_tokens"),
        ("openai-chat", "localhost", "max_tokens"),
        ("openai-chat", "api.openai.com", "max_completion_tokens"),
    ] {
        let mut setup = Setup::at(api, url);
        let limits =
            ModelConfig { max_output: Some(77), temperature: Some(0.0), ..ModelConfig::default() };
        setup.provider("mock").models.insert("m".into(), limits);
        let body = body(&setup.model("mock/m"), &prompt(&[]));
        assert_eq!((&body[field], &body["temperature"]), (&json!(77), &json!(0.0)));
    }
}

#[test]
fn cost_follows_the_table_its_tiers_and_the_users_overrides() {
    let usage = |input| Usage { input, cache_read: 10_000, cache_write: 20_000, output: 100_000 };
    let cents =
        |model: Model, input| model.cost(&usage(input)).map(|it| (it * 1000.0).round() / 10.0);
    assert_eq!(cents(hosted("openai/gpt-6.2-sol"), 100_000), Some(20.0 + 0.1 + 5.0 + 100.0));
    assert_eq!(cents(hosted("openai/gpt-6.2-sol"), 300_000), Some(120.0 + 0.2 + 10.0 + 150.0));
    assert_eq!(cents(hosted("openai/unheard-of"), 1), None);

    let mut setup = Setup::at("anthropic", "localhost");
    let gateway = setup.model("mock/claude-sonnet-5-5").info();
    assert_eq!((gateway.context_window, gateway.input_price), (Some(1_000_000), None));
    let prices =
        ModelConfig { input_price: Some(1.0), output_price: Some(2.0), ..ModelConfig::default() };
    setup.provider("mock").models.insert("m".into(), prices);
    assert_eq!(cents(setup.model("mock/m"), 0), Some(23.0));
}
