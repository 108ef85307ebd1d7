//! A request with no quotes: telling its words from flags and from a subcommand, before clap sees them.

use clap::Command;
use errand_text::{closest, excerpt, tr};

use crate::Fatal;

/// What a command line turned out to be.
#[derive(Debug, PartialEq)]
pub(crate) enum CommandLine {
    /// Flags alone, which are parsed as they were typed.
    Flags,
    /// A subcommand, which is parsed as it was typed.
    Subcommand,
    /// The arguments to parse in its place: the flags, `--`, and the request as one.
    Request(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind<'a> {
    Word,
    /// A word after `--`.
    Escaped,
    /// One of the program's flags, or its value. A flag that is not global suggests a request.
    Flag {
        name: &'a str,
        is_global: bool,
    },
    /// It starts with a dash, and is neither a flag of the program nor a number.
    UnknownFlag,
}

type Token<'a> = (Kind<'a>, &'a str);

/// Reads the arguments that follow the program's name.
pub(crate) fn read(program: &Command, arguments: &[String]) -> Result<CommandLine, Fatal> {
    let tokens = tokens(program, arguments);
    let is_flag = |(kind, _): &Token| matches!(kind, Kind::Flag { .. });
    let first = match tokens.iter().position(|token| !is_flag(token)) {
        Some(first) if tokens[first].0 != Kind::UnknownFlag => first,
        _ => return Ok(CommandLine::Flags),
    };
    if tokens[first].0 == Kind::Word && names_subcommand(program, &tokens, first)? {
        return Ok(CommandLine::Subcommand);
    }
    let is_word = |(kind, _): &Token| matches!(kind, Kind::Word | Kind::Escaped);
    let last = tokens.iter().rposition(|(kind, _)| *kind == Kind::Word).unwrap_or(0);
    let is_one_argument = tokens.iter().filter(|token| is_word(token)).count() == 1;
    let (mut flags, mut words) = (Vec::new(), Vec::new());
    for (at, &(kind, text)) in tokens.iter().enumerate() {
        match kind {
            Kind::Word | Kind::Escaped => words.push(text),
            // Taken as a word, `--dry-run` would be lost. Taken as a flag, `--yes` would approve.
            Kind::Flag { name, .. } if first < at && at < last && name.starts_with("--") => {
                return Err(flag_among_words(name));
            }
            Kind::Flag { .. } if first < at && at < last => words.push(text),
            Kind::Flag { .. } => flags.push(text.to_owned()),
            Kind::UnknownFlag if is_mistyped_flag(program, text, is_one_argument) => {
                flags.push(text.to_owned());
            }
            Kind::UnknownFlag => words.push(text),
        }
    }
    flags.extend(["--".to_owned(), sentence(&words)]);
    Ok(CommandLine::Request(flags))
}

fn tokens<'a>(program: &Command, arguments: &'a [String]) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut rest = arguments.iter().map(String::as_str);
    while let Some(text) = rest.next() {
        let is_dashed =
            text.starts_with('-') && text.trim_start_matches('-').starts_with(char::is_alphabetic);
        if text == "--" {
            tokens.extend(rest.by_ref().map(|word| (Kind::Escaped, word)));
        } else if !is_dashed {
            tokens.push((Kind::Word, text));
        } else if let Some((is_global, awaits_value)) = flag(program, text) {
            let kind = Kind::Flag { name: text.split('=').next().unwrap_or(text), is_global };
            tokens.push((kind, text));
            tokens.extend(awaits_value.then(|| rest.next()).flatten().map(|value| (kind, value)));
        } else {
            tokens.push((Kind::UnknownFlag, text));
        }
    }
    tokens
}

/// If the text is one of the program's flags: whether it is global, and whether its value comes next.
fn flag(program: &Command, text: &str) -> Option<(bool, bool)> {
    if matches!(text, "--help" | "--version" | "-h" | "-V") {
        return Some((true, false));
    }
    if let Some(long) = text.strip_prefix("--") {
        let name = long.split('=').next();
        let flag = program.get_arguments().find(|flag| flag.get_long() == name)?;
        let awaits_value = flag.get_action().takes_values() && !long.contains('=');
        return Some((flag.is_global_set(), awaits_value));
    }
    let mut letters = text[1..].chars();
    while let Some(letter) = letters.next() {
        let flag = program.get_arguments().find(|flag| flag.get_short() == Some(letter))?;
        if flag.get_action().takes_values() {
            return Some((flag.is_global_set(), letters.as_str().is_empty()));
        }
    }
    Some((true, false))
}

