use std::io::{BufRead, BufReader, Write};

use super::*;

#[test]
fn a_template_turn_reaches_a_model_in_another_process_and_in_no_other_session() {
    let rig = Rig::new();
    assert_eq!(rig.ask(&["--run", "--session", "a", "turn the lamp on"])["tier"], "template");
    rig.ask(&["--session", "a", "undo that"]);
    let sent = rig.endpoint.received().remove(0);
    let roles: Vec<&Value> = sent.messages().iter().map(|message| &message["role"]).collect();
    assert_eq!(json!(roles), json!(["system", "user", "assistant", "tool", "user"]));
    assert_eq!((&sent.messages()[3]["content"], sent.last_text()), (&json!("lit"), "undo that"));
    assert!(!rig.sends(&["--session", "b", "undo that"]).contains("the lamp on"));
    assert!(!rig.sends(&["undo that"]).contains("the lamp on"));
}

#[test]
fn a_session_keeps_its_scene_and_keeps_private_turns_home() {
    let rig = Rig::new();
    for request in ["enter the lab", "open my diary"] {
        rig.ask(&["--run", "--session", "a", request]);
    }
    assert_eq!(rig.ask(&["--session", "a", "mix it"])["tier"], "template");
    assert_eq!(rig.ask(&["--session", "b", "mix it"])["tier"], "remote");
    let sent = rig.sends(&["--session", "a", "and then?"]);
    assert!(sent.contains("enter the lab") && !sent.to_lowercase().contains("diary"), "{sent}");
}

#[test]
fn exec_completes_the_turn_that_was_decided() {
    let rig = Rig::new();
    let decided = rig.run(&["--session", "a", "turn the lamp on"]).stdout;
    rig.setup.route(&["exec", "--session", "a"], decided);
    let sent = rig.sends(&["--session", "a", "did it work?"]);
    assert!(sent.matches("turn the lamp on").count() == 1 && sent.contains("\"lit\""), "{sent}");
}

#[test]
fn history_is_trimmed_to_the_models_budget_in_whole_turns() {
    let rig = Rig::new();
    let notes: String = (0..30).map(|number| format!("jot down number {number}x\n")).collect();
    rig.setup.route(&["--run", "--yes", "--session", "a"], notes);
    assert!(rig.sends(&["--session", "a", "sum up"]).contains("number 0x"));
    let model = &rig.endpoint.variables()[1].1;
    rig.configure(&format!("context.history_tokens_by_model.'{model}' = 300"));
    let sent = rig.sends(&["--session", "a", "again"]);
    assert!(sent.contains("number 29x") && !sent.contains("number 9x"), "{sent}");
    assert_eq!(sent.matches("\"tool_calls\"").count(), sent.matches("\"tool_call_id\"").count());
}

#[test]
fn sessions_are_listed_shown_exported_and_deleted() {
    let rig = Rig::new();
    for (session, request) in [("a", "turn the lamp on"), ("客厅", "flash"), ("a", "hello")] {
        rig.ask(&["--run", "--session", session, request]);
    }
    rig.ask(&["--dry-run", "--session", "a", "flash"]);
    assert_eq!(rig.each(&["sessions"], "name"), ["a", "客厅"]);
    for action in ["show", "export"] {
        assert_eq!(rig.each(&["sessions", action, "a"], "input"), ["turn the lamp on", "hello"]);
    }
    assert!(rig.run(&["sessions", "delete", "a"]).status.success());
    assert_eq!(rig.run(&["sessions", "show", "a"]).status.code(), Some(1));
    assert_eq!(rig.run(&["--session", "", "hello"]).status.code(), Some(2));
}

#[test]
fn what_was_learnt_only_from_a_session_is_deleted_with_it() {
    // Only one round of commands is learnt, so the model ends each turn with words.
    let turn = || [Reply::call("lamp_on", json!({})), Reply::text("Lit.")];
    let rig = Rig::replying([turn(), turn()].concat());
    rig.configure("route.keep_lessons = true");
    rig.ask(&["--run", "--session", "a", "light the lamp for Gwendolyn"]);
    rig.ask(&["--run", "--session", "b", "light the lamp for Bo"]);
    let deleted = rig.ask(&["sessions", "delete", "a"]);
    assert_eq!([&deleted["cache_entries"], &deleted["lessons"]], [1, 1]);
    assert_holds(&deleted["note"], "The audit log stays");
    let store = std::fs::read(rig.setup.home.path().join("errand.db")).unwrap();
    let store = String::from_utf8_lossy(&store).to_lowercase();
    assert!(!store.contains("gwendolyn") && store.contains("lamp for bo"));
}

