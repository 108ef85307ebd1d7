use super::*;

fn turn(line: &str, unix_seconds: i64) -> Turn {
    Turn { unix_seconds, scene: Some("den".into()), line: line.into() }
}

fn add(store: &dyn Store, layer: &Layer, texts: &[impl AsRef<str>]) -> Vec<i64> {
    store
        .remember(
            &texts
                .iter()
                .map(|text| Memory::new(text.as_ref(), layer.clone(), 1))
                .collect::<Vec<_>>(),
        )
        .unwrap()
}

fn found(store: &dyn Store, text: &str, session: Option<&str>, is_explicit: bool) -> Vec<String> {
    let memories = store.search(&Search { text, session, is_explicit, limit: 5 }).unwrap();
    memories.into_iter().map(|memory| memory.text).collect()
}

#[test]
fn sessions_keep_their_own_turns_in_order() {
    let store = &Sqlite::in_memory();
    for (time, (session, line)) in
        [("a", "1"), ("好'", "2"), ("a", "3"), ("a", "4")].into_iter().enumerate()
    {
        store.add_turn(session, &turn(line, time as i64)).unwrap();
    }
    assert_eq!(store.turns("a", 2).unwrap(), [turn("3", 2), turn("4", 3)]);
    let sessions = store.sessions().unwrap();
    let summary: Vec<_> =
        sessions.iter().map(|one| (&*one.name, one.turns, one.unix_seconds)).collect();
    assert_eq!(summary, [("a", 3, 3), ("好'", 1, 1)]);
    assert_eq!([0, 1].map(|_| store.delete_session("a").unwrap().turns), [3, 0]);
    assert_eq!(
        (store.turns("a", usize::MAX), store.sessions().unwrap().len()),
        (Ok(Vec::new()), 1)
    );
}

#[test]
fn a_request_finds_related_memories_and_no_others() {
    let facts = [
        "我喜欢喝拿铁咖啡",
        "我养了一只猫",
        "我住在上海",
        "我每天早上跑步",
        "I am allergic to peanuts",
        "My sister's name is Mira and she has 3 kids",
        "The Wi-Fi at 办公室 is slow",
    ];
    let table: &[(&str, &[usize])] = &[
        ("给我推荐一杯咖啡", &[0]),
        ("我喜欢喝什么", &[0]),
        ("给猫买点吃的", &[1]),
        ("我住哪里", &[2]),
        ("上海明天天气怎么样", &[2]),
        ("a recipe without any PEANUT", &[4]),
        ("when is my sister's birthday?", &[5]),
        ("办公室的wi-fi", &[6]),
        ("explain tides", &[]),
        ("I would like to know what you have for me", &[]),
        ("zoom to 3", &[]),
        ("给我解释一下海洋潮汐", &[]),
        ("我喜欢什么样的电影", &[]),
        ("今天天气怎么样", &[]),
        ("\" OR * NEAR( terms: ^-", &[]),
        ("", &[]),
    ];
    let store = &Sqlite::in_memory();
    add(store, &Layer::LongTerm, &facts);
    for (request, expected) in table {
        let expected: Vec<&str> = expected.iter().map(|index| facts[*index]).collect();
        assert_eq!(found(store, request, None, false), expected, "{request}");
    }
}

#[test]
fn each_layer_is_seen_only_where_it_should_be() {
    let store = &Sqlite::in_memory();
    add(store, &Layer::LongTerm, &["tea long"]);
    add(store, &Layer::Session("a".into()), &["tea own"]);
    add(
        store,
        &Layer::Session("b".into()),
        &(0..99).map(|number| format!("tea {number}")).collect::<Vec<_>>(),
    );
    add(store, &Layer::Archived, &["tea old"]);
    assert_eq!(found(store, "tea", Some("a"), false), ["tea own", "tea long"]);
    assert_eq!(found(store, "tea", None, true), ["tea old", "tea long"]);
    assert_eq!(
        (store.delete_session("a"), store.forget_layer(&Layer::Session("b".into()))),
        (Ok(Deleted { memories: 1, ..Deleted::default() }), Ok(()))
    );
    assert_eq!(
        (store.memories().unwrap().len(), found(store, "tea", Some("a"), false).len()),
        (2, 1)
    );
}

