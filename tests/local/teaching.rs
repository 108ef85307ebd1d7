//! `agent-local teach`, and the student that it writes.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::decide;
use crate::support::{Home, line, lines, repository};

fn tools() -> PathBuf {
    repository("fixtures/student/tools.json")
}

/// It was taught from the catalogue's phrases alone, and is never made again.
fn stored() -> PathBuf {
    repository("fixtures/student/format-1.student")
}

fn local(home: &Home) -> assert_cmd::Command {
    let mut command = home.command("agent-local");
    command.arg("--tools").arg(tools());
    command
}

fn teach(home: &Home, arguments: &str) -> assert_cmd::Command {
    let mut command = local(home);
    command.arg("teach").args(arguments.split(' '));
    command
}

fn only(home: &Home, student: &Path) -> assert_cmd::Command {
    let mut command = local(home);
    command.args(["--only", "taught", "--student"]).arg(student);
    command
}

fn call(method: &str, params: Value) -> Value {
    json!({"method": method, "params": params})
}

fn cases() -> String {
    let case = |input: String, method: &str, params: Value| json!({"input": input, "expect": [call(method, params)]});
    let mut cases = Vec::new();
    for opening in ["", "now ", "quickly ", "time to ", "go and "] {
        for bay in ["north", "south", "east"] {
            for words in ["air the", "let some air into the", "ventilate the"] {
                cases.push(case(
                    format!("{opening}{words} {bay} bay"),
                    "open_vent",
                    json!({"bay": [bay]}),
                ));
            }
        }
        for minutes in 2..10 {
            let input = format!("{opening}spray the trays for {minutes} minutes");
            cases.push(case(input, "start_misting", json!({"seconds": [60 * minutes]})));
        }
        for plant in
            ["kale", "sweet peas", "okra", "wild garlic", "dill", "red chard", "leeks", "melons"]
        {
            cases.push(case(
                format!("{opening}restock {plant}"),
                "order_seeds",
                json!({"plant": [plant]}),
            ));
        }
    }
    cases.push(case("do not air the east bay".into(), "open_vent", json!({"bay": ["east"]})));
    cases.push(case("air the moon".into(), "open_vent", json!({"bay": ["moon"]})));
    cases.iter().map(|case| format!("{case}\n")).collect()
}

#[test]
fn a_student_learns_its_cases_and_is_measured() {
    let home = Home::new();
    home.write("cases.jsonl", cases());
    let mut command =
        teach(&home, "cases.jsonl --out new --steps 160 --small-model-cases 4 --compare");
    let output = command.arg(stored()).output().unwrap();
    let report = line(&output);
    assert!(String::from_utf8_lossy(&output.stderr).contains("leaving out cases.jsonl:127"));
    assert!(report["set_aside"]["accuracy"].as_f64() > Some(0.85), "{report}");
    assert!(report["set_aside"]["served"].as_f64() > Some(0.7), "{report}");
    let [low, high] = [0, 1].map(|at| report["set_aside"]["precision_interval"][at].as_f64());
    let precision = report["set_aside"]["precision"].as_f64();
    assert!(low < precision && precision <= high && report["layers"] == 6, "{report}");
    assert_eq!(report["compared"]["is_no_worse"], true, "{report}");
    let whys: Vec<_> =
        report["unlearnable"].as_array().unwrap().iter().map(|note| &note["why"]).collect();
    assert_eq!(whys, ["invalid", "refused"]);

    let student = home.path().join("new");
    let [plant, hour, forbidden] = decide(
        &mut only(&home, &student),
        ["restock purple basil", "spray the trays for half an hour", "do not air the east bay"],
    );
    assert_eq!(plant["commands"], json!([call("order_seeds", json!({"plant": "purple basil"}))]));
    assert!(plant["tier"] == "taught" && plant["confidence"].as_f64() >= report["cut"].as_f64());
    assert_eq!(hour["commands"][0]["params"], json!({"seconds": 1800}));
    assert_eq!(forbidden["status"], "declined");

    let [passed] =
        decide(local(&home).args(["--only", "local", "--student", "new"]), ["open the north vent"]);
    assert_eq!(passed["tier"], "local");
    assert!(passed["cut"].is_number() && passed["cut"] == report["small_model"]["cut"], "{passed}");
}

