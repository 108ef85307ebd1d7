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
