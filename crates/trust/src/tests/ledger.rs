use std::sync::Arc;

use errand_command::{Decision, Failure};
use errand_store::{Lesson, Lessons, Sqlite};
use serde_json::json;

use super::proposal;
use crate::report::{Report, State};
use crate::{Ledger, Scope};

const SCOPE: Scope = Scope {
    set: "s",
    tools: "t",
    hosted: "big",
    prompt: Some("Be brief."),
    is_later_turn: false,
    precision: 0.95,
    shadow: false,
};

fn check(ledger: &Ledger, scope: &Scope, tool: &str, hosted: Option<Decision>) {
    let own = proposal(0.99, tool, json!({}));
    let mut ticket = ledger.open(scope, &["model"]);
    let hosted = hosted.unwrap_or_else(|| Decision::ok(&own.commands));
    ticket.judge("model", Some(own));
    ticket.answered_by_hosted(&hosted);
}

#[test]
fn instances_share_one_proof_which_holds_only_in_its_scope() {
    let folder = tempfile::tempdir().unwrap();
    let store = || Arc::new(Sqlite::in_folder(folder.path()));
    std::thread::scope(|threads| {
        for _ in 0..3 {
            threads.spawn(|| {
                let ledger = Ledger::new(store());
                (0..30).for_each(|_| check(&ledger, &SCOPE, "get_time", None));
                check(&ledger, &SCOPE, "get_time", Some(Decision::error(Failure::new("down", ""))));
                ledger.flush();
                assert_eq!(ledger.background_work(), 0);
            });
        }
    });
    let ledger = Ledger::new(store());
    let is_trusted = |scope, model| ledger.open(&scope, &[model]).trusted().is_some();
    assert!(is_trusted(SCOPE, "model") && !is_trusted(SCOPE, "another"));
    let others = [
        Scope { tools: "u", ..SCOPE },
        Scope { hosted: "bigger", ..SCOPE },
        Scope { prompt: Some("Be brief. Ask first."), ..SCOPE },
        Scope { prompt: None, ..SCOPE },
        Scope { is_later_turn: true, ..SCOPE },
        Scope { precision: 0.99, ..SCOPE },
        Scope { shadow: true, ..SCOPE },
    ];
    assert_eq!(others.map(|scope| is_trusted(scope, "model")), [false; 7]);

    let state = || Report::read(&*store(), "").unwrap().sets[0].state;
    assert_eq!(state(), State::Trusted);
    check(&ledger, &others[2], "get_time", None);
    assert!(ledger.metrics().contains("errand_trust_answers_total{set=\"s\",by=\"hosted\"} 91\n"));
    assert_eq!(state(), State::Suspended);
}

#[test]
fn a_disagreement_is_shown_as_text_and_only_while_its_lesson_is_kept() {
    let store = Arc::new(Sqlite::in_memory());
    let ledger = Ledger::new(store.clone());
    let said = "<script>alert(1)</script>\u{1b}[2J";
    let lesson =
        Lesson { set: "s".into(), input: said.into(), commands: "[]".into(), ..Lesson::default() };
    let ids = store.keep_lessons(&[], &[lesson], 9).unwrap();
    let mut refusal = Decision::reply("no");
    refusal.input = said.into();
    check(&ledger, &SCOPE, "get_time", Some(refusal));
    ledger.flush();
    let report = Report::read(&*store, "").unwrap();
    assert!(report.html().contains("&lt;script&gt;alert(1)") && !report.html().contains("<script"));
    assert!(report.text().contains("alert(1)") && !report.text().contains('\u{1b}'));
    store.forget_lessons(&ids).unwrap();
    assert!(!json!(Report::read(&*store, "").unwrap()).to_string().contains("alert"));
}
