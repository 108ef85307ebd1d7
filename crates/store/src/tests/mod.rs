mod lessons;
mod origins;
mod remembering;

use std::os::unix::fs::PermissionsExt;

use super::*;

fn entry(sentence: &str, context: &str) -> Learnt {
    let (sentence, context) = (sentence.to_owned(), context.to_owned());
    Learnt { input: sentence.to_uppercase(), sentence, context, ..Learnt::default() }
}

#[test]
fn entries_are_found_by_sentence_and_context_until_forgotten() {
    let store = &Sqlite::in_memory();
    assert_eq!(store.recall("a'", "x"), Ok(None));
    store.learn(&[entry("a'", "x"), entry("a'", "y"), entry("好", "x")], 9).unwrap();
    assert_eq!(store.recall("a'", "y"), Ok(Some(entry("a'", "y"))));
    assert_eq!(store.recall("好", "y"), Ok(None));
    assert_eq!((store.forget("a'"), store.forget("a'"), store.forget_all()), (Ok(2), Ok(0), Ok(1)));
    assert_eq!((store.learnt(), store.check()), (Ok(Vec::new()), Ok(())));
}

#[test]
fn the_stalest_entry_makes_room() {
    let store = &Sqlite::in_memory();
    for sentence in ["a", "b", "a", "c"] {
        store.learn(&[entry(sentence, "")], 2).unwrap();
    }
    assert_eq!(store.learnt().unwrap(), [entry("c", ""), entry("a", "")]);
}

#[test]
fn only_the_last_sighting_is_kept() {
    let store = &Sqlite::in_memory();
    let up = Sighting { name: "local".into(), fault: None, unix_seconds: 1 };
    let down = Sighting { fault: Some("worker_died".into()), unix_seconds: 2, ..up.clone() };
    store.record(&up).and_then(|()| store.record(&down)).unwrap();
    assert_eq!((store.last_seen("local"), store.last_seen("remote")), (Ok(Some(down)), Ok(None)));
}

#[test]
fn the_file_is_made_by_the_first_write_and_is_private() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::in_folder(&folder.path().join("new"));
    store.learnt().unwrap();
    assert!(!store.file().exists());
    store.learn(&[entry("a", "")], 9).unwrap();
    assert_eq!(store.file().metadata().unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn writers_at_once_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    std::thread::scope(|scope| {
        for writer in 0..16 {
            let store = Sqlite::in_folder(folder.path());
            scope.spawn(move || {
                for turn in 0..3 {
                    store.recall("", "").unwrap();
                    store.learn(&[entry(&format!("{writer} {turn}"), "")], 99).unwrap();
                }
            });
        }
    });
    assert_eq!(Sqlite::in_folder(folder.path()).learnt().unwrap().len(), 48);
}

#[test]
fn damaged_foreign_and_newer_files_are_refused_and_left_alone() {
    let database = |sql: &str| {
        let file = tempfile::NamedTempFile::new().unwrap();
        rusqlite::Connection::open(&file).unwrap().execute_batch(sql).unwrap();
        std::fs::read(&file).unwrap()
    };
    let table = [
        (b"x".to_vec(), "damaged"),
        (b"not a database".repeat(99), "damaged"),
        (database("CREATE TABLE theirs (a)"), "damaged"),
        (database("PRAGMA application_id = 0x45524e44; PRAGMA user_version = 999"), "newer"),
    ];
    for (bytes, cause) in table {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::in_folder(folder.path());
        std::fs::write(store.file(), &bytes).unwrap();
        for error in [store.learnt().unwrap_err(), store.learn(&[entry("a", "")], 9).unwrap_err()] {
            assert!(error.to_string().contains(cause), "{error}");
        }
        assert_eq!(std::fs::read(store.file()).unwrap(), bytes);
    }
}

#[test]
fn a_flood_of_new_proofs_pushes_out_no_established_one() {
    let store = Sqlite::in_memory();
    let mut change = |key: &str, old: Option<&str>| Proof {
        record: format!("{}+", old.unwrap_or_default()),
        is_established: key == "old",
    };
    let flood: Vec<String> = (0..=MOST_PROOFS).map(|number| number.to_string()).collect();
    store.change_proofs(&["old", "old"], &mut change).unwrap();
    store.change_proofs(&Vec::from_iter(flood.iter().map(String::as_str)), &mut change).unwrap();
    let found = ["old", "0", "1"].map(|key| store.proof(key).unwrap());
    assert_eq!(found, [Some("++".into()), None, Some("+".into())]);
}
