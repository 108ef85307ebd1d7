//! What every binary makes of lines that are no request, of `meta`, and of catalogues as people write them.

use serde_json::{Value, json};

use crate::remote::endpoint::{Endpoint, Reply};
use crate::run::harness::{Setup, call, decided, note};
use crate::support::{Home, line, lines};

const NOW: &str = "2026-03-01T22:00:00+08:00";

/// The decisions of a binary that has one tool and this endpoint.
fn decide(home: &Home, endpoint: &Endpoint, command: &[&str], input: &str) -> Vec<Value> {
    let tool = json!({"name": "ping", "permission": "safe", "run": ["sh", "-c", "cat; env"]});
    home.write("tools.json", tool.to_string());
    let mut process = home.command(command[0]);
    process.args(["--tools", "tools.json"]).args(&command[1..]).envs(endpoint.variables());
    lines(&process.write_stdin(input).output().unwrap())
}

fn sent(endpoint: &Endpoint) -> String {
    endpoint.received().iter().map(|request| request.body.to_string()).collect()
}

const REMOTE: [&[&str]; 3] = [
    &["agent-remote"],
    &["agent-route", "--mode", "remote"],
    &["agent-route", "--mode", "remote", "--run"],
];

#[test]
fn no_piece_of_json_and_no_comment_reaches_a_model() {
    let request = json!({"input": "my diary", "history": [{"input": "my diary", "status": "reply"}],
        "tags": ["my diary", 1], "private": true});
    let pieces =
        format!("{request:#}\n{:#}\n{}\n[\n{request}\n]\n", json!([request]), json!([request]));
    let comments = "// ping my diary\n# {\"input\": \"my diary\"}\n```json\n```\n";
    let local: &[&[&str]] = if cfg!(feature = "local") { &[&["agent-local"]] } else { &[] };
    for command in REMOTE.iter().chain(local) {
        let endpoint = Endpoint::scripted([Reply::text("hello")]);
        let all = decide(&Home::new(), &endpoint, command, &format!("{pieces}{comments}"));
        let (refused, declined) = all.split_at(pieces.lines().count());
        for decision in refused {
            assert_eq!(decision["error"]["code"], "bad_request", "{command:?}: {decision}");
            assert!(decision["error"]["message"].as_str().unwrap().contains("jq -c"));
        }
        let causes: Vec<_> = declined.iter().map(|decision| &decision["cause"]).collect();
        assert_eq!(causes, ["comment"; 4], "{command:?}");
        assert_eq!(sent(&endpoint), "");
    }
}

#[test]
fn sentences_that_only_look_like_those_are_served() {
    let sentences =
        ["[urgent] call Ann", "\"call Ann\"", "#general is noisy", "//nas/share is full"];
    for command in REMOTE {
        let endpoint = Endpoint::answering(|request| Reply::text(request.last_text()));
        let all = decide(&Home::new(), &endpoint, command, &sentences.join("\n"));
        assert_eq!(all.iter().map(|decision| &decision["reply"]).collect::<Vec<_>>(), sentences);
    }
}

#[test]
fn utf16_with_no_byte_order_mark_is_refused_with_the_cure() {
    let wide: String = "ping\nping\n".chars().flat_map(|letter| [letter, '\0']).collect();
    let endpoint = Endpoint::scripted([Reply::text("hello")]);
    for decision in decide(&Home::new(), &endpoint, REMOTE[1], &wide) {
        assert_eq!(decision["error"]["code"], "bad_encoding");
        assert!(decision["error"]["message"].as_str().unwrap().contains("save it as UTF-8"));
    }
    assert_eq!(sent(&endpoint), "");
}

#[test]
fn exec_runs_nothing_that_is_commented_out() {
    let setup = Setup::new(json!([note("jot", "safe")]));
    let order = decided(&[call("jot", json!({"text": "ran"}))]);
    let output = setup.route(&["exec"], format!("# {order}// {order}/*\n{order}*/\n```\n"));
    let causes: Vec<_> = lines(&output).iter().map(|line| line["cause"].clone()).collect();
    assert_eq!(causes, ["comment"; 6]);
    assert_eq!((output.status.code(), setup.read("notes").as_str()), (Some(0), ""));
}

