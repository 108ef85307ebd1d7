//! What a proof covers, and what ends it.

use super::*;
use crate::run::harness::assert_holds;

#[test]
fn a_proof_holds_no_sentence_is_shared_and_survives_a_kill() {
    let shop = Shop::new();
    let other = shop.serve(&[]);
    drop(shop.proved());
    assert!(local_of(&other, 30, "get_offers 7") > 10);
    drop(other);
    assert!(local_of(&shop.serve(&[]), 30, "get_offers 7") > 10);
    let store = std::fs::read(shop.setup.home.path().join("errand.db")).unwrap();
    let store = String::from_utf8_lossy(&store).to_lowercase();
    assert!(
        store.contains("get_offers") && !store.contains("gwendolyn") && !store.contains("shop")
    );
}

#[test]
fn a_name_and_the_time_suspend_nothing_and_any_other_change_does_at_once() {
    let prompt = |at: usize| {
        let name = ["Ann Lee", "Bo", "Carla Diaz", "Dev Rao", "Eve"][at % 5];
        format!("{PROMPT} The customer is {name}, and it is 10:{:02}.", at % 60)
    };
    let usual = |at| request(&prompt(at), "get_offers 5");
    let shop = Shop::new();
    let server = shop.serve(&[]);
    shop.prove_with(&server, usual);

    let instructed = |at| request(&(prompt(at) + " Make no offers."), "get_offers 5");
    assert_eq!(local(&server, (0..30).map(instructed)), 0);
    settle(&server);
    assert_eq!(shop.report()["state"], "suspended");
    assert_holds(&shop.report()["proofs"][0]["waiting_for"], "a change in the system prompt");

    let described = |at| {
        let mut body = usual(at);
        body["tools"][0]["function"]["description"] = "Get the offers, for members only.".into();
        body
    };
    assert_eq!(local(&server, (0..10).map(described)), 0);
    assert_eq!(local(&shop.serve(&["--remote-model", "another"]), (0..10).map(usual)), 0);

    let stranger = format!("{PROMPT} The customer is Zoë Novak, and it is 23:59.");
    assert!(local(&server, vec![request(&stranger, "get_offers 9"); 30]) > 10);
}

#[test]
fn a_tool_or_an_amount_that_the_hosted_model_refuses_stays_with_it() {
    let shop = Shop::new();
    shop.follow(|tool, amount| {
        (amount > 50 || (tool == "add_credit" && amount % 4 == 0)).then(|| Reply::text("No."))
    });
    let server = shop.proved();
    let amounts = |tool: &'static str| {
        (0..80).map(move |at| request(PROMPT, &format!("{tool} {}", 10 + at % 40)))
    };
    assert_eq!(local(&server, amounts("add_credit")), 0);
    assert_eq!(local(&server, amounts("refund").take(30)), 0);
    local(&server, amounts("refund"));
    assert!(local_of(&server, 30, "refund 20") > 10);
    assert_eq!(local_of(&server, 10, "refund 500"), 0);
    settle(&server);
    assert_eq!(shop.report_of("add_credit")["state"], "disagrees");
}

#[test]
fn trust_is_withdrawn_when_the_hosted_model_stops_calling_tools() {
    let shop = Shop::new();
    let server = shop.proved();
    shop.follow(|_, _| Some(Reply::text("No.")));
    assert!(local_of(&server, 200, "get_offers 5") <= 150);
    assert_eq!(local_of(&server, 30, "get_offers 5"), 0);
    settle(&server);
    assert_eq!(shop.report_of("get_offers")["state"], "withdrawn");
}

#[test]
fn while_the_hosted_model_is_down_only_what_is_proved_is_answered_and_nothing_is_counted() {
    let shop = Shop::new();
    let server = shop.proved();
    let checks = shop.report_of("get_offers")["checks"].take();
    shop.follow(|_, _| Some(Reply::error(500, "down", "down")));
    assert_eq!(local_of(&server, 50, "get_offers 5"), 50);
    assert_eq!(post(&server, request(PROMPT, "refund 5")).gist(), "500 down");
    settle(&server);
    assert_eq!(shop.report_of("get_offers")["checks"], checks);
}