#[test]
fn an_old_memory_is_found_among_many_that_share_each_of_its_words() {
    let store = &Sqlite::in_memory();
    add(store, &Layer::LongTerm, &["green tea"]);
    let others =
        (0..200).flat_map(|number| [format!("green car {number}"), format!("black tea {number}")]);
    add(store, &Layer::LongTerm, &others.collect::<Vec<_>>());
    assert_eq!(found(store, "some green tea", None, false)[0], "green tea");
}

#[test]
fn a_memory_is_renewed_moved_and_forgotten() {
    let store = &Sqlite::in_memory();
    let ids = add(store, &Layer::LongTerm, &["tea", "jam"]);
    let again = Memory { is_private: true, ..Memory::new("tea", Layer::LongTerm, 5) };
    assert_eq!(store.remember(std::slice::from_ref(&again)), Ok(vec![ids[0]]));
    store.touch(&ids[..1], 9).unwrap();
    let mut tea = store.memories().unwrap().remove(0);
    assert_eq!(tea, Memory { id: ids[0], created: 1, used: 9, ..again });
    tea.layer = Layer::Archived;
    let gone = Memory { id: 99, ..Memory::new("gone", Layer::LongTerm, 1) };
    assert_eq!(store.revise(&[ids[1], 99], &[tea.clone(), gone]), Ok(1));
    assert_eq!(
        (store.memories(), found(store, "tea jam", None, false)),
        (Ok(vec![tea]), Vec::new())
    );
    assert!(add(store, &Layer::LongTerm, &["new"])[0] > ids[1]);
}

#[test]
fn what_is_forgotten_leaves_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let store = Sqlite::in_folder(folder.path());
    let holds_it =
        || std::fs::read(store.file()).unwrap().windows(7).any(|bytes| bytes == b"quixotl");
    let ids = add(&store, &Layer::LongTerm, &["my word is quixotl", "other"]);
    store.add_turn("a", &turn("quixotl", 1)).unwrap();
    assert!(holds_it());
    store.revise(&ids[..1], &[]).and_then(|_| store.delete_session("a")).unwrap();
    assert!(!holds_it());
}

#[test]
fn the_file_of_each_format_is_still_read_and_written() {
    for version in 1..=crate::sqlite::VERSION {
        let folder = tempfile::tempdir().unwrap();
        let store = Sqlite::in_folder(folder.path());
        let fixture =
            format!("{}/../../fixtures/store/format-{version}.db", env!("CARGO_MANIFEST_DIR"));
        std::fs::copy(fixture, store.file()).unwrap();
        assert_eq!(found(&store, "给我推荐一杯咖啡", None, false), ["我喜欢喝拿铁咖啡"]);
        assert!(store.turns("home", 9).unwrap()[0].line.contains("lamp"));
        if version > 1 {
            assert_eq!(store.lessons(None).unwrap()[0].input, "a dozen dozens");
        }
        add(&store, &Layer::LongTerm, &["green tea"]);
        assert_eq!((found(&store, "tea", None, false).len(), store.check()), (1, Ok(())));

        // A change to the tables must come with a migration, or older files would lack it.
        let new = Sqlite::in_folder(&folder.path().join("new"));
        new.check().unwrap();
        let names = |store: &Sqlite| -> Vec<String> {
            let query = "SELECT tables.name || coalesce('.' || columns.name, '') FROM sqlite_schema AS tables
                LEFT JOIN pragma_table_info(tables.name) AS columns ORDER BY 1";
            store
                .read(|file| file.prepare(query)?.query_map([], |row| row.get(0))?.collect())
                .unwrap()
        };
        assert_eq!(names(&store), names(&new));
    }
}
