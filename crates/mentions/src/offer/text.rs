//! The likely values of text slots and flags.

use errand_language::lexicon::{literals, numbers, params};
use errand_language::{Class, Cursor, Tokens, fold, is_among};

use super::calendar::without_zone;
use super::number::is_pointed_at;
use crate::calendar::Moment;
use crate::cursor::CursorExt;
use crate::literal::Literal;
use crate::scan::{Found, Stated};
use crate::span::overlaps_any;
use crate::{Fit, Kind, Offer, Sentence, Slot, Span, arithmetic, number, overlap};

fn copy(sentence: &Sentence, span: &Span, is_meant: bool) -> Offer {
    Offer::new(span.clone(), sentence.typed(span), Fit::meant_if(is_meant))
}

pub fn offers(slot: &Slot, slots: &[Slot], sentence: &Sentence) -> Vec<Offer> {
    let wanted = slot.literals();
    let is_code = wanted.contains(&Literal::Code);
    let mut all: Vec<Offer> = Vec::new();
    let mut quotation: Option<usize> = None;
    for found in &sentence.found {
        let typed = sentence.typed(&found.span);
        match &found.stated {
            Stated::Quotation => {
                quotation = Some(all.len());
                all.push(copy(sentence, &found.span, false));
            }
            Stated::Literal(kind) => {
                let is_wanted = match kind {
                    Literal::Path if typed.contains('*') => slot.is_named(params::PATTERNS),
                    Literal::Code if typed.contains('/') && wanted.contains(&Literal::Path) => true,
                    _ => wanted.contains(kind),
                };
                // Quotation marks show where a name with spaces starts.
                let is_path = *kind == Literal::Path;
                match quotation.filter(|at| is_path && all[*at].span.end == found.span.end) {
                    Some(at) => all[at].fit = Fit::meant_if(is_wanted),
                    None => all.push(copy(sentence, &found.span, is_wanted && !found.is_second)),
                }
            }
            Stated::Number(_) if is_code && typed.bytes().all(|byte| byte.is_ascii_digit()) => {
                all.push(copy(sentence, &found.span, !found.is_inner));
            }
            // An id is written in digits, however it was said.
            Stated::Number(said) if is_code && typed.starts_with(char::is_alphabetic) => {
                let is_other = found.is_weak || said.is_ordinal || said.is_vague;
                let is_id =
                    !is_other && !is_pointed_at(sentence.tokens.cursor_at(found.span.start));
                let digits = said.value.whole().filter(|_| is_id).map(|whole| whole.to_string());
                all.extend(digits.map(|id| Offer::new(found.span.clone(), id, Fit::Possible)));
            }
            Stated::Moment(tenses) if !found.is_second => {
                all.extend(moment(slot, slots, sentence, found, &tenses.coming));
            }
            Stated::Measure(measure) if !found.is_second && slot.is_source_unit => {
                let is_meant = !found.is_weak && slot.is_named(params::SOURCES);
                all.push(copy(sentence, &measure.parts[0].unit_span, is_meant));
            }
            Stated::Measure(measure)
                if measure.is_duration() && is_about(slot, params::LENGTHS) =>
            {
                all.push(copy(sentence, &found.span, !found.is_weak && !found.is_second));
            }
            _ => {}
        }
    }
    if !wanted.is_empty() && !slot.is_prose() {
        all = with_dictations(all, wanted, sentence);
    }
    let is_formula =
        || slot.is_named(params::FORMULAS) || slot.is_described(params::DESCRIBED_FORMULAS);
    if !sentence.found.is_empty() && is_formula() && !slot.is_named(params::NOT_FORMULAS) {
        all.extend(arithmetic(sentence).map(|(span, plain)| Offer::new(span, plain, Fit::Meant)));
    }
    let is_only_body = slot.is_named(params::BODIES)
        && slots.iter().filter(|other| other.is_prose() || other.is_occasion()).count() == 1;
    if is_only_body && quotation.is_none() {
        all.extend(message(sentence).map(|span| copy(sentence, &span, true)));
    }
    for example in slot.examples() {
        let spans = sayings(example, sentence).into_iter();
        all.extend(spans.map(|span| Offer::new(span, example, Fit::Possible)));
    }
    all
}

