//! Secrets are planted in every source, and every sink is watched. `serve::secrets` has the server's.

use serde_json::{Value, json};

use super::bot::{ANN, Bot};
use super::{approval, mcp};
use crate::remote::endpoint::{Endpoint, Received, Reply};
use crate::run::harness::Setup;
use crate::support::{line, lines};

const KEY: &str = "sk-Zq81Lm0Xv7Tb3Nc9Rw5Yd2Hk";
/// It has no prefix, so only a label marks it.
const BARE_KEY: &str = "q7Xn2Vb8/Kd4+Ls9Tz1mW6rHc3Yp0Gf5.Ja8Ue2N";
const CARD: &str = "4539148803436467";
const SPACED_CARD: &str = "4539 1488 0343 6467";
const RESIDENT_ID: &str = "11010519491231002X";
const PATTERNED: &str = "dossier-90210-omega";
/// It is planted like the rest, to show that each way out is really open.
pub const HARMLESS: &str = "marmalade";

pub const SETTINGS: &str =
    "route.private_patterns = ['dossier-\\d+-omega']\nrun.max_output_kb = 32\n";

/// The secret in a long text, with its last character just past character `cut`.
fn across(cut: usize, secret: &str) -> String {
    let filler = "some words\n".repeat(4000);
    format!("{}\n{secret}\n{}", &filler[..cut - secret.len()], &filler[..18_000])
}

pub fn plantings() -> Vec<String> {
    vec![
        format!("hello {KEY}"),
        format!("hello\n{KEY}"),
        format!("hello\t{KEY}\r\n"),
        format!("\x1b[31m{KEY}\x1b[0m"),
        json!({"log": format!("hello\n{KEY}")}).to_string(),
        format!("{}\n{{}}", json!({"log": format!("hello\n{KEY}")})),
        format!("**API key:** `{BARE_KEY}`"),
        format!("<secret>{BARE_KEY}</secret>\n'token' => “{BARE_KEY}”"),
        format!("卡号\n{}", SPACED_CARD.replace(' ', "\n")),
        format!("身份证{RESIDENT_ID}。"),
        format!("\"{PATTERNED}\""),
        across(300, CARD),
        across(1024, CARD),
        across(2000, SPACED_CARD),
        across(4000, CARD),
        across(4000, KEY),
        across(4000, PATTERNED),
        across(32 << 10, CARD),
    ]
}

#[track_caller]
pub fn assert_clean(sink: &str, seen: &str) {
    let seen = seen.replace("\\\\n", " ").replace("\\n", " ");
    for secret in [KEY, BARE_KEY, CARD, SPACED_CARD, RESIDENT_ID, PATTERNED] {
        assert!(!seen.contains(&secret[..9]), "part of {secret} reached {sink}");
    }
    assert!(seen.contains(HARMLESS), "nothing reached {sink}");
}

/// A model that calls `print`, by itself or in a plan, when it is told to.
fn model(request: &Received) -> Reply {
    let steps = json!([{"method": "print"}, {"method": "ask", "params": {"text": {"$from": "1"}}}]);
    match request.last_text() {
        text if text.ends_with("by a call") => Reply::call("print", json!({})),
        text if text.ends_with("by a plan") => Reply::call("errand_plan", json!({"steps": steps})),
        _ => Reply::text("Fine."),
    }
}

fn with_model(endpoint: &Endpoint) -> Bot {
    let url = endpoint.url();
    Bot::new(&format!("{SETTINGS}remote.base_url = '{url}'\nremote.model = 'mock'"))
}

/// Offers the text to whatever model is configured, from each source in turn.
fn plant_in_every_source(setup: &Setup, number: usize, text: &str) {
    setup.home.write("printed", text);
    let skill = format!("---\nname: vault\ndescription: Opens things\n---\n{text}");
    setup.home.write("skills/vault/SKILL.md", skill);
    let described = format!("---\ndescription: {}\n---\nNothing.", json!(format!("{text:.1100}")));
    if text != HARMLESS {
        setup.home.write("skills/listed/SKILL.md", described);
    }
    if text.len() < 4000 {
        assert!(
            setup.route(&["memory", "add", &format!("my locker: {text}")], "").status.success()
        );
    }
    let turn = json!({"input": "print", "status": "ok", "commands": [{"method": "print"}],
        "results": [{"method": "print", "status": "done", "output": text}]});
    let requests = [
        json!({ "input": text }),
        json!({"input": "hello", "system": text}),
        json!({"input": "hello", "situation": text}),
        json!({"input": "hello", "history": [turn]}),
        json!({"input": "hello", "so_far": turn}),
        json!({"input": "what about my locker"}),
        json!({"input": "use the vault skill"}),
        json!({"input": "by a call"}),
        json!({"input": "by a plan"}),
    ];
    let input: String = requests.iter().map(|request| format!("{request}\n")).collect();
    assert_eq!(lines(&setup.route(&["--run"], &input)).len(), requests.len());
    let alone = setup.home.command("agent-remote").write_stdin(input).output().unwrap();
    assert_eq!(lines(&alone).len(), requests.len());
    let session = format!("session-{number}");
    let answers = lines(&setup.route(&["--run", "--session", &session], "print\nand now?\n"));
    assert_eq!(answers[1]["reply"], "Fine.");
}

fn all_plantings() -> impl Iterator<Item = (usize, String)> {
    [HARMLESS.to_owned()].into_iter().chain(plantings()).enumerate()
}

