//! Clients that we did not write, which these tests install on first use.

use super::*;
use crate::run::published_servers::installed;
use crate::support::{line, repository};

const TOKEN: &str = "open-sesame";

/// A script, as an app that has changed only its base URL.
fn app(server: &Server, script: &str) -> Command {
    let install =
        "python3 -m venv venv; venv/bin/pip install --quiet --no-compile --requirement pin";
    let folder = installed("serve-python", include_str!("requirements.txt"), install);
    let mut command = Command::new(folder.join("venv/bin/python"));
    command.arg(repository(script)).env("NO_PROXY", "127.0.0.1");
    command.env("OPENAI_AGENTS_DISABLE_TRACING", "1");
    command.env("OPENAI_BASE_URL", format!("http://{}/v1", server.address));
    command.env("ANTHROPIC_BASE_URL", format!("http://{}", server.address));
    command.env("OPENAI_API_KEY", TOKEN).env("ANTHROPIC_API_KEY", TOKEN);
    command
}

#[test]
fn the_official_client_reads_every_kind_of_reply() {
    let endpoint = Endpoint::answering(|request| {
        let words = [json!({"role": "assistant", "content": "hos"}), json!({"content": "ted"})];
        match (request.body["stream"] == true, request.last_text()) {
            (false, _) => Reply::call("ring", json!({})),
            (true, "break off") => stream_of(&words, None),
            (true, _) => stream_of(&words, Some("stop")),
        }
    });
    let server = Plan::new("").hosted(&endpoint).variable("ERRAND_SERVE_TOKEN", TOKEN).start();
    let mut script = app(&server, "tests/serve/official_client.py");
    let sure = json!(["local", "tool_calls", [["dim", {"level": 30}]]]);
    let expected = json!({
        "models": ["errand", "errand-remote", "mock"],
        "sure": sure,
        "sure, streamed": sure,
        "unsure": ["remote", "tool_calls", [["ring", {}]]],
        "unsure, streamed": ["remote", "stop", "hosted"],
        "broken": "incomplete",
        "secret": ["PermissionDeniedError", "privacy"],
        "stranger": ["AuthenticationError", "invalid_api_key"],
    });
    assert_eq!(line(&script.arg(functions().to_string()).output().unwrap()), expected);
}

#[cfg(feature = "local")]
#[test]
fn each_clients_loop_gets_its_call_from_the_small_model_and_its_words_from_the_hosted_one() {
    let endpoint = provider::provider("any");
    let server = Plan::with_real_model(TRUSTED)
        .hosted(&endpoint)
        .variable("ERRAND_SERVE_TOKEN", TOKEN)
        .start();
    let seen = line(&app(&server, "tests/serve/frameworks.py").output().unwrap());
    let seen = seen.as_object().unwrap();
    for (client, seen) in seen {
        assert_eq!(*seen, json!([[["kitchen", 40]], "Re: the kitchen lamp is at 40"]), "{client}");
    }
    assert_eq!((seen.len(), endpoint.received().len()), (12, 12));

    for example in ["app.py", "responses_app.py", "messages_app.py"] {
        let mut example = app(&server, &format!("examples/serve/{example}"));
        let output = example.arg("Set the bedroom lamp to 25 percent").output().unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.starts_with(r#"set_lamp {"room":"bedroom","percent":25}"#), "{output:?}");
    }
}
