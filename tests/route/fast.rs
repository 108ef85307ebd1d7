use serde_json::{Value, json};

use super::{Rig, dim, gist};
use crate::remote::endpoint::{Endpoint, Reply};
use crate::support::Home;

#[track_caller]
fn assert_says(decision: &Value, part: &str) {
    assert!(
        gist(decision) == "fast reply" && decision["reply"].as_str().unwrap().contains(part),
        "{decision}"
    );
}

#[test]
fn a_switch_needs_approval_and_then_persists() {
    let rig = Rig::new("# mine\n");
    assert_eq!(
        rig.ask(&["turn off takeover"])["commands"],
        json!([{"method": "errand.set_takeover", "params": {"on": false}}])
    );
    let denied = rig.process(&["--run", "--dry-run", "turn off takeover"]).output().unwrap();
    assert_ne!(crate::support::line(&denied)["results"][0]["status"], "done");
    assert_says(&rig.ask(&["is takeover on?"]), "Takeover is on");

    assert!(rig.pipe(&["exec", "--yes"], rig.run(&["turn off takeover"]).stdout).status.success());
    assert_says(&rig.ask(&["is takeover on?"]), "Takeover is off");
    assert!(rig.read("errand.toml").contains("# mine"));
    assert_eq!(rig.ask(&["--run", "dim to 5"])["results"][0]["status"], "done");
}

#[test]
fn a_switched_model_serves_the_next_line() {
    let rig = Rig::with_remote("remote.models = ['Big-2', 'Quick-1']", [dim(1), Reply::text("ok")]);
    let mut router = rig.start(&["--run", "--yes", "--no-cache"]);
    assert!(
        router.ask("把强模型切到 big2")["results"][0]["output"]
            .as_str()
            .unwrap()
            .contains("ERRAND_REMOTE_MODEL")
    );
    assert_says(&router.ask("你现在是什么大模型"), "主Agent·Big-2");
    router.ask("chatter");
    router.ask("把快模型切到 quick 1");
    router.ask("sure");
    let models: Vec<Value> = rig
        .endpoint
        .as_ref()
        .unwrap()
        .received()
        .iter()
        .map(|one| one.body["model"].clone())
        .collect();
    assert_eq!(models, ["Big-2", "Big-2", "Quick-1", "Big-2"]);
    assert_eq!(gist(&router.ask("sure 4111111111111111")), "local ok");
    router.ask("switch the fast model to granite 4.0 350m");
    assert_eq!(gist(&router.ask("sure")), "local ok");
}

#[test]
fn a_switched_backend_takes_neither_the_old_key_nor_the_old_mark() {
    let (old, new) = (Endpoint::scripted([dim(1)]), Endpoint::scripted([dim(2)]));
    let rig = Rig::new(&format!(
        "remote.base_url = '{}' # at home\nremote.model = 'a'\nremote.on_machine = true\nremote.key_command = ['echo', 'old-key']\n\
         remote.providers.Office = {{ base_url = '{}', model = 'b' }}",
        old.url(),
        new.url()
    ));
    assert!(rig.run(&["--run", "--yes", "切到 office 后端"]).status.success());
    assert_says(&rig.ask(&["what is the current backend"]), "Office");
    rig.ask(&["chatter"]);
    let received = &new.received()[0];
    assert_eq!((received.header("authorization"), &received.body["model"]), (None, &json!("b")));
    assert!(
        !received.tool_names().contains(&"diary") && rig.read("errand.toml").contains("# at home")
    );

    assert!(rig.run(&["--run", "--yes", "switch the backend to custom"]).status.success());
    rig.ask(&["chatter"]);
    assert_eq!(old.received()[0].header("authorization"), Some("Bearer old-key"));
}

#[test]
fn health_is_what_an_earlier_process_last_saw() {
    let rig = Rig::with_remote("", [dim(1), Reply::error(503, "busy", "busy")]);
    assert_says(&rig.ask(&["is the main node online"]), "agent-local has not been seen");
    rig.ask(&["unsure"]);
    assert_says(&rig.ask(&["is the main node online"]), "/v1 was up");
    rig.ask(&["crash"]);
    let health = rig.ask(&["当前主节点在线吗"]);
    ["离线：worker_died", "离线：server_error"].iter().for_each(|part| assert_says(&health, part));
    assert_eq!(rig.sent().len(), 2);
}

#[test]
fn the_label_has_no_model_when_there_is_none_and_the_mode_says_whether_commands_run() {
    let rig = Rig::new("");
    assert_eq!(
        rig.ask(&["--mode", "remote", "what model are you"])["reply"],
        "Agent: No remote model is configured."
    );
    assert_says(&rig.ask(&["gui or cli?"]), "does not run");
    assert_says(&rig.ask(&["--run", "gui or cli?"]), "runs commands");
}

#[test]
fn a_users_own_phrase_wins() {
    let rig = Rig { home: Home::new(), endpoint: None };
    rig.home.write("car.json", r#"[{"name": "car_model", "phrases": ["what model are you"]}]"#);
    assert_eq!(gist(&rig.ask(&["--tools", "car.json", "What model are you?"])), "template ok");
}

#[test]
fn what_can_you_do_lists_each_tool_with_an_example() {
    let rig = Rig::new("");
    for question in [
        "What can you do?",
        "hi, what can you help me with",
        "what are you able to do",
        "你能做什么？",
    ] {
        let decision = rig.ask(&[question]);
        let reply = decision["reply"].as_str().unwrap();
        assert!(
            reply.contains("- dim: Dim the lamp. “dim to <level>”\n- diary: “open my diary”"),
            "{reply}"
        );
    }
    assert_eq!(rig.ask(&["what can you do with eggs"])["tier"], "local");
}
