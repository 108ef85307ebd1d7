//! What sentences offer to slots.

mod corpus;
mod kinds;
mod properties;

use std::sync::Arc;

use errand_command::Tool;
use errand_mentions::{Fit, Form, Sentence};
use serde_json::{Value, json};

/// Read at ten in the morning of a Wednesday.
fn sentence(text: &str) -> Sentence {
    Sentence::read(text, &"2026-03-11T10:00:00+08:00[+08:00]".parse().unwrap())
}

fn form(properties: Value) -> Form {
    Form::new(&Arc::new(Tool::new("t", "", json!({"properties": properties}))))
}

#[test]
fn a_time_that_reads_as_a_24_hour_one_is_not_moved_to_the_night_unasked() {
    let evening = "2026-03-11T21:00:00+08:00[+08:00]".parse().unwrap();
    let form = form(json!({"time": {"type": "string", "format": "time"}}));
    let table = [
        ("at 10:30", Fit::Ambiguous),
        ("at 10:30 tonight", Fit::Meant),
        ("at 10:30 pm", Fit::Meant),
        ("at half past ten", Fit::Meant),
    ];
    for (text, fit) in table {
        let offers = form.offers(&Sentence::read(text, &evening));
        assert_eq!((&offers[0].value, offers[0].fit), (&json!("22:30:00"), fit), "{text}");
    }
}

/// The offers in short. A value is named if there are several slots, and marked if it must not be used.
fn offered(form: &Form, text: &str) -> String {
    let offers = form.offers(&sentence(text)).into_iter().map(|offer| {
        let name = if form.slots().len() > 1 {
            form.slots()[offer.slot].path.join(".") + "="
        } else {
            String::new()
        };
        let mark = match offer.fit {
            Fit::Meant | Fit::Possible => "",
            Fit::Ambiguous => "?",
            Fit::OutOfRange => "!",
        };
        let value = offer.value.as_str().map_or_else(|| offer.value.to_string(), str::to_owned);
        format!("{name}{value}{mark}")
    });
    offers.collect::<Vec<_>>().join(" ")
}
