//! What the default model decides.

use errand_config::local::DEFAULT_CUT;
use serde_json::{Value, json};

use super::{decide, methods, with_lamp};
use crate::support::{Home, lines, repository};

fn passes(decision: &Value) -> bool {
    decision["status"] == "ok" && decision["confidence"].as_f64().unwrap() >= DEFAULT_CUT
}

fn with_household(home: &Home) -> assert_cmd::Command {
    let mut command = home.command("agent-local");
    command.arg("--tools").arg(repository("fixtures/evaluation/tools.json"));
    command
}

#[test]
fn every_path_gives_the_same_commands() {
    let (home, mut paths) = (Home::new(), 0);
    for kernels in ["avx512-vnni", "avx512", "avx2", "neon-dot", "neon", "portable", "reference"] {
        let status =
            with_lamp(&home).env("ERRAND_KERNELS", kernels).arg("status").output().unwrap();
        if !status.status.success() {
            assert!(String::from_utf8_lossy(&status.stderr).contains("this processor cannot run"));
            continue;
        }
        let [english, chinese] = decide(
            // Without this flag, the words alone would settle both.
            with_lamp(&home).env("ERRAND_KERNELS", kernels).arg("--require-call"),
            ["set the lamp to 30", "把灯的亮度调到80"],
        );
        assert_eq!(
            english["commands"],
            json!([{"method": "set_lamp", "params": {"level": 30}}]),
            "{kernels}"
        );
        assert_eq!(
            chinese["commands"],
            json!([{"method": "set_lamp", "params": {"level": 80}}]),
            "{kernels}"
        );
        paths += 1;
    }
    assert!(paths >= 2);
}

#[test]
fn the_builtin_tools_pass_the_default_cut() {
    let requests =
        ["what is 17 times 23?", "convert 5 miles to kilometres", "现在几点了", "read README.md"];
    let decisions = decide(&mut Home::new().command("agent-local"), requests);
    assert_eq!(
        decisions.iter().flat_map(methods).collect::<Vec<_>>(),
        ["calculate", "convert_units", "current_time", "read_file"]
    );
    assert!(decisions.iter().all(passes), "{decisions:?}");
    assert_eq!(decisions[0]["commands"][0]["params"], json!({"expression": "17 * 23"}));
    assert_eq!(decisions[2]["commands"][0]["params"], json!({}), "a time zone was invented");
    assert_eq!((&decisions[0]["private"], &decisions[3]["private"]), (&Value::Null, &json!(true)));
}

#[test]
fn it_declines_what_no_tool_fits_unless_a_call_is_required() {
    let (home, request) = (Home::new(), ["can you sell my shares for me"]);
    let [declined] = decide(&mut with_lamp(&home), request);
    assert_eq!((&declined["status"], &declined["reason"]), (&json!("declined"), &json!("no_tool")));

    let tools = json!([{"name": "billing", "description": "A question about an invoice."}, {"name": "other", "description": "Anything else."}]);
    let messages = ["my invoice is wrong", "good morning"]
        .map(|input| json!({"input": input, "tools": tools}));
    let decisions = decide(with_lamp(&home).arg("--require-call"), messages);
    assert_eq!(decisions.iter().flat_map(methods).collect::<Vec<_>>(), ["billing", "other"]);
}

#[test]
fn with_no_tools_it_replies_in_words() {
    let [decision] = decide(
        &mut with_lamp(&Home::new()),
        [json!({"input": "What is the capital of France?", "tools": []})],
    );
    assert!(
        decision["status"] == "reply" && decision["reply"].as_str().unwrap().contains("Paris"),
        "{decision}"
    );
}

#[test]
fn events_spell_out_the_reply_before_its_decision() {
    let requests = ["用一句话介绍长城。", "Name three rivers."]
        .map(|input| json!({"id": input, "input": input, "tools": []}));
    let input = format!("{}\n{}\nlock the door", requests[0], requests[1]);
    let written =
        lines(&with_lamp(&Home::new()).arg("--events").write_stdin(input).output().unwrap());
    let answers: Vec<&[Value]> =
        written.split_inclusive(|line| line["status"].is_string()).collect();
    for answer in &answers[..2] {
        let (decision, events) = answer.split_last().unwrap();
        assert!(
            events.iter().all(|event| event["event"] == "text" && event["id"] == decision["id"])
        );
        let text: String = events.iter().map(|event| event["text"].as_str().unwrap()).collect();
        assert!(events.is_empty() || text == decision["reply"], "{answer:?}");
    }
    assert!(answers[0].len() > 3 && answers[2].len() == 1);
}

