//! The values of an enum that are units or quantities, however the sentence spells them.

use super::Candidate;
use crate::measure::{self, Measure};
use crate::scan::Reading;
use crate::unit::{self, Dimension};
use crate::{Fit, Sentence, Slot};
use errand_language::{Tokens, is_among};

/// A longer enum is a list of names.
const MOST_CHOICES: usize = 32;
/// A sign that several currencies share stands for none.
const CURRENCIES: [(&str, &str); 7] = [
    ("usd", "$|dollar|dollars|us dollars|buck|bucks|美元|美金"),
    ("eur", "€|euro|euros|欧元|歐元"),
    ("gbp", "£|pound|pounds|quid|英镑|英鎊"),
    ("jpy", "yen|日元"),
    ("cny", "yuan|rmb|元|块|块钱|人民币|人民幣"),
    ("inr", "₹|rupee|rupees"),
    ("hkd", "港币|港幣|港元"),
];

pub fn offers(slot: &Slot, sentence: &Sentence) -> Vec<Candidate> {
    let mut all = Vec::new();
    let choices = slot.choices().iter().filter(|_| slot.choices().len() <= MOST_CHOICES);
    for found in sentence.found.iter().filter(|found| !found.is_second && !found.is_weak) {
        let Reading::Measure(said) = &found.reading else { continue };
        let unit_span = said.unit_span(sentence.text());
        let words = sentence.text()[unit_span.clone()].to_lowercase();
        for (choice, name) in choices.clone().filter_map(|one| Some((one, one.as_str()?))) {
            if is_amount(name, said) {
                all.push((found.span.clone(), choice.clone(), Fit::Meant));
            } else if slot.is_source_unit() && is_unit(name, said, &words) {
                all.push((unit_span.clone(), choice.clone(), Fit::Meant));
            }
        }
    }
    all
}

/// "5 minutes" for "five mins".
fn is_amount(name: &str, said: &Measure) -> bool {
    let tokens = Tokens::new(name);
    let mut cursor = tokens.cursor();
    let own = measure::read(&mut cursor).filter(|_| cursor.is_done());
    own.filter(|own| own.unit().dimension != Dimension::Money)
        .and_then(|own| own.total(said.unit()))
        .is_some_and(|amount| Some(amount) == said.total(said.unit()))
}

/// "lb" for "pounds", and "EUR" for "€".
fn is_unit(name: &str, said: &Measure, words: &str) -> bool {
    if let Some((_, names)) = CURRENCIES.iter().find(|(code, _)| code.eq_ignore_ascii_case(name)) {
        return is_among(words, names);
    }
    let tokens = Tokens::new(name);
    let mut cursor = tokens.cursor();
    let own = unit::read(&mut cursor).filter(|_| cursor.is_done());
    own.is_some_and(|own| {
        own == said.unit() && ![Dimension::Money, Dimension::Other].contains(&own.dimension)
    })
}
