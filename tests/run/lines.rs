//! What `exec` makes of a line.

use serde_json::json;

use super::harness::*;
use crate::support::{Home, line, lines};

#[test]
fn the_built_in_tools_answer_with_no_catalogue() {
    let home = Home::new();
    home.write("todo.txt", "milk");
    let commands = [
        call("calculate", json!({"expression": "17 × 23"})),
        call("read_file", json!({"path": "todo.txt"})),
    ];
    let line = line(
        &home.command("agent-route").arg("exec").write_stdin(decided(&commands)).output().unwrap(),
    );
    assert_eq!(
        json!([line["results"][0]["output"], line["results"][1]["output"], line["private"]]),
        json!(["391", "milk", true])
    );
}

#[test]
fn an_invalid_command_fails_unrepaired_and_the_rest_are_skipped() {
    let setup = Setup::new(json!([note("note", "safe")]));
    let invalid = [
        json!({"text": 5}),
        json!({"text": "x", "more": 1}),
        json!({}),
        json!("{\"text\": \"x\"}"),
    ];
    for command in invalid
        .map(|params| call("note", params))
        .into_iter()
        .chain([say("Note", "x"), say("errand.x", "x")])
    {
        let (line, status) =
            setup.exec(&["--yes"], &decided(&[say("note", "a"), command, say("note", "b")]));
        assert_eq!((statuses(&line["results"]), status), ("done failed skipped".into(), 1));
    }
    assert_eq!(setup.read("notes"), "a\n".repeat(6));
}

#[test]
fn every_line_is_answered_in_order_and_only_ok_lines_run() {
    let setup = Setup::new(json!([note("note", "safe")]));
    let declined =
        json!({"id": "d", "status": "declined", "commands": [say("note", "no")], "mine": [1]});
    let deep = format!("{{\"status\": \"ok\", \"a\": {}{}}}", "[".repeat(99), "]".repeat(99));
    let bad = [
        "[\n  {\"status\": \"ok\"}\n]",
        r#"{"status": "ok", "commands": ["#,
        r#"{"id": 9, "status": "fine"}"#,
        &deep,
        "{\"steps\": [",
    ];
    let output = setup.route(
        &["exec"],
        format!("{declined}\n\n{}\n{}", bad.join("\n"), decided(&[say("note", "yes")])),
    );
    let lines = lines(&output);
    assert_eq!(
        (statuses(&json!(lines)), output.status.code()),
        ("declined error error error error error ok".into(), Some(1))
    );
    assert_eq!(
        (&lines[0], &lines[3]["id"], setup.read("notes").as_str()),
        (&declined, &json!(9), "yes\n")
    );
}

#[test]
fn a_done_result_is_never_run_again() {
    let setup = Setup::new(json!([note("note", "safe"), note("ask", "needs_confirm")]));
    let (half, status) =
        setup.exec(&[], &decided(&[say("note", "a"), say("ask", "b"), say("note", "c")]));
    assert_eq!((statuses(&half["results"]), status), ("done denied skipped".into(), 3));
    let (whole, status) = setup.exec(&["--yes"], &half.to_string());
    assert_eq!((statuses(&whole["results"]), status), ("done done done".into(), 0));
    assert_eq!(setup.exec(&["--yes"], &whole.to_string()), (whole, 0));
    let astray = with(half, "commands", json!([say("ask", "b"), say("note", "a")]));
    assert_eq!(setup.exec(&["--yes"], &astray.to_string()).0["error"]["code"], "bad_decision");
    assert_eq!(setup.read("notes"), "a\nb\nc\n");
}

#[test]
fn nothing_runs_after_the_deadline() {
    let setup = Setup::new(json!([note("note", "safe")]));
    for (deadline, expected) in
        [("2001-01-01T00:00:00Z", "denied"), ("soon", "denied"), ("2999-01-01T00:00:00Z", "done")]
    {
        let line =
            json!({"status": "ok", "commands": [say("note", expected)], "deadline": deadline});
        assert_eq!(statuses(&setup.exec(&[], &line.to_string()).0["results"]), expected);
    }
    assert_eq!(setup.read("notes"), "done\n");
}