fn is_about(slot: &Slot, words: &str) -> bool {
    slot.is_named(words) && !slot.is_named(params::NOT_TIMES)
}

/// The words of a day or a time, as they were said.
fn moment(
    slot: &Slot,
    slots: &[Slot],
    sentence: &Sentence,
    found: &Found,
    moment: &Moment,
) -> Vec<Offer> {
    let is_other_end = found.end().zip(slot.end()).is_some_and(|(said, own)| said != own)
        && slot.is_named(params::ONE_END);
    let (for_days, for_times) = (is_about(slot, params::DAYS), is_about(slot, params::CLOCK_TIMES));
    let part = match (moment.kind(), for_days, for_times) {
        _ if is_other_end || !(for_days || for_times) => return Vec::new(),
        (Kind::DateTime, true, false) => moment.day_span().filter(|span| !span.is_empty()),
        (Kind::DateTime, false, true) => moment.time_span(),
        _ => None,
    };
    let is_meant = part.is_none() && !found.is_weak && (for_times || moment.day.is_some());
    let whole =
        without_zone(sentence, found, moment).filter(|_| slots.iter().any(Slot::takes_zone));
    let mut all: Vec<Offer> = part.iter().map(|span| copy(sentence, span, true)).collect();
    all.push(copy(sentence, whole.as_ref().unwrap_or(&found.span), is_meant));
    all
}

/// What is read out takes the place of the offers inside it.
fn with_dictations(mut all: Vec<Offer>, wanted: &[Literal], sentence: &Sentence) -> Vec<Offer> {
    let mut said = sentence.dictations().to_vec();
    said.retain(|one| one.is_sure && one.kind().is_some_and(|kind| wanted.contains(&kind)));
    said.dedup_by(|next, kept| overlap(&next.span, &kept.span));
    let spans: Vec<Span> = said.iter().map(|one| one.span.clone()).collect();
    all.retain(|offer| !overlaps_any(&spans, &offer.span));
    all.extend(said.into_iter().map(|one| Offer::new(one.span, one.text, Fit::Meant)));
    all
}

/// Whether a copy of these words cannot be what was meant: they point at a value, or spell one out.
pub fn is_no_value(slot: &Slot, offers: &[&Offer], sentence: &Sentence, span: &Span) -> bool {
    let typed = sentence.typed(span);
    let is_quoted =
        sentence.mentions().iter().any(|one| one.kind == Kind::Quotation && one.span == *span);
    // "It" and "The Other One" may be titles.
    let is_title = span.start > 0 && typed.starts_with(char::is_uppercase);
    if slot.is_prose() || is_quoted {
        return false;
    }
    let is_literal = !slot.literals().is_empty();
    let is_spelt_out =
        |offer: &&Offer| overlap(&offer.span, span) && offer.value != sentence.typed(&offer.span);
    let is_name = is_literal || slot.is_named(params::NAMES);
    let mut cursor = sentence.tokens.cursor_at(span.start).until(span.end);
    let has_pointer = cursor.take(literals::POINTERS);
    let is_bare_pointer = has_pointer && cursor.is_done();
    let nth = |cursor: &mut Cursor| {
        number::unsigned(cursor).filter(|said| said.is_ordinal || has_pointer)
    };
    let has_position = cursor.take(literals::POSITIONS) || cursor.attempt(nth).is_some();
    // Whatever noun follows, 最后一个 points at it.
    let is_counted_off = is_name && has_position && cursor.sees(numbers::CLASSIFIERS);
    let has_one = cursor.take(numbers::ONE) || cursor.take(numbers::CLASSIFIERS);
    let has_noun = !has_one
        && is_among(cursor.word(), &slot.nouns.replace(' ', "|"))
        && !cursor.advance().is_empty();
    let points = cursor.is_done()
        && (has_pointer || has_position)
        && (has_one || (is_name && (is_bare_pointer || has_noun || has_position)));
    let heard = sentence.tokens.text().get(span.clone()).unwrap_or_default();
    let has_hesitation = !typed.contains(heard.trim());
    let is_range = |found: &Found| found.range.as_ref().is_some_and(|range| range.whole == *span);
    (!is_title && (points || is_among(&fold(typed), literals::PRONOUNS)))
        || has_hesitation
        || is_counted_off
        || (is_name && is_pointed_at(sentence.tokens.cursor_at(span.start)))
        || (is_literal && slot.is_repeated && sentence.found.iter().any(is_range))
        || (is_literal && offers.iter().any(is_spelt_out))
}

