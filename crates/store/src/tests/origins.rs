use super::*;

fn learn(store: &Sqlite, sentence: &str, session: Option<&str>) {
    let session = session.map(str::to_owned);
    store.learn(&[Learnt { session: session.clone(), ..entry(sentence, "") }], 9).unwrap();
    let lesson =
        Lesson { set: "s".into(), sentence: sentence.into(), session, ..Lesson::default() };
    store.keep_lessons(&[], &[lesson], 9).unwrap();
}

/// The sentences of the cache, which the lessons must have too.
fn sentences(store: &Sqlite) -> Vec<String> {
    let cached = store.learnt().unwrap().into_iter().rev().map(|entry| entry.sentence).collect();
    let taught = store.lessons(None).unwrap().into_iter().map(|lesson| lesson.sentence);
    assert_eq!(Vec::from_iter(taught), cached);
    cached
}

#[test]
fn what_was_learnt_goes_with_the_last_session_that_it_came_from() {
    let store = Sqlite::in_memory();
    let (odd, other) = (Some("好\"\\\n"), Some("b"));
    for (sentence, session) in
        [("own", odd), ("both", odd), ("both", other), ("common", None), ("common", odd)]
    {
        learn(&store, sentence, session);
    }
    let deleted = store.delete_session(odd.unwrap()).unwrap();
    assert_eq!((deleted.cache_entries, deleted.lessons), (1, 1));
    assert_eq!(sentences(&store), ["both", "common"]);
    store.delete_session("b").unwrap();
    assert_eq!(sentences(&store), ["common"]);
}

#[test]
fn an_entry_of_format_2_goes_with_the_only_session_that_said_it() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::in_folder(folder.path());
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/store/format-2.db");
    std::fs::copy(fixture, store.file()).unwrap();
    let old = r#"
        INSERT INTO learnt VALUES (1, 'own', '', 'Own', NULL, '[]'), (2, 'both', '', 'Both', NULL, '[]');
        INSERT INTO lessons VALUES (2, 's', 'own', NULL, 'Own', NULL, '[]', '', 0, 0, 0, 0);
        INSERT INTO turns (session, unix_seconds, line) VALUES
            ('a', 0, '{"input": "Own"}'), ('a', 0, '{"input": "Both"}'), ('b', 0, '{"input": "Both"}');
    "#;
    rusqlite::Connection::open(store.file()).unwrap().execute_batch(old).unwrap();
    let marks = store.lessons(None).unwrap().into_iter().map(|lesson| lesson.has_context);
    assert_eq!(Vec::from_iter(marks), [false, true]);
    let deleted = Deleted { turns: 2, memories: 0, cache_entries: 1, lessons: 1 };
    assert_eq!(store.delete_session("a"), Ok(deleted));
    assert_eq!(store.learnt().unwrap()[0].input, "Both");
}
