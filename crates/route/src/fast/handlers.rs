//! What each intent answers.

use errand_command::Decision;
use errand_config::route::Mode;
use errand_language::lexicon::fast_path::*;
use errand_language::{fold, is_among};
use errand_text::excerpt;
use serde_json::json;

use super::{Query, say};
use crate::control::{SET_TAKEOVER, SWITCH_BACKEND, SWITCH_MODEL};
use crate::decider::Side;
use crate::names::{Named, find, local_models, remote_models};

impl Query<'_> {
    fn fast_model(&self) -> &str {
        self.settings.route.fast_model.as_ref().unwrap_or(&self.settings.local.model)
    }

    pub(super) fn ago(&self, unix_seconds: i64) -> String {
        match (jiff::Timestamp::now().as_second() - unix_seconds) / 60 {
            ..2 => say!(self, "just now", "刚才"),
            minutes @ ..120 => say!(self, "{minutes} minutes ago", "{minutes} 分钟前"),
            minutes @ ..2880 => say!(self, "{} hours ago", "{} 小时前", minutes / 60),
            minutes => say!(self, "{} days ago", "{} 天前", minutes / 1440),
        }
    }

    /// Whether the sentence has one of these words outside the name.
    fn says(&self, words: &str) -> bool {
        let rest = self.letters.replacen(&fold(self.name).replace(' ', ""), "", 1);
        Query { letters: &rest, ..*self }.mentions(words)
    }

    fn which_of(&self, candidates: &[&str]) -> Decision {
        let name = excerpt(self.name, 60);
        let list = candidates.join(", ");
        self.reply(&say!(
            self,
            "“{name}” is not exactly one name that I know, so nothing changed. Candidates: {list}.",
            "“{name}”无法对应到唯一的已知名称，未作更改。可选：{list}。"
        ))
    }
}

fn mode_named(name: &str) -> Option<Mode> {
    let (mode, _) = MODES.iter().find(|(_, names)| is_among(&fold(name), names))?;
    serde_json::from_value(json!(mode)).ok()
}

pub(super) fn backend(query: &Query) -> String {
    let settings = query.settings;
    let mode = settings.route.mode.as_str();
    let provider = match (&settings.remote.provider, query.setup.endpoint_name()) {
        (Some(provider), Some(address)) => format!("{provider} ({address})"),
        (None, Some(address)) => address,
        _ if settings.route.remote_worker.is_some() => {
            say!(query, "a worker of your own", "自定义工作进程")
        }
        _ => say!(query, "none configured", "未配置"),
    };
    say!(
        query,
        "Mode: {mode}. Remote provider: {provider}.",
        "模式：{mode}。远程服务商：{provider}。"
    )
}

pub(super) fn switch_to_known_backend(query: &Query) -> Option<Decision> {
    // "Use the remote" is about a television, and "切到自动模式" about a camera or an air conditioner.
    let is_ours =
        query.says(BACKEND_WORDS) || (query.says(MODE_WORDS) && !query.mentions(DEVICE_MODES));
    if let Some(mode) = mode_named(query.name).filter(|_| is_ours) {
        return query.command(SWITCH_BACKEND, json!({ "mode": mode }));
    }
    match find(query.name, &query.settings.remote.provider_names()) {
        Named::One(provider) => query.command(SWITCH_BACKEND, json!({ "provider": provider })),
        Named::Candidates(_) => None,
    }
}

pub(super) fn switch_backend(query: &Query) -> Option<Decision> {
    let known = switch_to_known_backend(query);
    if known.is_some() || !query.says(BACKEND_WORDS) {
        return known;
    }
    let modes = [Mode::Auto, Mode::Local, Mode::Remote].map(|mode| mode.as_str().to_owned());
    match find(query.name, &[&modes[..], &query.settings.remote.provider_names()].concat()) {
        Named::One(_) => None,
        Named::Candidates(candidates) => Some(query.which_of(&candidates)),
    }
}

pub(super) fn set_takeover(query: &Query, on: bool) -> Option<Decision> {
    // "接管开启了吗" and "takeover on?" have the words of an order, and are questions.
    let text = fold(&query.routing.request.input);
    let text = text.trim_end_matches(['。', '.', ' ']);
    let ends_as_question = QUESTION_ENDINGS.split('|').any(|ending| text.ends_with(ending));
    if ends_as_question && !query.mentions(ORDER_WORDS) {
        return Some(query.reply(&takeover(query)));
    }
    query.command(SET_TAKEOVER, json!({ "on": on }))
}

pub(super) fn takeover(query: &Query) -> String {
    if query.settings.route.takeover {
        say!(
            query,
            "Takeover is on: chat and Feishu run commands, with the usual approval.",
            "全局接管已开启：聊天和飞书会运行命令，仍按常规审批。"
        )
    } else {
        say!(
            query,
            "Takeover is off: chat and Feishu only propose commands.",
            "全局接管已关闭：聊天和飞书只提议命令，不运行。"
        )
    }
}

