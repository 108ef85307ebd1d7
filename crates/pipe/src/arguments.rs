//! The flags that all three binaries share.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::error::ErrorKind;
use errand_config::{Config, Flags, Settings};
use errand_text::{Language, set_language, tr};

use crate::words::{self, CommandLine};
use crate::{Exit, Fatal, Output, completions, exit, help};

/// Flatten these into a binary's arguments. They also work after a subcommand.
#[derive(Clone, Debug, Default, clap::Args)]
#[command(about = None, long_about = None)]
pub struct CommonArguments {
    #[arg(long, global = true, value_name = "FILE", help = tr!(
        "A catalogue of tools, an MCP file or an OpenAPI document; may repeat [default: the config's, else the built-in tools]",
        "工具目录、MCP 配置文件或 OpenAPI 文档，可重复 [默认：配置中的目录，否则为内置工具]"
    ))]
    pub tools: Vec<PathBuf>,
    #[arg(long, global = true, value_name = "FILE", help = tr!(
        "The config file [default: errand.toml in $ERRAND_HOME or the config folder]",
        "配置文件 [默认：$ERRAND_HOME 或配置文件夹中的 errand.toml]"
    ))]
    pub config: Option<PathBuf>,
    #[arg(long, global = true, help = tr!("Write JSON Lines even on a terminal", "在终端上也输出 JSON Lines"))]
    pub json: bool,
    #[arg(long, global = true, value_name = "NAME", help = tr!("The current scene", "当前场景"))]
    pub scene: Option<String>,
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help = tr!(
        "Write diagnostic logs on stderr",
        "在 stderr 输出诊断日志"
    ))]
    pub verbose: u8,
}

/// The help of a program's one positional argument, which [`parse_arguments`] makes of all the words.
pub fn request_help() -> String {
    tr!(
        "One request, which needs no quotes [default: one a line on stdin]",
        "一个请求，无需加引号 [默认：从 stdin 每行读一个]"
    )
}

/// Parses the command line, with help in the user's language. The words of a request become one argument.
pub fn parse_arguments<T: clap::Parser>() -> T {
    set_language(Language::from_locale());
    let config = Config::load(named_config().as_deref(), &Flags::default());
    if let Ok(language) = config.and_then(|config| config.language()) {
        set_language(language);
    }
    let mut program = T::command();
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    // What is not UTF-8 can only be a file's name, and is left to clap.
    let texts: Option<Vec<String>> =
        arguments.iter().skip(1).map(|argument| argument.to_str().map(str::to_owned)).collect();
    let texts = texts.unwrap_or_default();
    if let Some(shell) = completions::asked_for(&texts) {
        let script = completions::of(&program, shell);
        exit::now(crate::output::write(script.as_bytes()).map(|()| Exit::Success));
    }
    let line = words::read(&program, &texts).unwrap_or_else(|fatal| exit::now(Err(fatal)));
    if let CommandLine::Request(joined) = &line {
        arguments.splice(1.., joined.iter().map(Into::into));
    }
    let matches = program.try_get_matches_from_mut(arguments);
    matches.and_then(|mut matches| T::from_arg_matches_mut(&mut matches)).unwrap_or_else(|error| {
        help::print(&error);
        let is_extra_word =
            matches!(error.kind(), ErrorKind::UnknownArgument | ErrorKind::InvalidSubcommand)
                && texts.last().is_some_and(|last| !last.starts_with('-'));
        if is_extra_word && line == CommandLine::Subcommand {
            exit::hint(&tr!(
                "if this is a request, put `--` before it",
                "如果这是一个请求，请在它前面加上 `--`"
            ));
        }
        std::process::exit(error.exit_code())
    })
}

/// Help needs its language before the arguments are parsed, so `--config` is looked for by hand.
fn named_config() -> Option<PathBuf> {
    let mut arguments = std::env::args_os().take_while(|argument| argument != "--");
    while let Some(argument) = arguments.next() {
        match argument.to_str().and_then(|argument| argument.strip_prefix("--config")) {
            Some("") => return arguments.next().map(Into::into),
            Some(rest) if rest.starts_with('=') => return Some(rest[1..].into()),
            _ => {}
        }
    }
    None
}

/// The sentence that tells a model which language to reply in.
///
/// Many systems have an English locale that nobody chose, so only the setting makes English binding.
pub fn language_rule(settings: &Settings) -> &'static str {
    match (errand_text::language(), &settings.language) {
        (Language::Chinese, _) => {
            "Reply in Chinese (请用中文回答), unless the user asks for another language."
        }
        (Language::English, Some(_)) => {
            "Reply in English, unless the user asks for another language."
        }
        (Language::English, None) => {
            "Reply in English, or in the user's language if they write in another."
        }
    }
}

/// Parses a flag's value from 0 to 1.
pub fn probability(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value| (0.0..=1.0).contains(value));
    value.ok_or_else(|| tr!("expected a number from 0 to 1", "应为 0 到 1 之间的数"))
}

/// Parses a flag's value that must be above zero.
pub fn positive(text: &str) -> Result<f64, String> {
    let value = text.parse().ok().filter(|value: &f64| value.is_finite() && *value > 0.0);
    value.ok_or_else(|| tr!("expected a number above 0", "应为大于 0 的数"))
}

impl CommonArguments {
    /// Starts the logs and resolves the settings, under these flags and the binary's own.
    pub fn configure(&self, flags: Flags) -> Result<Config, Fatal> {
        if self.verbose > 0 {
            start_logs();
        }
        let tools = Some(&self.tools).filter(|tools| !tools.is_empty());
        let flags = flags.with("tools", tools).with("scene", self.scene.as_ref());
        let config = Config::load(self.config.as_deref(), &flags)?;
        set_language(config.language()?);
        Ok(config)
    }

    pub fn output(&self) -> Output {
        Output::new(self.json)
    }
}

/// Only our own crates log: what a dependency logs could hold a header with a key in it.
fn start_logs() {
    use tracing_subscriber::layer::SubscriberExt;
    let ours =
        tracing_subscriber::filter::Targets::new().with_target("errand", tracing::Level::DEBUG);
    let logs = tracing_subscriber::fmt()
        .with_writer(std::io::stderr)
        .with_max_level(tracing::Level::DEBUG)
        .finish();
    tracing::subscriber::set_global_default(logs.with(ours)).ok();
}
