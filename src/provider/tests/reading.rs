//! Replies as servers really send them. Each is read whole and a byte at a time, to the same end.

use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::provider::fuzz::{chat, read_in_pieces, sse};

const RECORDED: [(Api, &str); 3] = [
    (Api::Anthropic, include_str!("../../../tests/streams/llama-server-messages.sse")),
    (Api::OpenaiResponses, include_str!("../../../tests/streams/llama-server-responses.sse")),
    (Api::OpenaiChat, include_str!("../../../tests/streams/llama-server-chat-completions.sse")),
];

#[track_caller]
fn read(api: Api, body: &str) -> Result<Step> {
    let whole = read_in_pieces(api, body.as_bytes(), usize::MAX);
    assert_eq!(read_in_pieces(api, body.as_bytes(), 1), whole);
    whole
}

/// Each part in a few words.
fn sketch(step: &Step) -> Vec<String> {
    let sketch = |part: &Part| match part {
        Part::Text(prose) => prose.text.clone(),
        Part::Reasoning(prose) => format!("({})", prose.text),
        Part::Tool(call) => format!("{}{}", call.name, call.arguments),
        _ => unreachable!(),
    };
    step.parts.iter().map(sketch).collect()
}

fn is_retried(result: Result<Step>) -> bool {
    result.is_err_and(|error| error.retry_delay(1, 1).is_some())
}