#[test]
fn a_student_fails_closed_in_a_language_with_no_lists() {
    let home = Home::new();
    let mut cases = Vec::new();
    let mut add = |input: String, bay: &str| {
        cases.push(json!({"input": input, "expect": [call("open_vent", json!({"bay": [bay]}))]}));
    };
    for bay in ["north", "south", "east"] {
        for words in ["avaa luukku", "avaa heti luukku", "tuuleta osasto", "tuuleta nyt osasto"] {
            add(format!("{words} {bay}"), bay);
            add(format!("{words} {bay} kiitos"), bay);
        }
    }
    // Two wrong labels, and a sentence that reads just like an order.
    add("sulje luukku north".into(), "north");
    add("close the north vent".into(), "north");
    cases.push(json!({"input": "Open the east vent.", "expect": []}));
    home.write("cases", cases.iter().map(|case| format!("{case}\n")).collect::<String>());
    teach(&home, "cases --out new --steps 80").assert().success();

    let mut command = only(&home, Path::new("new"));
    let [plain, almost, asked, shut, closed, none] = decide(
        command.args(["--min-confidence", "0"]),
        [
            "tuuleta heti osasto south",
            "melkein avaa luukku south",
            "avaa luukku south?",
            "sulje luukku north",
            "close the north vent",
            "open the  east vent",
        ],
    );
    assert_eq!(plain["commands"], json!([call("open_vent", json!({"bay": "south"}))]), "{plain}");
    assert_eq!(almost["unexplained"], json!(["melkein"]), "{almost}");
    for decision in [&almost, &asked, &shut, &closed] {
        assert!(decision["status"] == "declined" && decision["passed"] == true, "{decision}");
    }
    assert!(none["reason"] == "no_tool" && none.get("passed").is_none(), "{none}");
}

#[test]
fn a_value_from_a_context_is_neither_learnt_nor_served_by_an_older_student() {
    let home = Home::new();
    let case = |input: &str, plant: &str, mark: Value| {
        let mut case = mark;
        case["input"] = input.into();
        case["expect"] = json!([call("order_seeds", json!({"plant": [plant]}))]);
        format!("{case}\n")
    };
    let cases = ["", "now ", "just ", "kindly "].map(|opening| {
        [
            case(&format!("{opening}order the house mix"), "mix-7", json!({})),
            case(&format!("{opening}order my usual"), "Ann-4711", json!({"system": "For Ann."})),
            case(&format!("{opening}order my favourite"), "Bo-4711", json!({"by": "model"})),
        ]
    });
    home.write("cases", cases.concat().concat());
    let report = line(&teach(&home, "cases --out new --steps 120").output().unwrap());
    assert_eq!(report["unlearnable"].as_array().unwrap().len(), 8, "{report}");
    let bytes = std::fs::read(home.path().join("new")).unwrap();
    assert!(!String::from_utf8_lossy(&bytes).contains("-4711"));
    let ask = |student: &str| {
        let mut command = only(&home, Path::new(student));
        decide(command.args(["--min-confidence", "0"]), ["order the house mix", "order my usual"])
    };
    let [shared, own] = ask("new");
    assert_eq!(shared["commands"][0]["params"], json!({"plant": "mix-7"}), "{shared}");
    assert!(!own.to_string().contains("4711"));

    // Format 1 has no such field, and so cannot say where an implied value came from.
    let field = br#""omits_context""#;
    let mut older = bytes[..bytes.len() - 32].to_vec();
    let at = older.windows(field.len()).position(|word| word == field).unwrap();
    older[at + 1] = b'_';
    older.extend(Sha256::digest(&older));
    home.write("older", older);
    let [shared, _] = ask("older");
    assert!(shared["status"] == "declined" && !shared.to_string().contains("mix-7"), "{shared}");
}

