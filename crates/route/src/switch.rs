//! Carrying out the controls that change a setting.

use errand_command::Command;
use errand_config::{Config, ConfigError, Draft, Flags, Origin};
use errand_text::tr;
use serde_json::Value;

use crate::names::{local_models, remote_models};
use crate::router::Router;

/// The keys of `[remote]` that speak of one endpoint, and so must not pass to the next.
const ENDPOINT_KEYS: [&str; 6] =
    ["base_url", "model", "on_machine", "key_variable", "key_command", "extra_body"];

/// A change to the file, and the same change for this process, whose flags and variables outrank the file.
struct Switch<'a> {
    config: &'a Config,
    draft: Draft,
    flags: Flags,
    said: Vec<String>,
}

impl Router {
    /// Carries out an approved control, for this router at once and in the config file for later ones.
    pub fn switch(&self, command: &Command) -> Result<String, ConfigError> {
        let config = &self.setup().config;
        let draft = Draft::open(&config.file)?;
        let mut switch = Switch { config, draft, flags: Flags::default(), said: Vec::new() };
        let text = |name: &str| command.params().get(name).and_then(Value::as_str);
        if let Some(provider) = text("provider") {
            switch.provider(provider)?;
        }
        if let Some(mode) = text("mode") {
            switch.set("route.mode", mode.into())?;
        }
        if let Some(model) = text("model") {
            switch.model(text("role") == Some("fast"), model)?;
        }
        if let Some(on) = command.params().get("on").and_then(Value::as_bool) {
            switch.set("route.takeover", on.into())?;
        }
        switch.said.extend(switch.draft.keep_key_with(config)?);
        Self::check_settings(&switch.draft.config()?)?;
        switch.draft.save()?;
        self.reconfigure(config.reloaded(switch.flags)?)?;
        Ok(switch.said.join("\n"))
    }
}

impl Switch<'_> {
    fn set(&mut self, key: &'static str, value: toml::Value) -> Result<(), ConfigError> {
        let file = self.config.file.display();
        self.said.push(tr!("{key} = {value}, saved in {file}", "{key} = {value}，已保存到 {file}"));
        self.draft.set(key, &value)?;
        self.hold(key, Some(value));
        Ok(())
    }

    /// Makes a value hold in this process, and says so if a variable will override it in the next.
    fn hold(&mut self, key: &'static str, value: Option<toml::Value>) {
        if let Origin::Environment(name) = self.config.origin(key) {
            self.said.push(tr!(
                "{name} outranks the config file; unset it for the switch to hold in later runs",
                "{name} 的优先级高于配置文件；请取消该变量，切换才能在以后的运行中生效"
            ));
        }
        self.flags = std::mem::take(&mut self.flags).with(key, value);
    }

    fn model(&mut self, is_fast: bool, model: &str) -> Result<(), ConfigError> {
        let is_local = is_fast && local_models(self.config).iter().any(|known| known == model);
        if is_local {
            self.draft.unset("route.fast_model")?;
            self.flags = std::mem::take(&mut self.flags).without("route.fast_model");
            return self.set("local.model", model.into());
        } else if !remote_models(self.config).iter().any(|known| known == model) {
            return Err(ConfigError(tr!(
                "`{model}` is not a known model for this role; add it to `remote.models` or `route.local_models`",
                "`{model}` 不是此角色的已知模型；请把它加入 `remote.models` 或 `route.local_models`"
            )));
        }
        self.set(if is_fast { "route.fast_model" } else { "remote.model" }, model.into())?;
        if !self.config.settings.remote.is_configured() {
            self.said.push(tr!(
                "It is used once a remote provider is configured.",
                "配置远程服务商后才会使用它。"
            ));
        }
        Ok(())
    }

    fn provider(&mut self, name: &str) -> Result<(), ConfigError> {
        let remote = &self.config.settings.remote;
        let unknown =
            || ConfigError(tr!("no provider is named `{name}`", "没有名为 `{name}` 的服务商"));
        let provider = remote.find_provider(name).ok_or_else(unknown)?;
        let in_file = |key: &str| self.config.in_file.get("remote")?.get(key);
        let old = in_file("provider").and_then(toml::Value::as_str);
        if old == Some(name) {
            return self.set("remote.provider", name.into());
        }
        // The old endpoint's address, key and mark are kept as a provider, to which the user can switch back.
        let old = old.map(str::to_owned).or_else(|| {
            let numbered = (2..).map(|number| format!("custom{number}"));
            let mut names = std::iter::once("custom".to_owned()).chain(numbered);
            remote
                .is_configured()
                .then(|| names.find(|name| remote.find_provider(name).is_none()))?
        });
        for key in ENDPOINT_KEYS {
            // With no endpoint of their own, a model and a key were meant for the first one. A mark never is.
            match &old {
                Some(old) => {
                    self.draft.rename(&["remote", key], &["remote", "providers", old, key])?
                }
                None if key == "on_machine" => drop(self.draft.unset("remote.on_machine")?),
                None => {}
            }
        }
        if old.is_some() {
            self.draft.unset("route.fast_model")?;
        }
        self.set("remote.provider", name.into())?;
        for (key, value) in [
            ("remote.base_url", provider.base_url.clone()),
            ("remote.model", provider.default_model()),
        ] {
            self.flags = std::mem::take(&mut self.flags).without(key);
            if matches!(self.config.origin(key), Origin::Environment(_)) {
                self.hold(key, value.map(Into::into));
            }
        }
        if provider.default_model().is_none() {
            self.said.push(tr!(
                "Name its model with: agent-route config set remote.model NAME",
                "请用以下命令指定其模型：agent-route config set remote.model 名称"
            ));
        }
        Ok(())
    }
}
