//! Types the commands of docs/guide.md into bash, and expects the output that the page shows.

use serde_json::Value;

use super::init::empty;
use super::keys::with_shell_variables;
use crate::remote::endpoint::{Endpoint, Received, Reply};
use crate::support::repository;

const PROMPT: &str = "ready>";
const QUESTION: &str = "[e]dit: ";

fn read(file: &str) -> String {
    std::fs::read_to_string(repository(file)).unwrap()
}

/// Each command of the `console` blocks, with the output below it.
fn steps(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let blocks = page.split("```console").skip(1).filter_map(|rest| rest.split("\n```").next());
    let steps = blocks.flat_map(|block| block.split("\n$ ").skip(1));
    steps.map(|step| step.split_once('\n').unwrap_or((step, "")))
}

/// Whether a line has the page's words. Paths differ between machines, and so do the figures of a model.
fn has_words(line: &str, expected: &str, is_measured: bool) -> bool {
    let words = |text: &str| {
        let differs =
            |word: &&str| word.starts_with('/') || (is_measured && word.contains(char::is_numeric));
        text.split_whitespace().filter(|word| !differs(word)).collect::<Vec<_>>().join(" ")
    };
    // A `…` stands for what the page leaves out.
    expected.split('…').all(|part| words(line).contains(&words(part)))
}

/// The stand-in for a hosted model answers each sentence with its label.
fn label(request: &Received) -> Reply {
    let cases = read("examples/guide/later.jsonl");
    let mut cases = cases.lines().skip(1).map(|line| serde_json::from_str::<Value>(line).unwrap());
    let case = cases.find(|case| case["input"] == request.last_text()).unwrap();
    let Some(expected) = case["expect"].get(0) else { return Reply::text("I cannot do that.") };
    let params = expected["params"].as_object().unwrap().iter();
    let params = params.map(|(name, values)| (name.clone(), values[0].clone())).collect();
    Reply::call(expected["method"].as_str().unwrap(), Value::Object(params))
}

#[test]
fn every_step_gives_what_the_page_shows() {
    let (page, catalogue) = (read("docs/guide.md"), read("examples/guide/home.toml"));
    assert!(page.contains(&catalogue), "the page must show the whole catalogue");
    let endpoint = Endpoint::answering(label);
    let mut setup = with_shell_variables(empty());
    // The home moves, and the models stay where they are.
    let cache = std::env::var("XDG_CACHE_HOME");
    let cache = cache.unwrap_or_else(|_| format!("{}/.cache", std::env::var("HOME").unwrap()));
    setup.variables.extend([
        ("XDG_CACHE_HOME", cache),
        ("PS1", format!("status $? {PROMPT}")),
        ("SHELL", "/bin/bash".into()),
        ("NO_COLOR", "1".into()),
        ("URL", endpoint.url()),
        ("MODEL", "stand-in".into()),
    ]);
    std::os::unix::fs::symlink(repository("examples"), setup.home.path().join("examples")).unwrap();
    let mut screen = setup.program_in_terminal("bash", &["--norc", "--noediting", "-i"]);
    screen.until(PROMPT);
    for (command, expected) in steps(&page) {
        screen.press(&format!("{command}\n"));
        let mut shown = String::new();
        for after in expected.split(QUESTION).skip(1) {
            shown += &screen.answer(&format!("{}\n", after.lines().next().unwrap()));
        }
        shown += &screen.until(PROMPT);
        assert!(shown.ends_with(&format!("status 0 {PROMPT}")), "{command}\n{shown}");
        let is_report = ["doctor", "teach", "report"].iter().any(|name| command.contains(name));
        // A terminal wipes a progress bar, and the text that was read from it still has the bar.
        let mut lines = shown.lines().filter_map(|line| line.rsplit("\x1b[2K").next());
        for line in expected.lines().filter(|line| !["", "…"].contains(line)) {
            let is_measured = is_report || line.starts_with('[');
            let is_shown = lines.any(|shown| has_words(shown, line, is_measured));
            assert!(is_shown, "{command}\nno `{line}` in:\n{shown}");
        }
    }
    assert!(!endpoint.received().is_empty());
    screen.press("exit\n");
    screen.finish();
}