#[test]
fn private_counts_however_it_is_spelt() {
    for command in REMOTE {
        let endpoint = Endpoint::scripted([Reply::text("hello")]);
        for key in ["Private", "PRIVATE", "isPrivate", "privte"] {
            let turn = json!({"input": "my diary", "status": "reply", "reply": "yes", key: true});
            let input = format!(
                "{}\n{}",
                json!({"input": "my diary", "private": false, key: true}),
                json!({"input": "hello", "history": [turn]})
            );
            let all = decide(&Home::new(), &endpoint, command, &input);
            assert_eq!([&all[0]["reason"], &all[1]["reply"]], ["privacy", "hello"], "{key}");
        }
        assert!(!sent(&endpoint).contains("diary"));
    }
}

#[test]
fn an_import_keeps_privacy_in_any_case_and_refuses_pieces_of_json() {
    let home = Home::new();
    let memory = |arguments: &[&str], input: &str| {
        home.command("agent-route")
            .arg("memory")
            .args(arguments)
            .write_stdin(input)
            .output()
            .unwrap()
    };
    let fact = json!({"text": "my diary is blue", "Private": true});
    for input in [format!("{fact:#}"), format!("[ {fact} ]"), "\"text\": \"x\",".to_owned()] {
        assert_eq!(memory(&["import"], &input).status.code(), Some(1), "{input}");
    }
    memory(&["import"], &format!("#{fact}\n{fact}\n[urgent] call Ann"));
    let privacy: Vec<_> =
        lines(&memory(&["list"], "")).iter().map(|one| one["private"].clone()).collect();
    assert_eq!(privacy, [true, false]);
}

#[test]
fn a_memory_is_found_however_its_accents_were_typed() {
    let spellings = ["caf\u{e9}", "cafe\u{301}"];
    for (stored, asked) in [(spellings[0], spellings[1]), (spellings[1], spellings[0])] {
        let home = Home::new();
        let memory = |action: &str, text: &str| {
            home.command("agent-route").args(["memory", action, text]).output().unwrap()
        };
        memory("add", stored);
        assert_eq!(line(&memory("search", asked))["text"], stored);
        assert!(memory("forget", asked).status.success());
    }
}

#[test]
fn meta_is_echoed_and_nothing_else_sees_it() {
    let meta = |number: u32| json!({"ticket": ["MARK", number]});
    let turn = json!({"input": "hi", "status": "reply", "reply": "yes", "meta": meta(0)});
    let requests = [
        json!({"input": "ping it", "now": NOW, "history": [turn], "meta": meta(1)}),
        json!({"input": "ping it", "now": NOW, "history": [turn], "meta": meta(2)}),
        json!({"input": 7, "meta": meta(3)}),
        json!({"input": " ", "meta": meta(4)}),
    ];
    let input = requests.map(|request| request.to_string()).join("\n");
    for command in REMOTE {
        let endpoint = Endpoint::answering(|request| match request.last_text() {
            "ping it" => Reply::call("ping", json!({})),
            _ => Reply::text("done"),
        });
        let all = decide(&Home::new(), &endpoint, command, &input);
        let echoed: Vec<_> = all.iter().map(|decision| decision["meta"].clone()).collect();
        assert_eq!(echoed, [1, 2, 3, 4].map(meta), "{command:?}");
        assert_eq!(all[0]["status"], "ok");
        assert!(!(sent(&endpoint) + &all[0]["results"].to_string()).contains("MARK"));
        assert!(!sent(&endpoint).contains("permission"));
    }
}

#[test]
fn a_worker_gets_no_meta_and_identical_requests_are_still_decided_once() {
    let home = Home::new();
    let reply = r#"{"status": "reply", "reply": "yes"}"#;
    home.write(
        "worker.sh",
        format!("while read -r line; do echo \"$line\" >> seen; echo '{reply}'; done"),
    );
    home.write("errand.toml", "route.local_worker = { command = ['sh', 'worker.sh'] }");
    let turn = json!({"input": "hi", "status": "reply", "reply": "yes", "meta": "MARK"});
    let request =
        |meta: &str| json!({"input": "hello", "now": NOW, "history": [turn], "meta": meta});
    let mut command = home.command("agent-route");
    command.args(["--mode", "local"]);
    let input = format!("{}\n{}\n", request("MARK 1"), request("MARK 2"));
    let all = lines(&command.write_stdin(input).output().unwrap());
    assert_eq!([&all[0]["meta"], &all[1]["meta"]], ["MARK 1", "MARK 2"]);
    let seen = std::fs::read_to_string(home.path().join("seen")).unwrap();
    assert!(seen.lines().count() == 1 && !seen.contains("MARK"), "{seen}");
}