/// Whether the word at `first` starts a subcommand, and not a sentence such as "help me find it".
fn names_subcommand(program: &Command, tokens: &[Token], first: usize) -> Result<bool, Fatal> {
    let word = tokens[first].1;
    let mut rest = tokens[first + 1..].to_vec();
    rest.retain(|(kind, _)| !matches!(kind, Kind::Flag { .. }));
    let suggests_request =
        tokens.iter().any(|(kind, _)| matches!(kind, Kind::Flag { is_global: false, .. }));
    if word == "help" && !program.is_disable_help_subcommand_set() {
        return Ok(rest.first().is_none_or(|(_, next)| is_near_subcommand(program, next)));
    }
    if let Some(subcommand) = program.find_subcommand(word) {
        if subcommand.is_hide_set() {
            return Ok(rest.is_empty() && !suggests_request);
        }
        // Of two words, the second is more often a slip than the rest of a sentence.
        let is_slip = rest.len() == 1 && (!suggests_request || takes_values(subcommand));
        return Ok(is_slip || can_follow(subcommand, &rest));
    }
    // The first letter is seldom the slip, and "what" is one letter from "chat".
    let names = program.get_subcommands().filter(|subcommand| !subcommand.is_hide_set());
    let names = names.map(Command::get_name).filter(|name| name.get(..1) == word.get(..1));
    let meant = closest(word, names).and_then(|name| program.find_subcommand(name));
    match meant.filter(|meant| !suggests_request && can_follow(meant, &rest)) {
        Some(meant) => Err(mistyped_subcommand(program, word, meant.get_name())),
        None => Ok(false),
    }
}

fn takes_values(subcommand: &Command) -> bool {
    subcommand.get_positionals().next().is_some()
}

fn is_near_subcommand(command: &Command, word: &str) -> bool {
    let names = command.get_subcommands().flat_map(Command::get_name_and_visible_aliases);
    closest(word, names).is_some()
}

/// Whether these look like the subcommand's own arguments.
fn can_follow(subcommand: &Command, rest: &[Token]) -> bool {
    let Some((_, next)) = rest.first() else { return true };
    let is_file = *next == "-" || next.contains(['.', '/']) || std::path::Path::new(next).exists();
    let mut choices = subcommand.get_positionals().flat_map(clap::Arg::get_possible_values);
    let is_own_flag = |(kind, text): &Token| {
        *kind == Kind::UnknownFlag && (text.starts_with("--") || flag(subcommand, text).is_some())
    };
    is_near_subcommand(subcommand, next)
        || choices.any(|choice| choice.matches(next, false))
        || (is_file && takes_values(subcommand))
        || rest.iter().any(is_own_flag)
}

/// `--force` may be a word of "git push --force", but `--dry-rn` must not go by as one.
fn is_mistyped_flag(program: &Command, text: &str, is_one_argument: bool) -> bool {
    let names = program.get_arguments().filter_map(clap::Arg::get_long);
    text.strip_prefix("--").is_some_and(|long| {
        is_one_argument || closest(long.split('=').next().unwrap_or(long), names).is_some()
    })
}

/// The words as one text. The shell has taken the quotes from `open "my notes.txt"`, so they are put back.
fn sentence(words: &[&str]) -> String {
    let quoted = |(at, word): (usize, &&str)| match word {
        _ if at == 0 || !word.contains(char::is_whitespace) => (*word).to_owned(),
        _ if word.contains('"') => format!("“{word}”"),
        _ => format!("\"{word}\""),
    };
    words.iter().enumerate().map(quoted).collect::<Vec<_>>().join(" ")
}

fn flag_among_words(flag: &str) -> Fatal {
    let problem = tr!("`{flag}` is in the middle of the request", "`{flag}` 位于请求的中间");
    Fatal::usage(problem).hint(tr!(
        "put flags before the request; to make it a word, put `--` before the request",
        "请把选项放在请求之前；如果它是请求的一部分，请在请求前加上 `--`"
    ))
}

fn mistyped_subcommand(program: &Command, word: &str, meant: &str) -> Fatal {
    let (program, word) = (program.get_name(), excerpt(word, 40));
    Fatal::usage(tr!("no subcommand is named `{word}`", "没有名为 `{word}` 的子命令")).hint(tr!(
        "did you mean `{program} {meant}`? If it is a request, put `--` before it",
        "是否想写 `{program} {meant}`？如果这是一个请求，请在它前面加上 `--`"
    ))
}
