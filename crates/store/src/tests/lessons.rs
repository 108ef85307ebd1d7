use crate::*;

fn set(id: &str) -> StoredSet {
    StoredSet { id: id.into(), definition: "{}".into() }
}

fn label(sentence: &str, commands: &str) -> Lesson {
    Lesson {
        set: "s".into(),
        sentence: sentence.into(),
        commands: commands.into(),
        ..Lesson::default()
    }
}

fn correction(sentence: &str, commands: &str) -> Lesson {
    Lesson { is_correction: true, ..label(sentence, commands) }
}

fn keep(store: &dyn Store, lesson: Lesson, capacity: usize) -> i64 {
    store.keep_lessons(&[set(&lesson.set)], &[lesson], capacity).unwrap()[0]
}

fn commands(store: &dyn Store) -> Vec<String> {
    store.lessons(Some("s")).unwrap().into_iter().map(|lesson| lesson.commands).collect()
}

#[test]
fn a_correction_outranks_a_label_and_is_the_last_to_make_room() {
    let store = &Sqlite::in_memory();
    let first = keep(store, label("a", "model"), 2);
    assert_eq!(keep(store, label("a", "model"), 2), first);
    assert_eq!(store.correction("s", "a", None), Ok(None));
    let corrected = keep(store, correction("a", "person"), 2);
    assert_eq!(keep(store, label("a", "model again"), 2), corrected);
    keep(store, label("b", "old"), 2);
    keep(store, label("c", "new"), 2);
    assert_eq!(commands(store), ["person", "new"]);

    keep(store, Lesson { scene: Some("lab".into()), ..correction("a", "in the lab") }, 9);
    let found = |scene| store.correction("s", "a", scene).unwrap().unwrap().commands;
    assert_eq!([None, Some("hall"), Some("lab")].map(found), ["person", "person", "in the lab"]);
    assert_eq!(store.correction("other", "a", None), Ok(None));
}

#[test]
fn a_flood_of_sets_drops_none_that_a_person_corrected_or_taught() {
    let store = &Sqlite::in_memory();
    keep(store, correction("a", "person"), 9);
    store.mark_taught(&set("taught"), 0).unwrap();
    for number in 0..MOST_UNTENDED_SETS + 2 {
        keep(store, Lesson { set: number.to_string(), ..label("a", "") }, 9);
    }
    let ids: Vec<String> = store.tool_sets().unwrap().into_iter().map(|set| set.id).collect();
    let has = |id: &str| ids.iter().any(|own| own == id);
    assert_eq!(["s", "taught", "1", "2"].map(has), [true, true, false, true]);

    let all: Vec<i64> = store.lessons(None).unwrap().iter().map(|lesson| lesson.id).collect();
    assert_eq!(store.forget_lessons(&all), Ok(MOST_UNTENDED_SETS + 1));
    assert_eq!(store.tool_sets().unwrap(), [set("taught")]);
}

#[test]
fn a_lesson_that_came_during_teaching_still_waits() {
    let store = &Sqlite::in_memory();
    let last = keep(store, label("a", ""), 9);
    keep(store, label("b", ""), 9);
    store.mark_taught(&set("s"), last).unwrap();
    let lessons = store.lessons(None).unwrap();
    assert_eq!((lessons[0].is_taught, lessons[1].is_taught), (true, false));
}

#[test]
fn a_file_of_format_1_gains_lessons_and_loses_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::in_folder(folder.path());
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/store/format-1.db");
    std::fs::copy(fixture, store.file()).unwrap();
    let rows = || -> Vec<i64> {
        let file = rusqlite::Connection::open(store.file()).unwrap();
        let count =
            |table| file.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        ["learnt", "turns", "memories", "sightings"].map(|table| count(table).unwrap()).into()
    };
    let before = rows();
    assert_eq!(store.lessons(None), Ok(Vec::new()));
    keep(&store, correction("a", "person"), 9);
    assert_eq!((commands(&store), rows()), (vec!["person".to_owned()], before));
}

#[test]
fn neither_capacity_nor_a_flood_of_sets_takes_what_a_person_gave() {
    let store = &Sqlite::in_memory();
    for sentence in ["a", "b", "c"] {
        keep(store, correction(sentence, sentence), 2);
    }
    assert_eq!(commands(store), ["a", "b", "c"]);
    for number in 0..2 * MOST_UNTENDED_SETS {
        keep(store, Lesson { set: number.to_string(), is_imported: true, ..label("a", "") }, 9);
    }
    assert_eq!(store.tool_sets().unwrap().len(), 2 * MOST_UNTENDED_SETS + 1);
}

#[test]
fn a_lesson_keeps_its_marks_its_wording_and_a_differing_proposal() {
    let store = &Sqlite::in_memory();
    let said = Lesson { input: "A".into(), ..label("a", "model") };
    keep(store, Lesson { is_private: true, has_context: true, ..said.clone() }, 9);
    keep(store, said, 9);
    assert_eq!(
        ["A", "B"].map(|input| store.note_proposal("s", input, "local")),
        [Ok(true), Ok(false)]
    );
    let kept = store.lessons(None).unwrap().remove(0);
    assert_eq!(
        (kept.is_private, kept.has_context, kept.proposal.as_deref()),
        (true, false, Some("local"))
    );

    let id =
        keep(store, Lesson { wording: Some("b {n}".into()), ..correction("b 1", "person") }, 9);
    assert_eq!(Vec::from_iter(store.wordings("s").unwrap().iter().map(|one| one.id)), [id]);
    store.mark_taught(&set("s"), id - 1).unwrap();
    let counts = LessonCounts { set: "s".into(), taught: 1, waiting: 1, waiting_corrections: 1 };
    assert_eq!(store.lesson_counts(), Ok(vec![counts]));
}

#[test]
fn a_correction_and_a_memory_of_format_2_are_found_by_todays_words() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::in_folder(folder.path());
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/store/format-2.db");
    std::fs::copy(fixture, store.file()).unwrap();
    let old = "
        INSERT INTO lessons VALUES (2, 's', '開燈', NULL, '開燈', NULL, '[]', '', 1, 0, 0, 0);
        INSERT INTO memories VALUES (2, 'long_term', '', 'I like swimming', 0, 0, 0);
        INSERT INTO memory_terms (rowid, terms) VALUES (2, 'llik lswimm');
    ";
    rusqlite::Connection::open(store.file()).unwrap().execute_batch(old).unwrap();
    assert_eq!(store.correction("s", "开灯", None).unwrap().unwrap().input, "開燈");
    let search = Search { text: "swimming", session: None, is_explicit: false, limit: 5 };
    assert_eq!(store.search(&search).unwrap()[0].id, 2);
}