/// All that follows "saying", 说 or a colon, if the sentence has just one of those.
fn message(sentence: &Sentence) -> Option<Span> {
    let opening = |mut cursor: Cursor| {
        let is_compound = cursor.follows(literals::BEFORE_NO_SAYING)
            || cursor.ahead(1).sees(literals::AFTER_NO_SAYING);
        let is_colon = cursor.sees(":")
            && !cursor.back(1).is(Class::Digits)
            && !(cursor.typed() == ":" && cursor.ahead(1).is_glued());
        let is_opening = cursor.at > 0
            && (cursor.take(literals::BEFORE_MESSAGE)
                || (!is_compound && cursor.take(literals::SAY))
                || (is_colon && cursor.take(":")));
        cursor.take(":|,");
        (is_opening && !cursor.is_done()).then(|| cursor.offset())
    };
    let mut starts: Vec<usize> = sentence.tokens.cursors().filter_map(opening).collect();
    starts.dedup();
    let [start] = starts[..] else { return None };
    Some(start..sentence.text().trim_end().len())
}

/// Where a sentence says the words of a name, whatever the signs between them.
fn sayings(name: &str, sentence: &Sentence) -> Vec<Span> {
    let name = Tokens::new(name);
    let words = name.cursors().filter(|cursor| !cursor.is(Class::Sign));
    let words: Vec<&str> = words.map(|cursor| cursor.word()).collect();
    let said = |start: Cursor| {
        let mut cursor = start;
        for (index, word) in words.iter().enumerate() {
            cursor.at += usize::from(index > 0 && cursor.is(Class::Sign));
            let next = cursor.advance();
            (next == *word || next.strip_suffix('s') == Some(word)).then_some(())?;
        }
        (!words.is_empty()).then(|| cursor.since(start))
    };
    sentence.tokens.cursors().filter_map(said).collect()
}

/// A flag is true where its name is said, and false where that is denied.
pub fn flags(slot: &Slot, sentence: &Sentence) -> Vec<Offer> {
    let rest = |prefix: &str| {
        slot.name.strip_prefix(prefix).filter(|rest| !prefix.is_ascii() || rest.starts_with(' '))
    };
    let name = params::FLAG_PREFIXES.split('|').find_map(rest).unwrap_or(&slot.name);
    let flag = |span: Span| {
        let (start, mut after) = sentence.around(&span);
        let before = (1..=3)
            .map(|count| start.back(count))
            .take_while(|cursor| !cursor.is_at_pause() && !cursor.sees(params::AFTER_DENIAL));
        let mut denials = before.filter(|cursor| cursor.sees(params::FLAG_DENIALS));
        // The denial in "don't" is the last of three tokens.
        let denial = denials
            .next()
            .map(|last| last.ahead(1).since(last.back(if last.word() == "t" { 2 } else { 0 })));
        let is_off = after.take(params::LATE_FLAG_DENIALS);
        let mut offer = Offer::new(span, denial.is_none() && !is_off, Fit::Possible);
        offer.applied = denial.into_iter().chain([after.since(start)]).collect();
        offer
    };
    sayings(name, sentence).into_iter().map(flag).collect()
}

/// A yes or a no, as the whole of an answer.
pub fn whole_flag(mut cursor: Cursor) -> Option<bool> {
    let flag = cursor.number(params::FLAGS)?;
    cursor.take(".|!|。");
    cursor.is_done().then_some(flag)
}
