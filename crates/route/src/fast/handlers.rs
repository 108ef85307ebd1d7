//! What each intent answers.

use errand_command::Decision;
use errand_config::route::Mode;
use errand_text::{excerpt, fold};
use serde_json::json;

use super::{Asked, say};
use crate::control::{SET_TAKEOVER, SWITCH_BACKEND, SWITCH_MODEL};
use crate::launch::Side;
use crate::names::{Named, find, local_models, remote_models};

impl Asked<'_> {
    fn mode(&self) -> Mode {
        self.setup.config.settings.route.mode
    }

    fn fast_model(&self) -> &str {
        let settings = &self.setup.config.settings;
        settings.route.fast_model.as_ref().unwrap_or(&settings.local.model)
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
    fn says(&self, words: &[&str]) -> bool {
        let rest = self.letters.replacen(&fold(self.name).replace(' ', ""), "", 1);
        Asked { letters: &rest, ..*self }.mentions(words)
    }

    fn which_of(&self, candidates: &[&str]) -> Option<Decision> {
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
    match fold(name).as_str() {
        "auto" | "automatic" | "自动" => Some(Mode::Auto),
        "local" | "本地" => Some(Mode::Local),
        "remote" | "cloud" | "远程" | "远端" | "云端" => Some(Mode::Remote),
        _ => None,
    }
}

pub(super) fn backend(asked: &Asked) -> Option<Decision> {
    let settings = &asked.setup.config.settings;
    let mode = asked.mode().as_str();
    let provider = match (&settings.remote.provider, asked.setup.endpoint_name()) {
        (Some(provider), Some(address)) => format!("{provider} ({address})"),
        (None, Some(address)) => address,
        _ if settings.route.remote_worker.is_some() => {
            say!(asked, "a worker of your own", "自定义工作进程")
        }
        _ => say!(asked, "none configured", "未配置"),
    };
    asked.reply(&say!(
        asked,
        "Mode: {mode}. Remote provider: {provider}.",
        "模式：{mode}。远程服务商：{provider}。"
    ))
}

pub(super) fn switch_to_known_backend(asked: &Asked) -> Option<Decision> {
    // "Use the remote" is about a television, and "切到自动模式" about a camera or an air conditioner.
    let is_ours = asked.says(&["back", "model", "后端", "模型"])
        || (asked.says(&["mode", "模式"]) && !asked.mentions(&["automatic", "自动"]));
    if let Some(mode) = mode_named(asked.name).filter(|_| is_ours) {
        return asked.command(SWITCH_BACKEND, json!({ "mode": mode }));
    }
    match find(asked.name, &asked.setup.config.settings.remote.provider_names()) {
        Named::One(provider) => asked.command(SWITCH_BACKEND, json!({ "provider": provider })),
        Named::Candidates(_) => None,
    }
}

pub(super) fn switch_backend(asked: &Asked) -> Option<Decision> {
    switch_to_known_backend(asked).or_else(|| {
        if !asked.says(&["back", "后端", "model", "llm", "模型"]) {
            return None;
        }
        let modes = [Mode::Auto, Mode::Local, Mode::Remote].map(|mode| mode.as_str().to_owned());
        match find(
            asked.name,
            &[&modes[..], &asked.setup.config.settings.remote.provider_names()].concat(),
        ) {
            Named::One(_) => None,
            Named::Candidates(candidates) => asked.which_of(&candidates),
        }
    })
}

pub(super) fn set_takeover(asked: &Asked, on: bool) -> Option<Decision> {
    // "接管开启了吗" and "takeover on?" have the words of an order, and are questions.
    let mut ending = asked.original.trim_end_matches(['?', '？', '。', '.', ' ']).chars().rev();
    let ends_in_particle = matches!(ending.next(), Some('吗' | '么' | '嘛' | '了'));
    let has_question_mark = asked.original.trim_end().ends_with(['?', '？']);
    let is_request = asked.mentions(&[
        "把", "将", "帮", "请你", "能", "可以", "好吗", "you", "please", "turn", "able",
    ]);
    if (ends_in_particle || has_question_mark) && !is_request {
        return takeover(asked);
    }
    asked.command(SET_TAKEOVER, json!({ "on": on }))
}

pub(super) fn takeover(asked: &Asked) -> Option<Decision> {
    asked.reply(&if asked.setup.config.settings.route.takeover {
        say!(
            asked,
            "Takeover is on: chat and Feishu run commands, with the usual approval.",
            "全局接管已开启：聊天和飞书会运行命令，仍按常规审批。"
        )
    } else {
        say!(
            asked,
            "Takeover is off: chat and Feishu only propose commands.",
            "全局接管已关闭：聊天和飞书只提议命令，不运行。"
        )
    })
}

pub(super) fn execution_mode(asked: &Asked) -> Option<Decision> {
    let front_end = &asked.caller.front_end;
    let mode = asked.mode().as_str();
    let running = if asked.caller.runs_commands {
        say!(asked, "runs commands, with the usual approval", "会运行命令，按常规审批")
    } else {
        say!(asked, "decides commands and does not run them", "只决定命令，不运行")
    };
    asked.reply(&say!(
        asked,
        "CLI, through {front_end}, which {running}. The routing mode is {mode}.",
        "当前走 CLI，前端是 {front_end}，{running}。路由模式为 {mode}。"
    ))
}

pub(super) fn health(asked: &Asked) -> Option<Decision> {
    let mut names = vec![Side::Local.binary().to_owned()];
    names.extend(asked.setup.remote.as_ref().map(|_| Side::Remote.binary().to_owned()));
    names.extend(asked.setup.endpoint_name());
    let state = |name: &String| {
        let Some(seen) = asked.router.stored(asked.router.scratch.last_seen(name)).flatten() else {
            return say!(asked, "{name} has not been seen yet.", "{name} 尚未使用过，状态未知。");
        };
        let ago = asked.ago(seen.unix_seconds);
        match seen.fault {
            None => say!(
                asked,
                "{name} was up when last seen, {ago}.",
                "{name} 上次使用时（{ago}）在线。"
            ),
            Some(code) => {
                say!(
                    asked,
                    "{name} was down ({code}) when last seen, {ago}.",
                    "{name} 上次使用时（{ago}）离线：{code}。"
                )
            }
        }
    };
    let mut lines: Vec<String> = names.iter().map(state).collect();
    if asked.setup.remote.is_none() {
        lines.push(say!(asked, "No remote endpoint is configured.", "尚未配置远程端点。"));
    }
    asked.reply(&lines.join("\n"))
}

pub(super) fn models(asked: &Asked) -> Option<Decision> {
    let config = &asked.setup.config;
    let local = local_models(config).join(", ");
    let remote = remote_models(config).join(", ");
    asked.reply(&say!(
        asked,
        "Local models: {local}.\nRemote models, each through its own provider: {remote}.",
        "本地模型：{local}。\n远程模型（各需对应的服务商）：{remote}。"
    ))
}

pub(super) fn fast_model(asked: &Asked) -> Option<Decision> {
    let model = asked.fast_model();
    let local = &asked.setup.config.settings.local.model;
    asked.reply(&if model == local {
        say!(asked, "The fast (local) model is {model}.", "快模型（本地）是 {model}。")
    } else {
        say!(
            asked,
            "The fast model is {model}, at the remote endpoint. What cannot go there gets the local {local}.",
            "快模型是远程端点上的 {model}。无法发往那里的请求由本地的 {local} 处理。"
        )
    })
}

pub(super) fn strong_model(asked: &Asked) -> Option<Decision> {
    asked.reply(&match asked.setup.strong_model() {
        Some(model) if asked.setup.remote.is_some() => {
            say!(asked, "The strong (remote) model is {model}.", "强模型（远程）是 {model}。")
        }
        Some(model) => say!(
            asked,
            "The strong (remote) model is {model}, but no endpoint is configured for it.",
            "强模型（远程）是 {model}，但尚未为它配置端点。"
        ),
        None => say!(asked, "No strong (remote) model is configured.", "尚未配置强模型（远程）。"),
    })
}

pub(super) fn current_model(asked: &Asked) -> Option<Decision> {
    let mode = asked.mode();
    let fast = asked.fast_model();
    asked.reply(&match asked.setup.current_model() {
        Some(model) if mode == Mode::Auto && model != asked.setup.config.settings.local.model => {
            say!(
                asked,
                "The current model is {model}, for whatever the fast model, {fast}, is unsure of.",
                "当前模型是 {model}，负责快模型 {fast} 没有把握的请求。"
            )
        }
        Some(model) => say!(asked, "The current model is {model}.", "当前模型是 {model}。"),
        None => say!(asked, "No remote model is configured.", "尚未配置远程模型。"),
    })
}

pub(super) fn switch_to_known_model(asked: &Asked) -> Option<Decision> {
    switch_model(asked).filter(|decision| !decision.calls().is_empty())
}

/// A sentence that names no role means the fast one for a local model, and the strong one for any other.
pub(super) fn switch_model(asked: &Asked) -> Option<Decision> {
    let local = local_models(&asked.setup.config);
    let is_fast = asked.says(&["fast", "local", "small", "quick", "快", "本地", "小"]);
    let is_strong = asked.says(&["strong", "remote", "big", "smart", "cloud", "强", "远", "云"]);
    let mut known = remote_models(&asked.setup.config);
    if !is_strong {
        known.retain(|model| !local.contains(model));
        known.splice(0..0, local.iter().cloned());
    }
    match find(asked.name, &known) {
        Named::One(model) => {
            let is_local = !is_strong && local.iter().any(|known| known == model);
            let role = if is_fast || is_local { "fast" } else { "strong" };
            asked.command(SWITCH_MODEL, json!({"role": role, "model": model}))
        }
        Named::Candidates(_) if mode_named(asked.name).is_some() => switch_to_known_backend(asked),
        Named::Candidates(candidates) => asked.which_of(&candidates),
    }
}
