//! The background teacher, with the real trainer.

use std::os::unix::fs::PermissionsExt;

use super::*;

/// At the lowest priority, a teaching would starve beside the other tests. This only notes it.
const NICE: &str = "#!/bin/sh\necho $2 > \"$ERRAND_HOME/priority\"; shift 2; exec \"$@\"\n";

#[test]
fn a_server_teaches_by_itself_serves_meanwhile_and_loses_nothing_to_a_kill() {
    let mut shop = Shop::new();
    let nice = shop.setup.home.write("bin/nice", NICE);
    std::fs::set_permissions(&nice, PermissionsExt::from_mode(0o755)).unwrap();
    let path = format!("{}:{}", nice.parent().unwrap().display(), std::env::var("PATH").unwrap());
    shop.setup.variables.push(("PATH", path));
    let mut server = shop.serve(&["--keep-lessons"]);
    // A correction counts as ten lessons, so that there are few to learn.
    let correction = |amount: u32| {
        let expect = json!([{"method": "refund", "params": {"amount": [amount]}}]);
        format!(
            "{}\n",
            json!({"input": format!("pay back {amount}"), "expect": expect, "tools": tools()})
        )
    };
    shop.setup.route(&["lessons", "import"], String::from_iter((1..10).map(correction)));
    let offers = |amount| request(PROMPT, &format!("get_offers {amount}"));
    local(&server, (1..10).map(offers));
    settle(&server);
    assert_eq!(shop.report()["lessons_until_teaching"], 1);

    local(&server, [offers(10)]);
    server.says("teaching the set");
    assert_eq!(post(&server, offers(11)).gist(), "200 remote");
    server.wait_for_metric("errand_teaching 1");
    drop(server);
    assert_eq!(shop.report()["lessons_until_teaching"], 0);

    let mut server = shop.serve(&["--keep-lessons"]);
    server.says("Teaching 100%");
    settle(&server);
    assert_eq!(shop.setup.read("priority"), "19\n");
    assert_eq!(post(&server, offers(12)).gist(), "200 remote");
    settle(&server);
    let report = shop.report();
    assert_eq!([&report["lessons"], &report["lessons_until_teaching"]], [21, 99]);
    let is_student = |one: &Value| one["model"].as_str().unwrap().starts_with("taught:");
    assert!(report["proofs"][0]["models"].as_array().unwrap().iter().any(is_student), "{report}");
}