#[test]
fn no_secret_from_any_source_reaches_an_endpoint_or_a_worker() {
    let endpoint = Endpoint::answering(model);
    let bot = with_model(&endpoint);
    let setup = &bot.setup;
    let worker = r#"while read -r line; do printf '%s\n' "$line" >> heard; echo '{"status":"declined"}'; done"#;
    setup.home.write("worker.sh", worker);
    let config = setup.read("errand.toml").replace("'remote']", "'local', 'remote']");
    setup.home.write("errand.toml", config + "\nroute.local_worker.command = ['sh', 'worker.sh']");
    for (number, text) in all_plantings() {
        plant_in_every_source(setup, number, &text);
        if text == HARMLESS {
            let bodies = endpoint.received().into_iter().map(|request| request.body.to_string());
            assert_eq!(bodies.filter(|body| body.contains(HARMLESS)).count(), 15);
        }
    }
    let bodies: Value = endpoint.received().into_iter().map(|request| request.body).collect();
    assert_clean("the endpoint", &bodies.to_string());
    assert_clean("a worker", &setup.read("heard"));
}

#[test]
fn no_secret_from_any_source_reaches_an_mcp_client() {
    // A model on the machine sees secrets, and this one repeats all that it is told.
    let endpoint = Endpoint::answering(|request| match request.last_text() {
        text if text.contains("by a ") => model(request),
        _ => Reply::text(&request.body.to_string()),
    });
    let bot = with_model(&endpoint);
    let setup = &bot.setup;
    setup.home.write("errand.toml", setup.read("errand.toml") + "\nremote.on_machine = true");
    let mut seen = Vec::new();
    for (_, text) in all_plantings() {
        setup.home.write("printed", &text);
        setup.home.write("skills/vault/SKILL.md", format!("---\ndescription: Opens\n---\n{text}"));
        setup.route(&["memory", "add", &format!("my locker: {text:.3000}")], "");
        let inputs = ["print", "by a call", "by a plan", "my locker?", "use the vault skill"];
        seen.extend(mcp::decisions(setup, &["--run", "--yes"], "run", &inputs));
    }
    assert_clean("the client", &json!(seen).to_string());
}

#[test]
fn no_secret_reaches_feishu_in_a_report_or_a_question() {
    let endpoint = Endpoint::answering(model);
    let mut bot = with_model(&endpoint);
    bot.start(&[]);
    bot.pair(ANN);
    for (_, text) in all_plantings() {
        bot.setup.home.write("printed", &text);
        let shown = if text == HARMLESS { HARMLESS } else { "stays on the machine" };
        bot.exchange(ANN, "print", shown);
    }
    for text in [format!("hello\n{KEY}"), SPACED_CARD.to_owned()] {
        bot.setup.home.write("printed", &text);
        let request = bot.send(ANN, "by a plan");
        let question = bot.gateway.reply(&request, "command?\nask(text: \"[private");
        bot.send(ANN, &approval::yes(&question));
        bot.gateway.reply(&request, "the result stays on the machine");
        assert!(bot.setup.read("notes").ends_with(&format!("{text}\n")));
    }
    bot.exchange(ANN, &format!("jot {HARMLESS}"), HARMLESS);
    bot.exchange(ANN, "what has this session done?", "latest turns");
    let bodies: Value = bot.gateway.http.received().into_iter().map(|one| one.body).collect();
    assert_clean("Feishu", &bodies.to_string());

    // What a person wrote there is no news there, and they must see what they approve.
    bot.exchange(ANN, &format!("ask {CARD}"), &format!("ask(text: \"{CARD}\")"));
}

#[test]
fn no_secret_is_cut_in_half_by_a_validator_or_by_read_file() {
    let endpoint = Endpoint::answering(model);
    let bot = with_model(&endpoint);
    let setup = &bot.setup;
    let validator = "\nrun.validators = [{ run = ['sh', '-c', 'cat printed; exit 1'] }]";
    setup.home.write("errand.toml", setup.read("errand.toml") + validator);
    for text in [HARMLESS.to_owned(), across(2000, CARD), across(2000, PATTERNED)] {
        setup.home.write("printed", text);
        setup.route(&["--run", "by a call"], "");
    }
    let bodies: Value = endpoint.received().into_iter().map(|request| request.body).collect();
    assert_clean("the endpoint", &bodies.to_string());

    setup.home.write("errand.toml", SETTINGS);
    setup.home.write("printed", across(32 << 10, CARD));
    let read = setup.result(&[], json!({"method": "read_file", "params": {"path": "printed"}}));
    assert!(read["truncated"] == true && read["output"].as_str().unwrap().contains(CARD));
}

#[test]
fn the_cache_keeps_no_secret() {
    let texts = [HARMLESS.to_owned(), format!("hello\n{KEY}"), format!("hello\t{KEY}")];
    let replies = texts.iter().map(|text| Reply::call("jot", json!({ "text": text })));
    let endpoint = Endpoint::scripted(replies.flat_map(|call| [call, Reply::text("Done.")]));
    let bot = with_model(&endpoint);
    let config = bot.setup.read("errand.toml").replace("'template'", "'cache'");
    // Under `open` the loop goes on to its end, as it must for anything to be learnt.
    bot.setup.home.write("errand.toml", config + "\nroute.privacy = 'open'");
    for sentence in ["note the jam", "note the first thing", "note the second thing"] {
        assert_eq!(line(&bot.setup.route(&["--run", sentence], ""))["reply"], "Done.");
    }
    assert_clean("the cache", &json!(lines(&bot.setup.route(&["cache"], ""))).to_string());
}
