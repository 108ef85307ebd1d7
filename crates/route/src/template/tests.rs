use errand_command::{Catalogue, Request};
use serde_json::{Value, json};

use crate::normalised::Normalised;
use crate::toolbox::Toolbox;

fn toolbox(tools: &Value) -> Result<Toolbox, String> {
    Toolbox::new(Catalogue::from_value(tools, "test").unwrap()).map_err(|error| error.to_string())
}

const GUESS: &str = "only a guess";

/// The right params, which the review cannot tell from wrong ones and so leaves for a person to confirm.
fn known_miss(params: Value) -> Value {
    json!({ GUESS: params })
}

#[track_caller]
fn check(properties: Value, phrases: &[&str], table: &[(&str, Value)]) {
    let aliases = json!({"lamp": {"light.kitchen_2": ["kitchen lamp", "厨房的灯", "lamp"], "light.hall": ["lamp"]}});
    let tool = json!({"name": "start", "parameters": {"properties": properties}, "phrases": phrases, "aliases": aliases});
    let toolbox = toolbox(&json!([tool])).unwrap();
    let mut wrong = Vec::new();
    for (text, expected) in table {
        let mut request = Request::new(*text);
        request.now = Some("2026-03-11T10:00:00+08:00".into());
        let found = toolbox.match_phrases(&Normalised::new(text).unwrap(), &request);
        let (is_guess, expected) =
            (expected.get(GUESS).is_some(), expected.get(GUESS).unwrap_or(expected));
        let call = found
            .as_ref()
            .ok()
            .and_then(|line| if is_guess { line.guess.first() } else { line.calls().first() });
        if call.map_or(&Value::Null, |call| &call.params) != expected {
            wrong.push(format!("{text}: {:?}", found.map(|line| json!(line).to_string())));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_whole_request_must_match() {
    let yes = [
        "take a photo",
        " Take  PHOTOS! ",
        "ｔａｋｅ　ａ　ｐｈｏｔｏ",
        "take a photo .",
        "拍照。",
        "拍 张 照",
    ];
    let no = [
        "别拍照",
        "how do I take a photo",
        "take a photo later",
        "takeaphoto",
        "take a pho to",
        "take a photon",
    ];
    let table: Vec<_> = yes
        .map(|text| (text, json!({})))
        .into_iter()
        .chain(no.map(|text| (text, Value::Null)))
        .collect();
    check(json!({}), &["take [a] photo[s]", "拍[张]照！"], &table);
}

#[test]
fn numbers_are_digits_or_words_and_must_be_valid() {
    let n = |n: i64| json!({ "n": n });
    check(
        json!({"n": {"type": "integer", "minimum": 1, "maximum": 300}}),
        &["wait {n} (seconds|s)", "等{n}秒"],
        &[
            ("wait twenty five seconds", n(25)),
            ("wait 8s", n(8)),
            ("等十二秒", n(12)),
            ("等两秒", n(2)),
            ("等 ３０ 秒", n(30)),
            ("wait 900 seconds", Value::Null),
            ("wait -5 seconds", Value::Null),
            ("wait 1.5 seconds", Value::Null),
            ("wait 1 5 seconds", Value::Null),
            ("等三四秒", Value::Null),
        ],
    );
}

#[test]
fn enums_have_aliases_and_a_shared_alias_means_nothing() {
    let kitchen = |on: bool| json!({"lamp": "light.kitchen_2", "on": on});
    check(
        json!({"lamp": {"enum": ["light.kitchen_2", "light.hall"]}, "on": {"type": "boolean"}}),
        &["turn {on} [the] {lamp}", "{on}{lamp}"],
        &[
            ("Turn on the Kitchen Lamp", kitchen(true)),
            ("关掉厨房的灯", kitchen(false)),
            ("turn off light.kitchen_2", kitchen(false)),
            ("turn on the lamp", Value::Null),
            ("turn on the oven", Value::Null),
        ],
    );
}

#[test]
fn text_is_kept_as_typed_and_the_closest_phrase_wins() {
    check(
        json!({"song": {"type": "string"}, "artist": {"type": "string"}}),
        &["play {song}", "play {song} by {artist}"],
        &[
            ("PLAY Ｘ  & $(Y)!", json!({"song": "Ｘ  & $(Y)"})),
            ("play Blue by Joni", json!({"song": "Blue", "artist": "Joni"})),
            ("play stand by me by ben", Value::Null),
            ("playground", Value::Null),
        ],
    );
}

#[test]
fn slots_take_dates_durations_and_units() {
    check(
        json!({"seconds": {"type": "integer"}, "day": {"type": "string", "format": "date"},
            "grams": {"type": "number"}, "at": {"type": "string", "format": "time"}}),
        &["brew for {seconds}", "泡{seconds}", "close on {day}", "{day}休息", "weigh {grams}"],
        &[
            ("brew for a minute and a half", json!({"seconds": 90})),
            ("泡兩分鐘", json!({"seconds": 120})),
            ("brew for 40", json!({"seconds": 40})),
            ("close on Friday", json!({"day": "2026-03-13"})),
            ("后天休息", json!({"day": "2026-03-13"})),
            ("weigh 1.5 kg", json!({"grams": 1500})),
            ("weigh 3 minutes", Value::Null),
        ],
    );
}

#[test]
fn released_slots_take_what_they_took() {
    check(
        json!({"lamp": {"type": "string"}, "mode": {"enum": ["night_light", 2]}, "any": {},
            "ids": {"type": "array", "items": {"type": "integer"}}, "loud": {"type": "boolean"}}),
        &["use {lamp}", "mode {mode}", "tag {any}", "pick {ids} and {ids}", "loud {loud}"],
        &[
            ("use kitchen lamp", json!({"lamp": "light.kitchen_2"})),
            ("use Kitchen Lamp 2", json!({"lamp": "Kitchen Lamp 2"})),
            ("use 12", json!({"lamp": "12"})),
            ("mode night light", json!({"mode": "night_light"})),
            ("mode two", json!({"mode": 2})),
            ("tag 12", json!({"any": "12"})),
            ("pick two and 9007199254740993", json!({"ids": [2, 9007199254740993u64]})),
            // A bare "one" is a pronoun, and names no id.
            ("pick one and 9007199254740993", Value::Null),
            ("loud yes", json!({"loud": true})),
            ("loud false", json!({"loud": false})),
            ("loud 不要", json!({"loud": false})),
            ("loud 开启", json!({"loud": true})),
        ],
    );
}

#[test]
fn stray_punctuation_and_politeness_are_shed() {
    let place = |place: &str| json!({ "place": place });
    check(
        json!({"place": {"type": "string"}}),
        &["drive to {place}", "把{place}设为终点", "导航去{place}"],
        &[
            ("Drive to Bergen, please.", place("Bergen")),
            ("Could you drive, to Bergen? Thanks!", place("Bergen")),
            ("please drive to, Paris, Texas now", place("Paris, Texas")),
            ("drive to Bergen?", Value::Null),
            ("請把機場，設為終點，謝謝。", place("機場")),
            ("导航去酒吧", known_miss(place("酒吧"))),
            ("drive to \"Not Yet Farm\" please", place("Not Yet Farm")),
        ],
    );
}

#[test]
fn a_name_hides_nothing_that_changes_the_order() {
    let refused = "is the urn on|urn on?|start lamp 2?|don't put the urn on|never switch the urn on|the urn is on|\
        I left the urn on|leave the urn on|no, urn on|start the fan at 7 pm|start the fan tomorrow|\
        start the fan for ten minutes|start the fan when I leave|start everything except the fan|\
        start the fan later|start the fan, no wait, never mind|start the fan and close the gate|\
        别把水壶打开|不要水壶打开|明天水壶打开|启动水壶了吗|启动水壶，算了";
    let served = [
        ("the urn on", "urn"),
        ("please, play room lamp on", "play room lamp"),
        ("start lamp 2", "lamp 2"),
        ("把水壶打开", "水壶"),
        ("启动别墅的灯好吗", "别墅的灯"),
    ];
    let refused = refused.split('|').map(|text| (text, Value::Null));
    let missed =
        ("start salt and pepper mill", known_miss(json!({"device": "salt and pepper mill"})));
    let served = served.map(|(text, device)| (text, json!({ "device": device })));
    check(
        json!({"device": {"type": "string"}}),
        &["[the] {device} on", "start {device}", "{device}打开", "启动{device}"],
        &refused.chain(served).chain([missed]).collect::<Vec<_>>(),
    );
}

#[test]
fn a_phrase_keeps_its_own_words() {
    check(
        json!({"door": {"type": "string"}, "when": {"type": "string"}}),
        &[
            "don't disturb [until {when}]",
            "is [the] {door} locked",
            "{door}锁了吗",
            "no more, thanks",
        ],
        &[
            ("Don’t disturb", json!({})),
            ("don't disturb until 5 pm", json!({"when": "5 pm"})),
            ("Is the side gate locked?", json!({"door": "side gate"})),
            ("後門鎖了嗎？", json!({"door": "後門"})),
            ("no more, thanks", json!({})),
        ],
    );
}

#[test]
fn titles_and_messages_stay_as_typed() {
    let title = |title: &str| json!({ "title": title });
    let message = |message: &str| json!({"who": "Ana", "message": message});
    check(
        json!({"title": {"type": "string"}, "who": {"enum": ["Ana"]}, "message": {"type": "string"},
            "by": {"type": "string"}}),
        &["play {title} [by {by}]", "text {who} {message}", "say {message}"],
        &[
            ("play Don't Wait Up Now", title("Don't Wait Up Now")),
            ("play if I had a boat, please", known_miss(title("if I had a boat"))),
            ("play Home by Sunday Please", json!({"title": "Home", "by": "Sunday"})),
            ("play \"Stood by Me\"", title("Stood by Me")),
            ("play Rainy Monday", known_miss(title("Rainy Monday"))),
            ("play jazz at 7 pm", Value::Null),
            ("play jazz when I get home", Value::Null),
            (
                "text Ana, don't come at 7 if it rains, please",
                message("don't come at 7 if it rains, please"),
            ),
            ("text Ana are you there?", message("are you there?")),
            ("say please", json!({"message": "please"})),
        ],
    );
}

#[test]
fn a_pattern_may_say_anything_only_to_a_tool_that_reads() {
    let parameters = json!({"properties": {"pattern": {"type": "string"}}});
    let tool = |name: &str| json!({"name": name, "phrases": [format!("{name} {{pattern}}")], "parameters": parameters});
    let toolbox = toolbox(&json!([tool("search"), tool("delete")])).unwrap();
    for (text, count) in [("search not found or denied", 1), ("delete logs except the last", 0)] {
        let line = toolbox.match_phrases(&Normalised::new(text).unwrap(), &Request::new(text));
        assert_eq!(line.unwrap().calls().len(), count, "{text}");
    }
}

#[test]
fn two_tools_matching_is_no_match_unless_the_scene_tells_them_apart() {
    let tools = json!([{"name": "a", "phrases": ["go"]}, {"name": "b", "phrases": ["go|run"], "scenes": ["car"]}]);
    let (toolbox, sentence) = (toolbox(&tools).unwrap(), Normalised::new("go").unwrap());
    let mut request = Request::new("go");
    assert_eq!(toolbox.match_phrases(&sentence, &request).unwrap().calls()[0].method, "a");
    request.scene = Some("car".into());
    assert!(toolbox.match_phrases(&sentence, &request).is_err());
}

#[test]
fn a_broken_phrase_names_its_fault() {
    let deep = "(".repeat(99);
    for (phrase, fault) in
        [("(a", "`)` is missing"), ("a]", "closes nothing"), ("{levl}", "`level`"), (&deep, "deep")]
    {
        let tools = json!([{"name": "t", "phrases": [phrase], "parameters": {"properties": {"level": {}}}}]);
        let message = toolbox(&tools).unwrap_err();
        assert!(
            message.contains("tool `t`, field `phrases`") && message.contains(fault),
            "{message}"
        );
    }
}
