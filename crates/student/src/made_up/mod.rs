//! Examples that nobody labelled: from the catalogue, and from our own words.

mod phrases;

use errand_engine::{Encoder, Result, dot};
use errand_mentions::{Form, Sentence, Slot};
use errand_review::{Role, changes};
use errand_text::is_han;
use fastrand::Rng;
use serde_json::Value;

use crate::example::{Aligner, Example, Intent};
use crate::pieces::pieces;
use crate::rivals::embeddings;
use crate::syllabus::Syllabus;

const FILLERS: &str = include_str!("fillers.txt");
/// Requests on many subjects, model-written for this project.
const UNRELATED: &str = include_str!("unrelated.txt");
/// One of those that is nearer than this to something that a tool serves may be served by it too.
const NEAR: f32 = 0.45;
/// How many examples of each tool are compared with them.
const COMPARED: usize = 12;
/// A longer text is no simple order, and reads badly in a frame.
const MOST_FRAMED_PIECES: usize = 24;

pub fn pick<'a, T>(items: &'a [T], random: &mut Rng) -> Option<&'a T> {
    items.get(random.u32(..items.len().max(1) as u32) as usize)
}

pub fn filler(kind: &str, is_chinese: bool, random: &mut Rng) -> &'static str {
    let label = format!("{kind} {} ", if is_chinese { "zh" } else { "en" });
    let line = FILLERS.lines().find_map(|line| line.strip_prefix(&label)).unwrap_or_default();
    pick(&line.split('|').collect::<Vec<_>>(), random).copied().unwrap_or_default()
}

pub fn text_for(slot: &Slot, is_chinese: bool, random: &mut Rng) -> &'static str {
    let kind = match slot {
        _ if slot.is_occasion() => "time",
        _ if slot.is_prose() && random.bool() => "prose",
        _ => "text",
    };
    filler(kind, is_chinese, random)
}

/// One of a slot's choices, and a name for it, in this language if it has one.
pub fn choice_names(
    form: &Form,
    slot: &Slot,
    is_chinese: bool,
    random: &mut Rng,
) -> Option<(Value, String)> {
    let value = pick(slot.choices(), random)?;
    let own = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let aliases = slot.path.last().and_then(|name| form.tool().aliases.get(name)?.get(&own));
    let mut names = aliases.cloned().unwrap_or_default();
    names.push(own.replace('_', " "));
    if names.iter().any(|name| name.contains(is_han) == is_chinese) {
        names.retain(|name| name.contains(is_han) == is_chinese);
    }
    Some((value.clone(), pick(&names, random)?.clone()))
}

/// A tool's `examples`, and sentences that its `phrases` match.
pub fn from_catalogue(
    tool: usize,
    form: &Form,
    now: &jiff::ZonedDateTime,
    random: &mut Rng,
) -> Vec<Example> {
    let align =
        |text: &str, params: &Value| Aligner::new(form, &Sentence::read(text, now)).params(params);
    let mut examples = Vec::new();
    for example in &form.tool().examples {
        let values = example.params.as_ref().map(|params| align(&example.input, params));
        let values = values.or(form.slots().is_empty().then(Vec::new));
        examples.push(Example::made_up(&example.input, Intent::Call(tool, values)));
    }
    for (text, params) in phrases::sentences(form, now, random) {
        let values = align(&text, &params);
        if values.iter().all(|stated| !stated.spans.is_empty()) {
            examples.push(Example::made_up(text, Intent::Call(tool, Some(values))));
        }
    }
    examples
}

/// Requests that are far from every tool, in the languages of the examples.
pub fn unrelated(
    encoder: &Encoder,
    forms: &[Form],
    examples: &[&Example],
    most: usize,
    random: &mut Rng,
) -> Result<Vec<Example>> {
    let mut served: Vec<&str> = forms.iter().map(|form| form.tool().description.as_str()).collect();
    for tool in 0..forms.len() {
        let own = examples.iter().filter(|example| example.tool() == Some(tool));
        let own: Vec<&str> = own.map(|example| example.text.as_str()).collect();
        served.extend(own.iter().step_by(own.len().div_ceil(COMPARED).max(1)));
    }
    let served = embeddings(encoder, &served)?;
    let languages = [false, true]
        .map(|is_chinese| examples.iter().any(|example| example.is_chinese() == is_chinese));
    let mut texts: Vec<&str> =
        UNRELATED.lines().filter(|text| languages[usize::from(text.contains(is_han))]).collect();
    random.shuffle(&mut texts);
    texts.truncate(most);
    let is_far = |own: &[f32]| served.iter().all(|other| dot(own, other) < NEAR);
    let far = texts.iter().zip(embeddings(encoder, &texts)?).filter(|(_, own)| is_far(own));
    Ok(far.map(|(text, _)| Example::made_up(*text, Intent::Nothing)).collect())
}

