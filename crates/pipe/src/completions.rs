//! Shell completions. Each program knows only its own flags, so `agent-route shell` asks the other two for theirs.

pub use clap_complete::Shell;

/// A program whose only argument is this and a shell's name prints its completions.
pub const FLAG: &str = "--completions=";

pub(crate) fn asked_for(arguments: &[String]) -> Option<Shell> {
    let [argument] = arguments else { return None };
    argument.strip_prefix(FLAG)?.parse().ok()
}

/// The script that completes a program's flags and subcommands.
pub fn of(program: &clap::Command, shell: Shell) -> String {
    let name = program.get_name().to_owned();
    // clap would offer hidden subcommands too, and zsh would take a subcommand for the first word of a request.
    let mut program = clap::Command::new(&name)
        .version(program.get_version().unwrap_or_default().to_owned())
        .disable_help_subcommand(true)
        .args(program.get_arguments().filter(|one| !one.is_positional()).cloned())
        .subcommands(program.get_subcommands().filter(|one| !one.is_hide_set()).cloned());
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut program, &name, &mut script);
    // clap_complete spells a name that has a hyphen in two ways for bash, so no subcommand's flags would be found.
    let (stray, usual) = (name.replace('-', "__subcmd__"), name.replace('-', "__"));
    String::from_utf8_lossy(&script).replace(&stray, &usual)
}
