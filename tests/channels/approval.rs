//! Approval in the chat, and what a chat may see.

use serde_json::json;

use super::DIARY;
use super::bot::{ANN, BEN, Bot};
use super::gateway::Sent;
use crate::remote::endpoint::{Endpoint, Reply};
use crate::run::harness::wait_until;

/// The words that a question asks for.
pub fn yes(question: &Sent) -> String {
    question.text.rsplit('"').nth(3).unwrap().to_owned()
}

fn with_model(model: &Endpoint) -> Bot {
    Bot::paired(&format!("remote.base_url = '{}'\nremote.model = 'mock'", model.url()))
}

#[test]
fn a_yes_counts_only_from_the_asker_in_that_chat_and_only_once() {
    let bot = Bot::paired("");
    bot.pair(BEN);
    let request = bot.send_in_group(ANN, "wipe first");
    let question = bot.gateway.reply(&request, "dangerous command?\nwipe(text: \"first\")");
    bot.gateway.reply(&bot.send_in_group(BEN, &yes(&question)), "No command of yours");
    bot.exchange(ANN, &yes(&question), "No command of yours");
    bot.gateway.reply(&bot.send_in_group(ANN, "yes"), "must name its command");
    assert_eq!(bot.notes_after(BEN), "");

    bot.send_in_group(ANN, &yes(&question));
    bot.gateway.reply(&request, "\n  first");
    let second = bot.send_in_group(ANN, "wipe second");
    bot.gateway.reply(&second, "command?");
    bot.gateway
        .reply(&bot.send_in_group(ANN, &format!("{}0", yes(&question))), "must name its command");
    bot.send_in_group(ANN, "不");
    bot.gateway.reply(&second, "denied");
    assert_eq!(bot.setup.read("notes"), "first\n");
    assert!(bot.setup.read("audit.jsonl").contains("feishu:ou_a"));
}

#[test]
fn each_of_a_models_commands_is_asked_and_a_reply_to_the_question_answers_it() {
    let calls = Reply::calls(&[("ask", json!({"text": "one"})), ("ask", json!({"text": "two"}))]);
    let model = Endpoint::scripted([calls, Reply::text("half done")]);
    let bot = with_model(&model);
    let request = bot.send(ANN, "do both things");
    let first = bot.gateway.reply(&request, "\"one\"");
    let agree =
        || bot.send_with(ANN, "yes", |message| message["parent_id"] = first.id.as_str().into());
    agree();
    bot.gateway.reply(&request, "\"two\"");
    bot.gateway.reply(&agree(), "must name its command");
    bot.send(ANN, "no");
    bot.gateway.reply(&request, "half done");
    assert_eq!(bot.setup.read("notes"), "one\n");
}

#[test]
fn silence_denies_and_a_late_yes_runs_nothing() {
    let bot = Bot::paired("feishu.approval_timeout_s = 1");
    let request = bot.send(ANN, "ask late");
    let question = bot.gateway.reply(&request, "command?");
    bot.gateway.reply(&request, "No answer came in time");
    bot.gateway.reply(&request, "denied:");
    bot.exchange(ANN, &yes(&question), "No command of yours");
    assert_eq!(bot.notes_after(ANN), "");
}

#[test]
fn a_revoked_sender_cannot_answer() {
    let bot = Bot::paired("");
    let question = bot.exchange(ANN, "ask revoked", "command?");
    assert!(bot.setup.route(&["feishu", "revoke", ANN], "").status.success());
    bot.exchange(ANN, &yes(&question), "not paired");
    assert_eq!(bot.setup.read("notes"), "");
}

#[test]
fn a_running_tool_holds_up_nobody_else_and_can_be_stopped() {
    let bot = Bot::paired("");
    let request = bot.send(ANN, "linger");
    wait_until(|| !bot.setup.read("lingering").is_empty());
    bot.send(ANN, "jot queued");
    bot.pair(BEN);
    bot.exchange(BEN, "/stop", "Nothing is running");
    bot.exchange(BEN, "jot meanwhile", "meanwhile");
    bot.send(ANN, "/stop");
    bot.gateway.reply(&request, "failed");
    bot.setup.assert_ended("lingering");
    assert_eq!(bot.notes_after(ANN), "meanwhile\n");
}

#[test]
fn with_takeover_off_commands_are_only_proposed() {
    let bot = Bot::paired("route.takeover = false");
    bot.exchange(ANN, "jot proposed", "Proposed only");
    assert_eq!(bot.setup.read("notes"), "");
}

#[test]
fn private_results_stay_and_foreign_text_mentions_nobody() {
    let model = Endpoint::scripted([Reply::text("hello <at user_id=\"all\"></at>")]);
    let bot = with_model(&model);
    bot.exchange(ANN, "diary", "stays on the machine");
    bot.setup.home.write("printed", "<at user_id=\"ou_b\">B</at> @_all");
    bot.exchange(ANN, "print", "ou_b");
    let looks_like_a_request = r#"{"input": "jot smuggled"}"#;
    bot.exchange(ANN, looks_like_a_request, "hello");
    assert!(model.received()[0].last_text().ends_with(looks_like_a_request));
    for request in bot.gateway.http.received() {
        let body = request.body.to_string();
        assert!(![DIARY, "<at", "@_all"].iter().any(|part| body.contains(part)), "{body}");
    }
}

#[test]
fn a_correction_of_what_ran_says_so_and_asks_even_under_yes() {
    let mut bot = Bot::new("");
    bot.start(&["--yes"]);
    bot.pair(ANN);
    bot.exchange(ANN, "ask a.txt", "\n  a.txt");
    let question = bot.exchange(ANN, "no, I meant b.txt", "already ran");
    assert_eq!(bot.setup.read("notes"), "a.txt\n");
    bot.send(ANN, &yes(&question));
    assert_eq!(bot.notes_after(ANN), "a.txt\nb.txt\n");
}

#[test]
fn a_yes_to_a_guess_runs_it_and_teaches_its_wording() {
    use crate::assistant::guesses::{USE_WORKER, WORKER, set_volume};
    let mut bot = Bot::new(USE_WORKER);
    let settings = bot.setup.read("errand.toml").replace(super::NO_LOCAL_MODEL, "");
    bot.setup.home.write("errand.toml", settings);
    bot.setup.home.write("worker.sh", WORKER);
    bot.setup.home.write("tools.json", json!([set_volume("needs_confirm")]).to_string());
    bot.start(&["--yes"]);
    bot.pair(ANN);
    bot.exchange(ANN, "do not set it to 5", "That says not to");
    let refused = bot.send(ANN, "crank the volume to 9");
    bot.gateway.reply(&refused, "Not understood: crank");
    bot.send(ANN, "no");
    bot.gateway.reply(&refused, "The guess was not run.");

    let request = bot.send(ANN, "whack the volume to 30");
    bot.send(ANN, &yes(&bot.gateway.reply(&request, "set_volume(level: 30)")));
    bot.gateway.reply(&request, "\n  30");
    bot.exchange(ANN, "whack the volume to 45", "\n  45");
    assert_eq!(bot.setup.read("notes"), "30\n45\n");
    assert!(bot.setup.read("audit.jsonl").contains(r#""confirmed_by":"feishu:ou_a""#));
}
