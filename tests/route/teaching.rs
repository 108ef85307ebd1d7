//! `agent-route teach`, which trains real students.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::{Value, json};

use super::taught::{VENT, greenhouse};
use super::{Rig, gist, stderr};
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::{Home, line, lines, repository};

fn teach(rig: &Rig, flags: &str) -> Value {
    rig.ask(&["teach"].into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

fn bytes(report: &Value) -> Vec<u8> {
    std::fs::read(report["student"].as_str().unwrap()).unwrap()
}

fn brewing(input: &str) -> Value {
    let drink = json!({"properties": {"drink": {"enum": ["tea", "coffee", "cocoa"]}}, "required": ["drink"]});
    let tools = json!([{"name": "brew", "description": "Brew a hot drink.", "parameters": drink}]);
    json!({"input": input, "tools": tools, "system": format!("You were just told: {input}")})
}

#[test]
fn a_set_learns_from_its_hosted_model_and_a_running_process_takes_up_its_student() {
    let teacher = Endpoint::answering(|request| {
        match ["tea", "coffee", "cocoa"]
            .into_iter()
            .find(|drink| request.last_text().contains(drink))
        {
            Some(drink) => Reply::call("brew", json!({ "drink": drink })),
            None => Reply::text("I cannot."),
        }
    });
    let config =
        "route.tiers = ['taught', 'remote']\nroute.keep_lessons = true\nroute.student = 'stored'";
    let rig = greenhouse(Rig { endpoint: Some(teacher), ..Rig::new(config) });
    let mut running = rig.start(&[]);
    let mut ask = |input: &str| running.ask(&brewing(input).to_string());
    for opening in ["", "now ", "quickly ", "go and ", "kindly ", "just ", "time to "] {
        for verb in ["brew", "make", "fix me", "pour me", "prepare", "get me"] {
            for drink in ["tea", "coffee", "cocoa"] {
                assert_eq!(gist(&ask(&format!("{opening}{verb} some {drink}"))), "remote ok");
            }
        }
    }
    let set = lines(&rig.run(&["lessons"])).remove(0);
    let flag = format!("--set {}", set["id"].as_str().unwrap());
    assert!(String::from_utf8_lossy(&rig.run(&["doctor"]).stdout).contains(&flag));

    let report = teach(&rig, &format!("{flag} --steps 80"));
    assert!(report["adopted"] == true && report["cases"] == 126, "{report}");
    let decision = ask("please make some cocoa");
    assert_eq!(gist(&decision), "taught ok", "{report}");
    assert_eq!(decision["commands"][0]["params"], json!({"drink": "cocoa"}));
    assert_eq!(gist(&running.ask("open the north vent")), "taught ok");
    let mut grown = brewing("please make some cocoa");
    grown["tools"]
        .as_array_mut()
        .unwrap()
        .push(json!({"name": "lock", "description": "Lock the front door."}));
    assert_eq!(gist(&running.ask(&grown.to_string())), "taught ok");
    assert_eq!(lines(&rig.run(&["lessons"]))[0]["waiting"], 0);

    let worse = teach(&rig, &format!("{flag} --steps 1"));
    assert_eq!(
        (&worse["adopted"], &worse["compared"]["is_no_worse"]),
        (&json!(false), &json!(false))
    );
    assert_eq!(gist(&running.ask(&brewing("please make some tea").to_string())), "taught ok");
    assert_eq!(teach(&rig, &format!("{flag} --back"))["student"], Value::Null);
    assert_eq!(gist(&running.ask(&brewing("please make some coffee").to_string())), "remote ok");
}

#[test]
fn a_student_is_swapped_swapped_back_and_replaced_when_damaged() {
    let rig = greenhouse(Rig::new(""));
    rig.home.write("cases", r#"{"input": "air the east bay", "expect": [{"method": "open_vent", "params": {"bay": ["east"]}}]}"#);
    let first = teach(&rig, "cases --steps 1");
    let original = bytes(&first);
    let mut running = rig.start(&["--tiers", "taught"]);
    assert_eq!(running.ask(VENT).get("private"), None);

    rig.ask(&["lessons", "add", "air my secret bay", "open_vent", "bay=south", "--private"]);
    let second = teach(&rig, "--steps 1");
    assert!(second["private"] == true && second["cases"] == 2, "{second}");
    assert_eq!(running.ask("who won")["private"], true);
    assert!(bytes(&teach(&rig, "--back")) == original);
    assert_eq!(running.ask("who lost").get("private"), None);
    drop(running);

    std::fs::write(first["student"].as_str().unwrap(), &original[..999]).unwrap();
    let output = rig.run(&[VENT]);
    assert!(line(&output)["tier"] == "local" && stderr(&output).contains("it is damaged"));
    assert_eq!(rig.run(&["doctor"]).status.code(), Some(1));
    assert_eq!(teach(&rig, "--steps 1")["adopted"], true);
    assert_eq!(rig.run(&["doctor"]).status.code(), Some(0));
}

#[test]
fn the_private_mark_stays_and_a_damaged_student_is_not_gone_back_to() {
    let rig = greenhouse(Rig::new(""));
    assert_eq!(teach(&rig, "--steps 1 --private")["private"], true);
    assert_eq!(teach(&rig, "--steps 1 --seed 1")["private"], true);
    let report = teach(&rig, "--steps 1 --no-private");
    assert_eq!(report["private"], false);

    let present = bytes(&report);
    let former = report["student"].as_str().unwrap().replace(".student", ".former");
    std::fs::write(former, &present[..999]).unwrap();
    let output = rig.run(&["teach", "--back"]);
    assert!(output.status.code() == Some(1) && stderr(&output).contains("it is damaged"));
    assert!(bytes(&report) == present);
}

#[test]
fn the_trainer_ends_with_agent_route() {
    let rig = greenhouse(Rig::new(""));
    rig.home.write("cases", r#"{"input": "air the moon", "expect": [{"method": "open_vent", "params": {"bay": ["moon"]}}]}"#);
    let mut process = rig.process(&["teach", "cases", "--steps", "1000000"]);
    let mut child = process.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(said.any(|line| line.contains("leaving out")));
    kill(Pid::from_raw(child.id() as i32), Signal::SIGTERM).unwrap();
    // The trainer shares this stderr, which therefore ends only when it has.
    assert!(!said.any(|line| line.contains('%')) && !child.wait().unwrap().success());
    assert!(stderr(&rig.run(&["teach", "--back"])).contains("never had a student"));
}

#[test]
fn the_tools_of_an_mcp_server_and_of_an_openapi_document_are_taught() {
    let rig = Rig::new("");
    let server =
        json!({"command": "python3", "args": [repository("tests/run/unruly_server.py"), "old"]});
    rig.home.write("mcp.json", json!({"mcpServers": {"s": server}}).to_string());
    let name =
        json!({"name": "name", "in": "query", "required": true, "schema": {"type": "string"}});
    let document = json!({"openapi": "3.1.0", "info": {"title": "Pets", "version": "1"},
        "servers": [{"url": "http://127.0.0.1:9"}],
        "paths": {"/pets": {"get": {"operationId": "find_pet", "parameters": [name]}}}});
    rig.home.write("api.json", document.to_string());
    let tools = ["--tools", "mcp.json", "--tools", "api.json"];
    // A tool that may change something learns how it is asked for from two sentences, and not from one.
    let table = [
        ("echo hello", "s.echo", "text=hello"),
        ("echo goodbye", "s.echo", "text=goodbye"),
        ("find the pet Rex", "find_pet", "name=Rex"),
    ];
    for (sentence, method, param) in table {
        rig.ask(&[&tools[..], &["lessons", "add", sentence, method, param]].concat());
    }
    assert_eq!(teach(&rig, &format!("{} --steps 60", tools.join(" ")))["tools"], 2);
    for (sentence, method, _) in table {
        let decision = rig
            .ask(&[&tools[..], &["--tiers", "taught", "--min-confidence", "0", sentence]].concat());
        assert_eq!(decision["commands"][0]["method"], method, "{decision}");
    }
}

#[test]
fn the_small_model_gets_the_students_cut_unless_the_user_set_one() {
    let rig = greenhouse(Rig::new(""));
    rig.home.write("errand.toml", "tools = ['tools.json']\nroute.tiers = ['taught', 'local']");
    let case = |n| json!({"input": format!("spray for {n} seconds"), "expect": [{"method": "start_misting", "params": {"seconds": [n]}}]});
    rig.home.write("cases", (1..140).map(|n| format!("{}\n", case(n))).collect::<String>());
    let cut = teach(&rig, "cases --steps 1 --small-model-cases 2")["small_model"]["cut"].take();
    let why = |flags: &[&str]| {
        let decision = rig.ask(&[flags, &["--explain", "open the north vent"]].concat());
        assert_eq!((&decision["tier"], &decision["cut"]), (&json!("local"), &cut));
        decision["explain"][1]["why"].as_str().unwrap().to_owned()
    };
    assert!(why(&[]).ends_with(&format!("the cut of {}", cut.as_f64().unwrap())));
    assert!(why(&["--min-confidence", "0.999"]).ends_with("the cut of 0.999"));
}

#[test]
fn the_manuals_first_example_is_served_by_its_student() {
    let page = include_str!("../../docs/teaching.md");
    let sentence = page.split('"').nth(1).unwrap();
    let [config, cases] = ["errand.toml", "teach.jsonl"]
        .map(|name| repository("examples/camera").join(name).display().to_string());
    let home = Home::new();
    let route = |arguments: &[&str]| {
        line(
            &home
                .command("agent-route")
                .args(["--config", &config])
                .args(arguments)
                .output()
                .unwrap(),
        )
    };
    route(&["teach", &cases, "--small-model-cases", "0"]);
    let decision = route(&[sentence]);
    assert_eq!(gist(&decision), "taught ok", "{decision}");
    assert_eq!(
        decision["commands"],
        json!([{"method": "timed_capture", "params": {"seconds": 9}}])
    );
}
