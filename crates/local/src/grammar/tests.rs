use std::sync::Arc;

use errand_command::{Command, Tool};
use serde_json::{Value, json};

use super::*;
use crate::menu::Menu;

fn start(param: &Value) -> (Arc<Tool>, State) {
    let definitions = json!({"Tree": {"type": "object", "properties": {"kids": {"type": "array", "items": {"$ref": "#/$defs/Tree"}}}}});
    let tool = Tool::new(
        "t",
        "",
        json!({"$defs": definitions, "properties": {"v": param}, "required": ["v"]}),
    );
    let grammar = Grammar::new(tool.standard_schema(), &Menu::default(), &Enums::new());
    let state = State::start(&Rc::new(grammar), "", "");
    (Arc::new(tool), state)
}

fn table() -> Vec<(Value, Vec<&'static str>, Vec<&'static str>)> {
    let kind = |name: &str| json!({"properties": {"kind": {"const": name}, name: {"type": "boolean"}}, "required": ["kind"]});
    vec![
        (
            json!({"type": "string", "minLength": 1, "maxLength": 2}),
            vec![r#""好的""#, r#""\"\u597d""#],
            vec![r#""""#, r#""abc""#, r#""\x""#, r#""\ud83d""#, "1"],
        ),
        (
            json!({"type": "integer", "minimum": 15, "maximum": 200}),
            vec!["15", "200"],
            vec!["14", "201", "015", "20.0", "-20"],
        ),
        (
            json!({"type": "number", "exclusiveMinimum": -1, "maximum": 0.5}),
            vec!["-0.99", "0", "0.5"],
            vec!["-1", "0.51", "0.", ".5"],
        ),
        (json!({"type": "number"}), vec!["6.02e23", "1e-9"], vec!["1e", "--1", "1.2.3"]),
        (
            json!({"type": "string", "pattern": "^[A-Z]{2}-\\d+$"}),
            vec![r#""AB-12""#],
            vec![r#""AB-""#, r#""AB-1x""#],
        ),
        (json!({"type": "string", "format": "uri"}), vec![r#""geo:1,2""#], vec![r#""a b""#]),
        (
            json!({"enum": [1, 10, "a"], "nullable": true}),
            vec!["1", "10", r#""a""#, "null"],
            vec!["100", r#""b""#],
        ),
        (
            json!({"items": [{"type": "integer"}, {"type": "boolean"}], "minItems": 2}),
            vec!["[1, true]"],
            vec!["[1]", "[true, 1]"],
        ),
        (
            json!({"type": "object", "additionalProperties": {"type": "integer"}}),
            vec!["{}", r#"{"a": 1, "b": 2}"#],
            vec![r#"{"a": "1"}"#],
        ),
        (
            json!({"$ref": "#/$defs/Tree"}),
            vec![r#"{"kids": [{"kids": []}, {}]}"#],
            vec![r#"{"kids": [1]}"#, r#"{"kids": [], "kids": []}"#],
        ),
        (
            json!({"oneOf": [kind("cat"), kind("dog")]}),
            vec![r#"{"dog": true, "kind": "dog"}"#],
            vec![r#"{"kind": "cat", "dog": true}"#, "{}"],
        ),
        (
            json!({"allOf": [{"type": "number", "minimum": 3}, {"type": "integer", "maximum": 4}]}),
            vec!["3", "4"],
            vec!["3.5", "5"],
        ),
    ]
}

#[test]
fn accepts_and_refuses() {
    for (param, accepted, refused) in table() {
        let is_accepted = |value: &str| {
            start(&param)
                .1
                .advance(format!(r#"{{"v": {value}}}"#).as_bytes())
                .is_some_and(|end| end.is_whole())
        };
        accepted
            .into_iter()
            .for_each(|value| assert!(is_accepted(value), "{param} refused {value}"));
        refused
            .into_iter()
            .for_each(|value| assert!(!is_accepted(value), "{param} accepted {value}"));
    }
}

#[test]
fn any_walk_that_ends_is_valid() {
    let mut generator = fastrand::Rng::with_seed(1);
    for (param, ..) in table() {
        let mut ended = 0;
        for _ in 0..25 {
            let ((tool, mut state), mut written) = (start(&param), Vec::new());
            while !state.is_whole() && written.len() < 200 {
                let mut bytes = state.next_bytes();
                generator.shuffle(&mut bytes);
                bytes.sort_by_key(|byte| !(*byte == b'"' && written.len() % 3 == 0));
                let step = bytes.into_iter().find_map(|byte| Some((byte, state.step(byte)?)));
                let (byte, next) = step.unwrap_or_else(|| {
                    panic!("a dead end in {param} after {}", written.escape_ascii())
                });
                written.push(byte);
                state = next;
            }
            if state.is_whole() {
                Command::validate(&tool, serde_json::from_slice(&written).unwrap()).unwrap();
                ended += 1;
            }
        }
        assert!(ended > 0, "{param}");
    }
}

#[test]
fn what_cannot_be_expressed_is_allowed() {
    let (_, state) = start(&json!({"type": "string", "pattern": "^(?!x)[a-z]+$"}));
    assert!(state.advance(br#"{"v": "x1"}"#).unwrap().is_whole());
}

#[test]
fn forced_text_runs_to_the_first_choice() {
    let (_, state) = start(&json!({"enum": ["light.hall", "light.porch"]}));
    assert_eq!(state.forced(), br#"{"v": "light."#);
    assert_eq!(state.likely(), br#"{"v": "light.hall"}"#);
}

/// The state before the params of a tool, for a sentence.
fn for_sentence(schema: Value, sentence: &str) -> State {
    let tool = Arc::new(Tool::new("t", "", schema));
    let mut request = errand_command::Request::new(sentence);
    request.now = Some("2026-05-13T09:30:00+08:00".into());
    let input = crate::input::Input::new(&request);
    let profile = crate::toolset::Profile::new(&errand_mentions::Form::new(&tool).into());
    let menu = Menu::new(
        &input,
        &Default::default(),
        &profile,
        &profile.form.offers(&input.sentence),
        None,
    );
    State::start(&Rc::new(Grammar::new(tool.standard_schema(), &menu, &Enums::new())), "", "")
}

#[test]
fn only_what_is_mentioned_can_be_written_and_each_mention_once() {
    let number = json!({"type": "integer"});
    let day = json!({"type": "string", "format": "date"});
    let properties =
        json!({"rows": number, "columns": number, "day": day, "ink": {"enum": ["red", "blue"]}});
    let state =
        for_sentence(json!({"properties": properties, "required": ["day"]}), "twelve rows in red");
    let table = [
        (r#"{"rows": 12, "ink": "red"}"#, true),
        (r#"{"columns": 12}"#, true),
        (r#"{"rows": 13}"#, false),
        (r#"{"rows": 12, "columns": 12}"#, false),
        (r#"{"ink": "blue"}"#, false),
        (r#"{"day": "2026-05-13"}"#, false),
    ];
    for (text, is_allowed) in table {
        assert_eq!(
            state.advance(text.as_bytes()).is_some_and(|end| end.is_whole()),
            is_allowed,
            "{text}"
        );
    }
}

#[test]
fn a_value_that_is_the_only_one_offered_is_forced_even_out_of_range() {
    let schema = json!({"properties": {"seconds": {"type": "integer", "maximum": 60}}, "required": ["seconds"]});
    assert_eq!(for_sentence(schema, "wait two minutes").forced(), br#"{"seconds": 120}"#);
}
