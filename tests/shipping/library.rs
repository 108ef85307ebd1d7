//! The root package as a library. Each case is a program of its own, so that its output and its
//! environment can be watched.

use std::sync::Mutex;

use errand::{Catalogue, Errand, Error, OutcomeStatus, Reason, Request, Status, Tier};
use serde_json::json;

use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::{Home, repository};

const INSIDE: &str = "LIBRARY_TEST_PROGRAM";

/// Runs `program` in a new process of this test, which has no binary of errand's beside it.
fn with_a_store(test: &str, program: impl FnOnce()) {
    if std::env::var_os(INSIDE).is_some() {
        return program();
    }
    let home = Home::new();
    let mut process = home.process(std::env::current_exe().unwrap().to_str().unwrap());
    process.args(["--exact", &format!("shipping::library::{test}"), "--nocapture", "--quiet"]);
    let output = process.env(INSIDE, "1").output().unwrap();
    let stdout = String::from_utf8_lossy(&output.stdout);
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    let printed: Vec<_> = stdout.lines().filter(|line| !line.is_empty()).collect();
    assert!(
        matches!(printed[..], ["running 1 test", ".", _]) && output.status.success(),
        "{stdout}"
    );
}

/// The same, for a program that has nothing to keep.
fn as_a_program(test: &str, program: impl FnOnce()) {
    with_a_store(test, || {
        program();
        assert!(!std::fs::exists("errand.db").unwrap());
    });
}

fn lamp() -> Catalogue {
    Catalogue::load(&[repository("examples/lamp.toml")]).unwrap()
}

fn configured<'a>(settings: &str) -> Result<Errand<'a>, Error> {
    std::fs::write("settings.toml", settings).unwrap();
    Errand::with_config(lamp(), "settings.toml")
}

fn remote(endpoint: &Endpoint) -> String {
    format!("route.mode = 'remote'\nremote = {{ base_url = '{}', model = 'm' }}", endpoint.url())
}

#[test]
fn a_remote_model_works_through_closures_behind_the_gate() {
    as_a_program("a_remote_model_works_through_closures_behind_the_gate", || {
        let endpoint = Endpoint::scripted([
            Reply::call("get_brightness", json!({})),
            Reply::call("dim", json!({"level": 40})),
            Reply::text("Halved."),
        ]);
        let asked = Mutex::new(Vec::new());
        let mut errand = configured(&remote(&endpoint)).unwrap();
        errand.handle("get_brightness", |_| Ok(80.into())).unwrap();
        errand.handle("dim", |command| Ok(command.params()["level"].clone())).unwrap();
        errand.approve_with(|question| {
            asked.lock().unwrap().push(question.tool.name.clone());
            true
        });
        let decision = errand.run(Request::new("remember that I want half as much light")).unwrap();
        assert_eq!(
            (decision.reply.unwrap(), &decision.results[1].output),
            ("Halved.".into(), &json!(40))
        );
        assert_eq!(*asked.lock().unwrap(), ["dim"]);
        let received = endpoint.received();
        assert_eq!(received[0].tool_names(), ["dim", "get_brightness", "errand_plan"]);
        assert_eq!(received[1].last_text(), "80");

        let held = errand.run(Request::new("pay with 4111 1111 1111 1111")).unwrap();
        assert_eq!((held.reason, endpoint.received().len()), (Some(Reason::Privacy), 3));
    });
}

#[test]
fn nothing_runs_unapproved_and_errors_have_types() {
    as_a_program("nothing_runs_unapproved_and_errors_have_types", || {
        let mut errand = Errand::new(lamp()).unwrap();
        errand.handle("dim", |_| panic!("it was not approved")).unwrap();
        errand.handle("get_brightness", |_| Err("unplugged".to_owned())).unwrap();
        let mut result = |text| errand.run(Request::new(text)).unwrap().results.remove(0);
        assert_eq!(result("dim the lamp to 5").status, OutcomeStatus::Denied);
        assert_eq!(result("how bright is the lamp").output, "unplugged");
        let proposed = errand.decide(Request::new("how bright is the lamp")).unwrap();
        assert_eq!((proposed.status, proposed.results.len()), (Status::Ok, 0));

        assert!(matches!(errand.handle("dmi", |_| panic!()), Err(Error::UnknownTool { .. })));
        assert!(matches!(errand.run(Request::new(" ")), Err(Error::Request(_))));
        let mut late = Request::new("dim the lamp to 5");
        late.deadline = Some("2001-01-01T00:00:00Z".to_owned());
        assert!(matches!(errand.run(late), Err(Error::Deadline(_))));
        assert!(matches!(configured("route.mode = 7"), Err(Error::Config(_))));
        let broken = Catalogue::from_value(&json!([{"name": "a", "phrases": ["{b}"]}]), "test");
        assert!(matches!(Errand::new(broken.unwrap()), Err(Error::Catalogue(_))));

        let endpoint = Endpoint::scripted([Reply::error(401, "invalid_api_key", "no")]);
        let refused = configured(&remote(&endpoint)).unwrap().decide(Request::new("hello"));
        assert!(matches!(refused, Err(Error::Model(failure)) if failure.code == "bad_key"));
    });
}