#[test]
fn what_the_request_leaves_out_is_named_and_not_invented() {
    let requests = [
        "Start a timer",
        "给小王转账",
        "转账给小王",
        "change the oven temperature",
        "start navigation",
    ];
    let decisions = decide(&mut with_household(&Home::new()), requests);
    for (decision, missing) in
        decisions.iter().zip(["minutes", "amount", "amount", "degrees", "destination"])
    {
        assert_eq!(
            (&decision["reason"], &decision["missing"]),
            (&json!("missing_param"), &json!([missing])),
            "{decision}"
        );
        assert!(
            methods(decision).is_empty() && decision["guess"][0]["params"].get(missing).is_none()
        );
    }
}

#[test]
fn a_value_that_the_schema_forced_and_a_request_not_to_act_do_not_pass_the_cut() {
    let decisions = decide(
        &mut with_lamp(&Home::new()),
        ["set the lamp to 900", "don't lock the door", "别锁门"],
    );
    assert!(!decisions.iter().any(passes), "{decisions:?}");
}

#[test]
fn below_the_given_confidence_a_command_is_only_a_guess() {
    let [decision] =
        decide(with_lamp(&Home::new()).args(["--min-confidence", "1"]), ["lock the door"]);
    assert_eq!(
        (&decision["reason"], &decision["guess"][0]["method"]),
        (&json!("unsure"), &json!("lock_door"))
    );
}

#[test]
fn one_sentence_can_give_two_commands_and_examples_make_a_guess_for_an_indirect_one() {
    let requests = [
        "set the oven to 200 and start a timer for 25 minutes",
        "给花浇水，再喂一下猫",
        "my basil is wilting",
    ];
    let [english, chinese, indirect] = decide(&mut with_household(&Home::new()), requests);
    let expected = json!([{"method": "set_oven", "params": {"degrees": 200}}, {"method": "start_timer", "params": {"minutes": 25}}]);
    assert_eq!(english["commands"], expected);
    assert_eq!(methods(&chinese).len(), 2, "{chinese}");
    assert_eq!(
        (&indirect["cause"], &indirect["guess"][0]["method"]),
        (&json!("unexplained"), &json!("water_plants"))
    );
}

#[test]
fn history_gives_a_follow_up_its_meaning() {
    let earlier = json!({"input": "set the lamp to 30", "status": "ok", "private": true, "commands": [{"method": "set_lamp", "params": {"level": 30}}]});
    let [decision] = decide(
        &mut with_lamp(&Home::new()),
        [json!({"input": "make it 70 instead", "history": [earlier]})],
    );
    assert_eq!(decision["commands"], json!([{"method": "set_lamp", "params": {"level": 70}}]));
    assert_eq!(decision["private"], true);
}

#[test]
fn hundreds_of_tools_and_enum_values_are_shortlisted() {
    let rooms = [
        "attic", "cellar", "garage", "hall", "kitchen", "office", "porch", "study", "nursery",
        "pantry",
    ];
    let devices: Vec<String> = rooms
        .iter()
        .flat_map(|room| (0..20).map(move |number| format!("light.{room}_{number}")))
        .collect();
    let mut tools = vec![json!({
        "name": "turn_on", "description": "Turn on a light.",
        "parameters": {"properties": {"device": {"enum": devices}}, "required": ["device"]},
        "aliases": {"device": {"light.study_7": ["reading lamp", "台灯"]}},
    })];
    let report = |room: &str, topic: &str| json!({"name": format!("{room}_{topic}"), "description": format!("Report the {topic} in the {room}.")});
    for topic in [
        "humidity",
        "temperature",
        "noise",
        "motion",
        "power",
        "smoke",
        "draught",
        "pollen",
        "dust",
        "radon",
        "damp",
    ] {
        tools.extend(rooms.map(|room| report(room, topic)));
    }
    let home = Home::new();
    home.write("tools.json", json!(tools).to_string());
    let requests = [
        "how humid is the cellar? report it",
        "turn on the reading lamp",
        "打开台灯",
        "turn on porch light 12",
    ];
    let decisions = decide(home.command("agent-local").args(["--tools", "tools.json"]), requests);
    assert_eq!(methods(&decisions[0]), ["cellar_humidity"]);
    for (decision, device) in
        decisions[1..].iter().zip(["light.study_7", "light.study_7", "light.porch_12"])
    {
        assert_eq!(
            decision["commands"],
            json!([{"method": "turn_on", "params": {"device": device}}]),
            "{decision}"
        );
    }
    assert!(
        decisions.iter().all(|decision| decision["usage"]["input_tokens"].as_u64() < Some(500))
    );
}

