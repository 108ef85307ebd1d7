//! From the heads' chances to a tool's params.
//!
//! A beam finds the likely taggings. Each is weighed by the classes that agree with it, and those that
//! give the same params are added up. What cannot be written keeps its share, so that it lowers the
//! confidence and is never replaced by the next best thing.

use std::slice;

use errand_language::rank::terms;
use errand_mentions::{
    Aligned, Form, Kind, Offer, Sentence, Span, Takes, contains, is_same, overlap, scalars,
    signed_offers,
};
use serde_json::Value;

use crate::Student;
use crate::chain::{Chain, is_inside};
use crate::example::{negated, params_of};
use crate::syllabus::{How, Syllabus, Taught, is_public, slot_at};

const BEAM: usize = 48;
/// A tag that is less likely than this is not tried.
const FAINT: f64 = 1e-4;
/// The chain does not know that a field has one value. Two that are read from mentions are mostly
/// two that were meant, while two stretches of text are mostly a slip.
const TWICE_READ: f64 = 0.5;
const TWICE_COPIED: f64 = 0.03;

#[derive(Clone, Default)]
struct Tagging {
    chance: f64,
    last: usize,
    /// Each field and its pieces.
    spans: Vec<(usize, Span)>,
}

#[derive(Clone, PartialEq)]
enum Filling {
    Absent,
    Value(Value),
    Beyond,
}

/// The likeliest params, unless the likeliest thing is something that a student cannot write.
pub struct Decoded {
    pub params: Option<Value>,
    /// Their share of all that the heads agree on.
    pub share: f64,
    /// How much that is.
    pub agreement: f64,
}

impl Tagging {
    fn then(&self, piece: usize, tag: usize, chance: f64) -> Self {
        let mut spans = self.spans.clone();
        match spans.last_mut() {
            Some((_, span)) if is_inside(tag) => span.end += 1,
            _ if tag > 0 => spans.push((tag / 2, piece..piece + 1)),
            _ => {}
        }
        Self { chance: self.chance * chance, last: tag, spans }
    }
}

fn taggings(tags: &Chain) -> Vec<Tagging> {
    let mut beam = vec![Tagging { chance: 1.0, ..Tagging::default() }];
    for piece in 0..tags.pieces() {
        let mut longer = Vec::new();
        for tagging in &beam {
            let chances = tags.next(piece, tagging.last).into_iter().enumerate();
            let likely = chances.filter(|(_, chance)| *chance > FAINT);
            longer.extend(likely.map(|(tag, chance)| tagging.then(piece, tag, chance)));
        }
        beam = longer;
        beam.sort_by(|left, right| right.chance.total_cmp(&left.chance));
        beam.truncate(BEAM);
    }
    beam
}

pub struct Decoder<'a> {
    pub student: &'a Student,
    pub tool: &'a Taught,
    pub form: &'a Form,
    pub sentence: &'a Sentence,
    pub pieces: &'a [Span],
}

