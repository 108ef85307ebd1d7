//! The settings of one run, checked before any request is read.

use std::time::Duration;

use errand_config::Config;
use errand_config::remote::{Api, Endpoint, Price, Remote, presets};
use errand_pipe::Fatal;
use errand_text::tr;

const MAX_CORRECTIONS: u8 = 3;
/// Longer than any run, and short enough to add to a clock.
const LONGEST_S: f64 = 1e9;

pub struct Settings {
    pub remote: Remote,
    pub endpoint: Endpoint,
    /// The protocol that the model is usually asked in.
    pub api: Api,
    pub price: Option<Price>,
}

pub fn seconds(seconds: f64) -> Duration {
    Duration::from_secs_f64(seconds.min(LONGEST_S))
}

impl Settings {
    pub fn resolve(config: &Config) -> Result<Self, Fatal> {
        let remote = config.settings.remote.clone();
        let endpoint = config.remote_endpoint()?.ok_or_else(|| {
            Fatal::usage(tr!("no remote endpoint is configured", "尚未配置远程端点")).hint(tr!(
                "give --provider ({}), or set ERRAND_BASE_URL and ERRAND_REMOTE_MODEL",
                "请指定 --provider（{}），或设置 ERRAND_BASE_URL 和 ERRAND_REMOTE_MODEL",
                presets().keys().cloned().collect::<Vec<_>>().join(", ")
            ))
        })?;
        let fault = |key: &str, problem: String| {
            Err(config.fault(&format!("remote.{key}"), &problem).into())
        };
        let amounts = [
            ("connect_timeout_s", Some(remote.connect_timeout_s)),
            ("idle_timeout_s", Some(remote.idle_timeout_s)),
            ("timeout_s", Some(remote.timeout_s)),
            ("rate_limit", remote.rate_limit),
            ("max_cost", remote.max_cost),
        ];
        let is_bad = |amount: f64| amount.is_nan() || amount <= 0.0;
        if let Some((key, _)) = amounts.into_iter().find(|(_, amount)| amount.is_some_and(is_bad)) {
            return fault(key, tr!("expected a number above 0", "应为大于 0 的数"));
        }
        if remote.corrections > MAX_CORRECTIONS {
            let problem = tr!("the most is {MAX_CORRECTIONS}", "最多为 {MAX_CORRECTIONS}");
            return fault("corrections", problem);
        }
        let model = endpoint.model.as_deref().unwrap_or_default();
        let price = remote.prices.get(model).copied();
        let rates = |of: Price| [Some(of.input), Some(of.output), of.cached_input, of.cache_write];
        if price.into_iter().flat_map(rates).flatten().any(|rate| !rate.is_finite() || rate < 0.0) {
            return fault("prices", tr!("expected prices of 0 or more", "价格应不小于 0"));
        }
        if remote.max_cost.is_some() && price.is_none() {
            let problem = tr!(
                "a spending cap needs the model's prices for a million tokens; add to the config: \
                 remote.prices.\"{model}\" = {{ input = 0.5, output = 2.0 }}",
                "花费上限需要该模型每百万 token 的价格；请在配置中添加：\
                 remote.prices.\"{model}\" = {{ input = 0.5, output = 2.0 }}"
            );
            return fault("max_cost", problem);
        }
        Ok(Self { api: endpoint.provider.api_for(model), remote, endpoint, price })
    }

    /// The configured model's name, or an empty one.
    pub fn model(&self) -> &str {
        self.endpoint.model.as_deref().unwrap_or_default()
    }

    /// Who may be given back the opaque data of an exchange: the preset, or else any endpoint of the same API.
    pub fn maker(&self) -> &str {
        self.endpoint.provider.preset.as_deref().unwrap_or(self.api.as_str())
    }
}
