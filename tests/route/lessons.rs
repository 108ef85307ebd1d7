//! Keeping, correcting and moving lessons.

use serde_json::{Value, json};

use super::{Rig, dim, gist, gists, stderr};
use crate::remote::endpoint::Reply;
use crate::support::{line, lines, repository};

const KEEPING: &str = "route.keep_lessons = true\nroute.mode = 'remote'";

fn exported(rig: &Rig) -> Vec<Value> {
    lines(&rig.run(&["lessons", "export"]))
}

fn inputs(rig: &Rig) -> Vec<Value> {
    exported(rig).into_iter().map(|mut lesson| lesson["input"].take()).collect()
}

fn level(decision: &Value) -> &Value {
    &decision["commands"][0]["params"]["level"]
}

#[test]
fn only_a_hosted_models_decisions_are_kept_and_only_when_asked() {
    let rig = Rig::with_remote("", [dim(70), dim(70), Reply::text("Paris.")]);
    rig.ask(&["brighter by far"]);
    assert_eq!(exported(&rig).len(), 0);
    let requests = "sure thing\ndim to 5\nunsure, 70 perhaps\ncapital of France";
    let decided = gists(&rig.pipe(&["--keep-lessons"], requests));
    assert_eq!(decided, ["local ok", "template ok", "remote ok", "remote reply"]);
    let [call, none]: [Value; 2] = exported(&rig).try_into().unwrap();
    assert_eq!(call["expect"], json!([{"method": "dim", "params": {"level": [70]}}]));
    assert_eq!((&none["expect"], &none["by"]), (&json!([]), &json!("model")));
    // A model's label is for teaching, and is no answer.
    assert_eq!(rig.ask(&["unsure, 70 perhaps"])["tier"], "remote");
}

#[test]
fn no_lesson_holds_a_secret_or_what_the_sentence_alone_does_not_mean() {
    let rig = Rig::with_remote(&format!("{KEEPING}\nroute.privacy = 'open'"), [dim(40)]);
    let history = json!([{"input": "dim to 40", "status": "ok", "commands": [{"method": "dim", "params": {"level": 40}}]}]);
    let requests = [
        json!({"input": "dim for card 4111 1111 1111 1111"}),
        json!({"input": "do that again", "history": history}),
        json!({"input": "and the hall", "history": history}),
        json!({"input": "dim the hall lamp", "history": history}),
        json!({"input": "dim to my usual", "situation": "The usual level is 40."}),
        json!({"input": "set the lamp to 40", "history": history}),
    ];
    for request in &requests {
        assert_eq!(gist(&rig.ask_line(&[], request)), "remote ok");
    }
    let case = json!({"input": "lamp at 40", "expect": []});
    rig.pipe(&["replay", "-"], case.to_string());
    assert_eq!(inputs(&rig), ["set the lamp to 40"]);
    let secret = rig.run(&["lessons", "add", "pay with 4111 1111 1111 1111", "wallet"]);
    assert!(secret.status.code() == Some(2) && !stderr(&secret).contains("4111"));

    // The model was never told of the private tool.
    let rig = Rig::with_remote(KEEPING, [Reply::text("I cannot.")]);
    rig.pipe(&[], "read out the diary\nwho won the cup");
    assert_eq!(inputs(&rig), ["who won the cup"]);
}

#[test]
fn commands_that_run_are_a_lesson_only_if_one_round_succeeded() {
    let done = || Reply::text("Done.");
    let wipe = Reply::call("wipe", json!({}));
    let rig = Rig::with_remote(KEEPING, [wipe, done(), dim(1), dim(2), done(), dim(3), done()]);
    rig.pipe(&["--run"], "a denied one\ntwo rounds\none round");
    assert_eq!(inputs(&rig), ["one round"]);
}

