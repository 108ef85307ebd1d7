use std::sync::Arc;

use errand_command::Request;
use errand_config::{Config, Flags};
use errand_store::Sqlite;
use serde_json::json;

use crate::{Caller, Options, Router};

/// What the fast path makes of each sentence, which `|` parts: its reply or its commands, or `None` if it passes.
#[track_caller]
fn check(sentences: &str, expected: Option<&[&str]>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(
        &file,
        "route.tiers = ['fast']\nremote.provider = 'openai'\nremote.models = ['a-1', 'A_1', 'gpt-4.1']",
    )
    .unwrap();
    let flags = Flags::default()
        .with("local.model", Some("owner/tiny-1b"))
        .with("remote.model", Some("gpt-4o"));
    let options = Options { store: Some(Arc::new(Sqlite::in_memory())), ..Options::default() };
    let router = Router::new(Config::load(Some(file.path()), &flags).unwrap(), options).unwrap();
    let is_wrong = |sentence: &&str| {
        let decision = router.decide(Request::new(*sentence), &Caller::new("test"));
        let got = decision
            .tier
            .map(|_| decision.reply.clone().unwrap_or(json!(decision.calls()).to_string()));
        match (got, expected) {
            (Some(got), Some(any)) => !any.iter().any(|part| got.contains(part)),
            (got, expected) => got.is_some() != expected.is_some(),
        }
    };
    assert_eq!(sentences.split('|').map(str::trim).filter(is_wrong).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn questions_about_models() {
    check(
        "有哪些模型可以用|现在都有什么模型可用？|请问你支持哪些大模型|可用的模型有哪些|列出所有模型|which models are available?|\
         what models can I use|list the available models|Could you show me all your models, please?",
        Some(&["Local models: owner/tiny-1b", "本地模型：owner/tiny-1b"]),
    );
    check(
        "你现在是什么大模型|你是什么模型呀|当前用的是哪个模型？|现在的模型是啥|你用的什么模型|当前模型|你背后是什么模型|What model are you?|\
         which LLM are you using right now|what's the current model|tell me which model you are|what model is this|\
         which model am I talking to",
        Some(&["Agent·gpt-4o: The current model is gpt-4o", "主Agent·gpt-4o：当前模型是 gpt-4o"]),
    );
    check(
        "快模型是什么|现在的快模型是哪个|本地模型用的是啥|what is the fast model|which local model are you using",
        Some(&["is owner/", "是 owner/"]),
    );
    check(
        "强模型是什么|当前远程模型是哪个|what's the strong model?|which remote model is in use",
        Some(&["model is gpt-4o.", "）是 gpt-4o"]),
    );
}

#[test]
fn switching_models() {
    check(
        "把快模型切到 gpt5.4mini|快模型换成GPT-5.4-Mini吧|switch the fast model to gpt 5.4 mini|use gpt_5_4_mini as the fast model",
        Some(&[r#"{"role":"fast","model":"gpt-5.4-mini"}"#]),
    );
    check(
        "把强模型切换为 gpt4.1|切到 gpt4.1|帮我把模型换成 gpt-4.1|change the remote model to GPT-4.1, please|switch to gpt4.1",
        Some(&[r#"{"role":"strong","model":"gpt-4.1"}"#]),
    );
    check(
        "switch the model to Tiny 1B|use tiny1b",
        Some(&[r#"{"role":"fast","model":"owner/tiny-1b"}"#]),
    );
    check(
        "把强模型切到 nosuch|switch the model to gpt",
        Some(&["可选：gpt-4o, a-1", "Candidates: gpt-4o, gpt-"]),
    );
    check("switch the model to a1", Some(&["Candidates: a-1, A_1."]));
}

#[test]
fn backends() {
    check(
        "当前后端是什么|现在用的是哪个后端|what's the current backend|which provider are you using",
        Some(&["Mode: auto", "模式：auto"]),
    );
    check(
        "切到 Ollama 后端|把后端换成ollama|switch to the Ollama backend|change the provider to ollama|switch to ollama",
        Some(&[r#"{"provider":"ollama"}"#]),
    );
    check("use LM Studio as the backend", Some(&[r#"{"provider":"lmstudio"}"#]));
    check(
        "切到本地模式|切换到本地后端|switch to local mode|switch to the local model",
        Some(&[r#"{"mode":"local"}"#]),
    );
    check(
        "切到 nosuch 后端|切到火星后端|switch the backend to nosuch",
        Some(&["auto, local, remote, anthropic"]),
    );
}

#[test]
fn takeover_mode_and_health() {
    check(
        "帮我开启全局接管|打开接管|把全局接管打开|能开启接管吗|turn on takeover|Enable global takeover.|turn takeover on",
        Some(&[r#"{"on":true}"#]),
    );
    check(
        "关闭全局接管|请把接管关了|turn off takeover|can you disable takeover?",
        Some(&[r#"{"on":false}"#]),
    );
    check(
        "全局接管开了吗|接管开启了吗|全局接管关闭了吗？|现在是否开启了全局接管|接管状态|is takeover on?|takeover off?|what's the takeover status",
        Some(&["Takeover is on", "全局接管已开启"]),
    );
    check(
        "现在默认走 GUI 还是 CLI|当前执行模式是什么|are you using GUI or CLI?|what is the execution mode",
        Some(&["CLI, through test", "CLI，前端是 test"]),
    );
    check(
        "当前主节点在线吗|远程端点还正常吗|is the main node online?|are the workers up|is the remote endpoint up",
        Some(&["agent-local"]),
    );
}

#[test]
fn the_whole_request_must_be_the_intent() {
    check(
        "what model of car should I buy|写一首关于你现在是什么大模型的诗|what is a language model|什么是大模型|不要开启全局接管|\
         don't turn on takeover|switch to the kitchen speaker|切到下一首|use the force|which model is best for coding|\
         switch privacy to open|把隐私切到 open|what model are you and what is 2+2|how do I switch the model to gpt-4o|\
         is the shop online|switch to portrait mode|切到夜景模式|explain the takeover of Twitter|model|\
         switch the model to gpt-4o and delete my files|有哪些模型适合做图像分类|use the remote|切到自动模式|\
         what is the mode|switch my provider to Acme|切到 Ollama 后端了吗|把模型切到 gpt-4o 然后写诗|use the model railway|\
         大模型是什么|后端是什么|what is LLM|what is backend",
        None,
    );
}