impl Decoder<'_> {
    /// `classes` has the chances of each field that has a class head. With `must_write`, the next best
    /// thing does replace what cannot be written, at its own share.
    pub fn decode(&self, tags: &Chain, classes: &[Option<Vec<f32>>], must_write: bool) -> Decoded {
        let offers = if self.student.syllabus.gives_signs(self.tool) {
            self.form.offers(self.sentence)
        } else {
            signed_offers(self.form, self.sentence)
        };
        let mut outcomes: Vec<(Vec<Filling>, f64)> = Vec::new();
        let mut agreement = 0.0;
        for tagging in taggings(tags) {
            let mut total = tagging.chance;
            let mut partial = vec![(Vec::new(), tagging.chance)];
            for (field, classes) in classes.iter().enumerate() {
                let own = tagging.spans.iter().filter(|(own, _)| *own == field);
                let spans: Vec<Span> = own
                    .map(|(_, span)| self.pieces[span.start].start..self.pieces[span.end - 1].end)
                    .collect();
                let fillings = self.fillings(field, &spans, &offers, classes.as_deref());
                total *= fillings.iter().map(|(_, chance)| chance).sum::<f64>();
                partial = combine(&partial, &fillings);
            }
            agreement += total;
            for (fillings, chance) in partial {
                match outcomes.iter_mut().find(|(known, _)| *known == fillings) {
                    Some((_, sum)) => *sum += chance,
                    None => outcomes.push((fillings, chance)),
                }
            }
        }
        outcomes.retain(|(fillings, _)| !must_write || !fillings.contains(&Filling::Beyond));
        let best = outcomes.into_iter().max_by(|left, right| left.1.total_cmp(&right.1));
        let Some((fillings, chance)) =
            best.filter(|(fillings, chance)| *chance > 0.0 && !fillings.contains(&Filling::Beyond))
        else {
            return Decoded { params: None, share: 0.0, agreement };
        };
        let values =
            self.tool.fields.iter().zip(fillings).filter_map(|(field, filling)| match filling {
                Filling::Value(value) => {
                    Some((&self.student.syllabus.keys[field.key].path[..], value))
                }
                _ => None,
            });
        let mut params = params_of(values);
        self.form.fill_nulls(&mut params);
        Decoded { params: Some(params), share: chance / agreement, agreement }
    }

    /// What a field may be, given its spans.
    fn fillings(
        &self,
        field: usize,
        spans: &[Span],
        offers: &[Offer],
        chances: Option<&[f32]>,
    ) -> Vec<(Filling, f64)> {
        let field = &self.tool.fields[field];
        let key = &self.student.syllabus.keys[field.key];
        let slot = slot_at(self.form, &key.path);
        let read = || {
            let (slot, described) = slot?;
            let mut values: Vec<Value> =
                spans.iter().map(|span| self.read(slot, span, offers)).collect::<Option<_>>()?;
            if described.is_repeated {
                return Some(Value::Array(values));
            }
            values.dedup();
            values.pop().filter(|_| values.is_empty())
        };
        let value = read();
        let is_text = slot.is_some_and(|(_, slot)| slot.takes.contains(&Takes::Text));
        let twice = if is_text { TWICE_COPIED } else { TWICE_READ };
        let weight = if spans.len() > 1 && value.is_none() { twice } else { 1.0 };
        let written = |value: Option<Value>| value.map_or(Filling::Beyond, Filling::Value);
        let filling = |(index, class): (usize, &usize)| {
            let filling = match (&key.classes[*class], spans.is_empty()) {
                (How::Absent, true) => Filling::Absent,
                (How::Constant(value), true) => written(Some(value.clone()).filter(|value| {
                    self.student.omits_context || is_public(slot.map(|(_, slot)| slot), value)
                })),
                (How::Read, false) => written(value.clone()),
                (How::Negated, false) => written(
                    value.as_ref().filter(|value| value.as_f64() > Some(0.0)).and_then(negated),
                ),
                (How::Beyond, _) => Filling::Beyond,
                _ => return None,
            };
            Some((filling, weight * chances.map_or(1.0, |chances| f64::from(chances[index]))))
        };
        field.classes.iter().enumerate().filter_map(filling).collect()
    }

    /// The value that a span states for a slot. The student says where it is, and `mentions` what.
    fn read(&self, slot: usize, span: &Span, offers: &[Offer]) -> Option<Value> {
        let text = self.sentence.text();
        let takes = &self.form.slots()[slot].takes;
        let is_text = takes.contains(&Takes::Text);
        let mut own =
            offers.iter().filter(|offer| offer.slot == slot && overlap(&offer.span, span));
        // "The guest bedroom" is not the bedroom.
        let leaves_no_words = |offer: &&Offer| {
            let sides = [span.start..offer.span.start, offer.span.end..span.end];
            sides.into_iter().all(|side| terms(text.get(side).unwrap_or_default()).is_empty())
        };
        if is_text {
            let typed =
                own.find(|one| one.span == *span && (takes.len() > 1 || one.value.is_string()));
            let copy = || text[self.whole_literals(span)].into();
            return Some(typed.map_or_else(copy, |offer| offer.value.clone()));
        }
        let is_choice = takes[..] == [Takes::Choice];
        let distance = |offer: &Offer| {
            offer.span.start.abs_diff(span.start) + offer.span.end.abs_diff(span.end)
        };
        let nearest = own
            .filter(|offer| !is_choice || leaves_no_words(offer))
            .min_by_key(|offer| (distance(offer), offer.fit));
        nearest.map(|offer| offer.value.clone())
    }

    /// Part of a path, an address or an id is never a value.
    fn whole_literals(&self, span: &Span) -> Span {
        let literals =
            self.sentence.mentions().iter().filter(|one| one.kind == Kind::Literal && !one.is_weak);
        let cut = literals.filter(|one| overlap(&one.span, span) && !contains(span, &one.span));
        cut.fold(span.clone(), |span, one| {
            span.start.min(one.span.start)..span.end.max(one.span.end)
        })
    }
}

/// A call as the review takes it. Where the cases taught a tool its signs, "12" states -12 too.
pub fn aligned<'a>(
    syllabus: &Syllabus,
    tool: &Taught,
    form: &'a Form,
    sentence: &Sentence,
    params: &Value,
) -> Aligned<'a> {
    if !syllabus.gives_signs(tool) {
        return Aligned::new(form, sentence, params);
    }
    let mut offers = form.offers(sentence);
    let is_negative = |value: &Value| value.as_f64().is_some_and(|number| number < 0.0);
    for (path, value) in scalars(params).into_iter().filter(|(_, value)| is_negative(value)) {
        let states_it = |offer: &&mut Offer| {
            Some(offer.slot) == form.slot_at(&path)
                && negated(&offer.value).is_some_and(|other| is_same(&other, value))
        };
        offers.iter_mut().filter(states_it).for_each(|offer| offer.value = value.clone());
    }
    Aligned::with_offers(form, sentence, offers, params)
}

/// The likeliest ways to add one more field.
fn combine(
    partial: &[(Vec<Filling>, f64)],
    fillings: &[(Filling, f64)],
) -> Vec<(Vec<Filling>, f64)> {
    const KEPT: usize = 3;
    let mut pairs = Vec::new();
    for (earlier, so_far) in partial {
        pairs.extend(fillings.iter().map(|(next, chance)| (&earlier[..], next, so_far * chance)));
    }
    pairs.sort_by(|left, right| right.2.total_cmp(&left.2));
    let kept = pairs.into_iter().take(KEPT);
    kept.map(|(earlier, next, chance)| ([earlier, slice::from_ref(next)].concat(), chance))
        .collect()
}