#[test]
fn schemas_as_libraries_emit_them_get_commands() {
    let pet = |kind: &str| json!({"type": "object", "properties": {"kind": {"const": kind}, "name": {"type": "string"}}, "required": ["kind", "name"]});
    let table = [
        (
            "Register a pet.",
            json!({"oneOf": [{"$ref": "#/$defs/Cat"}, {"$ref": "#/$defs/Dog"}], "discriminator": {"propertyName": "kind"}}),
            "Register my dog, whose name is Biscuit.",
            json!({"kind": "dog", "name": "Biscuit"}),
        ),
        (
            "Book a desk for a day.",
            json!({"type": "string", "format": "date"}),
            "Book a desk for 4 March 2027.",
            json!("2027-03-04"),
        ),
        (
            "Set the fan speed.",
            json!({"type": "integer", "multipleOf": 5, "nullable": true}),
            "Set the fan speed to 35.",
            json!(35),
        ),
        (
            "Look up a ticket by its code.",
            json!({"type": "string", "pattern": "^(?=.*\\d)[A-Z0-9]+$"}),
            "Look up ticket QX42.",
            json!("QX42"),
        ),
        (
            "Sort some numbers.",
            json!({"type": "array", "items": {"type": "number"}, "uniqueItems": true}),
            "Sort 8, -2 and 0.5.",
            json!([8, -2, 0.5]),
        ),
    ];
    let requests = table.each_ref().map(|(description, param, input, _)| {
        let parameters = json!({"$defs": {"Cat": pet("cat"), "Dog": pet("dog")}, "type": "object", "properties": {"value": param}, "required": ["value"]});
        json!({"input": input, "tools": [{"name": description.split(' ').next().unwrap().to_lowercase(), "description": description, "parameters": parameters}]})
    });
    for (decision, (.., value)) in decide(&mut with_lamp(&Home::new()), requests).iter().zip(&table)
    {
        assert_eq!(&decision["commands"][0]["params"]["value"], value, "{decision}");
    }
}

#[test]
fn the_readmes_own_tool_passes_the_default_cut() {
    let (home, readme) = (Home::new(), std::fs::read_to_string(repository("README.md")).unwrap());
    let (catalogue, commands) =
        readme.split_once("<<'END'\n").unwrap().1.split_once("\nEND\n").unwrap();
    home.write("tools.toml", catalogue);
    let requests = ["weather in Lisbon", "里斯本的天气怎么样", "the forecast for Oslo"];
    assert!(requests.iter().all(|request| commands.contains(request)));
    let decisions = decide(home.command("agent-local").args(["--tools", "tools.toml"]), requests);
    assert!(decisions.iter().all(passes), "{decisions:?}");
}

#[test]
fn values_keep_to_the_words_of_the_request() {
    let requests = ["open the blinds", "给爸爸发短信说我出发了"];
    let [blinds, message] = decide(&mut with_household(&Home::new()), requests);
    assert_eq!(blinds["commands"][0]["params"], json!({"position": "open"}));
    assert_eq!(message["commands"][0]["params"], json!({"to": "爸爸", "text": "我出发了"}));
}

#[test]
fn a_remark_or_a_question_of_how_is_no_request() {
    let requests = ["feed the cat, I already watered the plants", "how do I start the vacuum"];
    let [remark, question] = decide(&mut with_household(&Home::new()), requests);
    assert_eq!(methods(&remark), ["feed_pet"]);
    assert!(!passes(&question), "{question}");
}

#[test]
fn a_value_that_has_aliases_is_still_said_by_its_own_name() {
    let home = Home::new();
    let mut command = home.command("agent-local");
    command
        .arg("--tools")
        .arg(repository("examples/camera/camera.toml"))
        .args(["--scene", "camera"]);
    let decisions = decide(&mut command, ["apply the vivid filter", "apply the retro filter"]);
    assert_eq!(
        decisions.map(|decision| decision["commands"][0]["params"]["filter"].clone()),
        ["vivid", "vintage"]
    );
}

#[test]
fn an_example_teaches_a_value_that_its_sentence_does_not_state() {
    let tools = json!([{
        "name": "set_volume", "description": "Set the speaker volume.",
        "parameters": {"properties": {"level": {"type": "integer"}}, "required": ["level"]},
        "examples": [{"input": "silence, please", "params": {"level": 0}}],
    }]);
    let requests = ["silence, please", "change the volume"]
        .map(|input| json!({"input": input, "tools": tools}));
    let [taught, vague] = decide(&mut Home::new().command("agent-local"), requests);
    assert_eq!(taught["commands"], json!([{"method": "set_volume", "params": {"level": 0}}]));
    assert_eq!(vague["missing"], json!(["level"]));
}
