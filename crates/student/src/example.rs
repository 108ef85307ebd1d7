//! A sentence with its labels as spans and classes, which is what a student learns from.

use errand_mentions::{Form, Offer, Sentence, Span, Takes, copies, is_same, overlap};
use errand_pipe::Expected;
use errand_review::Words;
use serde_json::{Map, Value};

use crate::syllabus::{How, slot_at};

#[derive(Clone, Debug)]
pub struct Example {
    pub text: String,
    pub intent: Intent,
    /// The case that it came from, unless it was made up.
    pub case: Option<usize>,
}

#[derive(Clone, Debug)]
pub enum Intent {
    Nothing,
    /// Several requests, and the words that join them if those are known.
    Several(Option<Vec<Span>>),
    /// A tool, and its values if those are known.
    Call(usize, Option<Vec<Stated>>),
}

/// One field of a call.
#[derive(Clone, Debug)]
pub struct Stated {
    pub path: Vec<String>,
    pub value: Value,
    pub how: How,
    pub spans: Vec<Span>,
}

impl Example {
    pub fn made_up(text: impl Into<String>, intent: Intent) -> Self {
        Self { text: text.into(), intent, case: None }
    }

    pub fn tool(&self) -> Option<usize> {
        if let Intent::Call(tool, _) = self.intent { Some(tool) } else { None }
    }

    pub fn values(&self) -> &[Stated] {
        if let Intent::Call(_, Some(values)) = &self.intent { values } else { &[] }
    }

    pub fn values_mut(&mut self) -> &mut [Stated] {
        if let Intent::Call(_, Some(values)) = &mut self.intent { values } else { &mut [] }
    }

    /// The params of the call that it teaches.
    pub fn params(&self) -> Value {
        params_of(self.values().iter().map(|stated| (&stated.path[..], stated.value.clone())))
    }

    pub fn words(&self) -> Words {
        let spans = self.values().iter().flat_map(|stated| stated.spans.clone());
        Words::new(&self.text, &spans.collect::<Vec<_>>())
    }

    pub fn is_chinese(&self) -> bool {
        self.text.contains(errand_text::is_han)
    }

    /// Puts `words` in the place of a span, which is all of a value or outside every value.
    pub fn replace(&mut self, span: Span, words: &str) {
        self.text.replace_range(span.clone(), words);
        let moved = |at: usize| at + words.len() - span.len();
        for own in self.values_mut().iter_mut().flat_map(|stated| &mut stated.spans) {
            if *own == span {
                own.end = moved(own.end);
            } else if own.start >= span.end {
                *own = moved(own.start)..moved(own.end);
            }
        }
    }
}

/// Nests values by their paths.
pub fn params_of<'a>(values: impl Iterator<Item = (&'a [String], Value)>) -> Value {
    let mut params = Value::Object(Map::new());
    for (path, value) in values {
        let place = path.iter().try_fold(&mut params, |holder, name| {
            (holder.is_null() || holder.is_object()).then(|| &mut holder[name])
        });
        if let Some(place) = place {
            *place = value;
        }
    }
    params
}

/// Finds each labelled value in its sentence.
pub struct Aligner<'a> {
    form: &'a Form,
    sentence: &'a Sentence,
    offers: Vec<Offer>,
}

impl<'a> Aligner<'a> {
    pub fn new(form: &'a Form, sentence: &'a Sentence) -> Self {
        Self { form, sentence, offers: form.offers(sentence) }
    }

    /// An optional param is taught as absent. Of several acceptable values, one that is stated is taught.
    pub fn expected(&self, expected: &Expected) -> Option<Vec<Stated>> {
        let given =
            expected.params.as_ref()?.iter().filter(|(name, _)| !expected.optional.contains(name));
        let lists = given.filter_map(|(name, values)| Some((name, values.as_array()?.as_slice())));
        Some(self.align(lists))
    }

    pub fn params(&self, params: &Value) -> Vec<Stated> {
        let members = params.as_object().into_iter().flatten();
        self.align(members.map(|(name, value)| (name, std::slice::from_ref(value))))
    }

