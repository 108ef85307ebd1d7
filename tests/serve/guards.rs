//! Who may call the server.

use super::*;

#[test]
fn a_web_page_cannot_call_it() {
    let server = Plan::new("serve.hosts = ['errand.example']").start();
    for (header, gist) in [
        ("Host: localhost:8737", "200"),
        ("Host: [::1]:8737", "200"),
        ("Host: 127.0.0.1", "200"),
        ("Host: Errand.Example:443", "200"),
        ("Sec-Fetch-Site: none", "200"),
        ("Host: page.example:8737", "403 bad_host"),
        ("Host: localhost.page.example", "403 bad_host"),
        ("Origin: https://page.example", "403 bad_origin"),
        ("Origin: http://localhost:3000", "403 bad_origin"),
        ("Origin: null", "403 bad_origin"),
        ("Sec-Fetch-Site: cross-site", "403 bad_origin"),
    ] {
        assert_eq!(server.get("/v1/models", &[header]).gist(), gist, "{header}");
    }
    let posted = server.send("POST /v1/decide", &["Origin: https://page.example"], "sure");
    assert_eq!(Answer::read(posted).gist(), "403 bad_origin");
    assert!(server.asked_locally().is_empty());
}

#[test]
fn a_token_is_needed_for_all_but_the_health_check() {
    let server = Plan::new("").variable("ERRAND_SERVE_TOKEN", "open-sesame\n").start();
    for (header, gist) in [
        ("Authorization: bearer open-sesame", "200"),
        ("Authorization: Bearer open-sesam", "401 invalid_api_key"),
        ("Authorization: Bearer open-sesame1", "401 invalid_api_key"),
        ("Authorization: Basic open-sesame", "401 invalid_api_key"),
        ("X-Api-Key: open-sesame", "200"),
        ("X-Api-Key: open", "401 invalid_api_key"),
        ("Accept: */*", "401 invalid_api_key"),
    ] {
        assert_eq!(server.get("/metrics", &[header]).gist(), gist, "{header}");
    }
    assert_eq!(server.get("/healthz", &[]).text, "ok\n");
}

/// The status that a program of the user `nobody` gets. Only root can start one.
fn status_for_nobody(server: &Server, path: &str, header: &str) -> Option<String> {
    use std::os::unix::process::CommandExt;
    let socket = server.address.replace(':', "/");
    let script = format!(
        "exec 3<>/dev/tcp/{socket}; printf 'GET {path} HTTP/1.0\\r\\n{header}\\r\\n\\r\\n' >&3; head -c 12 <&3"
    );
    let output = Command::new("/bin/bash")
        .args(["-c", &script])
        .current_dir("/")
        .uid(65534)
        .output()
        .ok()?;
    Some(String::from_utf8(output.stdout).unwrap().split_off(9))
}

#[test]
fn with_no_token_only_its_own_user_may_call_and_not_through_a_proxy() {
    let server = Plan::new("").start();
    assert_eq!(server.get("/v1/models", &[]).gist(), "200");
    assert_eq!(server.get("/v1/models", &["X-Forwarded-For: 127.0.0.1"]).gist(), "403 other_user");
    let with_token = Plan::new("").variable("ERRAND_SERVE_TOKEN", "open-sesame").start();
    let headers = ["X-Forwarded-For: 127.0.0.1", "X-Api-Key: open-sesame"];
    assert_eq!(with_token.get("/v1/models", &headers).gist(), "200");
    for (server, path, expected) in [
        (&server, "/v1/models", "403"),
        (&server, "/healthz", "200"),
        (&with_token, "/v1/models", "200"),
    ] {
        match status_for_nobody(server, path, headers[1]) {
            Some(status) => assert_eq!(status, expected, "{path}"),
            None => eprintln!("not root, so no call was made as another user"),
        }
    }
}

#[test]
fn only_a_client_on_the_machine_is_shown_a_prompt() {
    let endpoint = Endpoint::scripted([Reply::text("hosted")]);
    let line = json!({"input": "hello", "show_prompt": true, "remote_only": true});
    let ask =
        |flags| Plan::new("").hosted(&endpoint).flags(flags).start().post("/v1/decide", &line);
    assert_eq!(ask(&[]).gist(), "403 privacy");
    assert_eq!(ask(&["--on-machine"]).json()["prompt"]["model"], "mock");
}

#[test]
fn a_server_that_could_not_be_safe_or_reached_does_not_start() {
    let running = Plan::new("").start();
    for (flags, status, cure) in [
        (&["--listen", "0.0.0.0:0"][..], 2, "ERRAND_SERVE_TOKEN"),
        (&["--listen", "8737"], 2, "HOST:PORT"),
        (&["--listen", "127.0.0.1:0", "--run", "--privacy", "strict"], 2, "--on-machine"),
        (&["--listen", "127.0.0.1:0", "--show-prompt"], 2, "--on-machine"),
        (&["--listen", &running.address], 1, "--listen"),
    ] {
        let output = Home::new().command("agent-route").arg("serve").args(flags).output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(status) && said.contains(cure), "{flags:?}: {said}");
    }
}
