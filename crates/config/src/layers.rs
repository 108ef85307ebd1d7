//! Laying the file, the environment and the flags over the defaults.

use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use errand_text::{Language, closest, read_text, tr};
use serde::Serialize;
use toml::{Table, Value};

use crate::{Folders, Settings};

const MAX_FILE_BYTES: u64 = 1 << 20;
/// Each variable, and the key that it sets. None holds a secret itself, because tools inherit the environment.
const ENVIRONMENT: &[(&str, &str)] = &[
    ("ERRAND_LANG", "language"),
    ("ERRAND_LOCAL_MODEL", "local.model"),
    ("ERRAND_KERNELS", "local.kernels"),
    ("ERRAND_BASE_URL", "remote.base_url"),
    ("ERRAND_REMOTE_MODEL", "remote.model"),
    ("ERRAND_RECORD", "remote.record"),
    ("ERRAND_PLAYBACK", "remote.playback"),
    ("ERRAND_FEISHU_APP_ID", "feishu.app_id"),
    ("ERRAND_FEISHU_APP_SECRET_FILE", "feishu.app_secret_file"),
    ("ERRAND_FEISHU_BASE_URL", "feishu.base_url"),
];

/// Where a setting came from, lowest rank first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Default,
    File,
    Environment(&'static str),
    Flag,
}

/// The settings given as flags, by dotted key.
#[derive(Clone, Debug, Default)]
pub struct Flags(BTreeMap<&'static str, Option<Value>>);

impl Flags {
    /// Sets `key` if its flag was given.
    #[must_use]
    pub fn with(mut self, key: &'static str, value: Option<impl Serialize>) -> Self {
        if let Some(Ok(value)) = value.map(Value::try_from) {
            self.0.insert(key, Some(value));
        }
        self
    }

    /// Takes back an earlier flag, so that the environment or the file decides `key` again.
    #[must_use]
    pub fn without(mut self, key: &'static str) -> Self {
        self.0.insert(key, None);
        self
    }
}

/// A fault in the settings. The message names the file or variable, and the key.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(pub String);

/// The settings in force.
#[derive(Clone, Debug)]
pub struct Config {
    pub settings: Settings,
    pub folders: Folders,
    /// The config file, which need not exist unless it was named.
    pub file: PathBuf,
    /// The file's own values, before any were overridden.
    pub in_file: Table,
    overrides: BTreeMap<&'static str, Origin>,
    flags: Flags,
}

impl Config {
    pub fn load(named: Option<&Path>, flags: &Flags) -> Result<Self, ConfigError> {
        let file = Self::locate(named);
        Self::layered(read_table(&file, named.is_some())?, file, flags.clone())
    }

    /// The config file: the named one, or else the usual one.
    pub fn locate(named: Option<&Path>) -> PathBuf {
        named.map_or_else(|| Folders::from_environment().config.join("errand.toml"), Path::to_owned)
    }

    /// The file read again, under the same flags and then `more`.
    pub fn reloaded(&self, more: Flags) -> Result<Self, ConfigError> {
        Self { in_file: read_table(&self.file, false)?, ..self.clone() }.under(more)
    }

    /// The same settings, under `more` flags.
    pub fn under(&self, more: Flags) -> Result<Self, ConfigError> {
        let mut flags = self.flags.clone();
        flags.0.extend(more.0);
        Self::layered(self.in_file.clone(), self.file.clone(), flags)
    }

    pub(crate) fn layered(
        in_file: Table,
        file: PathBuf,
        flags: Flags,
    ) -> Result<Self, ConfigError> {
        let from_environment = ENVIRONMENT.iter().filter_map(|&(name, key)| {
            let value = std::env::var(name).ok().filter(|value| !value.is_empty())?;
            Some((key, Value::String(value), Origin::Environment(name)))
        });
        let from_flags =
            flags.0.iter().filter_map(|(key, value)| Some((*key, value.clone()?, Origin::Flag)));
        let (mut merged, mut overrides) = (in_file.clone(), BTreeMap::new());
        for (key, value, origin) in from_environment.chain(from_flags) {
            set(&mut merged, key, value);
            overrides.insert(key, origin);
        }

        let folders = Folders::from_environment();
        let mut config =
            Self { settings: Settings::default(), folders, file, in_file, overrides, flags };
        config.settings = serde_path_to_error::deserialize(merged).map_err(|error| {
            config.fault(&error.path().to_string(), &explain(error.inner().message()))
        })?;
        let tools = config.settings.tools.iter().map(|path| config.resolve("tools", path));
        config.settings.tools = tools.collect();
        Ok(config)
    }

    /// Where the setting with this dotted key came from.
    pub fn origin(&self, key: &str) -> Origin {
        let mut steps = key.split('.');
        let top = steps.next().and_then(|first| self.in_file.get(first));
        let in_file = top.and_then(|top| steps.try_fold(top, |value, step| value.get(step)));
        let otherwise = if in_file.is_some() { Origin::File } else { Origin::Default };
        self.overrides.get(key).copied().unwrap_or(otherwise)
    }

    /// The path that `key` names. One from the config file is relative to that file.
    pub(crate) fn resolve(&self, key: &str, path: &Path) -> PathBuf {
        let folder = self.file.parent().filter(|_| self.origin(key) == Origin::File);
        folder.unwrap_or(Path::new("")).join(path)
    }

    /// The language of messages: the setting's, or else the locale's.
    pub fn language(&self) -> Result<Language, ConfigError> {
        let Some(tag) = &self.settings.language else { return Ok(Language::from_locale()) };
        Language::from_tag(tag)
            .ok_or_else(|| self.fault("language", &tr!("use `en` or `zh`", "请使用 `en` 或 `zh`")))
    }

    /// An error about one setting, which says where it was set.
    pub fn fault(&self, key: &str, problem: &str) -> ConfigError {
        let place = match self.origin(key) {
            Origin::Environment(name) => name.to_owned(),
            Origin::Flag => tr!("the command line", "命令行"),
            Origin::File | Origin::Default => self.file.display().to_string(),
        };
        ConfigError(format!("{place}: `{key}`: {problem}"))
    }
}

fn read_table(file: &Path, must_exist: bool) -> Result<Table, ConfigError> {
    parse_table(file, &read_file(file, must_exist)?)
}

pub(crate) fn read_file(file: &Path, must_exist: bool) -> Result<String, ConfigError> {
    match read_text(file, MAX_FILE_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound && !must_exist => Ok(String::new()),
        read => read.map_err(|error| {
            let name = file.display();
            ConfigError(tr!(
                "cannot read the config {name}: {error}",
                "无法读取配置 {name}：{error}"
            ))
        }),
    }
}

pub(crate) fn parse_table(file: &Path, text: &str) -> Result<Table, ConfigError> {
    let name = file.display();
    // The parser's own message quotes the line, which could hold a secret.
    text.parse().map_err(|error: toml::de::Error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        let problem = error.message();
        ConfigError(tr!(
            "{name}, line {line}: not valid TOML: {problem}",
            "{name} 第 {line} 行：不是有效的 TOML：{problem}"
        ))
    })
}

