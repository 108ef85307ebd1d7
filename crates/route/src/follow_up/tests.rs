use errand_command::{Catalogue, Reason};
use serde_json::{Value, json};

use super::*;

fn toolbox() -> Toolbox {
    let tool = |name: &str, properties: Value, more: Value| {
        let required: Vec<&String> = properties.as_object().unwrap().keys().collect();
        let mut tool =
            json!({"name": name, "parameters": {"properties": properties, "required": required}});
        tool.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        tool
    };
    let text = json!({"type": "string"});
    let tools = json!([
        tool(
            "brew",
            json!({"seconds": {"type": "integer", "maximum": 3600}}),
            json!({"description": "Starts the kettle"})
        ),
        tool("pay", json!({"to": text, "amount": {"type": "number"}}), json!({})),
        tool("sms", json!({"to": text, "message": text}), json!({})),
        tool(
            "tail",
            json!({"path": text, "lines": {"type": "integer"}}),
            json!({"permission": "safe"})
        ),
        tool("lamp_on", json!({"room": text}), json!({"phrases": ["{room} aglow"]})),
        tool(
            "resize",
            json!({"width": {"type": "integer"}, "height": {"type": "integer"}}),
            json!({})
        ),
    ]);
    Toolbox::new(Catalogue::from_value(&tools, "test").unwrap()).unwrap()
}

fn after(history: Value, input: &str) -> Option<Decision> {
    let request = json!({"input": input, "history": history, "now": "2026-03-11T10:00:00+08:00"});
    let request: Request = serde_json::from_value(request).unwrap();
    follow_up(&request, &request.history, &toolbox())
}

fn question(input: &str, method: &str, params: Value, missing: &[&str]) -> Value {
    json!({"input": input, "status": "declined", "reason": "missing_param", "missing": missing,
        "guess": [{"method": method, "params": params}]})
}

fn done(input: &str, method: &str, params: Value) -> Value {
    json!({"input": input, "status": "ok", "commands": [{"method": method, "params": params}],
        "results": [{"status": "done"}]})
}

/// Each sentence gives these params, a cause, or `null` if it is no follow-up.
#[track_caller]
fn check(last: &Value, table: &[(&str, Value)]) {
    let outcome = |found: Decision| match found.calls() {
        [call] => call.params.clone(),
        _ => json!(found.cause()),
    };
    let found = |input| after(json!([last]), input).map_or(Value::Null, outcome);
    let found: Vec<_> = table.iter().map(|(input, _)| (*input, found(input))).collect();
    let wrong: Vec<_> = found.iter().filter(|row| !table.contains(row)).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn a_value_completes_the_command() {
    let four = json!({"seconds": 240});
    check(
        &question("brew some tea", "brew", json!({}), &["seconds"]),
        &[
            ("four minutes", four.clone()),
            ("For four minutes, please.", four.clone()),
            ("四分鐘吧", four.clone()),
            ("no, make it 240", four),
            ("two hours", json!("out_of_range")),
            ("never mind", json!("retracted")),
            ("算了", json!("retracted")),
            ("cancel", json!("retracted")),
            ("dim the lamp to 40", Value::Null),
            ("is four minutes enough", Value::Null),
            ("not four minutes", Value::Null),
        ],
    );
}

#[test]
fn a_new_order_is_no_name_but_may_be_a_message() {
    let to = |name: &str| json!({"amount": 8, "to": name});
    check(
        &question("pay 8", "pay", json!({"amount": 8}), &["to"]),
        &[
            ("to Ines", to("Ines")),
            ("Mark Li.", to("Mark Li")),
            ("给老陈", to("老陈")),
            ("porch aglow", Value::Null),
            ("turn on the porch lamp", Value::Null),
            ("who did I pay last", Value::Null),
            ("I don't know", Value::Null),
            ("thanks", Value::Null),
            ("开灯", Value::Null),
        ],
    );
    let message = |text: &'static str| (text, json!({"to": "Ines", "message": text}));
    check(
        &question("text Ines", "sms", json!({"to": "Ines"}), &["message"]),
        &[
            message("Is the lamp on? Turn it off, please!"),
            message("no, I can't come"),
            message("I found the keys so never mind"),
            ("never mind", json!("retracted")),
        ],
    );
}

#[test]
fn what_is_not_given_is_asked_for_again_and_stays_private() {
    let mut first = question("make a payment", "pay", json!({}), &["to", "amount"]);
    first["private"] = true.into();
    check(&first, &[("12.50 to Ines", json!({"to": "Ines", "amount": 12.5}))]);
    let second = after(json!([first]), "to Ines").unwrap();
    assert_eq!(
        (second.reason, &second.missing[..]),
        (Some(Reason::MissingParam), &["amount".into()][..])
    );
    let third = after(json!([first, second]), "twelve").unwrap();
    assert_eq!(
        (&third.calls()[0].params, third.private),
        (&json!({"to": "Ines", "amount": 12}), true)
    );
    check(
        &question("resize it", "resize", json!({}), &["width", "height"]),
        &[("80", Value::Null)],
    );
}

#[test]
fn a_question_waits_one_turn_and_keeps_its_condition() {
    let asked = question("brew some tea", "brew", json!({}), &["seconds"]);
    assert!(after(json!([asked, {"input": "hi", "status": "reply"}]), "four minutes").is_none());
    let asked = question("brew some tea when Ines arrives", "brew", json!({}), &["seconds"]);
    check(&asked, &[("four minutes", json!("condition"))]);
}

#[test]
fn a_correction_replaces_the_one_value_that_it_can() {
    check(
        &done("last 5 lines of var/a.log", "tail", json!({"path": "var/a.log", "lines": 5})),
        &[
            ("no, I meant var/b.log", json!({"path": "var/b.log", "lines": 5})),
            ("sorry, I mean fifteen", json!({"path": "var/a.log", "lines": 15})),
            ("no, 15 lines", json!({"path": "var/a.log", "lines": 15})),
            ("no, delete it", Value::Null),
            ("var/b.log", Value::Null),
        ],
    );
    check(
        &done("turn on the den lamp", "lamp_on", json!({"room": "den"})),
        &[
            ("no, the porch lamp", json!({"room": "porch"})),
            ("no, the other one", Value::Null),
            ("no, turn it off", Value::Null),
            ("no, at 7 pm", Value::Null),
            ("no, thanks", Value::Null),
        ],
    );
    check(
        &done("泡五分钟", "brew", json!({"seconds": 300})),
        &[("不对，是十分钟", json!({"seconds": 600}))],
    );
    check(
        &done("80 by 60", "resize", json!({"width": 80, "height": 60})),
        &[("no, 90", Value::Null)],
    );
}

#[test]
fn correcting_what_ran_is_flagged_unless_it_is_safe() {
    let flagged = |last: &Value, input| {
        let last = serde_json::from_value(last.clone()).unwrap();
        corrected_by(input, &last, &toolbox(), false).is_some()
    };
    let mut paid = done("pay Ines 8", "pay", json!({"to": "Ines", "amount": 8}));
    assert!(flagged(&paid, "no, 18"));
    paid["results"][0]["status"] = "denied".into();
    assert!(!flagged(&paid, "no, 18"));
    assert!(!flagged(&done("tail a.log", "tail", json!({"path": "a.log", "lines": 5})), "no, 18"));
}
