//! The reference of flags and subcommands.

use clap::{Arg, Command};

use super::{code_list, table};

pub fn page() -> String {
    let mut page =
        "# Flags\n\nEvery flag and subcommand, as `--help` and the man pages give them. A flag marked † also \
                    works after a subcommand.\n"
            .to_owned();
    for program in crate::workspace::programs() {
        describe(&program, program.get_name(), &mut page);
    }
    page
}

fn describe(command: &Command, name: &str, page: &mut String) {
    let level = if name.contains(' ') { "###" } else { "##" };
    let about = command.get_about().map(ToString::to_string).unwrap_or_default();
    *page += &format!("\n{level} `{name}`\n\n{}.\n", about.trim_end_matches('.'));
    let rows: Vec<_> =
        command.get_arguments().filter(|argument| !argument.is_hide_set()).map(row).collect();
    *page += &table(["Argument", "Meaning"], &rows);
    if let Some(examples) = command.get_after_help() {
        *page += &format!("\n```text\n{examples}\n```\n");
    }
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        describe(subcommand, &format!("{name} {}", subcommand.get_name()), page);
    }
}

fn row(argument: &Arg) -> [String; 2] {
    let takes_value = argument.get_action().takes_values();
    let short = argument.get_short().map(|short| format!("-{short},"));
    let long = argument.get_long().map(|long| format!("--{long}"));
    let value = argument.get_value_names().filter(|_| takes_value).map(|names| names.join(" "));
    let form = [short, long, value].into_iter().flatten().collect::<Vec<_>>().join(" ");
    let mut meaning = argument.get_help().map(ToString::to_string).unwrap_or_default();
    if let Some(choices) = argument.get_value_parser().possible_values().filter(|_| takes_value) {
        let names = choices.map(|choice| choice.get_name().to_owned());
        meaning += &format!(" [values: {}]", code_list(names));
    }
    if let [default] = argument.get_default_values() {
        meaning += &format!(" [default: {}]", default.display());
    }
    [format!("`{form}`{}", if argument.is_global_set() { " †" } else { "" }), meaning]
}
