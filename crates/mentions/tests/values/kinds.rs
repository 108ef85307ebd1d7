//! What a corpus line cannot say.

use errand_language::lexicon::{units, zones};
use errand_mentions::{Aligned, Fit, arithmetic, time_zone, unit_definition};
use serde_json::json;

use crate::{form, sentence};

#[test]
fn every_listed_unit_has_a_size_and_every_listed_place_a_zone() {
    for (key, names) in units::NAMES.iter().chain(units::NAMES_ALONE) {
        for name in names.split('|') {
            let (size, base) = unit_definition(name).expect(name);
            assert!(key.starts_with(&format!("{size} {base}")), "{name} is listed twice");
            assert!(size.split('/').all(|part| part.parse::<f64>().is_ok()), "{key}");
        }
    }
    for (zone, names) in [zones::PLACES, zones::REGIONS, zones::SEASONAL].concat() {
        for name in names.split('|') {
            assert_eq!(time_zone(name).expect(name).iana_name(), Some(zone));
        }
    }
}

#[test]
fn the_shares_of_one_duration_have_words_of_their_own() {
    let whole = json!({"type": "integer"});
    let offers = form(json!({"hours": whole, "minutes": whole})).offers(&sentence("2.5 hours"));
    assert!(offers[0].span.end <= offers[1].span.start);
}

#[test]
fn one_item_of_a_range_is_written_out_as_all_of_them() {
    let form = form(json!({"pages": {"type": "array", "items": {"type": "integer"}}}));
    let sentence = sentence("print pages 1, 3-5 and 9");
    for written in [json!([1, 3, 9]), json!([1, 5, 9]), json!([1, 3, 4, 5, 9])] {
        let call = Aligned::new(&form, &sentence, &json!({"pages": written}));
        assert_eq!(call.as_typed(&sentence, true), json!({"pages": [1, 3, 4, 5, 9]}));
    }
}

#[test]
fn a_choice_that_is_an_everyday_word_is_only_possible() {
    let offers = form(json!({"state": {"enum": ["on", "idle"]}})).offers(&sentence("idle on"));
    assert_eq!(Vec::from_iter(offers.iter().map(|offer| offer.fit)), [Fit::Meant, Fit::Possible]);
}

#[test]
fn a_very_long_text_has_a_bounded_number_of_values() {
    assert_eq!(sentence(&"1234567; ".repeat(12_000)).mentions().len(), 500);
}

#[test]
fn a_whole_answer_has_one_value_and_nothing_else() {
    let form = form(
        json!({"seconds": {"type": "integer"}, "on": {"type": "boolean"}, "day": {"type": "string", "format": "date"}}),
    );
    let read = |slot, text| form.read_whole(slot, &sentence(text));
    assert_eq!(read(0, "for four minutes, please"), Some(json!(240)));
    assert_eq!(read(1, "關閉"), Some(json!(false)));
    assert_eq!(read(2, "on Friday"), Some(json!("2026-03-13")));
    assert_eq!(
        [read(0, "not four minutes"), read(0, "4 or 5"), read(2, "3/4/2027")],
        [None, None, None]
    );
}

#[test]
fn recursive_schemas_end() {
    let form = form(json!({"n": {"type": "integer", "minimum": -5}, "next": {"$ref": "#"}}));
    assert_eq!(form.slots().len(), 4);
    assert!(form.slots()[form.slot_at(&["next", "n"]).unwrap()].is_signed());
}

#[test]
fn calculations_are_read_whole_or_not_at_all() {
    for (text, expected) in [
        ("what is seventeen times 23?", Some("17 * 23")),
        ("二百一十六乘以三十五等于多少", Some("216 * 35")),
        ("200打八折", Some("200 * 0.8")),
        ("the square root of 81", Some("sqrt(81)")),
        ("(2 + 3) * 4", Some("(2 + 3) * 4")),
        ("80 plus 15%", Some("80 * (1 + 0.15)")),
        ("2 + 3 and the log of 7", None),
        ("sin(2 + 3)", None),
        ("42", None),
    ] {
        assert_eq!(
            arithmetic(&sentence(text)).map(|(_, plain)| plain).as_deref(),
            expected,
            "{text}"
        );
    }
}

#[test]
fn an_evening_that_starts_a_time_is_no_length_of_time() {
    let kinds = |text: &str| {
        let all = super::sentence(text).mentions().to_vec();
        all.iter().filter(|one| !one.is_weak).map(|one| one.kind).collect::<Vec<_>>()
    };
    assert_eq!(kinds("约一个晚上八点的会"), [errand_mentions::Kind::Time]);
}

#[test]
fn a_required_param_that_may_be_null_is_optional_and_gets_null() {
    let stop = json!({
        "properties": {"name": {"type": "string"}, "wait": {"type": ["integer", "null"]}},
        "required": ["name", "wait"],
    });
    let schema = json!({
        "properties": {
            "city": {"type": "string"},
            "days": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
            "note": {"type": ["string", "null"]},
            "stops": {"type": "array", "items": stop},
        },
        "required": ["city", "days", "stops"],
    });
    let form = errand_mentions::Form::new(&errand_command::Tool::new("t", "", schema).into());
    assert_eq!(["city", "days", "note"].map(|name| form.requires(name)), [true, false, false]);
    assert!(!form.slots()[form.slot_at(&["days"]).unwrap()].is_required);
    let mut params = json!({"city": "Graz", "stops": [{"name": "Linz"}]});
    form.fill_nulls(&mut params);
    assert_eq!(
        params,
        json!({"city": "Graz", "stops": [{"name": "Linz", "wait": null}], "days": null})
    );
}
