//! A phrase on the first line, matched against the sentence that follows it.
#![no_main]

#[path = "../../crates/route/src"]
mod route {
    pub mod normalised;
    pub mod template;
}

use std::sync::LazyLock;

use errand_command::{Catalogue, Request};
use route::normalised::{self, Normalised};
use route::template::phrase::{Phrase, escape};
use route::template::{Input, Match, Templates};
use serde_json::json;

/// One tool, with a param of each kind of slot.
static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| {
    let properties = json!({
        "i": {"type": "integer"},
        "n": {"type": "number"},
        "s": {"type": "string"},
        "message": {"type": "string"},
        "title": {"type": "string"},
        "d": {"type": "string", "format": "date-time"},
        "b": {"type": "boolean"},
        "e": {"enum": ["red", "dark red", "红"]},
        "l": {"type": "array", "items": {"type": "integer"}},
    });
    Catalogue::from_value(&json!([{"name": "t", "parameters": {"properties": properties}}]), "fuzz")
        .unwrap()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (phrase, request) = text.split_once('\n').unwrap_or((text, text));
    let Some(sentence) = Normalised::new(request) else { return };
    let mut request = Request::new(request);
    request.now = Some("2026-03-11T10:00:00+08:00".into());
    let literal = Phrase::parse(&escape(sentence.text)).unwrap();
    assert!(!literal.layouts(&sentence, &|_, _| true).is_empty(), "escaped text matches itself");
    let input = Input::new(&sentence, &request);
    if let Ok(templates) = Templates::new(&CATALOGUE.tools()[0], &[phrase.to_owned()])
        && let Match::One { .. } = templates.apply(&input)
    {
        assert!(input.has_clues(&templates.clues()), "the index hides no match");
    }
});