#[test]
fn a_correction_holds_at_once_over_the_cache_and_a_model_until_it_is_forgotten() {
    let rig = Rig::with_remote(KEEPING, [dim(90), Reply::text("Done."), dim(91)]);
    rig.ask(&["--run", "make it cosy"]);
    assert_eq!(level(&rig.ask(&["make it cosy"])), 90);
    rig.ask(&["lessons", "add", "Make it cosy!", "dim", "level=20"]);
    assert_eq!(lines(&rig.run(&["cache"])).len(), 0);
    let decision =
        rig.ask_line(&["--run"], &json!({"input": "make it cosy", "system": "It is 10:41."}));
    assert_eq!((gist(&decision).as_str(), level(&decision)), ("cache ok", &json!(20)));
    assert_eq!(level(&rig.ask(&["--no-cache", "make it cosy"])), 91);
    let [kept]: [Value; 1] = exported(&rig).try_into().unwrap();
    assert_eq!(
        (&kept["by"], &kept["expect"][0]["params"]["level"]),
        (&json!("person"), &json!([20]))
    );

    let in_conversation = json!({"input": "make it cosy", "history": [{"status": "reply"}]});
    assert_eq!(rig.ask_line(&[], &in_conversation)["tier"], "remote");
    rig.ask(&["lessons", "add", "dim to 7", "--no-tool"]);
    assert_eq!(gist(&rig.ask(&["dim to 7"])), "cache declined no_tool");
    assert_eq!(rig.ask(&["lessons", "forget", "make it cosy"])["forgotten"], 1);
    assert_eq!(rig.ask(&["make it cosy"])["tier"], "remote");
    assert!(
        !String::from_utf8_lossy(&std::fs::read(rig.home.path().join("errand.db")).unwrap())
            .contains("Make it cosy!")
    );
}

#[test]
fn a_correction_that_depends_on_the_day_waits_for_teaching_with_its_clock() {
    let rig = Rig::new("");
    let day = json!({"properties": {"day": {"type": "string", "format": "date"}}});
    rig.home.write("tools.json", json!([{"name": "book", "parameters": day}]).to_string());
    let case = json!({"input": "book tomorrow", "now": "2026-03-11T10:00:00+08:00",
        "expect": [{"method": "book", "params": {"day": ["2026-03-12"]}}]});
    assert_eq!(rig.ask_line(&["lessons", "import"], &case)["imported"], 1);
    assert_eq!(exported(&rig)[0]["now"], case["now"]);
    assert_eq!(rig.ask(&["book tomorrow"])["tier"], "local");
}