fn is_short(example: &Example) -> bool {
    pieces(&example.text).len() <= MOST_FRAMED_PIECES
}

/// The example without its closing mark and its capital, ready to be part of a longer sentence.
fn as_clause(example: &Example) -> Example {
    let mut clause = example.clone();
    let spans = || example.values().iter().flat_map(|stated| &stated.spans);
    let end = example.text.trim_end_matches(['.', '!', '?', '。', '！', '？', ' ']).len();
    clause.text.truncate(spans().map(|span| span.end).fold(end, usize::max));
    if spans().all(|span| span.start > 0)
        && let Some(first) = clause.text.get_mut(..1)
    {
        first.make_ascii_lowercase();
    }
    clause
}

fn framed(example: &Example, kind: &str, random: &mut Rng) -> Option<Example> {
    let (before, after) = filler(kind, example.is_chinese(), random).split_once("{}")?;
    let mut framed = as_clause(example);
    framed.replace(0..0, before);
    framed.text.push_str(after);
    framed.case = None;
    Some(framed).filter(|_| is_short(example))
}

fn is_an_order(example: &Example) -> bool {
    use Role::{Condition, Exception, Negation, Retraction};
    let words = example.words();
    example.tool().is_some()
        && !words.is_question()
        && ![Negation, Exception, Condition, Retraction].into_iter().any(|role| words.has(role))
}

/// For each tool, whether people ask for it with questions. Those are then not taught as no command.
pub fn takes_questions(forms: &[Form], examples: &[&Example]) -> Vec<bool> {
    let takes = |(tool, form): (usize, &Form)| {
        let own = || examples.iter().filter(|example| example.tool() == Some(tool));
        let questions = own().filter(|example| example.words().is_question()).count();
        !changes(form.tool()) || (questions > 1 && 10 * questions >= own().count())
    };
    forms.iter().enumerate().map(takes).collect()
}

/// The same order, as people soften it.
pub fn politely(example: &Example, random: &mut Rng) -> Option<Example> {
    is_an_order(example).then(|| framed(example, "polite", random))?
}

/// An order turned into a prohibition, or into a question about it.
pub fn no_order(
    example: &Example,
    takes_questions: &[bool],
    syllabus: &Syllabus,
    random: &mut Rng,
) -> Option<Example> {
    let tool = example.tool().filter(|_| is_an_order(example))?;
    let taught = &syllabus.tools[tool];
    let kind = if takes_questions[tool] || random.f32() < 0.6 { "prohibition" } else { "question" };
    let framed = framed(example, kind, random).filter(|_| !taught.is_classifier)?;
    Some(Example::made_up(framed.text, Intent::Nothing))
}

/// Requests as one sentence. Nothing can follow a message, since it would be part of the message.
pub fn joined(
    parts: &[Example],
    forms: &[Form],
    syllabus: &Syllabus,
    random: &mut Rng,
) -> Option<Example> {
    let is_chinese = parts.first()?.is_chinese();
    let mut text = String::new();
    let mut joins = Vec::new();
    for (index, part) in parts.iter().enumerate() {
        let tool = part.tool().filter(|_| is_short(part) && part.is_chinese() == is_chinese)?;
        let clause = as_clause(part);
        let ends_in_prose = clause.values().iter().any(|stated| {
            let is_prose = crate::syllabus::slot_at(&forms[tool], &stated.path)
                .is_some_and(|(_, slot)| slot.is_prose());
            is_prose && stated.spans.iter().any(|span| span.end == clause.text.len())
        });
        if syllabus.tools[tool].is_classifier || (ends_in_prose && index + 1 < parts.len()) {
            return None;
        }
        if index > 0 {
            let start = text.len();
            text.push_str(filler("join", is_chinese, random));
            text.extend((!is_chinese && !text.ends_with(' ')).then_some(' '));
            joins.push(start..text.len());
        }
        text.push_str(&clause.text);
    }
    Some(Example::made_up(text, Intent::Several(Some(joins))))
}
