//! `agent-route teach --write` and `--label`, up to the training.

use serde_json::{Value, json};

use super::{Rig, dim, stderr};
use crate::remote::endpoint::{Endpoint, Reply};

const PRICES: &str = "remote.prices.mock = { input = 10000, output = 0 }";

fn rig(config: &str) -> Rig {
    let endpoint = Endpoint::answering(|request| match request.last_text() {
        text if text.contains(r#""name":"dim""#) => Reply::text(
            r#"```json
            {"input": "set the lamp to 35", "params": {"level": 35}}
            {"input": "Set the lamp to 35.", "params": {"level": 35}}
            {"input": "set the lamp to 20", "params": {"level": 25}}
            {"input": "set the lamp to 900", "params": {"level": 900}}
            {"input": "don't set the lamp to 10", "params": {"level": 10}}
            ```"#,
        ),
        text if text.contains("Write") => Reply::text(r#"{"input": "what is a lumen"}"#),
        "lamp at 40" | "lamp at 41" => dim(40),
        _ => Reply::text("No tool does that."),
    });
    let rig = Rig { endpoint: Some(endpoint), ..Rig::new(config) };
    let tools = super::tools();
    rig.home.write("tools.json", json!([tools[0], tools[1]]).to_string());
    rig
}

fn teach(rig: &Rig, flags: &str) -> std::process::Output {
    let always = ["teach", "--no-training", "--save", "cases.jsonl"];
    rig.run(&always.into_iter().chain(flags.split(' ')).collect::<Vec<_>>())
}

fn saved(rig: &Rig) -> Vec<Value> {
    let text = rig.read("cases.jsonl");
    let cases = text.lines().filter(|line| !line.starts_with('#'));
    let cases = cases.map(|line| serde_json::from_str::<Value>(line).unwrap());
    cases.map(|case| json!([case["input"], case["expect"][0]["params"]["level"][0]])).collect()
}

#[test]
fn written_sentences_are_counted_first_and_checked_and_a_private_tool_stays() {
    let rig = rig("");
    let flags = "--write 5 --languages en,zh";
    let counted = stderr(&teach(&rig, &format!("{flags} --dry-run")));
    assert!(
        counted.contains("to mock: 4. Already answered: 0. Kept on this machine for privacy: 2"),
        "{counted}"
    );
    assert_eq!((rig.sent().len(), rig.read("cases.jsonl").as_str()), (0, ""));

    assert!(teach(&rig, flags).status.success());
    assert_eq!(saved(&rig), [json!(["set the lamp to 35", 35]), json!(["what is a lumen", null])]);
    assert!(rig.read("cases.jsonl").contains("prohibition: "));
    assert_eq!(rig.read("cases.jsonl").matches(r#""model_written":true"#).count(), 2);
    let sent = rig.sent().concat();
    assert!(sent.contains("Simplified Chinese") && !sent.contains("diary"));
    assert!(stderr(&teach(&rig, flags)).contains("to mock: 0. Already answered: 4"));
    assert_eq!(rig.sent().len(), 4);
}

#[test]
fn labelling_stops_at_the_spending_cap_and_carries_on_in_a_file_that_was_edited() {
    let rig = rig(PRICES);
    let sentences = "lamp at 40\r\nlamp at 41\r\ncard 4111 1111 1111 1111\r\nwho won\r\nread the diary\r\nwho lost";
    rig.home.write("mine.txt", format!("\u{feff}{sentences}"));
    let capped = teach(&rig, "--label mine.txt --max-cost 2");
    assert!(
        capped.status.code() == Some(1) && stderr(&capped).contains("spending cap"),
        "{}",
        stderr(&capped)
    );
    assert_eq!(rig.sent().len(), 2);

    let edited = format!("\u{feff}{}", rig.read("cases.jsonl").replace("[40]", "[4]").trim_end());
    rig.home
        .write("cases.jsonl", edited.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    assert!(teach(&rig, "--label mine.txt -j 2").status.success());
    assert_eq!(
        saved(&rig),
        [json!(["lamp at 40", 4]), json!(["who won", null]), json!(["who lost", null])]
    );
    assert!(!rig.read("cases.jsonl").contains("model_written"));
    assert!(rig.sent().len() == 5 && !rig.sent().concat().contains("4111"));
}

#[test]
fn bad_input_is_named_before_anything_is_sent() {
    let rig = rig("");
    rig.home.write("misspelt", r#"{"input": "a", "expect": [{"method": "dimm"}]}"#);
    let table = [
        ("teach misspelt --write 5", "did you mean `dim`?"),
        ("teach --write 5 --save errand.toml", "errand.toml: line 1 is not a case"),
        ("teach --label absent", "absent: No such file"),
        ("teach --set 0123", "no set has the id `0123`"),
    ];
    for (arguments, cause) in table {
        let output = rig.run(&arguments.split(' ').collect::<Vec<_>>());
        assert!(
            output.status.code() == Some(2) && stderr(&output).contains(cause),
            "{}",
            stderr(&output)
        );
    }
    assert!(stderr(&teach(&rig, "--write 5 --privacy strict")).contains("to mock: 0."));
    assert_eq!(rig.sent().len(), 0);
    assert!(stderr(&teach(&Rig::new(""), "--write 5")).contains("need a hosted model"));
}