    fn align<'b>(&self, params: impl Iterator<Item = (&'b String, &'b [Value])>) -> Vec<Stated> {
        let mut params: Vec<_> = params.collect();
        // A long value goes first, so that a short one is not found inside it.
        params.sort_by_key(|(_, values)| {
            std::cmp::Reverse(values.first().and_then(Value::as_str).map(str::len))
        });
        let mut all = Vec::new();
        for (name, values) in params {
            let with = |value| {
                let mut all = all.clone();
                self.add(vec![name.clone()], value, &mut all);
                all
            };
            let unread =
                |all: &Vec<Stated>| all.iter().filter(|stated| stated.spans.is_empty()).count();
            all = values.iter().map(with).min_by_key(unread).unwrap_or(all);
        }
        all
    }

    fn add(&self, path: Vec<String>, value: &Value, all: &mut Vec<Stated>) {
        // Where every param is required, null stands for one that is absent.
        if value.is_null() {
            return;
        }
        let slot = slot_at(self.form, &path);
        let has_members = self.form.slots().iter().any(|slot| slot.path.starts_with(&path));
        if let Some(members) = value.as_object().filter(|_| slot.is_none() && has_members) {
            for (name, member) in members {
                self.add([&path[..], std::slice::from_ref(name)].concat(), member, all);
            }
            return;
        }
        let taken: Vec<Span> = all.iter().flat_map(|stated| stated.spans.clone()).collect();
        let find = |value: &Value| {
            let (slot, described) = slot?;
            let items = if described.is_repeated {
                value.as_array()?.as_slice()
            } else {
                std::slice::from_ref(value)
            };
            let mut spans = taken.clone();
            for item in items {
                spans.push(self.place(slot, item, &spans)?);
            }
            Some(spans.split_off(taken.len()))
                .filter(|spans| !spans.is_empty() && spans.is_sorted_by_key(|span| span.start))
        };
        let read = find(value).map(|spans| (How::Read, spans));
        let negated =
            || Some((How::Negated, find(&negated(value).filter(|_| value.as_f64() < Some(0.0))?)?));
        let (how, spans) =
            read.or_else(negated).unwrap_or_else(|| (How::Constant(value.clone()), Vec::new()));
        all.push(Stated { path, value: value.clone(), how, spans });
    }

    fn place(&self, slot: usize, value: &Value, taken: &[Span]) -> Option<Span> {
        let is_free = |span: &Span| !taken.iter().any(|other| overlap(span, other));
        let is_text = self.form.slots()[slot].takes.contains(&Takes::Text);
        let copied =
            value.as_str().filter(|_| is_text).map(|words| copies(self.sentence.text(), words));
        copied.into_iter().flatten().find(is_free).or_else(|| {
            let offers =
                self.offers.iter().filter(|offer| offer.slot == slot && is_free(&offer.span));
            let stating = offers.filter(|offer| is_same(&offer.value, value));
            stating.min_by_key(|offer| offer.fit).map(|offer| offer.span.clone())
        })
    }
}

pub fn negated(value: &Value) -> Option<Value> {
    match value.as_i64() {
        Some(whole) => whole.checked_neg().map(Value::from),
        None => value.as_f64().map(|number| Value::from(-number)),
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use errand_command::Tool;
    use serde_json::json;

    use super::*;

    #[test]
    fn values_become_spans_or_classes() {
        let properties = json!({
            "step": {"type": "integer"},
            "day": {"type": "string", "format": "date"},
            "guests": {"type": "array", "items": {"type": "string"}},
            "oven": {"type": "object", "properties": {"mode": {"enum": ["grill", "steam"]}}},
            "urgent": {"type": "boolean"},
        });
        let form = Form::new(&Arc::new(Tool::new("cook", "", json!({"properties": properties}))));
        let text = "grill for Ann and Bo tomorrow, twelve cooler";
        let sentence = Sentence::read(text, &"2026-05-13T09:30:00+08:00[+08:00]".parse().unwrap());
        let params = json!({"step": -12, "day": "2026-05-14", "guests": ["ann", "Bo"], "oven": {"mode": "grill"}, "urgent": false});
        let mut example = Example::made_up(
            text,
            Intent::Call(0, Some(Aligner::new(&form, &sentence).params(&params))),
        );
        example.replace(10..13, "Annika");
        example.replace(0..0, "please ");
        let seen = |path: &str| {
            let stated =
                example.values().iter().find(|stated| stated.path.join(".") == path).unwrap();
            (
                stated.how.clone(),
                stated.spans.iter().map(|span| &example.text[span.clone()]).collect(),
            )
        };
        assert_eq!(seen("step"), (How::Negated, vec!["twelve"]));
        assert_eq!(seen("day"), (How::Read, vec!["tomorrow"]));
        assert_eq!(seen("guests"), (How::Read, vec!["Annika", "Bo"]));
        assert_eq!(seen("oven.mode"), (How::Read, vec!["grill"]));
        assert_eq!(seen("urgent"), (How::Constant(false.into()), vec![]));
        assert_eq!(example.params(), params);
    }
}