#[cfg(feature = "local")]
#[test]
fn the_local_model_decides_in_the_same_process() {
    as_a_program("the_local_model_decides_in_the_same_process", || {
        let mut request = Request::new("set the brightness to 35 percent");
        request.now = Some("2026-03-01T22:00:00+08:00".to_owned());
        let decision = Errand::new(lamp()).unwrap().decide(request.clone()).unwrap();
        assert_eq!(decision.tier, Some(Tier::Local));
        assert_eq!(json!(decision.calls()), json!([{"method": "dim", "params": {"level": 35}}]));

        let absent = configured("local.model = './absent'").unwrap().decide(request);
        assert!(matches!(absent, Err(Error::Model(_))), "{absent:?}");
    });
}

/// `agent-route`, in the home of the program that calls it.
fn route(arguments: &[&str]) -> Vec<serde_json::Value> {
    let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_agent-route"));
    let output = command.args(arguments).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    crate::support::lines(&output)
}

#[test]
fn lessons_are_shared_with_the_binaries() {
    with_a_store("lessons_are_shared_with_the_binaries", || {
        let tools = format!("--tools={}", repository("examples/lamp.toml").display());
        route(&["lessons", "add", &tools, "whack the lamp to 30", "dim level=30"]);
        let endpoint = Endpoint::scripted([Reply::call("dim", json!({"level": 12}))]);
        let remote =
            remote(&endpoint).replace("route.mode = 'remote'", "route.keep_lessons = true");
        let mut errand =
            configured(&format!("route.tiers = ['template', 'remote']\n{remote}")).unwrap();
        let served = errand.decide(Request::new("whack the lamp to 45")).unwrap();
        assert_eq!(
            (served.tier, &served.calls()[0].params),
            (Some(Tier::Template), &json!({"level": 45}))
        );

        errand.decide(Request::new("a glow of 12 would be nice")).unwrap();
        let kept = route(&["lessons", "export", &tools]);
        assert!(kept.iter().any(|one| one["input"] == "a glow of 12 would be nice"), "{kept:?}");
    });
}

#[test]
fn a_local_model_earns_trust_and_keeps_it() {
    with_a_store("a_local_model_earns_trust_and_keeps_it", || {
        let answer =
            json!({"status": "ok", "confidence": 0.99, "commands": [{"method": "get_brightness"}]});
        let worker = json!(["sh", "-c", format!("while read -r line; do echo '{answer}'; done")]);
        let endpoint = Endpoint::scripted([Reply::call("get_brightness", json!({}))]);
        let settings = remote(&endpoint).replace(
            "route.mode = 'remote'",
            &format!("route.local_worker = {{ command = {worker}, on_machine = true }}"),
        );
        let served_locally = |count| {
            let mut errand = configured(&settings).unwrap();
            let mut tier = || errand.decide(Request::new("get the brightness")).unwrap().tier;
            (0..count).filter(|_| tier() == Some(Tier::Local)).count()
        };
        assert_eq!(served_locally(20), 0);
        served_locally(280);
        assert!(served_locally(40) > 10);
    });
}

#[cfg(feature = "local")]
#[test]
fn a_student_answers_in_the_same_process() {
    as_a_program("a_student_answers_in_the_same_process", || {
        let decide = |student: &std::path::Path| {
            let settings = format!("route = {{ tiers = ['taught'], student = {student:?} }}");
            std::fs::write("settings.toml", settings).unwrap();
            let tools = Catalogue::load(&[repository("fixtures/student/tools.json")]).unwrap();
            Errand::with_config(tools, "settings.toml")?.decide(Request::new("open the north vent"))
        };
        let decision = decide(&repository("fixtures/student/format-1.student")).unwrap();
        assert_eq!(decision.tier, Some(Tier::Taught));
        assert_eq!(decision.calls()[0].params, json!({"bay": "north"}));
        assert!(matches!(decide("absent".as_ref()), Err(Error::Config(_))));
        let damaged = decide("settings.toml".as_ref());
        assert!(
            matches!(&damaged, Err(Error::Model(failure)) if failure.code == "student_unusable"),
            "{damaged:?}"
        );
    });
}
