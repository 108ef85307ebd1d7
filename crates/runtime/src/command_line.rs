//! A command as a line for a shell: what `--print` gives.

use errand_command::variables::{self, Variables};
use errand_command::{Argument, Call, Catalogue, Command, Outcome, Tool};
use errand_text::tr;
use serde_json::Value;

use crate::ending::{Code, Stop, outcome};
use crate::program::Invocation;
use crate::template::{self, Filler};
use crate::{Cancellation, Runner, home};

impl Runner {
    /// The line that does what the call would, if it passes the validators. Otherwise, the result that says why not.
    pub fn command_line(
        &self,
        call: &Call,
        catalogue: &Catalogue,
        scene: Option<&str>,
    ) -> Result<String, Box<Outcome>> {
        let line = || {
            let tool = catalogue.get(&call.method).filter(|tool| !tool.run.is_empty());
            let tool = tool.ok_or_else(|| no_program(&call.method))?;
            let never = Cancellation::default();
            let checked = self.validators.check(tool, call.params.clone(), scene, &never)?;
            let invocation = checked.invocation().ok_or_else(|| no_program(&call.method))?;
            line(checked.command(), invocation)
        };
        line().map_err(|stop| Box::new(outcome(&call.method, Err(stop))))
    }
}

fn no_program(method: &str) -> Stop {
    let message = tr!(
        "`{method}` is not a program, so it has no command line; use --run",
        "`{method}` 不是程序，因此没有命令行；请使用 --run"
    );
    Stop::new(Code::NothingToRun, message)
}

fn line(command: &Command, invocation: &Invocation) -> Result<String, Stop> {
    let tool = command.tool();
    let params = home::expanded_params(command);
    let mut words = Vec::new();
    // A param that no template takes can reach the program only on its stdin.
    if params.keys().any(|name| !is_filled_in(tool, name)) {
        let input = shell_word(&Value::Object(params.clone()).to_string());
        words.push(format!("printf '%s\\n' {input} |"));
    }
    let filler = Filler { tool, params: &params };
    let variables = Variables::of(tool.source.file());
    let mut assignments = Vec::new();
    for (name, template) in &tool.env {
        let value = env_value(template, &filler, &variables)?;
        assignments.extend(value.map(|value| format!("{}={value}", shell_word(name))));
    }
    if !assignments.is_empty() {
        words.push(format!("env {}", assignments.join(" ")));
    }
    // Unlike `(cd … && …)`, this is the same in fish.
    if let Some(cwd) = &invocation.cwd {
        let cwd = shell_word(&cwd.to_string_lossy());
        words.push(format!("sh -c 'cd \"$0\" && exec \"$@\"' {cwd}"));
    }
    words.push(shell_word(&invocation.program().to_string_lossy()));
    words.extend(invocation.argv[1..].iter().map(|argument| shell_word(argument)));
    Ok(words.join(" "))
}

fn is_filled_in(tool: &Tool, param: &str) -> bool {
    let arguments = tool.run.iter().flat_map(Argument::templates);
    let mut templates = arguments.chain(&tool.cwd).chain(tool.env.values());
    templates.any(|template| template::names(tool, template).any(|name| name == param))
}

/// The value of one of the tool's `env`, unless a param of it is absent. A `${VAR}` may be a key, so it is left
/// for the shell to fill in.
fn env_value(
    template: &str,
    filler: &Filler,
    variables: &Variables,
) -> Result<Option<String>, Stop> {
    let marked = variables::expand(template, |name| {
        if filler.tool.property(name).is_some() {
            return Some(format!("${{{name}}}"));
        }
        let value = variables.get(name)?;
        Some(match variables::in_environment(name).filter(|_| !value.is_empty()) {
            Some(variable) => format!("\0{variable}\0"),
            None => value.replace('{', "{{").replace('}', "}}"),
        })
    });
    let marked = marked.map_err(Stop::bad_tool)?;
    if !filler.can_fill(&marked) {
        return Ok(None);
    }
    let piece = |(index, piece): (usize, &str)| match index % 2 {
        0 if piece.is_empty() => Ok(String::new()),
        0 => filler.fill(piece).map(|text| quoted(&text)),
        _ => Ok(format!("\"${piece}\"")),
    };
    marked.split('\0').enumerate().map(piece).collect::<Result<_, _>>().map(Some)
}

/// The text as one word that sh, bash, zsh and fish all read back as it is.
pub fn shell_word(text: &str) -> String {
    let is_plain = |text: &str| {
        !text.is_empty()
            && text.chars().all(|one| one.is_alphanumeric() || "_-./:,+@".contains(one))
    };
    let is_option =
        |(name, value): (&str, &str)| name.starts_with('-') && is_plain(name) && is_plain(value);
    if is_plain(text) || text.split_once('=').is_some_and(is_option) {
        text.to_owned()
    } else {
        quoted(text)
    }
}

/// fish reads a backslash even between single quotes, so it goes outside them, as a quote does.
fn quoted(text: &str) -> String {
    let mut word = String::from("'");
    for character in text.chars() {
        match character {
            '\'' | '\\' => word.extend(['\'', '\\', character, '\'']),
            _ => word.push(character),
        }
    }
    word + "'"
}
