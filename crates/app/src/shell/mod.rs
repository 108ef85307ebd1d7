//! `agent-route shell`: completions, and the key that turns the sentence on the prompt line into its command.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use clap::CommandFactory;
use errand_pipe::{Fatal, completions};
use errand_runtime::shell_word;
use errand_text::tr;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub(crate) enum Shell {
    Bash,
    Zsh,
    Fish,
}

impl Shell {
    /// The user's login shell, or else bash.
    pub fn of_user() -> Self {
        let path = PathBuf::from(std::env::var_os("SHELL").unwrap_or_default());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        clap::ValueEnum::from_str(&name, false).unwrap_or(Self::Bash)
    }

    /// The line that loads the script, and the file in which it lasts.
    pub fn set_up(self, flags: &str) -> (String, &'static str) {
        match self {
            Self::Bash => (format!("eval \"$(agent-route{flags} shell bash)\""), "~/.bashrc"),
            Self::Zsh => (format!("eval \"$(agent-route{flags} shell zsh)\""), "~/.zshrc"),
            Self::Fish => {
                (format!("agent-route{flags} shell fish | source"), "~/.config/fish/config.fish")
            }
        }
    }
}

fn examples() -> String {
    let line = |shell: Shell| {
        let (line, file) = shell.set_up("");
        format!("  {line:<36}# {file}")
    };
    let lines = [Shell::Bash, Shell::Zsh, Shell::Fish].map(line).join("\n");
    tr!(
        "Examples:\n{lines}\n\nThen type a sentence at the prompt, and press Ctrl-G. The key keeps any --config, --tools and --scene given here.",
        "示例：\n{lines}\n\n然后在提示符后输入一句话并按 Ctrl-G。此处给出的 --config、--tools 和 --scene 对该键同样有效。"
    )
}

#[derive(Debug, clap::Args)]
#[group(skip)]
#[command(after_help = examples(), about = tr!(
    "Print completions, and a key that turns the sentence on the prompt line into its command",
    "输出补全脚本，以及把提示符后的句子变成命令的按键绑定"
))]
pub(crate) struct Arguments {
    #[arg(help = tr!("The shell", "shell 的名称"))]
    shell: Shell,
}

pub(crate) fn run(all: &crate::Arguments, arguments: &Arguments) -> Result<(), Fatal> {
    let (shell, binding) = match arguments.shell {
        Shell::Bash => (completions::Shell::Bash, include_str!("key.bash")),
        Shell::Zsh => (completions::Shell::Zsh, include_str!("key.zsh")),
        Shell::Fish => (completions::Shell::Fish, include_str!("key.fish")),
    };
    let mut parts = vec![binding.replace("AGENT_ROUTE", &this_program(all))];
    parts.push(completions::of(&crate::Arguments::command(), shell));
    let others = ["agent-local", "agent-remote"].map(|name| completions_of(name, shell));
    parts.extend(others.into_iter().flatten());
    all.common.output().script(&parts.join("\n"))
}

/// A build may lack `agent-local`.
fn completions_of(program: &str, shell: completions::Shell) -> Option<String> {
    let mut command = Command::new(std::env::current_exe().ok()?.with_file_name(program));
    let output =
        command.arg(format!("{}{shell}", completions::FLAG)).stdin(Stdio::null()).output().ok()?;
    String::from_utf8(output.stdout).ok()
}

/// A shell's word for the path, which holds in any folder.
pub(crate) fn from_anywhere(path: &Path) -> String {
    shell_word(&std::path::absolute(path).unwrap_or_else(|_| path.into()).to_string_lossy())
}

/// The words that start this program with the same catalogue, from any folder.
fn this_program(arguments: &crate::Arguments) -> String {
    let common = &arguments.common;
    let path =
        std::env::args_os().next().map(PathBuf::from).filter(|path| path.components().count() > 1);
    let mut words = vec![path.as_deref().map_or("agent-route".into(), from_anywhere)];
    words.extend(common.config.iter().map(|file| format!("--config {}", from_anywhere(file))));
    words.extend(common.tools.iter().map(|file| format!("--tools {}", from_anywhere(file))));
    words.extend(common.scene.iter().map(|scene| format!("--scene {}", shell_word(scene))));
    words.join(" ")
}