fn scenes() -> Setup {
    Setup::new(json!([
        {"name": "open_camera", "permission": "safe", "enters_scene": "camera", "phrases": ["open the camera"]},
        with(script("jammed", "false"), "enters_scene", json!("camera")),
        with(with(script("shoot", "echo click"), "scenes", json!(["camera"])), "phrases", json!(["shoot"])),
    ]))
}

#[test]
fn an_entered_scene_holds_for_later_commands_and_lines() {
    let setup = scenes();
    let [open, jammed, shoot] =
        ["open_camera", "jammed", "shoot"].map(|name| call(name, json!({})));
    let claimed = json!({"status": "ok", "scene": "camera", "commands": [shoot]});
    let input = format!(
        "{}{claimed}\n{}{}",
        decided(&[jammed]),
        decided(&[open, shoot.clone()]),
        decided(std::slice::from_ref(&shoot))
    );
    let found: Vec<_> = lines(&setup.route(&["exec"], input))
        .iter()
        .map(|line| statuses(&line["results"]))
        .collect();
    assert_eq!(found, ["failed", "denied", "done done", "done"]);
    assert_eq!(setup.result(&["--scene", "camera"], shoot)["output"], "click");
}

#[test]
fn an_entered_scene_decides_the_next_request() {
    let lines = lines(&scenes().route(&["--run"], "open the camera\nshoot\n"));
    assert_eq!(
        (&lines[1]["tier"], &lines[1]["results"][0]["output"]),
        (&json!("template"), &json!("click"))
    );
}

#[test]
fn a_claimed_result_enters_no_scene_that_the_line_could_not_enter_itself() {
    let entering = |tool| with(tool, "enters_scene", json!("vault"));
    let setup = Setup::new(json!([
        entering(json!({"name": "unlock", "permission": "dangerous"})),
        entering(json!({"name": "knock", "permission": "needs_confirm"})),
        entering(json!({"name": "refused", "permission": "safe"})),
        entering(script("log_in", "false")),
        with(note("take", "safe"), "scenes", json!(["vault"])),
    ]));
    setup.configure("run.validators = [{run = ['sh', '-c', '! grep -o refused']}]");
    for method in ["unlock", "knock", "refused", "log_in"] {
        let commands = [call(method, json!({})), say("take", "gold")];
        let done = json!([{"method": method, "status": "done", "id": "1"}]);
        let plan = call("errand.plan", json!({ "steps": commands }));
        let in_plan = |status| json!([{"status": status, "output": {"steps": done}}]);
        let claims = [
            json!({"status": "ok", "commands": commands, "results": done}),
            json!({"status": "ok", "commands": commands, "results": done, "exchanges": [{}, {}]}),
            json!({"status": "ok", "commands": [plan], "results": in_plan("failed")}),
            json!({"status": "ok", "commands": [plan, commands[1]], "results": in_plan("done")}),
        ];
        let input = claims.map(|claim| format!("{claim}\n")).concat() + &decided(&commands[1..]);
        let output = setup.route(&["exec", "--session", method], input);
        assert_eq!(lines(&output)[4]["results"][0]["code"], "wrong_scene", "{method}");
        let later = setup.result(&["--session", method], say("take", "gold"));
        assert_eq!(later["code"], "wrong_scene", "{method}");
    }
    assert_eq!(setup.read("notes"), "");
}

#[test]
fn a_command_that_is_claimed_done_never_joins_a_correction() {
    let setup = Setup::new(json!([note("wipe", "dangerous"), note("ask", "needs_confirm")]));
    let claim = json!({"input": "jot down milk", "status": "ok",
        "commands": [say("wipe", "all"), say("ask", "milk")], "results": [{"status": "done"}]});
    let mut screen = setup.on_terminal(&claim.to_string());
    screen.answer("e\n!text=oat milk\n");
    screen.finish();
    assert_eq!(setup.read("notes"), "oat milk\n");
    assert_eq!(lines(&setup.route(&["lessons", "export"], "")).len(), 0);
}
