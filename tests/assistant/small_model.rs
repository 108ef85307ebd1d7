//! What chat makes of a small model's answers, on a pseudo-terminal. A script stands for the model.

use super::chat::{leave, type_until};
use super::*;

/// It has small talk for every request with no tools, and fails once if `broken` is there.
const WORKER: &str = r#"
declined() { printf '{"status":"declined","reason":"%s","cause":"%s"%s}\n' "$@"; }
while read -r line; do
  input=${line#*\"input\":\"}
  [ -e broken ] && rm broken && exit 2
  case "${input%%\"*} $line" in
    endless*) echo $$ > working; read -r never ;;
    *'"tools":[]'*) echo '{"status":"reply","reply":"Small talk."}' ;;
    'start a timer '*) declined missing_param unstated ',"missing":["seconds"],"guess":[{"method":"start_timer"}]' ;;
    'do not '*) declined no_tool prohibition ;;
    'later '*) declined unsure deferred ',"guess":[{"method":"lamp_on"}]' ;;
    'what is 6'*) echo '{"status":"reply","reply":"Small talk."}' ;;
    *) declined no_tool unrelated ;;
  esac
done
"#;

pub(super) fn setup() -> Setup {
    let seconds = json!({"seconds": {"type": "integer", "description": "How long, in seconds."}});
    let mut timer = tool("start_timer", "safe", seconds, json!(["echo", "timer {seconds}"]));
    timer["parameters"]["required"] = json!(["seconds"]);
    let mut erase = note("erase", "needs_confirm");
    erase["phrases"] = json!(["erase {text}"]);
    let mut show = note("show", "safe");
    show["phrases"] = json!(["show {text}"]);
    let lamp = with(script("lamp_on", "echo lit"), "phrases", json!(["turn the lamp on"]));
    let setup = Setup::new(json!([timer, erase, show, lamp]));
    setup.home.write("worker.sh", WORKER);
    setup.configure("route.local_worker = { command = ['sh', 'worker.sh'], on_machine = true }");
    setup
}

#[test]
fn chat_says_why_an_order_is_not_followed_and_makes_no_small_talk_of_it() {
    let (_setup, mut screen) = setup_and_chat();
    let table = [
        ("hello there\r", "Small talk."),
        ("do not light it\r", "That says not to"),
        ("later light it\r", "That is for another time"),
        ("what is 6 times 7\r", "No tool fits"),
        ("十二加三十等于几\r", "No tool fits"),
        ("start a timer\r", "What should `seconds` be (How long, in seconds)?"),
    ];
    for (keys, words) in table {
        let shown = type_until(&mut screen, keys, " ms]");
        assert!(shown.contains(words), "{shown}");
        assert_eq!(shown.contains("Small talk."), words == "Small talk.", "{shown}");
    }
    leave(screen);
}

pub(super) fn setup_and_chat() -> (Setup, Screen) {
    let setup = setup();
    let screen = setup.in_terminal(&["chat"]);
    (setup, screen)
}

#[test]
fn a_model_that_fails_to_start_is_tried_again_on_the_next_turn() {
    let (setup, mut screen) = setup_and_chat();
    setup.home.write("broken", "");
    type_until(&mut screen, "hello\r", "worker_died");
    type_until(&mut screen, "hello\r", "Small talk.");
    leave(screen);
}

#[test]
fn ctrl_c_stops_the_model_so_the_next_line_does_not_wait() {
    let (setup, mut screen) = setup_and_chat();
    type_until(&mut screen, "endless\r", "\n");
    wait_until(|| !setup.read("working").is_empty());
    screen.press("\x03");
    screen.until("Cancelled.");
    setup.assert_ended("working");
    type_until(&mut screen, "hello\r", "Small talk.");
    leave(screen);
}
