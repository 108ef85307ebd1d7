//! A person settles a guess, on a real terminal. A script stands for the small model.

use super::chat::{leave, type_until};
use super::*;

/// It proposes `set_volume` with the sentence's first number, whatever the other words are.
pub const WORKER: &str = r#"
while read -r line; do
  input=${line#*\"input\":\"}
  level=$(echo "${input%%\"*}" | grep -o '[0-9]\+' | head -n 1)
  guess='[{"method":"set_volume","params":{"level":'$level'}}]'
  case "${input%%\"*}" in
    'do not '*) echo '{"status":"declined","reason":"no_tool","cause":"prohibition","guess":'$guess'}' ;;
    *[0-9]*) echo '{"status":"declined","reason":"unsure","cause":"unexplained","unexplained":["'${input%% *}'"],"guess":'$guess'}' ;;
    *) echo '{"status":"declined","reason":"missing_param","cause":"unstated","missing":["level"],"guess":[{"method":"set_volume"}]}' ;;
  esac
done
"#;
pub const USE_WORKER: &str =
    "route.local_worker = { command = ['sh', 'worker.sh'], on_machine = true }\n";

pub fn set_volume(permission: &str) -> Value {
    let level = json!({"level": {"type": "integer", "minimum": 0, "maximum": 100}});
    let run = json!(["sh", "-c", "echo \"$1\" | tee -a notes", "sh", "{level}"]);
    let mut tool = tool("set_volume", permission, level, run);
    tool["parameters"]["required"] = json!(["level"]);
    with(tool, "description", json!("Set the speaker volume."))
}

fn setup(permission: &str) -> Setup {
    let setup = Setup::new(json!([set_volume(permission)]));
    setup.home.write("worker.sh", WORKER);
    setup.configure(USE_WORKER);
    setup
}

fn volume(level: u8) -> Value {
    call("set_volume", json!({ "level": level }))
}

fn lessons(setup: &Setup) -> Vec<Value> {
    let kept = lines(&setup.route(&["lessons", "export"], ""));
    kept.into_iter().map(|mut lesson| lesson["input"].take()).collect()
}

fn guessed(input: &str, guess: &[Value]) -> Value {
    json!({"input": input, "status": "declined", "reason": "unsure", "cause": "unexplained",
        "unexplained": ["whack"], "guess": guess})
}

#[test]
fn a_yes_runs_the_guess_is_audited_and_serves_that_wording_with_any_value() {
    let setup = setup("needs_confirm");
    let mut screen = setup.in_terminal(&["--run", "whack the volume to 30"]);
    let question = screen.answer("y\n");
    for part in ["Not understood: whack", "level: 30", "will be remembered"] {
        assert!(question.contains(part), "{question}");
    }
    assert!(!question.contains("[a]lways"));
    assert_eq!((screen.finish().status.code(), setup.read("notes").as_str()), (Some(0), "30\n"));
    let record: Value =
        serde_json::from_str(setup.read("audit.jsonl").lines().last().unwrap()).unwrap();
    assert_eq!((&record["status"], &record["guess"]), (&json!("done"), &json!(true)));
    assert_holds(&record["confirmed_by"], "terminal");

    // The wording is known now, and its permission is what it was.
    let again = line(&setup.route(&["--run", "whack the volume to 75"], ""));
    assert_eq!((&again["tier"], &again["commands"]), (&json!("template"), &json!([volume(75)])));
    assert_eq!(again["results"][0]["code"], "needs_approval");
}