#[test]
fn recorded_streams_read_the_same_in_any_framing() {
    let framings: [fn(&str) -> String; 9] = [
        |body| body.into(),
        |body| body.replace('\n', "\r\n"),
        |body| body.replace('\n', "\r"),
        |body| format!("\u{feff}{}", body.trim_end()),
        |body| body.replace("\n\n", "\n"),
        |body| body.replace("data: ", "data:"),
        |body| body.replace("data: ", ""),
        |body| body.replace("\n\n", "\n\n: keep-alive\n\nid: 7\nretry: 5\ndata: ping\n\ndata:\n\n"),
        |body| body.replace("data: {", "data: {\ndata: "),
    ];
    for (api, body) in RECORDED {
        for framing in framings {
            let step = read(api, &framing(body)).unwrap();
            assert_eq!(sketch(&step), [r#"read_file{"path": "README.md"}"#]);
            assert_eq!(
                (step.finish, step.usage.output, step.usage.total()),
                (Finish::ToolCalls, 34, 284)
            );
        }
    }
}

#[test]
fn a_stream_cut_anywhere_is_whole_or_retried() {
    for (api, body) in RECORDED {
        for end in (0..body.len()).step_by(7) {
            match read_in_pieces(api, &body.as_bytes()[..end], usize::MAX) {
                Ok(step) => assert_eq!(sketch(&step), [r#"read_file{"path": "README.md"}"#]),
                failed => assert!(is_retried(failed), "{api} cut at {end}"),
            }
        }
    }
    assert!(is_retried(read(
        Api::OpenaiChat,
        &chat([json!({ "content": "Hal" })]).replace("data: [DONE]", "")
    )));
    assert!(is_retried(read(Api::OpenaiChat, "data: [DONE]\n\n")));
    let lost_event =
        "data: {\"choices\":[{\"del\n\n".to_owned() + &chat([json!({ "content": "b" })]);
    assert!(is_retried(read(Api::OpenaiChat, &lost_event)));
}

/// Two calls in three fragments each, with every habit of indexing, identifying and naming them.
#[test]
fn parallel_calls_survive_every_mix_of_sloppy_indexes_ids_and_names() {
    type Habit = fn(usize, usize) -> Value;
    let indexes: [Habit; 6] = [
        |call, _| call.into(),
        |call, _| (call + 1).to_string().into(),
        |_, _| 0.into(),
        |_, _| Value::Null,
        |_, _| (-1).into(),
        |call, piece| (piece == 0).then_some(call).into(),
    ];
    let ids: [Habit; 7] = [
        |call, piece| (piece == 0).then(|| format!("id{call}")).into(),
        |call, _| format!("id{call}").into(),
        |call, _| call.into(),
        |_, _| "same".into(),
        |_, _| "".into(),
        |_, _| Value::Null,
        |call, piece| format!("id{call}{piece}").into(),
    ];
    let names: [Habit; 3] = [
        |_, piece| (piece == 0).then_some("read").into(),
        |_, piece| if piece == 0 { "read" } else { "" }.into(),
        |_, _| "read".into(),
    ];
    for (i, index) in indexes.iter().enumerate() {
        for (j, id) in ids.iter().enumerate() {
            for (k, name) in names.iter().enumerate() {
                let fragments = (0..2).flat_map(|call| {
                    let pieces = ["".to_owned(), r#"{"n":"#.to_owned(), format!("{call}}}")];
                    pieces.into_iter().enumerate().map(move |(piece, arguments)| {
                        let function = json!({ "name": name(call, piece), "arguments": arguments });
                        json!({ "tool_calls": [{ "index": index(call, piece), "id": id(call, piece), "function": function }] })
                    })
                });
                let step = read(Api::OpenaiChat, &chat(fragments)).unwrap();
                assert_eq!(
                    sketch(&step),
                    [r#"read{"n":0}"#, r#"read{"n":1}"#],
                    "habits {i} {j} {k}"
                );
                assert_eq!(step.finish, Finish::ToolCalls);
            }
        }
    }
}

#[test]
fn odd_ways_to_send_a_call() {
    #[track_caller]
    fn check(fragments: &[(u64, &str, Value)], expected: &[&str]) {
        let delta = |(index, name, arguments): &(u64, &str, Value)| json!({ "tool_calls": [{ "index": index, "function": { "name": name, "arguments": arguments } }] });
        assert_eq!(
            sketch(&read(Api::OpenaiChat, &chat(fragments.iter().map(delta))).unwrap()),
            expected
        );
    }
    let (one, front, back) = (json!(r#"{"n":1}"#), json!(r#"{"n":"#), json!("1}"));
    let read_one = &[r#"read{"n":1}"#];
    check(&[(0, "read", json!({ "n": 1 }))], read_one);
    check(&[(0, "read", json!(""))], &["read{}"]);
    check(&[(0, "re", json!("")), (0, "ad", one.clone())], read_one);
    check(&[(0, "", front.clone()), (0, "read", back.clone())], read_one);
    check(&[(0, "read", json!("{}")), (0, "", front.clone()), (0, "", back.clone())], read_one);
    check(&[(0, "read", front.clone()), (0, "", one.clone())], read_one);
    check(&[(0, "read", front.clone()), (0, "", back.clone()), (0, "read", one.clone())], read_one);
    check(&[(0, "read", json!("")), (1, "", front.clone()), (2, "", back.clone())], read_one);
    check(
        &[(0, "read", front.clone()), (0, "", one.clone()), (0, "", json!("}"))],
        &[r#"read{"n":{"n":1}}"#],
    );
    check(&[(0, "read", one.clone()), (1, "read", one.clone())], &[read_one[0]; 2]);
    check(&[(0, "read", one.clone()), (0, "glob", one)], &[read_one[0], r#"glob{"n":1}"#]);
    check(
        &[
            (0, "read", front.clone()),
            (1, "glob", front.clone()),
            (0, "", back),
            (1, "", json!("2}")),
        ],
        &[read_one[0], r#"glob{"n":2}"#],
    );
    check(&[(0, "read", front)], &[r#"read{"n":"#]);
}

#[test]
fn the_parts_decide_between_stop_and_tool_calls() {
    let finish = |delta: &Value, reason: &str| {
        let event = json!({ "choices": [{ "delta": delta, "finish_reason": reason }] });
        read(Api::OpenaiChat, &sse([event])).map(|step| step.finish)
    };
    let (said, called) =
        (json!({ "content": "a" }), json!({ "function_call": { "name": "read" } }));
    assert_eq!(finish(&called, "stop"), Ok(Finish::ToolCalls));
    assert_eq!(finish(&said, "tool_calls"), Ok(Finish::Stop));
    assert_eq!(finish(&said, "eos_token"), Ok(Finish::Stop));
    assert_eq!(finish(&called, "MAX_TOKENS"), Ok(Finish::Length));
    assert_eq!(finish(&said, "content_filter"), Ok(Finish::Refusal));
    assert_says(finish(&said, "error"), "stopped with `error`");
}

#[test]
fn a_server_may_answer_with_one_document() {
    let function = json!({ "name": "read", "arguments": "{}" });
    let documents = [
        json!({ "type": "message", "stop_reason": "tool_use", "usage": { "input_tokens": 5, "output_tokens": 2 }, "content": [
            { "type": "thinking", "thinking": "hm", "signature": "s" }, { "type": "text", "text": "é" },
            { "type": "tool_use", "name": "read", "input": {} }, { "type": "tool_use", "name": "read", "input": {} },
        ] }),
        json!({ "object": "response", "error": null, "usage": { "input_tokens": 5, "output_tokens": 2 }, "output": [
            { "type": "reasoning", "summary": [{ "text": "hm" }] }, { "type": "message", "content": [{ "text": "é" }] },
            { "type": "function_call", "name": "read", "arguments": "{}" }, { "type": "function_call", "name": "read" },
        ] }),
        json!({ "usage": { "prompt_tokens": 5, "completion_tokens": 2 }, "choices": [{ "message": {
            "reasoning": "hm", "content": "é", "tool_calls": [{ "function": function }, { "function": function }],
        } }] }),
    ];
    for (api, document) in Api::ALL.iter().zip(documents) {
        for body in [format!("{document}"), format!("{document:#}\n")] {
            let step = read(*api, &body).unwrap();
            assert_eq!(sketch(&step), ["(hm)", "é", "read{}", "read{}"], "{api}");
            assert_eq!(step.usage.total(), 7);
        }
    }
}

#[test]
fn blocks_and_items_need_no_sound_index() {
    let delta = |delta| json!({ "type": "content_block_delta", "index": 0, "delta": delta });
    let start =
        |block| json!({ "type": "content_block_start", "index": 0, "content_block": block });
    let anthropic = sse([
        delta(json!({ "text": "a" })),
        start(json!({ "type": "server_tool_use" })),
        delta(json!({ "partial_json": "{}" })),
        start(json!({ "type": "tool_use", "name": "read", "input": { "n": 1 } })),
        start(json!({ "type": "tool_use", "name": "read", "input": {} })),
        delta(json!({ "partial_json": r#"{"n":2}"# })),
    ]) + "event: message_stop\ndata: {}\n\n";
    let added = |id| json!({ "type": "response.output_item.added", "item": { "type": "function_call", "call_id": id, "name": "read" } });
    let arguments = |id, n| json!({ "type": "response.function_call_arguments.delta", "item_id": id, "delta": format!(r#"{{"n":{n}}}"#) });
    let responses = sse([
        json!({ "type": "response.output_text.delta", "delta": "a" }),
        added("x"),
        added("y"),
        arguments("y", 2),
        arguments("x", 1),
        json!({ "type": "response.completed", "response": { "output": [] } }),
    ]);
    for (api, body) in [(Api::Anthropic, anthropic), (Api::OpenaiResponses, responses)] {
        assert_eq!(sketch(&read(api, &body).unwrap()), ["a", r#"read{"n":1}"#, r#"read{"n":2}"#]);
    }
}

#[test]
fn reasoning_keeps_what_it_needs_to_go_back() {
    let parts = |deltas: &[Value]| read(Api::OpenaiChat, &chat(deltas.to_vec())).unwrap().parts;
    let detail = |text: &str, signature: Option<&str>| json!([{ "type": "reasoning.text", "index": 0, "text": text, "signature": signature }]);
    let openrouter = [
        json!({ "reasoning": "h", "reasoning_details": detail("h", None) }),
        json!({ "reasoning": "m", "reasoning_details": detail("m", None) }),
        json!({ "content": "\n", "reasoning_details": detail("", Some("s")) }),
    ];
    let data = json!({ "field": "reasoning", "details": detail("hm", Some("s")) });
    assert_eq!(parts(&openrouter), [thought("hm", data)]);
    let mistral = json!({ "content": [{ "type": "thinking", "thinking": [{ "text": "hm" }] }, { "text": "a" }] });
    assert_eq!(parts(&[mistral]), [thought("hm", json!({ "field": "content" })), Part::text("a")]);
    let signed = json!({ "extra_content": { "google": { "thought_signature": "s" } } });
    let gemini = json!({ "tool_calls": [{ "function": { "name": "read" }, "extra_content": signed["extra_content"] }] });
    assert!(
        matches!(&parts(&[gemini])[0], Part::Tool(call) if call.provider_data.as_deref() == Some(&signed))
    );
}

#[test]
fn usage_counts_do_not_overlap() {
    let usage = |usage| read(Api::OpenaiChat, &sse([json!({ "usage": usage })])).unwrap().usage;
    let expected = Usage { input: 30, cache_read: 70, cache_write: 0, output: 9 };
    let cached = json!({ "cached_tokens": 70 });
    assert_eq!(
        usage(
            json!({ "prompt_tokens": 100, "completion_tokens": 9, "prompt_tokens_details": cached })
        ),
        expected
    );
    assert_eq!(
        usage(
            json!({ "prompt_tokens": "100", "completion_tokens": 2.0, "total_tokens": 109, "prompt_cache_hit_tokens": 70 })
        ),
        expected
    );
}

#[test]
fn errors_inside_a_stream_are_told_apart() {
    let delay = |api, body: &str, words| {
        let result = read(api, body);
        let delay = result.as_ref().unwrap_err().retry_delay(1, 1);
        assert_says(result, words);
        delay.is_some_and(|delay| delay > Duration::ZERO)
    };
    let failed = json!({ "type": "response.failed", "response": { "error": { "code": "server_error", "message": "oops" } } });
    assert!(delay(Api::OpenaiResponses, &sse([failed]), "oops"));
    assert!(delay(
        Api::OpenaiChat,
        &sse([json!({ "error": { "code": 502, "message": "upstream" } })]),
        "502: upstream"
    ));
    assert!(delay(Api::OpenaiChat, "event: error\ndata: worker died\n\n", "worker died"));
    assert!(!delay(
        Api::OpenaiChat,
        r#"error: {"code":400,"type":"exceed_context_size_error"}"#,
        "too long"
    ));
    assert!(!delay(
        Api::Anthropic,
        r#"{"error":{"type":"invalid_request_error","message":"no\u001b[2J"}}"#,
        "no [2J"
    ));
    assert!(!delay(Api::OpenaiChat, "\n<!doctype html>", "a web page"));
}

#[test]
fn what_would_exhaust_memory_is_refused_and_not_retried() {
    let crowded = format!("data: {{\"a\":[{}0]}}\n\n", "0,".repeat(500_000));
    let endless = format!("data: {{\"a\":\"{}", "x".repeat(33 << 20));
    for (body, limit) in [(crowded, "500000 values"), (endless, "32 MiB")] {
        let result = read_in_pieces(Api::OpenaiChat, body.as_bytes(), 1 << 20);
        assert_eq!(result.as_ref().unwrap_err().retry_delay(1, 1), None);
        assert_says(result, limit);
    }
    assert_says(read_in_pieces(Api::OpenaiChat, &vec![0; 257 << 20], usize::MAX), "256 MiB");
}

#[test]
fn a_count_that_cannot_be_true_is_left_out() {
    let usage = json!({ "prompt_tokens": 1e30, "completion_tokens": 2 });
    assert_eq!(read(Api::OpenaiChat, &sse([json!({ "usage": usage })])).unwrap().usage.total(), 2);
}

#[test]
fn half_an_emoji_costs_only_itself() {
    let body = chat([json!({ "content": "TEXT" })]).replace("TEXT", r"\\ud83d \ud83d\ude00 \ud83d");
    assert_eq!(sketch(&read(Api::OpenaiChat, &body).unwrap()), ["\\ud83d 😀 \u{fffd}"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The collector asserts the order of the chunks.
    #[test]
    fn shuffled_and_damaged_events_never_break_the_order_of_chunks(
        picks in prop::collection::vec((any::<prop::sample::Index>(), any::<Option<(prop::sample::Index, u8)>>()), 0..30),
    ) {
        for (api, body) in RECORDED {
            let events: Vec<_> = body.split_inclusive("\n\n").collect();
            let mangled = picks.iter().flat_map(|(pick, damage)| {
                let mut event = pick.get(&events).as_bytes().to_vec();
                if let Some((at, byte)) = damage {
                    *at.get_mut(&mut event) = *byte;
                }
                event
            });
            let mangled: Vec<u8> = mangled.collect();
            prop_assert_eq!(read_in_pieces(api, &mangled, 13), read_in_pieces(api, &mangled, usize::MAX));
        }
    }
}
