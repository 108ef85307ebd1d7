//! Shell completions. Each program knows only its own flags, so `agent-route shell` asks the other two for theirs.

pub use clap_complete::Shell;

/// A program whose only argument is this and a shell's name prints its completions.
pub const FLAG: &str = "--completions=";

pub(crate) fn asked_for(arguments: &[String]) -> Option<Shell> {
    let [argument] = arguments else { return None };
    argument.strip_prefix(FLAG)?.parse().ok()
}

/// The script that completes a program's flags and subcommands.
pub fn of(mut program: clap::Command, shell: Shell) -> String {
    let name = program.get_name().to_owned();
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, name, &mut script);
    String::from_utf8_lossy(&script).into_owned()
}