#[test]
fn the_fast_path_tells_of_sessions_and_no_model_hears_it() {
    let rig = Rig::new();
    rig.ask(&["--run", "--session", "garage", "turn the lamp on"]);
    for question in ["What is this session doing?", "当前会话在做什么", "这个会话在干嘛？"]
    {
        assert_holds(
            &rig.ask(&["--session", "garage", question])["reply"],
            "turn the lamp on → lamp_on() [done]",
        );
    }
    for question in
        ["recent sessions", "show me my recent sessions", "最近的会话", "最近有哪些会话"]
    {
        let answer = rig.ask(&["--session", "b", question]);
        assert_holds(&answer["reply"], "garage");
        assert!(answer["tier"] == "fast" && !answer.to_string().contains("lamp"));
    }
    assert!(!rig.sends(&["--session", "b", "recent sessions of parliament"]).contains("garage"));
}

#[test]
fn a_turn_that_was_shown_survives_a_kill() {
    let rig = Rig::new();
    let mut command = rig.setup.detached(&[], env!("CARGO_BIN_EXE_agent-route"));
    let mut child = command.args(["--run", "--session", "a"]).spawn().unwrap();
    writeln!(child.stdin.as_ref().unwrap(), "turn the lamp on").unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(rig.each(&["sessions", "show", "a"], "input"), ["turn the lamp on"]);
}

#[test]
fn sixteen_processes_lose_nothing() {
    let rig = Rig::new();
    let start = |writer| {
        let facts: String =
            (0..3).map(|fact| format!("remember that {writer} has {fact}\n")).collect();
        rig.setup.start(&["--run", "--session", "shared"], facts)
    };
    for child in (0..16).map(start).collect::<Vec<_>>() {
        assert!(child.wait_with_output().unwrap().status.success());
    }
    assert_eq!(
        (rig.each(&["sessions"], "turns"), rig.each(&["memory"], "id").len()),
        (vec![json!(48)], 48)
    );
}

#[test]
fn a_damaged_or_newer_store_is_an_error_before_anything_runs() {
    let rig = Rig::new();
    rig.ask(&["memory", "add", "tea"]);
    let file = rig.setup.home.path().join("errand.db");
    let mut newer = std::fs::read(&file).unwrap();
    // SQLite's header keeps the application's version in bytes 60 to 63.
    newer[63] = 99;
    for (bytes, code) in [(newer, "store_newer"), (b"no database".repeat(99), "store_damaged")] {
        std::fs::write(&file, &bytes).unwrap();
        assert_eq!(
            rig.ask(&["--run", "--yes", "--session", "a", "jot down x"])["error"]["code"],
            code
        );
        for arguments in [&["memory", "add", "jam"][..], &["sessions"], &["chat"]] {
            let output = rig.run(arguments);
            assert!(
                output.status.code() == Some(1) && stderr(&output).contains("errand.db"),
                "{arguments:?}"
            );
        }
        assert_eq!(
            (rig.setup.read("notes"), std::fs::read(&file).unwrap()),
            (String::new(), bytes)
        );
    }
}

/// A limit on the size of files stands in for a full disk.
#[test]
fn a_turn_that_cannot_be_saved_says_so_and_loses_no_other() {
    let rig = Rig::new();
    rig.ask(&["--run", "--session", "a", "flash"]);
    let mut command = rig.setup.detached(&[], "sh");
    let script = "ulimit -f 8; exec \"$0\" --run --session a 'turn the lamp on'";
    let output = command.args(["-c", script, env!("CARGO_BIN_EXE_agent-route")]).output().unwrap();
    let line = line(&output);
    assert_eq!(
        (&line["error"]["code"], output.status.code()),
        (&json!("store_unavailable"), Some(1))
    );
    assert_eq!(
        (statuses(&line["results"]), rig.each(&["sessions", "show", "a"], "input")),
        ("done".into(), vec![json!("flash")])
    );
}

#[test]
fn a_bad_name_is_refused_and_not_echoed() {
    let output = Rig::new().run(&["--session", "a\x1b[2J\x07b", "hello"]);
    let message = stderr(&output);
    assert_eq!(output.status.code(), Some(2));
    assert!(message.contains("--session") && !message.contains(['\x1b', '\x07']), "{message}");
}

#[test]
fn every_front_end_takes_up_the_scene_that_the_session_is_in() {
    let rig = Rig::new();
    rig.ask(&["--run", "--session", "s", "enter the lab"]);
    let decided = rig.ask(&["--session", "s", "mix it"]).to_string();
    for (front_end, input) in [("--run", "mix it"), ("chat", "mix it"), ("exec", &decided)] {
        let ran = line(&rig.setup.route(&[front_end, "--session", "s"], input));
        assert_eq!(statuses(&ran["results"]), "done", "{front_end}");
    }
    assert_eq!(rig.setup.exec(&[], &decided).0["results"][0]["code"], "wrong_scene");
}
