//! `--print`, whose lines are given to the real shells.

use serde_json::json;

use super::{route, seen, setup, text_tool};
use crate::run::harness::{Setup, with};

fn printed(setup: &Setup, sentence: &str) -> String {
    let (status, stdout, stderr) = seen(setup.route(&["--print", "--", sentence], ""));
    assert_eq!(status, 0, "{sentence}: {stderr}");
    stdout
}

/// What each shell writes when it runs the lines.
#[track_caller]
fn assert_every_shell_gives(setup: &Setup, lines: &str, expected: &str) {
    for shell in ["sh", "bash", "zsh", "fish"] {
        let mut command = setup.detached(&[], shell);
        let output = command.env("HOME", setup.home.path()).args(["-c", lines]).output().unwrap();
        assert_eq!(seen(output), (0, expected.to_owned(), String::new()), "{shell}: {lines}");
    }
}

#[test]
fn any_text_stays_text_in_every_shell() {
    let setup = setup(&[]);
    let texts = [
        "it's $(touch x) `touch x`; rm * & $HOME",
        r"back\slash \' \\ \n x",
        "~root",
        "=ls",
        "%self",
        "a=~/b",
        "{a,b}#c!d^e|f>g",
        "--all=$x",
        "报告 ¥5",
        "bell\u{7}and\u{1b}escape",
    ];
    let lines: String = texts.iter().map(|text| printed(&setup, &format!("say {text}"))).collect();
    assert_every_shell_gives(&setup, &lines, &texts.map(|text| format!("[{text}]")).concat());
    assert!(!setup.home.path().join("x").exists());
    assert_eq!(printed(&setup, "say notes/a.txt"), "env printf -- '[%s]' notes/a.txt\n");
}

#[test]
fn the_line_has_the_tools_folder_variables_and_input_but_no_key() {
    let script = json!(["sh", "-c", "printf '%s|%s' \"$TOKEN\" \"$(basename \"$PWD\")\""]);
    let fetch = with(text_tool("fetch", script), "env", json!({"TOKEN": "Bearer ${KEY} {text}"}));
    let mut setup =
        setup(&[with(fetch, "cwd", json!("my work")), text_tool("echo", json!(["cat"]))]);
    setup.home.write("my work/file", "");
    setup.variables.push(("KEY", "open sesame".into()));
    let line = printed(&setup, "fetch $it");
    assert!(!line.contains("sesame"), "{line}");
    assert_every_shell_gives(&setup, &line, "Bearer open sesame $it|my work");
    assert_every_shell_gives(&setup, &printed(&setup, "echo a\"b"), "{\"text\":\"a\\\"b\"}\n");
}

#[test]
fn a_guess_reaches_stdout_only_when_it_is_asked_for() {
    let setup = setup(&[]);
    let line = "env printf -- '[%s]' 'a b'\n";
    let (status, stdout, stderr) = route(&setup, "--print maybe that");
    assert_eq!((status, stdout.as_str()), (4, ""));
    assert!(stderr.ends_with(&format!("Not understood: maybe\nBest guess: {line}")), "{stderr}");
    let (status, stdout, stderr) = route(&setup, "--print --guess maybe that");
    assert_eq!((status, stdout.as_str(), stderr.contains("This is a guess")), (0, line, true));
    let (status, stdout, _) = route(&setup, "--print --guess never that");
    assert_eq!((status, stdout.as_str()), (4, ""));
}

#[test]
fn nothing_runs_and_stdout_has_only_command_lines() {
    let setup = setup(&[
        text_tool("make", json!(["touch", "{text}"])),
        json!({"name": "idle", "phrases": ["idle x"]}),
    ]);
    assert_eq!(printed(&setup, "make x"), "touch x\n");
    assert!(!setup.home.path().join("x").exists());
    let table =
        [("what model are you", 0, "Agent"), ("idle x", 1, "use --run"), ("make -rf", 3, "option")];
    for (sentence, expected, said) in table {
        let (status, stdout, stderr) = seen(setup.route(&["--print", sentence], ""));
        assert_eq!(
            (status, stdout.as_str(), stderr.contains(said)),
            (expected, "", true),
            "{stderr}"
        );
    }
    setup.configure("run.validators = [{ run = ['false'] }]");
    assert_eq!(route(&setup, "--print make x").0, 3);
}
