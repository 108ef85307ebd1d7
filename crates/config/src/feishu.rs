//! The `[feishu]` section: the bot in Feishu or Lark.

use std::net::IpAddr;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

use errand_text::{read_text, tr};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Config, ConfigError};

const MASK: &str = "********";

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Feishu {
    /// The app's ID, which starts with `cli_`.
    pub app_id: Option<String>,
    /// The app's secret.
    pub app_secret: Option<Secret>,
    /// A file that holds the secret, relative to the config file. It outranks `app_secret`.
    pub app_secret_file: Option<PathBuf>,
    /// The service. For Lark, `https://open.larksuite.com`.
    pub base_url: String,
    /// Seconds after which a question with no answer is denied.
    pub approval_timeout_s: NonZeroU16,
    /// Seconds for which a pairing code is good.
    pub pairing_timeout_s: NonZeroU16,
}

impl Default for Feishu {
    fn default() -> Self {
        Self {
            app_id: None,
            app_secret: None,
            app_secret_file: None,
            base_url: "https://open.feishu.cn".to_owned(),
            approval_timeout_s: const { NonZeroU16::new(120).unwrap() },
            pairing_timeout_s: const { NonZeroU16::new(300).unwrap() },
        }
    }
}

/// Text that is masked wherever it is shown.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Secret(String);

impl Secret {
    pub fn expose(&self) -> &str {
        &self.0
    }

    /// The text with the secret masked. A very short one is a stand-in, and masking it would garble ordinary words.
    pub fn mask(&self, text: &str) -> String {
        if self.0.len() < 6 { text.to_owned() } else { text.replace(&self.0, MASK) }
    }
}

impl std::fmt::Debug for Secret {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str(MASK)
    }
}

impl Serialize for Secret {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(MASK)
    }
}

/// All that is needed to sign in.
#[derive(Clone, Debug)]
pub struct App {
    pub id: String,
    pub secret: Secret,
    pub base_url: Url,
}

/// Whether the address is this machine's own, the only kind that may go without TLS.
pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
}

impl App {
    pub fn of(config: &Config) -> Result<Self, ConfigError> {
        let settings = &config.settings.feishu;
        let missing = |key| {
            let cure = tr!(
                "not set; copy it from the app's Credentials page, and run `agent-route config set {key} VALUE`",
                "未设置；请从应用的“凭证与基础信息”页面复制，然后运行 `agent-route config set {key} 值`"
            );
            config.fault(key, &cure)
        };
        let filled = |text: &str| Some(text.trim().to_owned()).filter(|text| !text.is_empty());
        let id =
            settings.app_id.as_deref().and_then(filled).ok_or_else(|| missing("feishu.app_id"))?;
        let secret = match &settings.app_secret_file {
            Some(file) => Some(read_secret(config, file)?),
            None => settings.app_secret.as_ref().and_then(|secret| filled(secret.expose())),
        };
        let secret = Secret(secret.ok_or_else(|| missing("feishu.app_secret"))?);
        let is_safe =
            |url: &Url| url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url));
        let base_url = Url::parse(&settings.base_url).ok().filter(is_safe).ok_or_else(|| {
            let problem = tr!(
                "expected https://open.feishu.cn, https://open.larksuite.com or another https address",
                "应为 https://open.feishu.cn、https://open.larksuite.com 或其他 https 地址"
            );
            config.fault("feishu.base_url", &problem)
        })?;
        Ok(Self { id, secret, base_url })
    }
}

/// The errors do not quote the path, which by a slip may be the secret itself.
fn read_secret(config: &Config, file: &Path) -> Result<String, ConfigError> {
    const KEY: &str = "feishu.app_secret_file";
    let fault = |problem: String| config.fault(KEY, &problem);
    let text = read_text(&config.resolve(KEY, file), 4096)
        .map_err(|error| fault(tr!("cannot read the file: {error}", "无法读取该文件：{error}")))?;
    match text.split_whitespace().collect::<Vec<_>>()[..] {
        [secret] => Ok(secret.to_owned()),
        _ => Err(fault(tr!("the file must hold the secret alone", "该文件应只包含密钥本身"))),
    }
}
