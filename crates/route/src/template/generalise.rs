//! From one sentence and its command to a phrase that takes any values.

use std::ops::Range;

use errand_command::{Command, Request};
use errand_mentions::{Form, contains, overlap};
use serde_json::{Map, Value};

use super::phrase::escape;
use super::{Input, Match, Templates};
use crate::normalised::Normalised;

/// A longer sentence is unlikely to be said again with other values.
const MAX_CHARACTERS: usize = 160;

/// A phrase that the tool lacks and that gives back this command, and the params that have no slot in it.
pub(crate) fn phrase_for(
    request: &Request,
    command: &Command,
) -> Option<(String, Map<String, Value>)> {
    let sentence = Normalised::new(&request.input)
        .filter(|sentence| sentence.characters.len() <= MAX_CHARACTERS)?;
    let input = Input::new(&sentence, request);
    let tool = command.tool();
    let form = Form::new(tool);
    let (mut slots, mut fixed) = (Vec::new(), Map::new());
    let unbound = command.params().iter().filter(|(name, _)| !tool.bound().contains_key(*name));
    for (name, value) in unbound {
        let items = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
        let place = |item| Some((place(&input, &form, form.slot_at(&[name])?, item)?, Some(name)));
        let places = items.iter().map(place).collect::<Option<Vec<_>>>();
        match places.filter(|places| !places.is_empty()) {
            Some(places) => slots.extend(places),
            None => drop(fixed.insert(name.clone(), value.clone())),
        }
    }
    slots.sort_by_key(|(range, _)| range.start);

    // Any phrase matches between courtesies, so these are left out.
    let first = slots.first().map_or(usize::MAX, |(range, _)| range.start);
    let last = slots.last().map_or(0, |(range, _)| range.end);
    let mut at = *input.starts().iter().rfind(|start| **start <= first)?;
    let end = *input.ends().iter().rfind(|end| **end >= last)?;
    let (mut phrase, mut has_words) = (String::new(), false);
    for (range, name) in slots.into_iter().chain([(end..end, None)]) {
        let between: String = sentence.characters.get(at..range.start)?.iter().collect();
        phrase += &(escape(&between) + &name.map(|name| format!("{{{name}}}")).unwrap_or_default());
        has_words |= between.contains(char::is_alphabetic);
        at = range.end;
    }
    let gives_it_back = |phrases: &[String]| {
        let Ok(mut templates) = Templates::new(tool, phrases) else { return false };
        templates.fixed.clone_from(&fixed);
        let is_it = |given: &Command| {
            let has =
                |(name, value)| given.params().get(name).is_some_and(|own| is_same(own, value));
            command.params().iter().all(has)
        };
        matches!(templates.apply(&input), Match::One { command, .. } if is_it(&command))
    };
    // A phrase with no words of its own would take every request.
    let is_useful =
        has_words && !gives_it_back(&tool.phrases) && gives_it_back(std::slice::from_ref(&phrase));
    is_useful.then_some((phrase, fixed))
}

/// The fewest characters that state a value. If two places do, it is open which one is the slot.
fn place(input: &Input, form: &Form, slot: usize, value: &Value) -> Option<Range<usize>> {
    let sentence = input.sentence;
    let mut offers = form.offers(input.whole());
    offers.retain(|offer| offer.slot == slot && is_same(&offer.value, value));
    let edges = || (0..=sentence.characters.len()).filter(|at| sentence.is_edge(*at));
    let ranges = edges()
        .flat_map(|start| edges().filter(move |end| *end > start).map(move |end| start..end));
    let states_it = |range: &Range<usize>| {
        let span = sentence.span(range.clone());
        let is_offered = offers.iter().any(|offer| contains(&offer.span, &span));
        let typed = is_offered.then(|| input.typed(form, slot, range.clone())).flatten();
        is_same(&typed.unwrap_or_else(|| sentence.original(range.clone()).into()), value)
    };
    let places: Vec<Range<usize>> = ranges.filter(states_it).collect();
    let shortest = places.iter().min_by_key(|place| place.len())?;
    places.iter().all(|other| overlap(other, shortest)).then(|| shortest.clone())
}

/// Text is the same in any letter case, and a number whether or not it has a decimal point.
fn is_same(found: &Value, value: &Value) -> bool {
    let as_text = |value: &Value| value.to_string().to_lowercase();
    as_text(found) == as_text(value)
        || found.as_f64().is_some_and(|number| Some(number) == value.as_f64())
}

#[cfg(test)]
mod tests {
    use errand_command::{Call, Catalogue};
    use serde_json::json;

    use super::*;

    #[test]
    fn only_values_that_appear_once_become_slots() {
        let catalogue = json!([{"name": "t", "phrases": ["old {n}"], "aliases": {"room": {"r2": ["kitchen"]}},
            "parameters": {"properties": {"n": {"type": "number"}, "room": {"enum": ["r2"]}, "text": {},
                "seconds": {"type": "integer"}}}}]);
        let catalogue = Catalogue::from_value(&catalogue, "test").unwrap();
        let table = [
            (
                "Dim the Kitchen to twenty five!",
                json!({"n": 25.0, "room": "r2"}),
                Some("dim the {room} to {n}"),
            ),
            ("亮度调到十二", json!({"n": 12}), Some("亮度调到{n}")),
            ("note (now) buy Milk", json!({"text": "buy milk"}), Some(r"note \(now\) {text}")),
            ("dim it a bit", json!({"n": 30}), None),
            ("brew for two minutes", json!({"seconds": 120}), Some("brew for {seconds}")),
            ("from 5 to 5", json!({"n": 5}), None),
            ("anything", json!({"text": "anything"}), None),
            ("old 3", json!({"n": 3}), None),
        ];
        for (input, params, phrase) in table {
            let command = catalogue.validate(Call::new("t", params)).unwrap();
            let found =
                phrase_for(&Request::new(input), &command).filter(|(_, fixed)| fixed.is_empty());
            assert_eq!(found.map(|(phrase, _)| phrase).as_deref(), phrase, "{input}");
        }
    }
}
