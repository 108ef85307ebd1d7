//! The corpus in `fixtures/review`, with each line's calls put straight to the review.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use errand_command::{Call, Catalogue, Permission, Tool};
use errand_mentions::{Aligned, Sentence};
use errand_review::{Learnt, Proposal, Rule, Tools, Verdict, changes, direct, review};
use serde_json::json;

fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn fixture(name: &str) -> String {
    std::fs::read_to_string(repository("fixtures/review").join(name)).unwrap()
}

fn tools() -> Tools {
    Tools::new(&Catalogue::load(&[repository("fixtures/review/tools.json")]).unwrap())
}

fn read(text: &str) -> Sentence {
    Sentence::read(text, &"2026-05-13T09:30:00+08:00[+08:00]".parse().unwrap())
}

fn calls(text: &str) -> Vec<Call> {
    let parts = text.split(" ; ").filter_map(|call| call.split_once(' '));
    parts.map(|(method, params)| Call::new(method, params.parse().unwrap())).collect()
}

fn aligned<'a>(tools: &'a Tools, sentence: &Sentence, text: &str) -> Vec<Aligned<'a>> {
    let align =
        |call: &Call| Aligned::new(tools.form(&call.method).unwrap(), sentence, &call.params);
    calls(text).iter().map(align).collect()
}

fn verdict(tools: &Tools, text: &str, proposed: &str, learnt: Option<&Learnt>) -> Verdict {
    let sentence = read(text);
    let calls = aligned(tools, &sentence, proposed);
    review(&sentence, tools, &Proposal { learnt, ..Proposal::of(&calls) })
}

fn snapshot(name: &str, text: &str) {
    insta::with_settings!({
        snapshot_path => repository("snapshots/review"),
        prepend_module_to_snapshot => false,
        omit_expression => true,
    }, { insta::assert_snapshot!(name, text) });
}