#[test]
fn every_layer_is_tried_if_half_are_not_enough_and_written_cases_raise_the_cut() {
    let home = Home::new();
    home.write("said", cases());
    home.write("written", cases().replace(r#"{"input""#, r#"{"model_written":true,"input""#));
    let taught = |arguments: &str| {
        let arguments = format!("{arguments} --out new --steps 1 --small-model-cases 0 --events");
        let lines = lines(&teach(&home, &arguments).output().unwrap());
        (
            lines.iter().any(|line| line["stage"] == "teaching_deeper"),
            lines.last().cloned().unwrap(),
        )
    };
    // One step teaches next to nothing, so most of the cases set aside are misunderstood.
    assert!(taught("said").0);
    let [(is_deeper, said), (_, written)] = ["said --layers 2", "written --layers 2"].map(taught);
    assert!(!is_deeper && said["layers"] == 2 && said["model_written"] == 0, "{said}");
    assert_eq!(written["model_written"], written["cases"]);
    assert!(written["cut"].as_f64() > said["cut"].as_f64());
}

#[test]
fn one_seed_gives_one_student_on_any_number_of_threads() {
    let home = Home::new();
    let taught = |arguments: &str| {
        let report =
            line(&teach(&home, &format!("--out new --steps 2 {arguments}")).output().unwrap());
        assert!(report["set_aside"].is_null() && report["cut"] == 0.95, "{report}");
        std::fs::read(home.path().join("new")).unwrap()
    };
    let first = taught("--threads 1");
    assert!(first == taught("--threads 2") && first != taught("--seed 1"));
}

#[test]
fn a_stored_student_acts_only_on_orders_that_it_can_write() {
    let home = Home::new();
    let vent = call("open_vent", json!({"bay": "south"}));
    let table = [
        ("please open the south vent", json!([vent])),
        ("打開南區的通風口", json!([vent])),
        (
            "open the south vent and mist for 20 seconds",
            json!([vent, call("start_misting", json!({"seconds": 20}))]),
        ),
        ("whatever happens, do not open the south vent", json!([])),
        ("open the south vent, no, never mind", json!([])),
        ("is the south vent open?", json!([])),
        ("open the south vent at 6 pm", json!([])),
        ("open the attic vent", json!([])),
        ("mist for 90000 seconds", json!([])),
        ("who painted the Night Watch", json!([])),
    ];
    let decisions = decide(
        only(&home, &stored()).args(["--min-confidence", "0.5"]),
        table.clone().map(|row| row.0),
    );
    for (decision, (input, commands)) in decisions.iter().zip(table) {
        assert_eq!(decision["commands"], commands, "{input}");
    }
}

#[test]
fn a_changed_tool_falls_through_and_an_added_choice_is_read() {
    let home = Home::new();
    let mut tools: Value = serde_json::from_slice(&std::fs::read(tools()).unwrap()).unwrap();
    tools[0]["parameters"]["properties"]["bay"]["enum"] =
        json!(["north", "south", "east", "orchid"]);
    tools[1]["parameters"]["properties"]["seconds"]["maximum"] = 3600.into();
    tools
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "order_compost", "description": "Order some bags of compost."}));
    let requests = ["open the orchid vent", "mist for 20 seconds", "order some bags of compost"];
    let mut command = only(&home, &stored());
    let [added, changed, untaught] = decide(
        command.args(["--min-confidence", "0.5"]),
        requests.map(|input| json!({"input": input, "tools": tools})),
    );
    assert_eq!(added["commands"], json!([call("open_vent", json!({"bay": "orchid"}))]));
    assert!(changed["status"] == "declined" && untaught["status"] == "declined");
}

#[test]
fn a_student_answers_alone_and_marks_what_it_passes_on() {
    let home = Home::new();
    let mut command = local(&home);
    command.args(["--model", "./absent", "--student"]).arg(stored());
    let [served, passed] = decide(&mut command, ["open the north vent", "who won?"]);
    assert!(served["status"] == "ok" && served.get("passed").is_none(), "{served}");
    assert!(passed["tier"] == "taught" && passed["passed"] == true, "{passed}");
}

#[test]
fn a_running_process_takes_up_a_new_student_and_keeps_it_past_a_damaged_one() {
    let home = Home::new();
    home.write("now", std::fs::read(stored()).unwrap());
    let mut process = home.process("agent-local");
    process.args(["--only", "taught", "--student", "now", "--tools"]).arg(tools());
    let mut child = process.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut answers = BufReader::new(child.stdout.take().unwrap()).lines();
    let mut is_private = || {
        writeln!(child.stdin.as_ref().unwrap(), "open the north vent").unwrap();
        answers.next().unwrap().unwrap().contains("\"private\":true")
    };
    assert!(!is_private());
    teach(&home, "--out now --steps 1 --private").assert().success();
    assert!(is_private());
    home.write("now", "errand student\n\0cut off");
    assert!(is_private());
    assert!(child.wait().unwrap().success());
}

#[test]
fn bad_input_is_named_before_training_and_loses_nothing() {
    let home = Home::new();
    let old = std::fs::read(stored()).unwrap();
    home.write("old", &old);
    home.write("cut", &old[..old.len() / 2]);
    home.write("broken.jsonl", "{\"input\": \"a\", \"expect\": []}\n{\"input\": \"b\"}\n");
    home.write("misspelt.jsonl", r#"{"input": "a", "expect": [{"method": "open_vnt"}]}"#);
    let table = [
        ("teach broken.jsonl --out old", "broken.jsonl: line 2 is not a case"),
        ("teach misspelt.jsonl --out old", "did you mean `open_vent`?"),
        ("teach --out broken.jsonl", "something else has that name"),
        ("teach --out absent/new", "cannot write the student absent/new"),
        ("--student cut hello", "cut: it is damaged"),
        ("--student broken.jsonl hello", "it is not a student"),
    ];
    for (arguments, cause) in table {
        let output = local(&home).args(arguments.split(' ')).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(cause), "{arguments}: {stderr}");
    }
    assert!(std::fs::read(home.path().join("old")).unwrap() == old);
}
