//! The taught tier, with a stored student and the real encoder.

use serde_json::{Value, json};

use super::{Rig, gist, stderr};
use crate::remote::endpoint::Reply;
use crate::support::{line, lines, repository};

/// No phrase of the catalogue matches it.
pub(super) const VENT: &str = "now open the north vent";

/// The rig, with the greenhouse's tools and their stored student as `stored`.
pub(super) fn greenhouse(rig: Rig) -> Rig {
    let read = |name: &str| std::fs::read(repository("fixtures/student").join(name)).unwrap();
    rig.home.write("tools.json", read("tools.json"));
    rig.home.write("stored", read("format-1.student"));
    rig
}

#[test]
fn a_student_answers_before_the_small_model_is_started() {
    let rig = greenhouse(Rig::new("route.student = 'stored'"));
    let decision = rig.ask(&["--tiers", "taught,local", "open the north vent"]);
    assert_eq!(gist(&decision), "taught ok");
    assert_eq!(decision["commands"][0]["params"], json!({"bay": "north"}));
    assert_eq!(rig.read("starts"), "");

    let passed = rig.ask(&["--explain", "do not open the north vent"]);
    let tiers: Vec<&Value> =
        passed["explain"].as_array().unwrap().iter().map(|one| &one["tier"]).collect();
    assert_eq!(tiers, ["fast", "cache", "template", "taught", "local", "remote"]);
    assert_eq!((gist(&passed).as_str(), passed.get("passed")), ("local declined no_tool", None));
    assert!(rig.pipe(&["chat"], "/model").stdout.windows(6).any(|word| word == b"stored"));
}

#[test]
fn a_file_gets_the_answers_of_its_lines_one_by_one_and_in_order() {
    let rig = greenhouse(Rig::new("route.student = 'stored'"));
    let line = |index: usize| match index % 10 {
        3 => format!("do not open vent {index}"),
        6 => "{not a request".to_owned(),
        8 => json!({"input": format!("go {index}"), "tools": [{"name": "go"}]}).to_string(),
        _ => {
            let bay = ["north", "south"][index % 2];
            format!("{}open the {bay} vent{}", "now ".repeat(index % 7), "!".repeat(index / 7))
        }
    };
    let file: Vec<String> = (0..100).map(line).collect();
    let flags = ["--tiers", "taught,local", "--no-cache"];
    let outline = |one: &Value| (gist(one), one["commands"].clone(), one["confidence"].clone());
    let together: Vec<_> = lines(&rig.pipe(&flags, file.join("\n"))).iter().map(outline).collect();
    let mut router = rig.start(&flags);
    assert_eq!(together, file.iter().map(|line| outline(&router.ask(line))).collect::<Vec<_>>());
    assert_eq!([&together[0].0, &together[3].0], ["taught ok", "local declined no_tool"]);
}

#[test]
fn the_tiers_the_mode_and_a_chosen_cut_hold_for_a_student() {
    let rig = greenhouse(Rig::with_remote("", [Reply::text("hosted words")]));
    let table = [
        ("--min-confidence 0.5", "taught ok"),
        ("--min-confidence 0.5 --tiers local", "local reply"),
        ("--min-confidence 0.5 --mode remote", "remote reply"),
        ("--min-confidence 1 --tiers taught", "taught declined unsure"),
        ("--min-confidence 1 --tiers taught,remote", "remote reply"),
    ];
    for (flags, expected) in table {
        let arguments: Vec<_> = flags.split(' ').chain(["--student", "stored", VENT]).collect();
        assert_eq!(gist(&rig.ask(&arguments)), expected, "{flags}");
    }
    let case =
        json!({"input": VENT, "expect": [{"method": "open_vent", "params": {"bay": ["north"]}}]});
    let replay = ["replay", "-", "--student", "stored", "--min-confidence", "0.5"];
    assert_eq!(line(&rig.pipe(&replay, case.to_string()))["tiers"]["taught"]["right"], 1);
}

#[test]
fn a_running_student_is_given_an_edited_catalogue_and_each_requests_scene() {
    let rig = greenhouse(Rig::new("route.student = 'stored'"));
    let mut router = rig.start(&["--tiers", "taught"]);
    assert_eq!(gist(&router.ask("open the north vent")), "taught ok");
    let mut tools: Value = serde_json::from_str(&rig.read("tools.json")).unwrap();
    tools[0]["scenes"] = json!(["summer"]);
    rig.home.write("tools.json", tools.to_string());
    assert_eq!(router.ask("open the north vent")["status"], "declined");
    let in_summer = json!({"input": "open the north vent", "scene": "summer"});
    assert_eq!(gist(&router.ask(&in_summer.to_string())), "taught ok");
}

#[test]
fn a_proven_student_serves_on_while_its_successor_has_proved_nothing() {
    let reply = Reply::call("open_vent", json!({"bay": "north"}));
    let rig = greenhouse(Rig::with_remote("", [reply]).unproven());
    let set = rig.ask(&["lessons", "add", "hello", "--no-tool"])["set"].take();
    let adopt = |file: &str| {
        let students = rig.home.path().join("students");
        std::fs::create_dir_all(&students).unwrap();
        let adopted = students.join(format!("{}.student", set.as_str().unwrap()));
        std::fs::rename(rig.home.path().join(file), adopted).unwrap();
    };
    let hosted_answers_before_a_taught_one = || {
        let mut router = rig.start(&["--tiers", "taught,remote"]);
        (0..1000).position(|_| gist(&router.ask("open the north vent")) == "taught ok").unwrap()
    };
    adopt("stored");
    assert!(hosted_answers_before_a_taught_one() > 50);
    rig.home.write("successor", "a student that will never prove anything");
    adopt("successor");
    assert!(hosted_answers_before_a_taught_one() < 50);
}

#[test]
fn a_named_student_that_is_absent_or_damaged_is_an_error() {
    let rig = greenhouse(Rig::new(""));
    let absent = rig.run(&["--student", "absent", VENT]);
    assert!(absent.status.code() == Some(2) && stderr(&absent).contains("no student at absent"));
    rig.home.write("cut", &std::fs::read(rig.home.path().join("stored")).unwrap()[..999]);
    let decisions = lines(&rig.pipe(&["--student", "cut"], format!("{VENT}\n{VENT} now")));
    assert_eq!(decisions.len(), 2);
    for decision in decisions {
        assert_eq!(gist(&decision), "taught error student_unusable");
        assert!(decision["error"]["message"].as_str().unwrap().contains("it is damaged"));
    }
}
