//! Properties of the reader, over streams made at random.

use std::sync::Arc;

use errand_command::Catalogue;
use errand_hosted::{Fault, Reader};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use crate::deciding::decision_of;
use crate::offer::Offer;

/// The params of the commands that a body gives when it arrives in pieces of this size.
fn commands(body: &[u8], piece: usize) -> Vec<Value> {
    let tools = json!([{"name": "say", "parameters": {"additionalProperties": true}}]);
    let offer = Offer::new(
        Arc::new(Catalogue::from_value(&tools, "test").unwrap()),
        false,
        Default::default(),
    );
    let mut reader = Reader::new(None);
    let reply =
        body.chunks(piece).try_for_each(|piece| reader.push(piece)).and_then(|()| reader.finish());
    match reply.map(|reply| decision_of(&reply, &offer, true, None)) {
        Ok(Ok(decision)) => decision.calls().iter().map(|call| call.params.clone()).collect(),
        _ => Vec::new(),
    }
}

/// A stream of these calls, with each of a server's habits on or off.
fn stream(
    calls: &[Value],
    size: usize,
    [has_index, has_id, repeats_name, repeats_id]: [bool; 4],
) -> String {
    let mut body = String::new();
    for (index, call) in calls.iter().enumerate() {
        let characters: Vec<char> = call.to_string().chars().collect();
        for (at, piece) in characters.chunks(size).enumerate() {
            let id =
                if has_id && (at == 0 || repeats_id) { format!("c{index}") } else { String::new() };
            let function = json!({"name": (at == 0 || repeats_name).then_some("say"), "arguments": String::from_iter(piece)});
            let entry =
                json!({"index": has_index.then_some(index), "id": id, "function": function});
            body +=
                &format!("data: {}\n\n", json!({"choices": [{"delta": {"tool_calls": [entry]}}]}));
        }
    }
    body + "data: [DONE]"
}

/// The same calls as a stream of the Responses API.
fn responses_stream(calls: &[Value]) -> String {
    let item = |(index, call): (usize, &Value)| {
        let item = json!({"type": "function_call", "name": "say", "arguments": call.to_string()});
        ["response.output_item.added", "response.output_item.done"]
            .map(|kind| json!({"type": kind, "output_index": index, "item": item}))
    };
    let end = json!({"type": "response.completed", "response": {"status": "completed"}});
    let events = calls.iter().enumerate().flat_map(item).chain([end]);
    events.map(|event| format!("data: {event}")).collect::<Vec<_>>().join("\n\n")
}

fn calls() -> impl Strategy<Value = Vec<Value>> {
    let call =
        "[a{}\"\\\\\n好🌙]{0,6}".prop_map(|text| json!({"text": text, "more": {"inner": {}}}));
    prop::collection::vec(call, 1..4)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Config::default() })]

    #[test]
    fn calls_survive_any_habits_and_any_splitting(calls in calls(), size in 1..50usize, habits: [bool; 4], piece in 1..99usize) {
        prop_assert_eq!(commands(stream(&calls, size, habits).as_bytes(), piece), calls);
    }

    #[test]
    fn a_stream_cut_anywhere_gives_no_command(calls in calls(), size in 1..50usize, habits: [bool; 4], cut: prop::sample::Index) {
        let body = stream(&calls, size, habits);
        prop_assert!(commands(&body.as_bytes()[..cut.index(body.len())], 64).is_empty());
    }

    #[test]
    fn a_responses_stream_gives_its_calls_only_when_whole(calls in calls(), piece in 1..99usize, cut: prop::sample::Index) {
        let body = responses_stream(&calls);
        prop_assert!(commands(&body.as_bytes()[..cut.index(body.len())], piece).is_empty());
        prop_assert_eq!(commands(body.as_bytes(), piece), calls);
    }

    #[test]
    fn a_damaged_stream_never_panics(calls in calls(), habits: [bool; 4], at: prop::sample::Index, byte: u8) {
        let mut body = stream(&calls, 9, habits).into_bytes();
        *at.get_mut(&mut body) = byte;
        prop_assert!(commands(&body, 7).len() <= calls.len());
    }
}

#[test]
fn a_responses_stream_of_too_many_calls_is_refused() {
    let body = responses_stream(&vec![json!({}); 1025]);
    assert_eq!(Reader::read_whole(body.as_bytes()), Err(Fault::TooLarge));
}
