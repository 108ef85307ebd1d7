//! `agent-route config`.

use errand_config::{Config, ConfigError, Draft, Origin};
use errand_pipe::{Fatal, Output, warn};
use errand_privacy::{holds_secret, names_a_secret};
use errand_route::Router;
use errand_text::{closest, tr};
use serde_json::{Value, json};

use crate::Arguments;

const MASK: &str = "********";

#[derive(Debug, clap::Subcommand)]
pub(crate) enum Action {
    #[command(visible_alias = "list", about = tr!(
        "Show each value and where it came from [default]",
        "显示每个值及其来源 [默认]"
    ))]
    Show,
    #[command(about = tr!("Show one value, or one section", "显示一个值或一个节"))]
    Get { key: String },
    #[command(about = tr!("Set a value in the file, keeping its comments", "在文件中设置一个值，并保留注释"))]
    Set {
        key: String,
        #[arg(allow_negative_numbers = true, help = tr!("Text, or any TOML value", "文本，或任意 TOML 值"))]
        value: String,
    },
    #[command(about = tr!("Remove a value from the file", "从文件中删除一个值"))]
    Unset { key: String },
    #[command(about = tr!("Print the file's path", "显示文件路径"))]
    Path,
}

pub(crate) const EXAMPLES: &str = "  agent-route config get route
  agent-route config set route.privacy strict
  agent-route config set tools '[\"camera.toml\"]'";

pub(crate) fn run(arguments: &Arguments, action: Option<&Action>) -> Result<(), Fatal> {
    // Changing the file does not load it first: a broken config is the one that most needs it.
    let file = Config::locate(arguments.common.config.as_deref());
    let output = arguments.common.output();
    match action.unwrap_or(&Action::Show) {
        Action::Show => show(&arguments.configure()?, None, &output),
        Action::Get { key } => show(&arguments.configure()?, Some(key), &output),
        Action::Path => output.text(&file.display().to_string()),
        Action::Set { key, value } => {
            let mut draft = Draft::open(&file)?;
            let before = draft.config();
            let config = set(&mut draft, key, value)?;
            save(draft, before)?;
            if let Origin::Environment(name) = config.origin(key) {
                warn(&tr!(
                    "{name} is set, and outranks the file",
                    "已设置 {name}，其优先级高于配置文件"
                ));
            }
            Ok(())
        }
        Action::Unset { key } => {
            let mut draft = Draft::open(&file)?;
            let before = draft.config();
            if draft.unset(key)? {
                return save(draft, before);
            }
            warn(&tr!("{} does not set `{key}`", "{} 中没有设置 `{key}`", file.display()));
            Ok(())
        }
    }
}

/// A config that was broken before the change had no endpoint for a key to stay with.
fn save(mut draft: Draft, before: Result<Config, ConfigError>) -> Result<(), Fatal> {
    let notice = before.map_or(Ok(None), |before| draft.keep_key_with(&before))?;
    draft.save()?;
    notice.iter().for_each(|notice| errand_pipe::note(notice));
    Ok(())
}

/// Takes the first reading of the text that makes a valid config: as TOML, as text, or as a list with commas.
fn set(draft: &mut Draft, key: &str, text: &str) -> Result<Config, ConfigError> {
    let mut attempt = |value: toml::Value| {
        draft.set(key, &value)?;
        let config = draft.config()?;
        config.language()?;
        Router::check_settings(&config).map(|()| config)
    };
    let as_list = || text.split(',').map(str::trim).collect::<Vec<_>>().into();
    match text.parse::<toml::Value>() {
        Ok(value) => attempt(value).or_else(|error| attempt(text.into()).map_err(|_| error)),
        // A regular expression or an argument may hold a comma of its own.
        Err(_) if key.ends_with("patterns") || key.ends_with("command") => attempt(text.into()),
        Err(_) => attempt(text.into()).or_else(|error| attempt(as_list()).map_err(|_| error)),
    }
}

fn flatten(key: &str, value: Value, rows: &mut Vec<(String, Value)>) {
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            for (name, value) in fields {
                flatten(&if key.is_empty() { name } else { format!("{key}.{name}") }, value, rows);
            }
        }
        value => rows.push((key.to_owned(), masked(key, value))),
    }
}

fn masked(key: &str, value: Value) -> Value {
    match value {
        Value::String(text) => match masked_address(&text).unwrap_or(text) {
            text if names_a_secret(key) || holds_secret(&text) => MASK.into(),
            text => text.into(),
        },
        // The program that fetches a key is shown, and its arguments, which may be the key, are not.
        Value::Array(mut items) if key.ends_with("key_command") => {
            items.iter_mut().skip(1).for_each(|item| *item = MASK.into());
            items.into()
        }
        Value::Array(items) => items.into_iter().map(|item| masked(key, item)).collect(),
        Value::Object(fields) => {
            fields.into_iter().map(|(name, value)| (name.clone(), masked(&name, value))).collect()
        }
        other => other,
    }
}

fn masked_address(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let (rest, query) =
        rest.split_once('?').map_or((rest, String::new()), |(rest, _)| (rest, format!("?{MASK}")));
    let rest =
        rest.rsplit_once('@').map_or(rest.to_owned(), |(_, place)| format!("{MASK}@{place}"));
    Some(format!("{scheme}://{rest}{query}"))
}

fn show(config: &Config, wanted: Option<&str>, output: &Output) -> Result<(), Fatal> {
    let mut values = Vec::new();
    flatten("", json!(config.settings), &mut values);
    let source = |key: &str| match config.origin(key) {
        Origin::Default => ("default", None),
        Origin::File => ("file", Some(config.file.display().to_string())),
        Origin::Environment(name) => ("environment", Some(name.to_owned())),
        Origin::Flag => ("flag", None),
    };
    let mut rows: Vec<_> =
        values.iter().map(|(key, value)| (key.as_str(), value.clone(), source(key))).collect();
    let is_set = |name: &String| std::env::var_os(name).is_some_and(|key| !key.is_empty());
    let keys = config.settings.remote.key_variables().into_iter().filter(is_set);
    rows.extend(keys.map(|name| ("remote.key", MASK.into(), ("environment", Some(name)))));

    if let Some(wanted) = wanted {
        rows.retain(|(key, ..)| {
            key.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        });
        if rows.is_empty() {
            let hint = match closest(wanted, values.iter().map(|(key, _)| key.as_str())) {
                Some(meant) => tr!("did you mean `{meant}`?", "是否想写 `{meant}`？"),
                None => {
                    tr!("`agent-route config` lists the keys", "`agent-route config` 会列出所有键")
                }
            };
            let problem = tr!("no setting is named `{wanted}`", "没有名为 `{wanted}` 的设置");
            return Err(Fatal::usage(problem).hint(hint));
        }
    }
    rows.into_iter().try_for_each(|(key, value, (origin, place))| {
        let line = json!({"key": key, "value": value, "origin": origin, "from": place});
        let value =
            if value.is_null() { tr!("(not set)", "（未设置）") } else { value.to_string() };
        let origin = place.unwrap_or_else(|| {
            if origin == "flag" { tr!("flag", "命令行") } else { tr!("default", "默认") }
        });
        output.show(&line, &format!("{:<60} # {origin}", format!("{key} = {value}")))
    })
}
