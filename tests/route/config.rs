//! `config`, `tools` and `doctor`.

use serde_json::{Value, json};

use super::{Rig, stderr};
use crate::remote::endpoint::Reply;
use crate::support::lines;

#[test]
fn each_value_has_its_origin_and_no_secret_shows() {
    let rig = Rig::new(
        "remote.base_url = 'http://me:hunter1@127.0.0.1:9/v1?k=hunter2'\nremote.key_command = ['echo', 'hunter3']\nremote.extra_body.api_key = 'hunter4'",
    );
    let mut show = rig.process(&["config", "--mode", "local"]);
    let output =
        show.env("ERRAND_API_KEY", "hunter5").env("ERRAND_REMOTE_MODEL", "m").output().unwrap();
    assert!(!String::from_utf8_lossy(&output.stdout).contains("hunter"));
    let origin =
        |key: &str| lines(&output).iter().find(|row| row["key"] == key).unwrap()["origin"].clone();
    let origins =
        ["route.privacy", "remote.retries", "remote.model", "remote.key", "route.mode"].map(origin);
    assert_eq!(origins, ["default", "file", "environment", "environment", "flag"]);
}

#[test]
fn edits_keep_comments_and_a_bad_one_changes_nothing() {
    let rig = Rig::new("");
    rig.home.write(
        "errand.toml",
        "# Mine.\n[route]\n# Why.\nmode = 'local' # for now\n# Typo.\nprivcy = 'open'\n",
    );
    assert!(stderr(&rig.run(&["hello"])).contains("did you mean `privacy`?"));
    let edits = [
        &["unset", "route.privcy"][..],
        &["set", "route.mode", "auto"],
        &["set", "route.tiers", "fast,local"],
        &["set", "remote.model", "4.5"],
    ];
    edits.iter().for_each(|edit| assert_eq!(stderr(&rig.run(&[&["config"], *edit].concat())), ""));
    let expected = "# Mine.\n[route]\n# Why.\nmode = \"auto\" # for now\ntiers = [\"fast\", \"local\"]\n\n[remote]\nmodel = \"4.5\"\n# Typo.\n";
    assert_eq!(rig.read("errand.toml"), expected);
    for (key, value) in [
        ("route.mod", "auto"),
        ("language", "xx"),
        ("route.min_confidence", "2"),
        ("route.private_patterns", "['(']"),
    ] {
        assert_eq!(rig.run(&["config", "set", key, value]).status.code(), Some(2));
    }
    assert_eq!(rig.read("errand.toml"), expected);
    assert_eq!(rig.ask(&["config", "get", "route.mode"])["value"], "auto");
}

#[test]
fn tools_lists_the_catalogue() {
    let listed = lines(&Rig::new("").run(&["tools"]));
    assert_eq!(
        (listed.len(), &listed[1]["name"], &listed[1]["private"]),
        (5, &json!("diary"), &json!(true))
    );
}

#[test]
fn doctor_says_what_is_wrong_and_how_to_mend_it() {
    let rig = Rig::with_remote("", [Reply::text("OK"), Reply::error(401, "invalid_api_key", "no")]);
    let states = |found: &[Value]| {
        // The advice on a catalogue's wording has its own tests.
        let checks = found.iter().filter(|one| one["check"] != "tools" && one["check"] != "params");
        checks.map(|one| json!([one["check"], one["status"]])).collect::<Value>()
    };
    let output = rig.run(&["doctor"]);
    assert_eq!(
        states(&lines(&output)),
        json!([["catalogue", "ok"], ["model", "ok"], ["endpoint", "ok"], ["store", "ok"]])
    );
    assert!(output.status.success());

    rig.home.write("errand.db", "damaged");
    rig.home.write("tools.json", "[{");
    let output = rig.run(&["doctor"]);
    let found = lines(&output);
    assert_eq!(
        states(&found),
        json!([
            ["catalogue", "failed"],
            ["model", "ok"],
            ["endpoint", "failed"],
            ["store", "failed"]
        ])
    );
    assert!(
        found[2]["message"].as_str().unwrap().contains("ERRAND_API_KEY")
            && output.status.code() == Some(1)
    );
}
