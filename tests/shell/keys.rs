//! The key and the completions, in the real shells on a pseudo-terminal.

use std::path::Path;

use super::{seen, setup};
use crate::run::harness::{Screen, Setup};

const CTRL_G: &str = "\x07";

/// An interactive shell that has none of the developer's own settings.
struct Prompt<'a> {
    setup: &'a Setup,
    screen: Screen,
    marks: usize,
}

pub(super) fn with_shell_variables(mut setup: Setup) -> Setup {
    let folder = Path::new(env!("CARGO_BIN_EXE_agent-route")).parent().unwrap().display();
    let home = setup.home.path().to_string_lossy().into_owned();
    setup.variables.push(("PATH", format!("{folder}:{}", std::env::var("PATH").unwrap())));
    for name in ["HOME", "ZDOTDIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"] {
        setup.variables.push((name, home.clone()));
    }
    // Without this folder, fish starts by reading every manual page.
    setup.home.write("fish/generated_completions/none", "");
    setup
}

impl<'a> Prompt<'a> {
    fn start(setup: &'a Setup, shell: &str) -> Self {
        let arguments: &[&str] = match shell {
            "bash" => &["--norc", "-i"],
            "zsh" => &["-f", "-i"],
            _ => &["-i"],
        };
        Self { setup, screen: setup.program_in_terminal(shell, arguments), marks: 0 }
    }

    /// Types the keys and then Enter, and waits until the shell has run that line and the next.
    #[track_caller]
    fn enter(&mut self, keys: &str) -> String {
        self.marks += 1;
        self.screen.press(&format!("{keys}\rprintf 'mark%s\\n' {}\r", self.marks));
        self.screen.until(&format!("mark{}", self.marks))
    }

    /// What the line holds after these keys, read by having `echo` put in front of it.
    #[track_caller]
    fn line_after(&mut self, keys: &str) -> String {
        self.enter(&format!("{keys}\x01echo \x05 > line"));
        self.setup.read("line").trim_end().to_owned()
    }

    fn leave(mut self) {
        self.screen.press("exit\r");
        self.screen.until("exit");
        self.screen.finish();
    }
}

fn load(shell: &str) -> String {
    match shell {
        "fish" => "agent-route shell fish | source".to_owned(),
        "zsh" => "bindkey -e; eval \"$(agent-route shell zsh)\"".to_owned(),
        _ => "eval \"$(agent-route shell bash)\"".to_owned(),
    }
}

fn the_key_and_the_completions_work_in(shell: &str) {
    let setup = with_shell_variables(setup(&[]));
    let mut prompt = Prompt::start(&setup, shell);
    prompt.enter(&load(shell));

    let text = r"it's $(touch x) \' *; 好";
    prompt.enter(&format!("say {text}{CTRL_G} > said"));
    assert_eq!(setup.read("said"), format!("[{text}]"));
    assert!(!setup.home.path().join("x").exists());

    assert!(prompt.enter(&format!("maybe that{CTRL_G} > said")).contains("This is a guess"));
    assert_eq!(setup.read("said"), "[a b]");
    assert_eq!(prompt.line_after(&format!("tools in the shed{CTRL_G}")), "tools in the shed");
    assert_eq!(prompt.line_after(&format!("what model are you{CTRL_G}")), "what model are you");

    assert_eq!(prompt.line_after("agent-route doct\t"), "agent-route doctor");
    assert_eq!(
        prompt.line_after("agent-route replay --min-acc\t").trim_end_matches('='),
        "agent-route replay --min-accuracy"
    );
    assert_eq!(prompt.line_after("agent-remote --no-str\t"), "agent-remote --no-stream");
    prompt.leave();
}

#[test]
fn bash() {
    the_key_and_the_completions_work_in("bash");
}

#[test]
fn zsh() {
    the_key_and_the_completions_work_in("zsh");
}

#[test]
fn fish() {
    the_key_and_the_completions_work_in("fish");
}

#[test]
fn after_installing_two_commands_put_a_command_on_the_prompt_line() {
    let mut setup = with_shell_variables(super::init::empty());
    setup.variables.push(("SHELL", "/bin/bash".into()));
    let mut prompt = Prompt::start(&setup, "bash");
    let said = prompt.enter("agent-route init");
    prompt.enter(said.lines().find(|line| line.contains("shell bash")).unwrap().trim());
    assert_eq!(prompt.line_after(&format!("kill port 8080{CTRL_G}")), "fuser -k -TERM 8080/tcp");
    prompt.leave();
}

#[test]
fn the_key_keeps_its_catalogue_in_any_folder() {
    let setup = with_shell_variables(setup(&[]));
    setup.home.write(
        "my tools.json",
        r#"[{"name": "hi", "run": ["echo", "hello"], "phrases": ["greet"]}]"#,
    );
    let script = r#"eval "$(agent-route --tools 'my tools.json' shell bash)"; cd /
        READLINE_LINE=greet; errand-line; echo "$READLINE_LINE""#;
    let output = setup.detached(&[], "bash").args(["-c", script]).output().unwrap();
    assert_eq!(seen(output), (0, "echo hello\n".into(), String::new()));
}