#[test]
fn no_trap_stands_and_the_direct_path_makes_no_other_call_than_the_right_one() {
    let (tools, mut wrong, mut outcomes) = (tools(), Vec::new(), String::new());
    let corpus = ["en.txt", "zh.txt", "other.txt"].map(fixture).concat();
    for line in corpus.lines().filter(|line| line.contains(" | ")) {
        let [kind, text, proposed] = line.split(" | ").collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let Verdict { rule, unexplained } = verdict(&tools, text, proposed, None);
        let is_proposed = direct(&read(text), &tools).map(|call| calls(proposed) == [call]);
        if (kind != "plain" && rule.is_none()) || is_proposed == Some(kind != "plain") {
            wrong.push(line);
        }
        let outcome = match rule {
            Some(rule) if kind == "plain" => format!("KNOWN MISS, {}", rule.name()),
            Some(rule) => rule.name(),
            None if is_proposed.is_some() => "stands, with no model".into(),
            None => "stands".into(),
        };
        writeln!(outcomes, "{}", format!("{text} => {outcome} {}", unexplained.join(" / ")).trim())
            .unwrap();
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    snapshot("corpus", &outcomes);
}

#[test]
fn a_tool_that_changes_something_is_never_taken_for_one_that_reads() {
    let mut too_careful = String::new();
    for line in fixture("effects.tsv").lines() {
        let fields: Vec<&str> = line.split('\t').collect();
        let mut tool = Tool::new(fields[1], fields[2], json!({}));
        match fields.get(3) {
            Some(&"safe") => tool.permission = Permission::Safe,
            Some(&"dangerous") => tool.permission = Permission::Dangerous,
            _ => {}
        }
        assert!(changes(&tool) || fields[0] == "reads", "{line}");
        if changes(&tool) && fields[0] == "reads" {
            writeln!(too_careful, "{}: {}", fields[1], fields[2]).unwrap();
        }
    }
    snapshot("reads_but_is_guarded_as_a_change", &too_careful);
}

fn learnt_from(tools: &Tools, cases: &[(impl AsRef<str>, impl AsRef<str>)]) -> Learnt {
    let sentences: Vec<Sentence> = cases.iter().map(|(text, _)| read(text.as_ref())).collect();
    let align =
        |(sentence, (_, calls)): (_, &(_, _))| aligned(tools, sentence, AsRef::as_ref(calls));
    let calls: Vec<_> = sentences.iter().zip(cases).map(align).collect();
    Learnt::from_cases(sentences.iter().zip(calls.iter().map(Vec::as_slice)))
}

#[test]
fn a_word_inside_the_orders_of_two_tools_is_grammar_and_one_at_an_end_is_not() {
    let (tools, [gate, boiler, card]) =
        (tools(), ["open_gate {}", "descale_boiler {}", "freeze_card {}"]);
    let cases = [
        ("öffne das Tor", gate),
        ("öffne mir das Tor", gate),
        ("lass unser Tor öffnen", gate),
        ("entkalke das Gerät", boiler),
        ("entkalke was am Gerät", boiler),
        ("entkalke mal was am Gerät", boiler),
        ("lass unser Gerät entkalken", boiler),
        ("sperre die Karte", card),
        ("sperre mir die Karte", card),
    ];
    let learnt = learnt_from(&tools, &cases);
    let table = [
        ("sperre unser Karte", card, true),
        ("lass die Karte", card, false),
        ("sperre fast die Karte", card, false),
        ("entkalke mir was am Gerät", boiler, true),
    ];
    for (text, call, stands) in table {
        assert_eq!(verdict(&tools, text, call, Some(&learnt)).stands(), stands, "{text}");
    }
}

#[test]
fn a_students_message_may_follow_its_recipient_unless_it_takes_the_order_back() {
    let (tools, learnt) = (tools(), Learnt::default());
    let table =
        [("the train is late", true), ("no wait", false), ("but not yet", false), ("maybe", false)];
    for (text, stands) in table {
        let call = format!(r#"send_message {{"to": "Ana", "text": "{text}"}}"#);
        let verdict = verdict(&tools, &format!("text Ana, {text}"), &call, Some(&learnt));
        assert_eq!(verdict.stands(), stands, "{text}");
    }
}

#[test]
fn a_name_and_an_object_are_held_to_their_tool() {
    let tool = |name: &str, description: &str, properties: serde_json::Value| {
        let required: Vec<_> = properties.as_object().unwrap().keys().cloned().collect();
        let parameters = json!({"properties": properties, "required": required});
        json!({"name": name, "description": description, "parameters": parameters})
    };
    let (text, number) = (json!({"type": "string"}), json!({"type": "integer"}));
    let stages = json!({"enum": ["staging", "production"]});
    let catalogue = json!([
        tool("reset_password", "Reset a user's password.", json!({"username": text})),
        tool("delete_branch", "Delete a git branch.", json!({"branch": text})),
        tool("revoke_key", "Revoke an API key.", json!({"key_id": text})),
        tool("deploy_site", "Deploy the site.", json!({"environment": stages})),
        tool("scale_site", "Scale the site to a number of replicas.", json!({"replicas": number})),
        tool("stop_recording", "Stop recording the meeting.", json!({})),
        tool("charge_tractor", "Charge the tractor.", json!({})),
    ]);
    let tools = Tools::new(&Catalogue::from_value(&catalogue, "test").unwrap());
    let table = [
        ("reset jdoe's password", r#"reset_password {"username": "jdoe"}"#, true),
        ("reset jdoe's password", r#"reset_password {"username": "jdoe's"}"#, false),
        ("reset the modem", r#"reset_password {"username": "modem"}"#, false),
        ("reset my own password", r#"reset_password {"username": "own"}"#, false),
        ("delete the hotfix branch", r#"delete_branch {"branch": "hotfix"}"#, true),
        ("delete the stale branches", r#"delete_branch {"branch": "stale"}"#, false),
        ("revoke the other key", r#"revoke_key {"key_id": "other_key"}"#, false),
        ("the site deploys to production", r#"deploy_site {"environment": "production"}"#, false),
        ("scale the site to 2", r#"scale_site {"replicas": 2}"#, true),
        ("scale the site by 2", r#"scale_site {"replicas": 2}"#, false),
        ("stop recording the meeting", "stop_recording {}", true),
        ("stop the meeting", "stop_recording {}", false),
        ("start charging the tractor", "charge_tractor {}", true),
        ("stop charging the tractor", "charge_tractor {}", false),
        ("charge for the tractor", "charge_tractor {}", false),
    ];
    for (text, call, stands) in table {
        assert_eq!(verdict(&tools, text, call, None).stands(), stands, "{text}: {call}");
        let is_direct = direct(&read(text), &tools).is_some_and(|own| calls(call) == [own]);
        assert!(stands || !is_direct, "{text}");
    }
}

#[test]
fn cases_teach_a_tools_words_but_one_wrong_label_teaches_nothing() {
    let tools = tools();
    let mut cases = vec![(
        "stop the lawn sprinkler".to_owned(),
        r#"start_sprinkler {"zone": "lawn"}"#.to_owned(),
    )];
    for zone in ["lawn", "orchard", "patio"] {
        for wording in [
            "bewässere ZONE",
            "bitte bewässere ZONE",
            "bewässere ZONE nicht",
            "start the ZONE sprinkler",
        ] {
            cases.push((
                wording.replace("ZONE", zone),
                format!(r#"start_sprinkler {{"zone": "{zone}"}}"#),
            ));
        }
    }
    cases.push(("beregne patio".into(), r#"start_sprinkler {"zone": "patio"}"#.into()));
    let learnt = learnt_from(&tools, &cases);
    let table = [
        ("bewässere lawn bitte", None),
        ("bewässere lawn morgen", Some(Rule::UnknownWord)),
        ("beregne lawn", Some(Rule::UnknownWord)),
        ("bewässere lawn nicht", Some(Rule::Negation)),
        ("bewässere lawn?", Some(Rule::Question)),
        ("stop the lawn sprinkler", Some(Rule::OtherVerb)),
    ];
    for (text, rule) in table {
        assert_eq!(
            verdict(&tools, text, r#"start_sprinkler {"zone": "lawn"}"#, Some(&learnt)).rule,
            rule,
            "{text}"
        );
    }
}

/// Any word that nothing explains, put anywhere in an order, stops it and is named.
#[test]
fn a_strange_word_anywhere_stops_an_order() {
    let (tools, mut random) = (tools(), fastrand::Rng::with_seed(1));
    for _ in 0..200 {
        let strange: String = "zq".chars().chain((0..4).map(|_| random.lowercase())).collect();
        let mut words = vec!["please", "delete", "the", "ticket", "12", "now"];
        words.insert(random.usize(..=words.len()), &strange);
        let verdict = verdict(&tools, &words.join(" "), r#"delete_ticket {"id": 12}"#, None);
        assert!(!verdict.stands() && verdict.unexplained.contains(&strange), "{words:?}");
    }
}

#[test]
fn any_words_in_any_order_are_named_only_as_they_were_typed() {
    let parts: Vec<&str> = "do|n't| |not|,|?|if|by|5|no|and|hey|is|it|please|could you|never mind|别|不|了|吗|的话|除|后|几|\
        调高|啊|好吗|İ|'|\n|turn|on|mind|ing|Ana|to|because|all|except|hall|sorry|\""
        .split('|')
        .collect();
    let proposals = [
        r#"set_volume {"level": 5}"#,
        r#"light_on {"room": "hall"}"#,
        r#"send_message {"to": "Ana", "text": "is it"}"#,
    ];
    let (tools, mut random) = (tools(), fastrand::Rng::with_seed(1));
    for _ in 0..2000 {
        let picks: Vec<_> =
            (0..random.usize(..8)).map(|_| parts[random.usize(..parts.len())]).collect();
        let text = picks.join(if random.bool() { " " } else { "" });
        let verdict = verdict(&tools, &text, proposals[random.usize(..proposals.len())], None);
        assert!(verdict.unexplained.iter().all(|word| text.contains(word)), "{text}");
        direct(&read(&text), &tools);
    }
}

#[test]
fn words_that_suit_any_of_many_texts_have_two_readings() {
    let text = json!({"type": "string"});
    let schema = json!({"properties": {"artist": text, "album": text, "track": text}});
    let tools = Tools::new(
        &Catalogue::from_value(
            &json!([{"name": "play_music", "description": "Play music.", "parameters": schema}]),
            "test",
        )
        .unwrap(),
    );
    let rule = verdict(&tools, "play nirvana", r#"play_music {"album": "nirvana"}"#, None).rule;
    assert_eq!(rule, Some(Rule::TwoReadings));
}
