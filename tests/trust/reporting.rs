//! `report`, `doctor` and `/metrics`.

use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::run::harness::assert_holds;
use crate::support::lines;

#[test]
fn the_report_and_the_metrics_have_the_same_counts() {
    let shop = Shop::new();
    let server = shop.proved();
    let served = 1 + local_of(&server, 30, "get_offers 5");
    // A quotation that went into no value goes to the hosted model, though its call is trusted.
    assert_eq!(local_of(&server, 10, "get_offers 5 'as she said'"), 0);
    settle(&server);
    let report = shop.report();
    assert_eq!([&report["local"], &report["hosted_calls_saved"]], [served, served]);
    assert_eq!(report["tokens_saved"], 110 * served);
    let tool = shop.report_of("get_offers");
    assert_eq!([&report["state"], &tool["state"]], ["trusted"; 2]);
    assert!(tool["bound"].as_f64() >= Some(0.95) && tool["agreement"] == 1.0, "{tool}");
    let set = &report["set"];
    server
        .wait_for_metric(&format!("errand_trust_answers_total{{set={set},by=\"local\"}} {served}"));
    server.wait_for_metric(&format!(
        "errand_trust_tool_checks{{set={set},turn=\"first\",tool=\"get_offers\"}} {}",
        tool["checks"]
    ));

    let shown = shop.setup.in_terminal(&["report"]).until("is not being right");
    assert!(shown.contains("  get_offers  trusted  "), "{shown}");
    let findings = lines(&shop.setup.route(&["doctor"], ""));
    assert_holds(
        &findings.iter().find(|one| one["check"] == "trust").unwrap()["message"],
        "trusted",
    );
}

#[test]
fn shadowing_shows_what_would_be_answered_and_answers_nothing() {
    let shop = Shop::new();
    let server = shop.serve(&["--shadow"]);
    assert_eq!(local_of(&server, 120, "get_offers 5"), 0);
    settle(&server);
    assert_eq!(local_of(&server, 20, "get_offers 5"), 0);
    settle(&server);
    let report = shop.report();
    assert!(
        report["state"] == "trusted" && report["trusted_share"].as_f64() > Some(0.1),
        "{report}"
    );
    assert!(local_of(&shop.serve(&[]), 30, "get_offers 5") > 10);
}

#[test]
fn a_disagreement_is_quoted_only_if_lessons_are_kept_and_on_a_private_page() {
    let shop = Shop::new();
    shop.follow(|_, _| Some(Reply::text("No.")));
    for (flags, quoted) in [(&[][..], 0), (&["--keep-lessons"], 1)] {
        let server = shop.serve(flags);
        local_of(&server, 1, "refund 5 for Tom & Jerry");
        settle(&server);
        assert_eq!(shop.report()["disagreements"].as_array().unwrap().len(), quoted);
    }
    assert!(shop.setup.route(&["report", "--html", "page.html"], "").status.success());
    let page = shop.setup.read("page.html");
    assert!(page.contains("refund 5 for Tom &amp; Jerry") && page.contains("<polyline"));
    assert!(["src=", "href=", "url(", "<script"].iter().all(|outside| !page.contains(outside)));
    let file = shop.setup.home.path().join("page.html");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_report_of_nothing_says_how_to_start_and_a_bad_argument_is_named() {
    let shop = Shop::new();
    shop.setup.in_terminal(&["report"]).until("serve --shadow");
    for (flag, value, status) in [("--set", "f00", 2), ("--html", "no/such/page.html", 1)] {
        let output = shop.setup.route(&["report", flag, value], "");
        assert_eq!(output.status.code(), Some(status));
        assert!(String::from_utf8_lossy(&output.stderr).contains(value));
    }
}