pub(super) fn execution_mode(query: &Query) -> String {
    let front_end = &query.caller.front_end;
    let mode = query.settings.route.mode.as_str();
    let running = if query.caller.runs_commands {
        say!(query, "runs commands, with the usual approval", "会运行命令，按常规审批")
    } else {
        say!(query, "decides commands and does not run them", "只决定命令，不运行")
    };
    say!(
        query,
        "CLI, through {front_end}, which {running}. The routing mode is {mode}.",
        "当前走 CLI，前端是 {front_end}，{running}。路由模式为 {mode}。"
    )
}

pub(super) fn health(query: &Query) -> String {
    let mut names = vec![Side::Local.binary().to_owned()];
    names.extend(query.setup.remote.as_ref().map(|_| Side::Remote.binary().to_owned()));
    names.extend(query.setup.endpoint_name());
    let state = |name: &String| {
        let Some(seen) = query.router.stored(query.router.scratch.last_seen(name)).flatten() else {
            return say!(query, "{name} has not been seen yet.", "{name} 尚未使用过，状态未知。");
        };
        let ago = query.ago(seen.unix_seconds);
        match seen.fault {
            None => say!(
                query,
                "{name} was up when last seen, {ago}.",
                "{name} 上次使用时（{ago}）在线。"
            ),
            Some(code) => say!(
                query,
                "{name} was down ({code}) when last seen, {ago}.",
                "{name} 上次使用时（{ago}）离线：{code}。"
            ),
        }
    };
    let mut lines: Vec<String> = names.iter().map(state).collect();
    if query.setup.remote.is_none() {
        lines.push(say!(query, "No remote endpoint is configured.", "尚未配置远程端点。"));
    }
    lines.join("\n")
}

pub(super) fn models(query: &Query) -> String {
    let config = &query.setup.config;
    let local = local_models(config).join(", ");
    let remote = remote_models(config).join(", ");
    say!(
        query,
        "Local models: {local}.\nRemote models, each through its own provider: {remote}.",
        "本地模型：{local}。\n远程模型（各需对应的服务商）：{remote}。"
    )
}

pub(super) fn fast_model(query: &Query) -> String {
    let model = query.fast_model();
    let local = &query.settings.local.model;
    if model == local {
        say!(query, "The fast (local) model is {model}.", "快模型（本地）是 {model}。")
    } else {
        say!(
            query,
            "The fast model is {model}, at the remote endpoint. What cannot go there gets the local {local}.",
            "快模型是远程端点上的 {model}。无法发往那里的请求由本地的 {local} 处理。"
        )
    }
}

pub(super) fn strong_model(query: &Query) -> String {
    match query.setup.strong_model() {
        Some(model) if query.setup.remote.is_some() => {
            say!(query, "The strong (remote) model is {model}.", "强模型（远程）是 {model}。")
        }
        Some(model) => say!(
            query,
            "The strong (remote) model is {model}, but no endpoint is configured for it.",
            "强模型（远程）是 {model}，但尚未为它配置端点。"
        ),
        None => say!(query, "No strong (remote) model is configured.", "尚未配置强模型（远程）。"),
    }
}

pub(super) fn current_model(query: &Query) -> String {
    let (settings, fast) = (query.settings, query.fast_model());
    match query.setup.current_model() {
        Some(model) if settings.route.mode == Mode::Auto && model != settings.local.model => say!(
            query,
            "The current model is {model}, for whatever the fast model, {fast}, is unsure of.",
            "当前模型是 {model}，负责快模型 {fast} 没有把握的请求。"
        ),
        Some(model) => say!(query, "The current model is {model}.", "当前模型是 {model}。"),
        None => say!(query, "No remote model is configured.", "尚未配置远程模型。"),
    }
}

pub(super) fn switch_to_known_model(query: &Query) -> Option<Decision> {
    switch_model(query).filter(|decision| !decision.calls().is_empty())
}

/// A sentence that names no role means the fast one for a local model, and the strong one for any other.
pub(super) fn switch_model(query: &Query) -> Option<Decision> {
    let local = local_models(&query.setup.config);
    let is_fast = query.says(FAST_WORDS);
    let is_strong = query.says(STRONG_WORDS);
    let mut known = remote_models(&query.setup.config);
    if !is_strong {
        known.retain(|model| !local.contains(model));
        known.splice(0..0, local.iter().cloned());
    }
    match find(query.name, &known) {
        Named::One(model) => {
            let is_local = !is_strong && local.iter().any(|known| known == model);
            let role = if is_fast || is_local { "fast" } else { "strong" };
            query.command(SWITCH_MODEL, json!({"role": role, "model": model}))
        }
        Named::Candidates(_) if mode_named(query.name).is_some() => switch_to_known_backend(query),
        Named::Candidates(candidates) => Some(query.which_of(&candidates)),
    }
}