fn set(table: &mut Table, key: &str, value: Value) {
    let Some((section, rest)) = key.split_once('.') else {
        table.insert(key.to_owned(), value);
        return;
    };
    if let Value::Table(section) = table.entry(section).or_insert_with(|| Table::new().into()) {
        set(section, rest, value);
    }
}

/// Turns serde's list of known names into a suggestion, where one is close.
fn explain(message: &str) -> String {
    // A value of the wrong type is quoted in the message, and could be a secret put under the wrong key.
    if message.starts_with("invalid type")
        && let Some((_, expected)) = message.rsplit_once(", expected ")
    {
        return tr!("expected {expected}", "应为 {expected}");
    }
    let mut quoted = message.split('`').skip(1).step_by(2);
    let given = quoted.next().filter(|_| message.starts_with("unknown"));
    match given.and_then(|given| closest(given, quoted)) {
        Some(meant) if message.starts_with("unknown field") => {
            tr!("unknown key; did you mean `{meant}`?", "未知的键；是否想写 `{meant}`？")
        }
        Some(meant) => {
            tr!("unknown value; did you mean `{meant}`?", "未知的值；是否想写 `{meant}`？")
        }
        None => message.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(text: &str, flags: &Flags) -> Result<Config, ConfigError> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, text).unwrap();
        Config::load(Some(file.path()), flags)
    }

    #[test]
    fn a_flag_outranks_the_file_which_outranks_the_default() {
        let config =
            load("scene = 'a'\nlocal.max_tokens = 9", &Flags::default().with("scene", Some("b")))
                .unwrap();
        assert_eq!(
            (config.settings.scene.as_deref(), config.settings.local.max_tokens),
            (Some("b"), 9)
        );
        let origins = ["scene", "local.max_tokens", "local.threads"].map(|key| config.origin(key));
        assert_eq!(origins, [Origin::Flag, Origin::File, Origin::Default]);
    }

    #[test]
    fn an_unknown_key_gets_a_suggestion() {
        let message = load("[local]\nmodle = 'x'", &Flags::default()).unwrap_err().to_string();
        assert!(
            message.ends_with("`local.modle`: unknown key; did you mean `model`?"),
            "{message}"
        );
    }
}
