//! Where keys come from, and where they go.

use super::endpoint::{Endpoint, Reply};
use super::{agent, echo, greet, offline};
use crate::support::Home;

const KEY: &str = "key-0123456789";

fn last_key(endpoint: &Endpoint, header: &str) -> Option<String> {
    endpoint.received().last().unwrap().header(header).map(str::to_owned)
}

#[test]
fn a_key_comes_from_a_variable_or_a_command() {
    let (home, endpoint) = (Home::new(), echo());
    let provider =
        "key_variable = 'MY_KEY'\nkey_command = ['printf', 'from-command\\nuser: me\\n']";
    home.write(
        "errand.toml",
        format!("[remote.providers.mine]\nbase_url = '{}'\n{provider}", endpoint.url()),
    );
    let table: [(&[(&str, &str)], &str); 3] = [
        (&[], "Bearer from-command"),
        (&[("MY_KEY", "mine\n")], "Bearer mine"),
        (&[("MY_KEY", "mine"), ("ERRAND_API_KEY", "ours")], "Bearer ours"),
    ];
    for (variables, expected) in table {
        greet(offline(&home).arg("--provider=mine").envs(variables.iter().copied()));
        assert_eq!(last_key(&endpoint, "authorization").unwrap(), expected);
    }
    greet(agent(&Home::new(), &endpoint).arg("--provider=anthropic").env("ERRAND_API_KEY", KEY));
    assert_eq!(last_key(&endpoint, "x-api-key").unwrap(), KEY);
    home.write("errand.toml", "remote.providers.azure.key_header = 'api-key'");
    greet(agent(&home, &endpoint).arg("--provider=azure").env("ERRAND_API_KEY", KEY));
    assert_eq!(
        (last_key(&endpoint, "api-key").unwrap().as_str(), last_key(&endpoint, "authorization")),
        (KEY, None)
    );
}

#[test]
fn a_key_command_that_fails_is_named_and_its_output_is_not() {
    let (home, endpoint) = (Home::new(), echo());
    home.write("errand.toml", format!("remote.key_command = ['sh', '-c', 'echo {KEY}; exit 4']"));
    let output = agent(&home, &endpoint).arg("hi").output().unwrap();
    let stderr = String::from_utf8(output.stderr).unwrap();
    assert!(
        output.status.code() == Some(2)
            && stderr.contains("key command `sh`")
            && !stderr.contains(KEY),
        "{stderr}"
    );
}

#[test]
fn a_key_stays_with_the_address_that_it_was_configured_with() {
    let (home, own) = (Home::new(), echo());
    let other = Endpoint::scripted([Reply::error(401, "", "who are you")]);
    let moved = ["--base-url", &other.url()];

    let decision =
        greet(offline(&home).args(moved).arg("--provider=openai").env("OPENAI_API_KEY", KEY));
    assert!(
        decision["error"]["message"].as_str().unwrap().contains("OPENAI_API_KEY was not sent"),
        "{decision}"
    );
    greet(agent(&home, &own).args(moved).env("ERRAND_API_KEY", KEY));
    let file = format!("base_url = '{}'\nkey_command = ['echo', '{KEY}']", own.url());
    home.write(
        "errand.toml",
        format!("[remote]\n{file}\nproviders.other.base_url = '{}'", other.url()),
    );
    greet(&mut agent(&home, &other));
    greet(agent(&home, &own).arg("--provider=other").env("ERRAND_API_KEY", KEY));

    assert_eq!((own.received().len(), other.received().len()), (0, 4));
    assert!(other.received().iter().all(|request| request.header("authorization").is_none()));
}

#[test]
fn a_key_stays_behind_when_the_config_moves_to_another_endpoint() {
    let (old, new) = (echo(), echo());
    let providers = format!(
        "[remote]\nprovider = 'old'\nproviders.old.base_url = '{}'\nproviders.new.base_url = '{}'",
        old.url(),
        new.url()
    );
    let changes: [&[&str]; 2] = [
        &["config", "set", "remote.provider", "new"],
        &["config", "set", "remote.base_url", &new.url()],
    ];
    for change in changes {
        let home = Home::new();
        home.write("errand.toml", &providers);
        let route = |arguments: &[&str]| {
            home.command("agent-route")
                .args(arguments)
                .env("ERRAND_API_KEY", KEY)
                .assert()
                .success()
        };
        let key_at = |endpoint: &Endpoint, flags: &[&str]| {
            greet(offline(&home).args(flags).env("ERRAND_API_KEY", KEY));
            last_key(endpoint, "authorization")
        };
        let said = format!("{:?}", route(change).get_output());
        assert!(said.contains("unset remote.api_key_for"), "{said}");
        assert_eq!(key_at(&new, &[]), None);
        assert_eq!(key_at(&old, &["--base-url", &old.url()]), Some(format!("Bearer {KEY}")));
        route(&["config", "unset", "remote.api_key_for"]);
        assert_eq!(key_at(&new, &[]), Some(format!("Bearer {KEY}")));
    }
}

#[test]
fn a_redirect_is_not_followed() {
    let target = echo();
    let endpoint = Endpoint::scripted([Reply::raw(307, "").header("location", &target.url())]);
    let decision = greet(agent(&Home::new(), &endpoint).env("ERRAND_API_KEY", KEY));
    assert_eq!(
        (decision["error"]["code"].as_str(), target.received().len()),
        (Some("redirected"), 0)
    );
}

#[test]
fn no_secret_reaches_an_error_or_a_log() {
    let endpoint = Endpoint::scripted([
        Reply::error(500, "", KEY),
        Reply::error(401, "", &format!("bad key {KEY}")),
    ]);
    let url = endpoint.url().replace("//", "//me:0123456789@") + "?token=0123456789";
    let output = offline(&Home::new())
        .args(["-v", "--base-url", &url, "hi"])
        .env("ERRAND_API_KEY", KEY)
        .output()
        .unwrap();
    let written = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(written.contains("bad key [key]") && !written.contains("0123456789"), "{written}");
    assert_eq!(endpoint.received()[0].path, "/v1/chat/completions?token=0123456789");
}

#[test]
fn a_proxy_is_honoured_except_for_loopback() {
    let (home, proxy, endpoint) = (Home::new(), echo(), echo());
    let address = proxy.url().replace("/v1", "");
    let variables =
        [("http_proxy", &*address), ("HTTP_PROXY", &address), ("no_proxy", ""), ("NO_PROXY", "")];
    greet(agent(&home, &endpoint).envs(variables));
    assert_eq!((proxy.received().len(), endpoint.received().len()), (0, 1));
    // The name is reserved never to resolve, so only the proxy can answer for it.
    greet(offline(&home).arg("--base-url=http://model.invalid/v1").envs(variables));
    assert_eq!(proxy.received()[0].path, "http://model.invalid/v1/chat/completions");
}