#[test]
fn exec_echoes_meta_on_decisions_plans_and_errors() {
    let setup = Setup::new(json!([note("jot", "safe")]));
    let step = call("jot", json!({"text": "a"}));
    let given = [
        json!({"status": "ok", "commands": [step], "meta": 1}),
        json!({"steps": [step], "meta": 2}),
        json!({"status": "soon", "meta": 3}),
    ];
    let all = lines(&setup.route(&["exec"], given.map(|line| line.to_string()).join("\n")));
    assert_eq!(all.iter().map(|line| &line["meta"]).collect::<Vec<_>>(), [1, 2, 3]);
    assert_eq!(setup.read("notes"), "a\na\n");
}

#[test]
fn built_in_tools_run_beside_a_catalogues_own() {
    let own = json!([note("jot", "safe")]);
    let setup = Setup::new(json!({"builtin": true, "tools": own}));
    // The second run reads the index that the first may have left.
    for _ in 0..2 {
        let sum = setup.result(&[], call("calculate", json!({"expression": "17 * 23"})));
        assert!(sum["output"].to_string().contains("391"), "{sum}");
    }
    let setup = Setup::new(json!({"builtin": ["calculate"], "tools": own}));
    let names: Vec<_> =
        lines(&setup.route(&["tools"], "")).iter().map(|tool| tool["name"].clone()).collect();
    assert_eq!(names, ["calculate", "jot"]);
    let endpoint = Endpoint::scripted([
        Reply::call("calculate", json!({"expression": "6 * 7"})),
        Reply::text("done"),
    ]);
    let setup = Setup { variables: endpoint.variables().into(), ..setup };
    let ran = line(&setup.route(&["--run", "--mode", "remote", "work it out"], ""));
    assert!(ran["results"][0]["output"].to_string().contains("42"), "{ran}");

    let faults = [
        (
            json!({"builtin": true, "tools": [{"name": "calculate"}]}),
            "a built-in tool has this name",
        ),
        (json!({"builtin": ["calculator"]}), "calculate, current_time"),
    ];
    for (catalogue, cause) in faults {
        let output = Setup::new(catalogue).route(&["tools"], "");
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && stderr.contains(cause), "{stderr}");
    }
}

#[test]
fn a_case_file_may_have_comments() {
    let setup = Setup::new(json!([{"name": "go", "phrases": ["go"]}]));
    let cases = "// Mine\n```\n{\"input\": \"go\", \"expect\": [{\"method\": \"go\"}]}\n```";
    let report = line(&setup.route(&["replay", "-"], cases));
    assert_eq!([&report["cases"], &report["right"]], [1, 1]);
}

#[test]
fn a_torn_record_does_not_spoil_the_next_in_the_audit_log() {
    let setup = Setup::new(json!([note("jot", "safe")]));
    setup.home.write("audit.jsonl", r#"{"version":1,"ti"#);
    setup.result(&[], call("jot", json!({"text": "a"})));
    let log = setup.read("audit.jsonl");
    let record: Value = serde_json::from_str(log.lines().nth(1).unwrap()).unwrap();
    assert_eq!(record["method"], "jot");
}

#[test]
fn the_audit_log_masks_a_secret_wherever_it_is_in_the_params() {
    let setup = Setup::new(json!([{"name": "send", "permission": "safe", "run": ["true"],
        "parameters": {"additionalProperties": true}}]));
    setup.configure("route.private_patterns = ['project heron']");
    let key = "sk-a1B2c3D4e5F6g7H8i9J0";
    let params = json!({"note": format!("use\n{key}"), "rows": [4_111_111_111_111_111_u64, 7],
        "plan": "Project Heron", "long": "x ".repeat(1500) + key, key: 1, "key": "enter"});
    setup.result(&[], call("send", params));
    let record: Value = serde_json::from_str(&setup.read("audit.jsonl")).unwrap();
    assert_eq!(
        record["params"],
        json!({"note": "***", "rows": ["***", 7], "plan": "***", "long": "***", "***": "***",
            "key": "enter"})
    );
}