#[test]
fn each_set_of_tools_keeps_its_own_lessons_through_export_and_import() {
    let rig = Rig::with_remote(&format!("{KEEPING}\nroute.max_lessons = 2"), [Reply::text("No.")]);
    let ask = |input: &str, tools: Value| {
        rig.ask_line(
            &[],
            &json!({"input": input, "tools": tools, "system": format!("Now: {input}")}),
        )
    };
    ask("one", json!([{"name": "a"}, {"name": "b"}]));
    ask("two", json!([{"name": "b", "description": "Reworded."}, {"name": "a"}]));
    ask("three", json!([{"name": "a"}, {"name": "b"}]));
    ask("four", json!([{"name": "c"}]));
    rig.ask(&["lessons", "add", "five", "diary"]);
    let sets = |rig: &Rig| {
        let sets = lines(&rig.run(&["lessons"])).into_iter().filter(|line| line["kind"] == "set");
        let mut sets: Vec<_> = sets.map(|set| (set["tools"][0].to_string(), set)).collect();
        sets.sort_by(|left, right| left.0.cmp(&right.0));
        sets.into_iter().map(|(_, set)| set).collect::<Vec<_>>()
    };
    let before = sets(&rig);
    assert_eq!(before.iter().map(|set| &set["lessons"]).collect::<Vec<_>>(), [2, 1, 1]);
    rig.ask(&["lessons", "add", "four", "c", "--set", before[1]["id"].as_str().unwrap()]);
    assert_eq!(gist(&ask("four", json!([{"name": "c"}]))), "cache ok");
    assert_eq!(rig.ask(&["four"])["tier"], "remote");

    let other = Rig::new("");
    let export = rig.run(&["lessons", "export"]).stdout;
    let broken = other.pipe(
        &["lessons", "import"],
        [&export[..], br#"{"input": "x", "expect": [{"method": "z"}]}"#].concat(),
    );
    assert!(stderr(&broken).contains("line 6") && exported(&other).is_empty());
    assert_eq!(line(&other.pipe(&["lessons", "import"], export))["imported"], 5);
    assert_eq!(sets(&other)[0], before[0]);
    assert_eq!(other.ask(&["five"])["private"], true);
    assert_eq!(other.ask(&["lessons", "forget", "--all"])["forgotten"], 5);
    assert_eq!(sets(&other).len(), 0);
}

#[test]
fn doctor_says_when_enough_lessons_wait_in_a_store_of_the_first_format() {
    let rig = Rig::new("");
    rig.home.write("errand.db", std::fs::read(repository("fixtures/store/format-1.db")).unwrap());
    let advice =
        || lines(&rig.run(&["doctor"])).into_iter().find(|line| line["check"] == "lessons");
    assert_eq!(advice(), None);
    let cases: String = (0..100)
        .map(|n| format!("{}\n", json!({"input": format!("n{n}"), "expect": [], "by": "model"})))
        .collect();
    rig.pipe(&["lessons", "import"], cases);
    assert_eq!(advice().unwrap()["message"], "100 new lessons wait; run `agent-route teach`");
    assert_eq!(rig.ask(&["sessions"])["name"], "home");
}

fn case(input: &str, level: u8) -> Value {
    json!({"input": input, "expect": [{"method": "dim", "params": {"level": [level]}}]})
}

fn import(rig: &Rig, cases: &[Value]) -> std::process::Output {
    rig.pipe(&["lessons", "import"], String::from_iter(cases.iter().map(|one| format!("{one}\n"))))
}

#[test]
fn a_case_that_gives_only_its_method_is_never_imported_as_a_call() {
    let rig = Rig::new("");
    let folder = json!({"properties": {"folder": {"type": "string"}}});
    let tools = json!([{"name": "purge", "parameters": folder}, {"name": "halt"}]);
    rig.home.write("tools.json", tools.to_string());
    let only = |input, method| json!({"input": input, "expect": [{"method": method}]});
    let cases = [only("call it a day", "halt"), only("delete the logs in tmp", "purge")];
    let refused = import(&rig, &cases);
    assert!(stderr(&refused).contains("line 2") && exported(&rig).is_empty());
    assert_eq!(line(&import(&rig, &cases[..1]))["imported"], 1);
}

#[test]
fn an_import_takes_the_place_of_no_correction_and_counts_what_it_kept() {
    let rig = Rig::new("route.max_lessons = 3");
    rig.ask(&["lessons", "add", "make it cosy", "dim", "level=20"]);
    let too_many = import(&rig, &[case("one", 1), case("two", 2), case("three", 3)]);
    assert!(stderr(&too_many).contains("nothing was imported") && exported(&rig).len() == 1);

    let counts = line(&import(&rig, &[case("one", 1), case("make it cosy", 90), case("One!", 2)]));
    assert_eq!(counts, json!({"imported": 1, "sets": 1, "repeated": 1, "overruled": 1}));
    assert_eq!(level(&rig.ask(&["make it cosy"])), 20);

    // An export that its owner has edited is their own later word.
    let mut edited = exported(&rig).remove(0);
    edited["expect"] = case("", 30)["expect"].take();
    assert_eq!(line(&import(&rig, &[edited]))["imported"], 1);
    assert_eq!(level(&rig.ask(&["make it cosy"])), 30);
}

#[test]
fn an_export_of_the_first_version_imports_whole_however_many_sets_it_has() {
    let rig = Rig::new("");
    let of_set = |set: u8| {
        json!({"id": set, "input": "hello", "expect": [], "set": format!("s{set}"), "by": "model",
            "time": "2026-01-02T03:04:05Z", "tools": [{"name": format!("tool_{set}")}]})
    };
    assert_eq!(line(&import(&rig, &Vec::from_iter((0..100).map(of_set))))["sets"], 100);
    let kept = exported(&rig);
    // That version does not say whether there was a system prompt.
    assert_eq!((kept.len(), &kept[0]["context"]), (100, &json!(true)));
}