#[test]
fn no_flag_or_permission_runs_a_guess_and_a_no_teaches_nothing() {
    let setup = setup("safe");
    let arguments = ["--run", "--yes", "--allow", "set_volume", "whack the volume to 30"];
    let declined = line(&setup.route(&arguments, ""));
    assert_eq!((&declined["status"], &declined["results"]), (&json!("declined"), &Value::Null));
    assert_eq!(setup.exec(&arguments[1..4], &declined.to_string()).0["status"], "declined");
    for keys in ["n\n", "\n", "a\nno\n", "\x04", "\x03"] {
        let mut screen = setup.in_terminal(&arguments);
        screen.answer(keys);
        assert!(!screen.finish().status.success());
    }
    assert_eq!((setup.read("notes"), lessons(&setup)), (String::new(), vec![]));
    assert!(setup.read("audit.jsonl").contains(r#""code":"person_said_no","guess":true"#));
}

#[test]
fn only_a_whole_guess_at_an_order_is_put_to_the_person() {
    let setup = setup("safe");
    let base = guessed("whack it to 1", &[volume(1)]);
    let caused =
        |reason, cause| with(with(base.clone(), "cause", json!(cause)), "reason", json!(reason));
    let unasked = [
        caused("no_tool", "prohibition"),
        caused("privacy", "retracted"),
        caused("no_tool", "unrelated"),
        caused("unsure", "deferred"),
        caused("unsure", "relative"),
        with(caused("unsure", "low_confidence"), "confidence", json!(0.05)),
        guessed("whack it to 1 and 200", &[volume(1), volume(200)]),
        guessed("whack it", &[call("unknown", json!({}))]),
    ];
    let claimed =
        with(guessed("whack it to 2", &[volume(2)]), "results", json!([{"status": "done"}]));
    let claimed = with(claimed, "commands", json!([volume(3), volume(4)]));
    let input: String = unasked.iter().chain([&claimed]).map(|line| format!("{line}\n")).collect();
    let mut screen = setup.on_terminal(&input);
    assert!(screen.answer("y\n").contains("a guess at \"whack it to 2\""));
    let output = screen.finish();
    assert_eq!(statuses(&json!(lines(&output))), "declined ".repeat(unasked.len()) + "ok");
    assert_eq!(
        (setup.read("notes").as_str(), lessons(&setup)),
        ("2\n", vec![json!("whack it to 2")])
    );

    let mut screen = setup.in_terminal(&["--dry-run", "whack the volume to 30"]);
    assert!(!screen.until(" ms]").contains("Run it?"));
    screen.finish();
}

#[test]
fn a_guess_of_several_commands_runs_whole_or_not_at_all_and_the_rest_can_be_skipped() {
    let setup = setup("safe");
    let line = guessed("whack it to 1 and then 2", &[volume(1), volume(2)]);
    let mut screen = setup.on_terminal(&format!("{line}\n").repeat(4));
    assert!(screen.answer("y\n").contains("Command 1 of 2"));
    for keys in ["n\n", "y\n", "y\n", "s\n"] {
        screen.answer(keys);
    }
    assert_eq!(statuses(&json!(lines(&screen.finish()))), "declined ok declined declined");
    assert_eq!(setup.read("notes"), "1\n2\n");
}

#[test]
fn an_edited_guess_is_a_lesson_only_as_a_correction() {
    let setup = setup("safe");
    for (sentence, edit) in [("whack it to 30", "level=20"), ("crank it to 11", "!level=100")] {
        let mut screen = setup.in_terminal(&["--run", sentence]);
        screen.answer(&format!("e\n{edit}\n"));
        screen.finish();
    }
    assert_eq!(
        (setup.read("notes").as_str(), lessons(&setup)),
        ("20\n100\n", vec![json!("crank it to 11")])
    );
}

#[test]
fn a_terminal_asks_for_a_missing_param_until_it_is_given_or_given_up() {
    let setup = setup("safe");
    let mut screen = setup.in_terminal(&["--run", "set the volume"]);
    for (before, keys) in
        [("set_volume()", "purple\n"), ("not understood", "200\n"), ("range", "forty\n")]
    {
        let question = screen.until("give up: ");
        assert!(
            question.contains(before) && question.contains("What should `level` be"),
            "{question}"
        );
        screen.press(keys);
    }
    assert_eq!(screen.finish().status.code(), Some(0));
    let mut screen = setup.in_terminal(&["--run", "set the volume"]);
    screen.until("give up: ");
    screen.press("\n");
    screen.until("does not give: level");
    screen.finish();
    assert_eq!((setup.read("notes").as_str(), lessons(&setup)), ("40\n", vec![]));
}

#[test]
fn chat_asks_about_a_guess_and_not_about_a_prohibition() {
    let setup = setup("safe");
    let mut screen = setup.in_terminal(&["chat"]);
    assert!(!type_until(&mut screen, "do not set it to 5\r", " ms]").contains("Run it?"));
    assert!(
        type_until(&mut screen, "crank the volume to 9\r", "[e]dit: ")
            .contains("│ Not understood: crank")
    );
    screen.press("n\n");
    assert!(screen.until(" ms]").contains("└ denied"));
    type_until(&mut screen, "/run\r", "nothing to run");
    type_until(&mut screen, "whack the volume to 30\r", "[e]dit: ");
    screen.press("y\n");
    screen.until(" ms]");
    type_until(&mut screen, "whack the volume to 45\r", "│ 45\r\n└ done\r\n[template");
    // "It" may be another thing next time, so nothing is promised or kept.
    assert!(!type_until(&mut screen, "bump it to 7\r", "[e]dit: ").contains("remembered"));
    screen.press("y\n");
    assert!(!screen.until(" ms]").contains("no lesson"));
    leave(screen);
    assert_eq!(lessons(&setup), ["whack the volume to 30"]);
}

#[test]
fn with_no_terminal_chat_takes_the_next_line_as_the_answer_and_the_lesson_goes_with_its_session() {
    let setup = setup("safe");
    let script = "crank the volume to 9\nwhack the volume to 30\nyes\nwhack the volume to 45\nbump the volume to 7\n/run";
    let said = lines(&setup.route(&["chat", "--yes", "--session", "s"], script));
    assert_eq!(statuses(&json!(said)), "declined declined ok ok declined ok");
    assert_eq!((setup.read("notes").as_str(), lessons(&setup).len()), ("30\n45\n7\n", 2));
    setup.route(&["sessions", "delete", "s"], "");
    assert_eq!(line(&setup.route(&["whack the volume to 45"], ""))["status"], "declined");
}
